"""The misses and false alarms at the threshold, each with its likeliest cause."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.evaluation.matching import UNMATCHED
from eyespot.evaluation.scores import Scores
from eyespot.ops.boxes import paired_iou
from eyespot.ops.overlaps import overlapping_pairs

FALSE_ALARM, MISS = "false alarm", "miss"
# The overlaps that part the causes are those of Hoiem, Chodpathumwan and Dai (2012).
_SAME, _NEAR = 0.5, 0.1


class Mistake(NamedTuple):
    """A detection that matches no label, or a label that none matches.

    Attributes:
        kind: FALSE_ALARM or MISS.
        picture: an index into the pictures that were scored.
        confidence: the detection's; for a miss that of its match below the threshold, or 0.
        overlap: the best IoU with a label of its class, or for a miss with such a detection.
    """

    kind: str
    picture: int
    class_name: str
    xyxy: list[float]
    confidence: float
    overlap: float
    cause: str


class _Neighbours(NamedTuple):
    """A box's best IoU within its own class, and with another class and that one's name."""

    own: float = 0.0
    other: float = 0.0
    other_name: str = ""


def claimed(scores: Scores, picture: int) -> np.ndarray:
    """The rows of the picture's labels that are found at the threshold."""
    assigned = scores.assigned[picture]
    return assigned[(assigned >= 0) & (scores.detections[picture].confidence >= scores.threshold)]


def find_mistakes(scores: Scores) -> list[Mistake]:
    """All of them: the class of lowest AP50 first, and in it the false alarms, then the misses.

    The worst false alarm is the most confident. The worst miss is the furthest from being found:
    it has the least confident match, then the least overlap, then the largest box.
    """
    classes = sorted(scores.classes.values(), key=lambda each: (each.ap50 or 0, -each.objects))
    ranks = {each.name: rank for rank, each in enumerate(classes)}

    def order(mistake: Mistake) -> tuple[float, ...]:
        left, top, right, bottom = mistake.xyxy
        missed, area = mistake.kind == MISS, (right - left) * (bottom - top)
        nearness = mistake.confidence if missed else -mistake.confidence
        return ranks[mistake.class_name], missed, nearness, mistake.overlap, -area

    mistakes = (each for picture in range(scores.pictures) for each in _in_picture(scores, picture))
    return sorted((each for each in mistakes if each.class_name in ranks), key=order)


def _in_picture(scores: Scores, picture: int) -> Iterator[Mistake]:
    found, labels = scores.detections[picture], scores.labels[picture]
    assigned, sure = scores.assigned[picture], found.confidence >= scores.threshold
    alarms = found[sure & (assigned == UNMATCHED)]
    for row, near in enumerate(_neighbours(alarms, labels[~labels.ignore])):
        name, box = str(alarms.class_name[row]), alarms.xyxy[row].tolist()
        confidence = float(alarms.confidence[row])
        yield Mistake(FALSE_ALARM, picture, name, box, confidence, near.own, _why_false(near))
    reached, missed = np.zeros(len(labels)), ~labels.ignore
    reached[assigned[assigned >= 0]] = found.confidence[assigned >= 0]
    missed[claimed(scores, picture)] = False
    misses, reached = labels[missed], reached[missed]
    for row, near in enumerate(_neighbours(misses, found[sure])):
        name, box = str(misses.class_name[row]), misses.xyxy[row].tolist()
        confidence = float(reached[row])
        yield Mistake(MISS, picture, name, box, confidence, near.own, _why_missed(near, confidence))


def _neighbours(ours: Detections, theirs: Detections) -> list[_Neighbours]:
    """What `theirs` have at the place of each of `ours`."""
    rows, columns = overlapping_pairs(ours.xyxy, theirs.xyxy)
    overlaps, names = paired_iou(ours.xyxy[rows], theirs.xyxy[columns]), theirs.class_name[columns]
    alike = ours.class_name[rows] == names
    best: dict[int, _Neighbours] = defaultdict(_Neighbours)
    for pair in np.argsort(overlaps, kind="stable").tolist():  # A later pair overlaps more.
        row, overlap = int(rows[pair]), float(overlaps[pair])
        if alike[pair]:
            best[row] = best[row]._replace(own=overlap)
        else:
            best[row] = best[row]._replace(other=overlap, other_name=str(names[pair]))
    return [best[row] for row in range(len(ours))]


def _short_of(value: float) -> str:
    """Rounded down, so that a value just under a limit never reads as the limit."""
    return f"{int(value * 100 + 1e-6) / 100:.2f}"


def _why_false(near: _Neighbours) -> str:
    if near.own >= _SAME:
        return "found twice"
    if near.other >= _SAME:
        return f"labelled {near.other_name}"
    return f"box is off, IoU {_short_of(near.own)}" if near.own >= _NEAR else "no label here"


def _why_missed(near: _Neighbours, confidence: float) -> str:
    if near.other >= _SAME:
        return f"taken for {near.other_name}"
    if confidence:
        return f"too unsure, {_short_of(confidence)}"
    if near.own >= _SAME:
        return "shares one box with a neighbour"
    return f"box is off, IoU {_short_of(near.own)}" if near.own >= _NEAR else "nothing found"
