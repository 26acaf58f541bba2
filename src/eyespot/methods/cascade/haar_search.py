"""The Haar feature and threshold that best split weighted examples.

Sorting the examples for every feature is what made the paper's training take weeks. Here many
features are screened on a sample drawn by weight, at eight thresholds and in 16 bits; the best of
those on all examples; and only the last few get the exhaustive sorted search.
"""

from functools import lru_cache

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out2, f32, i16, i32, inline, kernel, u16
from eyespot._native.simd import Vector, convert, item, load, put, splat, store, where
from eyespot._native.threads import parallel_map, thread_count
from eyespot.methods.cascade.cascade import HaarTests
from eyespot.methods.cascade.examples import Examples, padded
from eyespot.methods.cascade.pool import haar_pool
from eyespot.methods.cascade.program import HAAR_CORNERS, HAAR_WORDS, LANES, WIDE, haar_records
from eyespot.methods.cascade.stages import whole_feature

_SAMPLE = 512
"""Examples of each class in the first screening."""
_SECOND_ROUND = 256


@lru_cache(1)
def _pool(window: tuple[int, int]) -> tuple[HaarTests, np.ndarray]:
    """The features, and records whose offsets are rows of `Examples.sums`."""
    tests = haar_pool(window)
    constants, corners, _ = haar_records(tests, tests.corners())
    records = np.zeros((len(tests), HAAR_WORDS), i32)
    records[:, WIDE:HAAR_CORNERS] = constants
    records[:, HAAR_CORNERS:] = corners[..., 1] * (window[0] + 1) + corners[..., 0]
    return tests, records


@inline
def _add(sums: Vector, below: Vector, weights: Vector) -> Vector:
    return where(below, sums + weights, sums)


@inline
def _mass_below(
    table: In2[i16],
    record: In[i32],
    weights: In[u16],
    first: int,
    end: int,
    cuts: Vector,
    out: Out[f32],
) -> Vector:
    """The weight of the examples from `first` to `end` under each of eight thresholds."""
    a = b = c = d = e = f = g = h = splat(u16(0), LANES)
    for at in range(first, end, LANES):
        value, weight = whole_feature(table, at, record, 0), load(weights, at, LANES)
        a = _add(a, value < simd.lane(cuts, 0), weight)
        b = _add(b, value < simd.lane(cuts, 1), weight)
        c = _add(c, value < simd.lane(cuts, 2), weight)
        d = _add(d, value < simd.lane(cuts, 3), weight)
        e = _add(e, value < simd.lane(cuts, 4), weight)
        f = _add(f, value < simd.lane(cuts, 5), weight)
        g = _add(g, value < simd.lane(cuts, 6), weight)
        h = _add(h, value < simd.lane(cuts, 7), weight)
    for n, sums in enumerate((a, b, c, d, e, f, g, h)):
        put(out, n, simd.total(convert(sums, i32)))
    return load(out, 0, 8)


@kernel
def _screen(
    table: In2[i16],
    split: int,
    weights: In[u16],
    masses: In[f32],
    records: In2[i32],
    chosen: In[i32],
    discrete: bool,
    record: Out[i32],
    sums: Out[f32],
    found: Out2[f32],
) -> None:
    """Rows of `found` are a feature's merit, threshold, and spacing of thresholds to try.

    Positives come before `split`, and `masses` are the two classes' total weights. A spacing of 0
    is set from the first examples of each class.
    """
    count, steps = table.shape[1], simd.iota(f32, 8) - 3.5
    for row in range(len(chosen)):
        at = item(chosen, row) * HAAR_WORDS
        store(record, 0, load(records, at, HAAR_CORNERS))
        store(record, HAAR_CORNERS, load(records, at + HAAR_CORNERS, 12) * count)
        if found[row, 2] == 0:
            yes = convert(convert(whole_feature(table, 0, record, 0), i32), f32)
            no = convert(convert(whole_feature(table, split, record, 0), i32), f32)
            mean = simd.total(yes + no) / f32(2 * LANES)
            found[row, 1] = mean
            found[row, 2] = simd.total(abs(yes - mean) + abs(no - mean)) * f32(0.22 / LANES) + 1
        cuts = simd.minimum(simd.maximum(steps * found[row, 2] + found[row, 1], -32768), 32767)
        whole_cuts = convert(convert(cuts, i32), i16)
        yes_below = _mass_below(table, record, weights, 0, split, whole_cuts, sums)
        no_below = _mass_below(table, record, weights, split, count, whole_cuts, sums)
        left, left_mass = yes_below - no_below, yes_below + no_below
        right, right_mass = masses[0] - masses[1] - left, masses[0] + masses[1] - left_mass
        if discrete:
            merit = abs(left - right)
        else:
            merit = left * left / (left_mass + 1) + right * right / (right_mass + 1)
        found[row, 0] = simd.largest(merit)
        found[row, 1] = simd.lane(cuts, simd.lowest_bit(simd.bits(merit == found[row, 0])))


