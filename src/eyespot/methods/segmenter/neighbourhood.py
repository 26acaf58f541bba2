"""What surrounds a pixel of a colour class: how much of the class, and how rough or shaded it is.

Skin is smooth from pixel to pixel but shaded from cell to cell. Wood, hair and cloth of its
colour are rough, and painted walls are flat.
"""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out3, f32, i32, inline, kernel, u8
from eyespot._native.simd import Vector, convert, item, load, store
from eyespot.ops.grey import to_grey

CELL = 4
_SIGMAS = (1.0, 4.0, 12.0)
COUNT = 4 * len(_SIGMAS)

# The pixels, and the cells, that are worked on at a time.
_BLOCK, _CELLS = 16, 32
_DARK = 20.0
_SCARCE = 0.02
_RADII = np.ceil(3 * np.array(_SIGMAS)).astype(int)
# At least the largest radius, in cells.
_REACH = 48


@inline
def _levels(grey: In2[u8], at: int) -> Vector:
    return convert(convert(load(grey, at, _BLOCK), i32), f32)


@inline
def _cell_means(sums: Vector) -> Vector:
    pairs = simd.take(sums, 0, 2, 8) + simd.take(sums, 1, 2, 8)
    return (simd.take(pairs, 0, 2, 4) + simd.take(pairs, 1, 2, 4)) * (1 / CELL**2)


@kernel
def _pool(grey: In2[u8], chance: In2[f32], cells: Out3[f32]) -> None:
    """Each cell's mean probability, roughness and their product; in the fifth plane, its grey."""
    rows, columns, stride = cells.shape[1], cells.shape[2], grey.shape[1]
    for row in range(rows):
        for column in range(0, chance.shape[1] // CELL, 4):
            light = share = rough = both = simd.splat(f32(0), _BLOCK)
            for y in range(row * CELL, (row + 1) * CELL):
                at = (y + 1) * stride + column * CELL + 1
                level = _levels(grey, at)
                here = load(chance, y * chance.shape[1] + column * CELL, _BLOCK)
                slope = abs(_levels(grey, at + 1) - _levels(grey, at - 1))
                slope += abs(_levels(grey, at + stride) - _levels(grey, at - stride))
                slope = simd.sqrt(slope / (level + _DARK))
                light, share = light + level, share + here
                rough, both = rough + slope, both + slope * here
            to = row * columns + column
            store(cells, to, _cell_means(share))
            store(cells, to + rows * columns, _cell_means(rough))
            store(cells, to + 2 * rows * columns, _cell_means(both))
            store(cells, to + 4 * rows * columns, _cell_means(light))


@inline
def _repeat_ends(line: Out[f32], width: int) -> None:
    """Continue the `width` values that start at `_REACH`, by `_REACH` each way."""
    store(line, 0, simd.splat(item(line, _REACH), _REACH))
    store(line, _REACH + width, simd.splat(item(line, _REACH + width - 1), _REACH))


@inline
def _shading(cells: Out3[f32], width: int, line: Out[f32]) -> None:
    """Fill the fourth plane with the slope of the fifth, the grey, times the probability."""
    _, rows, stride = cells.shape
    for y in range(rows):
        grey, share = (4 * rows + y) * stride, y * stride
        above, below = grey - stride * (y > 0), grey + stride * (y < rows - 1)
        for x in range(0, stride, _CELLS):
            store(line, _REACH + x, load(cells, grey + x, _CELLS))
        _repeat_ends(line, width)
        for x in range(0, stride, _CELLS):
            slope = abs(load(line, _REACH + x + 1, _CELLS) - load(line, _REACH + x - 1, _CELLS))
            slope += abs(load(cells, below + x, _CELLS) - load(cells, above + x, _CELLS))
            slope = simd.sqrt(slope / (load(line, _REACH + x, _CELLS) + _DARK))
            store(cells, grey - rows * stride + x, slope * load(cells, share + x, _CELLS))


@inline
def _blur_row(cells: Out3[f32], plane: int, y: int, bell: In[f32], line: Out[f32]) -> None:
    """The vertical half of a blur, into the line."""
    _, rows, stride = cells.shape
    first, row, last = plane * rows * stride, y * stride, (rows - 1) * stride
    for x in range(first, first + stride, _CELLS):
        upper, lower = load(cells, row + x, _CELLS) * bell[0], simd.splat(f32(0), _CELLS)
        for tap in range(1, len(bell)):
            weight = item(bell, tap)
            upper = simd.fma(load(cells, max(row - tap * stride, 0) + x, _CELLS), weight, upper)
            lower = simd.fma(load(cells, min(row + tap * stride, last) + x, _CELLS), weight, lower)
        store(line, _REACH + x - first, upper + lower)


@inline
def _blurred(line: Out[f32], x: int, bell: In[f32]) -> Vector:
    """The horizontal half."""
    left, right = load(line, _REACH + x, _CELLS) * bell[0], simd.splat(f32(0), _CELLS)
    for tap in range(1, len(bell)):
        left = simd.fma(load(line, _REACH + x - tap, _CELLS), item(bell, tap), left)
        right = simd.fma(load(line, _REACH + x + tap, _CELLS), item(bell, tap), right)
    return left + right


@kernel
def _surround(
    cells: Out3[f32], width: int, bells: In2[f32], line: Out[f32], maps: Out3[f32]
) -> None:
    """Blur four planes by each bell. The last two become means over the class's own pixels."""
    _shading(cells, width, line)
    _, rows, stride = cells.shape
    for n in range(COUNT):
        bell, plane = bells[n // 4, : _RADII[n // 4] + 1], n % 4
        for y in range(rows):
            _blur_row(cells, plane, y, bell, line)
            _repeat_ends(line, width)
            for x in range(0, stride, _CELLS):
                value, at = _blurred(line, x, bell), (n * rows + y) * stride + x
                if plane >= 2:
                    value /= load(maps, at - plane * rows * stride, _CELLS) + _SCARCE
                store(maps, at, value)


def _bell(sigma: float, radius: int) -> np.ndarray:
    """The centre and one side of a Gaussian."""
    side = np.exp(-0.5 * (np.arange(radius + 1) / sigma) ** 2)
    return np.pad(side / (2 * side.sum() - 1), (0, _REACH - radius))


_BELLS = np.array(list(map(_bell, _SIGMAS, _RADII)), f32)


def _extended(plane: np.ndarray, rim: int, below: int, beside: int) -> np.ndarray:
    """With its edges repeated; many times as fast as `np.pad` on a small picture."""
    height, width = plane.shape
    result = np.empty((height + 2 * rim + below, width + 2 * rim + beside), plane.dtype)
    rows = result[rim : rim + height]
    rows[:, rim : rim + width] = plane
    rows[:, :rim], rows[:, rim + width :] = plane[:, :1], plane[:, -1:]
    result[:rim], result[rim + height :] = rows[0], rows[-1]
    return result


def describe_neighbourhood(rgb: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """(COUNT, rows, columns) values per cell, from the picture and its pixels' probabilities."""
    height, width = probability.shape
    below, beside = -height % CELL, -width % _BLOCK
    if below or beside:
        probability = _extended(probability, 0, below, beside)
    rows, columns = (height + below) // CELL, -(-width // CELL)
    stride = columns + -columns % _CELLS
    cells, maps = np.zeros((5, rows, stride), f32), np.empty((COUNT, rows, stride), f32)
    _pool(_extended(to_grey(rgb), 1, below, beside), probability, cells)
    _surround(cells, columns, _BELLS, np.zeros(stride + 2 * _REACH, f32), maps)
    return maps[..., :columns]
