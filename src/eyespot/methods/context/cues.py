"""What surrounds a detection: where it stands, how large it is there, and what else was found."""

import numpy as np

from eyespot.detections import Detections
from eyespot.ops.boxes import areas, intersections, sides
from eyespot.ops.suppress import top_k

_PLACES = 6
"""Soft spots along each side of the picture."""
_NEIGHBOURS = 40
_OWN_CUES = 15
_EDGE_REACH = 0.15, 0.6
"""In a box's own sides. Labels often start only once an object is well inside the picture."""


def cue_count(classes: int) -> int:
    return _OWN_CUES + classes + _PLACES**2


def standing(boxes: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Each box's foot as (N, 3) x, y and 1, and its height, all as shares of the picture."""
    feet = np.c_[boxes[:, ::2].mean(1) / size[0], boxes[:, 3] / size[1], np.ones(len(boxes))]
    return feet, np.maximum(sides(boxes)[:, 1], 1) / size[1]


def fit_ground(feet: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """On level ground, an object's height is a linear function of where it stands."""
    scaled = feet / heights[:, None]
    ground: np.ndarray = np.linalg.lstsq(scaled, np.ones(len(feet)), 1e-3)[0]
    return ground


def misfits(found: Detections, size: tuple[int, int], grounds: np.ndarray) -> np.ndarray:
    """The log of each box's height over that which its class's ground predicts."""
    feet, heights = standing(found.xyxy.astype(float), size)
    expected = np.maximum((feet * grounds[found.class_id]).sum(1), heights / 8)
    return np.log(heights / expected).clip(-1.5, 1.5)


def place_cues(feet: np.ndarray) -> np.ndarray:
    """How near each foot is to each of a grid of spots."""
    spots = np.exp(-((feet[:, :2, None] * _PLACES - 0.5 - np.arange(_PLACES)) ** 2))
    return (spots[:, 0, :, None] * spots[:, 1, None]).reshape(len(feet), -1)


def cues(found: Detections, size: tuple[int, int], grounds: np.ndarray) -> np.ndarray:
    """(N, `cue_count`), the log odds first, for a `fit_ground` of each class."""
    confidence, boxes = found.confidence.clip(1e-15, 1 - 1e-15), found.xyxy.astype(float)
    feet, heights = standing(boxes, size)
    misfit = misfits(found, size, grounds)
    margins = np.minimum(boxes[:, :2], size - boxes[:, 2:]).clip(0) / sides(boxes).clip(1)
    best = top_k(confidence, _NEIGHBOURS)
    weights = confidence[best] * (best != np.arange(len(found))[:, None])
    stronger = weights * (confidence[best] > confidence[:, None])
    shared, area = intersections(boxes, boxes[best]), areas(boxes) + 1e-9
    peers = weights * (found.class_id[best] == found.class_id[:, None])
    peers /= peers.sum(1, keepdims=True) + 0.5
    unlike = abs(np.log(heights[:, None] / heights[best])).clip(max=1.5)
    unlevel = (abs(feet[:, 1:2] - feet[best, 1]) / heights[:, None]).clip(max=2)
    own = (
        np.log(confidence / (1 - confidence)),
        *(misfit, abs(misfit), misfit**2, np.log(heights), feet[:, 1]),
        (stronger * shared / area[:, None]).max(1),
        (stronger * shared / area[best]).max(1),
        (weights * shared / area[:, None]).max(1),
        *((peers * apart).sum(1) for apart in (unlike, unlevel)),
        *(np.exp(-margins / reach) for reach in _EDGE_REACH),
    )
    present = [(weights * (found.class_id[best] == n)).max(1) for n in range(len(grounds))]
    return np.column_stack([*own, *present, place_cues(feet)])
