"""A whole run: check, take up earlier work, detect, and write the results in input order."""

import hashlib
import logging
import pickle
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import IO

import numpy as np

from eyespot.apps.detect import coco_ids
from eyespot.apps.detect.inputs import InputKind, Inputs, Item
from eyespot.apps.detect.job import Job, Outcome
from eyespot.apps.detect.names import CLASS_LIST, with_stems
from eyespot.apps.detect.progress import Progress, Tally
from eyespot.apps.detect.stages import paired
from eyespot.cluster import spread
from eyespot.errors import InputError
from eyespot.files import replacing
from eyespot.output.formats import FORMATS, Rows, printable

_REPORT_SECONDS = 5.0
_log = logging.getLogger("eyespot")


def run(
    job: Job,
    inputs: Inputs,
    *,
    resume: bool = False,
    overwrite: bool = False,
    protected: Sequence[Path] = (),
) -> Tally:
    """Do the job on every input. One that fails is logged and counted, and the rest go on.

    Args:
        resume: continue the unfinished run with this output, if there is one.
        overwrite: replace files that are in the way, but never inputs or `protected` files.
    """
    job = _checked(job, inputs)
    outputs = job.outputs
    progress = _progress_of(job, inputs, resume)
    resuming = resume and progress.is_unfinished
    if progress.is_unfinished and not (resume or overwrite):
        raise InputError(
            f"The run that wrote {outputs.rows} did not finish. "
            "Add --resume to continue it, or --overwrite to start afresh."
        )
    outputs.check(inputs, protected, overwrite=overwrite or resuming)
    items = with_stems(inputs) if outputs.has_pictures or outputs.labels else iter(inputs)
    items = coco_ids.numbered(items) if outputs.format == "coco" else items
    for problem in inputs.problems:
        _log.error(f"Error: {printable(problem)}")
    if inputs.problems and next(iter(inputs), None) is None:
        return Tally(failures=len(inputs.problems))
    if resuming:
        _take_up(job, progress, items)
    else:
        progress.clear()
    with _results(job, progress.tally.written) as stream:
        rows = Rows(stream, FORMATS[outputs.format], written=progress.tally.written)
        progress.start(stream if outputs.rows and not outputs.labels else None, rows.written)
        _Recorder(rows, progress).record(job, items)
        rows.finish()
    progress.clear()
    return replace(progress.tally, failures=progress.tally.failures + len(inputs.problems))


class _Recorder:
    """Takes outcomes in order: writes their rows, counts them and reports now and then."""

    def __init__(self, rows: Rows, progress: Progress) -> None:
        self._rows, self._progress = rows, progress
        self._outcomes = self._objects = self._since_report = 0
        self._reported = time.monotonic()

    def record(self, job: Job, items: Iterator[Item]) -> None:
        for still, some in groupby(items, lambda item: item.kind is InputKind.PICTURE):
            if still:
                for item, outcome in _pictures(job, some):
                    self._emit(outcome)
                    self._finish(item, outcome.problem)
            else:
                from eyespot.apps.detect.videos import process_videos

                for item, problem in process_videos(job, some, self._progress, self._emit):
                    self._finish(item, problem)

    def _emit(self, outcome: Outcome) -> None:
        self._rows.write_text(outcome.rows)
        self._outcomes += outcome.problem is None
        self._objects += outcome.objects
        self._since_report += 1
        if (seconds := time.monotonic() - self._reported) > _REPORT_SECONDS:
            done = self._progress.tally.frames + self._outcomes
            if done > 1:  # The first may have waited for the compiler.
                _log.info(f"{done:,} done, {self._since_report / seconds:,.1f} a second")
            self._reported, self._since_report = time.monotonic(), 0

    def _finish(self, item: Item, problem: str | None) -> None:
        if problem:
            text = problem if item.kind is InputKind.LIVE else problem.replace(item.path, item.name)
            _log.error(printable(f"Error: {text if item.name in text else f'{item.name}: {text}'}"))
        self._progress.advance(
            item,
            failed=bool(problem),
            frames=self._outcomes,
            objects=self._objects,
            written=self._rows.written,
        )
        self._outcomes = self._objects = 0


def _pictures(job: Job, items: Iterator[Item]) -> Iterator[tuple[Item, Outcome]]:
    return paired(lambda some: spread(Job.process_picture, job, some, processes=True), items)


def _checked(job: Job, inputs: Inputs) -> Job:
    """The job, complete, once it is known to suit the model and the inputs."""
    detector, format, sole = job.detector, job.outputs.format, inputs.sole()
    if unknown := set(job.classes or ()) - set(detector.class_names):
        known = ", ".join(detector.class_names)
        raise InputError(f"The model has no class {min(unknown)!r}. It has: {known}.")
    # A bad option is one error now, and not one for each picture.
    detector.detect(np.zeros((1, 1), np.uint8), **job.options)
    if format == "mot" and not inputs.problems and (not sole or sole.kind is InputKind.PICTURE):
        raise InputError("MOT text holds the tracks of one video, so the source must be one.")
    if format == "coco":
        coco_ids.check_ids(inputs)
        job = replace(job, category_ids=coco_ids.category_ids(detector.class_names, inputs))
    return replace(job, outputs=job.outputs.from_root())


def _progress_of(job: Job, inputs: Inputs, resume: bool) -> Progress:
    path, sole = job.outputs.rows, inputs.sole()
    device = path and path.exists() and not (path.is_file() or path.is_dir())
    if path and not device and not (sole and sole.kind is InputKind.LIVE):
        return Progress(path, hashlib.sha256(pickle.dumps(job)).hexdigest())
    if resume:
        raise InputError("--resume needs files as its sources, and --output.")
    return Progress(None)


def _take_up(job: Job, progress: Progress, items: Iterator[Item]) -> None:
    progress.resume(items)
    tally, path = progress.tally, job.outputs.rows
    assert path
    if not job.outputs.labels and (path.stat().st_size if path.is_file() else 0) < tally.written:
        raise InputError(f"{path} has lost rows since. Add --overwrite, without --resume.")
    _log.info(f"Resuming after {tally.inputs:,} inputs, of which {tally.failures:,} failed.")
    for folder in (*job.outputs.picture_folders, job.outputs.labels):
        for scratch in folder.rglob(".partial-*") if folder else ():
            scratch.unlink(missing_ok=True)


@contextmanager
def _results(job: Job, keep: int) -> Iterator[IO[bytes]]:
    """Where the rows go, after the `keep` bytes that an earlier run wrote."""
    path = job.outputs.rows
    if job.outputs.labels:
        with replacing(job.outputs.labels / f"{CLASS_LIST}.txt") as scratch:
            names = (printable(name) + "\n" for name in job.detector.class_names)
            scratch.write_text("".join(names), "utf-8")
    if path is None or job.outputs.labels:
        yield sys.stdout.buffer
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("r+b" if keep else "wb") as stream:
        if keep:
            stream.truncate(stream.seek(keep))
        yield stream
