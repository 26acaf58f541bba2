"""Detection over the frames of a video, in order."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from eyespot._native.threads import parallel_stream, thread_count
from eyespot.detections import Detections, check_min_confidence
from eyespot.io.images import ImageLike, as_pixels
from eyespot.io.levels import CameraScale
from eyespot.tracking.cuts import CutFinder
from eyespot.tracking.linker import Linker
from eyespot.tracking.tracks import Track

# Detections down to this share of the threshold keep a track alive.
_WEAK = 0.1


class FrameDetector(Protocol):
    """What a stream needs of a `Detector`."""

    @property
    def thresholds(self) -> float | np.ndarray: ...

    @property
    def sees_motion(self) -> bool: ...

    @property
    def detect_moving(self) -> Callable[..., Detections]: ...


class _Frame(NamedTuple):
    pixels: np.ndarray
    previous: np.ndarray | None
    cut: bool


class Stream:
    """Takes a video's frames in order, and keeps the frame before and the tracks.

    Args:
        track: give each detection a `track_id`.
        max_gap: a track ends after this many frames without a detection, and at a shot cut.
        history: keep every box, for `tracks`. Without it memory stays flat.
        min_confidence: no row is less sure. By default it takes the detector's threshold to start a
            track, and a well established one is also reported while its detections are weak.
        bgr, bit_depth, options: those of `Detector.detect`.
    """

    def __init__(
        self,
        detector: FrameDetector,
        *,
        track: bool = True,
        max_gap: int = 12,
        history: bool = False,
        min_confidence: float | None = None,
        bgr: bool = False,
        bit_depth: int | None = None,
        **options: Any,
    ) -> None:
        check_min_confidence(min_confidence)
        threshold = detector.thresholds if min_confidence is None else min_confidence
        self.detector = detector
        self._track, self._bgr = track or history, bgr
        self._floor = threshold * (_WEAK if self._track else 1)
        self._options = {**options, "min_confidence": float(np.min(self._floor))}
        self._linker = Linker(
            threshold=threshold, max_gap=max_gap, history=history, carry=min_confidence is None
        )
        self._cut_finder = CutFinder()
        self._bit_depth, self._scale = bit_depth, CameraScale(bit_depth)
        self._previous: np.ndarray | None = None

    @property
    def frame_count(self) -> int:
        return self._linker.frame_count

    @property
    def cuts(self) -> list[int]:
        """The frames, counted from 0, that open a new shot."""
        return self._linker.cuts

    def detect(self, frame: ImageLike) -> Detections:
        """What `Detector.detect` finds in the next frame, with `track_id`."""
        return self.link(*self._find(self._admit(frame, keep=False)))

    def run(self, frames: Iterable[ImageLike]) -> Iterator[Detections]:
        """`detect` for each frame, several at a time. It reads a few frames ahead."""
        for found, cut in self.search(frames):
            yield self.link(found, cut)

    def search(self, frames: Iterable[ImageLike]) -> Iterator[tuple[Detections, bool]]:
        """The first half of `run`: each frame's detections, weak ones too, and if it is a cut."""
        ahead = thread_count() > 1
        return parallel_stream(self._find, (self._admit(frame, keep=ahead) for frame in frames))

    def link(self, found: Detections, cut: bool) -> Detections:
        """The second half of `run`, which may be another stream's, in another process."""
        linked = self._linker.update(found if self._track else Detections(), cut=cut)
        return linked if self._track else found

    def tracks(self, *, min_hits: int = 1) -> list[Track]:
        """The whole tracks so far, with their gaps bridged; it needs `history`."""
        return self._linker.tracks(min_hits=min_hits)

    def _admit(self, frame: ImageLike, *, keep: bool) -> _Frame:
        if isinstance(frame, np.ndarray):
            frame = self._scale.to_bytes(frame)
        pixels = as_pixels(frame, bgr=self._bgr, bit_depth=self._bit_depth)
        cut, previous = self._cut_finder.update(pixels), self._previous
        # Cameras often fill the same array again, so a frame that is kept is copied.
        if self.detector.sees_motion or keep:
            pixels = pixels.copy()
        if self.detector.sees_motion:
            self._previous = pixels
        return _Frame(pixels, None if cut else previous, cut)

    def _find(self, frame: _Frame) -> tuple[Detections, bool]:
        found = self.detector.detect_moving(frame.pixels, frame.previous, **self._options)
        return found[found.reaches(self._floor)] if np.ndim(self._floor) else found, frame.cut
