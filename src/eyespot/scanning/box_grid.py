"""A box's features, sampled on a grid that is stretched over it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from eyespot._native.jit import In2, Out2, f64, kernel, u8
from eyespot.features.base import Features, ImageFeatures
from eyespot.features.channels import Channels
from eyespot.learn.network import CELL, Network
from eyespot.storage import Stored, require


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
class BoxGrid(Stored, kind="grid"):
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

    def describe(self, source: ImageFeatures, boxes: np.ndarray) -> np.ndarray:
        """A row of bytes per box. Its last few tell the box's shape, which stretching hides."""
        regions, shapes = np.empty((len(boxes), 4)), np.empty((len(boxes), 1), u8)
        _surround(np.ascontiguousarray(boxes, f64), float(self.span), regions, shapes)
        grid = source.windows(regions, self.rows, self.columns)
        width = math.prod(grid.shape[1:])
        rows = np.empty((len(boxes), width + CELL), u8)
        rows[:, :width], rows[:, width:] = grid.reshape(len(boxes), width), shapes
        return rows
