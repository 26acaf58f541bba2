"""Training windows as integral images, with the examples side by side as in a packed group."""

from functools import cached_property

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out2, f32, i16, i32, kernel, u8
from eyespot._native.simd import convert, load, store, where
from eyespot.methods.cascade.cascade import Cascade, HaarTests, LbpTests
from eyespot.methods.cascade.program import LANES
from eyespot.methods.cascade.stages import contrast_gain, narrow_pattern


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

    def points(self, corners: np.ndarray) -> np.ndarray:
        """The rows of `sums` for x and y."""
        return corners[..., 1] * (self.window[0] + 1) + corners[..., 0]

    @cached_property
    def gains(self) -> np.ndarray:
        """Each window's factor for Haar features; 0 if it is too flat for a scan to test it."""
        inner = self._pixels[1:-1, 1:-1]
        squares = np.square(inner, dtype=np.uint16).sum((0, 1), i32)
        gains = np.empty(len(squares), f32)
        _gains(inner.sum((0, 1), i32), squares, float(np.prod(inner.shape[:2])), gains)
        return gains

    def values(self, tests: HaarTests) -> np.ndarray:
        """(tests, N) upright features, which the tests compare with their thresholds."""
        a, b, c, d = self.sums[self.points(tests.corners()).reshape(-1, 3, 4).T]
        terms = (a - b - c + d).astype(f32) * tests.weights.T[..., None]
        return ((terms[0] + terms[1] + terms[2]) * self.gains)[:, : self.count]

    @cached_property
    def _narrow(self) -> np.ndarray:
        return self.sums.astype(i16)

    def patterns(self, tests: LbpTests) -> np.ndarray:
        """(tests, N padded) bytes, for cells of at most 257 pixels."""
        patterns = np.empty((len(tests), self.sums.shape[1]), u8)
        offsets = self.points(tests.corners()) * self.sums.shape[1]
        _patterns(self._narrow, offsets.ravel().astype(i32), patterns)
        return patterns

    def go_left(self, tests: HaarTests | LbpTests) -> np.ndarray:
        """(tests, N) answers."""
        if isinstance(tests, HaarTests):
            return self.values(tests) < tests.thresholds[:, None]
        members = np.unpackbits(tests.subsets.view(u8), 1, bitorder="little").view(bool)
        return np.take_along_axis(members, self.patterns(tests)[:, : self.count], 1)

    def votes(self, tree: Cascade, first: int = 0, size: int | None = None) -> np.ndarray:
        """Each window's leaf in the tree of `size` nodes that starts at node `first`."""
        nodes = range(first, first + (size or len(tree.tests)))
        answers = self.go_left(tree.tests[nodes.start : nodes.stop])
        reached, votes = np.zeros(self.count, i32), np.zeros(self.count)
        for place, (node, left) in enumerate(zip(nodes, answers, strict=True)):
            here = reached == place
            votes = np.where(here, np.where(left, *tree.leaves[node]), votes)
            reached = np.where(here, np.where(left, *tree.children[node]), reached)
        return votes

    def accepted(self, cascade: Cascade) -> np.ndarray:
        """Which windows pass every stage."""
        haar = isinstance(cascade.tests, HaarTests)
        alive = self.gains[: self.count] > 0 if haar else np.ones(self.count, bool)
        trees = zip(np.unique(cascade.roots()).tolist(), cascade.tree_sizes.tolist(), strict=True)
        for size, threshold in zip(cascade.stage_sizes, cascade.passing_scores(), strict=True):
            alive &= sum(self.votes(cascade, *next(trees)) for _ in range(size)) >= threshold
        return alive
