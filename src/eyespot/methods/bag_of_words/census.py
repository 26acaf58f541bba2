"""The census transform (Wu and Rehg 2011): which of a pixel's eight neighbours are brighter."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In2, Out, Out3, i32, kernel, u8
from eyespot._native.simd import item, load, put

PATTERNS = 256

_LANES = 32
_NEIGHBOURS = np.array([(dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dx or dy])
_BITS = np.arange(PATTERNS)[:, None] >> np.arange(8) & 1

MIRRORED = (_BITS << np.array([2, 1, 0, 4, 3, 7, 6, 5])).sum(1)
"""What each pattern becomes in the mirror image."""


def count_patterns(grey: np.ndarray, margin: int) -> np.ndarray:
    """(4, 4, 256) counts by region. A neighbour must be brighter by more than `margin`."""
    if grey.shape[1] < _LANES + 2:
        raise ValueError(f"a picture of shape {grey.shape} is too narrow")
    counts = np.zeros((4, 4, PATTERNS), i32)
    _count(grey, margin, np.empty(grey.shape[1], u8), counts)
    return counts


@kernel
def _count(grey: In2[u8], margin: int, line: Out[u8], counts: Out3[i32]) -> None:
    stride, (height, width) = grey.shape[1], (len(grey) - 2, grey.shape[1] - 2)
    for y in range(height):
        for block in range(0, width, _LANES):
            x = min(block, width - _LANES)
            at = (y + 1) * stride + x + 1
            level = simd.add_saturated(load(grey, at, _LANES), margin)
            pattern = simd.splat(u8(0), _LANES)
            for bit in range(8):
                neighbour = load(
                    grey, at + _NEIGHBOURS[bit, 1] * stride + _NEIGHBOURS[bit, 0], _LANES
                )
                pattern |= simd.where(neighbour > level, u8(1 << bit), 0)
            simd.store(line, x, pattern)
        for column in range(4):
            region = (4 * y // height * 4 + column) * PATTERNS
            for x in range(column * width // 4, (column + 1) * width // 4):
                put(counts, region + item(line, x), item(counts, region + item(line, x)) + 1)
