"""A closer look at each candidate: fit its box, score it again, and name it."""

import math
from dataclasses import dataclass

import numpy as np

from eyespot.detections import Detections
from eyespot.features.base import Features, Source
from eyespot.features.channels import Channels
from eyespot.learn.network import CELL, Network
from eyespot.learn.trees import Trees
from eyespot.ops.boxes import around, centres, offset_by, sides
from eyespot.ops.suppress import suppress
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Refiner
from eyespot.storage import Stored, require

QUALITY, OFFSETS, CLASSES = 0, slice(1, 5), slice(5, None)
"""The network's outputs: log odds of a good box, its edges' errors, and a score per class."""
OFFSET_UNITS = 5.0
_LONGEST_MOVE = 0.4
_SAME_CANDIDATE = 0.6
_ORDINARY_PICTURE = 640 * 480


@dataclass(frozen=True)
class Grid(Stored, kind="grid"):
    """Cells stretched over a box and its surroundings, which are `span` times its sides."""

    rows: int
    columns: int
    span: float

    def __post_init__(self) -> None:
        require(min(self.rows, self.columns) > 0 and 1 <= self.span <= 4, "the grid is impossible")

    def width(self, features: Channels) -> int:
        return self.rows * self.columns * features.channels + CELL

    def describe(self, source: Source, boxes: np.ndarray) -> np.ndarray:
        """A row of bytes per box. Its last few tell the box's shape, which stretching hides."""
        extents = sides(boxes)
        grid = source.windows(around(centres(boxes), extents * self.span), self.rows, self.columns)
        width = math.prod(grid.shape[1:])
        rows = np.empty((len(boxes), width + CELL), np.uint8)
        rows[:, :width] = grid.reshape(len(boxes), width)
        rows[:, width:] = 128 + 64 * np.log(extents[:, :1] / extents[:, 1:]).clip(-1.9, 1.9)
        return rows


def fitted(boxes: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The boxes, moved as the network's outputs for them say."""
    return offset_by(
        boxes, (outputs[:, OFFSETS] / OFFSET_UNITS).clip(-_LONGEST_MOVE, _LONGEST_MOVE)
    )


def shortlist(pyramid: Pyramid, found: Detections, doubtful: int) -> np.ndarray:
    """The rows worth a look: of each heap the best, if positive or among the first doubtful."""
    chosen = suppress(found.xyxy, found.confidence, overlap=_SAME_CANDIDATE)
    room = doubtful * max(pyramid.width * pyramid.height / _ORDINARY_PICTURE, 1)
    return chosen[: int((found.confidence[chosen] > 0).sum() + room)]


@dataclass(frozen=True, eq=False)
class SecondLook(Refiner, kind="second-look"):
    """The network moves each box twice. Trees score the better-placed view that it saw last.

    Attributes:
        doubtful: how many candidates with a negative score get a look, per 640x480 pixels.
        weights: of the scan's score and of the network's, beside that of these trees.
    """

    grid: Grid
    network: Network
    trees: Trees
    doubtful: int = 30
    weights: tuple[float, float] = (0.5, 0.6)

    def __post_init__(self) -> None:
        require(self.doubtful >= 0 and len(self.weights) == 2, "a setting is impossible")
        require(np.isfinite(self.weights).all(), "a weight is impossible")

    def check(self, features: Features, classes: int) -> None:
        require(isinstance(features, Channels), "the second look needs channel features")
        width = self.grid.width(features)  # type: ignore[arg-type]
        require(self.network.shape == (1, width // CELL, CELL), "the network does not fit")
        require(self.trees.features.max() < width, "the trees do not fit")
        require(self.network.outputs == CLASSES.start + classes, "the classes do not fit")

    def refine(self, pyramid: Pyramid, found: Detections) -> Detections:
        chosen = shortlist(pyramid, found, self.doubtful)
        boxes = found.xyxy[chosen].astype(float)
        for _ in range(2):
            rows = self.grid.describe(pyramid.source, boxes)
            outputs = self.network.run(rows)
            boxes = fitted(boxes, outputs)
        scores = self.trees.score(rows) + self.weights[0] * found.confidence[chosen]
        scores += self.weights[1] * outputs[:, QUALITY]
        classes = outputs[:, CLASSES]
        if classes.shape[1] > 1:
            scores -= 2 * np.log(np.exp(classes - classes.max(1, keepdims=True)).sum(1))
        return Detections(boxes, scores, classes.argmax(1))
