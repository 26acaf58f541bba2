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
    """

    faces: Detector
    classifier: Classifier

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
        named: Detections = classifier.name_faces(pixels, self.faces.detect(pixels, **vars(search)))
        return named.replace(class_id=named.class_id % len(self.class_names))
