"""Training windows as integral images, with the examples side by side as in a packed group."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out2, f32, f64, i16, i32, inline, kernel, u8
from eyespot._native.simd import Vector, convert, item, load, splat, store, where
from eyespot._native.threads import parallel_map
from eyespot.methods.cascade.cascade import Cascade, HaarTests, LbpTests
from eyespot.methods.cascade.integral import rectangle_sum
from eyespot.methods.cascade.program import LANES
from eyespot.methods.cascade.stages import contrast_gain, narrow_pattern

_IN_CACHE = 128
"""Examples whose integral images are read at a time."""
_AT_ONCE = 32
"""Trees whose answers are held at a time."""


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


@kernel
def _gains(totals: In[i32], squares: In[i32], area: float, gains: Out[f32]) -> None:
    for at in range(0, len(gains), LANES):
        gain, contrasted = contrast_gain(load(totals, at, LANES), load(squares, at, LANES), area)
        store(gains, at, where(contrasted, gain, 0))


@kernel
def _patterns(table: In2[i16], offsets: In[i32], patterns: Out2[u8]) -> None:
    for feature in range(len(patterns)):
        for at in range(0, table.shape[1], LANES):
            high, bit = narrow_pattern(table, at, offsets, 16 * feature)
            # A power of two has its position in its exponent.
            low = (simd.reinterpret(convert(convert(bit, i32), f32), i32) >> 23) - 127
            store(
                patterns, feature * table.shape[1] + at, convert(high << 4, u8) | convert(low, u8)
            )


@inline
def _value(
    sums: In2[i32], gains: In[f32], points: In[i32], weights: In[f32], test: int, at: int
) -> Vector:
    value, count = splat(f32(0), LANES), sums.shape[1]
    for part in range(3 * test, 3 * test + 2 + (item(weights, 3 * test + 2) != 0)):
        a, b = item(points, 4 * part) * count + at, item(points, 4 * part + 1) * count + at
        c, d = item(points, 4 * part + 2) * count + at, item(points, 4 * part + 3) * count + at
        value += convert(rectangle_sum(sums, a, b, c, d, LANES), f32) * item(weights, part)
    return value * load(gains, at, LANES)


@kernel
def _values(
    sums: In2[i32], gains: In[f32], points: In[i32], weights: In[f32], values: Out2[f32]
) -> None:
    for test in range(len(values)):
        for at in range(0, len(gains), LANES):
            store(values, test * len(gains) + at, _value(sums, gains, points, weights, test, at))


@kernel
def _quantise(
    sums: In2[i32],
    gains: In[f32],
    points: In[i32],
    weights: In[f32],
    lowest: In[f32],
    scales: In[f32],
    first: int,
    out: Out2[u8],
) -> None:
    """A row of `out` for each test, and a column for each example from `first` on."""
    for test in range(len(out)):
        for at in range(0, min(out.shape[1], len(gains) - first), LANES):
            value = _value(sums, gains, points, weights, test, first + at) - item(lowest, test)
            value = simd.minimum(simd.maximum(value * item(scales, test), 0), 255)
            store(out, test * out.shape[1] + at, convert(convert(value, i32), u8))


@kernel
def _add_tree(answers: In2[u8], children: In2[i32], leaves: In2[f32], sums: Out[f64]) -> None:
    """`answers` has a row for each of the tree's nodes: 1 for left."""
    for at in range(0, len(sums), LANES):
        reached, vote = splat(i32(0), LANES), splat(f32(0), LANES)
        for node in range(len(answers)):
            left, here = load(answers, node * len(sums) + at, LANES) > 0, reached == node
            vote = where(here, where(left, leaves[node, 0], leaves[node, 1]), vote)
            reached = where(here, where(left, children[node, 0], children[node, 1]), reached)
        store(sums, at, load(sums, at, LANES) + convert(vote, f64))


def contrasted(windows: np.ndarray) -> np.ndarray:
    """Which windows a scan with Haar features would test."""
    return _contrast_gains(windows.transpose(1, 2, 0))[: len(windows)] > 0


def _contrast_gains(pixels: np.ndarray) -> np.ndarray:
    """For (height, width, N) pixels, padded to whole vectors. The rim does not count."""
    inner, count = pixels[1:-1, 1:-1], pixels.shape[2]
    totals, squares = np.zeros((2, padded(count)), i32)
    totals[:count] = inner.sum((0, 1), i32)
    squares[:count] = np.square(inner, dtype=np.uint16).sum((0, 1), i32)
    gains = np.empty(len(squares), f32)
    _gains(totals, squares, float(np.prod(inner.shape[:2])), gains)
    return gains


