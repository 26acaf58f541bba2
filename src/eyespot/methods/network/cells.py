"""What a scan's output says at each cell: four distances to a box's edges, and a logit a class."""

from collections.abc import Sequence

import numpy as np

from eyespot._native.jit import In3, Out2, f32, kernel
from eyespot._native.simd import item
from eyespot.detections import Detections

EDGES = 4
OUTWARD = np.array([-1, -1, 1, 1], np.float32)
LARGEST_LOG = 4.5
_USUAL_CANDIDATES = 2048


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


@kernel
def _list_above(level: In3[f32], stride: int, classes: int, floor: float, rows: Out2[f32]) -> int:
    """The count of logits above the floor, of which as many get a row as there is room for.

    A row has the cell's four distances, its centre twice, its stride, the logit and the class.
    """
    height, width, channels = level.shape
    count = 0
    for cell in range(height * width):
        for own in range(classes):
            logit = item(level, cell * channels + EDGES + own)
            if logit > floor:
                if count < len(rows):
                    y, x = divmod(cell, width)
                    for edge in range(EDGES):
                        rows[count, edge] = item(level, cell * channels + edge)
                        rows[count, EDGES + edge] = ((y if edge % 2 else x) + 0.5) * stride
                    rows[count, 8], rows[count, 9], rows[count, 10] = stride, logit, own
                count += 1
    return count


def read_cells(
    outputs: Sequence[np.ndarray], strides: Sequence[int], classes: int, floor: float, logs: bool
) -> Detections:
    """A box for each cell and class whose logit is above the floor."""
    room = _USUAL_CANDIDATES
    while True:
        rows, count = np.empty((room, 11), f32), 0
        for level, stride in zip(outputs, strides, strict=True):
            count += _list_above(level, stride, classes, floor, rows[count:])
        if count <= room:
            break
        room = count
    rows = rows[:count]
    centres, own_strides = rows[:, EDGES:8], rows[:, 8:9]
    reach = reaches(rows, own_strides) if logs else rows[:, :EDGES] * own_strides * OUTWARD
    return Detections(centres + reach, rows[:, 9], rows[:, 10].astype(int))
