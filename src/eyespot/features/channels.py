"""Aggregated channel features (Dollár et al. 2014), computed once per octave.

Each octave has a dense, smoothed map. A level between octaves, or a window on any box, is only
a sampling of the nearest map.
"""

import math
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from eyespot._native.jit import In, In2, In3, Out, Out2, f64, i32, i64, inline, kernel, u8
from eyespot._native.simd import LANES8, average, item, load, put, store, transpose_tiles
from eyespot._native.threads import in_strips
from eyespot.features.base import Features, Source, Stack
from eyespot.ops.channel_map import CHANNELS, empty_map, fill_map
from eyespot.ops.grey import to_grey, to_planes

CELL = 4
FINEST_STEP = CELL / math.sqrt(2)
"""A map is sampled with cells from this many of its pixels up to twice as many."""
_TILES = LANES8 // 16
_CHUNK = 1024
_NO_OCTAVE, _NO_MAP = 99, (np.zeros((0, 0, CHANNELS), u8), 0)


@inline
def _neighbours(position: float, blocks: int) -> tuple[int, int]:
    """The two blocks whose mean stands for a pixel position: the same one, on its centre."""
    half = int(min(max(position - 0.5, 0.0), 2.0 * blocks - 2))
    return half >> 1, (half + 1) >> 1


@inline
def _plan_columns(columns: Out[i32], count: int, left: float, step: float, blocks: int) -> None:
    for x in range(count):
        first, second = _neighbours(left + (x + 0.5) * step, blocks)
        put(columns, 2 * x, first * CHANNELS)
        put(columns, 2 * x + 1, second * CHANNELS)


@inline
def _sample_row(
    source: In3[u8], y: float, columns: Out[i32], first: int, last: int, target: Out[u8], at: int
) -> None:
    above, below = _neighbours(y, len(source))
    above, below = above * source.shape[1] * CHANNELS, below * source.shape[1] * CHANNELS
    for x in range(first, last):
        left, right = item(columns, 2 * x), item(columns, 2 * x + 1)
        upper = average(load(source, above + left, 16), load(source, above + right, 16))
        if below != above:
            lower = average(load(source, below + left, 16), load(source, below + right, 16))
            upper = average(upper, lower)
        store(target, at + (x - first) * CHANNELS, upper)


