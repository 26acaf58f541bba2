"""One direction of face space per person, by ridge regression against all the others."""

from statistics import NormalDist

import numpy as np

# Photos from one camera and room make strangers this much alike, give or take this much.
_SAME_SETTING, _SPREAD = 0.07, 0.064
RIDGE = 0.3


def template_weights(products: np.ndarray, labels: np.ndarray, people: int) -> np.ndarray:
    """(N, people) the sums of N faces that are the people's templates, each of unit length.

    `products` is (N, N), of the faces' vectors with one another. Call it in `serial_libraries`.
    """
    targets = (labels[:, None] == np.arange(people)).astype(products.dtype)
    weights = np.linalg.solve(products + RIDGE * np.eye(len(labels), dtype=products.dtype), targets)
    lengths = np.sqrt((weights * (targets - RIDGE * weights)).sum(0).clip(1e-12))
    return np.asarray(weights / lengths)


def stranger_scores(weights: np.ndarray) -> NormalDist:
    """What to expect of a stranger's product with one of the templates, in the worst case."""
    return NormalDist(_SAME_SETTING * float(weights.sum(0).mean()), _SPREAD)
