"""Tracking by detection: boxes are matched, frame by frame, to where each track should be."""

from dataclasses import dataclass, field

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.ops.boxes import iou
from eyespot.tracking.tracks import Track

# Standard deviations, as shares of the object's size: a detected box's error, the change of
# speed in one frame, and the speed of an object that has only just appeared.
_BOX_NOISE, _ACCELERATION, _FIRST_SPEED = 0.06, 0.02, 0.3
_SIZE_FOLLOWS = 0.4
# The least overlap for a sure detection, for a weak one, and for boxes grown to twice their size.
_SURE_OVERLAP, _WEAK_OVERLAP, _GROWN_OVERLAP = 0.2, 0.4, 0.15
_UNSURE_GAP = 1


@dataclass(eq=False)
class _Object:
    """A Kalman filter at constant speed. Both axes share one covariance, relative to the size."""

    centre: np.ndarray
    size: np.ndarray
    class_id: int
    last_seen: int
    track_id: int = 0
    sure_hits: int = 0
    speed: np.ndarray = field(default_factory=lambda: np.zeros(2))
    spread: tuple[float, float, float] = (_BOX_NOISE**2, 0.0, _FIRST_SPEED**2)
    history: list[tuple[int, Detections, int]] = field(default_factory=list)

    def predict(self) -> None:
        place, cross, speed = self.spread
        noise = _ACCELERATION**2
        self.centre = self.centre + self.speed
        self.spread = (place + 2 * cross + speed + noise, cross + speed + noise / 2, speed + noise)

    def correct(self, centre: np.ndarray, size: np.ndarray) -> None:
        place, cross, speed = self.spread
        place_gain, speed_gain = place / (place + _BOX_NOISE**2), cross / (place + _BOX_NOISE**2)
        error = centre - self.centre
        self.centre, self.speed = self.centre + place_gain * error, self.speed + speed_gain * error
        self.size = self.size + _SIZE_FOLLOWS * (size - self.size)
        self.spread = (
            place - place_gain * place,
            cross - place_gain * cross,
            speed - speed_gain * cross,
        )


class Linker:
    """Links each frame's detections to those of the frames before, class by class.

    Detections under `threshold` are weak: they keep a track alive but cannot make one.

    Args:
        threshold: the confidence from which a detection is sure.
        max_gap: a track ends after this many frames without a detection.
        history: keep every box, for `tracks`. Without it memory stays flat.
    """

    def __init__(self, *, threshold: float = 0.5, max_gap: int = 12, history: bool = False) -> None:
        if max_gap < 0:
            raise InputError(f"max_gap must be a number of frames from 0 up, not {max_gap}.")
        self.threshold, self.max_gap, self.history = threshold, max_gap, history
        self.frame_count = 0
        self.cuts: list[int] = []
        self._live: list[_Object] = []
        self._kept: list[_Object] = []
        self._last_id = 0

    def update(self, found: Detections, *, cut: bool = False) -> Detections:
        """Take the next frame's detections; give back the sure ones with `track_id`, from 1 up."""
        frame, self.frame_count = self.frame_count, self.frame_count + 1
        if cut:
            self.cuts.append(frame)
        self._live = [] if cut else [each for each in self._live if self._awaited(each, frame)]
        for each in self._live:
            each.predict()
        sure = found.confidence >= self.threshold
        owners = self._match(found, sure)
        corner, size = found.xyxy[:, :2], found.xyxy[:, 2:] - found.xyxy[:, :2]
        centre, ids = corner + size / 2, np.zeros(len(found), np.int64)
        for row in range(len(found)):
            if row in owners:
                each = owners[row]
                each.correct(centre[row], size[row])
                each.last_seen = frame
            else:
                each = _Object(centre[row], size[row], found.class_id[row], frame)
                self._live.append(each)
            if sure[row]:
                ids[row] = self._confirm(each)
            if self.history:
                each.history.append((frame, found, row))
        return found.replace(track_id=ids)[sure]

    def tracks(self, *, min_hits: int = 1) -> list[Track]:
        """Every track so far with at least `min_hits` sure detections, its gaps bridged."""
        if not self.history:
            raise InputError("Whole tracks are kept only with history=True.")
        edges = [0, *self.cuts, self.frame_count]
        tracks = []
        for each in self._kept:
            if each.sure_hits >= min_hits:
                frames = np.array([entry[0] for entry in each.history])
                rows = Detections.concatenate([found[row] for _, found, row in each.history])
                shot = int(np.searchsorted(edges, frames[0], "right"))
                tracks.append(
                    Track.bridging(each.track_id, frames, rows, range(*edges[shot - 1 : shot + 1]))
                )
        return tracks

    def _awaited(self, each: _Object, frame: int) -> bool:
        gap = self.max_gap if each.track_id else min(self.max_gap, _UNSURE_GAP)
        return frame - each.last_seen - 1 <= gap

    def _confirm(self, each: _Object) -> int:
        each.sure_hits += 1
        if not each.track_id:
            each.track_id = self._last_id = self._last_id + 1
            if self.history:
                self._kept.append(each)
        return each.track_id

    def _match(self, found: Detections, sure: np.ndarray) -> dict[int, _Object]:
        """Each detection's object. The surest pairs choose first, as in ByteTrack."""
        if not self._live or not len(found):
            return {}
        from scipy.optimize import linear_sum_assignment

        states = np.array([(each.centre, each.size / 2) for each in self._live])
        expected = np.c_[states[:, 0] - states[:, 1], states[:, 0] + states[:, 1]]
        alike = np.array([each.class_id for each in self._live])[:, None] == found.class_id
        tight, loose = iou(expected, found.xyxy), iou(_grown(expected), _grown(found.xyxy))
        known = np.array([each.track_id > 0 for each in self._live])[:, None]
        owners: dict[int, _Object] = {}
        for overlap, allowed in (
            (tight, known & sure & (tight > _SURE_OVERLAP)),
            (tight, known & (tight > _WEAK_OVERLAP)),
            (loose, known & sure & (loose > _GROWN_OVERLAP)),
            (tight, tight > _WEAK_OVERLAP),
        ):
            gain = overlap * (allowed & alike)
            if not gain.any():
                continue
            for index, row in zip(*linear_sum_assignment(gain, maximize=True), strict=True):
                if gain[index, row]:
                    owners[row] = self._live[index]
                    alike[index], alike[:, row] = False, False
        return owners


def _grown(xyxy: np.ndarray) -> np.ndarray:
    half = (xyxy[:, 2:] - xyxy[:, :2]) / 2
    return xyxy + np.c_[-half, half]
