"""Any detector, with its results judged again by place, size and neighbours."""

from dataclasses import dataclass, replace

import numpy as np

from eyespot.detections import Detections
from eyespot.detector import Detector, SearchOptions
from eyespot.learn.calibration import Calibration
from eyespot.methods.context.cues import cue_count, cues, misfits
from eyespot.ops.boxes import offset_by
from eyespot.storage import require, require_array

_LARGEST_MISFIT, _LONGEST_MOVE = 0.4, 0.4


@dataclass(frozen=True, eq=False, kw_only=True)
class ContextDetector(Detector, kind="context-detector"):
    """Each class has a row of each array.

    Attributes:
        grounds: from `fit_ground`.
        weights: of the cues, and then a bias. With zeros, the confidence stays.
        moves: (classes, 2, 4) the `offsets_to` a better box: for each unit of misfit, and always.
    """

    detector: Detector
    grounds: np.ndarray
    weights: np.ndarray
    moves: np.ndarray
    min_size: float | None = None
    max_size: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        classes = len(self.class_names)
        require(isinstance(self.detector, Detector), "there is no detector to rescore")
        require(self.detector.class_names == self.class_names, "the classes do not agree")
        require_array(self.grounds, "the grounds", np.float64, (classes, 3))
        require_array(self.weights, "the weights", np.float64, (classes, cue_count(classes) + 1))
        require_array(self.moves, "the moves", np.float64, (classes, 2, 4))
        SearchOptions(self.min_size, self.max_size)

    def _filled(self, search: SearchOptions) -> SearchOptions:
        """A limit that the caller gave always wins."""
        low, high = search.min_size or self.min_size, search.max_size or self.max_size
        return search if low and high and low > high else SearchOptions(low, high, search.angles)

    def reduction(
        self, size: tuple[int, int], search: SearchOptions
    ) -> tuple[float, SearchOptions]:
        return self.detector.reduction(size, self._filled(search))

    def rescore(self, found: Detections, size: tuple[int, int]) -> Detections:
        """All of the inner detector's candidates in a picture of this width and height."""
        found = found.clipped(*size)
        if not len(found):
            return found
        weights = self.weights[found.class_id]
        odds = (cues(found, size, self.grounds) * weights[:, :-1]).sum(1) + weights[:, -1]
        confidence = np.where(weights.any(1), Calibration().confidence(odds), found.confidence)
        return self.moved(found, size).replace(confidence=confidence)

    def moved(self, found: Detections, size: tuple[int, int]) -> Detections:
        """A box that goes with an outline or with keypoints stays."""
        if not self.moves.any() or found.corners is not None or found.keypoints is not None:
            return found
        misfit = misfits(found, size, self.grounds).clip(-_LARGEST_MISFIT, _LARGEST_MISFIT)
        slope, always = self.moves[found.class_id].swapaxes(0, 1)
        offsets = (misfit[:, None] * slope + always).clip(-_LONGEST_MOVE, _LONGEST_MOVE)
        return found.replace(xyxy=offset_by(found.xyxy, offsets))

    def find(self, pixels: np.ndarray, search: SearchOptions) -> Detections:
        return self.rescore(self.detector.find(pixels, self._filled(search)), pixels.shape[1::-1])

    def find_within(
        self, pixels: np.ndarray, rows: slice, columns: slice, search: SearchOptions
    ) -> Detections:
        found = self.detector.find_within(pixels, rows, columns, search)
        return self.rescore(found, pixels.shape[1::-1])


class MovingContextDetector(ContextDetector, kind="moving-context-detector"):
    """The same, for a detector that needs the frame before."""

    @property
    def sees_motion(self) -> bool:
        return True

    def for_pair(self, now: np.ndarray, before: np.ndarray) -> Detector:
        return replace(self, detector=self.detector.for_pair(now, before))
