"""The 31-value HOG of Felzenszwalb, Girshick, McAllester and Ramanan (2010), as bytes.

A cell holds 18 directions, 9 orientations and 4 measures of texture. A last value marks the cells
of the padding, so that a filter learns what it costs to hang over the picture's edge.
"""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, Out3, f32, i16, i32, inline, kernel, u8, u16
from eyespot._native.simd import LANES16, LANES32, Vector, convert, load, store, where
from eyespot._native.threads import scratch
from eyespot.ops.correlate_bytes import DEPTH, add_neighbours

# Each scale takes the largest value of its kind to about 127, the most that a product may take.
_DIRECTION_STEPS = 317.0
_TEXTURE_STEPS = 158.5
_OUTSIDE = 127

STEPS = np.array([_DIRECTION_STEPS] * 27 + [_TEXTURE_STEPS] * 4 + [_OUTSIDE], f32)
"""A cell's bytes divided by these are the values of the paper."""

OUTSIDE = np.array([0] * 31 + [_OUTSIDE], u8)
"""A cell of the padding."""

MIRROR = np.array([*(9 - np.arange(18)) % 18, *18 + -np.arange(9) % 9, 29, 30, 27, 28, 31])
"""The order of a cell's values in the mirrored picture."""

TEXTURE = 27
"""The first of the four values that tell how much gradient a cell holds."""

CELL_SIZES = (4, 8)

# These three are the authors'.
_CLIP = 0.2
_TEXTURE_GAIN = 0.2357
_LEAST_ENERGY = 1e-4

_QUARTERS = 4
"""A gradient's length is kept in so many steps of a grey level."""
_BIAS = 0x8000
"""Taken from unsigned sums, so that signed products can weigh them."""
_SLACK = 128
"""The bytes before and after the pixels that a vector may read."""

# The buffer of words holds a strip's strengths and directions, and from `_COLUMNS` on, for each of
# 18 directions, the column sums of the finished row of cells and then those of the next.
_COLUMNS = 16 * LANES16
# The buffer of floats holds a vector of finished cells, and from `_VALUES` on, `_LINES` lines:
# two rows of 18 histograms, and three rows of energy.
_VALUES = DEPTH * LANES32
_LINES = 2 * 18 + 3
_QUADS = 8 * LANES32
"""The lanes of a vector of cells, packed four bytes to a lane."""
_HALF = _QUADS // 2


