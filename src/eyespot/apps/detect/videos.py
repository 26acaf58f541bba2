"""A video's results, in frame order: linked into tracks, then written as rows and as video."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, groupby
from typing import TYPE_CHECKING, NamedTuple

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
from eyespot.apps.detect.given_boxes import joined
from eyespot.detections import Detections
from eyespot.errors import InputError, OutputError
from eyespot.io.video import Frame, Video
from eyespot.output.carrying import carried
from eyespot.output.formats import Origin
from eyespot.runner.copies import Copies
from eyespot.runner.inputs import InputKind, Item
from eyespot.runner.job import Emit, fault_of
from eyespot.runner.progress import Progress
from eyespot.runner.stages import paired

if TYPE_CHECKING:
    from eyespot.apps.detect.job import DetectJob

_CLIPS_PER_CORE = 3


class _Step(NamedTuple):
    number: int
    sighting: FrameResult
    image: np.ndarray | None
    tracked: Detections


def process_videos(
    job: "DetectJob", items: Iterable[Item], progress: Progress, emit: Emit
) -> Iterator[tuple[Item, Exception | None]]:
    """Give each frame's outcome to `emit`, and yield each video at its end, with its fault."""
    for item, sightings in _searched(job, iter(items), progress):
        yield item, fault_of(_process, job, item, sightings, emit)


def _searched(
    job: "DetectJob", items: Iterator[Item], progress: Progress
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


def _process(job: "DetectJob", item: Item, sightings: Iterable[FrameResult], emit: Emit) -> None:
    copies = Copies(job.outputs, item)
    if item.kind is InputKind.LIVE:
        with Video(item.path, bit_depth=job.bit_depth) as video:
            steps = _linked(job, item, search_live(job, video), copies, emit)
            _render(job, item, video, steps, copies)
    else:
        frames = ((number, each, None) for number, each in enumerate(sightings))
        _process_file(job, item, _linked(job, item, frames, copies, emit), copies)
    copies.finish()


def _process_file(job: "DetectJob", item: Item, steps: Iterator[_Step], copies: Copies) -> None:
    try:
        if job.outputs.has_pictures:
            # The file is decoded again, so no picture has to wait or travel with its results.
            with Video(item.path, bit_depth=job.bit_depth) as video:
                _render(job, item, video, steps, copies)
    except OutputError:
        job.outputs.discard_copies(item)
        deque(steps, maxlen=0)  # The rows need no copy.
        raise
    deque(steps, maxlen=0)


def _linked(
    job: "DetectJob",
    item: Item,
    frames: Iterable[tuple[int, FrameResult, np.ndarray | None]],
    copies: Copies,
    emit: Emit,
) -> Iterator[_Step]:
    stream = open_stream(job)
    for number, sighting, image in frames:
        tracked = stream.link(sighting.found, sighting.cut)
        origin = Origin(item.name, number, sighting.time, sighting.size)
        emit(job.results(item, tracked, origin, copies))
        yield _Step(number, sighting, image, tracked)


def _render(
    job: "DetectJob", item: Item, video: Video, steps: Iterator[_Step], copies: Copies
) -> None:
    from eyespot.output.video import VideoWriter

    outputs, frames = job.outputs, video.frames()
    given = joined(job.given(item), float(video.rate))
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
        for step, hide in _with_boxes_to_hide(job, steps, float(video.rate)):
            image = (
                _image_at(step.sighting.time, frames, item) if step.image is None else step.image
            )
            copies.write_crops(step.number, image, step.tracked)
            if blurred:
                image = job.hidden(image, hide, given, step.number)
                blurred.write(image, step.sighting.time)
            if annotated:
                annotated.write(job.annotated(image, step.tracked), step.sighting.time)


def _image_at(time: float, frames: Iterator[Frame], item: Item) -> np.ndarray:
    frame = next(frames, None)
    if frame is None or frame.time != time:  # Its boxes would land on another picture.
        raise InputError(f"{item.name} gave other frames when it was read again.")
    return frame.image


def _with_boxes_to_hide(
    job: "DetectJob", steps: Iterator[_Step], rate: float
) -> Iterator[tuple[_Step, Detections]]:
    if not job.outputs.blurred:
        return ((step, step.tracked) for step in steps)
    detector, options = job.video_search or (job.detector, job.options)
    threshold = options.get("min_confidence", detector.thresholds)

    def carry(some: Iterator[_Step]) -> Iterator[Detections]:
        sightings = (step.sighting for step in some)
        frames = ((each.found[each.found.reaches(threshold)], each.cut) for each in sightings)
        return carried(frames, rate=rate)

    return paired(carry, steps)
