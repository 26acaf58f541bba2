"""The scales at which a network looks at a picture.

One pass covers a wide range of sizes, so a picture like those of training takes a single one.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from eyespot.detector import SearchOptions
from eyespot.storage import Stored, require

_SAME_LEVEL = 1.3
"""Scales as close as this share one pass; training varies the scale by more."""
_SIZE_SLACK = 1.2
"""A box's size is only an estimate, so one this far outside the limits given still counts."""


class Level(NamedTuple):
    """One pass over a picture. It reports sizes from `low` to `high`, in the picture's pixels."""

    scale: float
    low: float
    high: float


@dataclass(frozen=True)
class PlannedSearch(SearchOptions):
    """A search whose levels were chosen for the whole picture, before it was cut or shrunk."""

    levels: tuple[Level, ...] = ()

    def shrunk(self, factor: float) -> Self:
        levels = (Level(s * factor, low / factor, high / factor) for s, low, high in self.levels)
        return replace(super().shrunk(factor), levels=tuple(levels))


@dataclass(frozen=True)
class Scales(Stored, kind="network-scales"):
    """A picture's size is the root of its area.

    Attributes:
        smallest, largest: the sizes of object that one pass finds well, in the network's pixels.
        zoom, relative: a usual picture is scaled by `zoom`, or with `relative` to the size `zoom`.
        pictures: the smallest and largest usual picture. A larger one may show more objects or
            the same ones in more detail, and a smaller one the reverse, so both are searched for.
        span: how many times larger than `largest` the objects may be at the usual scale.
        slack: by what factor a box may lie outside a pass's sizes, and still be reported.
        min_size, max_size: the defaults of those options, in the picture's pixels.
    """

    smallest: float
    largest: float
    zoom: float = 1.0
    relative: bool = False
    pictures: tuple[float, float] = (1.0, 1e9)
    span: float = 1.0
    slack: float = 2.0
    min_size: float | None = None
    max_size: float | None = None

    def __post_init__(self) -> None:
        values = self.smallest, self.largest, self.zoom, *self.pictures, self.span, self.slack
        require(all(1e-6 < value < 1e12 for value in values), "a scale is impossible")
        ordered = 2 * self.smallest <= self.largest and self.pictures[0] <= self.pictures[1]
        require(ordered and min(self.span, self.slack) >= 1, "the scales are out of order")
        SearchOptions(self.min_size, self.max_size)

    def usual(self, picture: float) -> float:
        """The scale of a training picture of this size."""
        return self.zoom / picture if self.relative else self.zoom

    @property
    def step(self) -> float:
        """The largest ratio between two levels, at which their sizes still overlap well."""
        return min(max(self.largest / self.smallest / 2, 2), 3)

    def count_levels(self, ratio: float) -> int:
        """For this ratio of the finest scale to the coarsest."""
        return math.ceil(math.log(ratio / _SAME_LEVEL, self.step)) + 1

    def reported(self, number: int, count: int) -> tuple[float, float]:
        """The sizes that one of so many levels reports, in the network's pixels."""
        low = self.smallest / (1 if number else self.slack)
        return float(low), float(self.largest * (self.slack if number == count - 1 else 1))

    def _ends(self, picture: float, search: SearchOptions) -> tuple[float, float]:
        """The finest and the coarsest scale."""
        alike = min(max(picture, self.pictures[0]), self.pictures[1])
        both = self.usual(alike), self.usual(alike) * alike / picture
        finest, coarsest = max(both), min(both) / self.span
        if search.min_size:
            ample = self.smallest * self.slack  # Larger objects alone allow a smaller picture.
            finest = max(min(finest, ample / search.min_size), self.smallest / search.min_size)
        if search.max_size:
            coarsest = self.largest / search.max_size
            finest = max(finest, self.smallest / search.max_size)
        # No object is much larger than its picture.
        coarsest = max(coarsest, self.largest / (_SIZE_SLACK * picture))
        return finest, min(coarsest, finest)

    def levels(self, width: int, height: int, search: SearchOptions) -> tuple[Level, ...]:
        """The finest first."""
        if isinstance(search, PlannedSearch):
            return search.levels
        least, most = search.min_size or self.min_size, search.max_size or self.max_size
        if least and most and least > most:  # A limit that the caller gave always wins.
            least, most = search.min_size, search.max_size
        search = SearchOptions(least, most)
        finest, coarsest = self._ends(math.sqrt(width * height), search)
        count = self.count_levels(finest / coarsest)
        least, most = (
            (search.min_size or 0) / _SIZE_SLACK,
            (search.max_size or math.inf) * _SIZE_SLACK,
        )
        levels = []
        for number in range(count):
            scale = finest * (coarsest / finest) ** (number / max(count - 1, 1))
            low, high = self.reported(number, count)
            levels.append(Level(scale, max(low / scale, least), min(high / scale, most)))
        return tuple(levels)
