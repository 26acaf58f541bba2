"""Enrolling people for the eigenfaces classifier."""

from dataclasses import dataclass

import numpy as np

from eyespot._fields import Count
from eyespot._native.threads import serial_libraries
from eyespot.errors import TrainingError
from eyespot.learn.linear import principal_axes
from eyespot.methods.faces.calibration import FalseAccepts, calibrate
from eyespot.methods.faces.eigenfaces import HEIGHT, WIDTH, Eigenfaces, Enrolled, portrait
from eyespot.methods.faces.enrolment import Pictures, enrol
from eyespot.methods.faces.landmarks import built_in_landmarks

MAX_PICTURES = 10_000
_LEAST_DEVIATION = 1e-3
"""An axis with less holds only rounding errors."""


@dataclass(frozen=True)
class ClassifierSettings:
    """The options of `eigenfaces`.

    Attributes:
        components: the most eigenfaces to keep.
        false_accepts: the share of strangers who may be given a name.
    """

    components: Count = 80
    false_accepts: FalseAccepts = 0.1


def _principal(faces: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean, basis and deviations. Portraits are symmetric, so their left halves say everything."""
    mean = faces.mean(0)
    left = (faces - mean).reshape(-1, HEIGHT, WIDTH)[..., : WIDTH // 2]
    axes, deviations = principal_axes(left.reshape(len(faces), -1) * 2**0.5, count)
    varying = deviations > _LEAST_DEVIATION
    half = axes[varying].reshape(-1, HEIGHT, WIDTH // 2)
    basis = np.concatenate([half, half[..., ::-1]], 2).reshape(-1, HEIGHT * WIDTH) / 2**0.5
    return mean, np.ascontiguousarray(basis, "f"), deviations[varying].astype("f")


def train_classifier(pictures: Pictures, settings: ClassifierSettings, seed: int) -> Eigenfaces:
    faces, labels = enrol(pictures, portrait, limit=MAX_PICTURES)

    def score(known: np.ndarray, tried: np.ndarray) -> np.ndarray:
        # Cosines fall as the basis comes near to spanning the photos, so a fold's basis is as
        # far from that as the whole one is.
        count = max(round(settings.components * len(known) / len(faces)), 1)
        mean, basis, deviations = _principal(faces[known], count)
        places = (faces - mean) @ basis.T
        enrolled = Enrolled(places[known], labels[known], deviations, len(pictures))
        return enrolled.scores(places[tried])

    with serial_libraries():
        mean, basis, deviations = _principal(faces, settings.components)
        if len(pictures) < 3 or len(basis) < min(settings.components, 5):
            raise TrainingError(
                "Eigenfaces need at least three people and six different photos. "
                "The method 'faces' works from one."
            )
        return Eigenfaces(
            method="eigenfaces",
            class_names=tuple(pictures),
            landmarks=built_in_landmarks(),
            mean=mean.reshape(HEIGHT, WIDTH),
            basis=basis.reshape(-1, HEIGHT, WIDTH),
            deviations=deviations,
            gallery=(faces - mean) @ basis.T,
            labels=labels,
            calibration=calibrate(score, labels, settings.false_accepts, seed),
        )
