"""Greedy suppression of overlapping boxes, upright or turned."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, In3, Out, Out2, Out3, f32, f64, i32, i64, inline, kernel
from eyespot._native.simd import LANES32, load, store, where
from eyespot.ops.boxes import bounds_of

_ONE_CLASS = np.zeros(0, i64)


@inline
def _tabulate(boxes: In2[f32], classes: In[i64], table: Out2[f32], owner: Out[i32]) -> None:
    """The table's rows are the four edges, area and class. The padding keeps its owner of 0."""
    for i in range(len(boxes)):
        for edge in range(4):
            table[edge, i] = boxes[i, edge]
        width, height = boxes[i, 2] - boxes[i, 0], boxes[i, 3] - boxes[i, 1]
        table[4, i] = max(width, f32(0)) * max(height, f32(0))
        table[5, i], owner[i] = classes[i] if len(classes) else 0, -1


@kernel
def _claim(
    boxes: In2[f32],
    classes: In[i64],
    overlap: float,
    inside: float,
    table: Out2[f32],
    owner: Out[i32],
    fit: Out[f32],
) -> None:
    _tabulate(boxes, classes, table, owner)
    count, stride = len(boxes), table.shape[1]
    for best in range(count):
        if owner[best] >= 0:
            continue
        owner[best], fit[best] = best, 1
        left, top, right, bottom = table[0, best], table[1, best], table[2, best], table[3, best]
        area, kind = table[4, best], table[5, best]
        for i in range(best + 1, count, LANES32):
            width = simd.minimum(load(table, 2 * stride + i, LANES32), right)
            width -= simd.maximum(load(table, i, LANES32), left)
            if not simd.bits(width > 0):
                continue
            height = simd.minimum(load(table, 3 * stride + i, LANES32), bottom)
            height -= simd.maximum(load(table, stride + i, LANES32), top)
            shared = simd.maximum(width, 0) * simd.maximum(height, 0)
            other, before = load(table, 4 * stride + i, LANES32), load(owner, i, LANES32)
            union = other + area - shared
            close = (shared > union * overlap) | (shared > other * inside)
            taken = close & (before < 0) & (load(table, 5 * stride + i, LANES32) == kind)
            if simd.bits(taken):
                store(owner, i, where(taken, best, before))
                store(fit, i, where(taken, shared / union, load(fit, i, LANES32)))


def claim(
    boxes: np.ndarray, *, overlap: float, inside: float = 1.0, classes: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For boxes given best first: the index of the kept box that owns each, and their IoU.

    A box falls to a better one of its class if their IoU is above `overlap`, or if more than
    `inside` of it lies within that one. A kept box owns itself.
    """
    count, boxes = len(boxes), np.ascontiguousarray(boxes, f32)
    kinds = _ONE_CLASS if classes is None else np.ascontiguousarray(classes, i64)
    table, owner = np.zeros((7, count + LANES32), f32), np.zeros(count + LANES32, i32)
    _claim(boxes, kinds, float(overlap), inside if inside < 1 else 2.0, table, owner, table[6])
    return owner[:count], table[6, :count]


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


def voted(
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


def leading(scores: np.ndarray, count: int) -> np.ndarray:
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
    """The indices of the boxes that `claim` keeps, best first."""
    order = (-scores).argsort(kind="stable")
    kinds = None if classes is None else classes[order]
    owner, _ = claim(boxes[order], overlap=overlap, inside=inside, classes=kinds)
    return order[owner == np.arange(len(owner))]


@inline
def _area(points: Out3[f64], side: int, count: int) -> float:
    twice = 0.0
    for i in range(count):
        j = (i + 1) % count
        twice += points[side, i, 0] * points[side, j, 1] - points[side, j, 0] * points[side, i, 1]
    return twice / 2


@inline
def _cut(points: Out3[f64], side: int, count: int, x: float, y: float, dx: float, dy: float) -> int:
    """Keep what lies to the right of a line (Sutherland and Hodgman), in the other buffer."""
    kept = 0
    for i in range(count):
        j = (i + 1) % count
        here = dx * (points[side, i, 1] - y) - dy * (points[side, i, 0] - x)
        there = dx * (points[side, j, 1] - y) - dy * (points[side, j, 0] - x)
        for crossing in range(2):
            if (here * there < 0 if crossing else here >= 0) and kept < points.shape[1]:
                share = here / (here - there) if crossing else 0.0
                for axis in range(2):
                    step = points[side, j, axis] - points[side, i, axis]
                    points[1 - side, kept, axis] = points[side, i, axis] + share * step
                kept += 1
    return kept


@inline
def _shared_area(corners: In3[f64], a: int, b: int, points: Out3[f64]) -> float:
    for i in range(4):
        points[0, i, 0], points[0, i, 1] = corners[a, i, 0], corners[a, i, 1]
    count = 4
    for i in range(4):
        x, y, j = corners[b, i, 0], corners[b, i, 1], (i + 1) % 4
        count = _cut(points, i % 2, count, x, y, corners[b, j, 0] - x, corners[b, j, 1] - y)
    return _area(points, 0, count)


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
                    _shared_area(corners, a, b, points),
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
    first, second = outlines[:, 2] - outlines[:, 0], outlines[:, 3] - outlines[:, 1]
    area = (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2
    table = np.ascontiguousarray(np.column_stack([bounds_of(outlines), area]))
    kinds = np.zeros(len(order), i32) if classes is None else classes[order].astype(i32)
    kept, limit = np.ones(len(order), bool), inside if inside < 1 else 2.0
    _keep_turned(outlines, table, kinds, overlap, limit, np.empty((2, 16, 2)), kept)
    return order[kept]
