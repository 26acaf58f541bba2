"""The generalised distance transform (Felzenszwalb and Huttenlocher), for scores and for edges.

Each axis is swept with neighbouring cells in the lanes, outward from the cheapest displacement,
until not even the best score could pay for a longer one. The result is exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eyespot._native import simd
from eyespot._native.jit import In2, In3, Out, Out2, Out3, f32, i64, inline, kernel
from eyespot._native.simd import Vector
from eyespot._native.threads import scratch

_LANES = 16
_STEPS_PER_TEST = 4
_SHORT = 9
"""So few displacements are quicker tried than tested."""
_ANYWHERE = 1 << 30


class Spring(NamedTuple):
    """What it costs to lie `dx`, `dy` from an anchor: `xx dx² + x dx + yy dy² + y dy`.

    `xx` and `yy` are not negative. The anchor is a whole number of cells from the cell that pulls.
    """

    xx: float = 1.0
    x: float = 0.0
    yy: float = 1.0
    y: float = 0.0
    anchor_x: int = 0
    anchor_y: int = 0


def spread(scores: np.ndarray, springs: ArrayLike, *, reach: int | None = None) -> np.ndarray:
    """For each cell, the best of all scores less the cost of stretching a spring to them.

    Args:
        scores: (height, width) or (N, height, width); -inf marks a cell that may not be chosen.
        springs: one `Spring`, or one for each map.
        reach: the longest displacement along either axis; None is no limit.

    Returns:
        float32 of the same shape; -inf where no cell is within reach.
    """
    if not scores.size:
        return np.empty(scores.shape, f32)
    width = scores.shape[-1]
    maps, table = _prepared(scores, springs)
    result = np.empty_like(maps)
    row = scratch("distance transform", maps.shape[2] + 2 * _LANES, f32)
    _spread(maps, table, _ANYWHERE if reach is None else reach, row, result)
    return np.ascontiguousarray(result[..., :width]).reshape(scores.shape)


def best_sources(
    scores: np.ndarray, springs: ArrayLike, cells: np.ndarray, *, reach: int | None = None
) -> np.ndarray:
    """Backtrack `spread`: (M, 2) x and y of the score that each of M cells chose.

    `cells` has rows of map index, x and y. The few cells that matter are searched again, which is
    quicker than keeping a pointer for every cell.
    """
    maps, table = _prepared(scores, springs)
    cells = np.ascontiguousarray(cells, i64).reshape(-1, 3)
    sources = np.empty((len(cells), 2), i64)
    _best_sources(maps, table, _ANYWHERE if reach is None else reach, cells, sources)
    return sources


def distance_to(mask: np.ndarray, *, limit: float | None = None) -> np.ndarray:
    """Each pixel's Euclidean distance to the nearest true one, as float32, in one or N masks.

    Distances are cut at `limit`, and the time grows with it. Without one, an empty mask gives inf.
    """
    floor = f32(-np.inf if limit is None else -limit * limit)
    reach = None if limit is None else int(limit)
    squares = spread(np.where(mask, f32(0), floor), Spring(), reach=reach)
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def _prepared(scores: np.ndarray, springs: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Maps at least one vector wide, and a row of the table for each."""
    maps = np.ascontiguousarray(scores, f32).reshape(-1, *scores.shape[-2:])
    if maps.shape[2] < _LANES:
        narrow, maps = maps, np.full((*maps.shape[:2], _LANES), -np.inf, f32)
        maps[..., : narrow.shape[2]] = narrow
    table = np.empty((len(maps), len(Spring._fields)), f32)
    table[:] = springs
    return maps, table


@inline
def _cost(square: f32, linear: f32, displacement: int) -> f32:
    return (square * f32(displacement) + linear) * f32(displacement)


@inline
def _cheapest(square: f32, linear: f32) -> int:
    """The whole displacement of least cost; a slack spring may put it very far away."""
    rest = -linear / max(f32(2) * square, f32(1e-30))
    return int(np.rint(min(max(rest, f32(-_ANYWHERE)), f32(_ANYWHERE))))


