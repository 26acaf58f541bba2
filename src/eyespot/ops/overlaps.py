"""Which bounding boxes overlap, at a cost that grows with the pairs and not with N times M.

One set of boxes becomes the leaves of a packed R-tree: a complete binary tree in which node n
holds the bounds of nodes 2n and 2n + 1.
"""

import numpy as np

from eyespot._native.jit import In, In2, Out2, f64, i64, inline, kernel
from eyespot.ops.boxes import centres, paired_iou, sides

_WORTH_SORTING = 64
_CELL_BITS = 20


def _z_order(boxes: np.ndarray) -> np.ndarray:
    """An order that keeps boxes of like size and place together."""
    if len(boxes) <= _WORTH_SORTING:
        return np.arange(len(boxes), dtype=i64)
    boxes = np.nan_to_num(boxes, posinf=0, neginf=0)
    lengths = np.maximum(sides(boxes).max(1), 1e-6)
    cells = centres(boxes) / np.median(lengths) + 2 ** (_CELL_BITS - 1)
    x, y = cells.clip(0, 2**_CELL_BITS - 1).astype(i64).T
    code = np.frexp(lengths)[1].astype(i64) // 2
    for bit in reversed(range(_CELL_BITS)):
        code = 4 * code + 2 * (y >> bit & 1) + (x >> bit & 1)
    return np.argsort(code)


@inline
def _fill_tree(boxes: In2[f64], order: In[i64], tree: Out2[f64]) -> None:
    """Leaves without a box, and edges that are NaN, keep bounds that hold nothing."""
    leaves = len(tree) // 2
    for node in range(len(tree) - 1, 0, -1):
        for edge in range(4):
            bound = np.inf if edge < 2 else -np.inf
            for child in range(2 if node < leaves else int(node - leaves < len(order))):
                value = (
                    tree[2 * node + child, edge]
                    if node < leaves
                    else boxes[order[node - leaves], edge]
                )
                if value < bound if edge < 2 else value > bound:
                    bound = value
            tree[node, edge] = bound


@kernel
def _search(a: In2[f64], b: In2[f64], order: In[i64], tree: Out2[f64], pairs: Out2[i64]) -> int:
    """The count of pairs, of which as many are written as there is room for."""
    _fill_tree(b, order, tree)
    leaves, count = len(tree) // 2, 0
    for row in range(len(a)):
        node = 1
        while node:
            across = min(tree[node, 2], a[row, 2]) > max(tree[node, 0], a[row, 0])
            if across and min(tree[node, 3], a[row, 3]) > max(tree[node, 1], a[row, 1]):
                if node < leaves:
                    node *= 2
                    continue
                if count < pairs.shape[1]:
                    pairs[0, count], pairs[1, count] = row, order[node - leaves]
                count += 1
            # Climb while this is a second child, then go on to the next sibling.
            while node & 1:
                node >>= 1
            node += node > 0
    return count


def overlapping_pairs(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row in `a`, in rising order, and the row in `b` of each pair that shares some area."""
    a, b = np.ascontiguousarray(np.nan_to_num(a), f64), np.ascontiguousarray(b, f64)
    # Neighbours that search one after the other find the same nodes in the cache.
    visits, order = _z_order(a), _z_order(b)
    a = a[visits]
    tree = np.empty((2 << max(len(b) - 1, 0).bit_length(), 4))
    pairs = np.empty((2, 4 * (len(a) + len(b))), i64)
    count = _search(a, b, order, tree, pairs)
    if count > pairs.shape[1]:
        pairs = np.empty((2, count), i64)
        _search(a, b, order, tree, pairs)
    rows, columns = visits[pairs[0, :count]], pairs[1, :count]
    return np.divmod(np.sort(rows * len(b) + columns), max(len(b), 1))


def row_maxima(rows: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(count,) the largest value among each row's pairs; 0 for a row without any."""
    maxima = np.zeros(count, values.dtype)
    np.maximum.at(maxima, rows, values)
    return maxima


def best_overlaps(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of `a`, its highest IoU with any of `b` and the first row that has it; or 0, 0."""
    rows, columns = overlapping_pairs(a, b)
    overlaps = paired_iou(a[rows], b[columns])
    best = row_maxima(rows, overlaps, len(a))
    nearest, winning = np.where(best > 0, len(b), 0), overlaps == best[rows]
    np.minimum.at(nearest, rows[winning], columns[winning])
    return best, nearest
