"""Which detections are right: the greedy matching of the COCO benchmark."""

import numpy as np

from eyespot.detections import Detections

TRUE, FALSE, IGNORED = 1, 0, -1


def match(found: Detections, truth: Detections, iou: float = 0.5) -> np.ndarray:
    """(N,) int8: TRUE, FALSE or IGNORED for each of one picture's detections, given best first."""
    a, b = found.xyxy[:, None].astype(float), truth.xyxy[None].astype(float)
    shared = (
        (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    )
    ours, theirs = (a[..., 2:] - a[..., :2]).prod(-1), (b[..., 2:] - b[..., :2]).prod(-1)
    overlaps = shared / np.maximum(np.where(truth.ignore, ours, ours + theirs - shared), 1e-12)
    overlaps *= found.class_name[:, None] == truth.class_name
    outcome = np.where((overlaps[:, truth.ignore] >= iou).any(1), IGNORED, FALSE).astype(np.int8)
    overlaps[:, truth.ignore] = 0
    for row in np.flatnonzero((overlaps >= iou).any(1)):
        best = overlaps[row].argmax()
        if overlaps[row, best] >= iou:
            outcome[row], overlaps[:, best] = TRUE, 0
    return outcome
