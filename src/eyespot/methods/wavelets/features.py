"""Papageorgiou and Poggio's dense Haar wavelets: the strength of edges and corners at each size."""

from dataclasses import dataclass

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import Out, f32, inline, kernel
from eyespot._native.simd import LANES32, Vector, load, store
from eyespot._native.threads import scratch
from eyespot.features.base import Features
from eyespot.ops.octaves import halve

_STEP = 4
"""Pixels from one coefficient to the next. All other distances here count these steps."""
_NEIGHBOURHOOD = 8
"""The side of the square by whose mean a strength is divided."""
_EDGE = 8
"""The padding: how far the widest wavelet and its neighbourhood reach."""
_NOISE = 1.0
"""In grey levels: contrast below this is not amplified."""


@inline
def _corners(values: Out[f32], at: int, gap: int, width: int) -> tuple[Vector, ...]:
    below = at + gap * width
    upper = load(values, at, LANES32), load(values, at + gap, LANES32)
    return upper[0], upper[1], load(values, below, LANES32), load(values, below + gap, LANES32)


@kernel
def _transform(
    means: Out[f32], plane: int, size: int, width: int, gap: int, work: Out[f32]
) -> None:
    """One step of the undecimated Haar transform, on planes that are treated as one long row.

    `means` holds squares `gap` wide, and then twice that. The first three planes of `work` get
    the strongest colour's coefficients, divided by their local mean and compressed by a root.
    """
    for at in range(0, size, LANES32):
        upright = level = diagonal = simd.splat(f32(0), LANES32)
        for start in range(0, len(means), plane):
            a, b, c, d = _corners(means, start + at, gap, width)
            upright = simd.maximum(abs(a + c - b - d), upright)
            level = simd.maximum(abs(a + b - c - d), level)
            diagonal = simd.maximum(abs(a + d - b - c), diagonal)
            store(means, start + at, (a + b + c + d) * 0.25)
        store(work, at, upright)
        store(work, plane + at, level)
        store(work, 2 * plane + at, diagonal)
        store(work, 3 * plane + at, (upright + level + diagonal) * 0.5)
    for reach in (1, 2, _NEIGHBOURHOOD // 2):
        for at in range(3 * plane, 3 * plane + size, LANES32):
            a, b, c, d = _corners(work, at, reach, width)
            store(work, at, (a + b + c + d) * 0.25)
    middle = _NEIGHBOURHOOD // 2 * (width + 1)
    for at in range(middle, size, LANES32):
        gain = 0.1 / (load(work, 3 * plane + at - middle, LANES32) + 4 * _NOISE)
        for start in range(0, 3 * plane, plane):
            store(work, start + at, simd.sqrt(load(work, start + at, LANES32) * gain))


@dataclass(frozen=True)
class Wavelets(Features, kind="wavelets"):
    """Three orientations at 8, 16 and 32 pixels. A cell holds four places of the two finer."""

    @property
    def cell(self) -> int:
        return 2 * _STEP

    @property
    def context(self) -> int:
        return _EDGE // 2

    @property
    def channels(self) -> int:
        return 27

    def compute(self, planes: np.ndarray) -> np.ndarray:
        rows, columns = planes.shape[1] // self.cell, planes.shape[2] // self.cell
        cells = np.empty((self.channels, rows, columns), f32)
        if not cells.size:
            return cells
        small = np.pad(halve(halve(planes)), ((0, 0), (_EDGE, _EDGE), (_EDGE, _EDGE)), "edge")
        size, width = small[0].size, small.shape[2]
        plane = size + _EDGE * (width + 1) + LANES32
        means = scratch("wavelet means", len(planes) * plane, f32).reshape(-1, plane)
        work = scratch("wavelet work", 4 * plane, f32).reshape(4, plane)
        means[:, :size], means[:, size:], work[:, size:] = small.reshape(-1, size), 0, 0
        maps, channel = work[:3, :size].reshape(3, -1, width), 0
        for gap in (1, 2, 4):
            _transform(means.ravel(), plane, size, width, gap, work.ravel())
            for y, x in np.ndindex(2, 2) if gap < 4 else [(1, 1)]:
                places = maps[:, _EDGE - gap + y :: 2, _EDGE - gap + x :: 2]
                cells[channel : channel + 3], channel = places[:, :rows, :columns], channel + 3
        return cells
