"""A face as one vector, from patches pinned to its landmarks."""

import numpy as np

from eyespot.methods.faces import patches
from eyespot.methods.faces.alignment import Face
from eyespot.methods.faces.crop import MIDDLE, SIDE
from eyespot.methods.faces.descent import MEAN, MIRRORED
from eyespot.methods.faces.patches import VALUES, describe_patches

# A patch follows the landmarks within about this many pixels of the view.
_PULL = 10.0


class Layout:
    """Grids of patches over the left half of a face.

    Each grid is its columns, rows, half width, top, bottom and the size of a sample, in pixels of
    the view and from its middle.
    """

    def __init__(self, *grids: tuple[int, int, float, float, float, float]) -> None:
        centres, steps = [], []
        for columns, rows, half_width, top, bottom, step in grids:
            across = np.linspace(-half_width, half_width, 2 * columns)[:columns]
            centres.append((MIDDLE + across + 1j * np.linspace(top, bottom, rows)[:, None]).ravel())
            steps.append(np.full(columns * rows, step))
        self._centres, self._steps = np.concatenate(centres), np.concatenate(steps)
        pull = np.exp(-(abs(self._centres[:, None] - MEAN) ** 2) / (2 * _PULL**2))
        pull /= pull.sum(1, keepdims=True) + 0.02
        # The patches of both halves, of which the right is the mirror image of the left.
        self._pull = np.r_[pull, pull[:, MIRRORED]].astype(complex)
        self._places = np.r_[self._centres, SIDE - self._centres.conj()] - self._pull.dot(MEAN)
        self._both_steps = np.tile(self._steps, 2)
        self.length = VALUES * len(self._centres)

    def spread(self, weights: np.ndarray) -> np.ndarray:
        """A map of the view that shows where a descriptor's `weights` lie."""
        line, totals = np.arange(SIDE) + 0.5, weights.reshape(VALUES, -1).sum(0)
        away = abs((line + 1j * line[:, None])[..., None] - self._centres) / (4 * self._steps)
        half = (np.exp(-(away**2) / 2) / self._steps**2 * totals).sum(2)
        return np.asarray(half + half[:, ::-1])

    def describe(self, face: Face) -> np.ndarray:
        """The sum of the left half's descriptors and those of the mirrored right half."""
        places, half = self._places + self._pull.dot(face.points), len(self._centres)
        both = describe_patches(face.view.levels, places, self._both_steps)
        return np.asarray(both[:, :half] + both[patches.MIRRORED, half:]).ravel()


IDENTITY = Layout((4, 8, 17, -16, 22, 0.6), (2, 8, 13, -15, 21, 1.1))
