"""Raw scores to probabilities: a logistic curve (Platt 1999), fitted under a mild prior."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from eyespot.learn.linear import sigmoid
from eyespot.storage import Stored, require

KNEE = 6.0
# On scores scaled to unit spread: the prior's mean and two deviations for slope and offset.
_PRIOR = np.array([3.0, 0.0])
_VAGUE = np.array([4.0, 6.0])
_INFORMED = np.array([0.7, 1.0])


@dataclass(frozen=True)
class Calibration(Stored, kind="calibration"):
    """The log odds are `slope * (score - midpoint)`."""

    slope: float = 1.0
    midpoint: float = 0.0

    def __post_init__(self) -> None:
        require(0 < self.slope < math.inf, "the calibration's slope is not positive")
        require(math.isfinite(self.midpoint), "the calibration's midpoint is not finite")

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        # The tails are flattened, so that high scores keep their order instead of rounding to 1.
        odds = KNEE * np.arcsinh((scores - self.midpoint) * (self.slope / KNEE))
        return sigmoid(odds)

    @classmethod
    def fit(cls, scores: np.ndarray, right: np.ndarray, prior: "Calibration | None" = None) -> Self:
        """From the scores of detections, and whether each was right.

        A method whose scores have a known scale gives a `prior`, which holds where the data is
        silent: as in the wide gap between a few easy objects and the background.
        """
        if not len(scores):
            return cls(prior.slope, prior.midpoint) if prior else cls()
        # The many hopeless candidates would otherwise set the scale.
        leading = np.sort(scores)[-max(2 * int(right.sum()), 2) :]
        mean, spread, deviation = leading.mean(), leading.std() or 1.0, _VAGUE
        if prior:
            mean, spread, deviation = prior.midpoint, _PRIOR[0] / prior.slope, _INFORMED
        terms = np.column_stack([(scores - mean) / spread, np.ones(len(scores))])
        line = _PRIOR.copy()
        for _ in range(60):
            chance = sigmoid((terms * line).sum(1))
            slope = (terms.T * (chance - right)).sum(1) + (line - _PRIOR) / deviation**2
            curve = np.einsum("n,ni,nj->ij", chance * (1 - chance), terms, terms)
            step = np.linalg.solve(curve + np.diag(deviation**-2), slope)
            line -= step / max(np.abs(step).max(), 1)
            line[0] = max(line[0], 0.25)
        return cls(float(line[0] / spread), float(mean - line[1] / line[0] * spread))
