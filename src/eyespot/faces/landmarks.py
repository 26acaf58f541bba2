"""Five facial landmarks by supervised descent (Xiong and De la Torre 2013).

Each stage describes patches around the present guess and moves it by a linear map. There is a map
for faces turned left, one for frontal faces and one for faces turned right.
"""

import cmath
import math
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from eyespot import storage
from eyespot.detections import Detections
from eyespot.detector import Detector
from eyespot.errors import InputError
from eyespot.faces.view import MIDDLE, SIDE, View, view_of
from eyespot.features.patches import GROUP, VALUES, Mipmap, describe_patches
from eyespot.io.images import ImageLike, as_pixels
from eyespot.ops.products import dot_rows
from eyespot.storage import Stored, require, require_array

NAMES = ("left eye", "right eye", "nose", "left mouth corner", "right mouth corner")
"""Left and right are the viewer's."""
MIRRORED = [1, 0, 2, 4, 3]
MEAN = MIDDLE + np.array([-10.5 - 6.8j, 10.5 - 6.8j, 5.9j, -9.1 + 15.9j, 9.1 + 15.9j])
"""Where the points of an average face lie in its view."""
FEATURES = VALUES * GROUP
TURNS = 3

MODELS = Path(__file__).parents[1] / "models"
_CENTRED = MEAN - MEAN.mean()
_POSE = _CENTRED.conj() / np.vdot(_CENTRED, _CENTRED)
# Three patches on each point and one on the whole face, then the pose and the nose's offset.
_READINGS = np.vstack([*[np.eye(5)] * 3, np.full(5, 0.2), _POSE, [-0.25, -0.25, 1, -0.25, -0.25]])
_TURNED = 2.2


def pose_of(points: np.ndarray) -> tuple[complex, complex]:
    """The place of the view's middle and the step that best carry `MEAN` to these points."""
    step = complex((points * _POSE).sum())
    return complex(points.mean()) + step * (MIDDLE - complex(MEAN.mean())), step


def read_shape(
    levels: Mipmap, points: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, complex, int]:
    """The features at a guess, the guess's scale and angle, and which way it is turned."""
    readings = _READINGS.dot(points)
    pose, nose = readings[GROUP:].tolist()
    # A guess that has collapsed or exploded is read at a sensible size.
    pose = cmath.rect(min(max(abs(pose), 0.4), 2.5), cmath.phase(pose))
    features = describe_patches(levels, readings[:GROUP], pose * steps).ravel()
    yaw = (nose / pose).real
    return features, pose, (yaw > -_TURNED) + (yaw > _TURNED)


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
    def _weights(self) -> np.ndarray:
        return self.weights.astype(np.float32)

    def fit(self, view: View, start: np.ndarray = MEAN) -> tuple[np.ndarray, float]:
        """The five points in the picture, and the probability that they sit on a face."""
        points = start
        for steps, weights, offsets in zip(self.steps, self._weights, self.offsets, strict=True):
            features, pose, turn = read_shape(view.levels, points, steps)
            points = points + (dot_rows(weights[turn], features) + offsets[turn]).view("F") * pose
        log_odds = float(dot_rows(self.judge_weights, features)[0]) + self.judge_offset
        return view.to_picture(points), (1 + math.tanh(log_odds / 2)) / 2


@cache
def built_in() -> LandmarkModel:
    return storage.load(MODELS / "landmarks.safetensors", LandmarkModel)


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
    pixels = as_pixels(image, bgr=bgr)
    if faces is None:
        faces = face_detector().detect(pixels)
    elif not isinstance(faces, Detections):
        faces = Detections(faces, class_name="face")
    keypoints = np.empty((len(faces), len(NAMES), 3), np.float32)
    for row, square in zip(keypoints, squares_of(faces), strict=True):
        points, row[:, 2] = built_in().fit(view_of(pixels, *square))
        row[:, 0], row[:, 1] = points.real, points.imag
    return faces.replace(keypoints=keypoints)


@cache
def face_detector() -> Detector:
    return storage.load(MODELS / "face.safetensors", Detector)
