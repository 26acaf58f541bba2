"""A picture at every power of two of its size, from which any other size is cut."""

import math
import threading
from functools import partial

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In3, Out, Out3, inline, kernel, u8, u16
from eyespot._native.simd import LANES8, Vector, average, convert, item, load, put, store
from eyespot._native.threads import in_strips
from eyespot.ops.resize import resize
from eyespot.ops.warp import warp


@inline
def _pair_sums(source: In3[u8], at: int) -> Vector:
    pairs = simd.reinterpret(load(source, at, LANES8), u16)
    return (pairs & 255) + (pairs >> 8)


@kernel
def _halve(source: In3[u8], target: Out3[u8], first: int, end: int) -> None:
    planes, rows, columns = source.shape
    _, height, width = target.shape
    last = (columns - LANES8) // 2
    for plane in range(planes):
        for y in range(first, end):
            top, at = (plane * rows + 2 * y) * columns, (plane * height + y) * width
            bottom = top + columns if 2 * y + 1 < rows else top
            for block in range(0, columns // 2 if last >= 0 else 0, LANES8 // 2):
                x = min(block, last)
                sums = _pair_sums(source, top + 2 * x) + _pair_sums(source, bottom + 2 * x)
                store(target, at + x, convert((sums + 2) >> 2, u8))
            for x in range(columns // 2 if last >= 0 else 0, width):
                right = min(2 * x + 1, columns - 1)
                total = item(source, top + 2 * x) + item(source, top + right) + 2
                total += item(source, bottom + 2 * x) + item(source, bottom + right)
                put(target, at + x, total >> 2)


def halve(planes: np.ndarray) -> np.ndarray:
    """The mean of each 2 by 2 block; an odd last row or column is repeated."""
    count, rows, columns = planes.shape
    half = np.empty((count, (rows + 1) // 2, (columns + 1) // 2), u8)
    in_strips(partial(_halve, planes, half), half.shape[1], half.size)
    return half


@inline
def _quarter_way(near: Vector, far: Vector) -> Vector:
    # One mean rounds up and the other down, so that nothing drifts.
    return average(near, ~average(~near, ~far))


@kernel
def _double(source: In3[u8], target: Out3[u8], line: Out[u8]) -> None:
    """The source has at least a vector's worth of columns."""
    planes, rows, columns = source.shape
    for plane in range(planes):
        for y in range(2 * rows):
            near = (plane * rows + y // 2) * columns
            far = (plane * rows + min(max(y // 2 + y % 2 * 2 - 1, 0), rows - 1)) * columns
            for block in range(0, columns, LANES8):
                x = min(block, columns - LANES8)
                pair = load(source, near + x, LANES8), load(source, far + x, LANES8)
                store(line, 1 + x, _quarter_way(pair[0], pair[1]))
            line[0], line[columns + 1] = line[1], line[columns]
            for block in range(0, columns, LANES8):
                x = min(block, columns - LANES8)
                middle = load(line, x + 1, LANES8)
                even = _quarter_way(middle, load(line, x, LANES8))
                odd = _quarter_way(middle, load(line, x + 2, LANES8))
                at = (plane * 2 * rows + y) * 2 * columns + 2 * x
                store(target, at, simd.interleave(even, odd))


def double(planes: np.ndarray) -> np.ndarray:
    """Bilinear enlargement by two, to within one grey level."""
    count, rows, columns = planes.shape
    if columns < LANES8:
        wide = double(np.pad(planes, ((0, 0), (0, 0), (0, LANES8 - columns)), "edge"))
        return np.ascontiguousarray(wide[:, :, : 2 * columns])
    large = np.empty((count, 2 * rows, 2 * columns), u8)
    _double(planes, large, np.empty(columns + 2, u8))
    return large


class Octaves:
    """`octaves[k]` is the (planes, height, width) picture at 1 / 2**k, made on first use."""

    def __init__(self, planes: np.ndarray) -> None:
        self.height, self.width = planes.shape[1:]
        self._made = {0: planes}
        self._lock = threading.RLock()

    def __getitem__(self, octave: int) -> np.ndarray:
        if octave not in self._made:
            with self._lock:
                if octave not in self._made:
                    made = halve(self[octave - 1]) if octave > 0 else double(self[octave + 1])
                    self._made[octave] = made
        return self._made[octave]

    def _plan(self, scale: float) -> tuple[int, list[int], list[int]]:
        octave = max(math.floor(1e-6 - math.log2(scale)), 0)
        extent = [-(-side >> octave) << octave for side in (self.width, self.height)]
        return octave, extent, [max(round(side * scale), 1) for side in extent]

    def scaled(self, scale: float) -> np.ndarray:
        """The picture at about this scale; `steps` gives the exact one."""
        octave, _, (width, height) = self._plan(scale)
        source = self[octave]
        return source if source.shape[1:] == (height, width) else resize(source, width, height)

    def steps(self, scale: float) -> tuple[float, float]:
        """The width and height, in the picture's pixels, of a pixel of `scaled(scale)`."""
        _, extent, size = self._plan(scale)
        return extent[0] / size[0], extent[1] / size[1]

    def warp(self, matrices: np.ndarray, width: int, height: int) -> np.ndarray:
        """`ops.warp.warp`, each result taken from the octave that `scaled` would use."""
        area = matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] * matrices[:, 1, 0]
        octaves = (np.log2(np.maximum(np.abs(area), 1)) / 2 + 1e-6).astype(int)
        used = set(octaves.tolist())
        if len(used) == 1:
            (octave,) = used
            return warp(self[octave], matrices / 2**octave, width, height)
        out = np.empty((len(self[0]), len(matrices), height, width), u8)
        for octave in used:
            chosen = octaves == octave
            out[:, chosen] = warp(self[octave], matrices[chosen] / 2**octave, width, height)
        return out
