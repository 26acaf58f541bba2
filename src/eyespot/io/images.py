"""Pictures in, as upright RGB bytes."""

import os
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from eyespot.files import PathLike

ImageLike = np.ndarray | Image.Image | str | os.PathLike[str]


def read_image(path: PathLike) -> np.ndarray:
    """The upright picture, (height, width, 3) uint8."""
    with Image.open(path) as file:
        return np.asarray(ImageOps.exif_transpose(file).convert("RGB"))


def read_reduced(path: PathLike, scale: float) -> np.ndarray:
    """The whole upright picture at `scale` or larger, whichever is quickest to decode."""
    with Image.open(path) as file:
        file.draft("RGB", (int(file.width * scale) + 1, int(file.height * scale) + 1))
        return np.asarray(ImageOps.exif_transpose(file).convert("RGB"))


def image_size(path: PathLike) -> tuple[int, int]:
    """Width and height of the upright picture, from the file's header."""
    with Image.open(path) as file:
        return file.size[::-1] if file.getexif().get(0x0112, 1) > 4 else file.size


def as_pixels(image: Any, *, bgr: bool = False) -> np.ndarray:
    """Any picture as contiguous uint8: (height, width) if grey, else (height, width, 3) RGB."""
    if isinstance(image, str | os.PathLike):
        return read_image(image)
    pixels = np.asarray(image)
    return np.ascontiguousarray(pixels[..., ::-1] if bgr and pixels.ndim == 3 else pixels)


def as_rgb(image: Any, *, bgr: bool = False) -> np.ndarray:
    """Any picture as contiguous (height, width, 3) uint8."""
    pixels = as_pixels(image, bgr=bgr)
    return pixels if pixels.ndim == 3 else np.repeat(pixels[..., None], 3, 2)
