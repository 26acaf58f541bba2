"""From labelled pictures to a detector with a cascade for each class."""

import warnings
from dataclasses import replace

import numpy as np

from eyespot.errors import EyespotWarning
from eyespot.methods.cascade.attentional import Training, choose_window
from eyespot.methods.cascade.model import CascadeDetector, votes_needed
from eyespot.methods.cascade.settings import Settings
from eyespot.methods.cascade.stage_training import Search
from eyespot.ops.boxes import sides
from eyespot.training.holdout import train_calibrated, untested_record
from eyespot.training.mining import has_background
from eyespot.training.request import TrainRequest
from eyespot.training.split import validation_split
from eyespot.training.training_set import TrainingSet

_WORTH_REFITTING = 1200
"""With more pictures, those held back for the figures are too few to train again for."""


def _fit(method: str, kind: type[Search], data: TrainingSet, settings: Settings) -> CascadeDetector:
    part, validation, _ = validation_split(data)
    scorers, ranges = [], []
    for class_id in range(len(data.class_names)):
        objects = data.objects[data.objects.class_id == class_id]
        window = choose_window(sides(objects.xyxy), settings)
        # Below the window a scan must enlarge the picture, which OpenCV never does.
        floor = max(min(window.size, float(objects.size.min())), window.size / 2)
        sizes = replace(data.size_range(class_id), floor=floor).within(settings.sizes)
        ranges.append(sizes)
        scorers.append(Training(kind, part, validation, window, sizes, class_id, settings).run())
    return CascadeDetector(
        method=method,
        class_names=data.class_names,
        scorers=tuple(scorers),
        sizes=tuple(ranges),
        scale_factor=settings.scale_factor,
        overhang=settings.overhang,
        mirrored=settings.mirrored,
        dense=settings.dense,
        calibration=votes_needed(8 if settings.dense else 4),
    )


def _shortfalls(detector: CascadeDetector, settings: Settings) -> tuple[str, ...]:
    return tuple(
        f"The cascade for {name!r} ended at stage {len(history.rates)} because {history.ending}. "
        f"It accepts about {history.rates[-1, 2]:.2g} of background windows; the target was "
        f"{settings.false_rate:g}."
        for name, scorer in zip(detector.class_names, detector.scorers, strict=True)
        if (history := scorer.history) and history.rates[-1, 2] > settings.false_rate
    )


def train_cascades(
    method: str, kind: type[Search], request: TrainRequest, settings: Settings
) -> CascadeDetector:
    data = request.training_set(detail=max(32, *settings.window or (0, 0)))
    scenes = [has_background(p) or not p.background for p in data if len(p.objects)]
    if np.mean(scenes) < 0.5:
        # In a tight crop an object has no neighbouring windows to vote for it.
        note = (
            "The objects are tight crops, so the model is untested: evaluate it on whole pictures."
        )
        detector = replace(_fit(method, kind, data, settings), training=untested_record(data, note))
    else:
        detector = train_calibrated(
            data,
            lambda pictures, _: _fit(method, kind, pictures, settings),
            refit=len(data) < _WORTH_REFITTING,
        )
    assert detector.training is not None
    shortfalls = _shortfalls(detector, settings)
    for shortfall in shortfalls:
        warnings.warn(shortfall, EyespotWarning, stacklevel=2)
    return replace(
        detector, training=replace(detector.training, notes=detector.training.notes + shortfalls)
    )
