"""Upright SIFT descriptors on a grid. Neighbours share their cells, which are pooled once."""

from functools import cache

import numpy as np

from eyespot._native.jit import In3, Out, Out2, f32, kernel, u8
from eyespot._native.simd import load, store
from eyespot.features.sift import store_descriptor
from eyespot.ops.orientations import Pooling, pool_orientations
from eyespot.ops.votes import Voting

_FAINT = 16.0


def direction_cells(grey: np.ndarray, cell: int) -> np.ndarray:
    """(rows, columns, 8) the mean gradient by direction around each square of `cell` pixels."""
    grid = grey.shape[1] // cell, grey.shape[0] // cell
    origin = (-(cell // 2),) * 2
    cells = pool_orientations(grey[None], Voting(8, signed=True), _tent(cell), origin, grid)
    return np.array(cells.transpose(1, 2, 0), order="C")


def dense_sift(grey: np.ndarray, cell: int) -> np.ndarray:
    """(rows, columns, 128) a descriptor of 4 by 4 cells at every cell. Flat ground gives zeros."""
    rows, columns = (max(side // cell - 3, 0) for side in grey.shape)
    descriptors = np.empty((rows * columns, 128), u8)
    if descriptors.size:
        _assemble(direction_cells(grey, cell), _FAINT, np.empty(128, f32), descriptors)
    return descriptors.reshape(rows, columns, 128)


def mirrored(descriptors: np.ndarray) -> np.ndarray:
    """(N, 128) what `dense_sift` gives for the same places in the mirror image."""
    return descriptors.reshape(-1, 4, 4, 8)[:, :, ::-1, (3 - np.arange(8)) % 8].reshape(-1, 128)


@cache
def _tent(cell: int) -> Pooling:
    weights = (1 - abs(np.arange(2 * cell) + 0.5 - cell) / cell)[None] / cell
    return Pooling(weights, weights, (cell, cell))


@kernel
def _assemble(cells: In3[f32], faint: float, sums: Out[f32], descriptors: Out2[u8]) -> None:
    rows, columns, _ = cells.shape
    for y in range(rows - 3):
        for x in range(columns - 3):
            for row in range(4):
                store(sums, 32 * row, load(cells, 8 * ((y + row) * columns + x), 32))
            store_descriptor(sums, faint, descriptors, y * (columns - 3) + x)
