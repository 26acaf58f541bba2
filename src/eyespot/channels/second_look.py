"""A closer look at each candidate: fit its box, and score it again."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from eyespot._native.jit import In2, Out2, f32, f64, kernel, u8
from eyespot.detections import Detections
from eyespot.features.base import Features, Source
from eyespot.features.channels import Channels
from eyespot.learn.network import CELL, Network
from eyespot.learn.trees import Trees
from eyespot.ops.suppress import claim, leading
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Refiner
from eyespot.storage import Stored, require

QUALITY, OFFSETS, OUTPUTS = 0, slice(1, 5), 5
"""The network's outputs: the log odds of a good box, and the errors of its edges."""
OFFSET_UNITS = 5.0
_MOVES, _LONGEST_MOVE = 2, 0.4
_SAME_CANDIDATE, _HEAP = 0.6, 12


@kernel
def _surround(boxes: In2[f64], span: float, regions: Out2[f64], shapes: Out2[u8]) -> None:
    """Each box grown about its centre, and its log aspect as a byte."""
    for n in range(len(boxes)):
        for axis in range(2):
            middle = (boxes[n, axis] + boxes[n, axis + 2]) / 2
            reach = (boxes[n, axis + 2] - boxes[n, axis]) * span / 2
            regions[n, axis], regions[n, axis + 2] = middle - reach, middle + reach
        aspect = (boxes[n, 2] - boxes[n, 0]) / (boxes[n, 3] - boxes[n, 1])
        shapes[n, 0] = int(128 + 64 * min(1.9, max(-1.9, np.log(aspect))))


@dataclass(frozen=True)
class Grid(Stored, kind="grid"):
    """Cells stretched over a box and its surroundings, which are `span` times its sides."""

    rows: int
    columns: int
    span: float

    def __post_init__(self) -> None:
        require(min(self.rows, self.columns) > 0 and 1 <= self.span <= 4, "the grid is impossible")

    @classmethod
    def fitting(cls, aspect: float, side: float, span: float) -> Self:
        """About `side` squared cells, somewhat squarer than objects of that aspect."""
        stretch = min(max(aspect, 0.1), 10) ** 0.35
        return cls(round(side / stretch), round(side * stretch), span)

    def width(self, features: Channels) -> int:
        return self.rows * self.columns * features.channels + CELL

    def check(self, features: Features, network: Network) -> None:
        fits = isinstance(features, Channels) and network.shape == (
            1,
            self.width(features) // CELL,
            CELL,
        )
        require(fits, "a network does not fit the features")

    def describe(self, source: Source, boxes: np.ndarray) -> np.ndarray:
        """A row of bytes per box. Its last few tell the box's shape, which stretching hides."""
        regions, shapes = np.empty((len(boxes), 4)), np.empty((len(boxes), 1), u8)
        _surround(np.ascontiguousarray(boxes, f64), float(self.span), regions, shapes)
        grid = source.windows(regions, self.rows, self.columns)
        width = math.prod(grid.shape[1:])
        rows = np.empty((len(boxes), width + CELL), u8)
        rows[:, :width], rows[:, width:] = grid.reshape(len(boxes), width), shapes
        return rows


@kernel
def _move(boxes: In2[f64], offsets: In2[f32], width: int, height: int, moved: Out2[f64]) -> None:
    for n in range(len(boxes)):
        for edge in range(4):
            axis, far = edge % 2, edge // 2
            offset = min(max(offsets[n, edge] / OFFSET_UNITS, -_LONGEST_MOVE), _LONGEST_MOVE)
            place = boxes[n, edge] + offset * (boxes[n, axis + 2] - boxes[n, axis])
            moved[n, edge] = min(max(place, far), (height if axis else width) - 1 + far)


def fitted(boxes: np.ndarray, outputs: np.ndarray, pyramid: Pyramid) -> np.ndarray:
    """The boxes moved as the network's outputs for them say, but not out of the picture."""
    moved, offsets = np.empty(boxes.shape), np.ascontiguousarray(outputs[:, OFFSETS], f32)
    _move(np.ascontiguousarray(boxes, f64), offsets, pyramid.width, pyramid.height, moved)
    return moved


def shortlist(pyramid: Pyramid, found: Detections, doubtful: int) -> np.ndarray:
    """The rows worth a look: of each heap the best, if positive or among the first doubtful."""
    scores = found.confidence
    room = pyramid.allowance(doubtful)
    rows = leading(scores, int(np.count_nonzero(scores > 0)) + _HEAP * room)
    if len(rows) > 1:
        rows = rows[claim(found.xyxy[rows], overlap=_SAME_CANDIDATE)[0] == np.arange(len(rows))]
    return rows[: np.count_nonzero(scores[rows] > 0) + room]


@dataclass(frozen=True, eq=False)
class SecondLook(Refiner, kind="second-look"):
    """The network moves each box twice. Trees score the better-placed view that it saw last.

    Attributes:
        doubtful: how many candidates with a negative score get a look, per 640x480 pixels.
        weights: of the scan's score, the network's and that of these trees.
    """

    grid: Grid
    network: Network
    trees: Trees
    doubtful: int = 30
    weights: tuple[float, float, float] = (0.25, 0.9, 0.6)

    def __post_init__(self) -> None:
        require(self.doubtful >= 0 and len(self.weights) == 3, "a setting is impossible")
        require(np.isfinite(self.weights).all(), "a weight is impossible")

    def check(self, features: Features, classes: int) -> None:
        self.grid.check(features, self.network)
        fits = self.trees.features.max() < math.prod(self.network.shape)
        require(fits and self.network.outputs == OUTPUTS, "the second look's parts do not fit")

    def refine(self, pyramid: Pyramid, found: Detections) -> Detections:
        chosen = shortlist(pyramid, found, self.doubtful)
        boxes = found.xyxy[chosen].astype(float)
        for _ in range(_MOVES):
            rows = self.grid.describe(pyramid.source, boxes)
            outputs = self.network.run(rows)
            boxes = fitted(boxes, outputs, pyramid)
        scores = (
            self.weights[2] * self.trees.score(rows) + self.weights[0] * found.confidence[chosen]
        )
        scores += self.weights[1] * outputs[:, QUALITY]
        return Detections(boxes, scores)
