"""Faces turned upright and brought to one size by their landmarks."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.methods.faces.crop import BOX, FaceCrop
from eyespot.methods.faces.descent import pose_of
from eyespot.methods.faces.landmarks import LandmarkModel, face_detector, squares_of, view_by

REAL = 0.5
"""The confidence above which landmarks are taken to sit on a face."""
# From this confidence of the detector, the second one is enough for the landmarks. Both were set
# after a composed film, in which the landmark model gave about 0.3 to good fits on a dark face.
_SURELY_DETECTED = 0.9
_PLAUSIBLE = 0.1

# The face's share of a tight crop's size, for two first guesses.
_TIGHT = (1.1, 0.8)
_THUMBNAIL = 128
_LEAST_SIDE = 16
_MOST_OBLONG = 1.7
# Faces under this share of a photo's size are passers-by.
_LEAST_SHARE = 0.03


class Face(NamedTuple):
    """An aligned view, its landmarks within that view, and the probability that it is a face."""

    view: FaceCrop
    points: np.ndarray
    confidence: float

    @property
    def size(self) -> float:
        """The side of its square in the picture."""
        return abs(self.view.step) * BOX


class _Fit(NamedTuple):
    """Landmarks in the picture."""

    points: np.ndarray
    confidence: float


def align(pixels: np.ndarray, middle: complex, side: complex, model: LandmarkModel) -> Face:
    """Align the face in or near a square."""
    return _face(pixels, _fit(pixels, middle, side, model))


def align_all(pixels: np.ndarray, found: Detections, model: LandmarkModel) -> list[Face]:
    return [align(pixels, *square, model) for square in squares_of(found)]


def confirmed(found: Detections, faces: Sequence[Face]) -> np.ndarray:
    """Which of the detections are faces that can be described, given their `align_all`."""
    return np.array([face.confidence for face in faces]) > _least_confidence(found)


def _least_confidence(found: Detections) -> np.ndarray:
    """What the landmarks of each detection need."""
    return np.where(found.confidence >= _SURELY_DETECTED, _PLAUSIBLE, REAL)


def subjects(pixels: np.ndarray, model: LandmarkModel) -> Iterator[Face]:
    """The faces of an ordinary photo or the one face of a tight crop, largest first.

    Each is aligned only when it is asked for.
    """
    return (_face(pixels, fit) for fit in _fit_subjects(pixels, model))


def _fit_subjects(pixels: np.ndarray, model: LandmarkModel) -> Iterator[_Fit]:
    height, width = pixels.shape[:2]
    size, middle = math.sqrt(width * height), complex(width, height) / 2
    if min(width, height) < _LEAST_SIDE:
        return
    shares = _TIGHT if max(width, height) <= _MOST_OBLONG * min(width, height) else ()
    guesses = (_fit(pixels, middle, share * size, model) for share in shares)
    # A small picture that a face plainly fills needs no search.
    tried = list(islice(guesses, size <= _THUMBNAIL))
    if tried and tried[0].confidence > 0.99 and abs(pose_of(tried[0].points)[1]) * BOX > 0.7 * size:
        yield tried[0]
        return
    least = _LEAST_SHARE * size if _LEAST_SHARE * size > 2 * _LEAST_SIDE else None
    found, seen = face_detector().detect(pixels, min_size=least), False
    found = found[np.argsort(-found.size, kind="stable")]
    for square, needed in zip(squares_of(found), _least_confidence(found), strict=True):
        if (fit := _fit(pixels, *square, model)).confidence > needed:
            seen = True
            yield fit
    if shares and not seen:
        best = max([*tried, *guesses], key=lambda fit: fit.confidence)
        if best.confidence > REAL:
            yield best


def _fit(pixels: np.ndarray, middle: complex, side: complex, model: LandmarkModel) -> _Fit:
    return _Fit(*model.locate(pixels, middle, side))


def _face(pixels: np.ndarray, fit: _Fit) -> Face:
    view = view_by(pixels, fit.points)
    return Face(view, view.from_picture(fit.points), fit.confidence)
