"""Shot cuts: the frames at which one camera's picture gives way to another's."""

from collections import deque
from statistics import median

import numpy as np

_SAMPLES = 48
_BLOCK = 4
# A cut moves this share of the colours, or leaves the layout this far from correlated...
_COLOUR_CHANGE = 0.25
_LAYOUT_CHANGE = 0.45
# ...and changes the layout this many times more than the frames before it did.
_SURPRISE = 3.0
_QUIET = 0.04
# Grey levels of contrast under which a picture has no layout to speak of.
_FLAT = 12.0
_BLACK = 8


class CutFinder:
    """Compares each frame with the one before it. Fades and dissolves are not cuts."""

    def __init__(self) -> None:
        self._last: tuple[tuple[int, ...], np.ndarray, np.ndarray] | None = None
        self._recent: deque[float] = deque(maxlen=5)

    def update(self, pixels: np.ndarray) -> bool:
        """Whether this frame, grey or RGB bytes, opens a new shot. The first does not."""
        last, self._last = self._last, (pixels.shape[:2], *_summary(pixels))
        if last is None:
            return False
        size, colours, layout = self._last
        colour_change = np.abs(colours - last[1]).sum() / 2
        layout_change = float(np.square(layout - last[2]).mean() / 2)
        usual = median(self._recent) if self._recent else 0.0
        self._recent.append(layout_change)
        large = colour_change > _COLOUR_CHANGE or layout_change > _LAYOUT_CHANGE
        return bool(size != last[0] or (large and layout_change > _SURPRISE * (usual + _QUIET)))


def _summary(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A 64-bin colour histogram, and a coarse thumbnail with its lighting taken out."""
    rows, columns = (
        (np.arange(_SAMPLES) * 2 + 1) * length // (2 * _SAMPLES) for length in pixels.shape[:2]
    )
    samples = np.broadcast_to(np.atleast_3d(pixels[rows[:, None], columns]), (_SAMPLES,) * 2 + (3,))
    coarse = samples >> 6
    bins = coarse[..., 0] << 4 | coarse[..., 1] << 2 | coarse[..., 2]
    side = _SAMPLES // _BLOCK
    blocks = samples.reshape(side, _BLOCK, -1).sum(1).reshape(side, side, _BLOCK, 3).sum(2)
    # Black bars would make any two shots of a letterboxed film look alike.
    lit = samples[..., 1] > _BLACK
    across, down = (lit.any(axis).reshape(side, _BLOCK).all(1) for axis in (1, 0))
    inside = np.outer(across, down)
    picture = (blocks[inside] if inside.any() else blocks) / _BLOCK**2
    layout = np.zeros(blocks.shape)
    layout[inside] = (blocks[inside] / _BLOCK**2 - picture.mean()) / max(picture.std(), _FLAT)
    layout /= max(inside.mean(), 0.25) ** 0.5
    return np.bincount(bins.ravel(), minlength=64) / bins.size, layout
