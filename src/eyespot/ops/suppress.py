"""Greedy suppression of overlapping boxes, upright or turned."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, In3, Out, Out2, Out3, f32, f64, i32, inline, kernel
from eyespot._native.simd import LANES32, load, store, where
from eyespot.ops.boxes import areas, bounds_of


@kernel
def _claim(
    table: In2[f32], count: int, overlap: f32, inside: f32, owner: Out[i32], fit: Out[f32]
) -> None:
    """The table's rows are the four edges, area and class. `owner` starts at -1, padding at 0."""
    stride = table.shape[1]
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
    count = len(boxes)
    table = np.zeros((6, count + LANES32), f32)
    table[:4, :count], table[4, :count] = boxes.T, areas(boxes)
    if classes is not None:
        table[5, :count] = classes
    owner, fit = np.zeros(count + LANES32, i32), np.zeros(count + LANES32, f32)
    owner[:count] = -1
    _claim(table, count, f32(overlap), f32(inside if inside < 1 else 2.0), owner, fit)
    return owner[:count], fit[:count]


def leading(scores: np.ndarray, count: int) -> np.ndarray:
    """The indices of the best `count` scores, best first, without sorting the rest."""
    rows = np.arange(len(scores))
    if len(scores) > 2 * count > 0:
        rows = rows[scores >= np.partition(scores, -count)[-count]]
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def suppress(
    boxes: np.ndarray,
    scores: np.ndarray,
    *,
    overlap: float,
    inside: float = 1.0,
    classes: np.ndarray | None = None,
) -> np.ndarray:
    """The indices of the boxes that `claim` keeps, best first."""
    order = np.argsort(-scores, kind="stable")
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
