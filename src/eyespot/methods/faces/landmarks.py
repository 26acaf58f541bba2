"""Five facial landmarks: the eyes, the nose and the corners of the mouth."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from eyespot import storage
from eyespot.detections import Detections
from eyespot.detector import Detector
from eyespot.errors import InputError
from eyespot.io.images import ImageLike, as_pixels
from eyespot.io.pages import check_single
from eyespot.learn.linear import sigmoid
from eyespot.methods.faces.crop import BOX, SIDE, FaceCrop, crop_of
from eyespot.methods.faces.descent import FEATURES, MEAN, TURNS, Stages, descend, pose_of
from eyespot.methods.faces.patches import GROUP
from eyespot.models import built_in
from eyespot.storage import Stored, require, require_array


@dataclass(frozen=True, eq=False)
class LandmarkModel(Stored, kind="landmarks"):
    """The stages, and a logistic regression that judges the last stage's features.

    Attributes:
        steps: (stages, GROUP) the size of each patch's samples, in pixels of the view.
        weights, offsets: (stages, TURNS, 10, FEATURES) and (stages, TURNS, 10).
    """

    steps: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    judge_weights: np.ndarray
    judge_offset: float
    method: str = "faces"

    def __post_init__(self) -> None:
        require_array(self.steps, "steps", np.float32, (None, GROUP))
        require(len(self.steps), "there are no stages")
        require_array(self.weights, "weights", np.float16, (len(self.steps), TURNS, 10, FEATURES))
        require_array(self.offsets, "offsets", np.float32, (len(self.steps), TURNS, 10))
        require_array(self.judge_weights, "judge_weights", np.float32, (1, FEATURES))

    @cached_property
    def _stages(self) -> Stages:
        weights = self.weights.astype(np.float32).ravel()
        return Stages(self.steps, weights, self.offsets.ravel(), self.judge_weights.ravel())

    def fit(self, view: FaceCrop) -> tuple[np.ndarray, float]:
        """The five points in the picture, and the probability that they sit on a face."""
        points, judged = descend(view.levels, self._stages)
        return view.to_picture(points), float(sigmoid(np.array(judged + self.judge_offset)))

    def locate(
        self, pixels: np.ndarray, middle: complex, side: complex
    ) -> tuple[np.ndarray, float]:
        """`fit`, in or near a square of a picture. A second fit mends what a poor square spoilt."""
        points, _ = self.fit(crop_of(pixels, middle, side))
        return self.fit(view_by(pixels, points))


def view_by(pixels: np.ndarray, points: np.ndarray) -> FaceCrop:
    """The view in which these five points stand upright, at their usual size."""
    middle, step = pose_of(points)
    return crop_of(pixels, middle, step * BOX)


@cache
def built_in_landmarks() -> LandmarkModel:
    return storage.load(built_in("landmarks"), LandmarkModel)


def squares_of(faces: Detections) -> list[tuple[complex, complex]]:
    """Each face's middle and top edge, which follows its `angle` if it has one."""
    if faces.corners is not None:
        corners = faces.corners.astype(float).view(complex)[..., 0]
        return list(
            zip(corners.mean(1).tolist(), (corners[:, 1] - corners[:, 0]).tolist(), strict=True)
        )
    squares = []
    for left, top, right, bottom in faces.xyxy.tolist():
        if not (0 < right - left < SIDE**3 and 0 < bottom - top < SIDE**3):
            raise InputError(f"{[left, top, right, bottom]} is not left, top, right and bottom.")
        side = math.sqrt((right - left) * (bottom - top))
        squares.append((complex(left + right, top + bottom) / 2, complex(side)))
    return squares


def find_landmarks(
    image: ImageLike, faces: Detections | ArrayLike | None = None, *, bgr: bool = False
) -> Detections:
    """The faces with `keypoints`: both eyes, the nose and the corners of the mouth, left first.

    Args:
        faces: detections or (N, 4) boxes; by default, what the built-in `face` model finds.

    A keypoint's third value is the probability that the five really sit on a face.
    """
    check_single(image)
    pixels = as_pixels(image, bgr=bgr)
    if faces is None:
        faces = face_detector().detect(pixels)
    elif not isinstance(faces, Detections):
        faces = Detections(faces, class_name="face")
    keypoints = np.empty((len(faces), len(MEAN), 3), np.float32)
    for row, square in zip(keypoints, squares_of(faces), strict=True):
        points, row[:, 2] = built_in_landmarks().locate(pixels, *square)
        row[:, 0], row[:, 1] = points.real, points.imag
    return faces.replace(keypoints=keypoints)


@cache
def face_detector() -> Detector:
    return storage.load(built_in("face"), Detector)
