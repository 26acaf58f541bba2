"""The slopes of the losses, which is all that training needs of them."""

import numpy as np
from scipy.special import expit

from eyespot.methods.network.cells import OUTWARD
from eyespot.ops.boxes import sides


def quality_focal_slopes(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Of the cross-entropy times the squared error (Li et al. 2020)."""
    chance = expit(logits)
    error, entropy = chance - targets, np.logaddexp(0, logits) - logits * targets
    return np.asarray(error * (error * error + 2 * chance * (1 - chance) * entropy))


def giou_slopes(boxes: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's IoU, and the slopes of 1 - GIoU (Rezatofighi et al. 2019) at the box's edges."""
    beyond = (boxes - truth) * OUTWARD > 0
    own = np.maximum(sides(boxes), 1e-3)
    shared = np.maximum(sides(np.where(beyond, truth, boxes)), 0)
    hull = sides(np.where(beyond, boxes, truth))

    def area_and_slopes(extent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return extent[:, :1] * extent[:, 1:], extent[:, [1, 0, 1, 0]] * OUTWARD

    own_area, own_slopes = area_and_slopes(own)
    shared_area, shared_slopes = area_and_slopes(shared)
    hull_area, hull_slopes = area_and_slopes(hull)
    shared_slopes *= ~beyond & (shared_area > 0)
    union = own_area + area_and_slopes(sides(truth))[0] - shared_area
    union_slopes, overlap = own_slopes - shared_slopes, shared_area / union
    slopes = (shared_slopes - overlap * union_slopes) / union
    slopes += (union_slopes - union / hull_area * hull_slopes * beyond) / hull_area
    return overlap[:, 0], -slopes
