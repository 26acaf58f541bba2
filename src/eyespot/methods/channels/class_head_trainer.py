"""Training the class head on augmented objects."""

import numpy as np

from eyespot.features.channels import Channels
from eyespot.learn.calibration import Calibration
from eyespot.learn.linear import softmax
from eyespot.methods.channels.background_paste import BackgroundPaste
from eyespot.methods.channels.box_examples import near_objects, stacked
from eyespot.methods.channels.class_head import ClassHead
from eyespot.methods.channels.perceptron import Perceptron
from eyespot.scanning.box_grid import BoxGrid
from eyespot.training.object_augmenter import ObjectAugmenter
from eyespot.training.training_set import TrainingImage, TrainingSet

_SMOOTHING = 0.05
_CELLS = 14.5
_SPAN = 1.1
_HIDDEN = 48
_EXAMPLES_PER_VIEW = 3


class ClassHeadTrainer:
    """Shows every class equally often, and goes on learning when more pictures come."""

    def __init__(
        self,
        data: TrainingSet,
        features: Channels,
        augmenter: ObjectAugmenter,
        aspect: float,
        count: int,
    ) -> None:
        self.features, self.augmenter, self.grid = (
            features,
            augmenter,
            BoxGrid.fitting(aspect, _CELLS, _SPAN),
        )
        self.classes = len(data.class_names)
        self.copies = count / self.classes / np.bincount(data.objects.class_id)
        self.rows: list[np.ndarray] = []
        self.labels: list[np.ndarray] = []
        self.perceptron: Perceptron | None = None

    def fit(
        self,
        fresh: TrainingSet,
        paste: BackgroundPaste,
        steps: int,
        scale: Calibration,
        rng: np.random.Generator,
    ) -> ClassHead:
        def work(picture: TrainingImage, rng: np.random.Generator) -> list:
            copies, found = self.copies[picture.objects.class_id], []
            for augmented in self.augmenter.cut(picture, self.features, copies, rng):
                box_examples = near_objects(augmented, self.grid, _EXAMPLES_PER_VIEW, 0.6, rng)
                box_examples.paste(self.grid, paste, rng)
                classes = np.repeat(picture.objects.class_id[augmented.rows], _EXAMPLES_PER_VIEW)
                found.append((box_examples.rows, classes))
            return found

        def gradient(outputs: np.ndarray, chosen: np.ndarray) -> np.ndarray:
            slopes = softmax(outputs) - _SMOOTHING / self.classes
            slopes[np.arange(len(chosen)), labels[chosen]] -= 1 - _SMOOTHING
            return slopes

        for found in fresh.each(work, rng):
            self.rows += [rows for rows, _ in found]
            self.labels += [classes for _, classes in found]
        self.rows = [stacked(self.rows)]
        rows, labels = self.rows[0], np.concatenate(self.labels)
        self.perceptron = self.perceptron or Perceptron(rows, _HIDDEN, self.classes, rng)
        return ClassHead(self.grid, self.perceptron.learn(rows, gradient, steps, rng), scale)
