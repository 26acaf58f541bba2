"""sRGB to CIELAB."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, f32, i32, inline, kernel, u8
from eyespot._native.simd import LANES32, Vector, convert, load, store

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92).astype(
    f32
)


@inline
def _perceived(light: Vector) -> Vector:
    """The cube root, by two steps of Newton's method; a straight line near black."""
    fourth = simd.sqrt(simd.sqrt(light + 1e-6))
    root = fourth * (0.6 + 0.4 * fourth)
    for _ in range(2):
        root = (root + root + light / (root * root)) * (1 / 3)
    return simd.where(light > 0.008856, root, light * 7.787 + 16 / 116)


@inline
def _linear(planes: In[u8], at: int) -> Vector:
    return simd.gather(_LINEAR, convert(load(planes, at, LANES32), i32))


@inline
def _byte(values: Vector) -> Vector:
    return convert(convert(values + 0.5, i32), u8)


@kernel
def _convert(planes: In[u8], target: Out[u8]) -> None:
    size = len(planes) // 3
    for start in range(0, size, LANES32):
        at = min(start, size - LANES32)
        red, green = _linear(planes, at), _linear(planes, size + at)
        blue = _linear(planes, 2 * size + at)
        x = _perceived(red * 0.433953 + green * 0.376219 + blue * 0.189828)
        y = _perceived(red * 0.212671 + green * 0.715160 + blue * 0.072169)
        z = _perceived(red * 0.017758 + green * 0.109477 + blue * 0.872766)
        store(target, at, _byte((y * 116 - 16) * 2.55))
        store(target, size + at, _byte((x - y) * 500 + 128))
        store(target, 2 * size + at, _byte((y - z) * 200 + 128))


def to_lab(planes: np.ndarray) -> np.ndarray:
    """Three planes of RGB bytes as L (scaled to 255), a + 128 and b + 128, under D65."""
    source = planes.reshape(3, -1)
    size = source.shape[1]
    if size < LANES32:
        source = np.pad(source, ((0, 0), (0, LANES32)))
    target = np.empty(source.shape, u8)
    _convert(source.ravel(), target.ravel())
    return np.ascontiguousarray(target[:, :size]).reshape(planes.shape)
