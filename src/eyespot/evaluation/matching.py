"""Which detections are right: the greedy matching of the COCO benchmark."""

import numpy as np
from numpy.typing import ArrayLike

from eyespot._native.jit import In, Out, Out2, f64, i32, i64, kernel, u8
from eyespot.detections import Detections
from eyespot.ops.boxes import areas, bounds_of, corners_of, paired_intersections
from eyespot.ops.overlaps import overlapping_pairs
from eyespot.ops.turned import turned_areas, turned_intersections

TRUE, FALSE, IGNORED = 1, 0, -1
# What `assign` gives in place of a label's row.
UNMATCHED, EXCUSED = -1, -2


def match(found: Detections, truth: Detections, iou: float = 0.5) -> np.ndarray:
    """(N,) int8: TRUE, FALSE or IGNORED for each of one picture's detections, given best first."""
    return outcomes(assign(found, truth, [iou])[0])


def outcomes(assigned: np.ndarray) -> np.ndarray:
    """TRUE, FALSE or IGNORED for each result of `assign`."""
    return (assigned >= 0).view(np.int8) - (assigned == EXCUSED).view(np.int8)


def assign(
    found: Detections, truth: Detections, thresholds: ArrayLike, *, turned: bool = False
) -> np.ndarray:
    """(T, N): at each IoU threshold above 0, the row of the label that each detection claims.

    Detections come best first, and each takes the free label of its class that it overlaps most.
    Failing that it is EXCUSED if enough of it lies in a region to ignore, or else UNMATCHED.
    With `turned`, overlaps are those of the `outlines`.
    """
    limits = np.asarray(thresholds, f64)
    assigned = np.full((len(limits), len(found)), UNMATCHED, i32)
    if len(found) and len(truth):
        rows, labels, overlaps = _pairs(found, truth, turned)
        ignore, taken = truth.ignore.astype(u8), np.empty(len(truth), u8)
        _claim(rows, labels, overlaps, ignore, limits, taken, assigned)
    return assigned


def outlines(rows: Detections) -> np.ndarray:
    """(N, 4, 2) the corners of turned boxes, or else of the upright ones."""
    return (corners_of(rows.xyxy) if rows.corners is None else rows.corners).astype(f64)


def _pairs(found: Detections, truth: Detections, turned: bool) -> tuple[np.ndarray, ...]:
    """The detection, the label and the overlap, for each pair of one class that may overlap."""
    if turned:
        ours, theirs = outlines(found), outlines(truth)
        rows, columns = overlapping_pairs(bounds_of(ours), bounds_of(theirs))
        our_areas, their_areas = turned_areas(ours), turned_areas(theirs)
    else:
        ours, theirs = found.xyxy.astype(f64), truth.xyxy.astype(f64)
        rows, columns = overlapping_pairs(ours, theirs)
        our_areas, their_areas = areas(ours), areas(theirs)
    alike = found.class_name[rows] == truth.class_name[columns]
    rows, columns = rows[alike], columns[alike]
    intersect = turned_intersections if turned else paired_intersections
    shared, own = intersect(ours[rows], theirs[columns]), our_areas[rows]
    whole = np.where(truth.ignore[columns], own, own + their_areas[columns] - shared)
    return rows, columns, shared / np.maximum(whole, 1e-12)


@kernel
def _claim(
    rows: In[i64],
    labels: In[i64],
    overlaps: In[f64],
    ignore: In[u8],
    limits: In[f64],
    taken: Out[u8],
    assigned: Out2[i32],
) -> None:
    for step in range(len(limits)):
        for label in range(len(taken)):
            taken[label] = 0
        pair = 0
        for row in range(assigned.shape[1]):
            choice, best = UNMATCHED, limits[step]
            while pair < len(rows) and rows[pair] == row:
                label, overlap = labels[pair], overlaps[pair]
                pair += 1
                # Of equal overlaps the last label wins, as in pycocotools.
                if (overlap > best or (overlap == best and label > choice)) and not taken[label]:
                    if not ignore[label]:
                        choice, best = label, overlap
                    elif choice < 0:
                        choice = EXCUSED
            assigned[step, row] = choice
            if choice >= 0:
                taken[choice] = 1
