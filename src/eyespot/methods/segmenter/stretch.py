"""Bilinear enlargement of a coarse map of floats, added to a fine one."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In2, Out, Out2, f32, i32, inline, kernel
from eyespot._native.simd import convert, item, load, put, store

_BLOCK = 16


def add_stretched(
    coarse: np.ndarray, steps: tuple[float, float], fine: np.ndarray, top: int = 0
) -> None:
    """Add in place. `steps` is a fine pixel's width and height in coarse ones; edges repeat.

    `fine` may be a strip of the whole, from row `top` down.
    """
    lines = np.empty(2 * (fine.shape[1] + _BLOCK), f32)
    _add(coarse, *steps, top, lines, fine)


@inline
def _widen(coarse: In2[f32], row: int, step: float, lines: Out[f32]) -> None:
    """Even rows go to the first half of `lines`, and odd ones to the second."""
    length, last = len(lines) // 2, coarse.shape[1] - 1
    start = min(row, len(coarse) - 1) * coarse.shape[1]
    for x in range(0, length - _BLOCK, _BLOCK):
        place = (simd.iota(f32, _BLOCK) + (x + 0.5)) * step - 0.5
        place = simd.minimum(simd.maximum(place, 0.0), f32(last))
        column = convert(place, i32)
        left = simd.gather(coarse, column + start)
        right = simd.gather(coarse, simd.minimum(column + 1, last) + start)
        value = simd.fma(right - left, place - convert(column, f32), left)
        store(lines, (row & 1) * length + x, value)


@kernel
def _add(
    coarse: In2[f32], across: float, down: float, top: int, lines: Out[f32], fine: Out2[f32]
) -> None:
    width, length, widened = fine.shape[1], len(lines) // 2, -1
    vectors = width - width % _BLOCK
    for y in range(len(fine)):
        place = min(max((top + y + 0.5) * down - 0.5, 0.0), len(coarse) - 1.0)
        row, share = int(place), f32(place - int(place))
        for needed in range(max(row, widened + 1), row + 2):
            _widen(coarse, needed, across, lines)
        widened, upper, lower = row + 1, (row & 1) * length, (~row & 1) * length
        for x in range(0, vectors, _BLOCK):
            above, own = load(lines, upper + x, _BLOCK), load(fine, y * width + x, _BLOCK)
            value = simd.fma(load(lines, lower + x, _BLOCK) - above, share, above)
            store(fine, y * width + x, own + value)
        for x in range(vectors, width):
            value = item(lines, upper + x) * (1 - share) + item(lines, lower + x) * share
            put(fine, y * width + x, item(fine, y * width + x) + value)
