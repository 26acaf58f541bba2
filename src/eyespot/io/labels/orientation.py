"""Oriented labels: whether a set's outlines are turned boxes, and every object's corners if so."""

from collections.abc import Sequence

import numpy as np

from eyespot.detections import Detections
from eyespot.io.labels.fitting import moved
from eyespot.io.labels.listing import Box
from eyespot.ops.boxes import areas, bounds_of, corners_of
from eyespot.ops.turned import angles_of, smallest_rectangle, turned_areas

_SLACK_PIXELS, _SLACK_SHARE = 1.5, 0.02
"""How far rounding may move a corner: whole pixels, or a share of the diagonal."""
_LEAST_TURN = 1.0
"""Degrees from an axis within which a box is upright."""


def oriented_columns(
    boxes: Sequence[Box], fits: np.ndarray, xyxy: np.ndarray
) -> dict[str, np.ndarray]:
    """`corners` and `angle` for all boxes, each through its `Fit`; nothing if none is turned.

    Polygons count as turned boxes only if most of them are rectangles.
    """
    outlines = {row: box.outline for row, box in enumerate(boxes) if box.outline is not None}
    rows = np.array([row for row, outline in outlines.items() if _has_four_corners(outline)], int)
    if not len(rows):
        return {}
    written = np.array([outlines[row][:8] for row in rows], float).reshape(-1, 4, 2)
    quads = moved(written, fits[rows])
    quads = np.where(turned_areas(quads)[:, None, None] < 0, quads[:, [1, 0, 3, 2]], quads)
    stated = np.array([boxes[row].turned for row in rows])
    parallel, rectangular = _shapes(quads)
    # A set that was stretched to one size has parallelograms where rectangles were drawn.
    drawn_as_boxes = 2 * (parallel & ~stated).sum() > len(outlines) - stated.sum()
    if not (_are_turned(quads) & (stated | (parallel & drawn_as_boxes))).any():
        return {}
    corners, exact = corners_of(xyxy).astype(float), stated | rectangular
    corners[rows[exact]] = quads[exact]
    for row in outlines.keys() - rows[exact].tolist():
        if outlines[row]:
            points = moved(np.reshape(outlines[row], (1, -1, 2)), fits[[row]])
            corners[row] = smallest_rectangle(points[0])
    corners = corners.round(3)
    return {"corners": corners, "angle": angles_of(corners)}


def with_corners(labels: Detections) -> Detections:
    """The same rows; upright boxes get their four corners, and an angle of 0."""
    if labels.corners is None:
        return labels.replace(corners=corners_of(labels.xyxy), angle=0)
    return labels.replace(angle=angles_of(labels.corners)) if labels.angle is None else labels


def _has_four_corners(outline: Sequence[float]) -> bool:
    """Some tools close a polygon by writing its first point again."""
    return len(outline) == 8 or (len(outline) == 10 and outline[:2] == outline[8:])


def _shapes(quads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which are parallelograms, whose diagonals halve each other, and which of those rectangles."""
    a, b, c, d = quads.swapaxes(0, 1)
    first, second = np.hypot(*(c - a).T), np.hypot(*(d - b).T)
    slack = np.maximum(_SLACK_SHARE * first, _SLACK_PIXELS)
    parallel = (np.hypot(*(a + c - b - d).T) <= slack) & (turned_areas(quads) > 0)
    return parallel, parallel & (abs(first - second) <= slack)


def _are_turned(quads: np.ndarray) -> np.ndarray:
    off_axis = abs((angles_of(quads) + 45) % 90 - 45)
    return (off_axis > _LEAST_TURN) & (turned_areas(quads) < areas(bounds_of(quads)))
