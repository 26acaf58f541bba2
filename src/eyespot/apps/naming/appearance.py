"""What a track of a face shows over time: who it looks like, and whether its mouth moves."""

from collections import deque

import numpy as np

from eyespot.methods.faces.alignment import Face
from eyespot.methods.faces.description import IDENTITY
from eyespot.methods.faces.space import built_in_space

CLOTHING_BINS = 512

# Chosen on films composed from people 0 to 29 of lfw-people.

# Parts of the aligned view. The eyes and nose move with the head and the noise, but not in speech.
_MOUTH = np.s_[65:82, 43:69]
_STILL = np.s_[46:63, 43:69]
# The least and the most seconds between the frames that are compared.
_LAG = 0.06
_LONGEST_LAG = 0.25
# Seconds between the frames that are described.
_DESCRIBE_EVERY = 0.15


class Appearance:
    """Running sums, so that a long track costs little more memory than a short one.

    Attributes:
        face, clothing: the sums of the face's vectors and of its clothes' colour histograms.
        times, motions: how much the mouth moved, at these seconds.
    """

    def __init__(self) -> None:
        self.face = np.zeros(IDENTITY.length, np.float32)
        self.clothing = np.zeros(CLOTHING_BINS, np.float32)
        self.times: list[float] = []
        self.motions: list[float] = []
        self._recent: deque[tuple[float, np.ndarray]] = deque()
        self._described = -np.inf

    def add(self, time: float, face: Face, rgb: np.ndarray) -> None:
        parts = np.array([face.view.grey[_MOUTH], face.view.grey[_STILL]])
        earlier = None
        while self._recent and self._recent[0][0] <= time - _LAG:
            earlier = self._recent.popleft()
        if earlier and time - earlier[0] <= _LONGEST_LAG:
            self.times.append(time)
            self.motions.append(mouth_motion(earlier[1], parts))
        self._recent.append((time, parts))
        if time - self._described >= _DESCRIBE_EVERY:
            self._described = time
            self.face += built_in_space().embed(face)
            self.clothing += clothing(rgb, face)

    def speaking(self, start: float, end: float) -> tuple[float, float]:
        """The mouth's usual motion in these seconds, and for how many of them it was seen."""
        first, last = np.searchsorted(self.times, (start, end))
        if last - first < 3:
            return 0.0, 0.0
        return float(np.median(self.motions[first:last])), self.times[last - 1] - self.times[first]


def mouth_motion(before: np.ndarray, after: np.ndarray) -> float:
    """The change of the mouth beyond that of the eyes and nose, as a share of the brightness.

    Each is (2, rows, columns). What a small shift or a change of light explains does not count.
    """
    mean = (before + after.astype(np.float32)) / 2
    change = (after.astype(np.float32) - before)[:, 1:-1, 1:-1].reshape(2, -1)
    slopes = mean[:, 1:-1, 2:] - mean[:, 1:-1, :-2], mean[:, 2:, 1:-1] - mean[:, :-2, 1:-1]
    inner = mean[:, 1:-1, 1:-1]
    causes = np.stack([*slopes, inner, np.ones_like(inner)], 1).reshape(2, 4, -1).astype(float)
    products = np.einsum("pin,pjn->pij", causes, causes) + 1e-3 * np.eye(4)
    amounts = np.linalg.solve(products, np.einsum("pin,pn->pi", causes, change)[..., None])
    mouth, still = np.sqrt(np.square(change - (causes * amounts).sum(1)).mean(1))
    return float(mouth - still) / (float(mean.mean()) + 10)


def clothing(rgb: np.ndarray, face: Face) -> np.ndarray:
    """A colour histogram of the chest, below the face; zero if that is outside the frame."""
    size, middle = face.size, face.view.middle
    left, right = (max(round(middle.real + side * size), 0) for side in (-0.7, 0.7))
    top, bottom = (max(round(middle.imag + depth * size), 0) for depth in (1.0, 2.0))
    step = max(int(size / 16), 1)
    colours = rgb[top:bottom:step, left:right:step].reshape(-1, 3).T >> 5
    counts = np.bincount(np.ravel_multi_index(tuple(colours), (8, 8, 8)), minlength=CLOTHING_BINS)
    return np.asarray(counts / max(colours.shape[1], 1))
