"""Every word's vote for every place, from one SVM whose weights may not be negative."""

import numpy as np

from eyespot._native.threads import serial_libraries

# These were chosen on a fifth of the UIUC training cars, pasted into scenes and covered.
_COST = 0.3
_BLUR = 0.5
"""In cells: a word seen at one place also votes a little for the places around it."""
_STEPS = 40
"""Of the optimiser."""
_MEMORY = 5
"""The earlier steps that it estimates the curvature from."""


def fit_votes(words: np.ndarray, labels: np.ndarray, count: int) -> tuple[np.ndarray, float]:
    """(count, rows, columns) votes and a bias, from (N, rows, columns) words and labels of ±1.

    It minimises `|weights|² / 2 + cost * sum(hinge²)`, where the votes are the blurred weights. A
    window holds one word at each place, which is too sparse for `learn.svm`.
    """
    from scipy.ndimage import gaussian_filter
    from scipy.optimize import Bounds, minimize
    from scipy.sparse import csr_matrix

    shape, places = (count, *words.shape[1:]), words[0].size
    slots = words.reshape(len(words), places).astype(np.int32) * places + np.arange(places)
    starts = np.arange(len(words) + 1) * places
    seen = csr_matrix((np.ones(slots.size), slots.ravel(), starts), (len(words), count * places))

    def blurred(weights: np.ndarray) -> np.ndarray:
        """This is its own transpose. The scale gives every window unit length."""
        return gaussian_filter(weights.reshape(shape), _BLUR, axes=(1, 2)).ravel() / np.sqrt(places)

    def loss_and_gradient(unknowns: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = unknowns[:-1], unknowns[-1]
        hinges = np.maximum(1 - labels * (seen @ blurred(weights) + bias), 0)
        slopes = -2 * _COST * hinges * labels
        loss = weights @ weights / 2 + _COST * hinges @ hinges
        return loss, np.append(weights + blurred(seen.T @ slopes), slopes.sum())

    lowest = np.append(np.zeros(count * places), -np.inf)
    with serial_libraries():
        unknowns = minimize(
            loss_and_gradient,
            np.zeros(len(lowest)),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(lowest, np.inf),
            options={"maxiter": _STEPS, "maxcor": _MEMORY},
        ).x
    return blurred(unknowns[:-1]).reshape(shape).astype(np.float32), float(unknowns[-1])
