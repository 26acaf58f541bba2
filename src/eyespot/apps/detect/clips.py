"""Searching a video: whole, from where a killed run stopped, or in clips on a cluster."""

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.io.video import Video
from eyespot.runner.inputs import Item
from eyespot.runner.stages import INPUT_FAULTS, paired
from eyespot.runner.stopping import stop_request
from eyespot.tracking.stream import Stream

if TYPE_CHECKING:
    from eyespot.apps.detect.job import DetectJob

# A clip is entered this many frames early, which is all that the search remembers.
LEAD_IN = 8
_CLIP_FRAMES = 200


class FrameResult(NamedTuple):
    """What the search made of one frame, before any tracking."""

    time: float
    size: tuple[int, int]
    found: Detections
    cut: bool


class Clip(NamedTuple):
    """The frames from time `start` up to `stop`, reached through those from `lead` on."""

    item: Item
    lead: float = -math.inf
    start: float = -math.inf
    stop: float = math.inf
    seek: bool = False


def open_stream(job: "DetectJob") -> Stream:
    detector, options = job.video_search or (job.detector, job.options)
    return detector.stream(track=job.track, **options)


def plan_clips(item: Item, done: Sequence[float], *, split: bool) -> list[Clip]:
    """What is left of a video whose last searched frames had the times `done`."""
    rest = Clip(item, done[0], math.nextafter(done[-1], math.inf)) if done else Clip(item)
    if not (done or split):
        return [rest]
    try:
        with Video(item.path) as video:
            times, keys = video.key_times()
    except INPUT_FAULTS:
        return [rest]  # It fails again, and is reported, in its turn.
    clips, last = [rest._replace(seek=bool(len(times)))], int(np.searchsorted(times, rest.start))
    for key in np.flatnonzero(keys[:-LEAD_IN]).tolist() if split else ():
        if key >= last + _CLIP_FRAMES:
            start, last = float(times[key + LEAD_IN]), key
            clips[-1] = clips[-1]._replace(stop=start)
            clips.append(Clip(item, float(times[key]), start, seek=True))
    return clips


def search_clip(job: "DetectJob", clip: Clip) -> Iterator[FrameResult]:
    video = Video(clip.item.path, bit_depth=job.bit_depth)
    frames = video.frames(since=clip.lead, until=clip.stop, seek=clip.seek)
    search = open_stream(job).search
    for frame, (found, cut) in paired(lambda some: search(each.image for each in some), frames):
        if frame.time >= clip.start:
            yield FrameResult(frame.time, frame.image.shape[1::-1], found, cut)


def collect_clip(job: "DetectJob", clip: Clip) -> tuple[Item, list[FrameResult], Exception | None]:
    """`search_clip` as one task: what it found, and the fault that ended it early."""
    sightings: list[FrameResult] = []
    try:
        for sighting in search_clip(job, clip):
            sightings.append(sighting)
    except INPUT_FAULTS as fault:
        return clip.item, sightings, fault
    return clip.item, sightings, None


def search_live(job: "DetectJob", video: Video) -> Iterator[tuple[int, FrameResult, np.ndarray]]:
    """Each frame's index, result and pixels, with no reading ahead, until Ctrl-C or its end."""
    stream = open_stream(job)
    with stop_request() as stop:
        for frame in takewhile(lambda _: not stop.is_set(), video.frames()):
            ((found, cut),) = stream.search([frame.image])
            size = frame.image.shape[1::-1]
            yield frame.index, FrameResult(frame.time, size, found, cut), frame.image
