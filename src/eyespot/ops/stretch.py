"""A whole picture at one fixed size, whatever its own."""

import numpy as np

from eyespot.ops.grey import to_planes
from eyespot.ops.resize import resize, shrink


def stretched_planes(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """(1 or 3, height, width) from grey or RGB bytes. Long sides are averaged, not sampled."""
    if pixels.shape[0] > height or pixels.shape[1] > width:
        pixels = shrink(pixels, min(width, pixels.shape[1]), min(height, pixels.shape[0]))
    planes = to_planes(pixels)
    return planes if planes.shape[1:] == (height, width) else resize(planes, width, height)
