"""Where a run's rows go, so that earlier ones stay whole until the new ones are."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO

from eyespot.errors import InputError
from eyespot.files import naming_faults, replacing


class NothingReadError(Exception):
    """Raised within `open_rows`, it leaves the place of the rows as it was."""


def is_device(path: Path) -> bool:
    """Whether the path leads to a stream, such as a pipe, which is written and never replaced."""
    special = path.exists() and not (path.is_file() or path.is_dir())
    return special or path.parent in (Path("/dev"), Path("/dev/fd"))


def open_rows(
    path: Path | None, draft: Path | None, *, live: bool, keep: int | None
) -> AbstractContextManager[IO[bytes]]:
    """A stream for the rows, which end up at `path` or on standard output.

    The rows of a run that can be resumed, or of a camera, outlast a kill. They go straight to
    `path` if it is free.

    Args:
        draft: if the run can be resumed, where its rows wait while `path` holds earlier ones.
        keep: when resuming, the number of bytes that the killed run is known to have written.
    """
    if path is None:
        return nullcontext(sys.stdout.buffer)
    if is_device(path):
        return path.open("ab")
    if draft and (path.exists() if keep is None else draft.exists()):
        return _drafted(path, draft, keep or 0)
    if draft or (live and not path.exists()):
        return _growing(path, keep or 0)
    return _whole(path)


@contextmanager
def _whole(path: Path) -> Iterator[IO[bytes]]:
    with replacing(path) as scratch, scratch.open("wb") as stream:
        yield stream


@contextmanager
def _drafted(path: Path, draft: Path, keep: int) -> Iterator[IO[bytes]]:
    with _growing(draft, keep) as stream:
        yield stream
    with replacing(path) as scratch:
        shutil.copyfile(draft, scratch)


@contextmanager
def _growing(path: Path, keep: int) -> Iterator[IO[bytes]]:
    if (path.stat().st_size if path.is_file() else 0) < keep:
        raise InputError(f"{path} has lost rows since. Add --overwrite, without --resume.")
    try:
        with naming_faults(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("r+b" if keep else "wb") as stream:
                stream.truncate(stream.seek(keep))
                yield stream
    except NothingReadError:
        path.unlink()
        raise
