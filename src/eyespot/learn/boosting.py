"""The one boosting loop: reweigh the examples, fit a weak learner, add its votes."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

Weak = TypeVar("Weak")


def boost(
    fit: Callable[[np.ndarray], tuple[Weak, np.ndarray]],
    positive: np.ndarray,
    scores: np.ndarray | None = None,
) -> Iterator[tuple[Weak, np.ndarray]]:
    """Yield each weak classifier with all examples' scores so far, for as long as asked.

    An example's weight is exp(-score) if `positive`, else exp(score), times a start that gives
    each class half of the total. `fit` takes weights that sum to one and returns a weak
    classifier with its vote on every example. Votes of plus or minus log(1 / beta) / 2 make this
    discrete AdaBoost; half log odds make it RealBoost. `scores` continues an earlier ensemble.
    """
    signs = np.where(positive, -1.0, 1.0)
    count = int(positive.sum())
    start = -np.log(np.where(positive, count, len(positive) - count))
    total = np.zeros(len(positive)) if scores is None else scores
    while True:
        weights = signs * total
        weights += start
        weights -= weights.max()
        np.exp(weights, out=weights)
        weights /= weights.sum()
        weak, votes = fit(weights)
        total = total + votes
        yield weak, total
