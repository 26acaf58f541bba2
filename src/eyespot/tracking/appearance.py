"""What an object looks like, as far as it takes to tell it from its neighbours in one video."""

import numpy as np

from eyespot.ops.boxes import centres, sides

_BANDS, _ROWS, _COLUMNS = 4, 6, 8
# The share of a box's width and height that is read; the rest is mostly background.
_CORE = 0.4, 0.8


def describe(pixels: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """(N, bands, 3) the median colour of each band across the middle of each box."""
    middles, extents = centres(xyxy), sides(xyxy) * _CORE
    x, y = (
        (middles[:, axis, None] + extents[:, axis, None] * np.linspace(-0.5, 0.5, count))
        .clip(0, pixels.shape[1 - axis] - 1)
        .astype(np.intp)
        for axis, count in enumerate((_COLUMNS, _BANDS * _ROWS))
    )
    pixels = np.atleast_3d(pixels)
    shape = len(xyxy), _BANDS, _ROWS * _COLUMNS, pixels.shape[2]
    colours = np.median(pixels[y[:, :, None], x[:, None]].reshape(shape), 2)
    return np.broadcast_to(colours, (len(xyxy), _BANDS, 3))


def difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The mean difference of two descriptions, in grey levels."""
    return np.asarray(np.abs(a - b).mean((-2, -1)))
