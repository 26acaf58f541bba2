"""Any descriptor with any classifier, on a whole picture."""

from dataclasses import dataclass

import numpy as np

from eyespot.classifier import Classifier
from eyespot.learn.learner import Learner
from eyespot.methods.window.descriptors import Descriptor
from eyespot.ops.stretch import stretched_planes
from eyespot.storage import require

_MOST_SIDE = 1024


def describe(pixels: np.ndarray, descriptor: Descriptor, rows: int, columns: int) -> np.ndarray:
    """The (1, length) vector of a whole picture, stretched to so many cells."""
    features = descriptor.features
    width, height = columns * features.cell, rows * features.cell
    planes = stretched_planes(pixels, width, height)
    return descriptor.vectors(features.compute(planes)[None])


@dataclass(frozen=True, eq=False, kw_only=True)
class WindowClassifier(Classifier, kind="window-classifier"):
    descriptor: Descriptor
    rows: int
    columns: int
    learner: Learner

    def __post_init__(self) -> None:
        super().__post_init__()
        parts = isinstance(self.descriptor, Descriptor) and isinstance(self.learner, Learner)
        require(parts and self.learner.classes == len(self.class_names), "a part is missing")
        require(
            min(self.rows, self.columns) > 0 and max(self.rows, self.columns) <= _MOST_SIDE,
            "the size is impossible",
        )
        length = self.descriptor.length(self.rows, self.columns)
        require(length in (None, len(self.learner.mean)), "the classifier has the wrong size")

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        vector = describe(pixels, self.descriptor, self.rows, self.columns)
        return self.learner.probabilities(vector)[0]
