"""Bilinear sampling through affine maps, with the picture's edges repeated."""

import numpy as np
from numpy.typing import ArrayLike

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, f32, i32, inline, kernel, u8, u16
from eyespot._native.simd import Vector, convert, gather_pairs
from eyespot._native.threads import in_strips
from eyespot.ops.resize import BLOCK, store_bytes

_COST = 4
"""Of a warped pixel, over that of one made grey."""


@inline
def _split(position: Vector, size: int) -> tuple[Vector, Vector]:
    """The pixel before each position, and the next one's weight out of 256."""
    position = simd.minimum(simd.maximum(position, 0), size - 1)
    fixed = convert(position * 256 + 0.5, i32)
    whole = simd.minimum(fixed >> 8, size - 2)
    return whole, convert(fixed - (whole << 8), u16)


@inline
def _between(low: Vector, high: Vector, weight: Vector) -> Vector:
    return (low * (256 - weight) + high * weight + 128) >> 8


@kernel
def _warp(
    source: In[u8],
    source_width: int,
    source_height: int,
    maps: In2[f32],
    target: Out[u8],
    width: int,
    height: int,
    first: int,
) -> None:
    """Fill the target with the result's rows from `first` on, counted through planes and maps."""
    area, lanes = source_width * source_height, simd.iota(f32, BLOCK)
    tile, y = divmod(first, height)
    at = 0
    while at < len(target):
        start, n = tile // len(maps) * area, tile % len(maps)
        plane = source[start : start + area]
        while y < height and at < len(target):
            left, top = maps[n, 1] * f32(y) + maps[n, 2], maps[n, 4] * f32(y) + maps[n, 5]
            for x in range(0, width, BLOCK):
                column, across = _split((lanes + x) * maps[n, 0] + left, source_width)
                row, down = _split((lanes + x) * maps[n, 3] + top, source_height)
                index = row * source_width + column
                above = gather_pairs(plane, index)
                below = gather_pairs(plane, index + source_width)
                upper = _between(above & 255, above >> 8, across)
                lower = _between(below & 255, below >> 8, across)
                # A row's last block spills into the next row, which is written later.
                store_bytes(target, at + x, convert(_between(upper, lower, down), u8))
            at, y = at + width, y + 1
        tile, y = tile + 1, 0


def warp(planes: np.ndarray, matrices: ArrayLike, width: int, height: int) -> np.ndarray:
    """Cut (planes, N, height, width) bytes from (planes, rows, columns).

    Each of the (N, 2, 3) matrices takes a point (x, y, 1) of the result to the source; both are
    measured on pixel edges. It aliases below half size: `Octaves.warp` does not.
    """
    maps = np.array(matrices, np.float64).reshape(-1, 2, 3)
    maps[:, :, 2] += (maps[:, :, 0] + maps[:, :, 1]) / 2 - 0.5
    if min(planes.shape[1:]) < 2:
        planes = np.pad(planes, ((0, 0), (0, 1), (0, 1)), "edge")
    out = np.empty((len(planes), len(maps), height, width), u8)
    given = planes.ravel(), planes.shape[2], planes.shape[1], maps.reshape(-1, 6).astype(f32)

    def warp_rows(first: int, end: int) -> None:
        _warp(*given, out.ravel()[first * width : end * width], width, height, first)

    if out.size:
        in_strips(warp_rows, out.size // width, _COST * out.size)
    return out


def placing(
    middles: ArrayLike, steps: ArrayLike, degrees: ArrayLike, width: int, height: int
) -> np.ndarray:
    """(N, 2, 3) matrices for results centred on (N, 2) points of the source.

    `steps` are source pixels per result pixel, in x and y (a negative one mirrors). What stands
    turned clockwise by `degrees` in the source comes out upright.
    """
    points, radians = np.asarray(middles, np.float64).reshape(-1, 2), np.radians(degrees)
    matrices = np.empty((len(points), 2, 3))
    matrices[:, 0, 0] = matrices[:, 1, 1] = np.cos(radians)
    matrices[:, 1, 0] = np.sin(radians)
    matrices[:, 0, 1] = -matrices[:, 1, 0]
    gains = np.asarray(steps)
    matrices[..., :2] *= gains[:, None] if gains.ndim == 2 else gains
    reach = matrices[..., 0] * (width / 2) + matrices[..., 1] * (height / 2)
    matrices[..., 2] = points - reach
    return matrices
