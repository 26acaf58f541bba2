"""Boosted trees over colour and gradient channels, as a soft cascade (Dollár et al. 2014).

A coarse scan proposes places. A box refiner then fits each box, ranks it and names it, and with
`verify` a small convolutional network looks once more.
"""

import logging
from dataclasses import dataclass, replace

import numpy as np

from eyespot.detector import SearchOptions
from eyespot.errors import InputError, import_extra
from eyespot.features.channels import CELL, Channels
from eyespot.methods.channels.scan_trainer import ScanTrainer
from eyespot.methods.channels.schedule import Schedule
from eyespot.methods.channels.trainer import ChannelsTrainer
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.augment import Augmentation
from eyespot.training.holdout import Trial
from eyespot.training.object_augmenter import ObjectAugmenter
from eyespot.training.request import TrainRequest
from eyespot.training.symmetry import find_symmetry
from eyespot.training.training_set import TrainingSet
from eyespot.training.windows import choose_windows

_GIVEN_UP, _MARGIN, _NEGLIGIBLE = (0.05, 0.1, 0.2, 0.3), 0.8, 0.01
"""The smallest size searched is the margin times one of these quantiles of the objects' sizes."""

log = logging.getLogger("eyespot")


@dataclass(frozen=True)
class Settings:
    """None leaves a choice to the data.

    Attributes:
        window: the root of an object's area as the scan sees it, in pixels.
        mirror: whether a mirrored object is still one of its class.
        turns: 1 for upright objects, 2 if they may stand on their heads, 4 for any quarter turn.
        tilt: the degrees by which objects are turned, either way, in training.
        wear: the share of examples that get noise, and a far lower or higher contrast.
        colour: False learns, and detects, in grey.
        effort: scales the number of examples and the size of the model.
        min_size, max_size: the model's default sizes, in pixels.
    """

    window: float = 28
    mirror: bool | None = None
    turns: int | None = None
    tilt: float = 8.0
    wear: float = 0.0
    colour: bool = True
    effort: float = 1.0
    min_size: float | None = None
    max_size: float | None = None

    def __post_init__(self) -> None:
        if not (16 <= self.window <= 64 and 0 <= self.tilt <= 180 and 0.05 <= self.effort <= 20):
            raise InputError("window must lie in 16..64, tilt in 0..180 and effort in 0.05..20.")
        if not 0 <= self.wear <= 1:
            raise InputError(f"wear must lie in 0..1, not {self.wear}.")
        if self.turns not in (None, 1, 2, 4):
            raise InputError(f"turns must be 1, 2 or 4, not {self.turns}.")
        SearchOptions(self.min_size, self.max_size)


def train(request: TrainRequest, settings: Settings) -> WindowDetector:
    if request.verify:
        import_extra("torch", "neural")
    data = request.training_set(detail=2.5 * settings.window)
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
    if settings.min_size:
        return Trial(data, trainer.fit)
    first, *others = np.minimum(
        _MARGIN * np.quantile(data.objects.size, _GIVEN_UP), settings.window
    )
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
        settings.window / CELL, augmentation, settings.turns or symmetry.turns, one_handed
    )
    # A background may hold an object's mirror image, which mirroring would turn into the object.
    lighting = replace(
        augmentation, mirror=bool(symmetry.symmetric.all() if free else settings.mirror)
    )
    windows = choose_windows(data, augmenter.size, turning=augmenter.turns == 4)
    schedule = Schedule.for_objects(len(data.objects), len(data.class_names), settings.effort)
    sizes = SearchOptions(settings.min_size, settings.max_size)
    scan = ScanTrainer(data, features, windows, lighting, schedule, sizes)
    log.debug("%s %s %s", augmenter, windows, schedule)
    return ChannelsTrainer(data, scan, augmenter, rng, verify=verify)
