"""The colour tracker over a whole video, started from a box or from a detection."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.io.video import Frame
from eyespot.tracking.camshift import ColorTracker, Controls


class Step(NamedTuple):
    """One frame. Before the start, and while the object is lost, there is no row or control."""

    frame: Frame
    found: Detections
    controls: Controls | None


def follow(
    frames: Iterable[Frame], start: ArrayLike | Callable[[np.ndarray], Detections]
) -> Iterator[Step]:
    """Follow the box `start` from the first frame, or the best of what `start` first detects."""
    tracker = None
    for frame in frames:
        if tracker:
            yield Step(frame, tracker.update(frame.image), tracker.controls)
            continue
        if not callable(start):
            tracker = ColorTracker(frame.image, start)
        elif len(found := start(frame.image)):
            # One that does not stand out by its colours yet may do so in a later frame.
            with suppress(InputError):
                tracker = ColorTracker(frame.image, found.xyxy[0])
        if tracker:
            yield Step(frame, tracker.detection, tracker.controls)
        else:
            yield Step(frame, Detections(), None)
