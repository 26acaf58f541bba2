"""Every page of a TIFF, and every frame of an animation."""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags

from eyespot.errors import InputError
from eyespot.files import PathLike
from eyespot.io.arrays import check_size
from eyespot.io.deep_files import is_deep, levels_of
from eyespot.io.images import shown
from eyespot.io.levels import of_depth, widest
from eyespot.io.picture_files import opened

# The further pictures of a JPEG or HEIC photo are previews and depth maps, and no pages.
_SUFFIXES = (".tif", ".tiff", ".gif", ".png", ".apng", ".webp", ".avif")
_FORMATS = ("TIFF", "GIF", "PNG", "WEBP", "AVIF")
_PREVIEW_OR_MASK = 0b101
# Browsers show a frame that asks for this many milliseconds or fewer for the usual time.
_TOO_BRIEF, _USUAL_MILLISECONDS = 10, 100


class Page(NamedTuple):
    """Upright grey or RGB bytes. In an animation they show from `time` for `duration` seconds."""

    pixels: np.ndarray
    time: float | None = None
    duration: float | None = None


def has_pages(path: PathLike) -> bool:
    """Whether a picture file holds more than one page or frame."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        return False
    with opened(path) as file:
        if file.format == "TIFF":
            return any(number for number, _ in enumerate(_visited(file)))
        return file.format in _FORMATS and bool(file.is_animated)


def check_single(image: object) -> None:
    """Refuse the path of a file with several pages, where a call gives one picture's result."""
    if isinstance(image, str | os.PathLike) and has_pages(image):
        raise InputError(
            f"{image} holds several pages or frames, and this call takes one picture. Loop over "
            "eyespot.read_frames(path), or pass eyespot.read_image(path) for the first alone."
        )


def read_pages(path: PathLike, *, bit_depth: int | None = None) -> Iterator[Page]:
    """Each page as a viewer shows it. Those of more than 8 bits share one scale."""
    if bit_depth is None:
        with opened(path) as file:
            scales = [levels_of(file) for _ in _visited(file, only_deep=True)]
        scale = widest(scales) if scales else None
    else:
        scale = of_depth(bit_depth)
    with opened(path) as file:
        elapsed = 0.0
        for _ in _visited(file):
            pixels = shown(file, scale)
            if file.format == "TIFF":
                yield Page(pixels)
                continue
            stated = file.info.get("duration") or 0
            milliseconds = stated if stated > _TOO_BRIEF else _USUAL_MILLISECONDS
            yield Page(pixels, round(elapsed / 1000, 6), milliseconds / 1000)
            elapsed += milliseconds


def _visited(file: Any, *, only_deep: bool = False) -> Iterator[None]:
    """Move the file to each page in turn."""
    if only_deep and file.format != "TIFF" and not is_deep(file):
        return
    # An animated PNG may open with a picture for viewers that cannot animate.
    for number in count(1 if file.info.get("default_image") else 0):
        if number and file.format not in _FORMATS:
            return
        try:
            file.seek(number)
        except EOFError:
            return
        check_size(file.width, file.height, f"Page {number}")
        kind = file.tag_v2.get(ExifTags.Base.NewSubfileType, 0) if file.format == "TIFF" else 0
        if not (number and kind & _PREVIEW_OR_MASK) and (is_deep(file) or not only_deep):
            yield
