"""What mining has found, kept on disk so that a killed training need not search again.

Training is deterministic, so a second run meets the same searches in the same order. Each is known
by a digest of all that decides its result, and no other search can take up its files.
"""

import hashlib
import io
import logging
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import eyespot
from eyespot import storage
from eyespot.cluster import spread
from eyespot.errors import ModelError
from eyespot.training.training_set import TrainingImage

S = TypeVar("S")

# A search that is quicker than this writes nothing.
_SAVE_SECONDS = 10.0

_folder: ContextVar[Path | None] = ContextVar("journal", default=None)


@dataclass(frozen=True, eq=False)
class _Page(storage.Stored, kind="mining-journal"):
    """The results of some pictures that follow each other, each as the bytes of an .npz file.

    A model file cannot hold arrays of records, which the methods with parts mine.
    """

    results: tuple[np.ndarray, ...]


def _packed(arrays: Sequence[Any]) -> np.ndarray:
    np.savez(stream := io.BytesIO(), *arrays)
    return np.frombuffer(stream.getbuffer(), np.uint8)


def _unpacked(content: np.ndarray) -> list[np.ndarray]:
    with np.load(io.BytesIO(content.tobytes())) as arrays:
        return list(arrays.values())


@contextmanager
def journal_in(folder: Path, *, resume: bool) -> Iterator[None]:
    """Within this block, mining is recorded in `folder`, which goes when the block succeeds."""
    if not resume:
        _clear(folder)
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)
    _clear(folder)


def searched(
    function: Callable[[S, TrainingImage], Sequence[Any]],
    shared: S,
    pictures: Sequence[TrainingImage],
) -> Iterator[Sequence[Any]]:
    """`spread` over pictures, less the work that the journal holds. A result is some arrays."""
    folder, done = _folder.get(), 0
    key = cache(lambda: digest((function, shared), pictures))
    while folder and folder.is_dir() and (page := _read(folder, key(), done)):
        done += len(page.results)
        logging.getLogger("eyespot").info(f"Resuming: {done:,} pictures were searched before.")
        yield from map(_unpacked, page.results)
    waiting, saved = [], time.monotonic()
    for result in spread(function, shared, pictures[done:], batch=4):
        if folder:
            waiting.append(result)
            if time.monotonic() - saved > _SAVE_SECONDS:
                _write(folder, key(), done, waiting)
                done, waiting, saved = done + len(waiting), [], time.monotonic()
        yield result


class SavedRounds:
    """The state of a training after its last saved round, if a journal is kept.

    `choices` are all that decides the training, besides the pictures.
    """

    def __init__(self, choices: object, pictures: Sequence[TrainingImage]) -> None:
        self._folder, self._saved = _folder.get(), time.monotonic()
        self._key = cache(lambda: digest((SavedRounds, choices), pictures))

    def read(self) -> list[np.ndarray] | None:
        page = self._folder and self._folder.is_dir() and _read(self._folder, self._key(), 0)
        return _unpacked(page.results[0]) if page else None

    def write(self, arrays: Sequence[Any]) -> None:
        if self._folder and time.monotonic() - self._saved > _SAVE_SECONDS:
            _write(self._folder, self._key(), 0, [arrays])
            self._saved = time.monotonic()


def _write(folder: Path, key: str, first: int, results: Sequence[Sequence[Any]]) -> None:
    with suppress(OSError):  # A full disk costs only the chance to resume.
        _Page(tuple(map(_packed, results))).save(_path(folder, key, first), overwrite=True)


def _path(folder: Path, key: str, first: int) -> Path:
    return folder / f"mined-{key}-{first}.safetensors"


def _read(folder: Path, key: str, first: int) -> _Page | None:
    with suppress(ModelError):
        return storage.load(_path(folder, key, first), _Page)
    return None


def digest(choices: object, pictures: Sequence[TrainingImage]) -> str:
    """A name for a piece of training, which differs if a choice, picture or label does."""
    stream = io.BytesIO()
    pickler = pickle.Pickler(stream)
    pickler.fast = True  # Equal values give equal bytes, whether or not they are one object.
    pickler.dump((eyespot.__version__, choices))
    for picture in pictures:
        names = (each.name for each in fields(picture) if each.name not in ("sample", "cache"))
        pickler.dump([getattr(picture, name) for name in names])
        pickler.dump((picture.sample.fingerprint, picture.sample.group, picture.sample.rejected))
    return hashlib.sha256(stream.getbuffer()).hexdigest()[:32]


def _clear(folder: Path) -> None:
    for path in (*folder.glob("mined-*.safetensors"), *folder.glob(".partial-*")):
        path.unlink()
    with suppress(OSError):  # It is not there, or holds something of the user's.
        folder.rmdir()
