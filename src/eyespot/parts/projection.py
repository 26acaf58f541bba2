"""Blocks of HOG cells as 32 numbers of seven bits, for kernels that put places in the lanes."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In3, Out, f32, i32, inline, u8
from eyespot._native.simd import convert, item
from eyespot._native.threads import serial_libraries
from eyespot.learn.linear import principal_axes
from eyespot.ops.correlate_bytes import TILE, Bank, tile_scores

AXES = 32
QUADS = AXES // 4
"""Four axes share each 32 bits."""
HIGHEST = 127


def main_axes(rows: np.ndarray) -> np.ndarray:
    """(32, D) the principal axes of (N, D) rows about the origin; zeros where there are too few."""
    with serial_libraries():
        axes, _ = principal_axes(rows, AXES)
    return np.pad(axes, ((0, AXES - len(axes)), (0, 0)))


@inline
def project_tile(
    cells: In3[u8], axes: Bank, origin: In[f32], x: int, y: int, quads: Out[i32]
) -> None:
    """Fill `quads` with eight vectors, for the tile at `x`, `y`; each lane holds one block.

    A block lies at `axes · block + origin`, cut to a whole number in 0..127.
    """
    packed = simd.splat(i32(0), TILE)
    for axis in range(AXES):
        place = tile_scores(cells, axes, axis, x, y) + item(origin, axis)
        place = simd.minimum(simd.maximum(place, f32(0)), f32(HIGHEST))
        packed = packed >> 8 | convert(place, i32) << 24
        simd.store(quads, axis // 4 * TILE, packed)
