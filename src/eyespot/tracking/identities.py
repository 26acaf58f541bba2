"""One identity for each object: tracks are confirmed before they count, and broken ones rejoined.

The linker gives short, safe pieces of track (tracklets). Each new one is compared with the objects
that were lost before it began, by where they should be by now and by their colours. One that
continues none of them, and lasts, is a new object. A tracklet whose colours change as it comes out
of a gap or a meeting has jumped to another object, and is cut there.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.ops.boxes import areas, centres, intersections
from eyespot.tracking.appearance import describe, difference
from eyespot.tracking.linker import Linker

CONFIRM_SECONDS = 0.7

# These were chosen on the first half of PETS 2009 S2.L1.
_LINKER_GAP = 2
_LEAST_HITS = 3
"""Sure detections that a tracklet needs, to continue an object or to become one."""
_MEMORY_SECONDS = 5.0
_EXIT_SECONDS = 1.0
_SPEED_SECONDS = 1.0
_PLACE_ERROR = 0.5
_DRIFT = 0.6
"""How far an unseen object strays from its course, in its own sizes a second."""
_COLOUR_ERROR = 15.0
_SIZE_ERROR = 0.3
_MOST_COST = 4.0
_HIDDEN = 0.2
"""A box that shares this much of its area with others may not show its own colours."""
_SWAPPED = 50.0
"""After a gap or a meeting, colours that differ by this much are another object's."""
_LOOK_MEMORY = 30
_LONGEST_TRAIL = 1000


class Sighting(NamedTuple):
    """One box of one object."""

    time: float
    xyxy: np.ndarray
    class_id: int


@dataclass(eq=False)
class _Trail:
    """The latest sure sightings of an object, or of a tracklet that has no `identity` yet.

    Attributes:
        looks: its latest descriptions, from boxes that no other covered if there are any.
        seconds: for how long it has been seen.
        unreported: how many of the sightings have not been given out.
    """

    sightings: deque[Sighting] = field(default_factory=lambda: deque(maxlen=_LONGEST_TRAIL))
    looks: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=_LOOK_MEMORY))
    identity: int = 0
    seconds: float = 0.0
    unreported: int = 0
    was_clear: bool = False

    @property
    def look(self) -> np.ndarray:
        return np.asarray(np.median(self.looks, 0))

    def add(self, sighting: Sighting, look: np.ndarray, seconds: float, *, clear: bool) -> None:
        self.sightings.append(sighting)
        self.seconds += seconds
        self.unreported += 1
        if clear or not self.looks:
            self.looks.append(look)
        self.was_clear = clear

    def continue_with(self, later: "_Trail") -> None:
        self.sightings.extend(later.sightings)
        self.looks.extend(later.looks)
        self.seconds += later.seconds
        self.unreported += later.unreported

    def is_gone(self, time: float, size: tuple[int, int]) -> bool:
        """Whether it was lost long ago, or on its way out of a frame of this width and height."""
        last = self.sightings[-1]
        if not _EXIT_SECONDS < time - last.time <= _MEMORY_SECONDS:
            return time - last.time > _MEMORY_SECONDS
        place = centres(last.xyxy) + self.speed() * _EXIT_SECONDS
        return bool((place < 0).any() or (place > size).any())

    def speed(self) -> np.ndarray:
        last = first = self.sightings[-1]
        for first in reversed(self.sightings):
            if last.time - first.time >= _SPEED_SECONDS:
                break
        return centres(last.xyxy - first.xyxy) / max(last.time - first.time, 1e-6)