@inline
def _sweep(
    source: np.ndarray, origin: int, step: int, low: int, high: int, axis: tuple, ceiling: f32
) -> Vector:
    """The best of `source[origin + d * step] - cost(d)` for d in low..high, in every lane."""
    square, linear, cheapest = axis
    best = simd.splat(f32(-np.inf), _LANES)
    if high - low < _SHORT:
        stretch = simd.splat(f32(low), _LANES)
        for displacement in range(low, high + 1):
            moved = simd.load(source, origin + displacement * step, _LANES)
            best = simd.maximum(simd.fma(simd.fma(stretch, -square, -linear), stretch, moved), best)
            stretch += f32(1)
        return best
    start = min(max(cheapest, low), high + 1)
    for direction, first, count in ((1, start, high + 1 - start), (-1, start - 1, start - low)):
        for taken in range(count):
            displacement = first + direction * taken
            cost = _cost(square, linear, displacement)
            if taken % _STEPS_PER_TEST == 1 and not simd.bits(best < ceiling - cost):
                break
            moved = simd.load(source, origin + displacement * step, _LANES)
            best = simd.maximum(moved - cost, best)
    return best


@inline
def _highest(maps: np.ndarray, start: int, count: int) -> f32:
    best = simd.load(maps, start + count - _LANES, _LANES)
    for at in range(start, start + count - _LANES, _LANES):
        best = simd.maximum(simd.load(maps, at, _LANES), best)
    return simd.largest(best)


@kernel
def _spread(
    maps: In3[f32], springs: In2[f32], reach: int, row: Out[f32], result: Out3[f32]
) -> None:
    """`row` holds one row after the vertical sweep, with a vector of -inf on either side."""
    (count, height, width), far = maps.shape, 2 * reach >= _SHORT
    simd.store(row, 0, simd.splat(f32(-np.inf), _LANES))
    simd.store(row, _LANES + width, simd.splat(f32(-np.inf), _LANES))
    for n in range(count):
        across = springs[n, 0], springs[n, 1], _cheapest(springs[n, 0], springs[n, 1])
        down = springs[n, 2], springs[n, 3], _cheapest(springs[n, 2], springs[n, 3])
        ceiling = _highest(maps, n * height * width, height * width if far else _LANES)
        for y in range(height):
            anchor = y + int(springs[n, 5])
            low, high = max(-reach, -anchor), min(reach, height - 1 - anchor)
            for block in range(0, width, _LANES):
                x = min(block, width - _LANES)
                origin = (n * height + anchor) * width + x
                simd.store(row, _LANES + x, _sweep(maps, origin, width, low, high, down, ceiling))
            row_ceiling = _highest(row, _LANES, width) if far else ceiling
            for block in range(0, width, _LANES):
                x = min(block, width - _LANES)
                anchor = x + int(springs[n, 4])
                low, high = max(-reach, 1 - _LANES - anchor), min(reach, width - 1 - anchor)
                best = _sweep(row, _LANES + anchor, 1, low, high, across, row_ceiling)
                simd.store(result, (n * height + y) * width + x, best)


@kernel
def _best_sources(
    maps: In3[f32], springs: In2[f32], reach: int, cells: In2[i64], sources: Out2[i64]
) -> None:
    _, height, width = maps.shape
    for m in range(len(cells)):
        n = cells[m, 0]
        anchor_x, anchor_y = cells[m, 1] + int(springs[n, 4]), cells[m, 2] + int(springs[n, 5])
        best = f32(-np.inf)
        sources[m, 0] = min(max(anchor_x, 0), width - 1)
        sources[m, 1] = min(max(anchor_y, 0), height - 1)
        for block in range(max(anchor_x - reach, 0), min(anchor_x + reach + 1, width), _LANES):
            x = min(block, width - _LANES)
            dx = simd.iota(f32, _LANES) + f32(x - anchor_x)
            cost = (dx * springs[n, 0] + springs[n, 1]) * dx
            cost = simd.where(abs(dx) > f32(reach), f32(np.inf), cost)
            for y in range(max(anchor_y - reach, 0), min(anchor_y + reach + 1, height)):
                scores = simd.load(maps, (n * height + y) * width + x, _LANES)
                scores = scores - _cost(springs[n, 2], springs[n, 3], y - anchor_y) - cost
                if simd.bits(scores > best):
                    best = simd.largest(scores)
                    sources[m, 0] = x + simd.lowest_bit(simd.bits(scores >= best))
                    sources[m, 1] = y
