"""Turk and Pentland (1991): the nearest enrolled face, along the principal components of all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eyespot._native.threads import serial_libraries
from eyespot.errors import InputError, TrainingError
from eyespot.faces.alignment import Face
from eyespot.faces.calibration import Calibration, calibrate, check_false_accepts
from eyespot.faces.classifier import FaceClassifier
from eyespot.faces.enrolment import Pictures, enrol
from eyespot.faces.landmarks import built_in_landmarks
from eyespot.io.images import ImageLike, as_pixels
from eyespot.ops.products import dot_rows
from eyespot.ops.resize import shrink
from eyespot.storage import require, require_array

MAX_PICTURES = 10_000
HEIGHT, WIDTH = 40, 32
_PART = np.s_[17:87, 28:84]


@dataclass(frozen=True)
class ClassifierSettings:
    """At most `components` eigenfaces; `false_accepts` is the share of strangers given a name."""

    components: int = 80
    false_accepts: float = 0.1

    def __post_init__(self) -> None:
        check_false_accepts(self.false_accepts)
        if self.components < 1:
            raise InputError(f"components must be at least 1, not {self.components}.")


def portrait(face: Face) -> np.ndarray:
    """The aligned face from hairline to chin, as a vector with mean 0 and deviation 1.

    Its mirror image is added, which cancels much of side light and of a turned head.
    """
    grey = shrink(face.view.grey[_PART], WIDTH, HEIGHT).astype(np.float32)
    grey = (grey + grey[:, ::-1]).ravel()
    return np.asarray((grey - grey.mean()) / (grey.std() + 1e-3))


@dataclass(frozen=True, eq=False, kw_only=True)
class Eigenfaces(FaceClassifier, kind="eigenfaces"):
    """The mean face, the basis, and each enrolled face's place in it.

    Attributes:
        mean, basis: (HEIGHT, WIDTH) and (components, HEIGHT, WIDTH), orthonormal.
        deviations: (components,) the enrolled faces' spread along each eigenface.
        gallery, labels: (N, components) their projections, and (N,) whose they are, in order.
    """

    mean: np.ndarray
    basis: np.ndarray
    deviations: np.ndarray
    gallery: np.ndarray
    labels: np.ndarray
    calibration: Calibration

    def __post_init__(self) -> None:
        super().__post_init__()
        require_array(self.mean, "mean", np.float32, (HEIGHT, WIDTH))
        require_array(self.basis, "basis", np.float32, (None, HEIGHT, WIDTH))
        require_array(self.deviations, "deviations", np.float32, (len(self.basis),))
        require_array(self.gallery, "gallery", np.float32, (None, len(self.basis)))
        require_array(
            self.labels, "labels", np.int64, (len(self.gallery),), below=len(self.class_names)
        )
        require(self.gallery.size and (self.deviations > 0).all(), "the basis is empty")
        require((np.diff(self.labels) >= 0).all(), "the faces are out of order")
        require(isinstance(self.calibration, Calibration), "the calibration is missing")

    def project(self, image: ImageLike, *, bgr: bool = False) -> np.ndarray:
        """The weight of each eigenface in the picture's largest face."""
        if not (face := self.subject(as_pixels(image, bgr=bgr))):
            raise InputError("The picture shows no face.")
        return self.weigh(face)

    def weigh(self, face: Face) -> np.ndarray:
        return dot_rows(self.basis.reshape(len(self.basis), -1), portrait(face) - self.mean.ravel())

    def reconstruct(self, weights: np.ndarray) -> np.ndarray:
        """The (HEIGHT, WIDTH) face with these weights for the first eigenfaces, as `portrait`."""
        return np.asarray(self.mean + np.einsum("k,kyx->yx", weights, self.basis[: len(weights)]))

    def judge(self, face: Face) -> np.ndarray:
        return self.calibration.probabilities(self._enrolled.scores(self.weigh(face)[None])[0])

    @cached_property
    def _enrolled(self) -> "_Enrolled":
        return _Enrolled(self.gallery, self.labels, self.deviations, len(self.class_names))


class _Enrolled:
    """Faces are compared by their cosine, in which the first eigenfaces (light) count less."""

    def __init__(
        self, gallery: np.ndarray, labels: np.ndarray, deviations: np.ndarray, people: int
    ) -> None:
        self._gains, self._people = deviations**-0.5, people
        self._present, self._starts = np.unique(labels, return_index=True)
        faces = _units(gallery * self._gains)
        self._rows = np.r_[faces, _units(np.add.reduceat(faces, self._starts))]
        self._count = len(faces)

    def scores(self, tried: np.ndarray) -> np.ndarray:
        """(N, people) the mean of the cosines with a person's nearest face and their mean face."""
        cosines = np.einsum("ik,jk", _units(tried * self._gains), self._rows)
        nearest = np.maximum.reduceat(cosines[:, : self._count], self._starts, 1)
        scores = np.full((len(tried), self._people), -1.0, np.float32)
        scores[:, self._present] = (nearest + cosines[:, self._count :]) / 2
        return scores


def _units(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / np.sqrt(np.einsum("ik,ik->i", rows, rows) + 1e-18)[:, None])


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
        enrolled = _Enrolled(places[known], labels[known], deviations, len(pictures))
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
