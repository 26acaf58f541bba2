"""One direction of face space per person, by ridge regression against all the others."""

from statistics import NormalDist

import numpy as np

from eyespot._native.threads import serial_libraries

# For varied photos and for those of one studio, after the enrolled halves of lfw-people and ORL:
# how alike a person's own photos are, and how alike strangers are, give or take how much.
_OWN_LIKENESS = 0.22, 0.4
_STRANGERS = 0.025, 0.07
_SPREAD = 0.053, 0.069
# Chosen on the same halves.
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


def own_likeness(products: np.ndarray, labels: np.ndarray) -> float:
    """The usual product of two photos of one person; that of a studio if nobody has two."""
    people = (np.flatnonzero(labels == label) for label in np.unique(labels))
    own = (products[np.ix_(rows, rows)] for rows in people if len(rows) > 1)
    pairs = [each[np.triu_indices(len(each), 1)].mean() for each in own]
    return float(np.mean(pairs)) if pairs else _OWN_LIKENESS[1]


def stranger_scores(weights: np.ndarray, likeness: float = _OWN_LIKENESS[1]) -> NormalDist:
    """What to expect of a stranger's product with one of the templates.

    Strangers are taken to be photographed as the enrolled were, which shows in their
    `own_likeness`. The default is the worst case: everyone in one studio.
    """
    mean, spread = (np.interp(likeness, _OWN_LIKENESS, ends) for ends in (_STRANGERS, _SPREAD))
    return NormalDist(float(mean * weights.sum(0).mean()), float(spread))
