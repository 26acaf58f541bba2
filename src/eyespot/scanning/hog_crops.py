"""What the refiners that describe candidates by HOG share."""

import numpy as np

from eyespot.features.base import ImageFeatures
from eyespot.features.hog import Hog
from eyespot.ops.octaves import Octaves
from eyespot.ops.suppress import top_k
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Window


def top_candidates(pyramid: Pyramid, scores: np.ndarray, floor: float, weak: int) -> np.ndarray:
    """The rows above the floor, and the best `weak` others per 640x480 pixels; at least one."""
    count = int(np.count_nonzero(scores > floor)) + pyramid.allowance(weak)
    return top_k(scores, max(count, 1))


def describe(hog: Hog, window: Window, octaves: Octaves, regions: np.ndarray) -> np.ndarray:
    """The flat HOG of each region, whichever features the picture was scanned with."""
    source = ImageFeatures(hog, octaves[0])
    source.octaves = octaves
    return source.windows(regions, window.rows, window.columns).reshape(len(regions), -1)
