"""Picture files of more than 8 bits a channel: all of their bits, and their scale."""

import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from eyespot.io import levels
from eyespot.io.picture_files import opened

_DEEP_COLOUR = re.compile(r"(RGB[AX]?|LA);16[BLN]")
_GDAL_NO_DATA = 42113


def is_deep(picture: Image.Image) -> bool:
    return picture.mode[0] in "IF" or _colour_layout(picture) is not None


def deep_bytes(picture: Image.Image, scale: levels.Levels | None = None) -> Image.Image:
    """A picture of 8 bits a channel, on the given scale or else on its own."""
    values, alpha = _values(picture)
    scale = scale or _levels(picture, values)
    if values.dtype.kind == "f":
        values = levels.without_gaps(values, _no_data(picture))
    pixels = scale.to_bytes(values)
    return Image.fromarray(pixels if alpha is None else np.dstack([pixels, alpha]))


def levels_of(picture: Image.Image) -> levels.Levels:
    """The scale that the file states, or else the one that its values suggest."""
    return _levels(picture, _values(picture)[0])


def _levels(picture: Image.Image, values: np.ndarray) -> levels.Levels:
    if values.dtype.kind != "f" and (depth := _stated_depth(picture)):
        return levels.of_depth(depth)
    if values.dtype.kind == "u":
        return levels.of_counts(values)
    return levels.of_measurements(values, _no_data(picture))


def _values(picture: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """The grey or colour values, and any alpha as bytes."""
    layout = _colour_layout(picture)
    if layout is None:
        return np.asarray(picture), None
    bands = layout.partition(";")[0]
    if bands == "LA":
        both = _unpacked(picture, "RGBA")
        return both.view(">u2")[..., 0], both[..., 2]
    # Pillow keeps the high byte of each value; told the other byte order, it keeps the low one.
    high = _unpacked(picture, layout)
    low = _unpacked(picture, f"{bands};16{'L' if layout.endswith('B') else 'B'}")
    values = high[..., :3].astype(np.uint16) << 8 | low[..., :3]
    return values, high[..., 3] if bands == "RGBA" else None


def _colour_layout(picture: Any) -> str | None:
    """Pillow's raw mode, for a file with 16 bits of colour that is yet to be decoded."""
    if not (getattr(picture, "filename", "") and getattr(picture, "tile", None)):
        return None
    tile = picture.tile[0]
    if picture.format == "PPM":
        return "RGB;16B" if (tile.codec_name, tile.args) == ("ppm", ("RGB", 65535)) else None
    if picture.format == "TIFF" or (picture.format == "PNG" and not picture.is_animated):
        layout = tile.args if isinstance(tile.args, str) else tile.args[0]
        return layout if _DEEP_COLOUR.fullmatch(layout) else None
    return None


def _unpacked(picture: Any, layout: str) -> np.ndarray:
    """The same page of the same file, decoded in another raw mode."""

    def changed(tile: Any) -> Any:
        if tile.codec_name == "ppm":
            return tile._replace(codec_name="raw", args=layout)
        return tile._replace(
            args=layout if isinstance(tile.args, str) else (layout, *tile.args[1:])
        )

    with opened(picture.filename) as file:
        file.seek(picture.tell())
        file.tile = [changed(tile) for tile in file.tile]
        return np.asarray(file)


def _stated_depth(picture: Any) -> int | None:
    """The bits of the decoded values. A TIFF that says 16 names only the size of its words."""
    if picture.format == "PPM" and picture.filename:
        # Pillow scales any other greatest value to 65535.
        with opened(picture.filename) as file:
            tile = file.tile[0]
        return 16 if tile.codec_name != "raw" and tile.args[-1] != 65535 else None
    if picture.format == "PNG":
        # The standard has the significant bits scaled up to the whole 16.
        return 16 if picture.filename and _has_significant_bits(picture.filename) else None
    if picture.format != "TIFF":
        return None
    tags = picture.tag_v2
    top = int(np.max(tags.get(ExifTags.Base.MaxSampleValue, 0)))
    ome = re.search(r'SignificantBits="(\d+)"', str(tags.get(ExifTags.Base.ImageDescription)))
    depths = (
        int(np.max(tags.get(ExifTags.Base.BitsPerSample, 0))),
        int(ome[1]) if ome else 0,
        top.bit_length() if top & (top + 1) == 0 else 0,
    )
    return next((depth for depth in depths if 8 < depth < 16), None)


def _has_significant_bits(path: str) -> bool:
    """Whether a PNG has the chunk sBIT, which Pillow passes over."""
    with Path(path).open("rb") as file:
        file.seek(8)
        while True:
            length, name = struct.unpack(">I4s", file.read(8))
            if name in (b"sBIT", b"IDAT"):
                return bool(name == b"sBIT")
            file.seek(length + 4, 1)


def _no_data(picture: Any) -> float | None:
    text = picture.tag_v2.get(_GDAL_NO_DATA) if picture.format == "TIFF" else None
    return float(text) if text else None
