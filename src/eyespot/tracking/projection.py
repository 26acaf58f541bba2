"""Back-projection of an object's colours onto a coarse grid, and what is measured on it."""

from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, In3, Out, Out2, f32, f64, i32, inline, kernel, u8
from eyespot._native.simd import LANES32, Vector, convert, item, load, put, store
from eyespot.ops.colour_bins import bin_of

BITS = 4
BINS = 1 << 3 * BITS
"""The bin after these is that of points outside the frame."""

BLOCK = 16
"""A grid's width is a multiple of this."""

_SHIFTS = 5
_NEAR, _FAR = 0.5, 0.1
_UNSEEN = 0.05


class ProjectionGrid(NamedTuple):
    """Colour bins of points of a frame, and the probability that each is the object's."""

    bins: Out2[i32]
    chance: Out2[f32]


def make_grid(rows: int, columns: int) -> ProjectionGrid:
    shape = rows, columns + -columns % BLOCK
    return ProjectionGrid(np.empty(shape, i32), np.empty(shape, f32))


@kernel
def project(
    frame: In3[u8],
    left: float,
    top: float,
    across: float,
    down: float,
    table: In[f32],
    grid: ProjectionGrid,
) -> None:
    """Fill the grid from the middles of cells of that size, which start at `left` and `top`."""
    height, width, channels = frame.shape
    rows, columns = grid.bins.shape
    step = channels // 3
    for row in range(rows):
        y = np.floor(top + (row + 0.5) * down)
        start = int(min(max(y, 0.0), height - 1.0)) * width
        for column in range(0, columns, BLOCK):
            x = (simd.iota(f32, BLOCK) + (column + 0.5)) * across + left
            at = (convert(simd.minimum(simd.maximum(x, 0.0), width - 1.0), i32) + start) * channels
            red = convert(simd.gather(frame, at), i32)
            green = convert(simd.gather(frame, at + step), i32)
            bins = bin_of(red, green, convert(simd.gather(frame, at + 2 * step), i32), BITS)
            bins = simd.where((x >= 0.0) & (x < width) & (0 <= y < height), bins, BINS)
            store(grid.bins, row * columns + column, bins)
            store(grid.chance, row * columns + column, simd.gather(table, bins))


@inline
def _box_sums(sums: Out[f32], at: int, stride: int, width: int, height: int) -> Vector:
    below = at + height * stride
    lower = load(sums, below + width, BLOCK) - load(sums, below, BLOCK)
    return lower - load(sums, at + width, BLOCK) + load(sums, at, BLOCK)


@kernel
def best_box(
    grid: ProjectionGrid, width: int, height: int, x: float, y: float, reach: float, sums: Out[f32]
) -> tuple[float, float]:
    """The centre of the box of that many cells that stands out most from a rim around it.

    A box that lies `reach` cells from (x, y) counts half. `sums` is working memory for an
    integral image with `BLOCK` spare values.
    """
    rows, columns = grid.chance.shape
    stride, rim_x, rim_y = columns + 1, (width + 3) // 4, (height + 3) // 4
    for column in range(stride):
        put(sums, column, 0.0)
    for row in range(rows):
        running, at = f32(0), (row + 1) * stride
        put(sums, at, 0.0)
        for column in range(columns):
            running += item(grid.chance, row * columns + column) - f32(0.25)
            put(sums, at + column + 1, running + item(sums, at + column + 1 - stride))
    wide, tall = width + 2 * rim_x, height + 2 * rim_y
    best, best_x, best_y = f32(0), x, y
    for row in range(rows - tall + 1):
        for column in range(0, columns - wide + 1, BLOCK):
            at, lefts = row * stride + column, simd.iota(f32, BLOCK) + column
            inner = _box_sums(sums, at + rim_y * stride + rim_x, stride, width, height)
            rim = _box_sums(sums, at, stride, wide, tall) - inner
            score = inner / (width * height) - rim * (0.5 / (wide * tall - width * height))
            away_x, away_y = lefts + (wide / 2 - x), row + tall / 2 - y
            score /= (away_x * away_x + away_y * away_y) / (reach * reach) + 1.0
            score = simd.where(lefts <= columns - wide, score, 0.0)
            if simd.largest(score) > best:
                best = simd.largest(score)
                best_x = column + simd.lowest_bit(simd.bits(score == best)) + wide / 2
                best_y = row + tall / 2
    return best_x, best_y


