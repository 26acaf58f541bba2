"""Pictures in, as the upright bytes that a viewer shows."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from eyespot.errors import EyespotError, InputError, import_extra
from eyespot.files import PathLike
from eyespot.io.arrays import (
    MAX_PIXELS,
    check_size,
    has_known_range,
    plain_pixels,
    stretched,
    to_bytes,
)

ImageLike = np.ndarray | Image.Image | str | os.PathLike[str]

_ORIENTATION = 0x0112
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# What Pillow's decoders raise on damaged files.
_DAMAGE = (
    *(OSError, SyntaxError, ValueError, EOFError, RuntimeError),
    *(LookupError, TypeError, ArithmeticError, struct.error),
)
_PILLOWS_OWN_LIMIT = 2**30 // 12
_STRIP_PIXELS = 2**16

# Phones take larger pictures than Pillow expects. A limit that the program chose itself stands.
if Image.MAX_IMAGE_PIXELS == _PILLOWS_OWN_LIMIT:
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS


class Header(NamedTuple):
    """The upright width and height, the EXIF orientation (1 to 8) and any RGB colour profile."""

    size: tuple[int, int]
    orientation: int
    profile: bytes | None


def read_image(path: PathLike) -> np.ndarray:
    """The upright picture, (height, width, 3) uint8. Of several pages or frames, the first."""
    return read_reduced(path, 1.0)


def read_reduced(path: PathLike, scale: float) -> np.ndarray:
    """`read_pixels`, but always RGB and writable."""
    pixels = _with_colour(read_pixels(path, scale))
    return pixels if pixels.flags.writeable else pixels.copy()


def read_pixels(path: PathLike, scale: float = 1.0) -> np.ndarray:
    """The whole upright picture at `scale` or larger, whichever is quickest to decode.

    It is reduced by 1, 2, 4 or 8, with its size rounded up. A grey file stays grey, and the
    array may be read-only.
    """
    with _opened(path) as file:
        if scale <= 0.5:
            factor = next(each for each in (8, 4, 2) if each * scale <= 1)
            file.draft(None, (max(file.width // factor, 1), max(file.height // factor, 1)))
        # Fewer, longer calls to the decoder leave the interpreter to other threads.
        file.decodermaxblock = 1 << 20
        plain = file.format in ("JPEG", "MPO") and file.mode == "RGB"
        # A program may have told Pillow to leave the rest of a cut-short picture unwritten.
        return _colour_jpeg(file) if plain and not ImageFile.LOAD_TRUNCATED_IMAGES else _shown(file)


def image_size(path: PathLike) -> tuple[int, int]:
    """Width and height of the upright picture, from the file's header."""
    return read_header(path).size


def read_header(path: PathLike) -> Header:
    """What a file says of its picture; no pixel is decoded."""
    with _opened(path) as file:
        orientation = _orientation(file)
        turned = orientation > 4 and file.format != "TIFF"
        return Header(
            (file.height, file.width) if turned else file.size,
            file.info.get("original_orientation") or orientation,  # HEIF's, already applied
            file.info.get("icc_profile") if file.mode in ("RGB", "RGBA", "P") else None,
        )


def as_pixels(image: Any, *, bgr: bool = False) -> np.ndarray:
    """Any picture as contiguous uint8: (height, width) if grey, else (height, width, 3) RGB.

    `bgr` is about arrays only. The result may be the array itself, and may be read-only.
    """
    if isinstance(image, str | os.PathLike):
        return read_pixels(image)
    if isinstance(image, Image.Image):
        with _naming_damage(getattr(image, "filename", "") or "The picture"):
            check_size(*image.size, "The picture")
            return plain_pixels(_shown(image))
    if not isinstance(image, np.ndarray | list) and not hasattr(image, "__array__"):
        kind = "None" if image is None else f"a {type(image).__name__}"
        raise InputError(f"A picture is an array, a Pillow image or a path, not {kind}.")
    return plain_pixels(np.asarray(image), bgr=bgr)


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
        with _opened(image) as file:
            return read_alpha(file)
    if isinstance(image, Image.Image):
        if not image.has_transparency_data:
            return None
        turn = None if image.format == "TIFF" else _TURNS.get(_orientation(image))
        band = image.convert("RGBA").getchannel("A")
        alpha = np.asarray(band if turn is None else band.transpose(turn))
    elif image.ndim == 3 and image.shape[2] in (2, 4):
        alpha = to_bytes(image[..., -1])
    else:
        return None
    return alpha if alpha.min() < 255 else None


