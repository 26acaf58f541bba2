"""The colour tracker over a whole video, started from a box or from a detection."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.io.video import Frame
from eyespot.ops.boxes import centres
from eyespot.tracking.camshift import ColorTracker, Controls


class Step(NamedTuple):
    """One frame. Before the start, and while the object is lost, there is no row or control."""

    frame: Frame
    found: Detections
    controls: Controls | None


def follow(
    frames: Iterable[Frame], start: ArrayLike | Callable[[np.ndarray], Detections]
) -> Iterator[Step]:
    """Follow the box `start` from the first frame, or the best of what `start` first detects.

    With a detector, a lost object is taken up again at the detection nearest to its last place.
    """
    tracker: ColorTracker | None = None
    for frame in frames:
        if tracker:
            tracker.update(frame.image)
        elif not callable(start):
            tracker = ColorTracker(frame.image, start)
        if callable(start) and (not tracker or tracker.lost) and len(found := start(frame.image)):
            # One that does not stand out by its colours yet may do so in a later frame.
            with suppress(InputError):
                tracker = _taken_up(tracker, frame.image, found.xyxy)
        if tracker and not tracker.lost:
            yield Step(frame, tracker.detection, tracker.controls)
        else:
            yield Step(frame, Detections(), None)


def _taken_up(lost: ColorTracker | None, image: np.ndarray, boxes: np.ndarray) -> ColorTracker:
    if lost is None:
        return ColorTracker(image, boxes[0])
    away = np.hypot(*(centres(boxes) - centres(lost.detection.xyxy)).T)
    return lost.restarted(image, boxes[away.argmin()])
