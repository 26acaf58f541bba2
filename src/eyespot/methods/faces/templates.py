"""One direction of face space per person, by ridge regression against all the others."""

from statistics import NormalDist

import numpy as np

from eyespot._native.threads import serial_libraries

# Photos from one camera and room make strangers this much alike, give or take this much.
_SAME_SETTING, _SPREAD = 0.07, 0.069
_RIDGE = 0.3


def solve_ridge(products: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The weights of N faces that give the targets; `products` is (N, N), of their vectors."""
    from scipy.linalg import cho_factor, cho_solve

    system = products.astype(np.float32).T
    system[np.diag_indices(len(system))] += _RIDGE
    with serial_libraries():
        factor = cho_factor(system, overwrite_a=True, check_finite=False)
        return np.asarray(cho_solve(factor, targets, check_finite=False))


def template_weights(products: np.ndarray, labels: np.ndarray, people: int) -> np.ndarray:
    """(N, people) the sums of N faces that are the people's templates, each of unit length."""
    targets = (labels[:, None] == np.arange(people)).astype(np.float32)
    weights = solve_ridge(products, targets)
    lengths = np.sqrt((weights * (targets - _RIDGE * weights)).sum(0).clip(1e-12))
    return np.asarray(weights / lengths)


def stranger_scores(weights: np.ndarray) -> NormalDist:
    """What to expect of a stranger's product with one of the templates, in the worst case."""
    return NormalDist(_SAME_SETTING * float(weights.sum(0).mean()), _SPREAD)
