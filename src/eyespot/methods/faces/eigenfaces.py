"""Turk and Pentland (1991): the nearest enrolled face, along the principal components of all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eyespot.errors import InputError
from eyespot.io.images import ImageLike, as_pixels
from eyespot.methods.faces.alignment import Face
from eyespot.methods.faces.calibration import OpenSetCalibration
from eyespot.methods.faces.classifier import FaceClassifier
from eyespot.ops.products import dot_rows
from eyespot.ops.resize import shrink
from eyespot.storage import require, require_array

HEIGHT, WIDTH = 40, 32
_PART = np.s_[17:87, 28:84]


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
    calibration: OpenSetCalibration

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
        require(isinstance(self.calibration, OpenSetCalibration), "the calibration is missing")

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
    def _enrolled(self) -> "Enrolled":
        return Enrolled(self.gallery, self.labels, self.deviations, len(self.class_names))


class Enrolled:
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
