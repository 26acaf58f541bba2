"""Read MATLAB's level 5 files (what `save -v6` and `-v7` write).

SciPy's reader ends the process on some damaged files, so models do not go through it.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from eyespot.errors import ModelError

MAX_BYTES = 64 << 20
MAX_ELEMENTS = 200_000
MAX_DEPTH = 16

_HEADER = 128

# The format's classes of array.
_CELL, _STRUCT, _CHAR = 1, 2, 4
_NUMERIC = range(6, 16)

# The format's types of element.
_MATRIX, _COMPRESSED = 14, 15
_NUMBERS = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8"}
_NUMBERS |= {13: "u8", 16: "u1", 17: "u2", 18: "u4"}
_UTF8 = 16

Element = tuple[int, memoryview]


def read_mat(path: Path) -> dict[str, Any]:
    """The variables by name.

    Numbers come as arrays, text as `str`, a cell array as a list and a struct array as a list of
    dicts, both in MATLAB's order. Values of any other kind are None.
    """
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        return _Parser(content).variables()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror or error}") from error
    except ModelError as error:
        raise ModelError(f"{path} {error}") from None
    except (ValueError, LookupError, OverflowError, TypeError, struct.error, zlib.error) as error:
        raise ModelError(f"{path} is cut short or damaged ({error!r}).") from error


class _Parser:
    def __init__(self, content: bytes) -> None:
        mark = content[_HEADER - 4 : _HEADER]
        if mark not in (b"\0\1IM", b"\1\0MI"):
            raise ModelError("is not a MATLAB file of level 5. In MATLAB, save it with -v7.")
        self.order = "<" if mark.endswith(b"IM") else ">"
        self.content = memoryview(content)[_HEADER:]
        self.bytes_left, self.elements_left = MAX_BYTES, MAX_ELEMENTS
        self._spend(len(content))

    def variables(self) -> dict[str, Any]:
        found = []
        for kind, body in self._elements(self.content):
            inner = self._elements(self._inflate(body)) if kind == _COMPRESSED else [(kind, body)]
            found += [self._matrix(element, 0) for element in inner]
        return dict(found)

    def _spend(self, size: int) -> None:
        self.bytes_left -= size
        if self.bytes_left < 0:
            raise ModelError(f"holds more than {MAX_BYTES >> 20} MB, the limit for a MATLAB file.")

    def _inflate(self, body: memoryview) -> memoryview:
        stream = zlib.decompressobj()
        content = stream.decompress(body, self.bytes_left + 1)
        self._spend(len(content))
        if not stream.eof:
            raise ValueError("compressed data ends early")
        return memoryview(content)

    def _elements(self, content: memoryview) -> Iterator[Element]:
        at = 0
        while at < len(content):
            self.elements_left -= 1
            if self.elements_left < 0:
                raise ModelError(f"holds more than {MAX_ELEMENTS:,} values, which is the limit.")
            kind, size = struct.unpack_from(f"{self.order}II", content, at)
            if kind >> 16:  # Up to four bytes share the tag's eight.
                kind, size, start, at = kind & 0xFFFF, min(kind >> 16, 4), at + 4, at + 8
            else:
                start, at = at + 8, at + 8 + size + (0 if kind == _COMPRESSED else -size % 8)
            if start + size > len(content):
                raise ValueError("an element runs past the end")
            yield kind, content[start : start + size]

    def _numbers(self, element: Element) -> np.ndarray:
        return np.frombuffer(element[1], self.order + _NUMBERS[element[0]])

    def _matrix(self, element: Element, depth: int) -> tuple[str, Any]:
        if element[0] != _MATRIX:
            raise ValueError("an array is missing")
        if depth > MAX_DEPTH:
            raise ModelError(f"nests more than {MAX_DEPTH} deep, which is the limit.")
        if not element[1]:
            return "", np.empty((0, 0))
        flags, shape, name, *rest = self._elements(element[1])
        kind, sides = int(self._numbers(flags)[0]) & 255, self._numbers(shape)[:32].tolist()
        value: Any = None
        if kind == _CELL:
            value = [self._matrix(member, depth + 1)[1] for member in rest]
        elif kind == _STRUCT:
            value = self._structs(rest, math.prod(sides), depth)
        elif kind == _CHAR:
            units = self._numbers(rest[0])
            wide = units.astype("<u4").tobytes().decode("utf-32-le", "replace")
            value = units.tobytes().decode() if rest[0][0] == _UTF8 else wide
        elif kind in _NUMERIC:
            value = self._numbers(rest[0]).reshape(sides, order="F")
        return bytes(name[1]).decode(), value

    def _structs(self, elements: list[Element], count: int, depth: int) -> list[dict[str, Any]]:
        width, packed, *members = elements
        step = int(self._numbers(width)[0])
        starts = range(0, len(packed[1]), step) if packed[1] else ()
        if len(members) != count * len(starts):
            raise ValueError("a struct lacks members")
        if not members:
            return []
        names = [bytes(packed[1][at : at + step]).split(b"\0")[0].decode() for at in starts]
        values = (self._matrix(member, depth + 1)[1] for member in members)
        return [{name: next(values) for name in names} for _ in range(count)]
