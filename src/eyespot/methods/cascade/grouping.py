"""OpenCV's grouping: alike boxes vote together, and groups with few votes are dropped."""

from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out2, f32, f64, i32, i64, inline, kernel
from eyespot._native.simd import LANES32, item, load, put
from eyespot.ops.union_find import find_root


class Groups(NamedTuple):
    """Mean boxes as int32 x, y, width and height, with each group's size and best score."""

    boxes: np.ndarray
    counts: np.ndarray
    scores: np.ndarray


@inline
def _link(boxes: In2[i32], order: In[i64], eps: float, edges: Out[i32], parents: Out[i32]) -> None:
    """Join alike boxes. In order of left edge, only a short run of boxes can be alike."""
    count, stride = len(boxes), len(edges) // 4
    for i in range(count):
        put(parents, i, i)
        for side in range(4):
            put(edges, side * stride + i, boxes[order[i], side])
    for i in range(count):
        x, y, width, height = (
            edges[i],
            edges[stride + i],
            edges[2 * stride + i],
            edges[3 * stride + i],
        )
        root, j = find_root(parents, order[i]), i + 1
        while j < count and item(edges, j) - x <= eps * (width + height) * 0.5:
            dx, dy = load(edges, j, LANES32) - x, load(edges, stride + j, LANES32) - y
            widths = load(edges, 2 * stride + j, LANES32)
            heights = load(edges, 3 * stride + j, LANES32)
            far = simd.maximum(abs(dx + widths - width), abs(dy + heights - height))
            gap = simd.maximum(simd.maximum(dx, abs(dy)), far)
            size = simd.minimum(widths, width) + simd.minimum(heights, height)
            alike = simd.bits(simd.convert(gap, f64) <= simd.convert(size, f64) * eps * 0.5)
            alike &= (1 << min(count - j, LANES32)) - 1
            while alike:
                other = find_root(parents, item(order, j + simd.lowest_bit(alike)))
                put(parents, max(root, other), min(root, other))
                root = min(root, other)
                alike &= alike - 1
            j += LANES32


@kernel
def _drop_swallowed(groups: In2[i64], order: In[i64], eps: float, kept: Out[np.bool_]) -> None:
    """Groups within a stronger one go. In order of left edge, they are a short run around it."""
    for place in range(len(order)):
        outer, start = order[place], place
        dx, dy = np.rint(groups[outer, 2] * eps), np.rint(groups[outer, 3] * eps)
        left, right = groups[outer, 0] - dx, groups[outer, 0] + groups[outer, 2] + dx
        top, bottom = groups[outer, 1] - dy, groups[outer, 1] + groups[outer, 3] + dy
        while start and groups[order[start - 1], 0] >= left:
            start -= 1
        for inner in order[start:]:
            x, y, votes = groups[inner, 0], groups[inner, 1], groups[inner, 4]
            if x > right:
                break
            within = y >= top and y + groups[inner, 3] <= bottom
            within = within and x >= left and x + groups[inner, 2] <= right
            if within and inner != outer and (votes < 3 or groups[outer, 4] > max(3, votes)):
                kept[inner] = False


@kernel
def _group(
    boxes: In2[i32],
    scores: In[f64],
    order: In[i64],
    threshold: int,
    eps: float,
    precise: bool,
    work: Out[i32],
    groups: Out2[i64],
    best: Out[f64],
) -> int:
    """Rows of `groups`, zero at first, become box and votes; returns how many have enough."""
    count = len(boxes)
    parents = work[:count]
    _link(boxes, order, eps, work[count:], parents)
    for i in range(count):
        # A root is its group's first member, so groups come in order of first appearance.
        root = find_root(parents, i)
        best[root] = scores[i] if root == i else max(best[root], scores[i])
        groups[root, 4] += 1
        for side in range(4):
            groups[root, side] += boxes[i, side]
    voted = 0
    for i in range(count):
        votes = groups[i, 4]
        if votes > threshold:
            for side in range(4):
                rough = f32(groups[i, side]) * (f32(1) / f32(votes))
                groups[voted, side] = np.rint(groups[i, side] * (1.0 / votes) if precise else rough)
            groups[voted, 4], best[voted] = votes, best[i]
            voted += 1
    return voted


def group_rectangles(
    boxes: np.ndarray,
    threshold: int,
    eps: float = 0.2,
    scores: np.ndarray | None = None,
    *,
    precise: bool = False,
    lone: bool = False,
) -> Groups:
    """Average each group of more than `threshold` alike boxes, given as x, y, width and height.

    Two boxes are alike if no edge differs by more than `eps` times their mean side. A threshold
    under 1 changes nothing, unless `lone` boxes are to count as groups too. OpenCV takes the means
    in float32 for cascades and in float64 (`precise`) for HOG.
    """
    boxes = np.ascontiguousarray(boxes, i32).reshape(-1, 4)
    count = len(boxes)
    scores = np.zeros(count) if scores is None else np.ascontiguousarray(scores, f64).reshape(count)
    if (threshold <= 0 and not lone) or not count:
        return Groups(boxes, np.ones(count, i32), scores)
    work = np.empty(5 * count + 4 * LANES32, i32)
    groups, best = np.zeros((count, 5), i64), np.empty(count)
    order = boxes[:, 0].argsort()
    voted = _group(boxes, scores, order, max(threshold, 0), float(eps), precise, work, groups, best)
    groups, best = groups[:voted], best[:voted]
    if voted > 1:
        kept = np.ones(voted, bool)
        _drop_swallowed(groups, groups[:, 0].argsort(), float(eps), kept)
        groups, best = groups[kept], best[kept]
    return Groups(groups[:, :4].astype(i32), groups[:, 4].astype(i32), best)


def clip_rectangles(groups: Groups, width: int, height: int) -> Groups:
    """Cut the boxes to a picture and drop those outside it, as OpenCV does after grouping."""
    corners = np.maximum(groups.boxes[:, :2], 0)
    sizes = np.minimum(groups.boxes[:, :2] + groups.boxes[:, 2:], (width, height)) - corners
    inside = (sizes > 0).all(1)
    boxes = np.concatenate([corners, sizes], 1, dtype=i32)
    return Groups(boxes[inside], groups.counts[inside], groups.scores[inside])
