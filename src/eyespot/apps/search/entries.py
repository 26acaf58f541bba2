"""What an index knows about some pictures."""

import json
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np

from eyespot._native.jit import i64, u8
from eyespot.apps.search.signatures import SIGNATURE_BYTES, colour_signature, shape_signature
from eyespot.io.images import image_size, read_pixels
from eyespot.methods.instances.catalogue import VIEW_AREA, Catalogue
from eyespot.ops.grey import to_grey
from eyespot.storage import Stored, require, require_array

_BLOBS = 500
_ARRAYS = ("stamps", "sizes", "colours", "shapes")


@dataclass(frozen=True, eq=False)
class Entries(Stored, kind="search-entries"):
    """N pictures.

    Attributes:
        paths: absolute.
        stamps: (N, 2) each file's `stamp_of` when it was read.
        sizes: (N, 2) width and height; the catalogue's views may be smaller.
        colours, shapes: (N, 512) signatures.
    """

    paths: tuple[str, ...]
    stamps: np.ndarray
    sizes: np.ndarray
    colours: np.ndarray
    shapes: np.ndarray
    catalogue: Catalogue

    def __post_init__(self) -> None:
        require(all(isinstance(path, str) for path in self.paths), "a path is not text")
        require(len(self.catalogue) == len(self), "a picture has no features")
        for name in ("stamps", "sizes"):
            require_array(getattr(self, name), name, i64, (len(self), 2))
        for name in ("colours", "shapes"):
            require_array(getattr(self, name), name, u8, (len(self), SIGNATURE_BYTES))

    def __len__(self) -> int:
        return len(self.paths)

    @cached_property
    def key(self) -> str:
        """Changes whenever the pictures do."""
        checksum = zlib.crc32(json.dumps([self.paths, self.stamps.tolist()]).encode())
        return f"{checksum:08x}-{len(self.catalogue.codes)}"

    @classmethod
    def of_file(cls, path: str) -> Self:
        stamp, size = stamp_of(path), image_size(path)
        pixels = read_pixels(path, math.sqrt(VIEW_AREA / math.prod(size)))
        grey = to_grey(pixels)
        rows = (
            np.array(stamp, i64),
            np.array(size, i64),
            colour_signature(pixels),
            shape_signature(grey),
        )
        stamps, sizes, colours, shapes = (row[None] for row in rows)
        return cls((path,), stamps, sizes, colours, shapes, Catalogue.of_picture(grey, _BLOBS))

    @classmethod
    def join(cls, parts: Sequence["Entries"]) -> Self:
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS}
        paths = tuple(path for part in parts for path in part.paths)
        return cls(paths, catalogue=Catalogue.join([part.catalogue for part in parts]), **arrays)

    def keep(self, rows: np.ndarray) -> Self:
        """The pictures of a boolean mask."""
        arrays = {name: getattr(self, name)[rows] for name in _ARRAYS}
        paths = tuple(compress(self.paths, rows))
        return type(self)(paths, catalogue=self.catalogue.keep(rows), **arrays)


def stamp_of(path: str) -> tuple[int, int]:
    """A file's length and time of change."""
    status = Path(path).stat()
    return status.st_size, status.st_mtime_ns
