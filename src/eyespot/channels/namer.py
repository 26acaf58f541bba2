"""Telling the classes apart, on a finer grid, once the objects are found."""

from dataclasses import dataclass

import numpy as np

from eyespot.channels.clutter import Clutter
from eyespot.channels.lessons import near_objects, stacked
from eyespot.channels.poses import Poses
from eyespot.channels.second_look import Grid
from eyespot.detections import Detections
from eyespot.features.base import Features
from eyespot.features.channels import Channels
from eyespot.learn.calibration import Calibration
from eyespot.learn.network import Network
from eyespot.learn.perceptron import Perceptron
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Refiner
from eyespot.scanning.training_set import Picture, TrainingSet
from eyespot.storage import require

_WORTH_NAMING = 0.02
_SMOOTHING = 0.05
_CELLS, _SPAN, _HIDDEN = 14.5, 1.1, 48
_LESSONS_PER_POSE = 3


def _softmax(outputs: np.ndarray) -> np.ndarray:
    odds = np.exp(outputs - outputs.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Namer(Refiner, kind="namer"):
    """Gives a box once for each class that it may well be, sharing out its probability.

    `scale` is the rough calibration by which scores become probabilities and back.
    """

    grid: Grid
    network: Network
    scale: Calibration

    def check(self, features: Features, classes: int) -> None:
        self.grid.check(features, self.network)
        require(self.network.outputs == classes, "the classes do not fit")

    def refine(self, pyramid: Pyramid, found: Detections) -> Detections:
        outputs = self.network.run(self.grid.describe(pyramid.source, found.xyxy.astype(float)))
        chances = _softmax(outputs.astype(float))
        rows, classes = np.nonzero(
            chances >= np.minimum(chances.max(1, keepdims=True), _WORTH_NAMING)
        )
        chance, slope, midpoint = chances[rows, classes], self.scale.slope, self.scale.midpoint
        # The log odds of "an object, and of this class".
        against = np.logaddexp(
            slope * (midpoint - found.confidence[rows]), np.log(1 + 1e-9 - chance)
        )
        return Detections(found.xyxy[rows], (np.log(chance) - against) / slope + midpoint, classes)


class NamerTrainer:
    """Shows every class equally often, and goes on learning when more pictures come."""

    def __init__(
        self, data: TrainingSet, features: Channels, poses: Poses, aspect: float, count: int
    ) -> None:
        self.features, self.poses, self.grid = features, poses, Grid.fitting(aspect, _CELLS, _SPAN)
        self.classes = len(data.class_names)
        self.copies = count / self.classes / np.bincount(data.objects.class_id)
        self.rows: list[np.ndarray] = []
        self.labels: list[np.ndarray] = []
        self.perceptron: Perceptron | None = None

    def fit(
        self,
        fresh: TrainingSet,
        clutter: Clutter,
        steps: int,
        scale: Calibration,
        rng: np.random.Generator,
    ) -> Namer:
        def work(picture: Picture, rng: np.random.Generator) -> list:
            copies, found = self.copies[picture.objects.class_id], []
            for posed in self.poses.cut(picture, self.features, copies, rng):
                lessons = near_objects(posed, self.grid, _LESSONS_PER_POSE, 0.6, rng)
                lessons.clutter(self.grid, clutter, rng)
                classes = np.repeat(picture.objects.class_id[posed.rows], _LESSONS_PER_POSE)
                found.append((lessons.rows, classes))
            return found

        def gradient(outputs: np.ndarray, chosen: np.ndarray) -> np.ndarray:
            slopes = _softmax(outputs) - _SMOOTHING / self.classes
            slopes[np.arange(len(chosen)), labels[chosen]] -= 1 - _SMOOTHING
            return slopes

        for found in fresh.each(work, rng):
            self.rows += [rows for rows, _ in found]
            self.labels += [classes for _, classes in found]
        self.rows = [stacked(self.rows)]
        rows, labels = self.rows[0], np.concatenate(self.labels)
        self.perceptron = self.perceptron or Perceptron(rows, _HIDDEN, self.classes, rng)
        return Namer(self.grid, self.perceptron.learn(rows, gradient, steps, rng), scale)
