"""How much a model would learn from a picture."""

import math

import numpy as np

from eyespot.detections import Detections
from eyespot.evaluation.matching import FALSE, assign, outcomes
from eyespot.io.sample import Sample
from eyespot.ops.boxes import iou

_SAME_PLACE = 0.5


def scattered(count: int) -> np.ndarray:
    """The numbers below `count`, each far from those before it: neighbours are often alike."""
    return np.argsort(np.argsort(np.arange(count) * (math.sqrt(5) - 1) / 2 % 1))


def uncertainty(found: Detections, usual: float) -> float:
    """The entropy of the best detection, in bits, plus the fear of having missed an object.

    `usual` is the share of pictures that hold one. Adding up all detections' entropy would
    favour clutter, which costs many rejections and shows no new kind of object.
    """
    best = min(float(found.confidence.max(initial=1e-6)), 1 - 1e-6)
    entropy = -best * math.log2(best) - (1 - best) * math.log2(1 - best)
    return entropy + usual**2 * (1 - best)


def clear_of(found: Detections, boxes: np.ndarray) -> np.ndarray:
    """Which detections are in the place of none of the boxes."""
    return iou(found.xyxy, boxes).max(1, initial=0) < _SAME_PLACE


def unanswered(found: Detections, sample: Sample) -> Detections:
    """The detections that match no box of their class, and that the user has not rejected."""
    extra = outcomes(assign(found, sample.labels, [_SAME_PLACE])[0]) == FALSE
    return found[extra & clear_of(found, sample.rejected)]


def missed(found: Detections, labels: Detections) -> np.ndarray:
    """Which of the labels no detection matches."""
    claimed = assign(found, labels, [_SAME_PLACE])[0]
    return ~np.isin(np.arange(len(labels)), claimed) & ~labels.ignore


def disagreement(found: Detections, sample: Sample) -> float:
    """The labels missed, plus the confidence of each detection that the labels lack."""
    return float(missed(found, sample.labels).sum() + unanswered(found, sample).confidence.sum())
