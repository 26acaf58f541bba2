"""Which detections are right: the greedy matching of the COCO benchmark."""

import numpy as np
from numpy.typing import ArrayLike

from eyespot._native.jit import In, In2, Out, Out2, f64, i32, kernel, u8
from eyespot.detections import Detections
from eyespot.ops.boxes import areas, intersections

TRUE, FALSE, IGNORED = 1, 0, -1
# What `assign` gives in place of a label's row.
UNMATCHED, EXCUSED = -1, -2


def match(found: Detections, truth: Detections, iou: float = 0.5) -> np.ndarray:
    """(N,) int8: TRUE, FALSE or IGNORED for each of one picture's detections, given best first."""
    return outcomes(assign(found, truth, [iou])[0])


def outcomes(assigned: np.ndarray) -> np.ndarray:
    """TRUE, FALSE or IGNORED for each result of `assign`."""
    return (assigned >= 0).view(np.int8) - (assigned == EXCUSED).view(np.int8)


def assign(found: Detections, truth: Detections, thresholds: ArrayLike) -> np.ndarray:
    """(T, N): at each IoU threshold, the row of the label that each detection claims.

    Detections come best first, and each takes the free label of its class that it overlaps most.
    Failing that it is EXCUSED if enough of it lies in a region to ignore, or else UNMATCHED.
    """
    limits = np.asarray(thresholds, f64)
    assigned = np.full((len(limits), len(found)), UNMATCHED, i32)
    if len(found) and len(truth):
        ours, theirs = found.xyxy.astype(f64), truth.xyxy.astype(f64)
        shared, own = intersections(ours, theirs), areas(ours)[:, None]
        whole = np.where(truth.ignore, own, own + areas(theirs) - shared)
        overlaps = np.ascontiguousarray(shared / np.maximum(whole, 1e-12))
        rows, columns = np.nonzero(overlaps >= limits.min())
        other = found.class_name[rows] != truth.class_name[columns]
        overlaps[rows[other], columns[other]] = 0
        _claim(overlaps, truth.ignore.astype(u8), limits, np.empty(len(truth), u8), assigned)
    return assigned


@kernel
def _claim(
    overlaps: In2[f64], ignore: In[u8], limits: In[f64], taken: Out[u8], assigned: Out2[i32]
) -> None:
    for step in range(len(limits)):
        for label in range(len(taken)):
            taken[label] = 0
        for row in range(len(overlaps)):
            choice, best = UNMATCHED, limits[step]
            for label in range(len(taken)):
                # Of equal overlaps the last wins, as in pycocotools.
                if overlaps[row, label] >= best and not taken[label]:
                    if not ignore[label]:
                        choice, best = label, overlaps[row, label]
                    elif choice < 0:
                        choice = EXCUSED
            assigned[step, row] = choice
            if choice >= 0:
                taken[choice] = 1
