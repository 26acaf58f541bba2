"""Folds for cross-validation."""

import numpy as np


def stratified_folds(classes: np.ndarray, count: int) -> np.ndarray:
    """Each example's fold; -1 for the only one of its class, which can never be left out.

    Neighbouring files are often alike, so each class is cut into runs, not dealt out.
    """
    sizes = np.bincount(classes)
    ranks = classes.argsort(kind="stable").argsort() - (sizes.cumsum() - sizes)[classes]
    return np.where(sizes[classes] > 1, ranks * count // sizes[classes], -1)
