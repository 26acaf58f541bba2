"""What a scan's output says at each cell: four distances to a box's edges, and a logit a class."""

from collections.abc import Sequence

import numpy as np

from eyespot.detections import Detections

EDGES = 4
OUTWARD = np.array([-1, -1, 1, 1], np.float32)
LARGEST_LOG = 4.5


def reaches(outputs: np.ndarray, strides: np.ndarray | float) -> np.ndarray:
    """(N, 4) from a cell's centre to the edges, in pixels and signed, from their logarithms."""
    return np.exp(np.minimum(outputs[:, :EDGES], LARGEST_LOG)) * strides * OUTWARD


def cell_centres(side: int, strides: tuple[int, ...]) -> np.ndarray:
    """(cells, 3) x, y and stride of every cell of a square view, level by level."""
    levels = []
    for stride in strides:
        y, x = np.mgrid[stride / 2 : side : stride, stride / 2 : side : stride]
        levels.append(np.column_stack([x.ravel(), y.ravel(), np.full(x.size, stride)]))
    return np.concatenate(levels).astype(np.float32)


def read_cells(
    outputs: Sequence[np.ndarray], strides: Sequence[int], classes: int, floor: float, logs: bool
) -> Detections:
    """A box for each cell and class whose logit is above the floor."""
    boxes, logits, class_ids = [], [], []
    for level, stride in zip(outputs, strides, strict=True):
        cells = level.reshape(-1, level.shape[2])
        rows, own = np.divmod(np.flatnonzero(cells[:, EDGES : EDGES + classes] > floor), classes)
        chosen, (y, x) = cells[rows], np.divmod(rows, level.shape[1])
        reach = reaches(chosen, stride) if logs else chosen[:, :EDGES] * stride * OUTWARD
        boxes.append((np.column_stack([x, y, x, y]) + 0.5) * stride + reach)
        logits.append(cells[rows, EDGES + own])
        class_ids.append(own)
    return Detections(*map(np.concatenate, (boxes, logits, class_ids)))
