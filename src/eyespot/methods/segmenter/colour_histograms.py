"""Class-conditional colour histograms in a chosen space (Jones and Rehg 2002)."""

from collections.abc import Callable
from functools import cache

import numpy as np

from eyespot.ops.colour_bins import bin_colours

_SIDE = 32
_BLUR = 0.5
# A colour that neither class has shown counts against the class, by this ratio.
_UNSEEN, _UNSEEN_RATIO = 2e-6, 0.2


def _hue(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> np.ndarray:
    return np.arctan2(3**0.5 * (green - blue), 2 * red - green - blue) / (2 * np.pi) % 1


def _saturation(*colour: np.ndarray) -> np.ndarray:
    return 1 - np.min(colour, 0) / np.max(colour, 0)


# Each space's axes, from 0 to 1, for colours from 0 to 1.
SPACES: dict[str, Callable[..., tuple[np.ndarray, ...]]] = {
    "rgb": lambda r, g, b: (r, g, b),
    "hue": lambda r, g, b: (_hue(r, g, b),),
    "hue-saturation": lambda r, g, b: (_hue(r, g, b), _saturation(r, g, b)),
    "hsv": lambda r, g, b: (_hue(r, g, b), _saturation(r, g, b), np.max((r, g, b), 0)),
    "rg": lambda r, g, b: (r / (r + g + b), g / (r + g + b)),
    "cbcr": lambda r, g, b: (
        0.5 - 0.168736 * r - 0.331264 * g + 0.5 * b,
        0.5 + 0.5 * r - 0.418688 * g - 0.081312 * b,
    ),
}


@cache
def _places(space: str) -> tuple[np.ndarray, tuple[int, ...], tuple[str, ...]]:
    """The bin of each cell of the RGB cube, the histogram's shape, and how its axes end."""
    colours = (bin_colours().T + 0.5) / 256
    axes = np.minimum(np.array(SPACES[space](*colours)) * _SIDE, _SIDE - 1).astype(int)
    shape, ends = (_SIDE,) * len(axes), ["reflect"] * len(axes)
    if space.startswith("h"):
        ends[0] = "wrap"
    if space == "hue":
        # Greys have no hue. They get a bin of their own, which the blur leaves alone.
        return np.where(np.ptp(colours, axis=0) < 0.05, _SIDE, axes[0]), shape, tuple(ends)
    return np.ravel_multi_index(tuple(axes), shape), shape, tuple(ends)


def log_likelihood_ratio(counts: np.ndarray, space: str) -> np.ndarray:
    """log P(colour | class) / P(colour | rest) for each cell of the RGB cube.

    `counts` is (2, BINS): the weight of each cell outside the class, then inside it.
    """
    from scipy.ndimage import gaussian_filter

    places, shape, ends = _places(space)
    size, densities = np.prod(shape), []
    for weights in counts:
        density = np.bincount(places, weights / weights.sum(), size + 1)
        density[:size] = gaussian_filter(density[:size].reshape(shape), _BLUR, mode=ends).ravel()
        densities.append(density[places])
    outside, inside = densities
    return np.log((inside + _UNSEEN * _UNSEEN_RATIO) / (outside + _UNSEEN)).astype(np.float32)
