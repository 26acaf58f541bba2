"""The face space: a face's descriptor, less what all faces have in common."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from eyespot import storage
from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, f32, i8, i16, i32, inline, kernel
from eyespot._native.simd import convert, load, store
from eyespot.methods.faces.alignment import Face
from eyespot.methods.faces.description import IDENTITY
from eyespot.models import built_in
from eyespot.storage import Stored, require, require_array

_GROUP = 16
"""Directions come in whole vectors."""
_MOST_DIRECTIONS = 512
"""As many as 32-bit sums can hold."""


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
        require_array(self.mean, "mean", f32, (IDENTITY.length,))
        require_array(self.directions, "directions", i8, (None, IDENTITY.length))
        require_array(self.damping, "damping", f32, (len(self.directions),))
        count = len(self.damping)
        require(count % _GROUP == 0 and count <= _MOST_DIRECTIONS, f"it has {count} directions")

    @cached_property
    def _gains(self) -> np.ndarray:
        squares = np.square(self.directions, dtype=i32).sum(1)
        return np.asarray(self.damping / squares.clip(1), f32)

    def embed(self, face: Face) -> np.ndarray:
        """A unit vector; two strangers' have a product near zero."""
        return self.damp(IDENTITY.describe(face))

    def damp(self, descriptor: np.ndarray) -> np.ndarray:
        vector: np.ndarray = descriptor - self.mean
        amounts = np.empty_like(self._gains)
        _damp(self.directions, self._gains, amounts, np.empty(len(vector), i16), vector)
        return vector


@cache
def built_in_space() -> FaceSpace:
    return storage.load(built_in("face-space"), FaceSpace)


@inline
def _to_whole(values: In[f32], whole: Out[i16]) -> float:
    """Scale the values to fill 16 bits, and give the size of one step."""
    top = simd.splat(f32(1e-20), _GROUP)
    for at in range(0, len(values), _GROUP):
        top = simd.maximum(abs(load(values, at, _GROUP)), top)
    gain = 32000 / simd.largest(top)
    for at in range(0, len(values), _GROUP):
        store(whole, at, convert(convert(simd.rint(load(values, at, _GROUP) * gain), i32), i16))
    return 1 / gain


@kernel
def _damp(
    directions: In2[i8], gains: In[f32], amounts: Out[f32], whole: Out[i16], vector: Out[f32]
) -> None:
    """Both products are taken in integers, so the directions stay bytes and fit in the cache."""
    count, length = directions.shape
    step = _to_whole(vector, whole)
    for row in range(count):
        along = simd.splat(i32(0), 32)
        for at in range(0, length, 64):
            direction = convert(load(directions, row * length + at, 64), i16)
            along += simd.dot_pairs(direction, load(whole, at, 64))
        amounts[row] = simd.total(convert(along, f32)) * step * gains[row]
    step, mass = _to_whole(amounts, whole), simd.splat(f32(0), 64)
    for at in range(0, length, 64):
        shared = simd.splat(i32(0), 64)
        for row in range(0, count, 2):
            first = row * length + at
            two = simd.interleave(load(directions, first, 64), load(directions, first + length, 64))
            pair = simd.splat(simd.lane(simd.reinterpret(load(whole, row, 2), i32), 0), 64)
            shared += simd.dot_pairs(convert(two, i16), simd.reinterpret(pair, i16))
        own = load(vector, at, 64) - convert(shared, f32) * step
        store(vector, at, own)
        mass += abs(own)
    # The root keeps a few large differences, such as a hand before the face, from ruling.
    gain = 1 / math.sqrt(simd.total(mass) + 1e-9)
    for at in range(0, length, 64):
        own = load(vector, at, 64)
        root = simd.sqrt(abs(own)) * gain
        store(vector, at, simd.where(own < 0.0, -root, root))
