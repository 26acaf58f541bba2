"""A picture made ready for matching: its strongest features, and small copies of any part of it."""

import math
from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In2, Out2, f32, f64, i32, kernel, u8
from eyespot._native.simd import convert
from eyespot.features.codes import encode
from eyespot.features.scale_space import (
    ScaleSpace,
    build_scale_space,
    find_blobs,
    locate,
    nearest_level,
)
from eyespot.features.sift import CONTRAST, describe
from eyespot.ops.blur import FRACTION_BITS
from eyespot.ops.suppress import top_k

THUMBNAIL = 64
"""The side of a thumbnail. Its bytes run from 1 up, and 0 marks what lies outside."""

_FAINTEST = CONTRAST / 3


class Scene(NamedTuple):
    """Valid until this thread makes the next one, since `space` is the thread's own buffer.

    Attributes:
        keypoints: (N, 4) x, y, sigma and angle, from the top of the picture down.
        codes: (N, 64) their descriptors.
    """

    keypoints: np.ndarray
    codes: np.ndarray
    space: ScaleSpace
    width: int
    height: int

    def thumbnail(self, matrix: np.ndarray, size: np.ndarray) -> np.ndarray:
        """The part that a transform makes of a rectangle of this width and height, squared."""
        result = np.zeros((THUMBNAIL, THUMBNAIL), u8)
        if len(self.space.octaves):
            cells = matrix * np.append(size / THUMBNAIL, 1)
            _sample(self.space, cells, self.width, self.height, result)
        return result


def study(grey: np.ndarray, zoom: float, most: int, mask: np.ndarray | None = None) -> Scene:
    """Describe at most `most` blobs, within `mask` if there is one."""
    space = build_scale_space(grey, zoom)
    blobs = find_blobs(space, _FAINTEST)
    if mask is not None:
        blobs = blobs[mask[blobs[:, 1].astype(int), blobs[:, 0].astype(int)]]
    if len(blobs) > most:
        # Large blobs survive distance and blur, so they count for more.
        blobs = blobs[top_k(blobs[:, 3] * np.sqrt(blobs[:, 2]), most)]
    keypoints, descriptors = describe(space, blobs[np.argsort(blobs[:, 1], kind="stable")])
    return Scene(keypoints, encode(descriptors), space, grey.shape[1], grey.shape[0])


@kernel
def _sample(space: ScaleSpace, m: In2[f64], width: int, height: int, result: Out2[u8]) -> None:
    middle = (m[2, 0] + m[2, 1]) * THUMBNAIL / 2 + m[2, 2]
    volume = 0.0
    for n in range(3):
        a, b = (n + 1) % 3, (n + 2) % 3
        volume += m[0, n] * (m[1, a] * m[2, b] - m[1, b] * m[2, a])
    octave, start = nearest_level(space, 0.6 * math.sqrt(abs(volume / middle**3)))
    stride = space.octaves[octave, 3]
    for at in range(0, THUMBNAIL * THUMBNAIL, 16):
        u, v = simd.iota(f32, 16) + (at % THUMBNAIL + 0.5), at // THUMBNAIL + 0.5
        depth = u * m[2, 0] + (v * m[2, 1] + m[2, 2])
        x = (u * m[0, 0] + (v * m[0, 1] + m[0, 2])) / depth
        y = (u * m[1, 0] + (v * m[1, 1] + m[1, 2])) / depth
        index, across, down = locate(space, octave, start, x, y)
        a = convert(simd.gather(space.pixels, index), f32)
        b = convert(simd.gather(space.pixels, index + 1), f32)
        c = convert(simd.gather(space.pixels, index + stride), f32)
        d = convert(simd.gather(space.pixels, index + stride + 1), f32)
        top, bottom = simd.fma(b - a, across, a), simd.fma(d - c, across, c)
        level = simd.fma(bottom - top, down, top) * (254 / (255 << FRACTION_BITS)) + 1.5
        inside = (x >= 0.0) & (x <= width) & (y >= 0.0) & (y <= height)
        simd.store(result, at, convert(convert(simd.where(inside, level, 0.0), i32), u8))
