"""Viola, Jones and Snow (2003): boosted rectangles over a frame and its motion.

The same trainer also makes a model of single frames. The two vote on each box, since a moving
object leaves a trace where it was, which blurs its place. Where there is no frame before, as at the
start of a shot, the second works alone.
"""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eyespot.detections import Detections
from eyespot.detector import Detector, Search
from eyespot.errors import InputError, TrainingError
from eyespot.features.channels import Channels
from eyespot.features.motion import MotionChannels
from eyespot.io.images import ImageLike, as_pixels
from eyespot.methods import channels
from eyespot.scanning.request import Request
from eyespot.scanning.training_set import Picture
from eyespot.scanning.window_detector import WindowDetector
from eyespot.storage import require

_EVEN_VOTES = 0.1

log = logging.getLogger("eyespot")


@dataclass(frozen=True)
class Settings(channels.Settings):
    """Those of `channels`. Frames repeat each other, so their objects need less effort."""

    effort: float = 0.4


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
        pair = _Pair(**fields, threshold=self.threshold, models=self, before=before)
        return pair.detect(now, **options)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Pair(Detector):
    """Both models as a detector of single pictures: those that follow `before`."""

    models: MotionDetector
    before: np.ndarray

    def reduction(self, size: tuple[int, int], search: Search) -> tuple[float, Search]:
        return self.models.reduction(size, search)

    def find_within(
        self, pixels: np.ndarray, rows: slice, columns: slice, search: Search
    ) -> Detections:
        part = replace(self, before=np.ascontiguousarray(self.before[rows, columns]))
        return Detector.find_within(part, pixels, rows, columns, search)

    def find(self, pixels: np.ndarray, search: Search) -> Detections:
        moving, still = self.models.moving, self.models.still
        found = Detections.concatenate(
            [
                each.search(each.features.planes(pixels, self.before), search)
                for each in (moving, still)
            ]
        )
        if len(found):
            vote = replace(moving.suppression, sharpness=_EVEN_VOTES)
            found = vote.refine(None, found) if found.corners is None else vote.merge(found)
        return moving.calibrated(found)


def _follows_a_frame(picture: Picture) -> bool:
    previous = picture.sample.previous
    return previous is not None and previous.size == picture.sample.size


def train(request: Request, settings: Settings) -> MotionDetector:
    data = request.training_set(detail=2.5 * settings.window)
    frames = data.where(_follows_a_frame)
    learned = set(frames.objects.class_id.tolist())
    if len(learned) < len(data.class_names) or not any(frame.background for frame in frames):
        raise TrainingError(
            "The method 'motion' learns from labelled frames of video, each with the frame before "
            "it, and needs objects of every class and background there. For photos use 'channels'."
        )
    features = MotionChannels(settings.colour)
    for frame in frames:  # Video is quick to read only in order.
        frame.planes(features)
    log.info("Learning from single frames.")
    still = channels.learn(data, Channels(settings.colour), settings)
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
