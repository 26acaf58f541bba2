"""A detector as the loop uses it: in the classes of the labels, as they are now."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from eyespot import api
from eyespot.apps.teach.label_store import ClassList
from eyespot.detections import Detections
from eyespot.detector import Detector
from eyespot.io.labels.spellings import counterpart
from eyespot.io.labels.taught import changed_name
from eyespot.io.sample import Sample


@dataclass(frozen=True)
class TaughtModel:
    """`names` gives the labels' name for the detector's classes, after `since` class changes.

    It is `improving` if a further round on the same labels is worth its time.
    """

    detector: Detector
    names: Mapping[str, str]
    since: int
    improving: bool = False

    @classmethod
    def of(cls, detector: Detector, classes: ClassList) -> Self:
        """Classes are matched by name, or by an earlier one; two lone classes are the same."""
        names = {}
        for name in detector.class_names:
            ours = counterpart(name, classes.names) or changed_name(name, classes.changes)
            if len(detector.class_names) == len(classes.names) == 1:
                ours = classes.names[0]
            if ours and ours in classes.names:
                names[name] = ours
        return cls(detector, names, len(classes.changes))

    def ids(self, classes: ClassList) -> dict[str, int]:
        """The labels' number for each of the detector's classes that they still have."""
        changes = classes.changes[self.since :]
        current = {name: changed_name(ours, changes) for name, ours in self.names.items()}
        return {name: classes.names.index(ours) for name, ours in current.items() if ours}

    def find(self, sample: Sample, classes: ClassList) -> Detections:
        """Every detection, best first, in the labels' classes."""
        known = self.ids(classes)
        found = self.detector.detect(sample.source, min_confidence=0)
        found = found[np.isin(found.class_name, list(known))]
        ids = [known[name] for name in found.class_name.tolist()]
        return Detections(found.xyxy, found.confidence, ids, [classes.names[n] for n in ids])

    def sure(self, found: Detections) -> Detections:
        return found[found.confidence >= self.detector.threshold]

    def knows(self, labels: Detections, classes: ClassList) -> np.ndarray:
        """Which labels are of a class that this model has learned."""
        return np.isin(labels.class_id, list(self.ids(classes).values()))

    @property
    def ap50(self) -> float | None:
        """The mean over the classes, on the pictures that training held back."""
        figures = self.detector.training.figures if self.detector.training else ()
        tested = [each.ap50 for each in figures if each.ap50 is not None]
        return float(np.mean(tested)) if tested else None


def train(data: Any, classes: ClassList, **options: Any) -> TaughtModel:
    """`eyespot.train`, with its arguments."""
    with warnings.catch_warnings():
        # The model's notes say the same, and the page shows those.
        warnings.simplefilter("ignore")
        return TaughtModel.of(api.train(data, **options), classes)
