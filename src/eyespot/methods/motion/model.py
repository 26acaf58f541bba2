"""Viola, Jones and Snow (2003): boosted rectangles over a frame and its motion.

The same trainer also makes a model of single frames, whose box refiner votes on each candidate.
Where there is no frame before, as at the start of a shot, that model works alone.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eyespot.detections import Detections
from eyespot.detector import Detector, SearchOptions
from eyespot.errors import ModelError
from eyespot.features.channels import Channels
from eyespot.methods.channels.box_refiner import BoxRefiner
from eyespot.methods.motion.features import MotionChannels, MotionSource
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Refiner
from eyespot.scanning.window_detector import WindowDetector
from eyespot.storage import require


@dataclass(frozen=True, eq=False)
class _TwoRefiners(Refiner):
    """The mean of both models' box refiners on the same candidates."""

    moving: BoxRefiner
    still: BoxRefiner

    def refine(self, pyramid: Pyramid, found: Detections) -> Detections:
        assert isinstance(pyramid.source, MotionSource)
        alone = Pyramid(pyramid.source.looks, pyramid.per_octave, pyramid.pad)
        first, second = self.moving.refine(pyramid, found), self.still.refine(alone, found)
        boxes, scores = first.xyxy + second.xyxy, first.confidence + second.confidence
        return first.replace(xyxy=boxes / 2, confidence=scores / 2)


def _with_refiner_of(still: WindowDetector, moving: WindowDetector) -> WindowDetector:
    own, other = (next(iter(each.refiners), None) for each in (moving, still))
    fits = isinstance(moving.features, MotionChannels) and type(still.features) is Channels
    if not (fits and isinstance(own, BoxRefiner) and isinstance(other, BoxRefiner)):
        raise ModelError("The model is not valid: its parts do not fit together.")
    both = _TwoRefiners(own, replace(other, max_weak_candidates=own.max_weak_candidates))
    return replace(moving, refiners=(both, *moving.refiners[1:]))


@dataclass(frozen=True, eq=False, kw_only=True)
class MotionDetector(Detector, kind="motion-detector"):
    """`detect` uses `still`; `detect_moving`, and so every stream, uses both."""

    moving: WindowDetector
    still: WindowDetector

    def __post_init__(self) -> None:
        super().__post_init__()
        for part in (self.moving, self.still):
            fits = isinstance(part, WindowDetector) and part.class_names == self.class_names
            require(fits, "a part is missing or has other classes")
        require(self._voting, "a part is missing")

    @cached_property
    def _voting(self) -> WindowDetector:
        return _with_refiner_of(self.still, self.moving)

    def reduction(
        self, size: tuple[int, int], search: SearchOptions
    ) -> tuple[float, SearchOptions]:
        return self.still.reduction(size, search)

    def find(self, pixels: np.ndarray, search: SearchOptions) -> Detections:
        return self.still.find(pixels, search)

    @property
    def sees_motion(self) -> bool:
        return True

    def for_pair(self, now: np.ndarray, before: np.ndarray) -> Detector:
        return _Pair(
            method=self.method,
            class_names=self.class_names,
            threshold=self.threshold,
            model=self._voting,
            planes=self.moving.features.planes(now, before),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class _Pair(Detector):
    """A detector for one frame: that whose `planes`, with those of the frame before, it holds."""

    model: WindowDetector
    planes: np.ndarray

    def reduction(
        self, size: tuple[int, int], search: SearchOptions
    ) -> tuple[float, SearchOptions]:
        return self.model.reduction(size, search)

    def find_within(
        self, pixels: np.ndarray, rows: slice, columns: slice, search: SearchOptions
    ) -> Detections:
        part = replace(self, planes=np.ascontiguousarray(self.planes[:, rows, columns]))
        return Detector.find_within(part, pixels, rows, columns, search)

    def find(self, pixels: np.ndarray, search: SearchOptions) -> Detections:
        return self.model.calibrated(self.model.search(self.planes, search))
