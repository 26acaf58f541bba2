"""Greedy non-maximum suppression of bounding boxes, upright or turned."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, In3, Out, Out2, Out3, f32, f64, i32, i64, inline, kernel
from eyespot._native.simd import LANES32, Vector, load, store, where
from eyespot.ops.boxes import bounds_of
from eyespot.ops.turned import clipping_room, shared_area, turned_areas

_NONE = np.zeros(0, i64)
_WORTH_SORTING = 1000
_AREA, _CLASS, _FIT, _BOUNDS, _ROWS = 4, 5, 6, 7, 11
"""Rows of the table, after a box's four edges. The last four are the edges around each block."""


@inline
def _tabulate(
    boxes: In2[f32], classes: In[i64], columns: In[i64], table: Out2[f32], owner: Out[i32]
) -> None:
    """The padding keeps its owner of 0, and its bounds that hold nothing."""
    for block in range(-(-len(boxes) // LANES32)):
        for edge in range(4):
            table[_BOUNDS + edge, block] = np.inf if edge < 2 else -np.inf
    for n in range(len(boxes)):
        i = columns[n] if len(columns) else n
        for edge in range(4):
            table[edge, i], bound = boxes[n, edge], table[_BOUNDS + edge, i // LANES32]
            if boxes[n, edge] < bound if edge < 2 else boxes[n, edge] > bound:
                table[_BOUNDS + edge, i // LANES32] = boxes[n, edge]
        width, height = boxes[n, 2] - boxes[n, 0], boxes[n, 3] - boxes[n, 1]
        table[_AREA, i] = max(width, f32(0)) * max(height, f32(0))
        table[_CLASS, i], owner[i] = classes[n] if len(classes) else 0, -1


@inline
def _shared_side(table: Out2[f32], row: int, at: int, axis: int, own: int) -> Vector:
    """How far a box overlaps a run of others along an axis; their edges start at `row`."""
    at += (row + axis) * table.shape[1]
    far = simd.minimum(load(table, at + 2 * table.shape[1], LANES32), table[axis + 2, own])
    return simd.maximum(far - simd.maximum(load(table, at, LANES32), table[axis, own]), 0)


@kernel
def _claim(
    boxes: In2[f32],
    classes: In[i64],
    columns: In[i64],
    overlap: float,
    inside: float,
    table: Out2[f32],
    owner: Out[i32],
) -> None:
    """`columns` are the boxes' places in the table and in `owner`, if not in their own order."""
    _tabulate(boxes, classes, columns, table, owner)
    stride = table.shape[1]
    for best in range(len(boxes)):
        own = columns[best] if len(columns) else best
        if owner[own] >= 0:
            continue
        owner[own], table[_FIT, own] = best, 1
        for first in range(0, -(-len(boxes) // LANES32), LANES32):
            across = _shared_side(table, _BOUNDS, first, 0, own)
            near = simd.bits((across > 0) & (_shared_side(table, _BOUNDS, first, 1, own) > 0))
            while near:
                i = (first + simd.lowest_bit(near)) * LANES32
                near &= near - 1
                shared = _shared_side(table, 0, i, 0, own) * _shared_side(table, 0, i, 1, own)
                other, before = load(table, _AREA * stride + i, LANES32), load(owner, i, LANES32)
                union, fit = other + table[_AREA, own] - shared, _FIT * stride + i
                close = (shared > union * overlap) | (shared > other * inside)
                alike = load(table, _CLASS * stride + i, LANES32) == table[_CLASS, own]
                taken = close & alike & (before < 0)
                if simd.bits(taken):
                    store(owner, i, where(taken, best, before))
                    store(table, fit, where(taken, shared / union, load(table, fit, LANES32)))


def _by_neighbourhood(boxes: np.ndarray) -> np.ndarray:
    """A place for each box in an order that keeps those of like size and place together."""
    octave = np.frexp(np.maximum(boxes[:, 3] - boxes[:, 1], 1))[1]
    order = np.lexsort((boxes[:, 0], np.floor(np.ldexp(boxes[:, 1], -octave - 1)), octave))
    columns = np.empty_like(order)
    columns[order] = np.arange(len(order))
    return columns


def nms_assign(
    boxes: np.ndarray, *, overlap: float, inside: float = 1.0, classes: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For boxes given best first: the index of the kept box that owns each, and their IoU.

    A box falls to a better one of its class if their IoU is above `overlap`, or if more than
    `inside` of it lies within that one. A kept box owns itself.
    """
    count, boxes = len(boxes), np.ascontiguousarray(boxes, f32)
    kinds = _NONE if classes is None else np.ascontiguousarray(classes, i64)
    columns = _by_neighbourhood(boxes) if count > _WORTH_SORTING else _NONE
    table, owner = np.zeros((_ROWS, count + LANES32), f32), np.zeros(count + LANES32, i32)
    _claim(boxes, kinds, columns, float(overlap), inside if inside < 1 else 2.0, table, owner)
    rows = columns if len(columns) else slice(count)
    return owner[rows], table[_FIT, rows]


@kernel
def _add_votes(
    boxes: In2[f32],
    scores: In[f64],
    owner: In[i32],
    fit: In[f32],
    least: float,
    sharpness: float,
    sums: Out2[f64],
) -> None:
    """A row of sums holds the four edges and the weight."""
    for i in range(len(boxes)):
        if fit[i] >= f32(least):
            weight = np.exp(sharpness * (scores[i] - scores[owner[i]]))
            for edge in range(4):
                sums[owner[i], edge] += weight * boxes[i, edge]
            sums[owner[i], 4] += weight


def box_voting(
    boxes: np.ndarray,
    scores: np.ndarray,
    claims: tuple[np.ndarray, np.ndarray],
    *,
    least: float,
    sharpness: float,
) -> np.ndarray:
    """Each kept box as the mean of those that it claims with at least that IoU.

    A box weighs exp(sharpness * score).
    """
    sums = np.zeros((len(boxes), 5))
    _add_votes(boxes, scores, *claims, float(least), float(sharpness), sums)
    sums = sums[sums[:, 4] > 0]
    return sums[:, :4] / sums[:, 4:]


def top_k(scores: np.ndarray, count: int) -> np.ndarray:
    """The indices of the best `count` scores, best first, without sorting the rest."""
    if not len(scores) > 2 * count > 0:
        return (-scores).argsort(kind="stable")[:count]
    rows = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return rows[(-scores[rows]).argsort(kind="stable")[:count]]


def suppress(
    boxes: np.ndarray,
    scores: np.ndarray,
    *,
    overlap: float,
    inside: float = 1.0,
    classes: np.ndarray | None = None,
) -> np.ndarray:
    """The indices of the boxes that `nms_assign` keeps, best first."""
    order = (-scores).argsort(kind="stable")
    kinds = None if classes is None else classes[order]
    owner, _ = nms_assign(boxes[order], overlap=overlap, inside=inside, classes=kinds)
    return order[owner == np.arange(len(owner))]


@kernel
def _keep_turned(
    corners: In3[f64],
    table: Out2[f64],
    kinds: In[i32],
    overlap: float,
    inside: float,
    points: Out3[f64],
    kept: Out[np.bool_],
) -> None:
    """The table's rows are the upright bounds and the area."""
    for a in range(len(kept)):
        if not kept[a]:
            continue
        for b in range(a + 1, len(kept)):
            apart = table[b, 0] >= table[a, 2] or table[a, 0] >= table[b, 2]
            apart = apart or table[b, 1] >= table[a, 3] or table[a, 1] >= table[b, 3]
            if kept[b] and not apart and kinds[a] == kinds[b]:
                shared, first, second = (
                    shared_area(corners, a, corners, b, points),
                    table[a, 4],
                    table[b, 4],
                )
                close = shared > overlap * (first + second - shared)
                kept[b] = not (close or shared > inside * second)


def suppress_turned(
    corners: np.ndarray,
    scores: np.ndarray,
    *,
    overlap: float,
    inside: float = 1.0,
    classes: np.ndarray | None = None,
) -> np.ndarray:
    """`suppress` for convex outlines, given as (N, 4, 2) clockwise corners."""
    order = np.argsort(-scores, kind="stable")
    outlines = corners[order].astype(f64)
    table = np.ascontiguousarray(np.column_stack([bounds_of(outlines), turned_areas(outlines)]))
    kinds = np.zeros(len(order), i32) if classes is None else classes[order].astype(i32)
    kept, limit = np.ones(len(order), bool), inside if inside < 1 else 2.0
    _keep_turned(outlines, table, kinds, overlap, limit, clipping_room(), kept)
    return order[kept]
