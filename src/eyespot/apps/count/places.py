"""Lines that objects cross, and zones that they stand in. An object is at its box's centre."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eyespot.errors import InputError

Shapes = Sequence[Any] | Mapping[str, Any]
"""The points of each line or zone, flat or in pairs; a mapping names them."""


@dataclass(frozen=True)
class Line:
    """A segment. Drawn from the top down, "in" is to the right; from left to right, it is up."""

    name: str
    points: np.ndarray

    @property
    def inward(self) -> np.ndarray:
        x, y = self.points[1] - self.points[0]
        return np.array([y, -x]) / math.hypot(x, y)

    def depth(self, point: np.ndarray) -> float:
        """How far a point lies on the inner side, in pixels."""
        return float((point - self.points[0]) @ self.inward)

    def is_between(self, before: np.ndarray, after: np.ndarray) -> bool:
        """Whether the way from one side to the other passes between the ends."""
        first, second = self.depth(before), self.depth(after)
        meeting = before + (after - before) * first / (first - second)
        along = self.points[1] - self.points[0]
        return bool(0 <= (meeting - self.points[0]) @ along <= along @ along)


@dataclass(frozen=True)
class Zone:
    """A polygon. A point on an edge that two zones share is in just one of them."""

    name: str
    points: np.ndarray

    def holds(self, points: np.ndarray) -> np.ndarray:
        """A mask of the (..., 2) points that are inside, by the even-odd rule."""
        first = self.points - points[..., None, :]
        second = np.roll(first, -1, -2)
        rising = second[..., 1] > 0
        turn = first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]
        passes = ((first[..., 1] > 0) != rising) & (np.where(rising, turn, -turn) > 0)
        return np.asarray(passes.sum(-1) % 2 == 1)


Place = Line | Zone


def make_places(lines: Shapes, zones: Shapes) -> tuple[Place, ...]:
    """The lines and then the zones, checked. Those without a name are numbered."""
    places: list[Place] = []
    for name, points in _named(lines, "line"):
        if len(points) != 2 or (points[0] == points[1]).all():
            raise InputError(f"{name!r} needs two different points, as X1,Y1,X2,Y2.")
        places.append(Line(name, points))
    for name, points in _named(zones, "zone"):
        if len(points) == 2:
            points = points.ravel()[[[0, 1], [2, 1], [2, 3], [0, 3]]]
        if len(points) < 3 or np.linalg.matrix_rank(points - points[0]) < 2:
            raise InputError(f"{name!r} needs a polygon with an area, or a box as L,T,R,B.")
        places.append(Zone(name, points))
    check_names([place.name for place in places])
    return tuple(places)


def check_names(names: Sequence[str]) -> None:
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two lines or zones are named {twice[0]!r}.")


def _named(shapes: Shapes, word: str) -> list[tuple[str, np.ndarray]]:
    if not isinstance(shapes, Mapping):
        shapes = {f"{word} {number}": shape for number, shape in enumerate(shapes, 1)}
    named = []
    for name, shape in shapes.items():
        try:
            points = np.asarray_chkfinite(shape, float).reshape(-1, 2)
        except (TypeError, ValueError):
            raise InputError(f"{name!r} needs an x and a y for each point, not {shape}.") from None
        named.append((str(name), points))
    return named
