"""Faces turned upright and brought to one size by their landmarks."""

import math
from itertools import islice
from typing import NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.faces import landmarks
from eyespot.faces.view import BOX, View, view_of

# The face's share of a tight crop's size, for two first guesses.
_TIGHT = (1.1, 0.8)
_THUMBNAIL = 128
_LEAST_SIDE = 16
_MOST_OBLONG = 1.7
# Faces under this share of a photo's size are passers-by.
_LEAST_SHARE = 0.03


class Face(NamedTuple):
    """An aligned view, its landmarks within that view, and the probability that it is a face."""

    view: View
    points: np.ndarray
    confidence: float

    @property
    def size(self) -> float:
        """The side of its square in the picture."""
        return abs(self.view.step) * BOX


def align(pixels: np.ndarray, middle: complex, side: complex) -> Face:
    """Align the face in or near a square; a second fit mends what a poor square spoilt."""
    model = landmarks.built_in()
    points, _ = model.fit(view_of(pixels, middle, side))
    points, confidence = model.fit(_view_by(pixels, points))
    view = _view_by(pixels, points)
    return Face(view, view.from_picture(points), confidence)


def _view_by(pixels: np.ndarray, points: np.ndarray) -> View:
    middle, step = landmarks.pose_of(points)
    return view_of(pixels, middle, step * BOX)


def align_all(pixels: np.ndarray, found: Detections) -> list[Face]:
    return [align(pixels, *square) for square in landmarks.squares_of(found)]


def subjects(pixels: np.ndarray) -> list[Face]:
    """The faces of an ordinary photo or the one face of a tight crop, largest first."""
    height, width = pixels.shape[:2]
    size = math.sqrt(width * height)
    if min(width, height) < _LEAST_SIDE:
        return []
    shares = _TIGHT if max(width, height) <= _MOST_OBLONG * min(width, height) else ()
    guesses = (align(pixels, complex(width, height) / 2, share * size) for share in shares)
    # A small picture that a face plainly fills needs no search.
    tried = list(islice(guesses, size <= _THUMBNAIL))
    if tried and tried[0].confidence > 0.99 and tried[0].size > 0.7 * size:
        return tried
    least = _LEAST_SHARE * size if _LEAST_SHARE * size > 2 * _LEAST_SIDE else None
    found = landmarks.face_detector().detect(pixels, min_size=least)
    faces = [face for face in align_all(pixels, found) if face.confidence > 0.5]
    if not faces and shares:
        best = max([*tried, *guesses], key=lambda face: face.confidence)
        faces = [best] if best.confidence > 0.5 else []
    return sorted(faces, key=lambda face: -face.size)
