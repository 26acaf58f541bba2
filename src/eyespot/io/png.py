"""The usual kinds of PNG file. Pillow spends longer on their filters than on inflating them."""

import struct
import zlib

import numpy as np

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_HEADER = struct.Struct(">8x8sIIBB3sI")
_CHANNELS = {0: 1, 2: 3, 6: 4}
_CHUNK = struct.Struct(">I4s")
# No other chunk can change the pixels or their orientation.
_TELLING = (b"tRNS", b"eXIf", b"acTL", b"IHDR")
_TELLING_TEXTS = (b"exif", b"Raw profile type exif", b"XML:com.adobe.xmp")


def decode(content: bytes, most_pixels: int) -> np.ndarray | None:
    """(height, width, 1, 3 or 4) bytes; None unless it is a whole, plain file of 8 bits."""
    if len(content) < _HEADER.size:
        return None
    start, width, height, depth, colour, methods, checksum = _HEADER.unpack_from(content)
    regular = start == b"\0\0\0\rIHDR" and checksum == zlib.crc32(content[12:29])
    plain = regular and depth == 8 and colour in _CHANNELS and not any(methods)
    if not (plain and 0 < width * height <= most_pixels and (packed := _image_data(content))):
        return None
    from eyespot.ops.unfilter import unfiltered

    size = height * (1 + width * _CHANNELS[colour])
    inflater = zlib.decompressobj()
    try:
        rows = inflater.decompress(packed, size + 1)
    except zlib.error:
        return None
    whole = inflater.eof and len(rows) == size
    return unfiltered(rows, height, width, _CHANNELS[colour]) if whole else None


def _image_data(content: bytes) -> bytes:
    view, at, parts = memoryview(content), _HEADER.size, []
    while at + _CHUNK.size <= len(content):
        length, kind = _CHUNK.unpack_from(content, at)
        at += _CHUNK.size
        if kind == b"IDAT":
            parts.append(view[at : at + length])
        elif parts:
            break
        elif kind in _TELLING or content.startswith(_TELLING_TEXTS, at):
            return b""
        at += length + 4
    return b"".join(parts)
