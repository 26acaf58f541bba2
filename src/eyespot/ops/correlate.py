"""Correlation of many filters with planar float maps, as one register-blocked loop."""

from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out2, f32, i64, inline, kernel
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
def _cover(
    pitch: int, width: int, columns: int, rows: int, starts: Out[i64], places: Out[i64]
) -> int:
    """The fewest vectors over the first columns of each row; one may span several short rows.

    Rows are `pitch` apart where the vectors start, and `width` apart in their places.
    """
    count = at = 0
    for row in range(rows):
        at = max(at, row * pitch)
        while at < row * pitch + columns:
            put(starts, count, at)
            put(places, count, at + row * (width - pitch))
            count, at = count + 1, at + LANES32
    return count


@kernel
def _add_shares(sums: In2[f32], split: int, gap: int, length: int, target: Out2[f32]) -> None:
    """Add up the responses of each filter's narrower ones, whose columns are `gap` apart."""
    for which in range(len(target)):
        for x in range(0, length, LANES32):
            at = which * split * sums.shape[1] + x
            total = load(sums, at, LANES32)
            for share in range(1, split):
                total += load(sums, at + share * (sums.shape[1] + gap), LANES32)
            store(target, which * target.shape[1] + x, total)


class Maps(NamedTuple):
    """(channels, height, width) floats in flat memory, which is finite throughout.

    A row is contiguous. After the last one there is room for `spare_room` more values.

    Attributes:
        plane, pitch: the distances from channel to channel, and from row to row.
    """

    memory: np.ndarray
    shape: tuple[int, ...]
    plane: int
    pitch: int


def spare_room(gap: int = 1) -> int:
    """How far beyond its maps a correlation reads, if its filters' columns are `gap` apart."""
    return LANES32 + GROUP * gap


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
        if maps.ndim != 3:
            raise ValueError(f"filters of shape {self.shape} do not suit maps of {maps.shape}")
        memory = scratch("correlation source", maps.size + spare_room(), f32)
        memory[: maps.size].reshape(maps.shape)[...], memory[maps.size :] = maps, 0
        _, height, width = maps.shape
        return self.correlate_in_place(Maps(memory, maps.shape, height * width, width))

    def correlate_in_place(self, maps: Maps, dilation: tuple[int, int] = (1, 1)) -> np.ndarray:
        """The same without a copy. A filter's cells lie `dilation` columns and rows apart."""
        (count, channels, tall, wide), split, (gap_x, gap_y) = self.shape, self._split, dilation
        depth, height, width = maps.shape
        if depth != channels:
            raise ValueError(f"filters of shape {self.shape} do not suit maps of {maps.shape}")
        rows, columns = max(height - (tall - 1) * gap_y, 0), max(width - (wide - 1) * gap_x, 0)
        if not (rows and columns):
            return np.empty((count, rows, columns), f32)
        reached = columns + (split - 1) * gap_x
        # Rows that lie far apart get whole vectors of their own in the result.
        line = min(maps.pitch, reached + LANES32)
        starts, places = np.empty((2, rows * (reached // LANES32 + 2)), i64)
        used = _cover(maps.pitch, line, reached, rows, starts, places)
        taps = np.dot((maps.plane, maps.pitch * gap_y, gap_x), self._taps)
        plane = rows * line + spare_room(gap_x)
        sums = np.empty((count * split + -count * split % GROUP, plane), f32)
        weighted_sums(maps.memory, starts[:used], taps, self._weights, sums.ravel(), places, plane)
        responses = sums[:count]
        if split > 1:
            responses = np.empty((count, plane), f32)
            _add_shares(sums, split, gap_x, rows * line, responses)
        return responses[:, : rows * line].reshape(count, rows, line)[..., :columns]
