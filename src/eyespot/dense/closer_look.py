"""What the refiners that describe candidates by HOG share."""

import numpy as np

from eyespot.features.base import Source
from eyespot.features.hog import Hog
from eyespot.ops.octaves import Octaves
from eyespot.ops.suppress import leading
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Window


def worth_a_look(pyramid: Pyramid, scores: np.ndarray, floor: float, weak: int) -> np.ndarray:
    """The rows above the floor, and the best `weak` others per 640x480 pixels; at least one."""
    count = int(np.count_nonzero(scores > floor)) + pyramid.allowance(weak)
    return leading(scores, max(count, 1))


def describe(hog: Hog, window: Window, octaves: Octaves, regions: np.ndarray) -> np.ndarray:
    """The flat HOG of each region, whichever features the picture was scanned with."""
    source = Source(hog, octaves[0])
    source.octaves = octaves
    return source.windows(regions, window.rows, window.columns).reshape(len(regions), -1)
