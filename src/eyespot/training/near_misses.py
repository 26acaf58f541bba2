"""Boxes that miss an object, from which a refiner learns to move them or to turn them down."""

from typing import NamedTuple

import numpy as np

from eyespot.ops.boxes import around, centres, sides


class Misses(NamedTuple):
    """The normal deviations of a scan's boxes from their objects.

    Attributes:
        shift: of the centre, over the sides.
        scale, aspect: of the natural logarithm of the size, and of half that of the aspect.
    """

    shift: float
    scale: float
    aspect: float = 0.0

    def around(
        self, boxes: np.ndarray, rng: np.random.Generator, strength: np.ndarray | float = 1.0
    ) -> np.ndarray:
        """A box near each, with `strength` times these deviations."""
        draws = rng.normal(size=(len(boxes), 4)) * (self.shift, *self) * strength
        return displaced(boxes, draws[:, :2], np.exp(draws[:, 2:3] + draws[:, 3:] * (1, -1)))


def displaced(boxes: np.ndarray, shifts: np.ndarray, zooms: np.ndarray) -> np.ndarray:
    """Each box moved by shares of its sides, and then enlarged about its centre."""
    return around(centres(boxes) + shifts * sides(boxes), sides(boxes) * zooms)
