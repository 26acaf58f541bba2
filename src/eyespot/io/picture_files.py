"""Opening a picture file with Pillow: its limits, its damage and its orientation."""

import struct
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image, UnidentifiedImageError

from eyespot.errors import EyespotError, InputError, import_extra
from eyespot.files import PathLike
from eyespot.io.arrays import MAX_PIXELS, check_size

TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""What makes a picture upright, by its EXIF orientation."""

_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# What Pillow's decoders raise on damaged files.
_DAMAGE = (
    *(OSError, SyntaxError, ValueError, EOFError, RuntimeError),
    *(LookupError, TypeError, ArithmeticError, struct.error),
)
_TOO_LARGE = (Image.DecompressionBombError, Image.DecompressionBombWarning)
_PILLOWS_OWN_LIMIT = 2**30 // 12
_limit_lock = threading.RLock()


@contextmanager
def naming_damage(name: PathLike) -> Iterator[None]:
    try:
        yield
    except EyespotError:
        raise
    except _TOO_LARGE as error:
        limit = Image.MAX_IMAGE_PIXELS
        limit = MAX_PIXELS if limit in (None, _PILLOWS_OWN_LIMIT) else limit
        raise InputError(f"{name} is over the limit of {limit / 1e6:g} megapixels.") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name} is not a picture, or its start is damaged.") from error
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise InputError(f"{name} cannot be read: {cause}.") from error


@contextmanager
def opened(path: PathLike) -> Iterator[Any]:
    """Pillow's image of the file. Whatever goes wrong within the block names the file."""
    with naming_damage(path), ExitStack() as stack:
        try:
            file = _open(path)
        except _TOO_LARGE:
            stack.enter_context(_own_limit())
            file = _open(path)
        stack.enter_context(file)
        if file.format == "EPS":  # Pillow would run it as a program, through Ghostscript.
            raise InputError(f"{path} is PostScript, which is not read.")
        check_size(file.width, file.height, str(path))
        if file.format == "TIFF" and stated_orientation(file) > 4 and file.mode[:3] != "RGB":
            file.filename = ""  # Else Pillow maps the file, with width and height mixed up.
        yield file


def _open(path: PathLike) -> Any:
    try:
        return Image.open(path)
    except UnidentifiedImageError:
        with Path(path).open("rb") as raw:
            if raw.read(12)[8:] not in _HEIF_BRANDS:
                raise
        import_extra("pillow_heif", "heic").register_heif_opener()
        return Image.open(path)


@contextmanager
def _own_limit() -> Iterator[None]:
    """Phones take larger pictures than Pillow expects, and its only limit is a global one.

    That is lifted just while such a file is open. One that the program chose itself stands.
    """
    with _limit_lock:
        before = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = MAX_PIXELS if before == _PILLOWS_OWN_LIMIT else before
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = before


def stated_orientation(picture: Image.Image) -> int:
    """The EXIF orientation, from 1 to 8."""
    try:
        # PNG's own method decodes every pixel to look behind them, where viewers do not look.
        orientation = Image.Image.getexif(picture).get(ExifTags.Base.Orientation)
    except _DAMAGE:
        return 1
    return int(orientation) if orientation in TURNS else 1


def pending_turn(picture: Image.Image) -> Image.Transpose | None:
    """What is still to be done to the decoded pixels to make them upright.

    A copy keeps the EXIF of its file, however the caller has turned it. So it is turned only if
    it provably lies as the camera stored it.
    """
    orientation = stated_orientation(picture)
    if picture.format == "TIFF":  # Pillow turns these itself.
        return None
    if picture.format is None and not (orientation > 4 and _has_stored_shape(picture)):
        return None
    return TURNS.get(orientation)


def _has_stored_shape(picture: Image.Image) -> bool:
    details = picture.getexif().get_ifd(ExifTags.IFD.Exif)
    stored = details.get(ExifTags.Base.ExifImageWidth), details.get(ExifTags.Base.ExifImageHeight)
    return picture.size == stored and picture.width != picture.height
