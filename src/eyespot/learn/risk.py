"""Decisions of least expected loss, for every classifier and detector."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from eyespot.errors import InputError

Losses = Mapping[tuple[str, str], float]
"""The loss of each mistake, by the true class and the answer given."""


def loss_matrix(class_names: Sequence[str], losses: Losses) -> np.ndarray:
    """[truth, answer] losses. A mistake that is not listed costs 1, and a right answer 0."""
    matrix = 1 - np.eye(len(class_names))
    for mistake, loss in losses.items():
        if not isinstance(mistake, tuple) or len(mistake) != 2:
            raise InputError(f"A loss is keyed by (true class, answer), not by {mistake!r}.")
        for name in mistake:
            if name not in class_names:
                known = ", ".join(map(repr, class_names))
                raise InputError(f"There is no class {name!r}. The classes are {known}.")
        if not 0 <= loss < math.inf:
            raise InputError(f"The loss of {mistake} must be a number from 0 up, not {loss}.")
        matrix[class_names.index(mistake[0]), class_names.index(mistake[1])] = loss
    return matrix


def least_risk(probabilities: np.ndarray, losses: np.ndarray | None = None) -> np.ndarray:
    """The answer of lowest expected loss for (..., classes) probabilities.

    Without [truth, answer] losses all mistakes cost the same, and the likeliest class wins.
    """
    return (-probabilities if losses is None else probabilities @ losses).argmin(-1)


def least_risk_threshold(*, miss: float | None, false_alarm: float | None) -> float:
    """The same rule for two classes: the probability above which yes costs less than no.

    A cost that is None counts as 1.
    """
    miss, false_alarm = (1.0 if cost is None else cost for cost in (miss, false_alarm))
    if not (0 < miss < math.inf and 0 < false_alarm < math.inf):
        raise InputError(f"Costs must be positive numbers, not {miss} and {false_alarm}.")
    return false_alarm / (miss + false_alarm)
