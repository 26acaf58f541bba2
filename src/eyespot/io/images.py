"""Pictures in, as the upright bytes that a viewer shows."""

import os
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from eyespot.errors import InputError
from eyespot.files import PathLike
from eyespot.io.arrays import check_size, plain_pixels, to_bytes
from eyespot.io.deep_files import deep_bytes, is_deep
from eyespot.io.levels import Levels, of_depth
from eyespot.io.picture_files import naming_damage, opened, pending_turn, stated_orientation

ImageLike = np.ndarray | Image.Image | str | os.PathLike[str]

_STRIP_PIXELS = 2**16


class Header(NamedTuple):
    """The upright width and height, the EXIF orientation (1 to 8) and any RGB colour profile."""

    size: tuple[int, int]
    orientation: int
    profile: bytes | None


def read_image(path: PathLike, *, bit_depth: int | None = None) -> np.ndarray:
    """The upright picture, (height, width, 3) uint8. Of several pages or frames, the first.

    `bit_depth` says how many of a 16-bit file's bits the camera uses.
    """
    return read_reduced(path, 1.0, bit_depth=bit_depth)


def read_reduced(path: PathLike, scale: float, *, bit_depth: int | None = None) -> np.ndarray:
    """`read_pixels`, but always RGB and writable."""
    pixels = _with_colour(read_pixels(path, scale, bit_depth=bit_depth))
    return pixels if pixels.flags.writeable else pixels.copy()


def read_pixels(path: PathLike, scale: float = 1.0, *, bit_depth: int | None = None) -> np.ndarray:
    """The whole upright picture at `scale` or larger, whichever is quickest to decode.

    It is reduced by 1, 2, 4 or 8, with its size rounded up. A grey file stays grey, and the
    array may be read-only.
    """
    with opened(path) as file:
        if scale <= 0.5:
            factor = next(each for each in (8, 4, 2) if each * scale <= 1)
            file.draft(None, (max(file.width // factor, 1), max(file.height // factor, 1)))
        # Fewer, longer calls to the decoder leave the interpreter to other threads.
        file.decodermaxblock = 1 << 20
        return shown(file, _scale(bit_depth))


def image_size(path: PathLike) -> tuple[int, int]:
    """Width and height of the upright picture, from the file's header."""
    return read_header(path).size


def read_header(path: PathLike) -> Header:
    """What a file says of its picture; no pixel is decoded."""
    with opened(path) as file:
        orientation = stated_orientation(file)
        turned = orientation > 4 and file.format != "TIFF"
        return Header(
            (file.height, file.width) if turned else file.size,
            file.info.get("original_orientation") or orientation,  # HEIF's, already applied
            file.info.get("icc_profile") if file.mode in ("RGB", "RGBA", "P") else None,
        )


def as_pixels(image: Any, *, bgr: bool = False, bit_depth: int | None = None) -> np.ndarray:
    """Any picture as contiguous uint8: (height, width) if grey, else (height, width, 3) RGB.

    `bgr` is about arrays only. The result may be the array itself, and may be read-only.
    """
    if isinstance(image, str | os.PathLike):
        return read_pixels(image, bit_depth=bit_depth)
    if isinstance(image, Image.Image):
        with naming_damage(getattr(image, "filename", "") or "The picture"):
            check_size(*image.size, "The picture")
            return plain_pixels(shown(image, _scale(bit_depth)))
    if not isinstance(image, np.ndarray | list) and not hasattr(image, "__array__"):
        kind = "None" if image is None else f"a {type(image).__name__}"
        raise InputError(f"A picture is an array, a Pillow image or a path, not {kind}.")
    return plain_pixels(np.asarray(image), bgr=bgr, bit_depth=bit_depth)


def as_rgb(image: Any, *, bgr: bool = False) -> np.ndarray:
    """Any picture as contiguous (height, width, 3) uint8."""
    if isinstance(image, str | os.PathLike):
        return read_image(image)
    return _with_colour(as_pixels(image, bgr=bgr))


def rgb_copy(image: ImageLike) -> np.ndarray:
    """`as_rgb`, in an array that may be drawn on."""
    pixels = as_pixels(image)
    return pixels.copy() if pixels.ndim == 3 else _with_colour(pixels)


def read_alpha(image: ImageLike) -> np.ndarray | None:
    """How opaque each pixel of the upright picture is, as uint8; None if all are wholly so."""
    if isinstance(image, str | os.PathLike):
        with opened(image) as file:
            return read_alpha(file)
    if isinstance(image, Image.Image):
        if not image.has_transparency_data:
            return None
        turn = pending_turn(image)
        band = image.convert("RGBA").getchannel("A")
        alpha = np.asarray(band if turn is None else band.transpose(turn))
    elif image.ndim == 3 and image.shape[2] in (2, 4):
        alpha = to_bytes(image[..., -1])
    else:
        return None
    return alpha if alpha.min() < 255 else None


def shown(picture: Image.Image, scale: Levels | None = None) -> np.ndarray:
    """Upright grey or RGB bytes, with white behind whatever is transparent.

    `scale` is for a picture of more than 8 bits, in place of its own.
    """
    turn = pending_turn(picture)
    if is_deep(picture):
        picture = deep_bytes(picture, scale)
    if turn is not None:
        picture = picture.transpose(turn)
    mode = "L" if picture.mode in ("1", "L", "LA", "La") else "RGB"
    if picture.has_transparency_data:
        front = picture.convert(mode + "A")
        picture = Image.new(mode, front.size, "white")
        picture.paste(front, mask=front)
    picture = picture if picture.mode == mode else picture.convert(mode)
    return np.asarray(picture) if mode == "L" else _rgb_bytes(picture)


def _rgb_bytes(picture: Image.Image) -> np.ndarray:
    """By strips that stay in the cache: `np.asarray` takes as long again as decoding a JPEG."""
    from eyespot.ops.repack import packed_rgb

    picture.load()
    width, height = picture.size
    pixels, rows = np.empty((height, width, 3), np.uint8), _STRIP_PIXELS // max(width, 1) + 1
    for top in range(0, height if width else 0, rows):
        strip = picture.crop((0, top, width, min(top + rows, height))).tobytes("raw", "RGBX")
        padded = np.frombuffer(strip, np.uint8).reshape(-1, width, 4)
        packed_rgb(padded, out=pixels[top : top + rows])
    return pixels


def _scale(bit_depth: int | None) -> Levels | None:
    return None if bit_depth is None else of_depth(bit_depth)


def _with_colour(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 3:
        return pixels
    from eyespot.ops.repack import packed_rgb

    return packed_rgb(pixels[..., None])
