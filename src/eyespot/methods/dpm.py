"""Felzenszwalb, Girshick, McAllester and Ramanan (2010): mixtures of deformable part models."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np

from eyespot.errors import InputError
from eyespot.files import PathLike
from eyespot.learn.calibration import Calibration
from eyespot.ops.boxes import sides
from eyespot.parts.cache import CACHE_BYTES
from eyespot.parts.cells import PartCells
from eyespot.parts.component import MOST_PARTS
from eyespot.parts.first_guess import with_parts
from eyespot.parts.latent import Plan, View
from eyespot.parts.mixture import Mixture
from eyespot.parts.release5 import read_release5
from eyespot.parts.stages import (
    MOST_OBJECTS,
    SHARPNESS,
    background_lots,
    common_scale,
    first_views,
    learn_false_alarms,
    place_objects,
)
from eyespot.scanning.holdout import train_calibrated
from eyespot.scanning.refine import Suppression
from eyespot.scanning.request import Request
from eyespot.scanning.sizes import SizeRange
from eyespot.scanning.training_set import TrainingSet
from eyespot.scanning.window_detector import WindowDetector

_FEATURES = PartCells()
_ANY_SIZE = 1e6
_OBJECTS_PER_VIEW, _SPREAD_PER_VIEW, _MOST_VIEWS = 36, 0.17, 3
_ENOUGH_EXAMPLES, _MOST_COPIES = 2000, 8
_FEW_OBJECTS = 100
_STEPS, _ROOT_STEPS = 10, 3
"""Of mining and fitting in a round."""
_SMALL_BUT_USEFUL, _DOUBT = 0.7, 0.1

log = logging.getLogger("eyespot")


@dataclass(frozen=True)
class Settings:
    """The options of `method="dpm"`.

    Attributes:
        views: groups of aspect ratios in each class; 0 chooses 1 to 3 by the boxes.
        parts: on each root; 0 gives a mixture of rigid templates.
        mirror: pair every view with its mirror image.
        cost: of a negative inside the SVM's margin. It falls for classes of over 100 objects.
        root_rounds, part_rounds: of placing the objects, mining and fitting.
        mined: the most negatives that a round adds to each view.
    """

    views: int = 0
    parts: int = 8
    mirror: bool = True
    cost: float = 0.003
    root_rounds: int = 2
    part_rounds: int = 4
    mined: int = 3000

    def __post_init__(self) -> None:
        if not (0 <= self.parts <= MOST_PARTS and self.views >= 0 and 0 < self.cost < math.inf):
            raise InputError(f"parts must lie in 0..{MOST_PARTS}, views from 0 and cost above 0.")
        if min(self.root_rounds, self.part_rounds, self.mined) < 1:
            raise InputError("root_rounds, part_rounds and mined must be at least 1.")


def train(request: Request, settings: Settings) -> WindowDetector:
    everything = request.training_set(detail=128)
    rng, views = np.random.default_rng(request.seed), list[View]()

    def learner(data: TrainingSet) -> WindowDetector:
        pairs = [view.pair() for view in views]
        sizes = (SizeRange(_least_size(pair, data, _SMALL_BUT_USEFUL), _ANY_SIZE) for pair in pairs)
        return replace(_assemble(data.class_names, pairs), sizes=tuple(sizes))

    def rounds(stage: str, count: int, steps: int, data: TrainingSet) -> None:
        for number in range(1, count + 1):
            log.info("%s, round %d of %d.", stage, number, count)
            place_objects(views, learner(data), data, rng)
            for lot in background_lots(data, _STEPS, rng)[:steps]:
                learn_false_alarms(views, learner(data), lot, -(-settings.mined // _STEPS), rng)

    def fit(data: TrainingSet, earlier: WindowDetector | None) -> WindowDetector:
        if earlier is None:
            for plan in _plans(data, settings):
                views.extend(first_views(data, plan, settings.mined, rng))
            rounds("Roots", settings.root_rounds, _ROOT_STEPS, data)
            if settings.parts:
                views[:] = [View(with_parts(v.component, settings.parts), v.plan) for v in views]
        count = min(settings.part_rounds, 2) if earlier else settings.part_rounds
        rounds("Whole model", count, _STEPS, data)
        scorer = _doubting_small(Mixture.joined([view.pair() for view in views]))
        sizes = replace(data.size_range(), floor=_least_size(scorer, data, 1))
        detector = replace(_assemble(data.class_names, [scorer]), sizes=(sizes,))
        if earlier is None:
            seen = set(data)
            rescoring = common_scale(detector, everything.where(lambda each: each not in seen))
        else:
            rescoring = cast(Mixture, earlier.scorers[0]).rescoring
        return replace(detector, scorers=(replace(scorer, rescoring=rescoring),))

    return train_calibrated(everything, fit)


def load_mat(*paths: PathLike) -> WindowDetector:
    """One detector from one or more of the authors' release 5 files; they share one pyramid."""
    if not paths:
        raise InputError("load_mat needs at least one file.")
    models = [read_release5(Path(path)) for path in paths]
    names = tuple(dict.fromkeys(model.name for model in models))
    scorers = [Mixture.of(each, [names.index(name)] * len(each)) for name, each in models]
    detector = _assemble(names, [Mixture.joined(scorers)])
    return replace(detector, calibration=Calibration(slope=4.0, midpoint=-0.5))