@kernel
def _sample_levels(
    source: In3[u8],
    blocks: int,
    pad_x: int,
    pad_y: int,
    steps: In[f64],
    table: In2[i64],
    columns: Out[i32],
    staged: Out[u8],
    target: Out[u8],
) -> None:
    """Fill planes of at least a vector's worth of cells, in chunks that stay in the cache."""
    for n in range(len(table)):
        step, width, count = steps[n], table[n, 3], table[n, 2] * table[n, 3]
        _plan_columns(columns, width, -pad_x * step, step, blocks)
        for chunk in range(0, count, _CHUNK):
            start, end = min(chunk, count - LANES8), min(chunk + _CHUNK, count)
            for y in range(start // width, (end - 1) // width + 1):
                first, last = max(start - y * width, 0), min(end - y * width, width)
                at = (y * width + first - start) * CHANNELS
                middle = (y + 0.5) * step - pad_y * step
                _sample_row(source, middle, columns, first, last, staged, at)
            for block in range(start, end, LANES8):
                cell = min(block, end - LANES8)
                rows = (cell - start) * CHANNELS, 16, 256
                transpose_tiles(staged, rows, target, (table[n, 0] + cell, count, 16), _TILES)


@kernel
def _sample_windows(
    source: In3[u8],
    blocks: int,
    regions: In2[f64],
    octave: int,
    rows: int,
    width: int,
    columns: Out[i32],
    target: Out2[u8],
) -> int:
    """Fill the rows of the regions that suit this octave, and give the next that any suits."""
    scale, following = 2.0**-octave, _NO_OCTAVE
    for n in range(len(regions)):
        across = (regions[n, 2] - regions[n, 0]) / width
        down = (regions[n, 3] - regions[n, 1]) / rows
        area = min(2.0**80, max(0.25, across * down / FINEST_STEP**2))
        own = math.floor(math.log2(area) / 2 + 1e-6)
        following = min(following, own) if own > octave else following
        if own == octave:
            _plan_columns(columns, width, regions[n, 0] * scale, across * scale, blocks)
            for y in range(rows):
                at = n * target.shape[1] + y * width * CHANNELS
                middle = (regions[n, 1] + (y + 0.5) * down) * scale
                _sample_row(source, middle, columns, 0, width, target, at)
    return following


@dataclass(frozen=True)
class Channels(Features, kind="channels"):
    """Without `colour`, every picture is first made grey."""

    colour: bool = True

    @property
    def cell(self) -> int:
        return CELL

    @property
    def channels(self) -> int:
        """The depth of its maps: a multiple of 16."""
        return CHANNELS

    @property
    def sees_colour(self) -> bool:
        return self.colour

    def planes(self, pixels: np.ndarray, previous: np.ndarray | None = None) -> np.ndarray:
        return to_planes(pixels if self.colour else to_grey(pixels))

    def source(self, planes: np.ndarray) -> "ChannelSource":
        return ChannelSource(self, planes)


def _octave(step: float) -> int:
    return max(math.floor(math.log2(step / FINEST_STEP) + 1e-6), -1)


class ChannelSource(Source):
    """Levels are planar; windows are (N, rows, columns, 16), each cell's channels together."""

    WORTH_THREADS = 1_000_000
    GROUP_PIXELS = 600_000

    def __init__(self, features: Features, planes: np.ndarray) -> None:
        super().__init__(features, planes)
        self._maps: dict[int, tuple[np.ndarray, int]] = {}

    def _map(self, octave: int) -> tuple[np.ndarray, int]:
        """An octave's map, and how many of its columns are real."""
        if octave not in self._maps:
            planes = self.octaves[octave]
            cells = empty_map(planes)
            in_strips(partial(fill_map, planes, cells), len(cells), 2 * planes[0].size)
            self._maps[octave] = cells, (planes.shape[2] + 1) // 2
        return self._maps[octave]

    def prepare(self, scales: list[float]) -> None:
        for octave in sorted({_octave(CELL / scale) for scale in scales}):
            self._map(octave)

    def steps(self, scale: float) -> tuple[float, float]:
        return CELL / scale, CELL / scale

    def stack(self, scales: list[float], pad: tuple[int, int]) -> Stack:
        steps, width, height = (
            [CELL / scale for scale in scales],
            self.octaves.width,
            self.octaves.height,
        )
        shapes = [
            (
                CHANNELS,
                max(math.ceil(height / step) + 2 * pad[1], 8),
                max(math.ceil(width / step) + 2 * pad[0], 8),
            )
            for step in steps
        ]
        stack, done = Stack.empty(shapes), 0
        work = np.empty(2 * max(shape[2] for shape in shapes), i32), np.empty(_CHUNK * CHANNELS, u8)
        for octave, run in groupby(steps, _octave):
            own = np.array([step / 2.0**octave for step in run])
            table, done = stack.table[done : done + len(own)], done + len(own)
            _sample_levels(*self._map(octave), *pad, own, table, *work, stack.cells)
        return stack

    def level(self, scale: float, pad: tuple[int, int]) -> np.ndarray:
        return ChannelSource.stack(self, [scale], pad).level(0)

    def windows(self, regions: np.ndarray, rows: int, columns: int) -> np.ndarray:
        cells = np.empty((len(regions), rows * columns * CHANNELS), u8)
        regions, work = np.ascontiguousarray(regions, f64), np.empty(2 * columns, i32)
        octave, source = -2, _NO_MAP  # No region suits it, so the first call only names an octave.
        while True:
            octave = _sample_windows(*source, regions, octave, rows, columns, work, cells)
            if octave == _NO_OCTAVE:
                break
            source = self._map(octave)
        return cells.reshape(-1, rows, columns, CHANNELS)
