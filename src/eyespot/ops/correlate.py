"""Correlation of many filters with planar float maps, as one register-blocked loop."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, f32, i64, inline, kernel
from eyespot._native.simd import LANES32, Vector, fma, item, load, put, store
from eyespot._native.threads import scratch

GROUP = 4
"""Filters that share each load. With three vectors of places, the sums fill twelve registers."""

_Sums = tuple[Vector, Vector, Vector]


@inline
def _add(sums: _Sums, values: _Sums, weight: float) -> _Sums:
    a, b, c = values
    return fma(a, weight, sums[0]), fma(b, weight, sums[1]), fma(c, weight, sums[2])


@inline
def _keep(target: Out[f32], at: int, places: tuple[int, int, int], sums: _Sums) -> None:
    store(target, at + places[0], sums[0])
    store(target, at + places[1], sums[1])
    store(target, at + places[2], sums[2])


@kernel
def weighted_sums(
    source: In[f32],
    starts: In[i64],
    taps: In[i64],
    weights: In2[f32],
    target: Out[f32],
    places: In[i64],
    plane: int,
) -> None:
    """For each filter f, each k and each of `LANES32` lanes:

        target[f * plane + places[k] + lane] = sum(
            weights[f, t] * source[starts[k] + taps[t] + lane] for each t
        )

    `target` has room for whole groups of filters.
    """
    zero, last = simd.splat(f32(0), LANES32), len(starts) - 1
    for i in range(0, len(starts), 3):
        j, k = min(i + 1, last), min(i + 2, last)
        a, b, c = item(starts, i), item(starts, j), item(starts, k)
        ends = item(places, i), item(places, j), item(places, k)
        for group in range(0, len(weights), GROUP):
            final, step = (len(weights) - 1) * len(taps), len(taps)
            row = group * step
            rows = min(row + step, final), min(row + 2 * step, final), min(row + 3 * step, final)
            first = second = third = fourth = zero, zero, zero
            for t in range(len(taps)):
                tap = item(taps, t)
                values = (
                    load(source, a + tap, LANES32),
                    load(source, b + tap, LANES32),
                    load(source, c + tap, LANES32),
                )
                first = _add(first, values, item(weights, row + t))
                second = _add(second, values, item(weights, rows[0] + t))
                third = _add(third, values, item(weights, rows[1] + t))
                fourth = _add(fourth, values, item(weights, rows[2] + t))
            _keep(target, group * plane, ends, first)
            _keep(target, (group + 1) * plane, ends, second)
            _keep(target, (group + 2) * plane, ends, third)
            _keep(target, (group + 3) * plane, ends, fourth)


@kernel
def _cover(width: int, columns: int, rows: int, starts: Out[i64]) -> int:
    """The fewest vectors over the first columns of each row; one may span several short rows."""
    count = at = 0
    for row in range(rows):
        at = max(at, row * width)
        while at < row * width + columns:
            put(starts, count, at)
            count, at = count + 1, at + LANES32
    return count


class FilterBank:
    """Filters of one shape, (filters, channels, height, width), prepared for correlation.

    A bank that would leave part of a group idle deals each filter's columns out to two or four
    narrower filters, whose responses are added afterwards.
    """

    def __init__(self, filters: np.ndarray) -> None:
        self.shape = count, channels, height, width = filters.shape
        self._split = split = min((1, 2, 4), key=lambda n: -(-count * n // GROUP) * -(-width // n))
        padded = np.pad(filters, ((0, 0), (0, 0), (0, 0), (0, -width % split)))
        dealt = padded.reshape(count, -1, split).transpose(0, 2, 1)
        self._weights = np.ascontiguousarray(dealt.reshape(count * split, -1), f32)
        self._taps = np.mgrid[:channels, :height, :width:split].reshape(3, -1).astype(i64)

    def correlate(self, maps: np.ndarray) -> np.ndarray:
        """Each filter's response wherever it fits within finite (channels, height, width) maps."""
        (count, channels, tall, wide), split = self.shape, self._split
        if maps.ndim != 3 or len(maps) != channels:
            raise ValueError(f"filters of shape {self.shape} do not suit maps of {maps.shape}")
        height, width = maps.shape[1:]
        rows, columns = max(height - tall + 1, 0), max(width - wide + 1, 0)
        if not (rows and columns):
            return np.empty((count, rows, columns), f32)
        spare = LANES32 + GROUP
        source = scratch("correlation source", maps.size + spare, f32)
        source[: maps.size].reshape(maps.shape)[...], source[maps.size :] = maps, 0
        starts = scratch("correlation starts", rows * (width // LANES32 + 2), i64)
        starts = starts[: _cover(width, columns + split - 1, rows, starts)]
        taps = np.dot((height * width, width, 1), self._taps)
        plane = rows * width + spare
        sums = np.empty((count * split + -count * split % GROUP, plane), f32)
        weighted_sums(source, starts, taps, self._weights, sums.ravel(), starts, plane)
        shares = [
            sums[n : count * split : split, n : n + rows * width].reshape(count, rows, width)
            for n in range(split)
        ]
        return sum((share[..., :columns] for share in shares[1:]), shares[0][..., :columns])
