"""Training a `channels` model on single frames, and another on pairs of frames."""

import logging
from dataclasses import dataclass, replace

from eyespot.errors import TrainingError
from eyespot.features.channels import Channels
from eyespot.methods.channels import train as channels
from eyespot.methods.motion.features import MotionChannels
from eyespot.methods.motion.model import MotionDetector
from eyespot.training.request import TrainRequest
from eyespot.training.settings import Effort
from eyespot.training.training_set import TrainingImage, TrainingSet

log = logging.getLogger("eyespot")


@dataclass(frozen=True)
class Settings(channels.Settings):
    """Those of `channels`. Frames repeat each other, so their objects need less effort."""

    effort: Effort = 0.4


def _teachable(frames: TrainingSet) -> bool:
    learned = set(frames.objects.class_id.tolist())
    return len(learned) == len(frames.class_names) and any(frame.background for frame in frames)


def _follows_a_frame(picture: TrainingImage) -> bool:
    previous = picture.sample.previous
    return previous is not None and previous.size == picture.sample.size


def train(request: TrainRequest, settings: Settings) -> MotionDetector:
    data = request.training_set(detail=settings.detail)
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
        training=replace(
            moving.training,
            fingerprints=still.training.fingerprints,
            sketches=still.training.sketches,
        ),
        moving=replace(moving, training=None),
        still=replace(still, training=None),
    )
