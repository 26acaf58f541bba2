"""A cascade in the making, kept on disk so that an interrupted training goes on from it."""

import contextlib
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eyespot import storage
from eyespot._native.cache import cache_folder
from eyespot.errors import ModelError
from eyespot.methods.cascade.cascade import Cascade
from eyespot.training.checkpoint import digest
from eyespot.training.training_set import TrainingSet

_KEPT_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True, eq=False)
class CascadeProgress(storage.Stored, kind="cascade-progress"):
    """The stages so far with their rates, the negatives that pass them, and batches to mine."""

    cascade: Cascade
    rates: np.ndarray
    negatives: np.ndarray
    pending: tuple[int, ...]


class Checkpoint:
    """Named by all that decides the result, so that only the very same run finds it."""

    def __init__(self, data: TrainingSet, *choices: object) -> None:
        name = digest((data.seed, choices), data.pictures)
        self._folder = cache_folder().with_name("training")
        self._path: Path = self._folder / f"{name}.safetensors"

    def read(self) -> CascadeProgress | None:
        with contextlib.suppress(ModelError):
            return storage.load(self._path, CascadeProgress)
        return None

    def write(self, progress: CascadeProgress) -> None:
        """A folder that cannot be written costs only the chance to resume."""
        with contextlib.suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            progress.save(self._path, overwrite=True)

    def remove(self) -> None:
        """This one, and those of runs that were given up long ago."""
        with contextlib.suppress(OSError):
            for path in self._folder.glob("*.safetensors"):
                if path == self._path or path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    path.unlink()
