"""A linear filter over a float map, and a slower classifier of the windows that pass it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eyespot.features.base import Features
from eyespot.learn.learner import Learner
from eyespot.ops.correlate import FilterBank
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Hits, Scorer
from eyespot.storage import require, require_array

FLOOR = -1.0
"""The far edge of an SVM's margin: a window below it is background beyond doubt."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearScorer(Scorer, kind="linear-scorer"):
    """`weights` are (channels, rows, columns)."""

    weights: np.ndarray
    bias: float

    def __post_init__(self) -> None:
        shape = None, self.window.rows, self.window.columns
        require_array(self.weights, "the filter", np.float32, shape)
        require(np.isfinite(self.bias), "the bias is not finite")

    def check(self, features: Features) -> None:
        fits = len(self.weights) == getattr(features, "channels", None)
        require(fits, "the filter does not suit the features")

    @cached_property
    def _bank(self) -> FilterBank:
        return FilterBank(self.weights[None])

    def respond(self, cells: np.ndarray) -> np.ndarray:
        """The (rows, columns) scores of all windows in a map."""
        return self._bank.correlate(cells)[0] + np.float32(self.bias)

    def scan(self, pyramid: Pyramid, index: int) -> Hits | None:
        return Hits.above(index, self.respond(pyramid[index]), FLOOR)


@dataclass(frozen=True, eq=False, kw_only=True)
class CheckedScorer(LinearScorer, kind="checked-scorer"):
    """The learner's score is added to that of each window that passes the filter."""

    learner: Learner

    def __post_init__(self) -> None:
        super().__post_init__()
        require(isinstance(self.learner, Learner), "the second classifier is missing")
        require(self.learner.mean.size == self.weights.size, "the classifiers do not agree")

    def scan(self, pyramid: Pyramid, index: int) -> Hits | None:
        hits = super().scan(pyramid, index)
        if hits is None:
            return None
        odds = [
            self.learner.log_odds(self.describe(pyramid, hits[start : start + 256]))
            for start in range(0, len(hits), 256)
        ]
        return replace(hits, score=hits.score + np.concatenate(odds))
