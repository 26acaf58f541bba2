"""Telling the classes apart, on a finer grid, once the objects are found."""

from dataclasses import dataclass

import numpy as np

from eyespot.detections import Detections
from eyespot.features.base import Features
from eyespot.learn.calibration import Calibration
from eyespot.learn.linear import softmax
from eyespot.learn.network import Network
from eyespot.scanning.box_grid import BoxGrid
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Refiner
from eyespot.storage import require

_LEAST_PROBABILITY = 0.02


@dataclass(frozen=True, eq=False)
class ClassHead(Refiner, kind="namer"):
    """Gives a box once for each class that it may well be, sharing out its probability.

    `scale` is the rough calibration by which scores become probabilities and back.
    """

    grid: BoxGrid
    network: Network
    scale: Calibration

    def check(self, features: Features, classes: int) -> None:
        self.grid.check(features, self.network)
        require(self.network.outputs == classes, "the classes do not fit")

    def refine(self, pyramid: Pyramid, found: Detections) -> Detections:
        outputs = self.network.run(self.grid.describe(pyramid.source, found.xyxy.astype(float)))
        chances = softmax(outputs.astype(float))
        rows, classes = np.nonzero(
            chances >= np.minimum(chances.max(1, keepdims=True), _LEAST_PROBABILITY)
        )
        chance, slope, midpoint = chances[rows, classes], self.scale.slope, self.scale.midpoint
        # The log odds of "an object, and of this class".
        against = np.logaddexp(
            slope * (midpoint - found.confidence[rows]), np.log(1 + 1e-9 - chance)
        )
        return Detections(found.xyxy[rows], (np.log(chance) - against) / slope + midpoint, classes)
