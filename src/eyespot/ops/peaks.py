"""Local maxima of a map of scores."""

import numpy as np


def peaks(
    scores: np.ndarray, floor: float = -np.inf, most: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of up to `most` cells above `floor` that no neighbour beats, best first."""
    across = scores.copy()
    np.maximum(across[:, 1:], scores[:, :-1], out=across[:, 1:])
    np.maximum(across[:, :-1], scores[:, 1:], out=across[:, :-1])
    highest = (scores >= across) & (scores > floor)
    highest[1:] &= scores[1:] >= across[:-1]
    highest[:-1] &= scores[:-1] >= across[1:]
    rows, columns = np.nonzero(highest)
    order = np.argsort(-scores[rows, columns], kind="stable")[:most]
    return rows[order], columns[order]
