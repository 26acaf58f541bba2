"""What an evaluation found, apart from how it is shown."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eyespot.classifier import Classifier
from eyespot.detector import Detector
from eyespot.evaluation.comparison import Comparison
from eyespot.evaluation.mistakes import Mistake, find_mistakes
from eyespot.evaluation.scores import Scores
from eyespot.io.dataset import Dataset


@dataclass(frozen=True, eq=False, repr=False)
class DetectorResults(Scores):
    """A detector's `Scores` on a data set, with what is needed to read them rightly.

    Attributes:
        dataset: the pictures that were scored, in the order of `detections` and `labels`.
        trained_on: how many of them the detector learned from.
        notes: sentences that belong beside the figures.
        comparison: how it stands to the detector given as `against`.
    """

    detector: Detector
    dataset: Dataset
    trained_on: int
    notes: tuple[str, ...]
    comparison: Comparison | None

    @cached_property
    def mistakes(self) -> list[Mistake]:
        """Every false alarm and miss at the threshold, by class and the worst first."""
        return find_mistakes(self)


@dataclass(frozen=True, eq=False, repr=False)
class ClassifierResults:
    """A classifier's answers beside the truth.

    Attributes:
        dataset: the pictures that were scored.
        class_names: the classifier's, then "unknown".
        truth, answers: for each picture, an index into `class_names`.
        confidence: that of each answer.
        seen: which of the pictures the classifier learned from.
        notes: sentences that belong beside the figures.
        rival: the evaluation of the classifier given as `against`.
    """

    classifier: Classifier
    dataset: Dataset
    class_names: tuple[str, ...]
    truth: np.ndarray
    answers: np.ndarray
    confidence: np.ndarray
    seen: np.ndarray
    notes: tuple[str, ...]
    rival: "ClassifierResults | None" = None

    @property
    def pictures(self) -> int:
        return len(self.truth)

    @property
    def trained_on(self) -> int:
        return int(self.seen.sum())

    @property
    def wrong(self) -> list[int]:
        """The pictures it gets wrong: the class of lowest recall first, then the most confident."""
        recalls = self.confusion.diagonal() / self.confusion.sum(1).clip(1)
        order = np.lexsort((-self.confidence, self.truth, recalls[self.truth]))
        return order[~self.right[order]].tolist()

    @property
    def right(self) -> np.ndarray:
        return self.truth == self.answers

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @cached_property
    def confusion(self) -> np.ndarray:
        """[truth, answer]: how many pictures."""
        count = len(self.class_names)
        cells = np.bincount(self.truth * count + self.answers, minlength=count * count)
        return cells.reshape(count, count)

    @property
    def mean_recall(self) -> float:
        """The accuracy if every class had equally many pictures."""
        totals = self.confusion.sum(1)
        return float((self.confusion.diagonal()[totals > 0] / totals[totals > 0]).mean())
