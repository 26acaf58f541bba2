"""From labelled pictures to a detector with a cascade for each class."""

import warnings
from dataclasses import replace

import numpy as np

from eyespot.errors import EyespotWarning
from eyespot.features.channels import Channels
from eyespot.methods.cascade.attentional import Training
from eyespot.methods.cascade.model import CascadeDetector, votes_needed
from eyespot.methods.cascade.positives import Positives
from eyespot.methods.cascade.schedule import Schedule, choose_sizes, choose_window
from eyespot.methods.cascade.settings import Settings
from eyespot.methods.cascade.stage_training import Search
from eyespot.scanning.refine import Suppression
from eyespot.training.augment import Augmentation
from eyespot.training.holdout import train_calibrated, untested_record
from eyespot.training.mining import has_background
from eyespot.training.request import TrainRequest
from eyespot.training.symmetry import find_symmetry
from eyespot.training.training_set import TrainingSet

_WORTH_REFITTING = 1200
"""With more pictures, those held back for the figures are too few to train again for."""


_AUGMENTATION = Augmentation(shift=0.7, scale=0.06, aspect=0.15, light=0.25)
"""It moves an object about as far as a scan's windows can lie from it."""
_SUPPRESSION = Suppression(overlap=0.35, inside=0.75, vote=0.5, sharpness=0.25)
"""Chosen on held-back parts of the user tasks' training splits."""


def _mirrorable(data: TrainingSet, settings: Settings) -> list[bool]:
    """For each class, whether its objects are learned mirrored too."""
    if settings.mirror is not None or settings.mirrored:
        return [bool(settings.mirror)] * len(data.class_names)
    symmetry = find_symmetry(data, Channels(colour=False), np.random.default_rng(data.seed))
    return [number not in symmetry.one_handed for number in range(len(data.class_names))]


class CascadeTrainer:
    """A `Training` for each class. Objects are `surrounded` unless they come as tight crops."""

    def __init__(
        self,
        method: str,
        kind: type[Search],
        data: TrainingSet,
        settings: Settings,
        *,
        surrounded: bool,
    ) -> None:
        self._method, self._settings = method, settings
        self._trainings, self._sizes = [], []
        for class_id, mirror in enumerate(_mirrorable(data, settings)):
            objects = data.objects[data.objects.class_id == class_id]
            window = choose_window(objects.xyxy, settings, surrounded=surrounded)
            sizes = choose_sizes(data.size_range(class_id), objects.size, window)
            augmentation = replace(_AUGMENTATION, degrees=settings.tilt, mirror=mirror)
            positives = Positives(window, class_id, augmentation)
            schedule = Schedule.for_objects(len(objects), settings)
            self._sizes.append(sizes.within(settings.sizes))
            self._trainings.append(Training(kind, positives, self._sizes[-1], schedule, settings))

    def fit(self, data: TrainingSet, earlier: CascadeDetector | None = None) -> CascadeDetector:
        settings = self._settings
        return CascadeDetector(
            method=self._method,
            class_names=data.class_names,
            scorers=tuple(training.fit(data) for training in self._trainings),
            sizes=tuple(self._sizes),
            scale_factor=settings.scale_factor,
            overhang=settings.overhang,
            mirrored=settings.mirrored,
            dense=settings.dense,
            ranked=settings.dense and settings.soft,
            suppression=_SUPPRESSION,
            calibration=votes_needed(8 if settings.dense else 4),
        )


def _shortfalls(detector: CascadeDetector, settings: Settings) -> tuple[str, ...]:
    return tuple(
        f"The cascade for {name!r} ended at stage {len(history.rates)} because {history.ending}. "
        f"It accepts about {history.rates[-1, 2]:.2g} of background windows; false_rate is "
        f"{settings.false_rate:g}."
        for name, scorer in zip(detector.class_names, detector.scorers, strict=True)
        if (history := scorer.history) and history.rates[-1, 2] > settings.false_rate
    )


def train_cascades(
    method: str, kind: type[Search], request: TrainRequest, settings: Settings
) -> CascadeDetector:
    data = request.training_set(detail=max(48, *settings.window or (0, 0)))
    scenes = [has_background(p) or not p.background for p in data if len(p.objects)]
    surrounded = bool(np.mean(scenes) >= 0.5)
    trainer = CascadeTrainer(method, kind, data, settings, surrounded=surrounded)
    if not surrounded:
        # In a tight crop an object has no neighbouring windows to vote for it.
        note = (
            "The objects are tight crops, so the model is untested: evaluate it on whole pictures."
        )
        detector = replace(trainer.fit(data), training=untested_record(data, note))
    else:
        detector = train_calibrated(
            data,
            trainer.fit,
            refit=len(data) < _WORTH_REFITTING,
        )
    assert detector.training is not None
    shortfalls = _shortfalls(detector, settings)
    for shortfall in shortfalls:
        warnings.warn(shortfall, EyespotWarning, stacklevel=2)
    return replace(
        detector, training=replace(detector.training, notes=detector.training.notes + shortfalls)
    )
