"""A detector whose raw scores become confidences by a curve fitted on held-back pictures."""

from dataclasses import dataclass, field

import numpy as np

from eyespot.detections import Detections
from eyespot.detector import Detector, SearchOptions
from eyespot.errors import InputError
from eyespot.learn.calibration import Calibration
from eyespot.ops.grey import to_planes

MAX_SCANNED_PIXELS = 8e9
"""In the finest level of one picture, over all angles."""


@dataclass(frozen=True, eq=False, kw_only=True)
class CalibratedDetector(Detector):
    """`angles` is the default of `detect`'s option."""

    angles: tuple[float, ...] | None = None
    calibration: Calibration = field(default_factory=Calibration)

    def planes(self, pixels: np.ndarray) -> np.ndarray:
        """A picture as `search` takes it."""
        return to_planes(pixels)

    def search(self, planes: np.ndarray, search: SearchOptions) -> Detections:
        """`find`, with the raw scores in place of confidences."""
        raise NotImplementedError

    def calibrated(self, found: Detections) -> Detections:
        """The result of `search`, with confidences."""
        return found.replace(confidence=self.calibration.confidence(found.confidence))

    def find(self, pixels: np.ndarray, search: SearchOptions) -> Detections:
        return self.calibrated(self.search(self.planes(pixels), search))


def refuse_excess(
    width: int, height: int, smallest: float, scale: float, angles: tuple[float, ...] | None
) -> None:
    """Refuse a search that would not end in any useful time."""
    if width * height * len(angles or [0]) * scale**2 > MAX_SCANNED_PIXELS:
        raise InputError(
            f"Objects of {smallest:.3g} pixels in a picture of {width}x{height} need too many "
            "windows. Raise min_size, or give fewer angles or a region."
        )
