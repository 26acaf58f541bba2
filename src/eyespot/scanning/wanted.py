"""What a `Search` asks of the methods that measure an object's size and angle themselves."""

import numpy as np

from eyespot.detections import Detections
from eyespot.detector import Search

ANGLE_SLACK = 15.0
"""How many degrees an object may stand from one of the angles asked for."""


def near_angles(angles: np.ndarray, search: Search, slack: float = ANGLE_SLACK) -> np.ndarray:
    """A mask of the angles, in degrees, that the search allows."""
    if search.angles is None:
        return np.ones(len(angles), bool)
    return np.asarray((abs((angles[:, None] - search.angles + 180) % 360 - 180) <= slack).any(1))


def wanted(found: Detections, search: Search) -> np.ndarray:
    """A mask of the rows whose size and angle the search allows. The size is the turned box's."""
    assert found.corners is not None and found.angle is not None
    falling, rising = (found.corners[:, n + 2] - found.corners[:, n] for n in (0, 1))
    sizes = np.sqrt(abs(falling[:, 0] * rising[:, 1] - falling[:, 1] * rising[:, 0]) / 2)
    fits = (sizes >= (search.min_size or 0)) & (sizes <= (search.max_size or np.inf))
    return np.asarray(fits & near_angles(found.angle, search))
