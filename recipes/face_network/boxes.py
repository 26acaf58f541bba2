"""Geometry of boxes given as rows of left, top, right and bottom."""

import numpy as np


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:4]) / 2


def extents(boxes: np.ndarray) -> np.ndarray:
    """Widths and heights."""
    return np.maximum(boxes[:, 2:4] - boxes[:, :2], 0)


def areas(boxes: np.ndarray) -> np.ndarray:
    return extents(boxes).prod(1)


def sizes(boxes: np.ndarray) -> np.ndarray:
    """The side of the square of the same area, which is what "size" means in this recipe."""
    return np.sqrt(areas(boxes))


def covered(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N, M) fractions of each box of `first` that lie in each box of `second`."""
    return _intersection(first[:, None], second) / np.maximum(areas(first)[:, None], 1e-9)


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N, M) intersections over union."""
    shared = _intersection(first[:, None], second)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9)


def paired_overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N,) intersections over union, row by row."""
    shared = _intersection(first, second)
    return shared / np.maximum(areas(first) + areas(second) - shared, 1e-9)


def _intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    starts = np.maximum(first[..., :2], second[..., :2])
    ends = np.minimum(first[..., 2:4], second[..., 2:4])
    return np.maximum(ends - starts, 0).prod(-1)