def exhaustive(detector: WindowDetector) -> WindowDetector:
    """A copy that scores every root: the measure of what pruning loses, and many times slower."""
    scorers = (
        replace(each, exhaustive=True) for each in detector.scorers if isinstance(each, Mixture)
    )
    return replace(detector, scorers=tuple(scorers))


def _doubting_small(scorer: Mixture) -> Mixture:
    """Under twice a root's size, windows are many and the parts' cells are noisy."""
    components = (replace(c, small_bias=-_DOUBT, small_scale=0.5) for c in scorer.components)
    return replace(scorer, components=tuple(components))


def _least_size(scorer: Mixture, data: TrainingSet, share: float) -> float:
    """A share of the root's size. Parts see little below that, but many objects may be there."""
    root, small = scorer.window.size * _FEATURES.cell, 0.8 * np.quantile(data.objects.size, 0.2)
    return float(np.clip(small, root / 4, root * share))


def _plans(data: TrainingSet, settings: Settings) -> list[Plan]:
    counts = np.bincount(data.objects.class_id).clip(max=MOST_OBJECTS)
    aspects = np.diff(np.log(sides(data.objects.xyxy)))[:, 0]
    spreads = np.array(
        [aspects[data.objects.class_id == each].std() for each in range(len(counts))]
    )
    useful = np.minimum(
        counts // _OBJECTS_PER_VIEW, np.rint(spreads / _SPREAD_PER_VIEW).astype(int)
    )
    views = np.minimum(settings.views or useful.clip(1, _MOST_VIEWS), counts)
    copies = np.rint(_ENOUGH_EXAMPLES / counts).clip(1, _MOST_COPIES).astype(int)
    costs = settings.cost * np.sqrt(np.minimum(_FEW_OBJECTS / counts, 1))
    room = CACHE_BYTES // int(views.sum())
    return [
        Plan(
            class_id,
            int(views[class_id]),
            int(copies[class_id]),
            costs[class_id],
            settings.mirror,
            room,
        )
        for class_id in range(len(counts))
    ]


def _assemble(names: tuple[str, ...], scorers: Sequence[Mixture]) -> WindowDetector:
    """A detector that looks for whatever is at least as large as a root."""
    return WindowDetector(
        method="dpm",
        class_names=names,
        features=_FEATURES,
        scorers=tuple(scorers),
        sizes=tuple(SizeRange(each.window.size * _FEATURES.cell, _ANY_SIZE) for each in scorers),
        levels_per_octave=10,
        overhang=0.3,
        suppression=Suppression(overlap=0.4, inside=0.6, vote=0.5, sharpness=SHARPNESS),
    )
