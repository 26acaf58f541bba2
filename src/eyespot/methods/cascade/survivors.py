"""How far each window of one size gets through a cascade, for its figure."""

from typing import NamedTuple

import numpy as np

from eyespot.methods.cascade.cascade import Cascade
from eyespot.methods.cascade.multiscale import program_of
from eyespot.methods.cascade.scan import WindowGrid, scan
from eyespot.methods.cascade.scorer import CascadeScorer
from eyespot.ops.boxes import areas, centres
from eyespot.ops.warp import placing, warp

_MOST_WINDOWS_ACROSS = 14
"""Of a larger level, only a part is drawn."""


class Level(NamedTuple):
    """The picture at the scale where an object fills the window, and that `window`'s pixels."""

    grey: np.ndarray
    window: np.ndarray


def level_at(scorer: CascadeScorer, grey: np.ndarray, box: np.ndarray | None) -> Level:
    """For the object in `box` or, without one, for the picture's middle at a moderate scale."""
    shape, room = np.array(scorer.cascade.window), np.array(grey.shape[::-1])
    most = _MOST_WINDOWS_ACROSS * shape.max()
    if box is None:
        middle, step = room / 2, max(room.max() / most, 1.0)
    else:
        middle, step = centres(box[None])[0], float(areas(box[None])[0]) ** 0.5 / scorer.window.size
    # The level is laid so that one of its windows lies just on the object.
    size = np.clip(np.rint(room / step).astype(int), shape, most)
    own = np.rint(middle / step - shape / 2).astype(int)
    first = np.clip(own - (size - shape) // 2, 0, np.maximum(np.rint(room / step) - size, 0))
    first, end = np.minimum(first, own), np.maximum(first + size, own + shape)
    (width, height), (x, y) = (end - first).astype(int).tolist(), (own - first).astype(int).tolist()
    centre = middle + ((first + end) / 2 - own - shape / 2) * step
    pixels = warp(grey[None], placing(centre, step, 0, width, height), width, height)[0, 0]
    return Level(pixels, pixels[y : y + shape[1], x : x + shape[0]])


def scan_level(cascade: Cascade, level: Level) -> WindowGrid:
    """Every window of the level."""
    height, width = level.grey.shape
    rows = np.array([[width, height, height - cascade.height + 1, 1]], np.int32)
    return scan(program_of(cascade), level.grey, rows, skip=False)


def window_count(cascade: Cascade, level: Level) -> int:
    return int(np.prod(np.subtract(level.grey.shape[::-1], cascade.window) + 1))
