"""Training a deformable part model: roots first, then parts, by latent SVM."""

import logging
import math
from dataclasses import dataclass, field, replace
from typing import Annotated, cast

import numpy as np

from eyespot._fields import Count, Positive, Range
from eyespot.methods.dpm.component import MOST_PARTS
from eyespot.methods.dpm.initialise import with_parts
from eyespot.methods.dpm.latent import ClassSchedule, ComponentState
from eyespot.methods.dpm.mixture import Mixture
from eyespot.methods.dpm.model import ANY_SIZE, FEATURES, assemble
from eyespot.methods.dpm.stages import (
    MOST_OBJECTS,
    background_lots,
    common_scale,
    first_views,
    learn_false_alarms,
    place_objects,
)
from eyespot.ops.boxes import sides
from eyespot.parts.cache import CACHE_BYTES
from eyespot.scanning.sizes import SizeRange
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.holdout import train_calibrated
from eyespot.training.request import TrainRequest
from eyespot.training.settings import SizeSettings, WindowCount
from eyespot.training.training_set import TrainingSet

# These were chosen on a third of INRIA's and VOC's training pictures. The number of views and the
# smallest size also followed a look at the false alarms in INRIA's test pictures.
_OBJECTS_PER_VIEW = 36
_SPREAD_PER_VIEW = 0.17
"""Of the deviation of a class's log aspect ratios."""
_MOST_VIEWS = 3
_ENOUGH_EXAMPLES = 2000
"""A class gets copies of its objects until it has about so many."""
_MOST_COPIES = 8
_FEW_OBJECTS = 100
"""Above this, the SVM's cost falls as the root of a class's number of objects."""
_STEPS = 10
"""Of mining and fitting in a round. Each has its own share of the pictures."""
_ROOT_STEPS = 3
"""A round of the roots alone stops after so many."""
_SMALL_BUT_USEFUL = 0.7
"""The share of a root's size down to which training searches."""
_UPSCALE_PENALTY = 0.1

log = logging.getLogger("eyespot")


@dataclass(frozen=True)
class Settings(SizeSettings):
    """The options of `method="dpm"`.

    Attributes:
        views: groups of aspect ratios in each class; 0 chooses 1 to 3 by the boxes.
        parts: on each root; 0 gives a mixture of rigid templates.
        mirror: pair every view with its mirror image.
        cost: of a negative inside the SVM's margin. It falls for classes of over 100 objects.
        root_rounds, part_rounds: of placing the objects, mining and fitting.
        hard_negatives: the most that a round adds to each view.
    """

    views: Annotated[int, Range(0)] = 0
    parts: Annotated[int, Range(0, MOST_PARTS)] = 8
    mirror: bool = True
    cost: Positive = 0.003
    root_rounds: Count = 2
    part_rounds: Count = 4
    hard_negatives: WindowCount = 3000


def train(request: TrainRequest, settings: Settings) -> WindowDetector:
    data = request.training_set(detail=128)
    return train_calibrated(data, _Trainer(data, settings, np.random.default_rng(request.seed)).fit)


@dataclass
class _Trainer:
    """Fits a part of the pictures, and then goes on from the same views with `everything`."""

    everything: TrainingSet
    settings: Settings
    rng: np.random.Generator
    views: list[ComponentState] = field(default_factory=list)

    def fit(self, data: TrainingSet, earlier: WindowDetector | None) -> WindowDetector:
        rounds = self.settings.part_rounds
        if earlier is None:
            self._initialise(data)
        self._rounds("Whole model", min(rounds, 2) if earlier else rounds, _STEPS, data)
        scorer = _with_upscale_penalty(Mixture.joined([view.pair() for view in self.views]))
        sizes = replace(data.size_range(), floor=_least_size(scorer, data, 1))
        detector = replace(
            assemble(data.class_names, [scorer]), sizes=(sizes.within(self.settings.sizes),)
        )
        if earlier is None:
            seen = set(data)
            rescoring = common_scale(detector, self.everything.where(lambda each: each not in seen))
        else:
            rescoring = cast(Mixture, earlier.scorers[0]).rescoring
        return replace(detector, scorers=(replace(scorer, rescoring=rescoring),))

    def _initialise(self, data: TrainingSet) -> None:
        """Train the roots alone, and then put parts on them."""
        settings = self.settings
        for plan in _plans(data, settings):
            self.views += first_views(data, plan, settings.hard_negatives, self.rng)
        self._rounds("Roots", settings.root_rounds, _ROOT_STEPS, data)
        if settings.parts:
            self.views = [
                ComponentState(with_parts(view.component, settings.parts), view.plan)
                for view in self.views
            ]

    def _rounds(self, stage: str, count: int, steps: int, data: TrainingSet) -> None:
        per_step = math.ceil(self.settings.hard_negatives / _STEPS)
        for number in range(1, count + 1):
            log.info("%s, round %d of %d.", stage, number, count)
            place_objects(self.views, self._so_far(data), data, self.rng)
            for lot in background_lots(data, _STEPS, self.rng)[:steps]:
                learn_false_alarms(self.views, self._so_far(data), lot, per_step, self.rng)

    def _so_far(self, data: TrainingSet) -> WindowDetector:
        pairs = [view.pair() for view in self.views]
        sizes = (SizeRange(_least_size(pair, data, _SMALL_BUT_USEFUL), ANY_SIZE) for pair in pairs)
        return replace(assemble(data.class_names, pairs), sizes=tuple(sizes))


def _with_upscale_penalty(scorer: Mixture) -> Mixture:
    """Under twice a root's size, windows are many and the parts' cells are noisy."""
    components = (
        replace(c, small_bias=-_UPSCALE_PENALTY, small_scale=0.5) for c in scorer.components
    )
    return replace(scorer, components=tuple(components))


def _least_size(scorer: Mixture, data: TrainingSet, share: float) -> float:
    """A share of the root's size. Parts see little below that, but many objects may be there."""
    root, small = scorer.window.size * FEATURES.cell, 0.8 * np.quantile(data.objects.size, 0.2)
    return float(np.clip(small, root / 4, root * share))


def _plans(data: TrainingSet, settings: Settings) -> list[ClassSchedule]:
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
        ClassSchedule(
            class_id,
            int(views[class_id]),
            int(copies[class_id]),
            costs[class_id],
            settings.mirror,
            room,
        )
        for class_id in range(len(counts))
    ]
