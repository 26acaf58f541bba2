"""Pictures out. They are made from pixels alone, so no location or thumbnail can come along."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from eyespot.errors import InputError
from eyespot.files import PathLike, replacing

_JPEG = {"quality": 92}
_OPTIONS: dict[str, dict[str, Any]] = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), _JPEG),
    **{suffix: {} for suffix in (".tif", ".tiff", ".bmp")},
    ".png": {"compress_level": 2},
    ".webp": {"quality": 92, "method": 2},
}
_LOSSY = (".heic", ".heif", ".avif", ".mpo", ".jp2")


def write_image(
    path: PathLike, image: np.ndarray, *, profile: bytes | None = None, durable: bool = False
) -> None:
    """Write grey or RGB bytes atomically, in the suffix's format.

    `profile` is an ICC profile, and `durable` is that of `replacing`.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in _OPTIONS:
        raise InputError(f"Cannot write {path}: a picture ends in one of {', '.join(_OPTIONS)}.")
    if _OPTIONS[suffix] is _JPEG and image.shape[2:] == (3,) and image.dtype == np.uint8:
        from eyespot.ops.repack import padded_rgb

        # Pillow encodes this layout where it lies; its own copy takes longer than the encoding.
        picture = Image.frombuffer(
            "RGBX", image.shape[1::-1], padded_rgb(image), "raw", "RGBX", 0, 1
        )
    else:
        picture = Image.fromarray(image)
    with replacing(path, durable=durable) as scratch:
        picture.save(scratch, icc_profile=profile, **_OPTIONS[suffix])


def picture_suffix(suffix: str) -> str:
    """The suffix for a copy of such a file: its own if that can be written, else the nearest."""
    if suffix.lower() in _OPTIONS:
        return suffix
    return ".jpg" if suffix.lower() in _LOSSY else ".png"


def pixel_slices(xyxy: np.ndarray, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns of every pixel that a box touches, and `margin` more all round."""
    left, top, right, bottom = xyxy.tolist()
    return (
        slice(max(math.floor(top) - margin, 0), max(math.ceil(bottom) + margin, 0)),
        slice(max(math.floor(left) - margin, 0), max(math.ceil(right) + margin, 0)),
    )
