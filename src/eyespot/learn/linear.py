"""Ridge regression, PCA, and the two functions that turn linear scores into probabilities.

SciPy has the last two, but importing it would slow the start of every detection.
"""

import numpy as np

_LARGEST_LOG_ODDS = 80
"""Beyond this, the exponential nears the limits of float32."""
_MOST_EXACT = 640
"""The largest matrix of products whose eigenvectors are quicker than a randomised SVD."""


def ridge(terms: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """(D, K) weights that map (N, D) terms to (N, K) targets, for a small D."""
    # Unlike a matrix product, `einsum` sums in one order however many threads there are.
    normal = np.einsum("ni,nj->ij", terms, terms)
    normal += penalty * np.eye(len(normal))
    return np.linalg.solve(normal, np.einsum("ni,nj->ij", terms, targets))


def principal_axes(rows: np.ndarray, count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The (K, D) main axes of centred (N, D) rows, and the rows' deviation along each.

    K is `count`, or the shorter side of `rows`. The axes are exact unless both sides are long.
    Call it within `serial_libraries`.
    """
    if min(rows.shape) > _MOST_EXACT:
        from sklearn.utils.extmath import randomized_svd

        _, sizes, axes = randomized_svd(rows, count, random_state=seed)
        return axes, sizes / len(rows) ** 0.5
    rows, few = rows.astype(float, copy=False), len(rows) < rows.shape[1]
    values, vectors = np.linalg.eigh(rows @ rows.T if few else rows.T @ rows)
    sizes, axes = np.sqrt(values[::-1][:count].clip(0)), vectors.T[::-1][:count]
    if few:  # These are weights of the rows. An axis along which nothing varies becomes zero.
        axes = axes @ rows / np.where(sizes > 1e-6 * sizes[0], sizes, np.inf)[:, None]
    return axes, sizes / len(rows) ** 0.5


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)))


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities along the last axis."""
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)
