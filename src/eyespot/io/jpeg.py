"""The usual kinds of JPEG file, given straight to Pillow's decoder.

Pillow's own way parses every table in Python, and its pixels cost as much to take out as to decode.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

SIGNATURE = b"\xff\xd8"

_FRAMES = (0xC0, 0xC1, 0xC2)
_TABLES_AND_NOTES = frozenset({0xC4, 0xDB, 0xDD, 0xFE, *range(0xE0, 0xF0)})
_EXIF_OR_XMP, _SCAN = 0xE1, 0xDA


class Layout(NamedTuple):
    """The stored picture. Only a file with metadata can have an orientation."""

    width: int
    height: int
    channels: int
    has_metadata: bool


def layout_of(content: bytes) -> Layout | None:
    """None unless this starts with the whole, regular header of 8-bit grey or colour.

    The decoder trusts the size, so nothing passes that it could read in another way.
    """
    at, frame, has_metadata = 2, b"", False
    while content.startswith(SIGNATURE) and at + 4 <= len(content) and content[at] == 0xFF:
        marker, length = content[at + 1], content[at + 2] << 8 | content[at + 3]
        if marker == _SCAN and len(frame) == 6 and frame[0] == 8 and frame[5] in (1, 3):
            return Layout(
                frame[3] << 8 | frame[4], frame[1] << 8 | frame[2], frame[5], has_metadata
            )
        if marker in _FRAMES and not frame:
            frame = content[at + 4 : at + 10]
        elif marker not in _TABLES_AND_NOTES or length < 2:
            break
        has_metadata |= marker == _EXIF_OR_XMP
        at += 2 + length
    return None


def decode(content: bytes, layout: Layout, factor: int, orientation: int) -> np.ndarray | None:
    """Upright grey or RGB bytes, reduced by 1, 2, 4 or 8; None if the file is damaged."""
    from eyespot.ops.repack import packed_in_place, upright, upright_rgb

    width, height = -(-layout.width // factor), -(-layout.height // factor)
    grey = layout.channels == 1
    mode, stored = "L" if grey else "RGBX", np.empty((height, width, 1 if grey else 4), np.uint8)
    try:
        Image.frombuffer(mode, (width, height), stored, "raw", mode, 0, 1).frombytes(
            content, "jpeg", mode, "", factor, 0
        )
    except ValueError:
        return None
    if grey:
        return np.ascontiguousarray(upright(stored[..., 0], orientation))
    return packed_in_place(stored) if orientation == 1 else upright_rgb(stored, orientation)
