"""Precision, recall and miss rate as the threshold falls."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from eyespot.evaluation.matching import IGNORED, TRUE


@dataclass(frozen=True, eq=False)
class Curve:
    """The counts of true and false detections at each distinct confidence, highest first."""

    confidence: np.ndarray
    true: np.ndarray
    false: np.ndarray
    positives: int

    @classmethod
    def of(cls, confidence: ArrayLike, outcome: ArrayLike, positives: int) -> "Curve":
        """From detections in any order, their outcomes from `match`, and the count of objects."""
        outcomes = np.asarray(outcome)
        counted = outcomes != IGNORED
        scores = np.asarray(confidence, float)[counted]
        order = np.argsort(-scores, kind="stable")
        scores, right = scores[order], outcomes[counted][order] == TRUE
        # No threshold can part equal scores, so each run of them is one point.
        last = np.diff(scores, append=-np.inf) < 0
        return cls(scores[last], right.cumsum()[last], (~right).cumsum()[last], positives)

    @property
    def recall(self) -> np.ndarray:
        return self.true / max(self.positives, 1)

    @property
    def precision(self) -> np.ndarray:
        return self.true / np.maximum(self.true + self.false, 1)

    @property
    def f1(self) -> np.ndarray:
        return 2 * self.true / (self.true + self.false + self.positives)

    @property
    def average_precision(self) -> float:
        """The whole area under the envelope of precision over recall (Pascal VOC 2010)."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float((np.diff(self.recall, prepend=0) * envelope).sum())

    def counts_at(self, threshold: float) -> tuple[int, int]:
        """How many true and how many false detections reach the threshold."""
        kept = self.confidence >= threshold
        return int(self.true[kept].max(initial=0)), int(self.false[kept].max(initial=0))

    def recall_at(self, false_positives: float) -> float:
        """The best recall with at most this many false detections in all."""
        return float(self.recall[self.false <= false_positives].max(initial=0))

    def log_average_miss_rate(self, pictures: int) -> float:
        """The geometric mean at nine rates from 0.01 to 1 false a picture (Dollár et al. 2012)."""
        misses = [1 - self.recall_at(rate * pictures) for rate in np.logspace(-2, 0, 9)]
        return float(np.exp(np.log(np.maximum(misses, 1e-4)).mean()))


def average_precision(confidence: ArrayLike, outcome: ArrayLike, positives: int) -> float:
    """The area under the precision-recall curve; 0 without detections or without objects."""
    return Curve.of(confidence, outcome, positives).average_precision


def coco_precision(outcome: np.ndarray, positives: int) -> float:
    """COCO's average precision: the envelope's mean at 101 recalls, from outcomes best first."""
    places = np.flatnonzero(outcome[outcome != IGNORED] == TRUE) + 1
    true = np.arange(1, len(places) + 1)
    envelope = np.append(np.maximum.accumulate((true / places)[::-1])[::-1], 0)
    return float(envelope[np.searchsorted(true / max(positives, 1), np.linspace(0, 1, 101))].mean())
