"""What a killed run leaves behind, so that the next can go on with nothing lost or doubled.

Beside the results stands a folder, `NAME.progress`, until the run is complete. Its `state.json`
says how many inputs are done and how many bytes of results they gave; whatever follows those
bytes is thrown away on resuming. The video under way has a journal of its frames' detections,
from which its tracks, rows and copies are made again without a second search.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.files import SCRATCH_PREFIX, replacing
from eyespot.runner.inputs import Item

_SAVE_SECONDS = 1.0
_AFRESH = "Add --overwrite instead of --resume to start afresh."

Entry = tuple[float, tuple[int, int], Detections, bool]


@dataclass
class Tally:
    """The inputs that are done. `names` is a digest of theirs, and `settings` of the job.

    Attributes:
        counts: the sums of those of the outcomes.
        remarks: the names of the inputs under each `Job.remark`.
    """

    settings: str = ""
    names: str = ""
    inputs: int = 0
    failures: int = 0
    pictures: int = 0
    frames: int = 0
    objects: int = 0
    written: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=dict)

    def add_counts(self, counts: Mapping[str, int]) -> None:
        for name, count in counts.items():
            self.counts[name] = self.counts.get(name, 0) + count


class Progress:
    """Keeps the tally, and saves it beside `results` if that is given."""

    def __init__(self, results: Path | None, settings: str = "") -> None:
        self._folder = results and results.with_name(f"{results.name}.progress")
        self.tally = Tally(settings)
        self._names = hashlib.sha256()
        self._saved_at = 0.0
        self._rows: IO[bytes] | None = None

    @property
    def is_unfinished(self) -> bool:
        """Whether a run that was killed left its state here."""
        return bool(self._folder and (self._folder / "state.json").is_file())

    @property
    def draft(self) -> Path | None:
        """Where new rows wait while the file of results still holds those of an earlier run."""
        return self._folder and self._folder / "rows"

    def resume(self, items: Iterator[Item]) -> None:
        """Take up the saved tally, and pass over the items that it covers."""
        assert self._folder
        try:
            saved = Tally(**json.loads((self._folder / "state.json").read_bytes()))
        except (ValueError, TypeError):
            raise InputError(f"{self._folder} is damaged. {_AFRESH}") from None
        if saved.settings != self.tally.settings:
            raise InputError(f"The unfinished run had another model or other options. {_AFRESH}")
        for item in islice(items, saved.inputs):
            self._note(item)
        if saved.names != self._names.hexdigest():
            raise InputError(f"The inputs are no longer those of the unfinished run. {_AFRESH}")
        self.tally = saved

    def start(self, rows: IO[bytes] | None) -> None:
        """From now on, `rows` reaches the disk before any state that counts its bytes."""
        self._rows = rows
        self._save()

    def advance(self, item: Item, part: Tally, *, failed: bool, written: int) -> None:
        """Count one more input as done, which gave `part`."""
        self._note(item)
        tally = self.tally
        tally.inputs, tally.failures = tally.inputs + 1, tally.failures + failed
        tally.pictures += part.pictures
        tally.frames += part.frames
        tally.objects += part.objects
        tally.written = written
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self._save()

    def clear(self) -> None:
        if self._folder and self._folder.is_dir():
            for path in ("state.json", "rows", "frames-*.jsonl", f"{SCRATCH_PREFIX}*"):
                for file in self._folder.glob(path):
                    file.unlink()
            if not any(self._folder.iterdir()):
                self._folder.rmdir()

    def earlier_frames(self, item: Item) -> Iterator[Entry]:
        """What a killed run found in this video. A line that it left half written is cut off."""
        path = self._journal(item)
        if path and path.is_file():
            with path.open("r+b") as journal:
                whole = 0
                for line in journal:
                    if (entry := _parsed(line)) is None:
                        break
                    whole += len(line)
                    yield entry
                journal.truncate(whole)

    def journalled(self, item: Item, fresh: Iterable[Entry]) -> Iterator[Entry]:
        """The earlier frames of the next input, and then the fresh ones, which are recorded."""
        if (path := self._journal(item)) is None:
            yield from fresh
            return
        self._save()
        for other in set(path.parent.glob("frames-*.jsonl")) - {path}:
            other.unlink()
        yield from self.earlier_frames(item)
        with path.open("ab", buffering=0) as journal:
            for entry in fresh:
                journal.write(_line(entry))
                yield entry

    def _note(self, item: Item) -> None:
        self._names.update(os.fsencode(f"{item.name}\0{item.path}\0"))

    def _journal(self, item: Item) -> Path | None:
        """A video that was changed in the meantime gets another name, and so a fresh search."""
        if not self._folder or not Path(item.path).is_file():
            return None
        status = Path(item.path).stat()
        key = os.fsencode(f"{item.path} {status.st_size} {status.st_mtime_ns}")
        return self._folder / f"frames-{hashlib.sha256(key).hexdigest()[:16]}.jsonl"

    def _save(self) -> None:
        self._saved_at = time.monotonic()
        if self._folder:
            if self._rows:
                os.fsync(self._rows.fileno())
            self.tally.names = self._names.hexdigest()
            with replacing(self._folder / "state.json") as scratch:
                scratch.write_text(json.dumps(vars(self.tally)))


def _line(entry: Entry) -> bytes:
    seconds, size, found, cut = entry
    columns = {k: (v.shape, v.tolist()) for k, v in vars(found).items() if v is not None}
    return json.dumps([seconds, size, columns, cut]).encode() + b"\n"


def _parsed(line: bytes) -> Entry | None:
    try:
        seconds, (width, height), columns, cut = json.loads(line)
        found = Detections(**{k: np.reshape(v, shape) for k, (shape, v) in columns.items()})
    except (ValueError, TypeError, AttributeError):
        return None
    return (seconds, (width, height), found, cut) if line.endswith(b"\n") else None
