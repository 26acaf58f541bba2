"""A closer look at each candidate: fit its box, and score it again."""

import math
from dataclasses import dataclass

import numpy as np

from eyespot._native.threads import in_strips
from eyespot.detections import Detections
from eyespot.features.base import Features
from eyespot.learn.network import Network
from eyespot.learn.trees import Trees
from eyespot.ops.boxes import offset_by
from eyespot.scanning.box_grid import BoxGrid
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Refiner, top_distinct_candidates
from eyespot.storage import require, stored_as

QUALITY, OFFSETS, OUTPUTS = 0, slice(1, 5), 5
"""The network's outputs: the log odds of a good box, and the errors of its edges."""
OFFSET_UNITS = 5.0
"""The output that would move an edge by the box's whole side."""
_PIXELS_A_BOX = 3000
"""About how many pixels could be made grey in the time that refining a box takes."""
# Chosen by two-fold cross-validation on the user tasks' training splits.
_MOVES = 2
_LONGEST_MOVE = 0.4
"""Of an edge in one move, over the box's side."""


def fitted(boxes: np.ndarray, outputs: np.ndarray, pyramid: Pyramid) -> np.ndarray:
    """The boxes moved as the network's outputs for them say, but not out of the picture."""
    width, height = pyramid.width, pyramid.height
    moved = offset_by(boxes, outputs[:, OFFSETS].astype(float) / OFFSET_UNITS, _LONGEST_MOVE)
    return np.minimum(np.maximum(moved, (0, 0, 1, 1)), (width - 1, height - 1, width, height))


@dataclass(frozen=True, eq=False)
class BoxRefiner(Refiner, kind="second-look"):
    """The network moves each box twice. Trees score the better-placed view that it saw last.

    Attributes:
        max_weak_candidates: how many with a negative score are refined, per 640x480 pixels.
        weights: of the scan's score, the network's and that of these trees.
    """

    grid: BoxGrid
    network: Network
    trees: Trees
    max_weak_candidates: int = stored_as("doubtful", 30)
    weights: tuple[float, float, float] = (0.25, 0.9, 0.6)

    def __post_init__(self) -> None:
        require(self.max_weak_candidates >= 0 and len(self.weights) == 3, "a setting is impossible")
        require(np.isfinite(self.weights).all(), "a weight is impossible")

    def check(self, features: Features, classes: int) -> None:
        self.grid.check(features, self.network)
        fits = self.trees.features.max() < math.prod(self.network.shape)
        require(fits and self.network.outputs == OUTPUTS, "the box refiner's parts do not fit")

    def refine(self, pyramid: Pyramid, found: Detections) -> Detections:
        chosen = top_distinct_candidates(found, pyramid.allowance(self.max_weak_candidates))
        boxes, scores = found.xyxy[chosen].astype(float), found.confidence[chosen]
        # All at once, or each thread would make the maps that they need.
        first_rows = self.grid.describe(pyramid.source, boxes)

        def refine_some(start: int, end: int) -> None:
            some = slice(start, end)
            for move in range(_MOVES):
                rows = self.grid.describe(pyramid.source, boxes[some]) if move else first_rows[some]
                outputs = self.network.run(rows)
                boxes[some] = fitted(boxes[some], outputs, pyramid)
            scores[some] = self.weights[2] * self.trees.score(rows) + self.weights[0] * scores[some]
            scores[some] += self.weights[1] * outputs[:, QUALITY]

        in_strips(refine_some, len(boxes), len(boxes) * _PIXELS_A_BOX)
        return Detections(boxes, scores)
