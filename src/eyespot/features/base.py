"""What turns a picture into a map of cells, at any scale."""

import math
from typing import Any, NamedTuple

import numpy as np

from eyespot.ops.boxes import centres, sides
from eyespot.ops.grey import to_planes
from eyespot.ops.octaves import Octaves
from eyespot.ops.warp import placing
from eyespot.storage import Stored

_SPARE = 64


class Features(Stored):
    """A descriptor that is computed densely. Subclasses are frozen dataclasses."""

    @property
    def cell(self) -> int:
        """Pixels from one cell to the next."""
        raise NotImplementedError

    @property
    def context(self) -> int:
        """How many cells away a pixel can still change a cell's value."""
        return 1

    @property
    def fixed_pad(self) -> int | None:
        """The cells around every map, if these features do not leave that to the detector."""
        return None

    @property
    def moving(self) -> bool:
        """Whether `planes` wants the frame before."""
        return False

    @property
    def sees_colour(self) -> bool:
        """False if `planes` starts by making the picture grey."""
        return True

    def planes(self, pixels: np.ndarray, previous: np.ndarray | None = None) -> np.ndarray:
        """The (planes, height, width) bytes that get scaled, turned and given to `compute`."""
        return to_planes(pixels)

    def compute(self, planes: np.ndarray) -> np.ndarray:
        """(channels, height // cell, width // cell); cell (0, 0) lies on the first pixels."""
        raise NotImplementedError

    def describe(self, tiles: np.ndarray) -> np.ndarray:
        """(N, channels, rows, columns) from (planes, N, height, width) tiles.

        Each tile is a window with `context` cells around it.
        """
        count, height, width = tiles.shape[1:]
        cells, edge = self.compute(tiles.reshape(len(tiles), -1, width)), self.context
        rows, columns = height // self.cell, width // self.cell
        stacked = cells.reshape(len(cells), count, rows, columns)
        return stacked[..., edge : rows - edge, edge : columns - edge].swapaxes(0, 1).copy()

    def tile_size(self, rows: int, columns: int) -> tuple[int, int]:
        """The width and height of the tiles that `describe` needs for such windows."""
        return (columns + 2 * self.context) * self.cell, (rows + 2 * self.context) * self.cell

    def source(self, planes: np.ndarray) -> "ImageFeatures":
        return ImageFeatures(self, planes)


class Stack(NamedTuple):
    """Levels end to end, with spare room after; `table` has each one's start and shape."""

    cells: np.ndarray
    table: np.ndarray

    @classmethod
    def empty(cls, shapes: list[tuple[int, int, int]]) -> "Stack":
        rows, end = [], 0
        for channels, height, width in shapes:
            rows.append((end, channels, height, width))
            end += channels * height * width
        return cls(np.empty(end + _SPARE, np.uint8), np.array(rows, np.int64))

    def level(self, number: int) -> np.ndarray:
        start, *shape = self.table[number]
        return self.cells[start : start + math.prod(shape)].reshape(shape)


class ImageFeatures:
    """One picture's features. This one resizes and computes; a subclass may know a shorter way."""

    WORTH_THREADS = 50_000
    """The pixels in the finest level from which a scan gains by using threads."""
    GROUP_PIXELS = 0
    """Levels are scanned together up to this many pixels, to share the cost of a call."""

    def __init__(self, features: Features, planes: np.ndarray) -> None:
        self.features = features
        self.octaves = Octaves(planes)

    def prepare(self, scales: list[float]) -> None:
        """Do, on all threads, any work that the levels at these scales share."""

    def scaled(self, scale: float) -> np.ndarray:
        """The planes that the level at this scale is computed from."""
        return self.octaves.scaled(scale)

    def level(self, scale: float, pad: tuple[int, int]) -> Any:
        """The map of the scaled picture, with `pad` more columns and rows on every side."""
        scaled = self.scaled(scale)
        x, y = (cells * self.features.cell for cells in pad)
        return self.features.compute(_with_edges(scaled, x, y) if x or y else scaled)

    def stack(self, scales: list[float], pad: tuple[int, int]) -> Stack:
        """Several planar levels of bytes in one array."""
        levels = [self.level(scale, pad) for scale in scales]
        stack = Stack.empty([level.shape for level in levels])
        for number, level in enumerate(levels):
            stack.level(number)[:] = level
        return stack

    def steps(self, scale: float) -> tuple[float, float]:
        """The width and height of that level's cells, in the picture's pixels."""
        across, down = self.octaves.steps(scale)
        return across * self.features.cell, down * self.features.cell

    def windows(self, regions: np.ndarray, rows: int, columns: int) -> np.ndarray:
        """A window's description for each of one or more boxes, stretched to fit."""
        width, height = self.features.tile_size(rows, columns)
        steps = sides(regions) / (columns, rows) / self.features.cell
        matrices = placing(centres(regions), steps, 0, width, height)
        return self.features.describe(self.octaves.warp(matrices, width, height))


def _with_edges(planes: np.ndarray, x: int, y: int) -> np.ndarray:
    """`np.pad` with repeated edges, at a tenth of its fixed cost."""
    count, height, width = planes.shape
    padded = np.empty((count, height + 2 * y, width + 2 * x), planes.dtype)
    rows = padded[:, y : y + height]
    rows[..., x : x + width] = planes
    rows[..., :x], rows[..., x + width :] = planes[..., :1], planes[..., -1:]
    padded[:, :y], padded[:, y + height :] = rows[:, :1], rows[:, -1:]
    return padded
