"""Decoded training pictures, kept in bounded memory."""

import io
import shutil
import tempfile
import threading
import weakref
from functools import cached_property
from typing import IO

import numpy as np

from eyespot.io.frames import FrameSample
from eyespot.io.images import as_pixels, read_pixels
from eyespot.io.sample import Sample
from eyespot.ops.resize import shrink

CACHE_BYTES = 400_000_000
SPILL_BYTES = 4_000_000_000


class PictureCache:
    """Keeps the first pictures that fit: rounds visit them all, so none is worth evicting.

    Those that do not fit go to a nameless temporary file if they are costly to read again: reduced
    pictures, and frames, which need all frames since a key frame. They take at most half of the
    room that is free there.
    """

    def __init__(self) -> None:
        self._pixels: dict[tuple[object, int], np.ndarray] = {}
        self._spilled: dict[tuple[object, int], int] = {}
        self._room = CACHE_BYTES
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple:
        # A worker of a cluster reads the file for itself.
        return PictureCache, ()

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    @cached_property
    def _spill_room(self) -> int:
        return min(SPILL_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 2)

    def read(self, sample: Sample, factor: int) -> np.ndarray:
        frame = isinstance(sample, FrameSample)
        key = sample.name if frame else id(sample), factor
        if key in self._pixels:
            return self._pixels[key]
        with self._lock:
            if key in self._spilled:
                self._file.seek(self._spilled[key])
                return np.load(self._file)
        pixels = read_pixels(sample.path, 1 / factor) if sample.path else as_pixels(sample.source)
        width, height = (-(-side // factor) for side in sample.size)
        if pixels.shape[:2] != (height, width):
            pixels = shrink(pixels, width, height)
        with self._lock:
            if pixels.nbytes <= self._room:
                self._pixels[key], self._room = pixels, self._room - pixels.nbytes
            elif (frame or factor > 1) and pixels.nbytes <= self._spill_room:
                self._spilled[key] = self._file.seek(0, io.SEEK_END)
                self._spill_room -= pixels.nbytes
                np.save(self._file, pixels)
        return pixels
