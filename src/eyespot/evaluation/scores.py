"""The figures of a detector's results on many pictures, by class and in all."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.evaluation.curves import Curve, average_precision, coco_precision
from eyespot.evaluation.matching import FALSE, TRUE, assign, outcomes
from eyespot.evaluation.oriented import median_error, oriented_rows

COCO_THRESHOLDS = np.linspace(0.5, 0.95, 10)
COCO_DETECTIONS = 100
"""COCO counts this many detections of a class in a picture; here all, if it has more objects."""


class MatchedRows(NamedTuple):
    """One class's detections, best first, and how many objects each picture has of it.

    `outcome` is (10, N), a row per COCO threshold.
    """

    picture: np.ndarray
    confidence: np.ndarray
    outcome: np.ndarray
    objects: np.ndarray


@dataclass(frozen=True, eq=False)
class Counts:
    """How many objects the labels hold, and the true and false detections at the threshold."""

    objects: int
    found: int
    false_alarms: int

    @property
    def precision(self) -> float:
        return self.found / max(self.found + self.false_alarms, 1)

    @property
    def recall(self) -> float:
        return self.found / max(self.objects, 1)

    @property
    def f1(self) -> float:
        return 2 * self.found / max(self.found + self.false_alarms + self.objects, 1)


@dataclass(frozen=True, eq=False)
class ClassScore(Counts):
    """How one class fared. The averages are None if the labels hold no object of it.

    Attributes:
        ap50: the whole area under the precision-recall curve at IoU 0.5.
        ap: COCO's AP, over IoU 0.5 to 0.95. `coco_ap50` is its first term.
        miss_rate: the log-average over 0.01 to 1 false alarms a picture.
        curve: the counts at every threshold, at IoU 0.5.
        turned_ap50: `ap50` by the overlap of turned boxes, if labels and detections have corners.
        axis_errors: then, in degrees, that of each object found at the threshold.
    """

    name: str
    ap50: float | None
    ap: float | None
    coco_ap50: float | None
    miss_rate: float | None
    curve: Curve
    rows: MatchedRows
    turned_ap50: float | None = None
    axis_errors: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @property
    def axis_error(self) -> float | None:
        """The median of `axis_errors`."""
        return median_error(self.axis_errors)

    def __repr__(self) -> str:
        return f"ClassScore({self.name!r}, objects={self.objects}, ap50={self.ap50}, ap={self.ap})"


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Counts):
    """Averages are over the classes that have objects; counts are over all.

    Attributes:
        classes: each class's figures, by name.
        threshold: the confidence at which precision, recall and F1 are taken.
        detections, labels: each picture's, as they were scored.
        assigned: for each picture, what `assign` gave at IoU 0.5.
    """

    classes: dict[str, ClassScore]
    threshold: float
    detections: Sequence[Detections]
    labels: Sequence[Detections]
    assigned: Sequence[np.ndarray]

    @property
    def pictures(self) -> int:
        return len(self.labels)

    @cached_property
    def present(self) -> list[ClassScore]:
        """The classes that have objects."""
        return [score for score in self.classes.values() if score.objects]

    def _mean(self, figure: str, empty: float = 0.0) -> float:
        return float(np.mean([getattr(score, figure) for score in self.present] or [empty]))

    @property
    def ap50(self) -> float:
        return self._mean("ap50")

    @property
    def ap(self) -> float:
        return self._mean("ap")

    @property
    def coco_ap50(self) -> float:
        return self._mean("coco_ap50")

    @property
    def miss_rate(self) -> float:
        return self._mean("miss_rate", 1.0)

    @property
    def turned_ap50(self) -> float | None:
        """None unless both the labels and the detections have corners."""
        oriented = any(score.turned_ap50 is not None for score in self.present)
        return self._mean("turned_ap50") if oriented else None

    @property
    def axis_error(self) -> float | None:
        """The median error of the long axis in degrees, over the objects found of all classes."""
        return median_error(np.concatenate([[], *(score.axis_errors for score in self.present)]))

    @property
    def crowded_pictures(self) -> int:
        """How many pictures hold more objects of a class than COCO counts detections."""
        crowded = [score.rows.objects > COCO_DETECTIONS for score in self.present]
        return int(np.any(crowded, axis=0).sum())

    def recall_at(self, false_positives: float) -> float:
        """The mean recall when each class may raise this many false alarms over all pictures."""
        return float(np.mean([s.curve.recall_at(false_positives) for s in self.present] or [0.0]))


def score(
    detections: Sequence[Detections],
    labels: Sequence[Detections],
    class_names: Sequence[str],
    threshold: float = 0.5,
) -> Scores:
    """Score the named classes, from each picture's detections, best first, and its labels.

    Equal confidences rank in the order of the pictures.
    """
    assigned = [assign(*pair, COCO_THRESHOLDS) for pair in zip(detections, labels, strict=True)]
    outcome = outcomes(np.hstack([np.empty((len(COCO_THRESHOLDS), 0), np.int32), *assigned]))
    found, found_in = _stacked(detections)
    truth, truth_in = _stacked(labels)
    at_half = [each[0].copy() for each in assigned]
    oriented = oriented_rows(detections, labels, at_half)
    classes = {}
    for name in class_names:
        wanted = truth_in[(truth.class_name == name) & ~truth.ignore]
        objects = np.bincount(wanted, minlength=len(labels))
        own = np.flatnonzero(found.class_name == name)
        rank = np.arange(len(own)) - np.searchsorted(found_in[own], found_in[own])
        counted = (rank < COCO_DETECTIONS) | (objects[found_in[own]] > COCO_DETECTIONS)
        order = np.argsort(-found.confidence[own], kind="stable")
        own, counted = own[order], counted[order]
        rows = MatchedRows(found_in[own], found.confidence[own], outcome[:, own], objects)
        classes[name] = _class_score(name, rows, counted, threshold)
        if oriented and len(wanted):
            errors = oriented.axis_error[own[rows.confidence >= threshold]]
            classes[name] = replace(
                classes[name],
                turned_ap50=average_precision(rows.confidence, oriented.outcome[own], len(wanted)),
                axis_errors=errors[~np.isnan(errors)],
            )
    return Scores(
        sum(each.objects for each in classes.values()),
        sum(each.found for each in classes.values()),
        sum(each.false_alarms for each in classes.values()),
        classes,
        threshold,
        detections,
        labels,
        at_half,
    )


def _stacked(groups: Sequence[Detections]) -> tuple[Detections, np.ndarray]:
    """All rows, and the picture that each came from."""
    sizes = np.array([len(group) for group in groups], int)
    return Detections.concatenate(groups), np.repeat(np.arange(len(groups)), sizes)


def _class_score(name: str, rows: MatchedRows, counted: np.ndarray, threshold: float) -> ClassScore:
    objects = int(rows.objects.sum())
    curve = Curve.of(rows.confidence, rows.outcome[0], objects)
    found, false_alarms = curve.counts_at(threshold)
    if not objects:
        return ClassScore(0, found, false_alarms, name, None, None, None, None, curve, rows)
    coco = [coco_precision(outcome[counted], objects) for outcome in rows.outcome]
    miss_rate = curve.log_average_miss_rate(len(rows.objects))
    averages = curve.average_precision, float(np.mean(coco)), coco[0], miss_rate
    return ClassScore(objects, found, false_alarms, name, *averages, curve, rows)


def weighted_ap50(scores: Scores, weights: np.ndarray) -> np.ndarray:
    """(R,) the mean AP50 for each row of (R, pictures) weights, which say how often each counts."""
    sums, counts = np.zeros(len(weights)), np.zeros(len(weights))
    for each in scores.present:
        rows, curve = each.rows, each.curve
        # Only the points at which recall rises add area, so the others are summed into them.
        steps = -curve.confidence[np.diff(curve.true, prepend=0) > 0]
        step = np.searchsorted(steps, -rows.confidence)
        kinds = [(rows.outcome[0] == kind) & (step < len(steps)) for kind in (TRUE, FALSE)]
        members = [(step[kind], rows.picture[kind]) for kind in kinds]
        for index, weight in enumerate(weights):
            if objects := int(weight @ rows.objects):
                true, false = (
                    np.bincount(at, weight[of], len(steps)).cumsum() for at, of in members
                )
                sums[index] += Curve(-steps, true, false, objects).average_precision
                counts[index] += 1
    return sums / np.maximum(counts, 1)
