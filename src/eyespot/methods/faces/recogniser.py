"""Who it is: gradient patches pinned to the landmarks, whitened, and a template per person."""

from dataclasses import dataclass, field

import numpy as np

from eyespot.methods.faces.alignment import Face
from eyespot.methods.faces.calibration import OpenSetCalibration
from eyespot.methods.faces.classifier import FaceClassifier
from eyespot.methods.faces.description import IDENTITY
from eyespot.methods.faces.space import FaceSpace
from eyespot.ops.products import dot_rows
from eyespot.storage import require, require_array


@dataclass(frozen=True, eq=False, kw_only=True)
class FaceRecogniser(FaceClassifier, kind="face-recogniser"):
    """A template per person, in the face space that is saved with it."""

    space: FaceSpace = field(repr=False)
    templates: np.ndarray
    calibration: OpenSetCalibration

    def __post_init__(self) -> None:
        super().__post_init__()
        shape = len(self.class_names), IDENTITY.length
        require_array(self.templates, "templates", np.float32, shape)
        require(isinstance(self.space, FaceSpace), "the face space is missing")
        require(isinstance(self.calibration, OpenSetCalibration), "the calibration is missing")

    def judge(self, face: Face) -> np.ndarray:
        return self.calibration.probabilities(dot_rows(self.templates, self.space.embed(face)))
