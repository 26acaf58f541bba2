"""The arguments of OpenCV's `HOGDescriptor`, and their checks."""

import math
from typing import Any, NamedTuple

from eyespot.errors import InputError
from eyespot.features.hog_blocks import Pair

MAX_SIDE = 4096
"""The most pixels in a window's side, a stride or a padding."""
MAX_BINS = 360

SIZES = ("winSize", "blockSize", "blockStride", "cellSize")


class HogSettings(NamedTuple):
    winSize: Pair
    blockSize: Pair
    blockStride: Pair
    cellSize: Pair
    nbins: int
    derivAperture: int = 1
    winSigma: float = -1.0
    histogramNormType: int = 0
    L2HysThreshold: float = 0.2
    gammaCorrection: bool = False
    nlevels: int = 64
    signedGradient: bool = False


DEFAULT = HogSettings((64, 128), (16, 16), (8, 8), (8, 8), 9, gammaCorrection=True)


def as_pair(value: Any, name: str, least: int = 1) -> Pair:
    try:
        width, height = map(int, value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a width and a height, not {value!r}.") from None
    if not (least <= width <= MAX_SIDE and least <= height <= MAX_SIDE):
        raise InputError(f"{name} must lie in {max(least, 0)}..{MAX_SIDE}, not {(width, height)}.")
    return width, height


def checked(given: HogSettings) -> HogSettings:
    sizes = [as_pair(value, name) for name, value in zip(SIZES, given, strict=False)]
    kinds = list(HogSettings.__annotations__.values())[4:]
    settings = HogSettings._make([*sizes, *(k(v) for k, v in zip(kinds, given[4:], strict=True))])
    for window, block, stride, cell in zip(*sizes, strict=True):
        if block % cell or block > window or (window - block) % stride:
            raise InputError(
                "Whole cells must fill a block, and blocks at their stride must fill the window: "
                + ", ".join(f"{name} is {size}" for name, size in zip(SIZES, sizes, strict=True))
            )
    if not 1 <= settings.nbins <= MAX_BINS:
        raise InputError(f"nbins must lie in 1..{MAX_BINS}, not {settings.nbins}.")
    if not (settings.L2HysThreshold > 0 and math.isfinite(settings.winSigma)):
        raise InputError("L2HysThreshold must be above 0, and winSigma must be a number.")
    return settings
