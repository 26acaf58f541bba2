"""Oriented bounding boxes, as (N, 4, 2) corners of convex outlines, clockwise on screen."""

import numpy as np

from eyespot._native.jit import In3, Out, Out3, f64, inline, kernel
from eyespot.ops.boxes import bounds_of
from eyespot.ops.overlaps import overlapping_pairs

_SQUARE = 1.1
"""A box whose sides are in a smaller ratio than this has no long axis."""


def turned_areas(corners: np.ndarray) -> np.ndarray:
    """Negative for corners that run anticlockwise."""
    first, second = corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]
    return (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2


def _sides(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steps along the top and down the side, as x + iy: each the mean of two edges."""
    a, b, c, d = (corners[..., 0] + 1j * corners[..., 1]).T
    return (b - a + c - d) / 2, (d - a + c - b) / 2


def angles_of(corners: np.ndarray) -> np.ndarray:
    """Degrees clockwise, in -180..180, of the way from the first corner to the second."""
    return np.angle(_sides(corners)[0], deg=True)


def long_axes(corners: np.ndarray) -> np.ndarray:
    """Degrees clockwise, in 0..180, of the longer sides."""
    across, down = _sides(corners)
    return np.angle(np.where(abs(across) >= abs(down), across, down), deg=True) % 180


def axis_errors(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Degrees between the long axes, row by row. Either axis of a square `truth` is right."""
    lengths = np.abs(_sides(truth))
    period = np.where(lengths.max(0) < _SQUARE * lengths.min(0), 90, 180)
    apart = (long_axes(found) - long_axes(truth)) % period
    return np.minimum(apart, period - apart)


def smallest_rectangle(points: np.ndarray) -> np.ndarray:
    """(4, 2) the rectangle of least area round (K, 2) points, with its long side first."""
    from scipy.spatial import ConvexHull, QhullError

    try:
        points = points[ConvexHull(points).vertices]
    except QhullError:
        points = points[np.lexsort(points.T)[[0, -1]]]  # They lie on one line.
    places = points[:, 0] + 1j * points[:, 1]
    # One side of that rectangle lies along an edge of the hull (Freeman and Shapira 1975).
    turns = np.exp(1j * np.angle(np.roll(places, -1) - places))
    upright = places / turns[:, None]
    best = (np.ptp(upright.real, axis=1) * np.ptp(upright.imag, axis=1)).argmin()
    x, y = upright[best].real, upright[best].imag
    xs, ys = np.array([x.min(), x.max()]), np.array([y.min(), y.max()])
    corners = (xs[[0, 1, 1, 0]] + 1j * ys[[0, 0, 1, 1]]) * turns[best]
    corners = np.roll(corners, int(np.ptp(y) > np.ptp(x)))
    return np.column_stack([corners.real, corners.imag])


def clipping_room() -> np.ndarray:
    """Two buffers of points, between which `shared_area` passes the outline that it cuts."""
    return np.empty((2, 16, 2))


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
def shared_area(ours: In3[f64], a: int, theirs: In3[f64], b: int, points: Out3[f64]) -> float:
    """What two outlines share. `points` is room to work in, from `clipping_room`."""
    for i in range(4):
        points[0, i, 0], points[0, i, 1] = ours[a, i, 0], ours[a, i, 1]
    count = 4
    for i in range(4):
        x, y, j = theirs[b, i, 0], theirs[b, i, 1], (i + 1) % 4
        count = _cut(points, i % 2, count, x, y, theirs[b, j, 0] - x, theirs[b, j, 1] - y)
    return _area(points, 0, count)


@kernel
def _shared_areas(a: In3[f64], b: In3[f64], points: Out3[f64], shared: Out[f64]) -> None:
    for row in range(len(shared)):
        shared[row] = shared_area(a, row, b, row, points)


def turned_intersections(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The area that two outlines share, row by row."""
    if a.shape != b.shape or a.shape[1:] != (4, 2):
        raise ValueError(f"Corners of shapes {a.shape} and {b.shape} cannot be paired.")
    a, b, shared = np.ascontiguousarray(a, f64), np.ascontiguousarray(b, f64), np.empty(len(a))
    _shared_areas(a, b, clipping_room(), shared)
    # An outline that is a single point has no edge to cut with.
    return np.minimum(shared, turned_areas(b)).clip(0)


def paired_turned_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union, row by row."""
    shared = turned_intersections(a, b)
    return shared / np.maximum(turned_areas(a) + turned_areas(b) - shared, 1e-12)


def turned_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, M) intersection over union."""
    rows, columns = overlapping_pairs(bounds_of(a), bounds_of(b))
    table = np.zeros((len(a), len(b)))
    table[rows, columns] = paired_turned_iou(a[rows], b[columns])
    return table
