"""Filters learned apart, in closed form (Hariharan, Malik and Ramanan 2012).

If every part's HOG varies as the background's does, its log likelihood ratio is linear.
"""

import numpy as np

from eyespot._native.threads import serial_libraries

_SHRINKAGE = 3.0
"""Added to the covariance's diagonal, in its mean variances. Set by trial on PARSE and MTFL."""


def whitened_templates(means: np.ndarray, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Filters and biases for (..., height, width, 32) mean cells, against N such blocks."""
    others = background.reshape(len(background), -1).astype(np.float32)
    usual = others.mean(0)
    others -= usual
    changes = means.reshape(-1, len(usual)) - usual
    with serial_libraries():
        covariance = (others.T @ others).astype(float) / len(others)
        ridge = _SHRINKAGE * covariance.diagonal().mean() + 1
        filters = np.linalg.solve(covariance + ridge * np.eye(len(usual)), changes.T).T
    biases = -(filters * (usual + changes / 2)).sum(1)
    filters = filters.reshape(means.shape).astype(np.float32, order="C")
    return filters, biases.reshape(means.shape[:-3])
