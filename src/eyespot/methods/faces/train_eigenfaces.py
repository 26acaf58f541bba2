"""Enrolling people for the eigenfaces classifier."""

from dataclasses import dataclass

import numpy as np

from eyespot._native.threads import serial_libraries
from eyespot.errors import InputError, TrainingError
from eyespot.methods.faces.calibration import calibrate, check_false_accepts
from eyespot.methods.faces.eigenfaces import HEIGHT, WIDTH, Eigenfaces, Enrolled, portrait
from eyespot.methods.faces.enrolment import Pictures, enrol
from eyespot.methods.faces.landmarks import built_in_landmarks

MAX_PICTURES = 10_000


@dataclass(frozen=True)
class ClassifierSettings:
    """At most `components` eigenfaces; `false_accepts` is the share of strangers given a name."""

    components: int = 80
    false_accepts: float = 0.1

    def __post_init__(self) -> None:
        check_false_accepts(self.false_accepts)
        if self.components < 1:
            raise InputError(f"components must be at least 1, not {self.components}.")


def _principal(faces: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean, basis and deviations, from the smaller of the two matrices of products.

    Portraits are symmetric, so their left halves say everything.
    """
    mean = faces.mean(0)
    left = (faces - mean).reshape(-1, HEIGHT, WIDTH)[..., : WIDTH // 2]
    centred = left.reshape(len(faces), -1).astype(float) * 2**0.5
    few = len(faces) < centred.shape[1]
    values, vectors = np.linalg.eigh(centred @ centred.T if few else centred.T @ centred)
    kept = np.flatnonzero(values > 1e-4)[::-1][:count]
    sizes, basis = np.sqrt(values[kept]), vectors[:, kept].T
    half = (basis @ centred / sizes[:, None] if few else basis).reshape(-1, HEIGHT, WIDTH // 2)
    basis = np.concatenate([half, half[..., ::-1]], 2).reshape(-1, HEIGHT * WIDTH) / 2**0.5
    return mean, np.ascontiguousarray(basis, "f"), (sizes / len(faces) ** 0.5).astype("f")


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