@inline
def _moments(
    grid: ProjectionGrid, x: float, y: float, half_width: float, half_height: float, out: Out[f64]
) -> None:
    """Mass, mean and second moments within an ellipse, whose edge is soft."""
    rows, columns = grid.chance.shape
    mass = by_x = by_y = by_xx = by_xy = by_yy = simd.splat(f32(0), BLOCK)
    first = max(int(x - half_width), 0) // BLOCK * BLOCK
    for row in range(max(int(y - half_height), 0), min(int(y + half_height) + 1, rows)):
        v = row + 0.5 - y
        for column in range(first, min(int(x + half_width) + 1, columns), BLOCK):
            u = simd.iota(f32, BLOCK) + (column + 0.5 - x)
            inside = (1.0 - (v / half_height) ** 2 - u * u / half_width**2) * 4.0
            weight = simd.maximum(load(grid.chance, row * columns + column, BLOCK) - 0.5, 0.0)
            weight *= simd.minimum(simd.maximum(inside, 0.0), 1.0)
            mass, by_x, by_y = mass + weight, by_x + weight * u, by_y + weight * v
            by_xx, by_xy = by_xx + weight * u * u, by_xy + weight * u * v
            by_yy += weight * (v * v)
    total = simd.total(mass) + 1e-6
    mean_x, mean_y = simd.total(by_x) / total, simd.total(by_y) / total
    out[0], out[1], out[2] = total, x + mean_x, y + mean_y
    out[3] = simd.total(by_xx) / total - mean_x * mean_x + 1 / 12
    out[4] = simd.total(by_xy) / total - mean_x * mean_y
    out[5] = simd.total(by_yy) / total - mean_y * mean_y + 1 / 12


@kernel
def mean_shift(
    grid: ProjectionGrid, x: float, y: float, half_width: float, half_height: float, out: Out[f64]
) -> None:
    """Move an ellipse to its own centre of mass. `out` gets mass, x, y, xx, xy and yy."""
    for _ in range(_SHIFTS):
        _moments(grid, x, y, half_width, half_height, out)
        if abs(out[1] - x) + abs(out[2] - y) < 0.1:
            break
        x, y = out[1], out[2]


@kernel
def count_colours(
    grid: ProjectionGrid,
    x: float,
    y: float,
    half_width: float,
    half_height: float,
    counts: Out2[f32],
) -> None:
    """Count the surroundings in row 0 and the box in row 1; nearer points weigh more in both."""
    for at in range(0, counts.size, LANES32):
        store(counts, at, simd.splat(f32(0), LANES32))
    rows, columns = grid.bins.shape
    for row in range(rows):
        v = f32(abs(row + 0.5 - y) / half_height)
        for column in range(0, columns, BLOCK):
            u = abs(simd.iota(f32, BLOCK) + (column + 0.5 - x)) / half_width
            away, bins = simd.maximum(u, v), load(grid.bins, row * columns + column, BLOCK)
            outer = simd.where(away < 2.0, f32(_NEAR), _FAR)
            weights = simd.where(away < 1.0, simd.maximum(1.5 - (u * u + v * v) * 1.25, 0.0), outer)
            bins = simd.where(away < 1.0, bins + counts.shape[1], bins)
            for point in range(BLOCK):
                at = simd.lane(bins, point)
                put(counts, at, item(counts, at) + simd.lane(weights, point))


@kernel
def blend(counts: In2[f32], rate: float, model: Out2[f32], table: Out[f32]) -> None:
    """Move the model toward the counts, and tabulate P(object | colour) from it."""
    stride = model.shape[1]
    for at in range(0, BINS, LANES32):
        around, own = load(model, at, LANES32), load(model, stride + at, LANES32)
        around += (load(counts, at, LANES32) - around) * rate
        own += (load(counts, stride + at, LANES32) - own) * rate
        # Left to decay, the counts would turn into slow denormal numbers.
        store(model, at, simd.maximum(around, 1e-9))
        store(model, stride + at, simd.maximum(own, 1e-9))
        store(table, at, (own + _UNSEEN * 0.45) / (own + around + _UNSEEN))
