"""The misses and false alarms at the threshold, each with its likeliest cause."""

from typing import NamedTuple

import numpy as np

from eyespot.evaluation.matching import UNMATCHED
from eyespot.evaluation.scores import Scores
from eyespot.ops.boxes import iou

# The overlaps that part the causes are those of Hoiem, Chodpathumwan and Dai (2012).
_SAME, _NEAR = 0.5, 0.1


class Mistake(NamedTuple):
    """A row of a picture's labels or detections. For a miss, `confidence` is that of its match."""

    picture: int
    row: int
    confidence: float


def claimed(scores: Scores, picture: int) -> np.ndarray:
    """The rows of the picture's labels that are found at the threshold."""
    assigned = scores.assigned[picture]
    return assigned[(assigned >= 0) & (scores.detections[picture].confidence >= scores.threshold)]


def false_alarms(scores: Scores) -> list[Mistake]:
    """The most confident first."""
    mistakes = [
        Mistake(picture, row, float(found.confidence[row]))
        for picture, found in enumerate(scores.detections)
        for row in np.flatnonzero(
            (scores.assigned[picture] == UNMATCHED) & (found.confidence >= scores.threshold)
        ).tolist()
    ]
    return sorted(mistakes, key=lambda mistake: -mistake.confidence)


def misses(scores: Scores) -> list[Mistake]:
    """The furthest from being found first."""
    mistakes = []
    for picture, (labels, assigned) in enumerate(zip(scores.labels, scores.assigned, strict=True)):
        reached = np.zeros(len(labels))
        reached[assigned[assigned >= 0]] = scores.detections[picture].confidence[assigned >= 0]
        missed = ~labels.ignore
        missed[claimed(scores, picture)] = False
        mistakes += [Mistake(picture, row, reached[row]) for row in np.flatnonzero(missed).tolist()]
    return sorted(mistakes, key=lambda mistake: mistake.confidence)


def _short_of(value: float) -> str:
    """Rounded down, so that a value just under a limit never reads as the limit."""
    return f"{int(value * 100 + 1e-6) / 100:.2f}"


def why_false(scores: Scores, mistake: Mistake) -> str:
    """What the labels have at a false alarm's place."""
    found, labels = scores.detections[mistake.picture][mistake.row], scores.labels[mistake.picture]
    overlaps = iou(found.xyxy, labels.xyxy)[0] * ~labels.ignore
    own = (overlaps * (labels.class_name == found.class_name)).max(initial=0)
    if own >= _SAME:
        return "found twice"
    if overlaps.max(initial=0) >= _SAME:
        return f"labelled {labels.class_name[overlaps.argmax()]}"
    return f"box is off, IoU {_short_of(own)}" if own >= _NEAR else "no label here"


def why_missed(scores: Scores, mistake: Mistake) -> str:
    """What the detector gave at a missed object's place."""
    label, found = scores.labels[mistake.picture][mistake.row], scores.detections[mistake.picture]
    overlaps = iou(label.xyxy, found.xyxy)[0] * (found.confidence >= scores.threshold)
    same = found.class_name == label.class_name
    if (overlaps * ~same).max(initial=0) >= _SAME:
        return f"taken for {found.class_name[(overlaps * ~same).argmax()]}"
    if mistake.confidence:
        return f"too unsure, {_short_of(mistake.confidence)}"
    own = (overlaps * same).max(initial=0)
    if own >= _SAME:
        return "shares one box with a neighbour"
    return f"box is off, IoU {_short_of(own)}" if own >= _NEAR else "nothing found"
