"""Viola, Jones and Snow (2003): boosted rectangles over a frame and its motion.

The same trainer also makes a model of single frames, whose second look votes on each candidate.
Where there is no frame before, as at the start of a shot, that model works alone.
"""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eyespot.channels.second_look import SecondLook
from eyespot.detections import Detections
from eyespot.detector import Detector, Search
from eyespot.errors import InputError, ModelError, TrainingError
from eyespot.features.channels import Channels
from eyespot.features.motion import MotionChannels, MotionSource
from eyespot.io.images import ImageLike, as_pixels
from eyespot.methods import channels
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Refiner
from eyespot.scanning.request import Request
from eyespot.scanning.training_set import Picture, TrainingSet
from eyespot.scanning.window_detector import WindowDetector
from eyespot.storage import require

log = logging.getLogger("eyespot")


@dataclass(frozen=True)
class Settings(channels.Settings):
    """Those of `channels`. Frames repeat each other, so their objects need less effort."""

    effort: float = 0.4


@dataclass(frozen=True, eq=False)
class _TwoLooks(Refiner):
    """The mean of both models' second looks at the same candidates."""

    moving: SecondLook
    still: SecondLook

    def refine(self, pyramid: Pyramid, found: Detections) -> Detections:
        assert isinstance(pyramid.source, MotionSource)
        alone = Pyramid(pyramid.source.looks, pyramid.per_octave, pyramid.pad)
        first, second = self.moving.refine(pyramid, found), self.still.refine(alone, found)
        boxes, scores = first.xyxy + second.xyxy, first.confidence + second.confidence
        return first.replace(xyxy=boxes / 2, confidence=scores / 2)


def _with_look_of(still: WindowDetector, moving: WindowDetector) -> WindowDetector:
    own, other = (next(iter(each.refiners), None) for each in (moving, still))
    fits = isinstance(moving.features, MotionChannels) and type(still.features) is Channels
    if not (fits and isinstance(own, SecondLook) and isinstance(other, SecondLook)):
        raise ModelError("The model is not valid: its parts do not fit together.")
    both = _TwoLooks(own, replace(other, doubtful=own.doubtful))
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
        return _with_look_of(self.still, self.moving)

    def reduction(self, size: tuple[int, int], search: Search) -> tuple[float, Search]:
        return self.still.reduction(size, search)

    def find(self, pixels: np.ndarray, search: Search) -> Detections:
        return self.still.find(pixels, search)

    def detect_moving(
        self, pixels: ImageLike, previous: ImageLike | None, *, bgr: bool = False, **options: Any
    ) -> Detections:
        """`detect`, given the frame before."""
        now = as_pixels(pixels, bgr=bgr)
        before = now if previous is None else as_pixels(previous, bgr=bgr)
        if before.shape[:2] != now.shape[:2]:
            sizes = (f"{frame.shape[1]}x{frame.shape[0]}" for frame in (now, before))
            raise InputError("The frame is {}, but the one before it is {}.".format(*sizes))
        # Videos repeat frames, and a repeat says nothing of motion.
        if np.array_equal(now, before):
            return self.detect(now, **options)
        fields: dict[str, Any] = {"method": self.method, "class_names": self.class_names}
        planes = self.moving.features.planes(now, before)
        pair = _Pair(**fields, threshold=self.threshold, model=self._voting, planes=planes)
        return pair.detect(now, **options)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Pair(Detector):
    """A detector for one frame: that whose `planes`, with those of the frame before, it holds."""

    model: WindowDetector
    planes: np.ndarray

    def reduction(self, size: tuple[int, int], search: Search) -> tuple[float, Search]:
        return self.model.reduction(size, search)

    def find_within(
        self, pixels: np.ndarray, rows: slice, columns: slice, search: Search
    ) -> Detections:
        part = replace(self, planes=np.ascontiguousarray(self.planes[:, rows, columns]))
        return Detector.find_within(part, pixels, rows, columns, search)

    def find(self, pixels: np.ndarray, search: Search) -> Detections:
        return self.model.calibrated(self.model.search(self.planes, search))


def _teachable(frames: TrainingSet) -> bool:
    learned = set(frames.objects.class_id.tolist())
    return len(learned) == len(frames.class_names) and any(frame.background for frame in frames)


def _follows_a_frame(picture: Picture) -> bool:
    previous = picture.sample.previous
    return previous is not None and previous.size == picture.sample.size


def train(request: Request, settings: Settings) -> MotionDetector:
    data = request.training_set(detail=2.5 * settings.window)
    frames = data.where(_follows_a_frame)
    if not _teachable(frames):
        raise TrainingError(
            "The method 'motion' learns from labelled frames of video, each with the frame before "
            "it, and needs objects of every class and background there. For photos use 'channels'."
        )
    looks, features = Channels(settings.colour), MotionChannels(settings.colour)
    for frame in frames:  # Video is quick to read only in order.
        frame.planes(features)
    log.info("Learning from single frames.")
    still = channels.learn(data, looks, settings)
    log.info("Learning from pairs of frames.")
    moving = channels.learn(frames, features, settings)
    assert still.training and moving.training
    return MotionDetector(
        method="motion",
        class_names=data.class_names,
        training=replace(moving.training, fingerprints=still.training.fingerprints),
        moving=replace(moving, training=None),
        still=replace(still, training=None),
    )
