"""A detector on frozen ImageNet features, for objects that bend, vary or lack a steady outline.

The backbone describes each augmented view once. A scan and a refiner then learn on the stored maps.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np

from eyespot._fields import Range
from eyespot.convnet.network import Convnet
from eyespot.features.backbone import CREDIT, find_weights, load_backbone
from eyespot.learn.calibration import Calibration
from eyespot.methods.network import heads, outlines
from eyespot.methods.network.model import NetworkDetector
from eyespot.methods.network.refiner_trainer import RefinerTrainer
from eyespot.methods.network.scales import Scales
from eyespot.methods.network.scan_trainer import DenseScanTrainer
from eyespot.methods.network.symmetry import find_symmetry
from eyespot.methods.network.trainer import NetworkSchedule, NetworkTrainer
from eyespot.methods.network.view_store import ViewStore
from eyespot.methods.network.views import ViewAugmentation
from eyespot.training.holdout import Trial
from eyespot.training.request import TrainRequest
from eyespot.training.settings import Effort, SizeSettings, Turns
from eyespot.training.training_set import TrainingSet
from eyespot.training.windows import choose_suppression

DETAIL, LEAST_PICTURE = 70, 420
"""Training pictures keep so many pixels across their smallest object, and across themselves."""
# These were chosen on the training splits of the hard sets and the user sets.
_SMALL_OBJECTS = 21
"""The size, in the network's pixels, that three quarters of the objects are brought above."""
_USUAL_PICTURE = 288
"""A picture with large objects is seen at this size."""
_MOST_ENLARGED = 2.5
_SIDES = (256, 320)
"""Of a view: the second if the median object exceeds `_LARGE_OBJECTS` pixels."""
_LARGE_OBJECTS = 128
_USUAL = Calibration(2.2, -0.2)


@dataclass(frozen=True)
class Settings(SizeSettings):
    """None leaves a choice to the data.

    Attributes:
        picture_size: the root of a picture's area as the network sees it.
        mirror: whether a mirrored object is still one of its class.
        turns: 1 for upright objects, 2 if they may stand on their heads, 4 for any quarter turn.
        effort: scales the number of views and of steps.
        backbone: a folder that holds the published weights, which are otherwise downloaded.
    """

    picture_size: Annotated[float, Range(64, 16_000)] | None = None
    mirror: bool | None = None
    turns: Turns | None = None
    effort: Effort = 1.0
    backbone: str | Path | None = None


def choose_scales(data: TrainingSet, settings: Settings) -> tuple[Scales, int]:
    """The scales, and the side of a view. Small objects ask for a large picture."""
    pictures = np.repeat(
        [math.sqrt(math.prod(own.sample.size)) for own in data], [len(own.objects) for own in data]
    )
    sizes, usual = data.objects.size.astype(float), float(np.median(pictures))
    # Objects keep their share of the picture, unless it is their pixels that they keep.
    relative = bool(np.log(sizes / pictures).std() < np.log(sizes).std() + 0.05)
    measures = sizes / pictures if relative else sizes / usual
    wanted = max(_SMALL_OBJECTS / np.quantile(measures, 0.25), min(_USUAL_PICTURE, 2 * usual))
    size = float(settings.picture_size or min(wanted, _MOST_ENLARGED * usual))
    native = measures * size
    side = _SIDES[int(np.median(native) > _LARGE_OBJECTS)]
    largest = min(1.4 * native.max(), side)
    smallest = min(max(np.quantile(native, 0.02) / 1.3, 8), largest / 2)
    low, high = np.quantile(pictures, [0.02, 0.98]).tolist()
    scales = Scales(
        float(smallest),
        float(largest),
        size if relative else size / usual,
        relative,
        (low, high),
        span=max(float(native.max() / largest / 1.2), 1.0),
        min_size=settings.min_size,
        max_size=settings.max_size,
    )
    return scales, side


def choose_changes(
    data: TrainingSet, backbone: Convnet, scales: Scales, side: int, settings: Settings
) -> ViewAugmentation:
    mirror = settings.mirror
    turns: int | None = settings.turns
    if mirror is None or turns is None:
        found = find_symmetry(data, backbone, np.random.default_rng(data.seed))
        mirror, turns = found.mirror if mirror is None else mirror, turns or found.turns
    # Only turned boxes stay tight when a picture is turned by any angle.
    tilt = 0 if data.objects.corners is None else 45 if turns == 4 else 15
    return ViewAugmentation(side, scales.largest, mirror, turns, tilt)


def prepare(
    data: TrainingSet, settings: Settings, weights: Path, schedule: NetworkSchedule | None = None
) -> NetworkTrainer:
    backbone = load_backbone(weights)
    scales, side = choose_scales(data, settings)
    changes = choose_changes(data, backbone, scales, side, settings)
    schedule = schedule or NetworkSchedule.for_pictures(len(data), settings.effort)
    views = ViewStore(backbone, changes, max(round(schedule.pixels / side**2), 16))
    classes, widths = len(data.class_names), [own.channels for own in backbone.output_specs]
    rng, outline = (
        np.random.default_rng(data.seed),
        outlines.CODE * (data.objects.corners is not None),
    )
    scan = DenseScanTrainer(views, heads.new_scan(widths, classes, rng))
    refiner = RefinerTrainer(views, heads.new_refiner(widths, classes + outline, rng), classes)
    suppression = choose_suppression(data, across_classes=False)
    blank = partial(
        NetworkDetector,
        method="network",
        class_names=data.class_names,
        backbone=backbone,
        scales=scales,
        suppression=replace(
            suppression, overlap=max(suppression.overlap, 0.5), inside=1, sharpness=1.5
        ),
        calibration=_USUAL,
        credit=CREDIT,
    )
    return NetworkTrainer(data, blank, scales, scan, refiner, schedule)


def train(request: TrainRequest, settings: Settings) -> NetworkDetector:
    weights = find_weights(settings.backbone)
    least = max(LEAST_PICTURE, 1.4 * (settings.picture_size or 0))
    data = request.training_set(detail=DETAIL, least_size=least)
    return Trial(data, prepare(data, settings, weights).fit).finish(balance=True)
