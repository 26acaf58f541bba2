"""Felzenszwalb, Girshick, McAllester and Ramanan (2010): mixtures of deformable part models."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from eyespot.files import PathLike
from eyespot.learn.calibration import Calibration
from eyespot.parts.cells import PartCells
from eyespot.parts.mixture import Mixture
from eyespot.scanning.refine import Suppression
from eyespot.scanning.sizes import SizeRange
from eyespot.scanning.window_detector import WindowDetector

_SUPPRESSION = Suppression(overlap=0.4, inside=0.7, vote=0.5, sharpness=10.0)
_ANY_SIZE = 1e6


def load_mat(*paths: PathLike) -> WindowDetector:
    """One detector from one or more of the authors' release 5 files; they share one pyramid."""
    from eyespot.parts.release5 import read_release5

    models = [read_release5(Path(path)) for path in paths]
    names = tuple(dict.fromkeys(model.name for model in models))
    components = [each for model in models for each in model.components]
    classes = [names.index(model.name) for model in models for _ in model.components]
    detector = _assemble(names, [Mixture.of(components, classes)])
    return replace(detector, calibration=Calibration(slope=4.0, midpoint=-0.5))


def _assemble(names: tuple[str, ...], scorers: Sequence[Mixture]) -> WindowDetector:
    """A detector that looks for whatever is at least as large as a root."""
    features = PartCells()
    return WindowDetector(
        method="dpm",
        class_names=names,
        features=features,
        scorers=tuple(scorers),
        sizes=tuple(SizeRange(each.window.size * features.cell, _ANY_SIZE) for each in scorers),
        levels_per_octave=10,
        overhang=0.3,
        suppression=_SUPPRESSION,
    )
