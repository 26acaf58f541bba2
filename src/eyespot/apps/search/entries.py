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
from eyespot.apps.search.signatures import (
    CONTENT_BYTES,
    SIGNATURE_BYTES,
    colour_signature,
    content_signature,
    shape_signature,
)
from eyespot.features.embedding import Embedder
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
        contents: (N, 1280) signatures, with zeros for a picture that was indexed without the
            pretrained backbone; None if all were.
    """

    paths: tuple[str, ...]
    stamps: np.ndarray
    sizes: np.ndarray
    colours: np.ndarray
    shapes: np.ndarray
    catalogue: Catalogue
    contents: np.ndarray | None = None

    def __post_init__(self) -> None:
        require(all(isinstance(path, str) for path in self.paths), "a path is not text")
        require(len(self.catalogue) == len(self), "a picture has no features")
        for name in ("stamps", "sizes"):
            require_array(getattr(self, name), name, i64, (len(self), 2))
        for name in ("colours", "shapes"):
            require_array(getattr(self, name), name, u8, (len(self), SIGNATURE_BYTES))
        if self.contents is not None:
            require_array(self.contents, "contents", u8, (len(self), CONTENT_BYTES))

    def __len__(self) -> int:
        return len(self.paths)

    @cached_property
    def key(self) -> str:
        """Changes whenever the pictures do."""
        checksum = zlib.crc32(json.dumps([self.paths, self.stamps.tolist()]).encode())
        return f"{checksum:08x}-{len(self.catalogue.codes)}"

    @property
    def content_rows(self) -> np.ndarray:
        """`contents`, or zeros."""
        return np.zeros((len(self), CONTENT_BYTES), u8) if self.contents is None else self.contents

    @cached_property
    def without_content(self) -> list[int]:
        return list(map(int, np.flatnonzero(~self.content_rows.any(1))))

    @classmethod
    def of_file(cls, path: str, embedder: Embedder | None) -> Self:
        stamp, size, pixels = stamp_of(path), image_size(path), view_of(path)
        grey = to_grey(pixels)
        rows = (
            np.array(stamp, i64),
            np.array(size, i64),
            colour_signature(pixels),
            shape_signature(grey),
        )
        stamps, sizes, colours, shapes = (row[None] for row in rows)
        contents = content_signature(pixels, embedder)[None] if embedder else None
        catalogue = Catalogue.of_picture(grey, _BLOBS)
        return cls((path,), stamps, sizes, colours, shapes, catalogue, contents)

    @classmethod
    def join(cls, parts: Sequence["Entries"]) -> Self:
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS}
        if any(part.contents is not None for part in parts):
            arrays["contents"] = np.concatenate([part.content_rows for part in parts])
        paths = tuple(path for part in parts for path in part.paths)
        return cls(paths, catalogue=Catalogue.join([part.catalogue for part in parts]), **arrays)

    def keep(self, rows: np.ndarray) -> Self:
        """The pictures of a boolean mask."""
        arrays = {name: getattr(self, name)[rows] for name in _ARRAYS}
        if self.contents is not None:
            arrays["contents"] = self.contents[rows]
        paths = tuple(compress(self.paths, rows))
        return type(self)(paths, catalogue=self.catalogue.keep(rows), **arrays)


def view_of(path: str) -> np.ndarray:
    """A picture, decoded at no more than the size that the index needs."""
    return read_pixels(path, math.sqrt(VIEW_AREA / math.prod(image_size(path))))


def stamp_of(path: str) -> tuple[int, int]:
    """A file's length and time of change."""
    status = Path(path).stat()
    return status.st_size, status.st_mtime_ns
