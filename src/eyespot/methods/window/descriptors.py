"""What the general window can see of a window: a vector, made from a piece of some map."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eyespot._native.jit import In3, Out2, f32, kernel, u8
from eyespot._native.simd import item, put
from eyespot.errors import InputError
from eyespot.features.base import Features
from eyespot.features.hog import Hog
from eyespot.ops.grey import to_grey, to_planes
from eyespot.storage import Stored, require

DESCRIPTORS = ("hog", "pixels", "pca", "grey-histogram", "colour-histogram")
_GREY_BITS = 5
_COLOUR_BITS = 2
_FLAT = 4.0
"""In grey levels: a window with less contrast than this is not stretched."""

Function = Callable[[np.ndarray], ArrayLike]


@dataclass(frozen=True)
class Pixels(Features, kind="pixels"):
    """The picture itself. Its planes stay in colour, for a detector that proposes windows."""

    colour: bool = True

    @property
    def cell(self) -> int:
        return 1

    @property
    def context(self) -> int:
        return 0

    @property
    def channels(self) -> int:
        return 3 if self.colour else 1

    def compute(self, planes: np.ndarray) -> np.ndarray:
        if len(planes) == self.channels:
            return planes
        if self.colour:
            return np.repeat(planes, 3, 0)
        return to_planes(to_grey(np.stack(list(planes), -1)))


@kernel
def _count(windows: In3[u8], bits: int, counts: Out2[f32]) -> None:
    _, planes, area = windows.shape
    for n in range(len(windows)):
        for at in range(n * planes * area, n * planes * area + area):
            code = 0
            for plane in range(planes):
                code = code << bits | item(windows, at + plane * area) >> (8 - bits)
            code += n * counts.shape[1]
            put(counts, code, item(counts, code) + f32(1))


@dataclass(frozen=True)
class Descriptor(Stored, kind="descriptor"):
    """One of `DESCRIPTORS`, or a function from (height, width, 3) RGB bytes to numbers."""

    name: Any

    def __post_init__(self) -> None:
        require(callable(self.name) or self.name in DESCRIPTORS, "the descriptor is unknown")

    @property
    def features(self) -> Hog | Pixels:
        if self.name == "hog":
            return Hog(cell_size=6)
        return Pixels(colour=callable(self.name) or self.name == "colour-histogram")

    def length(self, rows: int, columns: int) -> int | None:
        """The numbers for a window of so many cells; None where only the function knows."""
        if callable(self.name):
            return None
        if self.name.endswith("histogram"):
            return 2 ** (_GREY_BITS if self.features.channels == 1 else 3 * _COLOUR_BITS)
        return self.features.channels * rows * columns

    def vectors(self, windows: np.ndarray) -> np.ndarray:
        """(N, length) float32 for one or more (channels, rows, columns) pieces of the map."""
        count, channels = windows.shape[:2]
        if callable(self.name):
            return self._call(windows)
        if self.name == "hog":
            return windows.reshape(count, -1)
        if self.name.endswith("histogram"):
            counts = np.zeros((count, self.length(1, 1) or 0), f32)
            planes = np.ascontiguousarray(windows).reshape(count, channels, -1)
            _count(planes, _GREY_BITS if channels == 1 else _COLOUR_BITS, counts)
            return np.sqrt(counts / planes.shape[2])
        values = windows.astype(f32).reshape(count, -1)
        values -= values.mean(1, keepdims=True)
        energy = np.einsum("ij,ij->i", values, values) + _FLAT**2 * values.shape[1]
        return np.divide(values, np.sqrt(energy)[:, None], out=values)

    def _call(self, windows: np.ndarray) -> np.ndarray:
        crops = np.ascontiguousarray(windows.transpose(0, 2, 3, 1))
        rows = [np.asarray(self.name(crop), f32).ravel() for crop in crops]
        if len({len(row) for row in rows}) > 1 or not (len(rows[0]) and np.isfinite(rows).all()):
            raise InputError("The descriptor must give finite numbers, and always equally many.")
        return np.stack(rows)


def choose_descriptor(name: str | Function) -> Descriptor:
    if not callable(name) and name not in DESCRIPTORS:
        known = ", ".join(DESCRIPTORS)
        raise InputError(f"There is no descriptor {name!r}. Pass a function, or one of: {known}.")
    return Descriptor(name)
