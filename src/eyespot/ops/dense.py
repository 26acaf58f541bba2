"""Rows times a fixed matrix, on the correlation kernel: the same bits for any number of threads."""

import numpy as np

from eyespot._native.jit import f32, i64
from eyespot._native.simd import LANES32
from eyespot.ops.correlate import GROUP, weighted_sums

_PANEL = 3 * LANES32
_ROWS = 256


class Dense:
    """An (inputs, outputs) matrix, kept in panels of columns that the kernel reads in order."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.shape = inputs, outputs = matrix.shape
        padded = np.pad(matrix.astype(f32), ((0, 0), (0, -outputs % _PANEL)))
        self._panels = padded.reshape(inputs, -1, _PANEL).transpose(1, 0, 2).ravel()
        self._places = np.arange(0, padded.shape[1], LANES32, dtype=i64)
        self._starts = self._places // _PANEL * _PANEL * inputs + self._places % _PANEL
        self._taps = np.arange(inputs, dtype=i64) * _PANEL

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """`rows @ matrix` in float32."""
        if rows.shape[1:] != self.shape[:1]:
            raise ValueError(f"cannot multiply {rows.shape} by {self.shape}")
        width = len(self._places) * LANES32
        out = np.empty((len(rows) + GROUP, width), f32)
        for start in range(0, len(rows), _ROWS):
            some, target = (
                np.ascontiguousarray(rows[start : start + _ROWS], f32),
                out[start:].ravel(),
            )
            weighted_sums(self._panels, self._starts, self._taps, some, target, self._places, width)
        return out[: len(rows), : self.shape[1]]
