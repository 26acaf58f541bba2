"""The grid and the set of its patterns that best split weighted examples (Zhang et al. 2007)."""

from functools import reduce

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, f32, i32, inline, kernel, u8
from eyespot._native.simd import LANES32, item, load, put, splat, store, where
from eyespot._native.threads import parallel_map, thread_count
from eyespot.methods.cascade.cascade import LbpTests
from eyespot.methods.cascade.examples import Examples
from eyespot.methods.cascade.haar_search import sorted_search
from eyespot.methods.cascade.pool import grid_cells, stride_for

_MAX_GRIDS = 12_000
_COST = 16
"""A grid counts as this many features tried; chosen on the user tasks' training splits."""
_AT_HAND = 1000
"""Grids whose patterns are kept at a time, unless more are to be tried."""
_SEARCHES = 200
"""After so many, other grids are drawn."""
_FLIP = 0.1
"""The chance of a comparison going the other way; chosen on the user tasks' training splits."""
_SMOOTHING = reduce(np.kron, [np.array([[1 - _FLIP, _FLIP], [_FLIP, 1 - _FLIP]])] * 4)
"""(16, 16) the chance that half of a pattern turns into another."""


@inline
def _count(
    patterns: In2[u8], start: int, first: int, end: int, weights: In[f32], bins: Out[f32], at: int
) -> None:
    for example in range(first, end):
        place = at + item(patterns, start + example)
        put(bins, place, item(bins, place) + item(weights, example))


@kernel
def _screen(
    patterns: In2[u8],
    positives: int,
    weights: In[f32],
    chosen: In[i32],
    bins: Out[f32],
    merits: Out[f32],
) -> None:
    """Each grid's merit if the patterns on which positives outweigh negatives go one way."""
    for row in range(len(chosen)):
        for at in range(0, 512, LANES32):
            store(bins, at, splat(f32(0), LANES32))
        start = item(chosen, row) * patterns.shape[1]
        _count(patterns, start, 0, positives, weights, bins, 0)
        _count(patterns, start, positives, len(weights), weights, bins, 256)
        left = left_mass = right = right_mass = splat(f32(0), LANES32)
        for at in range(0, 256, LANES32):
            yes, no = load(bins, at, LANES32), load(bins, 256 + at, LANES32)
            left, left_mass = (
                left + where(yes > no, yes - no, 0),
                left_mass + where(yes > no, yes + no, 0),
            )
            right, right_mass = (
                right + where(yes > no, 0, yes - no),
                right_mass + where(yes > no, 0, yes + no),
            )
        merits[row] = simd.total(left) ** 2 / (simd.total(left_mass) + 1e-9)
        merits[row] += simd.total(right) ** 2 / (simd.total(right_mass) + 1e-9)


def _smoothed(histogram: np.ndarray) -> np.ndarray:
    """Each pattern shares its weight with like ones, or a set of 256 would be learned by heart."""
    rows = np.einsum("ij,jk", _SMOOTHING, histogram.reshape(16, 16))
    return np.asarray(np.einsum("ij,jk", rows, _SMOOTHING).ravel())


class LbpSearch:
    """Takes the arguments of `HaarSearch`."""

    TESTS = LbpTests

    def __init__(
        self, examples: Examples, positives: int, *, discrete: bool, tried: int, shortlist: int
    ) -> None:
        window = examples.window
        cells = grid_cells(window, (3, 3), stride_for(window, [(3, 3)], _MAX_GRIDS))
        self._pool = cells[cells[:, 2:].prod(1) * 255 < 2**16]
        self._examples, self._positives, self._discrete = examples, positives, discrete
        self._shortlist, self._searches = max(shortlist, 1), 0
        self._tried = min(max(tried // _COST, self._shortlist), len(self._pool))

    def best(self, weights: np.ndarray, rng: np.random.Generator) -> LbpTests:
        """One test. The best set is always a run of the patterns in order of their purity."""
        if self._searches % _SEARCHES == 0:
            cells = rng.permutation(self._pool)[: max(_AT_HAND, self._tried)]
            self._tests = LbpTests(cells, np.zeros((len(cells), 8), i32))
            self._patterns = self._examples.patterns(self._tests)
        self._searches += 1
        chosen = rng.choice(len(self._tests), self._tried, replace=False).astype(i32)
        rough = weights.astype(f32)

        def screen(own: np.ndarray) -> np.ndarray:
            merits = np.empty(len(own), f32)
            _screen(self._patterns, self._positives, rough, own, np.empty(512, f32), merits)
            return merits

        merits = np.concatenate(parallel_map(screen, np.array_split(chosen, thread_count())))
        shortlist = chosen[np.argsort(-merits, kind="stable")[: self._shortlist]]
        splits = [self._split(self._patterns[row, : len(weights)], weights) for row in shortlist]
        winner = int(np.argmax([merit for merit, _ in splits]))
        subset = np.packbits(splits[winner][1], bitorder="little").view(i32)
        return LbpTests(self._tests.cells[shortlist[winner], None], subset[None])

    def _split(self, patterns: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        yes, no = (
            _smoothed(np.bincount(patterns[own], weights[own], 256))
            for own in (slice(self._positives), slice(self._positives, None))
        )
        # A rare pattern's purity is drawn toward even, so that it does not get a side to itself.
        purity = (yes - no) / (yes + no + weights.sum() / len(weights))
        values, signed = np.r_[purity, purity].astype(f32), np.r_[yes, -no]
        merit, threshold = sorted_search(values, signed, discrete=self._discrete)
        return merit, values[:256] < threshold
