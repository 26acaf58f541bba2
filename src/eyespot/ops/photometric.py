"""Changes of gamma, gain, contrast and white balance, and noise."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In3, Out3, inline, kernel, u8, u16
from eyespot._native.simd import LANES8, Vector, convert, load, store

_KNOTS = np.arange(17) * 16 / 255
_BACKWARDS = tuple(range(LANES8 - 1, -1, -1))


def tone_curves(
    gamma: np.ndarray, gain: np.ndarray, contrast: np.ndarray | float = 1.0
) -> np.ndarray:
    """(..., 17) the new value at every sixteenth grey level."""
    curves = 255 * gain[..., None] * _KNOTS ** gamma[..., None]
    return ((curves - 128) * np.expand_dims(contrast, -1) + 128.5).clip(0, 255).astype(u8)


@inline
def _table(curves: In3[u8], at: int) -> Vector:
    half = simd.join(load(curves, at, 16), load(curves, at, 16))
    return simd.take(simd.join(half, half), 0, 1, LANES8)


@kernel
def _retouch(source: In3[u8], curves: In3[u8], mirror: bool, target: Out3[u8]) -> None:
    """Rows are at least a vector long, and the curves share the rows equally."""
    planes, rows, width = source.shape
    for plane in range(planes):
        for y in range(rows):
            curve = (y * len(curves) // rows * curves.shape[1] + plane % curves.shape[1]) * 17
            lows, highs = _table(curves, curve), _table(curves, curve + 1)
            for block in range(0, width, LANES8):
                x, row = min(block, width - LANES8), (plane * rows + y) * width
                values = load(source, row + (width - LANES8 - x if mirror else x), LANES8)
                if mirror:
                    values = simd.shuffle(values, values, _BACKWARDS)
                low = simd.permute_bytes(lows, values >> 4)
                rise = convert(simd.permute_bytes(highs, values >> 4) - low, u16)
                step = (rise * convert(values & 15, u16) + 8) >> 4
                store(target, row + x, low + convert(step, u8))


def retouch(planes: np.ndarray, curves: np.ndarray, *, mirror: bool = False) -> np.ndarray:
    """Pass (planes, height, width) through (N, 1 or 3, 17) rising curves, one per band of rows."""
    width = planes.shape[2]
    if width < LANES8:
        spare = LANES8 - width
        wide = np.pad(planes, ((0, 0), (0, 0), (spare, 0) if mirror else (0, spare)))
        return retouch(wide, curves, mirror=mirror)[:, :, :width].copy()
    result = np.empty(planes.shape, u8)
    _retouch(np.ascontiguousarray(planes), curves, mirror, result)
    return result


def add_grain(planes: np.ndarray, reach: np.ndarray, seed: int) -> np.ndarray:
    """Add even noise of up to `reach` grey levels, one for each band of rows, in place."""
    rng, bands = np.random.default_rng(seed), planes.reshape(len(planes), len(reach), -1)
    for n in np.flatnonzero(reach):
        noise = rng.integers(-reach[n], reach[n] + 1, bands.shape[2], np.int16)
        bands[:, n] = (bands[:, n] + noise).clip(0, 255)
    return planes
