"""The Haar feature and threshold that best split weighted examples.

Sorting the examples for every feature is what made the paper's training take weeks. Here a few
thousand features of the pool at a time are kept as bytes, and screened on a sample drawn by weight.
"""

from functools import lru_cache

import numpy as np

from eyespot._native.jit import f32, u8
from eyespot._native.threads import parallel_map
from eyespot.learn.trees import best_split
from eyespot.methods.cascade.cascade import HaarTests
from eyespot.methods.cascade.examples import Examples
from eyespot.methods.cascade.pool import brightness_tests, haar_pool

_COLUMNS = 3008
"""Features that are at hand at a time, unless more are to be tried."""
_MOST_BYTES = 2**28
_SEARCHES = 200
"""After so many, other features are drawn; sooner if not all that are to be tried fit."""
_PLAIN = 32
"""One feature in so many is a plain sum; it helped on the user tasks' training splits."""
_BLOCK = 64
_STEPS = 32
"""Of a byte, to a feature's standard deviation."""

_pool = lru_cache(1)(haar_pool)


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
        tried: how many features are screened for each split.
        shortlist: how many then get the sorted search; the whole pool's size makes it exhaustive.
    """

    TESTS = HaarTests

    def __init__(
        self, examples: Examples, positives: int, *, discrete: bool, tried: int, shortlist: int
    ) -> None:
        self._examples, self._positives, self._discrete = examples, positives, discrete
        self._pool, self._shortlist = _pool(examples.window), shortlist
        columns = min(max(_COLUMNS, tried), len(self._pool), _MOST_BYTES // len(examples))
        self._bytes = np.empty((len(examples), -(-columns // _BLOCK) * _BLOCK), u8)
        self._tried, self._searches = min(tried, 4 * columns), 0
        self._period = max(_SEARCHES * columns // max(min(tried, len(self._pool)), columns), 1)

    def _draw_features(self, rng: np.random.Generator) -> None:
        """A byte is a feature's value less its `_lowest`, in `_steps`."""
        count, examples = self._bytes.shape[1], self._examples
        rows = rng.choice(len(self._pool), min(count, len(self._pool)), replace=False)
        drawn = self._pool[np.resize(rows, count)]
        plain = count // _PLAIN
        tests = HaarTests.join([brightness_tests(drawn[:plain]), drawn[plain:]])
        self._tests = tests[rng.permutation(count)]
        values = examples.some(rng.integers(len(examples), size=_BLOCK)).values(self._tests)
        self._steps = values.std(1) / _STEPS + f32(1e-9)
        self._lowest = values.mean(1) - 128 * self._steps
        examples.quantise(self._tests, self._lowest, self._steps, self._bytes)

    def _screened(self, weights: np.ndarray, rng: np.random.Generator) -> HaarTests:
        """The best test of each of `shortlist` shares of the features tried."""
        if self._searches % self._period == 0:
            self._draw_features(rng)
        self._searches += 1
        shares = max(self._shortlist, 1)
        tried = -(-self._tried // shares)
        splits = parallel_map(
            lambda own: best_split(self._bytes, self._positives, weights, rng=own, tried=tried),
            rng.spawn(shares),
        )
        columns, cuts = np.transpose(splits)
        tests = self._tests[columns]
        tests.thresholds[:] = self._lowest[columns] + (cuts + 1) * self._steps[columns]
        return tests

    def best(self, weights: np.ndarray, rng: np.random.Generator) -> HaarTests:
        """One test."""
        tests = self._pool if self._shortlist >= len(self._pool) else self._screened(weights, rng)
        if not self._shortlist:
            return tests
        signed = np.r_[weights[: self._positives], -weights[self._positives :]]
        results = [
            sorted_search(values, signed, discrete=self._discrete)
            for start in range(0, len(tests), _BLOCK)
            for values in self._examples.values(tests[start : start + _BLOCK])
        ]
        winner = int(np.argmax([merit for merit, _ in results]))
        test = tests[[winner]]
        test.thresholds[0] = results[winner][1]
        return test
