"""Pictures out. They are made from pixels alone, so no location or thumbnail can come along."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from eyespot.errors import OutputError
from eyespot.files import FileKind, PathLike, check_output, write_file

_FORMATS = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), "JPEG"),
    **dict.fromkeys((".tif", ".tiff"), "TIFF"),
    ".bmp": "BMP",
    ".png": "PNG",
    ".webp": "WEBP",
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 92},
    "PNG": {"compress_level": 2},
    "WEBP": {"quality": 92, "method": 2},
}
_LONGEST_SIDE = {"JPEG": 65500, "WEBP": 16383}
_WITH_PAGES = ("TIFF", "PNG", "WEBP")
_LOSSY = (".heic", ".heif", ".avif", ".mpo", ".jp2")

PICTURE_FILE = FileKind("a picture", tuple(_FORMATS))


def write_image(
    path: PathLike,
    image: np.ndarray | Sequence[np.ndarray],
    *,
    kind: FileKind = PICTURE_FILE,
    overwrite: bool = False,
    durable: bool = False,
    **details: Any,
) -> None:
    """Write grey or RGB bytes, or several pages of them, in the suffix's format.

    `details` are options of Pillow's `save`, such as `icc_profile`; the rest are `write_file`'s.
    """
    check_output(path, kind, overwrite=overwrite)
    format = _FORMATS[Path(path).suffix.lower()]
    pages = [image] if isinstance(image, np.ndarray) else image
    if problem := _misfit(pages, format):
        raise OutputError(f"{path} cannot be written: {problem}.")
    first, *others = (_for_pillow(page, format) for page in pages)
    if others:
        details |= {"save_all": True, "append_images": others}
    first.save(content := io.BytesIO(), format, **_OPTIONS.get(format, {}), **details)
    write_file(path, content.getvalue(), kind, overwrite=overwrite, durable=durable)


def _misfit(pages: Sequence[np.ndarray], format: str) -> str | None:
    if max(pages[0].shape[:2]) > _LONGEST_SIDE.get(format, math.inf):
        return f"a side of a {format} picture has at most {_LONGEST_SIDE[format]:,} pixels"
    if len(pages) > 1 and format not in _WITH_PAGES:
        return f"there are {len(pages)} pages or frames, and {format} holds one"
    if len({page.shape for page in pages}) > 1 and format != "TIFF":
        return "only TIFF holds pages of different sizes"
    return None


def _for_pillow(image: np.ndarray, format: str) -> Image.Image:
    if format != "JPEG" or image.shape[2:] != (3,):
        return Image.fromarray(image)
    from eyespot.ops.repack import padded_rgb

    # Pillow encodes this layout where it lies; its own copy takes longer than the encoding.
    return Image.frombuffer("RGBX", image.shape[1::-1], padded_rgb(image), "raw", "RGBX", 0, 1)


def picture_suffix(suffix: str) -> str:
    """The suffix for a copy of such a file: its own if that can be written, else the nearest."""
    if suffix.lower() in _FORMATS:
        return suffix
    return ".jpg" if suffix.lower() in _LOSSY else ".png"


def pixel_slices(xyxy: np.ndarray, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns of every pixel that a box touches, and `margin` more all round."""
    left, top, right, bottom = xyxy.tolist()
    return (
        slice(max(math.floor(top) - margin, 0), max(math.ceil(bottom) + margin, 0)),
        slice(max(math.floor(left) - margin, 0), max(math.ceil(right) + margin, 0)),
    )
