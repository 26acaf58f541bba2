"""Integral images, a row at a time: of pixels, of their squares, and turned by 45 degrees.

Tables hold wrapping 32-bit integers, in which a rectangle's sum is still exact. Whatever the rows
above and the columns beside a table held before cancels out of such sums, so nothing is cleared.

A row is `stride` elements long. At `step` 2 it holds its even columns and then, from its middle,
its odd ones, so that windows two pixels apart are neighbours in memory.

Reading a table costs by the byte. So scans read narrow copies: the low 16 bits, which give any sum
that fits in them, and for larger sums also 16 coarse bits.
"""

from typing import Any

import numpy as np

from eyespot._native.jit import In, Out, i16, i32, inline, u8, u16
from eyespot._native.simd import (
    LANES16,
    LANES32,
    Vector,
    convert,
    interleave,
    load,
    reinterpret,
    shuffle,
    splat,
    store,
    take,
)

SPAN = LANES16
"""Columns that are written at a time; rows of pixels and of tables need that much padding."""

COARSE_SHIFT = 10

_UP1, _UP2, _UP4, _UP8 = (tuple(range(LANES32 - n, 2 * LANES32 - n)) for n in (1, 2, 4, 8))
_LAST = (LANES32 - 1,) * LANES32


def table_offsets(points: np.ndarray, stride: int, step: int) -> np.ndarray:
    """Where points, with x and y on their last axis, lie in a table."""
    x, y = points[..., 0], points[..., 1]
    return y * stride + (x if step == 1 else (x >> 1) + (x & 1) * (stride // 2))


@inline
def _running_sum(values: Vector) -> Vector:
    zero = splat(i32(0), LANES32)
    values += shuffle(zero, values, _UP1)
    values += shuffle(zero, values, _UP2)
    values += shuffle(zero, values, _UP4)
    return values + shuffle(zero, values, _UP8)


@inline
def _even_and_odd(pixels: In[u8], at: int) -> tuple[Vector, Vector]:
    pairs = convert(reinterpret(load(pixels, at, SPAN), u16), i32)
    return pairs & 255, pairs >> 8


@inline
def _arranged(even: Vector, odd: Vector, step: int) -> tuple[Vector, Vector]:
    if step == 2:
        return even, odd
    mixed = interleave(even, odd)
    return take(mixed, 0, 1, LANES32), take(mixed, LANES32, 1, LANES32)


@inline
def _places(x: int, stride: int, step: int) -> tuple[int, int]:
    return (x >> 1, (x + stride) >> 1) if step == 2 else (x, x + LANES32)


@inline
def integrate_row(
    pixels: In[u8],
    start: int,
    width: int,
    squared: bool,
    table: Out[i32],
    above: int,
    row: int,
    stride: int,
    step: int,
) -> None:
    """Fill the table's row that starts at `row`, from the one `above` and a row of pixels."""
    carry = splat(i32(0), LANES32)
    for x in range(0, width + 1, SPAN):
        even, odd = _even_and_odd(pixels, start + x)
        if squared:
            even, odd = even * even, odd * odd
        sums = _running_sum(even + odd)
        before_odd = sums + carry - odd
        carry += shuffle(sums, sums, _LAST)
        first, second = _arranged(before_odd - even, before_odd, step)
        i, j = _places(x, stride, step)
        store(table, row + i, first + load(table, above + i, LANES32))
        store(table, row + j, second + load(table, above + j, LANES32))


@inline
def integrate_tilted_row(
    pixels: In[u8],
    starts: tuple[int, int],
    width: int,
    table: Out[i32],
    rows: tuple[int, int, int],
    stride: int,
    step: int,
) -> None:
    """Fill the last of three `rows` of the turned table, from the last two rows of pixels.

    The element before each row of pixels and of the table is read, and does not matter.
    """
    top, above, row = rows
    for x in range(0, width + 1, SPAN):
        even, odd = _even_and_odd(pixels, starts[0] + x - 1)
        more_even, more_odd = _even_and_odd(pixels, starts[1] + x - 1)
        first, second = _arranged(even + more_even, odd + more_odd, step)
        i, j = _places(x, stride, step)
        left, right = (j - 1, j) if step == 2 else (i - 1, i + 1)
        first += load(table, above + left, LANES32) + load(table, above + right, LANES32)
        left, right = (i, i + 1) if step == 2 else (j - 1, j + 1)
        second += load(table, above + left, LANES32) + load(table, above + right, LANES32)
        store(table, row + i, first - load(table, top + i, LANES32))
        store(table, row + j, second - load(table, top + j, LANES32))


@inline
def narrow_row(
    table: In[i32],
    row: int,
    width: int,
    shift: int,
    narrow: Out[i16],
    at: int,
    stride: int,
    step: int,
) -> None:
    """Copy 16 bits of each element of a row, from bit `shift` up."""
    for x in range(0, width + 1, SPAN):
        for place in _places(x, stride, step):
            store(narrow, at + place, convert(load(table, row + place, LANES32) >> shift, i16))


@inline
def widen(low: Vector, coarse: Vector) -> Vector:
    """A sum's lowest 26 bits, from the same sum over the low and over the coarse narrow table.

    The weights of its corners must add up to 0, and the positive ones to at most 32.
    """
    return (convert(coarse, i32) << COARSE_SHIFT) + convert(low - (coarse << COARSE_SHIFT), i32)


@inline
def rectangle_sum(table: In[Any], a: int, b: int, c: int, d: int, lanes: int) -> Vector:
    """From the four corners in reading order, for as many neighbouring rectangles as lanes."""
    outer = load(table, a, lanes) + load(table, d, lanes)
    return outer - (load(table, b, lanes) + load(table, c, lanes))
