"""Searching a video: whole, from where a killed run stopped, or in clips on a cluster."""

import math
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from eyespot.apps.detect.inputs import Item
from eyespot.apps.detect.job import INPUT_FAULTS, Job
from eyespot.apps.detect.stages import paired
from eyespot.detections import Detections
from eyespot.io.video import Video
from eyespot.tracking.stream import Stream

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


def open_stream(job: Job) -> Stream:
    return job.detector.stream(track=job.track, **job.options)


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


def search_clip(job: Job, clip: Clip) -> Iterator[FrameResult]:
    frames = Video(clip.item.path).frames(since=clip.lead, until=clip.stop, seek=clip.seek)
    search = open_stream(job).search
    for frame, (found, cut) in paired(lambda some: search(each.image for each in some), frames):
        if frame.time >= clip.start:
            yield FrameResult(frame.time, frame.image.shape[1::-1], job.chosen(found), cut)


def collect_clip(job: Job, clip: Clip) -> tuple[Item, list[FrameResult], Exception | None]:
    """`search_clip` as one task: what it found, and the fault that ended it early."""
    sightings: list[FrameResult] = []
    try:
        for sighting in search_clip(job, clip):
            sightings.append(sighting)
    except INPUT_FAULTS as fault:
        return clip.item, sightings, fault
    return clip.item, sightings, None


def search_live(job: Job, video: Video) -> Iterator[tuple[int, FrameResult, np.ndarray]]:
    """Each frame's index, result and pixels, with no reading ahead, until Ctrl-C or its end."""
    stream = open_stream(job)
    with _stop_request() as stop:
        for frame in takewhile(lambda _: not stop.is_set(), video.frames()):
            ((found, cut),) = stream.search([frame.image])
            size = frame.image.shape[1::-1]
            yield frame.index, FrameResult(frame.time, size, job.chosen(found), cut), frame.image


@contextmanager
def _stop_request() -> Iterator[threading.Event]:
    """Ctrl-C is how a recording ends, so it must leave the files whole. A second one aborts."""
    stop = threading.Event()
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def request(*_: object) -> None:
        stop.set()
        restore()

    before = {number: signal.signal(number, request) for number in numbers}
    try:
        yield stop
    finally:
        restore()
