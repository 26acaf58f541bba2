"""A linear classifier by ridge regression, for examples that are fewer than their features."""

import numpy as np

from eyespot._native.jit import f32
from eyespot.learn.estimators import Estimator, FloatNetwork

MOST_EXAMPLES = 2000
"""Its time grows with the square of their number, and an SVM's only with the number."""
_PENALTY = 0.3
"""Chosen by cross-validation on the training pictures of `categories`."""


class RidgeClassifier(Estimator):
    @classmethod
    def fit(cls, examples: np.ndarray, classes: np.ndarray, seed: int) -> FloatNetwork:  # type: ignore[override]
        """From centred examples, by the products of each with all others."""
        targets = np.eye(classes.max() + 1)[classes]
        products = examples @ examples.T + _PENALTY * np.eye(len(examples))
        shares = np.linalg.solve(products, targets - targets.mean(0)).astype(f32)
        return FloatNetwork((examples.T @ shares,), (targets.mean(0).astype(f32),))
