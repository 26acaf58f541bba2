"""How much a model would learn from a picture, and which of its detections to show."""

import math
from collections.abc import Iterable

import numpy as np

from eyespot.apps.teach.label_store import SAME_OBJECT
from eyespot.detections import Detections
from eyespot.evaluation.matching import FALSE, assign, outcomes
from eyespot.io.sample import Sample
from eyespot.ops.boxes import areas, paired_intersections
from eyespot.ops.overlaps import best_overlaps, overlapping_pairs

_INSIDE = 0.8
"""The share of a box's area from which it lies inside another."""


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


def _inside(inner: Detections, outer: Detections) -> list[tuple[int, tuple[int, int]]]:
    """The row of each of `inner` that lies in one of `outer`, with the classes of the two."""
    rows, columns = overlapping_pairs(inner.xyxy, outer.xyxy)
    ours, theirs = inner.xyxy[rows], outer.xyxy[columns]
    within = paired_intersections(ours, theirs) >= _INSIDE * areas(ours)
    return [
        (row, (int(inner.class_id[row]), int(outer.class_id[column])))
        for row, column in zip(rows[within].tolist(), columns[within].tolist(), strict=True)
    ]


def unboxed(found: Detections, labels: Detections, examples: Iterable[Detections]) -> Detections:
    """The detections that are neither a labelled object, of whatever class, nor a part of one.

    One inside a box is no part if `examples` of labels nest those classes, as plates in cars.
    """
    clear = best_overlaps(found.xyxy, labels.xyxy)[0] < SAME_OBJECT
    if parts := _inside(found, labels):
        nested = {pair for each in examples for _, pair in _inside(each, each)}
        for row, (inner, outer) in parts:
            clear[row] &= inner != outer and (inner, outer) in nested
    return found[clear]


def unanswered(found: Detections, sample: Sample) -> Detections:
    """The detections that match no box of their class, and that the user has not rejected."""
    extra = outcomes(assign(found, sample.labels, [SAME_OBJECT])[0]) == FALSE
    return found[extra & (best_overlaps(found.xyxy, sample.rejected)[0] < SAME_OBJECT)]


def missed(found: Detections, labels: Detections) -> np.ndarray:
    """Which of the labels no detection matches."""
    claimed = assign(found, labels, [SAME_OBJECT])[0]
    return ~np.isin(np.arange(len(labels)), claimed) & ~labels.ignore


def disagreement(found: Detections, sample: Sample) -> float:
    """The labels missed, plus the confidence of each detection that the labels lack."""
    return float(missed(found, sample.labels).sum() + unanswered(found, sample).confidence.sum())
