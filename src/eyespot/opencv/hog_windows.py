"""OpenCV's HOG windows on one picture: where they lie, their descriptors and their scores."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eyespot.errors import InputError
from eyespot.features.hog_blocks import BlockMap, Blocks, Pair, block_windows
from eyespot.ops.correlate import FilterBank, spare_room

MAX_VALUES = 2**31
"""The most values that `compute` returns, and the most windows that a level may have."""

_BAND_VALUES = 2**22


@dataclass(frozen=True)
class Placement:
    """A grid of windows over a padded picture."""

    size: Pair
    stride: Pair
    padding: Pair
    counts: Pair

    def corners(self, index: np.ndarray) -> np.ndarray:
        """(N, 2) top left pixels of the windows with these indices, counted by rows."""
        corners = np.empty((len(index), 2), np.int64)
        if len(index):
            np.divmod(index, self.counts[0], out=(corners[:, 1], corners[:, 0]))
            corners = corners * self.stride - self.padding
        return corners


@dataclass(frozen=True, eq=False)
class Windows:
    """A window of blocks, and the weights that score it: one per value, then perhaps a bias."""

    size: Pair
    block_stride: Pair
    blocks: Blocks
    weights: np.ndarray

    @cached_property
    def grid(self) -> Pair:
        return self.blocks.grid(self.size, self.block_stride)

    @cached_property
    def length(self) -> int:
        return math.prod(self.grid) * self.blocks.size

    @cached_property
    def _bank(self) -> FilterBank:
        return FilterBank(self.weights[: self.length].reshape(*self.grid, -1).T[None])

    @cached_property
    def _bias(self) -> np.float32:
        return np.float32(self.weights[self.length :].sum())

    def _unit(self, stride: Pair) -> Pair:
        return math.gcd(stride[0], self.block_stride[0]), math.gcd(stride[1], self.block_stride[1])

    def place(self, planes: np.ndarray, stride: Pair, padding: Pair) -> Placement:
        (height, width), (unit_x, unit_y) = planes.shape[1:], self._unit(stride)
        # OpenCV rounds with a mask, even where the unit is no power of two.
        pad_x = (max(padding[0], 0) + unit_x - 1) & -unit_x
        pad_y = (max(padding[1], 0) + unit_y - 1) & -unit_y
        size = width + 2 * pad_x, height + 2 * pad_y
        columns = max((size[0] - self.size[0]) // stride[0] + 1, 0)
        rows = max((size[1] - self.size[1]) // stride[1] + 1, 0)
        return Placement(size, stride, (pad_x, pad_y), (columns, rows))

    def fits(self, placement: Placement, corners: np.ndarray) -> np.ndarray:
        padded = corners + placement.padding
        return np.asarray(((padded >= 0) & (padded + self.size <= placement.size)).all(1))

    def _blocks(
        self, planes: np.ndarray, placement: Placement, origin: Pair, size: Pair, unit: Pair
    ) -> BlockMap:
        return self.blocks.compute(
            planes[:, None],
            origin,
            self.blocks.grid(size, unit),
            unit,
            padding=placement.padding[0],
            bgr=True,
            spare=spare_room(self.block_stride[0] // unit[0]),
        )

    def _bands(self, planes: np.ndarray, placement: Placement) -> Iterator[tuple[int, BlockMap]]:
        """The first row of windows and the blocks of each band, so that memory stays bounded."""
        (columns, rows), (step_x, step_y) = placement.counts, placement.stride
        unit, (left, top) = self._unit(placement.stride), placement.padding
        width = (columns - 1) * step_x + self.size[0]
        row_values = self.blocks.size * width * step_y // math.prod(unit)
        band = max(_BAND_VALUES // row_values, 4 * self.size[1] // step_y, 1)
        for row in range(0, rows if columns else 0, band):
            height = (min(band, rows - row) - 1) * step_y + self.size[1]
            origin = -left, row * step_y - top
            yield row, self._blocks(planes, placement, origin, (width, height), unit)

    def _in_units(self, stride: Pair) -> tuple[Pair, Pair]:
        """The distance between a window's blocks, and that between windows."""
        (x, y), (block_x, block_y) = self._unit(stride), self.block_stride
        return (block_x // x, block_y // y), (stride[0] // x, stride[1] // y)

    def _far_apart(self, stride: Pair) -> bool:
        """Whether windows share so few blocks that each is better described alone."""
        return math.prod(self._in_units(stride)[1]) > 2 * math.prod(self.grid)

    def describe_at(
        self, planes: np.ndarray, placement: Placement, corners: np.ndarray
    ) -> np.ndarray:
        """(N, length) descriptors; zeros for a window that leaves the padded picture."""
        found = np.zeros((len(corners), *self.grid, self.blocks.size), np.float32)
        for index in np.flatnonzero(self.fits(placement, corners)):
            corner = int(corners[index, 0]), int(corners[index, 1])
            blocks = self._blocks(planes, placement, corner, self.size, self.block_stride)
            found[index] = blocks.values[0].transpose(2, 0, 1)
        return found.reshape(-1, self.length)

    def describe(self, planes: np.ndarray, placement: Placement) -> np.ndarray:
        """The descriptors of all windows, by rows."""
        columns, rows = placement.counts
        _limit(columns * rows * self.length, "values")
        if self._far_apart(placement.stride):
            return self.describe_at(planes, placement, placement.corners(np.arange(columns * rows)))
        found = np.empty((rows, columns, *self.grid, self.blocks.size), np.float32)
        for row, blocks in self._bands(planes, placement):
            windows = block_windows(blocks.values[0], self.grid, *self._in_units(placement.stride))
            found[row : row + len(windows)] = windows
        return found

    def score_at(self, planes: np.ndarray, placement: Placement, corners: np.ndarray) -> np.ndarray:
        scores = np.empty(len(corners))
        for start in range(0, len(corners), 256):
            described = self.describe_at(planes, placement, corners[start : start + 256])
            scores[start : start + 256] = np.einsum("ij,j", described, self.weights[: self.length])
        return scores + self._bias

    def score(self, planes: np.ndarray, placement: Placement) -> np.ndarray:
        """The flat scores of all windows, by rows."""
        columns, rows = placement.counts
        _limit(columns * rows, "windows")
        if self._far_apart(placement.stride):
            return self.score_at(planes, placement, placement.corners(np.arange(columns * rows)))
        gaps, (step_x, step_y) = self._in_units(placement.stride)
        scores = np.empty((rows, columns), np.float32)
        for first, blocks in self._bands(planes, placement):
            band = self._bank.correlate_in_place(blocks.maps, gaps)[0, ::step_y, ::step_x]
            np.add(band, self._bias, out=scores[first : first + len(band)])
        return scores.ravel()


def _limit(count: int, what: str) -> None:
    if count > MAX_VALUES:
        raise InputError(
            f"This would give {count:,} {what}; the limit is {MAX_VALUES:,}. "
            "Use a smaller picture or a larger winStride."
        )
