"""The search of the hierarchy: prototypes everywhere, then their members where they scored.

A hit is a row of template, x, y and the sum of the maps under the template's points.
"""

from itertools import pairwise

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In3, Out, Out2, i16, i32, i64, inline, kernel, u16
from eyespot._native.simd import Vector, convert, item, load
from eyespot._native.threads import parallel_map
from eyespot.methods.chamfer.maps import NEUTRAL, TILE, Maps, phases_of
from eyespot.methods.chamfer.templates import TEMPLATE_POINTS, Templates
from eyespot.ops.suppress import top_k

_CHANCE = NEUTRAL * TEMPLATE_POINTS
_PERFECT = (NEUTRAL - 1) * TEMPLATE_POINTS
_FLOOR = _CHANCE + _PERFECT // 8
_BLOCK = 8
_WANDER = 2
_LEADING = 3
_FEWEST_HITS = 1200
_MOST_DENSE = 1_000_000


def merits(hits: np.ndarray) -> np.ndarray:
    """Each hit's sum as a share: 0 is chance, and 1 a perfect match with nothing else near."""
    return (hits[:, 3] - _CHANCE) / _PERFECT


def search_hierarchy(
    coarse: Maps, fine: Maps, templates: Templates, leaves: np.ndarray
) -> np.ndarray:
    """The best hits of the templates `leaves`; `coarse` has half the resolution of `fine`."""
    levels = [*templates.prototypes[:, leaves], leaves]
    hits = _scan_roots(coarse, templates, np.unique(levels[0]))
    for depth, (parents, children) in enumerate(pairwise(levels)):
        # The better half goes on, in the order of the tiles, which keeps the maps in the cache.
        order = np.argsort(-hits[:, 3].astype(i16), kind="stable")
        hits = hits[np.sort(order[: max(len(hits) // 2, _FEWEST_HITS >> 2 * depth)])]
        parents, children = np.divmod(
            np.unique(parents * len(templates) + children), len(templates)
        )
        starts = np.r_[0, np.bincount(parents, minlength=len(templates)).cumsum()]
        first, last = starts[hits[:, 0]], starts[hits[:, 0] + 1]
        _descend(fine, templates.points, children, first, last, _offsets(), hits)
    # A greedy descent may end beside the best template, so the leading hits try them all.
    rows = top_k(hits[:, 3], _LEADING)
    leading, first = hits[rows], np.zeros(len(rows), i64)
    _descend(fine, templates.points, leaves, first, first + len(leaves), _offsets(), leading)
    hits[rows] = leading
    return hits


def _scan_roots(coarse: Maps, templates: Templates, roots: np.ndarray) -> np.ndarray:
    """Their hits in the fine maps' pixels. These only guide, so half the points stand for all.

    A large picture is tried at every fourth pixel, and a small one at every second.
    """
    points, step = templates.points[roots, :, : TEMPLATE_POINTS // 2], 2
    points[:, :2] >>= 1
    tiles = -(-coarse.width // TILE) * -(-coarse.height // TILE)
    keep = max(8 + len(roots) // 4, min(_FEWEST_HITS // tiles, coarse.width * coarse.height // 8))
    if 4 * coarse.width * coarse.height > _MOST_DENSE:
        points[:, 2] = 4 * points[:, 2] + 2 * (points[:, 1] & 1) + (points[:, 0] & 1)
        points[:, :2] >>= 1
        coarse, step = phases_of(coarse), 4
    hits = scan(coarse, np.ascontiguousarray(np.tile(points, 2)), keep, halved=True)
    hits[:, 0] = roots[hits[:, 0]]
    hits[:, 1:3] *= step
    return hits


def scan(maps: Maps, points: np.ndarray, keep: int, *, halved: bool = False) -> np.ndarray:
    """Try (N, 3, 64) templates at every position, and give the `keep` best hits of each tile.

    If `halved`, the first half of the points count double.
    """

    def scan_strip(top: int) -> np.ndarray:
        hits = np.zeros((-(-maps.width // TILE) * keep, 4), i64)
        _scan_strip(maps, points, int(halved), top, keep, _offsets(), hits)
        return hits[hits[:, 3] > _FLOOR]

    return np.concatenate(parallel_map(scan_strip, range(0, maps.height, TILE)))


def _offsets() -> np.ndarray:
    return np.empty(TEMPLATE_POINTS, i32)


@inline
def _place(maps: Maps, points: In3[i16], template: int, offsets: Out[i32]) -> None:
    """Where a template's points lie in the maps when its centre is at the picture's corner."""
    at, (_, rows, columns) = 3 * TEMPLATE_POINTS * template, maps.planes.shape
    x = convert(load(points, at, TEMPLATE_POINTS), i32)
    y = convert(load(points, at + TEMPLATE_POINTS, TEMPLATE_POINTS), i32)
    plane = convert(load(points, at + 2 * TEMPLATE_POINTS, TEMPLATE_POINTS), i32)
    row = plane * rows + y + maps.margin
    simd.store(offsets, 0, row * columns + x + maps.margin)


@inline
def _best_of_rows(
    maps: Maps, offsets: Out[i32], x: int, top: int, rows: int, halved: int
) -> Vector:
    """For `TILE` columns, the highest sum of up to 8 rows, with its row in the low three bits."""
    planes, best = maps.planes, simd.splat(u16(0), TILE)
    for row in range(rows):
        at, total = (top + row) * planes.shape[2] + x, simd.splat(u16(0), TILE)
        for n in range(0, TEMPLATE_POINTS >> halved, 4):
            four = load(planes, at + item(offsets, n), TILE)
            for other in range(1, 4):
                four += load(planes, at + item(offsets, n + other), TILE)
            total += convert(four, u16)
        best = simd.maximum(best, total << 3 + halved | row)
    return best


@inline
def _best_of_columns(columns: Vector, first: int, count: int) -> tuple:
    """The highest sum in some of the columns, with its column and row."""
    columns = simd.where(simd.iota(u16, TILE) - first < count, columns, 0)
    best = simd.largest(columns)
    return i64(best) >> 3, simd.lowest_bit(simd.bits(columns == best)), i64(best) & 7


@inline
def _put_hit(hits: Out2[i64], row: int, hit: tuple[int, int, int, int]) -> None:
    hits[row, 0], hits[row, 1], hits[row, 2], hits[row, 3] = hit


@inline
def _sift_down(hits: Out2[i64], root: int, count: int, hit: tuple[int, int, int, int]) -> None:
    """Replace the lowest of a heap of hits."""
    at = 0
    while 2 * at + 1 < count:
        child = 2 * at + 1
        child += child + 1 < count and hits[root + child + 1, 3] < hits[root + child, 3]
        if hits[root + child, 3] >= hit[3]:
            break
        simd.store(hits, 4 * (root + at), load(hits, 4 * (root + child), 4))
        at = child
    _put_hit(hits, root + at, hit)


@kernel
def _scan_strip(
    maps: Maps,
    points: In3[i16],
    halved: int,
    top: int,
    keep: int,
    offsets: Out[i32],
    hits: Out2[i64],
) -> None:
    """A template offers its best position in each block of 8 by 8 to its tile's heap."""
    for left in range(0, maps.width, TILE):
        heap = left // TILE * keep
        for template in range(len(points)):
            _place(maps, points, template, offsets)
            for y in range(top, min(top + TILE, maps.height), _BLOCK):
                floor, rows = max(hits[heap, 3], _FLOOR), min(_BLOCK, maps.height - y)
                columns = _best_of_rows(maps, offsets, left, y, rows, halved)
                better = simd.bits(columns >> 3 > floor)
                for first in range(0, min(TILE, maps.width - left), _BLOCK):
                    if better >> first & 255:
                        count = min(_BLOCK, maps.width - left - first)
                        total, dx, dy = _best_of_columns(columns, first, count)
                        if total > hits[heap, 3]:
                            _sift_down(hits, heap, keep, (template, left + dx, y + dy, total))


@kernel
def _descend(
    maps: Maps,
    points: In3[i16],
    children: In[i64],
    first: In[i64],
    last: In[i64],
    offsets: Out[i32],
    hits: Out2[i64],
) -> None:
    """Move each hit to its best child, at that child's best position nearby."""
    for row in range(len(hits)):
        left, top = max(hits[row, 1] - _WANDER, 0), max(hits[row, 2] - _WANDER, 0)
        columns = min(2 * _WANDER + 1, maps.width - left)
        rows, best = min(2 * _WANDER + 1, maps.height - top), -1
        for n in range(first[row], last[row]):
            _place(maps, points, children[n], offsets)
            total, dx, dy = _best_of_columns(
                _best_of_rows(maps, offsets, left, top, rows, 0), 0, columns
            )
            if total > best:
                best = total
                _put_hit(hits, row, (children[n], left + dx, top + dy, total))
