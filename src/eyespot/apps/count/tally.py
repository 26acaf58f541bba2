"""From objects to numbers, for a picture and for a video."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eyespot.apps.count.places import Line, Place, Zone
from eyespot.detections import Detections
from eyespot.ops.boxes import areas, centres
from eyespot.tracking.identities import Sighting

_MARGIN = 0.1
"""An object has crossed once it is this share of its size past the line, so jitter never counts."""


class Key(NamedTuple):
    """One number: `column` is "count", "in" or "out", and no `place` means the whole picture."""

    place: str | None
    class_name: str
    column: str = "count"


Counts = Counter[Key]


def count_picture(found: Detections, places: Sequence[Place]) -> Counts:
    counts = Counts(Key(None, name) for name in found.class_name.tolist())
    for place in places:
        own = found[place.holds(centres(found.xyxy))] if isinstance(place, Zone) else found
        counts.update(Key(place.name, name) for name in own.class_name.tolist())
    return counts


@dataclass
class _Passage:
    """One object's progress against one line."""

    point: np.ndarray
    inside: bool | None = None
    through: bool = False

    def step(self, line: Line, point: np.ndarray, margin: float) -> str | None:
        """Move on, and give "in" or "out" if that completes a crossing."""
        depth, before, self.point = line.depth(point), self.point, point
        if (line.depth(before) > 0) != (depth > 0):
            self.through = line.is_between(before, point)
        if abs(depth) <= margin:
            return None
        was_inside, self.inside = self.inside, depth > 0
        if was_inside in (None, self.inside) or not self.through:
            return None
        return "in" if self.inside else "out"


@dataclass
class _Object:
    """The last period in which it was counted at each place, and where it is against each line."""

    periods: dict[str | None, int] = field(default_factory=dict)
    passages: dict[str, _Passage] = field(default_factory=dict)


class VideoTally:
    """Counts different objects and their crossings, in all and in periods of `every` seconds."""

    def __init__(self, names: Sequence[str], places: Sequence[Place], every: float | None) -> None:
        self.totals = Counts()
        self._names, self._places, self._every = names, places, every
        self._objects = defaultdict[int, _Object](_Object)
        self._periods = defaultdict[int, Counts](Counts)
        self._next_period = 0

    def add(self, identity: int, sighting: Sighting) -> None:
        """Take an object's next sighting."""
        own, name = self._objects[identity], self._names[sighting.class_id]
        period, point = self._period_of(sighting.time), centres(sighting.xyxy)
        present = [p.name for p in self._places if isinstance(p, Line) or p.holds(point)]
        for place in (None, *present):
            self.totals[Key(place, name)] += place not in own.periods
            self._periods[period][Key(place, name)] += own.periods.get(place) != period
            own.periods[place] = period
        margin = _MARGIN * math.sqrt(areas(sighting.xyxy))
        for line in (place for place in self._places if isinstance(place, Line)):
            passage = own.passages.setdefault(line.name, _Passage(point))
            if way := passage.step(line, point, margin):
                self.totals[Key(line.name, name, way)] += 1
                self._periods[period][Key(line.name, name, way)] += 1

    def keep_only(self, identities: set[int]) -> None:
        for identity in self._objects.keys() - identities:
            del self._objects[identity]

    def close(self, time: float, *, last: bool = False) -> Iterator[tuple[int, Counts]]:
        """The number and counts of each further period before `time`, and if `last` of its own."""
        while self._next_period < self._period_of(time) + last:
            yield self._next_period, self._periods.pop(self._next_period, Counts())
            self._next_period += 1

    def _period_of(self, time: float) -> int:
        # Without the slack, a frame at 0.3 s would fall in the third period of 0.1 s.
        return max(math.floor(time / self._every + 1e-9), 0) if self._every else 0
