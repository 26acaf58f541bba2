"""A whole run: check, take up earlier work, do the job, and write the results in input order."""

import hashlib
import logging
import pickle
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from eyespot.errors import InputError, OutputError
from eyespot.files import SCRATCH_PREFIX
from eyespot.output.formats import Rows, printable
from eyespot.runner.inputs import InputKind, Inputs, Item, frame_columns
from eyespot.runner.job import Job, Outcome
from eyespot.runner.progress import Progress, Tally
from eyespot.runner.rows_file import NothingReadError, open_rows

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
    job = _prepared(job, inputs)
    outputs = job.outputs
    progress = _progress_of(job, inputs, resume)
    resuming = resume and progress.is_unfinished
    if progress.is_unfinished and not (resume or overwrite):
        raise InputError(
            f"The run that wrote {outputs.rows} did not finish. "
            "Add --resume to continue it, or --overwrite to start afresh."
        )
    outputs.check(inputs, protected, job.rows_kind, overwrite=overwrite or resuming)
    for problem in inputs.problems:
        _log.error(f"Error: {printable(problem)}")
    if inputs.problems and next(iter(inputs), None) is None:
        return Tally(failures=len(inputs.problems))
    items = job.items(inputs)
    if resuming:
        _take_up(job, progress, items)
    else:
        progress.clear()
        outputs.discard_crops(inputs)
    _record(job, items, progress, live=inputs.is_live, resuming=resuming)
    progress.clear()
    return replace(progress.tally, failures=progress.tally.failures + len(inputs.problems))


def _record(
    job: Job, items: Iterator[Item], progress: Progress, *, live: bool, resuming: bool
) -> None:
    path, tally = job.outputs.rows_file, progress.tally
    opening = open_rows(path, progress.draft, live=live, keep=tally.written if resuming else None)
    with suppress(NothingReadError), opening as stream:
        rows = Rows(stream, job.format, written=tally.written)
        progress.start(stream if path else None)
        _Recorder(job, rows, progress).record(items)
        rows.finish()
        if tally.failures and not (tally.pictures or tally.frames):
            raise NothingReadError
        job.finish()


class _Recorder:
    """Takes outcomes in order: writes their rows, counts them and reports now and then."""

    def __init__(self, job: Job, rows: Rows, progress: Progress) -> None:
        self._job, self._rows, self._progress = job, rows, progress
        self._part, self._since_report = Tally(), 0
        self._reported = time.monotonic()

    def record(self, items: Iterator[Item]) -> None:
        for still, some in groupby(items, lambda item: item.kind is InputKind.PICTURE):
            if still:
                for item, outcomes in self._job.pictures(some):
                    for outcome in outcomes:
                        self._emit(outcome)
                    self._finish(item, outcomes[-1].fault if outcomes else None)
            else:
                for item, fault in self._job.videos(some, self._progress, self._emit):
                    self._finish(item, fault)

    def _emit(self, outcome: Outcome) -> None:
        self._rows.write(outcome.rows, outcome.head)
        self._part.pictures += outcome.pictures
        self._part.frames += outcome.frames
        self._part.objects += outcome.objects
        self._part.add_counts(outcome.counts or {})
        self._since_report += 1
        if (seconds := time.monotonic() - self._reported) > _REPORT_SECONDS:
            done = sum(each.pictures + each.frames for each in (self._progress.tally, self._part))
            if done > 1:  # The first may have waited for the compiler.
                _log.info(f"{done:,} done, {self._since_report / seconds:,.1f} a second")
            self._reported, self._since_report = time.monotonic(), 0

    def _finish(self, item: Item, fault: Exception | None) -> None:
        if fault:
            live = item.kind is InputKind.LIVE
            text = str(fault) if live else str(fault).replace(item.path, item.name)
            _log.error(printable(f"Error: {text if item.name in text else f'{item.name}: {text}'}"))
            if not (live or isinstance(fault, OutputError)):
                self._job.outputs.discard_copies(item)
        else:
            self._progress.tally.add_counts(self._part.counts)
            if remark := self._job.remark(self._part.counts):
                self._progress.tally.remarks.setdefault(remark, []).append(item.name)
        self._progress.advance(item, self._part, failed=bool(fault), written=self._rows.written)
        self._part = Tally()


def _prepared(job: Job, inputs: Inputs) -> Job:
    if job.outputs.format not in job.formats:
        raise InputError(f"This command writes {', '.join(job.formats)}; not {job.outputs.format}.")
    columns = frame_columns(inputs) if job.outputs.format == "csv" else ()
    return replace(job, outputs=job.outputs.from_root(), columns=columns).prepared(inputs)


def _progress_of(job: Job, inputs: Inputs, resume: bool) -> Progress:
    path = job.outputs.rows
    if job.resumable and path and not job.outputs.to_device and not inputs.is_live:
        return Progress(path, hashlib.sha256(pickle.dumps(job)).hexdigest())
    if resume:
        raise InputError("--resume needs files as its sources, and --output.")
    return Progress(None)


def _take_up(job: Job, progress: Progress, items: Iterator[Item]) -> None:
    progress.resume(items)
    tally = progress.tally
    _log.info(f"Resuming after {tally.inputs:,} inputs, of which {tally.failures:,} failed.")
    for folder in (*job.outputs.picture_folders, job.outputs.labels):
        for scratch in folder.rglob(f"{SCRATCH_PREFIX}*") if folder else ():
            scratch.unlink(missing_ok=True)
