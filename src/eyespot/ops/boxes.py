"""Arithmetic on (N, 4) arrays of left, top, right and bottom."""

import numpy as np
from numpy.typing import ArrayLike


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: np.ndarray) -> np.ndarray:
    """Width and height."""
    return boxes[..., 2:] - boxes[..., :2]


def areas(boxes: np.ndarray) -> np.ndarray:
    extent = np.maximum(sides(boxes), 0)
    return extent[..., 0] * extent[..., 1]


def around(middles: np.ndarray, extents: ArrayLike) -> np.ndarray:
    """The boxes with these centres and these widths and heights."""
    half = np.asarray(extents) / 2
    return np.concatenate([middles - half, middles + half], -1)


def paired_intersections(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The area that two boxes share, row by row."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def intersections(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, M) the area that each of `a` shares with each of `b`."""
    return paired_intersections(a[:, None], b[None])


def paired_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union, row by row."""
    shared = paired_intersections(a, b)
    return shared / np.maximum(areas(a) + areas(b) - shared, 1e-12)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, M) intersection over union."""
    return paired_iou(a[:, None], b[None])


def corners_of(boxes: np.ndarray) -> np.ndarray:
    """(N, 4, 2), clockwise from the top left."""
    return boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)


def bounds_of(points: np.ndarray) -> np.ndarray:
    """The upright box around each row of (N, K, 2) points."""
    return np.concatenate([points.min(1), points.max(1)], 1)


def offsets_to(boxes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(N, 4) how far each target's edges lie from its box's, in units of the box's sides."""
    return (targets - boxes) / np.tile(sides(boxes), 2)


def offset_by(boxes: np.ndarray, offsets: np.ndarray, longest: float = np.inf) -> np.ndarray:
    """The inverse of `offsets_to`. No edge moves by more than the `longest` offset."""
    extent = sides(boxes)
    limited = np.minimum(np.maximum(offsets, -longest), longest)
    return boxes + limited * np.concatenate([extent, extent], -1)
