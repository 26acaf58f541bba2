"""Whole tracks: one object's boxes over a run of frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eyespot.detections import Detections

_SPEED_FRAMES = 4


@dataclass(frozen=True, eq=False)
class Track:
    """One object, with a box in every frame from `start` up to, but not including, `stop`.

    Attributes:
        boxes: a row per frame.
        seen: (frames,) false where the box is a guess and no detection.
        shot: the frames of the shot that holds the track.
    """

    track_id: int
    start: int
    boxes: Detections
    seen: np.ndarray
    shot: range

    @classmethod
    def bridging(cls, track_id: int, frames: np.ndarray, found: Detections, shot: range) -> Self:
        """The track through detections in these frames, with straight lines across the gaps."""
        every = np.arange(frames[0], frames[-1] + 1)
        before = np.searchsorted(frames, every, "right") - 1
        xyxy = np.stack([np.interp(every, frames, edge) for edge in found.xyxy.T], 1)
        boxes = _moved_to(found[before], xyxy).replace(track_id=track_id)
        return cls(track_id, int(frames[0]), boxes, frames[before] == every, shot)

    @property
    def stop(self) -> int:
        return self.start + len(self.boxes)

    @property
    def frames(self) -> range:
        return range(self.start, self.stop)

    def smoothed(self, radius: int = 2) -> Self:
        """A copy with each box averaged over `radius` frames either way; steady motion is kept."""
        padded = np.pad(self.boxes.xyxy, ((radius, radius), (0, 0)), "reflect", reflect_type="odd")
        weights = np.bartlett(2 * radius + 3)[1:-1]
        xyxy = np.stack([np.convolve(edge, weights, "valid") for edge in padded.T], 1)
        return replace(self, boxes=_moved_to(self.boxes, xyxy / weights.sum()))

    def extended(self, frames: int) -> Self:
        """A copy carried `frames` past both ends, but not past a cut.

        An added box spans the place where the object was last seen and the place to which its
        speed would have taken it, so it covers the object whether that stopped or went on.
        """
        before, after = min(frames, self.start - self.shot.start), self.shot.stop - self.stop
        after = min(frames, after)
        known = self.boxes.xyxy
        xyxy = np.r_[_onward(known[::-1], before)[::-1], known, _onward(known, after)]
        rows = np.pad(np.arange(len(known)), (before, after), "edge")
        return replace(
            self,
            start=self.start - before,
            boxes=self.boxes[rows].replace(xyxy=xyxy),
            seen=np.pad(self.seen, (before, after)),
        )


def by_frame(tracks: Sequence[Track], frame_count: int) -> list[Detections]:
    """The tracks' boxes in each frame of the video, best first."""
    if not tracks:
        return [Detections(track_id=())] * frame_count
    boxes = Detections.concatenate([track.boxes for track in tracks])
    frames = np.concatenate([np.arange(track.start, track.stop) for track in tracks])
    order = np.lexsort((-boxes.confidence, frames))
    edges = np.searchsorted(frames[order], np.arange(frame_count + 1))
    return [boxes[order[edges[frame] : edges[frame + 1]]] for frame in range(frame_count)]


def _onward(xyxy: np.ndarray, count: int) -> np.ndarray:
    back = min(_SPEED_FRAMES, len(xyxy) - 1)
    last, speed = xyxy[-1], (xyxy[-1] - xyxy[-1 - back]) / max(back, 1)
    ahead = last + np.arange(1, count + 1)[:, None] * speed
    return np.c_[np.minimum(last, ahead)[:, :2], np.maximum(last, ahead)[:, 2:]]


def _moved_to(found: Detections, xyxy: np.ndarray) -> Detections:
    """The rows with new boxes; their points and parts follow the boxes' centres."""
    change = xyxy - found.xyxy
    shift = (change[:, None, :2] + change[:, None, 2:]) / 2
    moved = {"xyxy": xyxy}
    if found.corners is not None:
        moved["corners"] = found.corners + shift
    if found.parts is not None:
        moved["parts"] = found.parts + np.tile(shift, 2)
    if found.keypoints is not None:
        moved["keypoints"] = found.keypoints + np.pad(shift, ((0, 0), (0, 0), (0, 1)))
    return found.replace(**moved)
