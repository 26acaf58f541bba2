"""Counting from Python."""

import os
from pathlib import Path
from typing import Any

from eyespot._native.threads import parallel_map
from eyespot.api import load
from eyespot.apps.count.job import CountJob
from eyespot.apps.count.places import Shapes, make_places
from eyespot.apps.count.rows import Row
from eyespot.detector import Detector
from eyespot.errors import InputError
from eyespot.files import PathLike
from eyespot.runner.inputs import InputKind, Inputs, Item
from eyespot.runner.outputs import Outputs
from eyespot.tracking.identities import CONFIRM_SECONDS


def count(
    model: Detector | PathLike,
    sources: Any,
    *,
    lines: Shapes = (),
    zones: Shapes = (),
    every: float | None = None,
    confirm: float = CONFIRM_SECONDS,
    annotate: PathLike | None = None,
    overwrite: bool = False,
    split: str | None = None,
    bit_depth: int | None = None,
    **options: Any,
) -> list[Row]:
    """The rows of `eyespot count`, as dicts. An input that cannot be read raises `InputError`.

    Args:
        sources: one or more of what the command takes, or of pictures in memory. The `source` of
            such a picture is its number, from 0.
        lines, zones: a list of shapes, or a dict that names them.
        every: give rows for each period of so many seconds of video.
        confirm: for how many seconds an object in a video must be seen before it counts.
        annotate: a folder for drawn copies of files, or the file itself for a single one.
        options: those of `Detector.detect`.
    """
    job = CountJob(
        detector=model if isinstance(model, Detector) else load(model),
        outputs=Outputs(annotated=Path(annotate) if annotate else None).from_root(),
        options={name: value for name, value in options.items() if value is not None},
        places=make_places(lines, zones),
        every=every,
        confirm=confirm,
        bit_depth=bit_depth,
    )
    sources = sources if isinstance(sources, list | tuple) else [sources]
    if not all(isinstance(source, str | int | os.PathLike) for source in sources):
        return _count_in_memory(job, list(sources))
    if options.get("bgr"):
        raise InputError("bgr is for arrays, and these sources are files.")
    inputs = Inputs(list(map(str, sources)), split=split, outputs=job.outputs.picture_folders)
    if inputs.problems:
        raise InputError(inputs.problems[0])
    job = job.prepared(inputs)
    job.outputs.check(inputs, (), job.rows_kind, overwrite=overwrite)

    def count_pages(item: Item) -> list[Row]:
        return [row for page in job.count_pages(item) for row in page.rows]

    items = list(job.items(inputs))
    stills = iter(parallel_map(count_pages, [i for i in items if i.kind is InputKind.PICTURE]))
    rows = []
    for item in items:
        parts = [next(stills)] if item.kind is InputKind.PICTURE else job.count_video(item)
        rows += [row for part in parts for row in part]
    return rows


def _count_in_memory(job: CountJob, images: list[Any]) -> list[Row]:
    job.refuse_motion()
    if job.outputs.annotated:
        raise InputError("annotate needs files as sources. For arrays there is eyespot.annotate.")
    each = enumerate(job.detector.detect(images, **job.picture_options))
    return [row for number, found in each for row in job.counted(found, {"source": number})[1].rows]
