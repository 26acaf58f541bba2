"""A linear filter over a float map, and a slower classifier of the windows that pass it."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from eyespot.features.base import Features
from eyespot.learn.learner import Learner
from eyespot.ops.correlate import FilterBank
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Hits, Scorer
from eyespot.storage import require, require_array, stored_as

FLOOR = -1.0
"""The far edge of an SVM's margin: a window below it is background beyond doubt."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearScorer(Scorer, kind="linear-scorer"):
    """Scores each window by its product with `weights`, which are (channels, rows, columns).

    Attributes:
        usual_scale: the enlargement of a picture that nearly all of the objects needed at most.
        upscale_penalty: what a score loses for each octave of further enlargement. There,
            windows are many and blurred, and objects are rare.
    """

    weights: np.ndarray
    bias: float
    usual_scale: float = 1.0
    upscale_penalty: float = stored_as("doubt", 0.0)

    def __post_init__(self) -> None:
        shape = None, self.window.rows, self.window.columns
        require_array(self.weights, "the filter", np.float32, shape)
        require(np.isfinite(self.bias), "the bias is not finite")
        require(
            self.usual_scale >= 1 and 0 <= self.upscale_penalty < math.inf,
            "the penalty is impossible",
        )

    def check(self, features: Features) -> None:
        fits = len(self.weights) == getattr(features, "channels", None)
        require(fits, "the filter does not suit the features")

    @cached_property
    def _bank(self) -> FilterBank:
        return FilterBank(self.weights[None])

    def respond(self, cells: np.ndarray) -> np.ndarray:
        """The (rows, columns) scores of all windows in a map."""
        return self._bank.correlate(cells)[0] + np.float32(self.bias)

    def _penalty(self, scale: float) -> float:
        return self.upscale_penalty * math.log2(max(scale / self.usual_scale, 1))

    def scan(self, pyramid: Pyramid, index: int) -> Hits | None:
        scores = self._bank.correlate(pyramid[index])[0]
        shift = self.bias - self._penalty(pyramid.scale(index))
        hits = Hits.above(index, scores, FLOOR - shift)
        return hits and replace(hits, score=hits.score + np.float32(shift))


@dataclass(frozen=True, eq=False, kw_only=True)
class CheckedScorer(LinearScorer, kind="checked-scorer"):
    """A window that passes the filter gets the learner's score, plus a share of the filter's."""

    learner: Learner
    linear_weight: float = stored_as("trust", 1.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(isinstance(self.learner, Learner), "the second classifier is missing")
        require(self.learner.mean.size == self.weights.size, "the classifiers do not agree")
        require(0 <= self.linear_weight < math.inf, "the filter's weight is impossible")

    @classmethod
    def of(cls, linear: LinearScorer, learner: Learner, *, linear_weight: float) -> Self:
        parts = {field.name: getattr(linear, field.name) for field in fields(linear)}
        return cls(**parts, learner=learner, linear_weight=linear_weight)

    def scan(self, pyramid: Pyramid, index: int) -> Hits | None:
        hits = super().scan(pyramid, index)
        if hits is None:
            return None
        odds = [
            self.learner.log_odds(self.describe(pyramid, hits[start : start + 256]))
            for start in range(0, len(hits), 256)
        ]
        return replace(hits, score=self.linear_weight * hits.score + np.concatenate(odds))
