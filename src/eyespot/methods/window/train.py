"""The general window: any descriptor with any classifier, as a detector or on whole pictures."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np

from eyespot._fields import Range
from eyespot._native.threads import parallel_map
from eyespot.detector import Detector
from eyespot.errors import InputError, TrainingError
from eyespot.io.images import as_pixels
from eyespot.io.sample import Sample
from eyespot.learn.learner import check_classifier, fit_calibrated, fit_learner
from eyespot.methods.window.classifier import WindowClassifier, describe
from eyespot.methods.window.descriptors import Descriptor, Function, choose_descriptor
from eyespot.methods.window.model import LearnedScorer, ProposedDetector
from eyespot.scanning.linear_scorer import CheckedScorer
from eyespot.scanning.scorer import Scorer
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.request import TrainRequest
from eyespot.training.settings import WindowCount
from eyespot.training.window_trainer import (
    WindowSettings,
    WindowTrainer,
    fit_filter,
    labelled,
)
from eyespot.training.windows import class_shapes

_HOG_SIZE = 30
"""The pixels at which HOG describes an object by default: five of its cells."""
_PIXEL_SIZE = 16
"""Likewise for the other descriptors, whose cost grows with the square."""
_LEVELS = 5
"""Per octave."""


@dataclass(frozen=True)
class ClassifierSettings:
    """What is seen of a window, and what judges it.

    Attributes:
        descriptor: "hog", "pixels", "pca", "grey-histogram", "colour-histogram", or a function
            from (height, width, 3) RGB bytes to numbers.
        classifier: "svm", "linear-svm", "knn", "network", "boosting", "naive-bayes", or any
            scikit-learn classifier.
        size: the root of the area, in pixels, at which an object or a picture is described.
        components: keep only this many principal components; "pca" is pixels with 32 of them.
    """

    descriptor: str | Function = "hog"
    classifier: Any = "svm"
    size: Annotated[int, Range(2, 256)] | None = None
    components: Annotated[int, Range(1, 4096)] | None = None
    USUAL_COMPONENTS: ClassVar = {"pca": 32}

    def __post_init__(self) -> None:
        choose_descriptor(self.descriptor)
        check_classifier(self.classifier)
        if self.descriptor == "hog" and self.size is not None and self.size < 12:
            raise InputError(f"size must be at least 12 for HOG, not {self.size}.")

    def learner_options(self, seed: int) -> dict[str, Any]:
        usual = self.USUAL_COMPONENTS.get(str(self.descriptor))
        return {"classifier": self.classifier, "components": self.components or usual, "seed": seed}


@dataclass(frozen=True)
class Settings(WindowSettings, ClassifierSettings):
    """Those of `ClassifierSettings` and `WindowSettings`. HOG keeps 64 components.

    Attributes:
        proposer: a fast detector, whose candidates are then the only windows that are scored.
    """

    classifier: Any = "network"
    examples: WindowCount = 1500
    hard_negatives: WindowCount = 2000
    proposer: Detector | None = None
    USUAL_COMPONENTS: ClassVar = {"pca": 32, "hog": 64}

    def __post_init__(self) -> None:
        WindowSettings.__post_init__(self)
        ClassifierSettings.__post_init__(self)


def train(request: TrainRequest, settings: Settings) -> WindowDetector:
    data, descriptor = request.training_set(), Descriptor(settings.descriptor)
    features = descriptor.features
    size = (settings.size or (_HOG_SIZE if features.cell > 1 else _PIXEL_SIZE)) / features.cell
    # A histogram cannot tell its margin from its middle.
    margin = 0 if str(descriptor.name).endswith("histogram") else max(size / 8, 0.5)
    windows = [shape.window(size, margin) for shape in class_shapes(data)]
    filtered = descriptor.name == "hog" and not settings.proposer

    def learn(class_id: int, positives: np.ndarray, negatives: np.ndarray, last: bool) -> Scorer:
        window = windows[class_id]
        linear = fit_filter(window, positives, negatives) if filtered else None
        if linear and not last:
            return linear
        examples, classes = labelled(positives, negatives)
        learner = fit_learner(examples, classes, **settings.learner_options(data.seed))
        if linear:
            return CheckedScorer.of(linear, learner, linear_weight=0.0)
        step = max(round(min(window.width, window.height) / 7), 1)
        return LearnedScorer(window=window, descriptor=descriptor, learner=learner, step=step)

    kind = (
        partial(ProposedDetector, proposer=settings.proposer)
        if settings.proposer
        else WindowDetector
    )
    build = partial(kind, method="window", levels_per_octave=_LEVELS)
    record = settings.proposer and settings.proposer.training
    if record and np.isin([each.sample.fingerprint for each in data], record.fingerprints).any():
        note = "The proposer learned from these pictures, so the figures flatter it."
        data = replace(data, notes=(*data.notes, note))
    vectors = np.asarray if filtered else descriptor.vectors
    plan = replace(settings, fit_boxes=False) if settings.proposer else settings
    return WindowTrainer(data, features, windows, plan, learn, build, vectors).train()


def train_classifier(
    pictures: Mapping[str, Sequence[Sample]], settings: ClassifierSettings, seed: int
) -> WindowClassifier:
    if len(pictures) < 2:
        raise TrainingError("A classifier needs at least two classes, each in its own folder.")
    descriptor = Descriptor(settings.descriptor)
    samples = [sample for own in pictures.values() for sample in own]
    width, height = np.median([sample.size for sample in samples], 0)
    cell, stretch = descriptor.features.cell, math.sqrt(np.clip(width / height, 1 / 8, 8))
    size = settings.size or (48 if cell > 1 else min(math.sqrt(width * height), 32))
    rows, columns = (max(round(size * side / cell), 1) for side in (1 / stretch, stretch))
    vectors = parallel_map(
        lambda s: describe(as_pixels(s.source), descriptor, rows, columns), samples
    )
    if len({vector.shape for vector in vectors}) > 1:
        raise InputError("The descriptor must always give equally many numbers.")
    classes = np.repeat(np.arange(len(pictures)), [len(own) for own in pictures.values()])
    learner = fit_calibrated(np.concatenate(vectors), classes, **settings.learner_options(seed))
    return WindowClassifier(
        method="window",
        class_names=tuple(pictures),
        descriptor=descriptor,
        rows=rows,
        columns=columns,
        learner=learner,
    )
