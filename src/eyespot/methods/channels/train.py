"""Boosted trees over colour and gradient channels, as a soft cascade (Dollár et al. 2014).

A coarse scan proposes places. A box refiner then fits each box, ranks it and names it, and with
`verify` a small convolutional network looks once more.
"""

import logging
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from eyespot._fields import Range
from eyespot.errors import import_extra
from eyespot.features.channels import CELL, Channels
from eyespot.methods.channels.scan_trainer import ScanTrainer
from eyespot.methods.channels.schedule import Schedule
from eyespot.methods.channels.trainer import ChannelsTrainer
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.augment import Augmentation
from eyespot.training.holdout import Trial
from eyespot.training.object_augmenter import ObjectAugmenter
from eyespot.training.request import TrainRequest
from eyespot.training.settings import Effort, SizeSettings, Tilt, Turns
from eyespot.training.symmetry import find_symmetry
from eyespot.training.training_set import TrainingSet
from eyespot.training.windows import Shape, choose_windows

_GIVEN_UP = 0.05, 0.1, 0.2, 0.3
"""The smallest size searched is the margin times one of these quantiles of the objects' sizes."""
_MARGIN = 0.8
_TINY = 0.75
"""An object under this share of the window is tiny."""
_MANY = 150
"""Fewer objects say little of the sizes to come, so without tiny ones they keep a wide margin."""
_SIZES = 20.0, 28.0
"""The range of the scan's size. Chosen on a quarter of the hard sets' training pictures."""
_NEGLIGIBLE = 0.01
"""The held-back AP50 that giving up small objects may cost."""

log = logging.getLogger("eyespot")


@dataclass(frozen=True)
class Settings(SizeSettings):
    """None leaves a choice to the data.

    Attributes:
        size: the root of an object's area as the scan sees it, in pixels.
        mirror: whether a mirrored object is still one of its class.
        turns: 1 for upright objects, 2 if they may stand on their heads, 4 for any quarter turn.
        tilt: the degrees by which objects are turned, either way, in training.
        wear: the share of examples that get noise, and a far lower or higher contrast.
        colour: False learns, and detects, in grey.
        effort: scales the number of examples and the size of the model.
    """

    size: Annotated[float, Range(16, 64)] | None = None
    mirror: bool | None = None
    turns: Turns | None = None
    tilt: Tilt = 8.0
    wear: Annotated[float, Range(0, 1)] = 0.0
    colour: bool = True
    effort: Effort = 1.0

    @property
    def detail(self) -> float:
        """The size, in pixels, that the objects need to keep in training."""
        return 2.5 * (self.size or _SIZES[1])

    def size_for(self, data: TrainingSet) -> float:
        """Many small objects get a smaller window, which needs half the pixels."""
        if self.size or len(data.objects) < _MANY:
            return self.size or _SIZES[1]
        return Shape.of(data.objects.xyxy).cells(1 / _TINY, _SIZES)


def train(request: TrainRequest, settings: Settings) -> WindowDetector:
    if request.verify:
        import_extra("torch", "neural")
    data = request.training_set(detail=settings.detail)
    return learn(data, Channels(settings.colour), settings, verify=request.verify)


def learn(
    data: TrainingSet, features: Channels, settings: Settings, *, verify: bool = False
) -> WindowDetector:
    return try_out(data, features, settings, verify=verify).finish()


def try_out(
    data: TrainingSet, features: Channels, settings: Settings, *, verify: bool = False
) -> Trial[WindowDetector]:
    """Objects smaller than the window are found in an enlarged picture, whose cost grows with the
    square. So a few tiny ones are given up, as far as that costs nothing on the held-back pictures.
    """
    trainer = prepare(data, features, settings, verify=verify)
    window = settings.size_for(data)
    few, tiny = len(data.objects) < _MANY, data.objects.size.min() < _TINY * window
    if settings.min_size or (few and not tiny):
        return Trial(data, trainer.fit)
    first, *others = np.minimum(_MARGIN * np.quantile(data.objects.size, _GIVEN_UP), window)
    trainer.scan.bound_enlarging(float(first))
    trial = Trial(data, trainer.fit)
    for size in others if len(trial.held) else ():
        if trial.ap50_from(size) >= trial.ap50 - _NEGLIGIBLE:
            trainer.scan.bound_enlarging(float(size))
    return trial


def prepare(
    data: TrainingSet, features: Channels, settings: Settings, *, verify: bool
) -> ChannelsTrainer:
    """Choose the augmentation, windows and schedule that suit the data."""
    rng = np.random.default_rng(data.seed)
    symmetry, free = find_symmetry(data, features, rng), settings.mirror is None
    augmentation = Augmentation(
        shift=0,
        scale=0,
        aspect=0.15,
        degrees=settings.tilt,
        light=0.25,
        tint=0.05,
        mirror=settings.mirror is not False,
        wear=settings.wear,
    )
    one_handed = symmetry.one_handed if free else ()
    augmenter = ObjectAugmenter(
        settings.size_for(data) / CELL, augmentation, settings.turns or symmetry.turns, one_handed
    )
    # A background may hold an object's mirror image, which mirroring would turn into the object.
    lighting = replace(
        augmentation, mirror=bool(symmetry.symmetric.all() if free else settings.mirror)
    )
    windows = choose_windows(data, augmenter.size, turning=augmenter.turns == 4)
    schedule = Schedule.for_objects(len(data.objects), len(data.class_names), settings.effort)
    sizes = settings.sizes
    scan = ScanTrainer(data, features, windows, lighting, schedule, sizes)
    log.debug("%s %s %s", augmenter, windows, schedule)
    return ChannelsTrainer(data, scan, augmenter, rng, verify=verify)
