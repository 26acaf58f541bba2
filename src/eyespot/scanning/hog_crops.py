"""What the refiners that describe candidates by HOG share."""

import math

import numpy as np

from eyespot._native.threads import in_strips
from eyespot.features.base import ImageFeatures
from eyespot.features.hog import Hog
from eyespot.ops.octaves import Octaves
from eyespot.scanning.scorer import Window

_COST = 12
"""Of a pixel that is cut out and described, over that of one made grey."""


def describe(hog: Hog, window: Window, octaves: Octaves, regions: np.ndarray) -> np.ndarray:
    """The flat HOG of each region, whichever features the picture was scanned with."""
    source = ImageFeatures(hog, octaves[0])
    source.octaves = octaves

    def describe_some(start: int, end: int) -> np.ndarray:
        return source.windows(regions[start:end], window.rows, window.columns)

    pixels = len(regions) * math.prod(hog.tile_size(window.rows, window.columns))
    strips = in_strips(describe_some, len(regions), _COST * pixels)
    return np.concatenate(strips).reshape(len(regions), -1)
