"""Ridge regression, and the two functions that turn linear scores into probabilities.

SciPy has the latter, but importing it would slow the start of every detection.
"""

import numpy as np

_LARGEST_LOG_ODDS = 80
"""Beyond this, the exponential nears the limits of float32."""


def ridge(terms: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """(D, K) weights that map (N, D) terms to (N, K) targets, for a small D."""
    # Unlike a matrix product, `einsum` sums in one order however many threads there are.
    normal = np.einsum("ni,nj->ij", terms, terms)
    normal += penalty * np.eye(len(normal))
    return np.linalg.solve(normal, np.einsum("ni,nj->ij", terms, targets))


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)))


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities along the last axis."""
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)
