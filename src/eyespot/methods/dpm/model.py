"""Felzenszwalb, Girshick, McAllester and Ramanan (2010): mixtures of deformable part models."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from eyespot.errors import InputError
from eyespot.files import PathLike
from eyespot.learn.calibration import Calibration
from eyespot.methods.dpm.mixture import Mixture
from eyespot.methods.dpm.release5 import read_release5
from eyespot.methods.dpm.stages import SHARPNESS
from eyespot.parts.cells import Fhog
from eyespot.scanning.refine import Suppression
from eyespot.scanning.sizes import SizeRange
from eyespot.scanning.window_detector import WindowDetector

FEATURES = Fhog()
ANY_SIZE = 1e6


def load_mat(*paths: PathLike) -> WindowDetector:
    """One detector from one or more of the authors' release 5 files; they share one pyramid."""
    if not paths:
        raise InputError("load_mat needs at least one file.")
    models = [read_release5(Path(path)) for path in paths]
    names = tuple(dict.fromkeys(model.name for model in models))
    scorers = [Mixture.of(each, [names.index(name)] * len(each)) for name, each in models]
    detector = assemble(names, [Mixture.joined(scorers)])
    return replace(detector, calibration=Calibration(slope=4.0, midpoint=-0.5))


def exhaustive(detector: WindowDetector) -> WindowDetector:
    """A copy that scores every root: the measure of what pruning loses, and many times slower."""
    scorers = (
        replace(each, exhaustive=True) for each in detector.scorers if isinstance(each, Mixture)
    )
    return replace(detector, scorers=tuple(scorers))


def assemble(names: tuple[str, ...], scorers: Sequence[Mixture]) -> WindowDetector:
    """A detector that looks for whatever is at least as large as a root."""
    return WindowDetector(
        method="dpm",
        class_names=names,
        features=FEATURES,
        scorers=tuple(scorers),
        sizes=tuple(SizeRange(each.window.size * FEATURES.cell, ANY_SIZE) for each in scorers),
        levels_per_octave=10,
        overhang=0.3,
        suppression=Suppression(overlap=0.4, inside=0.6, vote=0.5, sharpness=SHARPNESS),
    )
