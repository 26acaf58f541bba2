"""The frames of a video file as samples, each decoded when it is asked for."""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.files import PathLike
from eyespot.io.sample import Sample, fingerprint_of

# Threads ask for frames a little out of order, and each frame is followed by the one before it.
_BEHIND = 4
_KEPT_BYTES = 2**26


class FrameSample(Sample):
    """Frame number `frame`, from 0, of the file `video`. It has no `path`."""

    def __init__(
        self, video: PathLike, frame: int, labels: Detections | None = None, **details: Any
    ) -> None:
        super().__init__(video, labels, **details)
        self.path, self.video, self.frame = None, Path(video).absolute(), frame

    @property
    def file(self) -> Path:
        return self.video

    @property
    def name(self) -> str:
        return f"{self.video}, frame {self.frame}"

    @property
    def source(self) -> np.ndarray:
        return _reader(self.video).frame(self.frame)

    @cached_property
    def size(self) -> tuple[int, int]:
        return _reader(self.video).size_of(self.frame)

    @cached_property
    def fingerprint(self) -> int:
        return fingerprint_of(f"{_reader(self.video).fingerprint} {self.frame}".encode())


def frame_sample(video: PathLike, frame: int, labels: Detections | None = None) -> FrameSample:
    """A frame with its number as `image_id`, and the frame before it as `previous`."""
    previous = FrameSample(video, frame - 1) if frame else None
    return FrameSample(video, frame, labels, image_id=frame, previous=previous)


def _reader(path: Path) -> "_Reader":
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return _cached_reader(path, status.st_mtime_ns, status.st_size, os.getpid())


@lru_cache(maxsize=4)
def _cached_reader(path: Path, *_: int) -> "_Reader":
    """The other arguments part a changed file, or a forked process, from the reader it had."""
    return _Reader(path)


# A video that is still open must be closed while its decoder's module is there.
atexit.register(_cached_reader.cache_clear)


class _Reader:
    """Random access that decodes onward where it can, and from a key frame where it must."""

    def __init__(self, path: Path) -> None:
        from eyespot.io.video import Video

        self._path, self._open, self._lock = path, lambda: Video(path), threading.Lock()
        with self._open() as video:
            self._times, keys = video.key_times()
        self._keys = np.flatnonzero(keys)
        if not len(self._times):
            times: list[float] = []
            with suppress(InputError):
                times.extend(frame.time for frame in self._open().frames())
            self._times = np.array(times)
        self._frames: Iterator[Any] = iter(())
        self._next = len(self._times)
        self._kept: dict[int, np.ndarray] = {}
        self._sizes: dict[int, tuple[int, int]] = {}

    @cached_property
    def fingerprint(self) -> int:
        with self._path.open("rb") as file:
            return fingerprint_of(file.read(2**24) + str(len(self._times)).encode())

    def size_of(self, index: int) -> tuple[int, int]:
        """That of the key frame before it, since only there can the resolution change."""
        self._check(index)
        if not len(self._keys):
            return self.frame(index).shape[1::-1]
        key = int(self._keys[self._keys <= index].max(initial=0))
        if key not in self._sizes:
            with self._open() as video:
                first = next(video.frames(since=float(self._times[key]), seek=True), None)
            self._sizes[key] = (first.image if first else self.frame(index)).shape[1::-1]
        return self._sizes[key]

    def _check(self, index: int) -> None:
        if not 0 <= index < len(self._times):
            raise InputError(f"{self._path} has no frame {index}: it holds {len(self._times)}.")

    def frame(self, index: int) -> np.ndarray:
        self._check(index)
        with self._lock:
            if index not in self._kept:
                self._decode_to(index)
            return self._kept[index].copy()

    def _decode_to(self, index: int) -> None:
        start = max(index - _BEHIND, 0)
        key = int(self._keys[self._keys <= start].max(initial=0))
        if not key <= self._next <= index:
            seek = bool(len(self._keys))
            self._frames = self._open().frames(since=float(self._times[start]), seek=seek)
        self._next = len(self._times)
        for frame in self._frames:
            number = int(np.searchsorted(self._times, frame.time))
            self._kept.pop(number, None)
            self._kept[number] = frame.image
            while len(self._kept) > max(_KEPT_BYTES // frame.image.nbytes, _BEHIND + 1):
                del self._kept[next(iter(self._kept))]
            if number >= index:
                self._next = number + 1
                break
        if index not in self._kept:
            raise InputError(f"{self._path} is damaged: frame {index} cannot be decoded.")
