"""Dalal and Triggs's normalised blocks of orientation histograms, with OpenCV's conventions."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from eyespot._native import simd
from eyespot._native.jit import In, Out, f32, kernel
from eyespot._native.simd import LANES32, fma, load, store
from eyespot._native.threads import scratch
from eyespot.ops.correlate import Maps
from eyespot.ops.orientations import Pooling, pool_pictures
from eyespot.ops.votes import Voting

Pair = tuple[int, int]


@kernel
def _normalise(
    source: In[f32], cells: int, bins: int, padded: int, pitch: int, clip: float, target: Out[f32]
) -> None:
    """L2-Hys, from rows of padded histograms to rows whose pitch is whole vectors."""
    size, wide = cells * bins, (pitch + LANES32 - 1) // LANES32 * LANES32
    for row in range(len(target) // (size * wide)):
        for x in range(0, pitch, LANES32):
            start, at = row * cells * padded * pitch + x, row * size * wide + x
            energy = clipped = simd.splat(f32(0), LANES32)
            for cell in range(cells):
                for index in range(cell * padded, cell * padded + bins):
                    votes = load(source, start + index * pitch, LANES32)
                    energy = fma(votes, votes, energy)
            gain = 1.0 / (simd.sqrt(energy) + 0.1 * size)
            for cell in range(cells):
                for index in range(bins):
                    votes = load(source, start + (cell * padded + index) * pitch, LANES32)
                    votes = simd.minimum(votes * gain, clip)
                    clipped = fma(votes, votes, clipped)
                    store(target, at + (cell * bins + index) * wide, votes)
            gain = 1.0 / (simd.sqrt(clipped) + 0.001)
            for index in range(at, at + size * wide, wide):
                store(target, index, load(target, index, LANES32) * gain)


def _cell_weights(block: int, cell: int, sigma: float) -> np.ndarray:
    """(cells, pixels) along one axis: each cell's tent, times the block's Gaussian."""
    pixels = np.arange(block)
    distance = abs((pixels + 0.5) / cell - 0.5 - np.arange(block // cell)[:, None])
    return (1 - distance).clip(0) * np.exp(-((pixels - block / 2) ** 2) / (2 * sigma**2))


@lru_cache(maxsize=32)
def _pooling(block: Pair, cell: Pair, sigma: float, stride: Pair) -> Pooling:
    across, down = (_cell_weights(*sizes, sigma) for sizes in zip(block, cell, strict=True))
    return Pooling(across, down, stride)


class BlockMap(NamedTuple):
    """`values` are (pictures, rows, values, columns): a view of the flat and finite `memory`."""

    values: np.ndarray
    memory: np.ndarray

    @property
    def maps(self) -> Maps:
        """The first picture's, for a correlation."""
        _, rows, channels, columns = self.values.shape
        pitch, plane = (stride // self.values.itemsize for stride in self.values.strides[1:3])
        return Maps(self.memory, (channels, rows, columns), plane, pitch)


@dataclass(frozen=True)
class Blocks:
    """Sizes are width and height in pixels. A `clip` of 1 turns L2-Hys into plain L2."""

    block: Pair
    cell: Pair
    voting: Voting
    sigma: float
    clip: float

    @cached_property
    def cells(self) -> int:
        return (self.block[0] // self.cell[0]) * (self.block[1] // self.cell[1])

    @cached_property
    def size(self) -> int:
        """The values in a block."""
        return self.cells * self.voting.bins

    def grid(self, size: Pair, stride: Pair) -> Pair:
        """The columns and rows of blocks that fit a width and height."""
        return (
            max((size[0] - self.block[0]) // stride[0] + 1, 0),
            max((size[1] - self.block[1]) // stride[1] + 1, 0),
        )

    def compute(
        self,
        planes: np.ndarray,
        origin: Pair,
        grid: Pair,
        stride: Pair,
        *,
        padding: int = 0,
        bgr: bool = False,
        spare: int = 0,
    ) -> BlockMap:
        """The blocks of (planes, pictures, height, width) bytes, with `spare` values of room after.

        The result lies in this thread's memory until the next call. Pixels outside a picture
        mirror those inside. OpenCV gives a tie between colours to blue, but to red in the last
        columns of a padded row that is no multiple of four long; `padding` locates those.
        """
        width = planes.shape[3] + 2 * padding
        pooling = _pooling(self.block, self.cell, self.sigma, stride)
        late = width - width % 4 - padding - origin[0] if width % 4 else None
        pooled, flat = pool_pictures(
            planes, self.voting, pooling, origin, grid, reverse=not bgr, late_ties=late
        )
        pictures, rows, cells, padded, pitch = pooled.shape
        wide = pitch + -pitch % LANES32
        size = pictures * rows * self.size * wide
        memory = scratch("hog blocks", size + spare, f32)
        target = memory[:size]
        _normalise(flat, cells, self.voting.bins, padded, pitch, self.clip, target)
        return BlockMap(target.reshape(pictures, rows, self.size, wide)[..., : grid[0]], memory)


def block_windows(blocks: np.ndarray, window: Pair, spacing: Pair, step: Pair) -> np.ndarray:
    """A view of (rows, values, columns) blocks as windows, each in the order of a descriptor.

    A window has that many columns and rows of blocks, `spacing` apart; windows are `step` apart.
    The view's axes are the window's row and column, the block's column and row, and the value.
    """
    (rows, values, columns), (down, deep, across) = blocks.shape, blocks.strides
    shape = (
        (rows - (window[1] - 1) * spacing[1] - 1) // step[1] + 1,
        (columns - (window[0] - 1) * spacing[0] - 1) // step[0] + 1,
        *(*window, values),
    )
    strides = down * step[1], across * step[0], across * spacing[0], down * spacing[1], deep
    return as_strided(blocks, shape, strides, writeable=False)
