"""The pyramid that all part models share: 31-value HOG, with a wide border marked as outside."""

import threading
from dataclasses import dataclass

import numpy as np

from eyespot.features.base import Features, ImageFeatures
from eyespot.features.fhog import TEXTURE, fhog
from eyespot.storage import require

PADDING = 13
"""The cells around every map."""


@dataclass(frozen=True)
class Fhog(Features, kind="part-cells"):
    """Maps are (rows, columns, 32) bytes."""

    @property
    def cell(self) -> int:
        return 8

    @property
    def context(self) -> int:
        return 2

    @property
    def fixed_pad(self) -> int:
        return PADDING

    def describe(self, tiles: np.ndarray) -> np.ndarray:
        """(N, rows, columns, 32)."""
        planes, count, _, width = tiles.shape
        cells, edge = fhog(tiles.reshape(planes, -1, width), self.cell), self.context
        return cells.reshape(count, -1, *cells.shape[1:])[:, edge:-edge, edge:-edge].copy()

    def source(self, planes: np.ndarray) -> ImageFeatures:
        return _Source(self, planes)


class _Source(ImageFeatures):
    """Where a level would enlarge the picture, it halves the cells first."""

    def __init__(self, features: Features, planes: np.ndarray) -> None:
        super().__init__(features, planes)
        self._last: dict[int, tuple[tuple[float, float], np.ndarray]] = {}

    def scaled(self, scale: float) -> np.ndarray:
        """Each thread keeps its last one, since a root's parts often want the same pixels."""
        thread, steps = threading.get_ident(), self.octaves.steps(scale)
        if thread not in self._last or self._last[thread][0] != steps:
            self._last[thread] = steps, self.octaves.scaled(scale)
        return self._last[thread][1]

    def _plan(self, scale: float) -> tuple[float, int]:
        return (scale / 2, self.features.cell // 2) if scale > 1 else (scale, self.features.cell)

    def level(self, scale: float, pad: tuple[int, int]) -> np.ndarray:
        scale, cell = self._plan(scale)
        return fhog(self.scaled(scale), cell, pad)

    def steps(self, scale: float) -> tuple[float, float]:
        scale, cell = self._plan(scale)
        across, down = self.octaves.steps(scale)
        return across * cell, down * cell


def require_part_cells(features: Features) -> None:
    require(isinstance(features, Fhog), "a part model needs its own kind of HOG")


def is_blank(cells: np.ndarray) -> bool:
    """Whether a map comes from a picture of one colour."""
    return not (cells[len(cells) // 2, :, TEXTURE].any() or cells[..., TEXTURE].any())


def cut(cells: np.ndarray, corners: np.ndarray, width: int, height: int) -> np.ndarray:
    """(..., height, width, 32) blocks at (..., 2) x and y. The border goes on for ever."""
    x = (corners[..., :1] + np.arange(width)).clip(0, cells.shape[1] - 1)
    y = (corners[..., 1:] + np.arange(height)).clip(0, len(cells) - 1)
    return cells.reshape(-1, cells.shape[2]).take(
        y[..., None] * cells.shape[1] + x[..., None, :], 0
    )
