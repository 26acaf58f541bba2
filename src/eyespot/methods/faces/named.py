"""A classifier of faces as a detector, so that named faces are drawn, cut out and tracked."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eyespot.classifier import UNKNOWN, Classifier
from eyespot.detections import Detections
from eyespot.detector import Detector, SearchOptions
from eyespot.storage import require


@dataclass(frozen=True, eq=False, kw_only=True)
class NamedFaces(Detector, kind="named-faces"):
    """Each face that `faces` is sure of, with the class and confidence of its name.

    The last class is "unknown".

    Attributes:
        weighted: the confidence is that of the name times that of the face.
    """

    faces: Detector
    classifier: Classifier
    weighted: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(hasattr(self.classifier, "name_faces"), "the classifier is not one of faces")
        names = (*self.classifier.class_names, UNKNOWN)
        require(self.class_names == names, "the classes do not agree")

    def reduction(
        self, size: tuple[int, int], search: SearchOptions
    ) -> tuple[float, SearchOptions]:
        return 1.0, self.faces.reduction(size, search)[1]  # Naming needs more detail than finding.

    def find(self, pixels: np.ndarray, search: SearchOptions) -> Detections:
        classifier: Any = self.classifier
        found = self.faces.find(pixels, search)
        found = found[found.reaches(self.faces.thresholds)].best_first()
        found = found.clipped(*pixels.shape[1::-1])
        each = [classifier.name_faces(pixels, face) for face in found]
        named = Detections.concatenate(each or [found])
        if self.weighted:
            named = named.replace(confidence=named.confidence * found.confidence)
        return named.replace(class_id=named.class_id % len(self.class_names))
