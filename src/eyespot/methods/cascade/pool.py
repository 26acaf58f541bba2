"""Every rectangle feature that fits a window."""

from dataclasses import replace

import numpy as np

from eyespot._native.jit import f32, i32
from eyespot.methods.cascade.cascade import HaarTests

MAX_FEATURES = 500_000
"""A window with more gets those on a coarser grid."""

# Each kind's cells across and down, the weight of its marked cells, and where those lie.
_KINDS = (
    ((2, 1), 2, [(1, 0)]),
    ((1, 2), 2, [(0, 1)]),
    ((3, 1), 3, [(1, 0)]),
    ((1, 3), 3, [(0, 1)]),
    ((2, 2), 2, [(0, 0), (1, 1)]),
)


def _spans(side: int, cells: int, stride: int) -> np.ndarray:
    """Rows of start and cell length for that many cells in a line."""
    start, length = np.mgrid[0:side:stride, stride : side + 1 : stride].reshape(2, -1)
    return np.c_[start, length][start + cells * length <= side]


def grid_cells(window: tuple[int, int], grid: tuple[int, int], stride: int = 1) -> np.ndarray:
    """(N, 4) the top left cell of every grid of equal cells within the window."""
    across, down = (_spans(side, cells, stride) for side, cells in zip(window, grid, strict=True))
    pairs = np.stack(np.broadcast_arrays(across[:, None], down[None]), -1)
    return pairs.reshape(-1, 4).astype(i32)


def stride_for(window: tuple[int, int], grids: list[tuple[int, int]], most: int) -> int:
    """The finest spacing at which the grids number at most `most`."""
    width, height = window
    stride = 1
    while (
        sum(len(_spans(width, x, stride)) * len(_spans(height, y, stride)) for x, y in grids) > most
    ):
        stride += 1
    return stride


def haar_pool(window: tuple[int, int]) -> HaarTests:
    """Edges, lines and diagonals: 162,336 in 24x24. Each is zero on a flat window."""
    stride = stride_for(window, [grid for grid, _, _ in _KINDS], MAX_FEATURES)
    rectangles, weights = [], []
    for grid, weight, marked in _KINDS:
        cells = grid_cells(window, grid, stride)
        own = np.zeros((len(cells), 3, 4), i32)
        own[:, 0] = cells * (1, 1, *grid)
        for n, place in enumerate(marked, 1):
            own[:, n] = np.c_[cells[:, :2] + cells[:, 2:] * place, cells[:, 2:]]
        rectangles.append(own)
        weights.append(np.full((len(cells), 3), (-1, weight, weight * (len(marked) - 1)), f32))
    count = sum(map(len, weights))
    return HaarTests(
        np.concatenate(rectangles),
        np.concatenate(weights),
        np.zeros(count, bool),
        np.zeros(count, f32),
    )


def brightness_tests(like: HaarTests) -> HaarTests:
    """The plain sum of each feature's whole rectangle, written as twice it less once.

    A scan divides by the window's contrast, so only these can tell a strong one from a faint one.
    """
    rectangles = like.rectangles[:, [0, 0, 0]] * np.array([[1], [1], [0]], i32)
    return replace(like, rectangles=rectangles, weights=np.full((len(like), 3), (-1, 2, 0), f32))
