"""Enrolling people for the face recogniser."""

from dataclasses import dataclass

import numpy as np

from eyespot._native.threads import serial_libraries
from eyespot.methods.faces.calibration import FalseAccepts, calibrate
from eyespot.methods.faces.enrolment import Pictures, enrol
from eyespot.methods.faces.landmarks import built_in_landmarks
from eyespot.methods.faces.recogniser import FaceRecogniser
from eyespot.methods.faces.space import built_in_space
from eyespot.methods.faces.templates import own_likeness, stranger_scores, template_weights

MAX_PICTURES = 10_000


@dataclass(frozen=True)
class ClassifierSettings:
    """The options of `faces`.

    Attributes:
        false_accepts: the share of strangers who may be given a name.
    """

    false_accepts: FalseAccepts = 0.05


def train_classifier(pictures: Pictures, settings: ClassifierSettings, seed: int) -> FaceRecogniser:
    vectors, labels = enrol(pictures, built_in_space().embed, limit=MAX_PICTURES)

    def score(known: np.ndarray, tried: np.ndarray) -> np.ndarray:
        columns = products.take(known, 1)
        weights = template_weights(columns[known], labels[known], len(pictures))
        return np.asarray(columns[tried] @ weights)

    with serial_libraries():
        products = vectors @ vectors.T
        weights = template_weights(products, labels, len(pictures))
        usual = stranger_scores(weights, own_likeness(products, labels))
        return FaceRecogniser(
            method="faces",
            class_names=tuple(pictures),
            landmarks=built_in_landmarks(),
            space=built_in_space(),
            templates=weights.T @ vectors,
            calibration=calibrate(score, labels, settings.false_accepts, seed, usual),
        )
