"""Who it is: gradient patches pinned to the landmarks, whitened, and a template per person."""

from dataclasses import dataclass, field

import numpy as np

from eyespot._native.threads import serial_libraries
from eyespot.faces.alignment import Face
from eyespot.faces.calibration import Calibration, calibrate, check_false_accepts
from eyespot.faces.classifier import FaceClassifier
from eyespot.faces.description import IDENTITY
from eyespot.faces.enrolment import Pictures, enrol
from eyespot.faces.landmarks import built_in_landmarks
from eyespot.faces.space import FaceSpace, built_in_space
from eyespot.faces.templates import stranger_scores, template_weights
from eyespot.ops.products import dot_rows
from eyespot.storage import require, require_array

MAX_PICTURES = 10_000


@dataclass(frozen=True)
class ClassifierSettings:
    """`false_accepts` is the share of strangers who may be given a name."""

    false_accepts: float = 0.05

    def __post_init__(self) -> None:
        check_false_accepts(self.false_accepts)


@dataclass(frozen=True, eq=False, kw_only=True)
class FaceRecogniser(FaceClassifier, kind="face-recogniser"):
    """A template per person, in the face space that is saved with it."""

    space: FaceSpace = field(repr=False)
    templates: np.ndarray
    calibration: Calibration

    def __post_init__(self) -> None:
        super().__post_init__()
        shape = len(self.class_names), IDENTITY.length
        require_array(self.templates, "templates", np.float32, shape)
        require(isinstance(self.space, FaceSpace), "the face space is missing")
        require(isinstance(self.calibration, Calibration), "the calibration is missing")

    def judge(self, face: Face) -> np.ndarray:
        return self.calibration.probabilities(dot_rows(self.templates, self.space.embed(face)))


def train_classifier(pictures: Pictures, settings: ClassifierSettings, seed: int) -> FaceRecogniser:
    vectors, labels = enrol(pictures, built_in_space().embed, limit=MAX_PICTURES)

    def score(known: np.ndarray, tried: np.ndarray) -> np.ndarray:
        columns = products.take(known, 1)
        weights = template_weights(columns[known], labels[known], len(pictures))
        return np.asarray(columns[tried] @ weights)

    with serial_libraries():
        products = vectors @ vectors.T
        weights = template_weights(products, labels, len(pictures))
        usual = stranger_scores(weights)
        return FaceRecogniser(
            method="faces",
            class_names=tuple(pictures),
            landmarks=built_in_landmarks(),
            space=built_in_space(),
            templates=weights.T @ vectors,
            calibration=calibrate(score, labels, settings.false_accepts, seed, usual),
        )
