"""Tracking by detection: boxes are matched, frame by frame, to where each track should be."""

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.ops.boxes import centres, sides
from eyespot.tracking.association import BLOCK, CLASS, COLUMNS, HEIGHT, SURE, WIDTH, X, Y, advance
from eyespot.tracking.tracks import Track

_ESTABLISHED = 3


class Linker:
    """Links each frame's detections to those of the frames before, class by class.

    Detections under `threshold` are weak: they keep a track alive but cannot make one.

    Args:
        threshold: the confidence from which a detection is sure, or one for each class.
        max_gap: a track ends after this many frames without a detection.
        history: keep every box, for `tracks`. Without it memory stays flat.
        carry: also give back the weak detections of tracks that were sure three times.
    """

    def __init__(
        self,
        *,
        threshold: float | np.ndarray = 0.5,
        max_gap: int = 12,
        history: bool = False,
        carry: bool = False,
    ) -> None:
        if max_gap < 0:
            raise InputError(f"max_gap must be a number of frames from 0 up, not {max_gap}.")
        self.threshold, self.max_gap, self.history = threshold, max_gap, history
        self.carry = carry
        self.frame_count = 0
        self.cuts: list[int] = []
        self._objects, self._live = np.zeros((0, COLUMNS)), 0
        self._counters = np.zeros(2, np.int64)
        self._past: list[tuple[int, Detections, np.ndarray]] = []

    def update(self, found: Detections, *, cut: bool = False) -> Detections:
        """Take the next frame's detections; give back the sure ones with `track_id`, from 1 up."""
        frame, self.frame_count = self.frame_count, self.frame_count + 1
        if cut:
            self.cuts.append(frame)
            self._live = 0
        count, sure = len(found), found.reaches(self.threshold)
        if len(self._objects) < self._live + count:
            self._objects = np.resize(self._objects, (2 * (self._live + count), COLUMNS))
        boxes = np.zeros((SURE + 1, count + -count % BLOCK), np.float32)
        boxes[X : Y + 1, :count] = centres(found.xyxy).T
        boxes[WIDTH : HEIGHT + 1, :count] = sides(found.xyxy).T
        boxes[CLASS, :count], boxes[SURE, :count] = found.class_id, sure
        numbers, padded = np.empty((3, count), np.int64), boxes.shape[1]
        work = np.empty(padded, np.int64), np.empty(padded, np.float32), np.empty((self._live, 2))
        state = self._objects, self._live, int(min(self.max_gap, 2**31))
        self._live = advance(*state, boxes, self._counters, *work, numbers)
        if self.history and count:
            self._past.append((frame, found, numbers))
        linked = found.replace(track_id=numbers[0])
        shown = sure | (numbers[2] >= _ESTABLISHED) if self.carry else sure
        return linked if shown.all() else linked[shown]

    def tracks(self, *, min_hits: int = 1) -> list[Track]:
        """Every track so far with at least `min_hits` sure detections, its gaps bridged."""
        if not self.history:
            raise InputError("Whole tracks are kept only with history=True.")
        if not self._past:
            return []
        indices, groups, numbers = zip(*self._past, strict=True)
        frames, found = np.repeat(indices, list(map(len, groups))), Detections.concatenate(groups)
        ids, serials, _ = np.concatenate(numbers, 1)
        hits = np.bincount(serials, found.reaches(self.threshold))
        kept = np.flatnonzero(hits[serials] >= max(min_hits, 1))
        kept = kept[np.argsort(serials[kept], kind="stable")]
        edges, tracks = [0, *self.cuts, self.frame_count], []
        for rows in np.split(kept, np.flatnonzero(np.diff(serials[kept])) + 1) if len(kept) else ():
            after = int(np.searchsorted(edges, frames[rows[0]], "right"))
            shot = range(edges[after - 1], edges[after])
            tracks.append(Track.bridging(int(ids[rows[-1]]), frames[rows], found[rows], shot))
        return sorted(tracks, key=lambda track: track.track_id)