def _with_colour(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 3:
        return pixels
    from eyespot.ops.repack import packed_rgb

    return packed_rgb(pixels[..., None])


@contextmanager
def _naming_damage(name: PathLike) -> Iterator[None]:
    try:
        yield
    except EyespotError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        limit = (Image.MAX_IMAGE_PIXELS or MAX_PIXELS) // 10**6
        raise InputError(f"{name} is over the limit of {limit} megapixels.") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name} is not a picture, or its start is damaged.") from error
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise InputError(f"{name} cannot be read: {cause}.") from error


@contextmanager
def _opened(path: PathLike) -> Iterator[Any]:
    with _naming_damage(path):
        try:
            file = Image.open(path)
        except UnidentifiedImageError:
            with Path(path).open("rb") as raw:
                if raw.read(12)[8:] not in _HEIF_BRANDS:
                    raise
            import_extra("pillow_heif", "heic").register_heif_opener()
            file = Image.open(path)
        with file:
            if file.format == "EPS":  # Pillow would run it as a program, through Ghostscript.
                raise InputError(f"{path} is PostScript, which is not read.")
            check_size(*file.size, str(path))
            if file.format == "TIFF" and _orientation(file) > 4 and not _has_deep_colour(file):
                file.filename = ""  # Else Pillow maps the file, with width and height mixed up.
            yield file


def _orientation(picture: Image.Image) -> int:
    try:
        # PNG's own method decodes every pixel to look behind them, where viewers do not look.
        orientation = Image.Image.getexif(picture).get(_ORIENTATION)
    except _DAMAGE:
        return 1
    return int(orientation) if orientation in _TURNS else 1


def _colour_jpeg(file: Any) -> np.ndarray:
    """Pillow decodes into the memory that it finds in place, which spares taking the pixels out."""
    from eyespot.ops.repack import upright_rgb

    padded = np.empty((file.height, file.width, 4), np.uint8)
    file.im = memory = Image.frombuffer("RGBX", file.size, padded, "raw", "RGBX", 0, 1).im
    file.load()
    return upright_rgb(padded, _orientation(file)) if file.im is memory else _shown(file)


def _shown(picture: Image.Image) -> np.ndarray:
    """Upright grey or RGB bytes, with white behind whatever is transparent."""
    orientation, deep = _orientation(picture), _has_deep_colour(picture)
    picture.load()
    if deep and np.asarray(picture)[..., :3].max() <= 64:
        picture = _with_low_bits(picture)
    elif picture.format == "TIFF":  # Pillow turns these itself.
        orientation = 1
    if picture.mode == "RGB" and not picture.has_transparency_data:
        return _rgb_bytes(picture, orientation)
    if orientation in _TURNS:
        picture = picture.transpose(_TURNS[orientation])
    if picture.mode[0] in "IF":
        values = np.asarray(picture)
        return to_bytes(values) if has_known_range(values) else stretched(values)
    mode = "L" if picture.mode in ("1", "L", "LA", "La") else "RGB"
    if picture.has_transparency_data:
        front = picture.convert(mode + "A")
        picture = Image.new(mode, front.size, "white")
        picture.paste(front, mask=front)
    return np.asarray(picture if picture.mode == mode else picture.convert(mode))


def _rgb_bytes(picture: Image.Image, orientation: int) -> np.ndarray:
    """By strips that stay in the cache: `np.asarray` takes as long again as decoding a JPEG."""
    from eyespot.ops.repack import packed_rgb, upright_rgb

    width, height = picture.size
    pixels, rows = np.empty((height, width, 3), np.uint8), _STRIP_PIXELS // max(width, 1) + 1
    for top in range(0, height if width else 0, rows):
        strip = picture.crop((0, top, width, min(top + rows, height))).tobytes("raw", "RGBX")
        padded = np.frombuffer(strip, np.uint8).reshape(-1, width, 4)
        packed_rgb(padded, out=pixels[top : top + rows])
    return pixels if orientation == 1 else upright_rgb(pixels, orientation)


def _has_deep_colour(picture: Any) -> bool:
    """Whether this is a file, yet to be decoded, of which Pillow keeps 8 bits in 16."""
    if picture.mode not in ("RGB", "RGBA") or not getattr(picture, "filename", None):
        return False
    if picture.format == "PPM":
        return any(tile.args[-1] == 65535 for tile in picture.tile)
    return picture.format in ("PNG", "TIFF") and any(";16" in str(t.args) for t in picture.tile)


def _with_low_bits(picture: Any) -> Image.Image:
    """Decode again with all 16 bits, for a camera that filled only the lower ones."""
    import av

    with Path(picture.filename).open("rb") as file, av.open(file, "r") as container:
        values: np.ndarray = next(container.decode(video=0)).to_ndarray(format="rgba64le")
    alpha = (values[..., 3] >> 8).astype(np.uint8)
    return Image.fromarray(np.dstack([to_bytes(values[..., :3]), alpha]))
