"""A video's results, in frame order: linked into tracks, then written as rows and as video."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from eyespot import cluster
from eyespot._native.threads import thread_count
from eyespot.apps.detect.clips import (
    LEAD_IN,
    FrameResult,
    collect_clip,
    open_stream,
    plan_clips,
    search_clip,
    search_live,
)
from eyespot.apps.detect.inputs import InputKind, Item
from eyespot.apps.detect.job import INPUT_FAULTS, Job, Outcome
from eyespot.apps.detect.progress import Progress
from eyespot.apps.detect.stages import paired
from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.io.video import Frame, Video
from eyespot.output.formats import Origin
from eyespot.output.redaction import carried, redact

_CLIPS_PER_CORE = 3

Emit = Callable[[Outcome], None]


class _Step(NamedTuple):
    number: int
    sighting: FrameResult
    image: np.ndarray | None
    tracked: Detections


def process_videos(
    job: Job, items: Iterable[Item], progress: Progress, emit: Emit
) -> Iterator[tuple[Item, str | None]]:
    """Give each frame's outcome to `emit`, and yield each video at its end, with its problem."""
    for item, sightings in _searched(job, iter(items), progress):
        try:
            _process(job, item, sightings, emit)
        except INPUT_FAULTS as fault:
            yield item, str(fault)
        else:
            yield item, None


def _searched(
    job: Job, items: Iterator[Item], progress: Progress
) -> Iterator[tuple[Item, Iterable[FrameResult]]]:
    """Each video with all its sightings: those that a killed run left, and then new ones."""
    first = next(items)
    if first.kind is InputKind.LIVE:
        yield first, ()
        return
    done = deque((entry[0] for entry in progress.earlier_frames(first)), LEAD_IN)
    split = cluster.is_connected() or _is_long(first)
    clips = chain(
        plan_clips(first, done, split=split),
        (clip for item in items for clip in plan_clips(item, (), split=split)),
    )
    if split:
        results = cluster.spread(collect_clip, job, clips, batch=1, processes=True)
        videos = ((item, _joined(parts)) for item, parts in groupby(results, lambda r: r[0]))
    else:
        videos = ((clip.item, search_clip(job, clip)) for clip in clips)
    for item, fresh in videos:
        yield item, map(FrameResult._make, progress.journalled(item, fresh))


def _is_long(item: Item) -> bool:
    """Whether its clips would keep a process on every core busy, which beats sharing out frames."""
    cores = thread_count()
    return cores > 1 and len(plan_clips(item, (), split=True)) > _CLIPS_PER_CORE * cores


def _joined(
    parts: Iterable[tuple[Item, list[FrameResult], Exception | None]],
) -> Iterator[FrameResult]:
    faults = []
    for _, sightings, fault in parts:
        yield from sightings
        faults += [fault] if fault else []
    if faults:
        raise faults[0]


def _process(job: Job, item: Item, sightings: Iterable[FrameResult], emit: Emit) -> None:
    if item.kind is InputKind.LIVE:
        with Video(item.path) as video:
            _render(job, item, video, _linked(job, item, search_live(job, video), emit))
        return
    steps = _linked(job, item, ((n, each, None) for n, each in enumerate(sightings)), emit)
    if job.outputs.has_pictures:
        # The file is decoded a second time, so no picture has to wait or travel with its results.
        with Video(item.path) as video:
            _render(job, item, video, steps)
    else:
        deque(steps, maxlen=0)


def _linked(
    job: Job, item: Item, frames: Iterable[tuple[int, FrameResult, np.ndarray | None]], emit: Emit
) -> Iterator[_Step]:
    stream = open_stream(job)
    for number, sighting, image in frames:
        tracked = stream.link(sighting.found, sighting.cut)
        origin = Origin(item.name, number, sighting.time, sighting.size)
        emit(Outcome(job.rows(item, tracked, origin), len(tracked)))
        yield _Step(number, sighting, image, tracked)


def _render(job: Job, item: Item, video: Video, steps: Iterator[_Step]) -> None:
    from eyespot.output.video import VideoWriter

    outputs, frames = job.outputs, video.frames()
    with ExitStack() as stack:
        blurred, annotated = (
            place
            and stack.enter_context(
                VideoWriter(
                    outputs.copy_path(place, item), like=item.path, rate=video.rate, overwrite=True
                )
            )
            for place in (outputs.blurred, outputs.annotated)
        )
        for step, hide in _with_boxes_to_hide(job, item, steps, float(video.rate)):
            image = (
                _image_at(step.sighting.time, frames, item) if step.image is None else step.image
            )
            if outputs.crops:
                job.write_crops(item, step.number, image, step.tracked)
            if blurred:
                image = redact(image, hide)
                blurred.write(image, step.sighting.time)
            if annotated:
                annotated.write(job.annotated(image, step.tracked), step.sighting.time)


def _image_at(time: float, frames: Iterator[Frame], item: Item) -> np.ndarray:
    frame = next(frames, None)
    if frame is None or frame.time != time:  # Its boxes would land on another picture.
        raise InputError(f"{item.name} gave other frames when it was read again.")
    return frame.image


def _with_boxes_to_hide(
    job: Job, item: Item, steps: Iterator[_Step], rate: float
) -> Iterator[tuple[_Step, Detections]]:
    if not job.outputs.blurred:
        return ((step, step.tracked) for step in steps)
    threshold = job.options.get("min_confidence", job.detector.threshold)

    def carry(some: Iterator[_Step]) -> Iterator[Detections]:
        frames = ((job.with_boxes(item, s.number, s.sighting.found), s.sighting.cut) for s in some)
        return carried(frames, threshold=threshold, rate=rate)

    return paired(carry, steps)