def cell_count(pixels: int, cell_size: int) -> int:
    """How many cells cover a length; a last cell counts if half of it is there."""
    return (pixels + cell_size // 2) // cell_size


def fhog(planes: np.ndarray, cell_size: int, padding: tuple[int, int] = (0, 0)) -> np.ndarray:
    """(rows, columns, 32) bytes from (1 or 3, height, width) bytes.

    `cell_size` is one of `CELL_SIZES`. `padding` is the number of cells added left and right, and
    above and below.
    """
    if cell_size not in CELL_SIZES or planes.ndim != 3:
        raise ValueError(f"cannot describe {planes.shape} in cells of {cell_size}")
    count, height, width = planes.shape
    rows, columns = cell_count(height, cell_size), cell_count(width, cell_size)
    cells = np.empty((rows + 2 * padding[1], columns + 2 * padding[0], DEPTH), u8)
    pixels = scratch("fhog pixels", planes.size + 2 * _SLACK, u8)
    pixels[_SLACK:-_SLACK] = planes.ravel()
    stride = (columns // LANES32 + 2) * LANES32
    words = scratch("fhog words", _COLUMNS + 36 * stride * cell_size, u16)
    floats = scratch("fhog floats", _VALUES + _LINES * stride, f32)
    _describe(pixels, count, width, height, cell_size, padding[0], padding[1], words, floats, cells)
    return cells


def mirrored(cells: np.ndarray) -> np.ndarray:
    """(..., rows, columns, 32) cells or filters, as they would be in the mirrored picture."""
    return np.ascontiguousarray(cells[..., ::-1, :].take(MIRROR, -1))


@inline
def _words(pixels: In[u8], at: int) -> Vector:
    return convert(load(pixels, at, LANES16), i16)


@inline
def _gradient(pixels: In[u8], at: int, width: int) -> tuple[Vector, Vector, Vector]:
    dx = _words(pixels, at + 1) - _words(pixels, at - 1)
    dy = _words(pixels, at + width) - _words(pixels, at - width)
    return dx, dy, simd.add_saturated(convert(dx * dx, u16), convert(dy * dy, u16))


@inline
def _vote(pixels: In[u8], at: int, planes: int, width: int, area: int) -> tuple[Vector, Vector]:
    """The strongest channel's gradient, in quarters and cut at 255, and its nearest direction."""
    dx, dy, squared = _gradient(pixels, at, width)
    for plane in range(1, planes):
        other_dx, other_dy, other = _gradient(pixels, at + plane * area, width)
        dx, dy = where(other > squared, other_dx, dx), where(other > squared, other_dy, dy)
        squared = simd.maximum(other, squared)
    strength = simd.sqrt(convert(convert(squared, i32), f32)) * f32(_QUARTERS) + f32(0.5)
    across, down = convert(abs(dx), u16), convert(abs(dy), u16)
    # The fractions are the tangents of 10, 30, 50 and 70 degrees.
    direction = where(down * 244 > across * 43, u16(1), 0)
    direction = where(down * 194 > across * 112, u16(2), direction)
    direction = where(down * 146 > across * 174, u16(3), direction)
    direction = where(down * 91 > across * 250, u16(4), direction)
    # From the first quadrant to the true one. Straight up counts as leaning left.
    direction = where(dx + (dy >> 15) * where(dx == 0, i16(1), 0) < 0, 9 - direction, direction)
    direction = where((dy < 0) & (direction != 0), 18 - direction, direction)
    return convert(convert(strength, i32), u16), direction


@inline
def _sum_columns(words: Out[u16], x: int, span: int, size: int) -> None:
    """Share a strip's votes between the rows of cells above and below it, for each direction.

    A running sum of a running sum weighs the rows by a ramp.
    """
    for first in range(0, 18, 3):
        zero = simd.splat(u16(0), LANES16)
        sums, ramps = (zero, zero, zero), (zero, zero, zero)
        for row in range(size):
            strength = load(words, 2 * row * LANES16, LANES16)
            direction = load(words, (2 * row + 1) * LANES16, LANES16)
            sums = (
                where(direction == first, sums[0] + strength, sums[0]),
                where(direction == first + 1, sums[1] + strength, sums[1]),
                where(direction == first + 2, sums[2] + strength, sums[2]),
            )
            ramps = ramps[0] + sums[0], ramps[1] + sums[1], ramps[2] + sums[2]
        for each in range(3):
            at = _COLUMNS + (first + each) * span + x
            above = ramps[each] - (sums[each] >> 1)
            store(words, at, (load(words, at + 18 * span, LANES16) + above) ^ _BIAS)
            store(words, at + 18 * span, sums[each] * size - above)


@inline
def _weigh(words: Out[u16], at: int, size: int, rise: Vector) -> Vector:
    left = simd.reinterpret(load(words, at, LANES16), i16)
    right = simd.reinterpret(load(words, at + size, LANES16), i16)
    return simd.dot_pairs(left, rise) + simd.dot_pairs(right, 2 * size - rise)


@inline
def _sum_cells(words: Out[u16], at: int, size: int) -> Vector:
    """Weigh columns by a tent two cells wide, for a vector of cells."""
    rise = (simd.iota(i16, LANES16) & (size - 1)) * 2 + 1
    total = add_neighbours(_weigh(words, at, size, rise), _weigh(words, at + LANES16, size, rise))
    if size == 8:
        third = _weigh(words, at + 2 * LANES16, size, rise)
        total = add_neighbours(
            total, add_neighbours(third, _weigh(words, at + 3 * LANES16, size, rise))
        )
    return convert(total + 2 * size * size * _BIAS, f32) * f32(1 / (2 * _QUARTERS * size * size))


@inline
def _histogram_row(words: Out[u16], floats: Out[f32], row: int, columns: int, size: int) -> None:
    """Keep the last two rows of histograms, and the last three of their energy."""
    stride = (len(floats) - _VALUES) // _LINES
    histograms, energy = _VALUES + row % 2 * 18 * stride, _VALUES + (36 + row % 3) * stride
    for x in range(0, columns, LANES32):
        squares = simd.splat(f32(0), LANES32)
        for bin_ in range(9):
            one = _sum_cells(words, _COLUMNS + (bin_ * stride + x) * size, size)
            opposite = _sum_cells(words, _COLUMNS + ((bin_ + 9) * stride + x) * size, size)
            store(floats, histograms + bin_ * stride + x, one)
            store(floats, histograms + (bin_ + 9) * stride + x, opposite)
            squares = simd.fma(one + opposite, one + opposite, squares)
        store(floats, energy + x + 1, squares)
    simd.put(floats, energy, simd.item(floats, energy + 1))
    simd.put(floats, energy + columns + 1, simd.item(floats, energy + columns))


@inline
def _gain(floats: Out[f32], one: int, other: int) -> Vector:
    """The normaliser of a block of four cells, from its two rows of energy."""
    energy = load(floats, one, LANES32) + load(floats, one + 1, LANES32) + f32(_LEAST_ENERGY)
    energy += load(floats, other, LANES32) + load(floats, other + 1, LANES32)
    return f32(1) / simd.sqrt(energy)


@inline
def _clipped(votes: Vector, gains: tuple) -> tuple:
    return (
        simd.minimum(votes * gains[0], f32(_CLIP)),
        simd.minimum(votes * gains[1], f32(_CLIP)),
        simd.minimum(votes * gains[2], f32(_CLIP)),
        simd.minimum(votes * gains[3], f32(_CLIP)),
    )


@inline
def _normalise(floats: Out[f32], row: int, rows: int, x: int) -> None:
    """Write the 32 values of a vector of cells to the start of `floats`, in steps of a byte."""
    stride = (len(floats) - _VALUES) // _LINES
    histograms, energy = _VALUES + row % 2 * 18 * stride + x, _VALUES + 36 * stride + x
    own = energy + row % 3 * stride
    up, down = energy + max(row - 1, 0) % 3 * stride, energy + min(row + 1, rows - 1) % 3 * stride
    gains = (
        _gain(floats, own + 1, down + 1),
        _gain(floats, own + 1, up + 1),
        _gain(floats, own, down),
        _gain(floats, own, up),
    )
    zero = simd.splat(f32(0), LANES32)
    texture = (zero, zero, zero, zero)
    for value in range(27):
        votes = load(floats, histograms + value % 18 * stride, LANES32)
        if value >= 18:
            votes += load(floats, histograms + (value - 9) * stride, LANES32)
        a, b, c, d = _clipped(votes, gains)
        store(floats, value * LANES32, (a + b + (c + d)) * f32(_DIRECTION_STEPS / 2))
        if value < 18:
            texture = texture[0] + a, texture[1] + b, texture[2] + c, texture[3] + d
    for block in range(4):
        store(
            floats,
            (TEXTURE + block) * LANES32,
            texture[block] * f32(_TEXTURE_GAIN * _TEXTURE_STEPS),
        )
    store(floats, 31 * LANES32, zero)


@inline
def _riffle(quads: Vector) -> Vector:
    """Three perfect shuffles transpose eight rows of lanes."""
    return simd.interleave(simd.take(quads, 0, 1, _HALF), simd.take(quads, _HALF, 1, _HALF))


@inline
def _write_cells(floats: Out[f32], cells: Out3[u8], at: int, count: int) -> None:
    """Round a vector of cells to bytes, and bring each cell's values together."""
    for quad in range(8):
        packed = simd.splat(i32(0), LANES32)
        for byte in range(4):
            value = load(floats, (4 * quad + byte) * LANES32, LANES32)
            packed |= convert(value + f32(0.5), i32) << 8 * byte
        store(floats, quad * LANES32, simd.reinterpret(packed, f32))
    store(floats, 0, _riffle(_riffle(_riffle(load(floats, 0, _QUADS)))))
    for cell in range(count):
        store(cells, at + cell * DEPTH, simd.reinterpret(load(floats, 8 * cell, 8), u8))


@kernel
def _describe(
    pixels: In[u8],
    planes: int,
    width: int,
    height: int,
    size: int,
    left: int,
    top: int,
    words: Out[u16],
    floats: Out[f32],
    cells: Out3[u8],
) -> None:
    """Go down the picture in strips that run from one row of cell centres to the next."""
    rows, across = len(cells) - 2 * top, cells.shape[1]
    columns, span = across - 2 * left, (len(words) - _COLUMNS) // 36
    outside = where(simd.iota(u8, DEPTH) == DEPTH - 1, u8(_OUTSIDE), 0)
    for at in range(0, cells.size, DEPTH):
        store(cells, at, outside)
    for strip in range(rows + 2):
        for block in range(0, (columns + 1) * size if strip <= rows else 0, LANES16):
            x = block - size // 2
            lanes = simd.iota(i16, LANES16)
            inside = (lanes >= max(1 - x, 0)) & (lanes < min(width - 1 - x, LANES16))
            for row in range(size):
                y = strip * size - size // 2 + row
                strength = direction = simd.splat(u16(0), LANES16)
                if 0 < y < height - 1:
                    at = _SLACK + y * width + x
                    strength, direction = _vote(pixels, at, planes, width, width * height)
                store(words, 2 * row * LANES16, where(inside, strength, 0))
                store(words, (2 * row + 1) * LANES16, direction)
            _sum_columns(words, block, span, size)
        if 0 < strip <= rows:
            _histogram_row(words, floats, strip - 1, columns, size)
        for x in range(0, columns if strip > 1 else 0, LANES32):
            _normalise(floats, strip - 2, rows, x)
            at = ((top + strip - 2) * across + left + x) * DEPTH
            _write_cells(floats, cells, at, min(columns - x, LANES32))