class Identities:
    """Takes each frame's detections, weak ones too, and tells which object each one is.

    Args:
        threshold: the confidence from which a detection is sure, or one for each class.
        confirm: for how many seconds an object must be followed before it counts.
    """

    def __init__(self, threshold: float | np.ndarray, confirm: float = CONFIRM_SECONDS) -> None:
        if not 0 <= confirm < math.inf:
            raise InputError(f"confirm must be a number of seconds from 0 up, not {confirm}.")
        self._linker = Linker(threshold=threshold, max_gap=_LINKER_GAP, carry=True)
        self._confirm, self._last_identity = confirm, 0
        self._trails: dict[int, _Trail] = {}
        self._spare_keys = count(-1, -1)
        self._time: float | None = None

    @property
    def remembered(self) -> set[int]:
        """The objects that may still be seen again."""
        return {trail.identity for trail in self._trails.values()} - {0}

    @property
    def settled(self) -> float:
        """The time before which every sighting has been given out."""
        waiting = (trail.sightings[0].time for trail in self._trails.values() if not trail.identity)
        return min(waiting, default=self._time or 0.0)

    def update(
        self, found: Detections, pixels: np.ndarray, time: float, *, cut: bool = False
    ) -> tuple[Detections, list[tuple[int, Sighting]]]:
        """The frame's confirmed objects with `track_id`, and every sighting not yet given out.

        Those include the earlier sightings of an object that has just been confirmed or rejoined.
        A `cut` ends every tracklet, but objects may be rejoined across it: it may be a flash.
        """
        self._trails = {
            key: trail
            for key, trail in self._trails.items()
            if not trail.is_gone(time, pixels.shape[1::-1])
        }
        linked = self._linker.update(found, cut=cut)
        sure = linked[linked.reaches(self._linker.threshold)]
        self._extend(sure, pixels, time)
        while self._rejoin(_keys(sure)):
            pass
        news = []
        for trail in (self._trails[key] for key in _keys(sure)):
            lasted = len(trail.sightings) >= _LEAST_HITS and trail.seconds >= self._confirm - 1e-6
            if lasted and not trail.identity:
                trail.identity = self._last_identity = self._last_identity + 1
            if trail.identity:
                fresh, trail.unreported = min(trail.unreported, len(trail.sightings)), 0
                news += [(trail.identity, trail.sightings[back]) for back in range(-fresh, 0)]
        trails = (self._trails.get(key) for key in _keys(linked))
        identities = np.array([trail.identity if trail else 0 for trail in trails], np.int64)
        return linked.replace(track_id=identities)[identities > 0], news

    def _extend(self, sure: Detections, pixels: np.ndarray, time: float) -> None:
        before, self._time = self._time, time
        boxes, seconds = sure.xyxy, 0.0 if before is None else time - before
        rivals = sure.class_id[:, None] == sure.class_id
        covered = (intersections(boxes, boxes) * rivals).sum(1) - areas(boxes)
        clear, looks = (covered < _HIDDEN * areas(boxes)).tolist(), describe(pixels, boxes)
        for row, key in enumerate(_keys(sure)):
            trail = self._trails.get(key)
            steady = trail and trail.was_clear and trail.sightings[-1].time == before
            if trail and not steady and difference(trail.look, looks[row]) > _SWAPPED:
                self._trails[next(self._spare_keys)] = self._trails.pop(key)
            sighting = Sighting(time, boxes[row], int(sure.class_id[row]))
            trail = self._trails.setdefault(key, _Trail())
            trail.add(sighting, looks[row], seconds, clear=clear[row])

    def _rejoin(self, keys: list[int]) -> bool:
        """Give new tracklets to the lost trails that they continue; false if there are none."""
        trails = self._trails
        new = [
            k for k in keys if not trails[k].identity and len(trails[k].sightings) >= _LEAST_HITS
        ]
        lost = sorted(trails.keys() - set(keys))
        if not (new and lost):
            return False
        costs = _costs([trails[key] for key in lost], [trails[key] for key in new])
        joined = False
        while costs.min() < _MOST_COST:
            row, column = np.unravel_index(costs.argmin(), costs.shape)
            trails[lost[row]].continue_with(trails[new[column]])
            trails[new[column]] = trails.pop(lost[row])
            costs[row], costs[:, column], joined = math.inf, math.inf, True
        return joined


def _keys(linked: Detections) -> list[int]:
    assert linked.track_id is not None
    return list(linked.track_id.tolist())


def _ends(trails: list[_Trail], end: int) -> list[np.ndarray]:
    """The time, box and class at one end of each trail, and its speed and look."""
    rows = [(*trail.sightings[end], trail.speed(), trail.look) for trail in trails]
    return [np.array(column) for column in zip(*rows, strict=True)]


def _costs(lost: list[_Trail], new: list[_Trail]) -> np.ndarray:
    """(lost, new) how unlikely it is that two trails are one object: a negative log likelihood."""
    time, box, class_id, speed, look = (column[:, None] for column in _ends(lost, -1))
    new_time, new_box, new_class_id, new_speed, new_look = _ends(new, 0)
    gap = (new_time - time).clip(0)
    size, new_size = (np.sqrt(areas(each)).clip(1) for each in (box, new_box))
    # It went on at its old speed, at its new one, or at something between.
    ways = np.stack(np.broadcast_arrays(speed, new_speed, (speed + new_speed) / 2))
    off_course = np.linalg.norm(centres(new_box - box) - ways * gap[..., None], axis=-1).min(0)
    spread = _PLACE_ERROR + _DRIFT * gap
    errors = (
        off_course / size / spread,
        difference(look, new_look) / _COLOUR_ERROR,
        np.log(new_size / size) / _SIZE_ERROR,
    )
    costs = np.square(errors).sum(0) / 2 + np.log(spread / _PLACE_ERROR)
    return np.where((gap > 0) & (class_id == new_class_id), costs, math.inf)
