"""Decisions of least expected loss."""

import math

from eyespot.errors import InputError


def least_risk_threshold(*, miss: float, false_alarm: float) -> float:
    """The probability above which saying yes costs less than saying no."""
    if not (0 < miss < math.inf and 0 < false_alarm < math.inf):
        raise InputError(f"Costs must be positive numbers, not {miss} and {false_alarm}.")
    return false_alarm / (miss + false_alarm)