def sorted_search(values: np.ndarray, signed: np.ndarray, *, discrete: bool) -> tuple[float, f32]:
    """The best of all thresholds on one feature, with its merit.

    `signed` holds the weights, negated for negatives. The merit is the total weight less twice the
    error if `discrete`, and otherwise the fall in squared error.
    """
    order = values.argsort()
    ordered, signed = values[order], signed[order]
    left = signed.cumsum()
    right = left[-1] - left
    if discrete:
        merit = abs(left - right)
    else:
        mass = abs(signed).cumsum()
        merit = left**2 / (mass + 1e-12) + right**2 / (mass[-1] - mass + 1e-12)
    best = int(np.where(np.diff(ordered) > 0, merit[:-1], -1).argmax())
    low, high = ordered[best : best + 2]
    return (merit[best] if high > low else 0.0), max((low + high) / 2, np.nextafter(low, high))


class HaarSearch:
    """For examples whose first `positives` are positive.

    Args:
        tried: how many features of the pool are screened for each split.
        shortlist: how many get the sorted search; the whole pool's size makes it exhaustive.
    """

    def __init__(
        self, examples: Examples, positives: int, *, discrete: bool, tried: int, shortlist: int
    ) -> None:
        self._examples, self._discrete = examples, discrete
        self._tried, self._shortlist = tried, shortlist
        self._tests, self._records = _pool(examples.window)
        self._classes = np.arange(positives), np.arange(positives, len(examples))
        self._split = padded(positives)
        self._places = np.r_[:positives, self._split : self._split + len(examples) - positives]
        self._signs = np.where(np.arange(len(examples)) < positives, 1.0, -1.0)
        self._leaders = np.zeros(0, i32)
        # Scaled by contrast beforehand, so that a feature fits 16 bits even though sums wrap.
        scaled = np.multiply(examples.sums, examples.gains * 30000, dtype=f32).astype(i32)
        self._table = np.zeros((len(scaled), padded(self._places[-1] + 1)), i16)
        self._table[:, :positives] = scaled[:, :positives]
        self._table[:, self._split : self._places[-1] + 1] = scaled[:, positives : len(examples)]

    def _screen(
        self,
        table: np.ndarray,
        split: int,
        weights: np.ndarray,
        chosen: np.ndarray,
        found: np.ndarray,
    ) -> None:
        halves = np.split(weights, [split])
        fullest = max(half.reshape(-1, LANES).sum(0).max() for half in halves)
        whole = np.rint(weights * ((65535 - len(weights) / LANES) / fullest)).astype(u16)
        masses = np.array([whole[:split].sum(), whole[split:].sum()], f32)
        size = -(-len(chosen) // thread_count())

        def work(start: int) -> None:
            own = slice(start, start + size)
            memory = np.empty(HAAR_WORDS, i32), np.empty(8, f32), found[own]
            _screen(
                table, split, whole, masses, self._records, chosen[own], self._discrete, *memory
            )

        parallel_map(work, range(0, len(chosen), size))

    def _candidates(self, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        pool = len(self._tests)
        if self._shortlist >= pool:
            return np.arange(pool)
        tried = rng.random(pool, f32) < self._tried / pool
        tried[self._leaders] = tried[rng.integers(pool)] = True
        chosen = np.flatnonzero(tried).astype(i32)
        drawn, masses = [], []
        for members in self._classes:
            reach = (weights[members] + 1e-300).cumsum()
            marks = (rng.permutation(_SAMPLE) + rng.random()) / _SAMPLE * reach[-1]
            drawn.append(self._places[members[reach[:-1].searchsorted(marks)]])
            masses.append(reach[-1])
        found = np.zeros((len(chosen), 3), f32)
        sample = self._table.take(np.concatenate(drawn), 1)
        self._screen(sample, _SAMPLE, np.repeat(masses, _SAMPLE), chosen, found)
        best = _highest(found[:, 0], max(_SECOND_ROUND, self._shortlist))
        chosen, found = chosen[best], found[best] * np.array([1, 1, 0.4], f32)
        placed = np.zeros(self._table.shape[1])
        placed[self._places] = weights
        self._screen(self._table, self._split, placed, chosen, found)
        self._leaders = chosen
        return chosen[_highest(found[:, 0], self._shortlist)]

    def best(self, weights: np.ndarray, rng: np.random.Generator) -> HaarTests:
        """One test."""
        signed, chosen = weights * self._signs, self._candidates(weights, rng)
        results = [
            sorted_search(values, signed, discrete=self._discrete)
            for start in range(0, len(chosen), 64)
            for values in self._examples.values(self._tests[chosen[start : start + 64]])
        ]
        winner = int(np.argmax([merit for merit, _ in results]))
        test = self._tests[[chosen[winner]]]
        test.thresholds[0] = results[winner][1]
        return test


def _highest(merits: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` highest, with ties settled alike on every processor."""
    if count >= len(merits):
        return np.arange(len(merits))
    near = np.flatnonzero(merits >= np.partition(merits, -count)[-count])
    return near[np.argsort(-merits[near], kind="stable")[:count]]
