"""Dalal's grouping of hits: the modes of their density over position and scale."""

import math

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In2, Out2, f64, inline, kernel
from eyespot._native.simd import LANES64, Vector, load

_BANDWIDTHS = (8.0, 16.0, math.log(1.3))
_STEPS, _SETTLED = 100, 1e-5


@inline
def _bell(squared: Vector) -> Vector:
    """exp(-squared / 2), as the 256th power of a short series."""
    small = simd.minimum(squared, 200.0) * (-0.5 / 256)
    value = simd.fma(small, 1 / 120, 1 / 24)
    for coefficient in (1 / 6, 1 / 2, 1.0, 1.0):
        value = simd.fma(value, small, coefficient)
    for _ in range(8):
        value *= value
    return value


@inline
def _pull(hits: In2[f64], x: float, y: float, z: float) -> tuple[float, float, float, float]:
    """The next point on the way to a mode, and the density here."""
    count = hits.shape[1]
    density = narrow = sum_x = sum_y = sum_z = simd.splat(0.0, LANES64)
    for i in range(0, count, LANES64):
        dx, dy = load(hits, i, LANES64) - x, load(hits, count + i, LANES64) - y
        dz, inverse = load(hits, 2 * count + i, LANES64) - z, load(hits, 3 * count + i, LANES64)
        weight = _bell((dx * dx + dy * dy) * inverse * inverse + dz * dz)
        weight *= load(hits, 4 * count + i, LANES64)
        density, sum_z = density + weight, sum_z + weight * dz
        weight *= inverse
        narrow, sum_x, sum_y = narrow + weight, sum_x + weight * dx, sum_y + weight * dy
    total, share = simd.total(density), 1 / simd.total(narrow)
    x, y = x + simd.total(sum_x) * share, y + simd.total(sum_y) * share
    return x, y, z + simd.total(sum_z) / total, total


@inline
def _distance(dx: float, dy: float, dz: float, z: float) -> float:
    return (dx * dx + dy * dy) * math.exp(-2 * z * _BANDWIDTHS[2]) + dz * dz


@kernel
def _find_modes(hits: In2[f64], modes: Out2[f64]) -> int:
    """Rows of `hits`: x, y and log scale in bandwidths, 1 / scale, and weight."""
    count = 0
    for i in range(len(modes)):
        x, y, z, _ = _pull(hits, hits[0, i], hits[1, i], hits[2, i])
        for _ in range(_STEPS):
            old_x, old_y, old_z = x, y, z
            x, y, z, _ = _pull(hits, x, y, z)
            if not _distance(x - old_x, y - old_y, z - old_z, old_z) > _SETTLED:
                break
        fresh = True
        for j in range(count):
            fresh &= (
                not _distance(x - modes[j, 0], y - modes[j, 1], z - modes[j, 2], modes[j, 2]) < 1
            )
        if fresh:
            modes[count, 0], modes[count, 1], modes[count, 2] = x, y, z
            modes[count, 3] = _pull(hits, x, y, z)[3]
            count += 1
    return count


def group_by_mean_shift(
    boxes: np.ndarray, scores: np.ndarray, scales: np.ndarray, window: tuple[int, int], floor: float
) -> tuple[np.ndarray, np.ndarray]:
    """The x, y, width and height of each mode whose density is above `floor`, and that density."""
    centres = np.rint(boxes[:, :2] + boxes[:, 2:] / 2)
    points = np.c_[centres, np.log(scales)] / _BANDWIDTHS
    weights = scores / np.sqrt(sum(_BANDWIDTHS[:2]) * scales + _BANDWIDTHS[2])
    hits = np.pad(np.vstack([points.T, 1 / scales, weights]), ((0, 0), (0, -len(boxes) % LANES64)))
    modes = np.empty((len(boxes), 4))
    modes = modes[: _find_modes(np.ascontiguousarray(hits), modes)]
    modes = modes[(modes[:, 3] > floor) & (abs(modes[:, 2]) < 50)]
    sizes = np.trunc(np.exp(modes[:, 2:3] * _BANDWIDTHS[2]) * window)
    corners = modes[:, :2] * _BANDWIDTHS[:2] - sizes // 2
    return np.c_[corners, sizes].astype(np.int32), modes[:, 3]
