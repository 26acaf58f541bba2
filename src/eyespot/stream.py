"""Detection over the frames of a video, in order."""

from typing import TYPE_CHECKING, Any

from eyespot.detections import Detections
from eyespot.io.images import ImageLike

if TYPE_CHECKING:
    from eyespot.detector import Detector


class Stream:
    """Takes frames in order and keeps what video needs. `options` are those of `detect`."""

    def __init__(self, detector: "Detector", **options: Any) -> None:
        self.detector = detector
        self.options = options

    def detect(self, frame: ImageLike) -> Detections:
        return self.detector.detect(frame, **self.options)