class Examples:
    """(N, height, width) grey windows. Tests on them give exactly what a scan gives.

    Attributes:
        sums: (points, N padded to whole vectors) integral images.
    """

    def __init__(self, windows: np.ndarray) -> None:
        self.count, height, width = windows.shape
        self._pixels = np.zeros((height, width, padded(self.count)), u8)
        self._pixels[..., : self.count] = windows.transpose(1, 2, 0)
        sums = np.zeros((height + 1, width + 1, padded(self.count)), i32)
        sums[1:, 1:] = self._pixels
        for line in (sums, sums.swapaxes(0, 1)):
            for n in range(2, len(line)):
                line[n] += line[n - 1]
        self.window, self.sums = (width, height), sums.reshape((height + 1) * (width + 1), -1)

    def __len__(self) -> int:
        return self.count

    def some(self, rows: np.ndarray) -> "Examples":
        return Examples(self._pixels[..., rows].transpose(2, 0, 1))

    def points(self, corners: np.ndarray) -> np.ndarray:
        """The rows of `sums` for x and y."""
        return corners[..., 1] * (self.window[0] + 1) + corners[..., 0]

    @cached_property
    def gains(self) -> np.ndarray:
        """Each window's factor for Haar features; 0 if it is too flat for a scan to test it."""
        return _contrast_gains(self._pixels)

    def _features(self, tests: HaarTests) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        points = self.points(tests.corners()).ravel().astype(i32)
        return self.sums, self.gains, points, tests.weights.ravel()

    def _padded_values(self, tests: HaarTests) -> np.ndarray:
        values = np.empty((len(tests), len(self.gains)), f32)
        _values(*self._features(tests), values)
        return values

    def values(self, tests: HaarTests) -> np.ndarray:
        """(tests, N) upright features, which the tests compare with their thresholds."""
        return self._padded_values(tests)[:, : self.count]

    def quantise(
        self, tests: HaarTests, lowest: np.ndarray, steps: np.ndarray, out: np.ndarray
    ) -> None:
        """Fill (N, tests) bytes with each feature's whole `steps` above its `lowest`."""
        features, scales = self._features(tests), 1 / steps

        def work(first: int) -> None:
            own, block = out[first : first + _IN_CACHE], np.empty((len(tests), _IN_CACHE), u8)
            _quantise(*features, lowest, scales, first, block)
            own[:] = block.T[: len(own)]

        parallel_map(work, range(0, self.count, _IN_CACHE))

    @cached_property
    def _narrow(self) -> np.ndarray:
        return self.sums.astype(i16)

    def patterns(self, tests: LbpTests) -> np.ndarray:
        """(tests, N padded) bytes, for cells of at most 257 pixels."""
        patterns = np.empty((len(tests), self.sums.shape[1]), u8)
        offsets = self.points(tests.corners()) * self.sums.shape[1]
        _patterns(self._narrow, offsets.ravel().astype(i32), patterns)
        return patterns

    def _answers(self, tests: HaarTests | LbpTests) -> np.ndarray:
        if isinstance(tests, HaarTests):
            return self._padded_values(tests) < tests.thresholds[:, None]
        members = np.unpackbits(tests.subsets.view(u8), 1, bitorder="little").view(bool)
        return np.array(list(map(np.take, members, self.patterns(tests))))

    def go_left(self, tests: HaarTests | LbpTests) -> np.ndarray:
        """(tests, N) answers."""
        return self._answers(tests)[:, : self.count]

    def running_sums(self, cascade: Cascade) -> Iterator[np.ndarray]:
        """After each tree, the sum of the leaves so far. Each overwrites the one before."""
        sums, starts = np.zeros(self.sums.shape[1]), [0, *cascade.tree_sizes.cumsum().tolist()]
        for first in range(0, len(cascade.tree_sizes), _AT_ONCE):
            own = starts[first : first + _AT_ONCE + 1]
            answers = self._answers(cascade.tests[own[0] : own[-1]]).view(u8)
            for start, end in pairwise(own):
                tree = cascade.children[start:end], cascade.leaves[start:end]
                _add_tree(answers[start - own[0] : end - own[0]], *tree, sums)
                yield sums[: self.count]

    def votes(self, stage: Cascade) -> np.ndarray:
        """The sum of the leaves that each window reaches."""
        *_, sums = self.running_sums(stage)
        return sums

    def accepted(self, cascade: Cascade) -> np.ndarray:
        """Which windows pass every stage."""
        haar = isinstance(cascade.tests, HaarTests)
        alive = self.gains[: self.count] > 0 if haar else np.ones(self.count, bool)
        for number, threshold in enumerate(cascade.passing_scores()):
            alive &= self.votes(cascade.stage(number)) >= threshold
        return alive
