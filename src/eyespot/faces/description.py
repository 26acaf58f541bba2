"""A face as one vector: patches pinned to its landmarks, less what all faces have in common."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from eyespot import storage
from eyespot.faces.alignment import Face
from eyespot.faces.landmarks import MEAN, MIRRORED, MODELS
from eyespot.faces.view import MIDDLE, SIDE
from eyespot.features.patches import VALUES, describe_patches, mipmap
from eyespot.ops.products import BLOCK, dot_rows
from eyespot.storage import Stored, require, require_array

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
        self._pull = pull / (pull.sum(1, keepdims=True) + 0.02)
        self.length = VALUES * len(self._centres)

    def spread(self, weights: np.ndarray) -> np.ndarray:
        """A map of the view that shows where a descriptor's `weights` lie."""
        line, totals = np.arange(SIDE) + 0.5, weights.reshape(VALUES, -1).sum(0)
        away = abs((line + 1j * line[:, None])[..., None] - self._centres) / (4 * self._steps)
        half = (np.exp(-(away**2) / 2) / self._steps**2 * totals).sum(2)
        return np.asarray(half + half[:, ::-1])

    def describe(self, face: Face) -> np.ndarray:
        """The sum of the left half's descriptors and those of the mirrored right half."""
        mirrored = mipmap(np.ascontiguousarray(face.view.grey[:, ::-1]))
        halves = (face.view.levels, face.points), (mirrored, SIDE - face.points[MIRRORED].conj())
        left, right = (
            describe_patches(levels, self._centres + self._pull.dot(points - MEAN), self._steps)
            for levels, points in halves
        )
        return np.asarray(left + right).ravel()


IDENTITY = Layout((4, 8, 17, -16, 22, 0.6), (2, 8, 13, -15, 21, 1.1))


@dataclass(frozen=True, eq=False)
class FaceSpace(Stored, kind="face-space"):
    """The mean descriptor, and the directions in which light, pose and expression move it.

    Attributes:
        directions: (K, length) nearly orthogonal rows of signed bytes, at any scale.
        damping: (K,) the share of each direction that is taken out.
    """

    mean: np.ndarray
    directions: np.ndarray
    damping: np.ndarray
    method: str = "faces"

    def __post_init__(self) -> None:
        require_array(self.mean, "mean", np.float32, (IDENTITY.length,))
        require_array(self.directions, "directions", np.int8, (None, IDENTITY.length))
        require_array(self.damping, "damping", np.float32, (len(self.directions),))
        require(len(self.damping) % BLOCK == 0, "the directions do not fill whole blocks")

    @cached_property
    def _maps(self) -> tuple[np.ndarray, np.ndarray]:
        units = self.directions.astype(np.float32)
        units /= np.linalg.norm(units, axis=1, keepdims=True)
        return units, np.ascontiguousarray(units.T * self.damping)

    def embed(self, face: Face) -> np.ndarray:
        """A unit vector; two strangers' have a product near zero."""
        there, back = self._maps
        vector = IDENTITY.describe(face) - self.mean
        vector -= dot_rows(back, dot_rows(there, vector))
        # The root keeps a few large differences, such as a hand before the face, from ruling.
        size = abs(vector)
        return np.asarray(np.copysign(np.sqrt(size / (size.sum() + 1e-9)), vector))


@cache
def face_space() -> FaceSpace:
    return storage.load(MODELS / "face-space.safetensors", FaceSpace)


def embed(face: Face) -> np.ndarray:
    """The face in the built-in face space."""
    return face_space().embed(face)
