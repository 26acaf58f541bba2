"""A detector as the loop uses it: in the album's classes."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from eyespot import api
from eyespot.detections import Detections
from eyespot.detector import Detector
from eyespot.evaluation.classes import counterpart
from eyespot.io.sample import Sample


@dataclass(frozen=True)
class Model:
    """`ids` gives the album's number for each of the detector's classes that it has."""

    detector: Detector
    ids: Mapping[str, int]

    @classmethod
    def of(cls, detector: Detector, classes: Sequence[str]) -> Self:
        """Classes are matched by name; a lone class on both sides is the same one."""
        if len(detector.class_names) == len(classes) == 1:
            return cls(detector, {detector.class_names[0]: 0})
        pairs = ((name, counterpart(name, classes)) for name in detector.class_names)
        return cls(detector, {name: classes.index(ours) for name, ours in pairs if ours})

    def find(self, sample: Sample, classes: Sequence[str]) -> Detections:
        """Every detection, best first, in the album's classes."""
        found = self.detector.detect(sample.source, min_confidence=0)
        found = found[np.isin(found.class_name, list(self.ids))]
        ids = [self.ids[name] for name in found.class_name.tolist()]
        return Detections(found.xyxy, found.confidence, ids, [classes[n] for n in ids])

    def known(self, sample: Sample) -> Sample:
        """The sample without the objects of classes that this model never learned."""
        return sample.with_labels(
            sample.labels[np.isin(sample.labels.class_id, list(self.ids.values()))]
        )

    @property
    def ap50(self) -> float | None:
        """The mean over the classes, on the pictures that training held back."""
        figures = self.detector.training.figures if self.detector.training else ()
        tested = [each.ap50 for each in figures if each.ap50 is not None]
        return float(np.mean(tested)) if tested else None


def train(samples: Sequence[Sample], classes: Sequence[str], effort: float, seed: int) -> Model:
    with warnings.catch_warnings():
        # The model's notes say the same, and the page shows those.
        warnings.simplefilter("ignore")
        return Model.of(api.train(samples, effort=effort, seed=seed), classes)
