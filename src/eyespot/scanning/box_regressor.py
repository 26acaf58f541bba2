"""A window has one shape, and few places and sizes. A ridge regression moves its box's edges."""

from dataclasses import dataclass

import numpy as np

from eyespot.detections import Detections
from eyespot.features.hog import Hog
from eyespot.ops.boxes import around, centres, offset_by, sides
from eyespot.scanning.hog_crops import describe
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Refiner, top_candidates
from eyespot.scanning.scorer import Window
from eyespot.storage import require, require_array

_LONGEST_MOVE = 0.35
_WEAK = 16
"""How many candidates with a negative score are fitted, per 640x480 pixels."""


def box_regions(window: Window, boxes: np.ndarray) -> np.ndarray:
    span = window.columns / window.width, window.rows / window.height
    return around(centres(boxes), sides(boxes) * span)


@dataclass(frozen=True, eq=False)
class BoxRegressor(Refiner, kind="box-fit"):
    """Each row of `weights` gives one of the `offsets_to` an object, and ends with a bias."""

    class_id: int
    features: Hog
    window: Window
    weights: np.ndarray

    def __post_init__(self) -> None:
        parts = isinstance(self.features, Hog) and isinstance(self.window, Window)
        require(parts, "a part is missing")
        length = self.features.channels * self.window.rows * self.window.columns
        require_array(self.weights, "the box's regression", np.float32, (4, length + 1))

    def refine(self, pyramid: Pyramid, found: Detections) -> Detections:
        own = np.flatnonzero(found.class_id == self.class_id)
        if not len(own):
            return found
        own = own[top_candidates(found.confidence[own], pyramid.allowance(_WEAK))]
        boxes = found.xyxy.astype(float)
        regions = box_regions(self.window, boxes[own])
        rows = describe(self.features, self.window, pyramid.source.octaves, regions)
        offsets = np.einsum("nv,ev->ne", rows, self.weights[:, :-1]) + self.weights[:, -1]
        boxes[own] = offset_by(boxes[own], offsets, _LONGEST_MOVE)
        return found.replace(xyxy=boxes)
