"""A detector whose raw scores become confidences by a curve fitted on held-back pictures."""

from dataclasses import dataclass, field

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.detections import Detections
from eyespot.detector import Detector, SearchOptions
from eyespot.errors import InputError
from eyespot.learn.calibration import Calibration
from eyespot.ops.boxes import centres
from eyespot.ops.grey import to_planes

MAX_SCANNED_PIXELS = 8e9
"""In the finest level of one picture, over all angles."""
_PIECE, _SHORTEST_PIECE = 6, 256
"""A piece of a strip is so many times as long as it is wide, and at least so many pixels."""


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
        planes, (short, long) = self.planes(pixels), sorted(pixels.shape[:2])
        turned = any(angle % 90 for angle in search.angles or self.angles or ())
        if turned and long > 2 * (piece := max(_PIECE * short, _SHORTEST_PIECE)):
            return self.calibrated(self._search_strip(planes, search, piece))
        return self.calibrated(self.search(planes, search))

    def _search_strip(self, planes: np.ndarray, search: SearchOptions, piece: int) -> Detections:
        """Turned whole, a long strip would fill a square of its length, so it is cut in pieces."""
        height, width = planes.shape[1:]
        _, spelt_out = self.reduction((width, height), search)
        axis, margin = int(height > width), piece // 4

        def search_piece(start: int) -> Detections:
            along = slice(max(start - margin, 0), start + piece + margin)
            part = np.ascontiguousarray(planes[:, along] if axis else planes[:, :, along])
            found = self.search(part, spelt_out).moved(shift=np.eye(2)[axis] * along.start)
            return found[centres(found.xyxy)[:, axis] // piece == start // piece]

        return Detections.concatenate(
            parallel_map(search_piece, range(0, max(width, height), piece))
        )


def refuse_excess(
    width: int, height: int, smallest: float, scale: float, angles: tuple[float, ...] | None
) -> None:
    """Refuse a search that would not end in any useful time."""
    if width * height * len(angles or [0]) * scale**2 > MAX_SCANNED_PIXELS:
        raise InputError(
            f"Objects of {smallest:.3g} pixels in a picture of {width}x{height} need too many "
            "windows. Raise min_size, or give fewer angles or a region."
        )
