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
from eyespot.features.base import Features, ImageFeatures, Stack
from eyespot.ops.channel_map import CHANNELS, empty_map, fill_map
from eyespot.ops.grey import to_grey, to_planes

CELL = 4
FINEST_STEP = CELL / math.sqrt(2)
"""A map is sampled with cells from this many of its pixels up to twice as many."""
_TILES = LANES8 // 16
_CHUNK = 1024
_CUTTING_COST = 100_000
"""Cutting a region out, to make a map of it alone, takes as long as mapping so many pixels."""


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
def _choose_octaves(regions: In2[f64], cells: int, octaves: Out[i64]) -> None:
    for n in range(len(regions)):
        area = (regions[n, 2] - regions[n, 0]) * (regions[n, 3] - regions[n, 1]) / cells
        octaves[n] = math.floor(
            math.log2(min(2.0**80, max(0.25, area / FINEST_STEP**2))) / 2 + 1e-6
        )


@kernel
def _sample_windows(
    source: In3[u8],
    blocks: int,
    regions: In2[f64],
    octaves: In[i64],
    octave: int,
    rows: int,
    width: int,
    columns: Out[i32],
    target: Out2[u8],
) -> None:
    """Fill the rows of the regions of this octave."""
    scale = 2.0**-octave
    for n in range(len(regions)):
        left, top = regions[n, 0] * scale, regions[n, 1] * scale
        across, down = (regions[n, 2] * scale - left) / width, (regions[n, 3] * scale - top) / rows
        if octaves[n] == octave:
            _plan_columns(columns, width, left, across, blocks)
            for y in range(rows):
                at = n * target.shape[1] + y * width * CHANNELS
                _sample_row(source, top + (y + 0.5) * down, columns, 0, width, target, at)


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


class ChannelSource(ImageFeatures):
    """Levels are planar; windows are (N, rows, columns, 16), each cell's channels together."""

    features: Channels

    WORTH_THREADS = 400_000
    GROUP_PIXELS = 600_000
    FINEST_OCTAVE = -1
    REACH = 12
    """How many pixels away a pixel can still change a map's value."""

    def __init__(self, features: Features, planes: np.ndarray) -> None:
        super().__init__(features, planes)
        self._maps: dict[int, tuple[np.ndarray, int]] = {}

    def _octave(self, step: float) -> int:
        return max(math.floor(math.log2(step / FINEST_STEP) + 1e-6), self.FINEST_OCTAVE)

    def _map(self, octave: int) -> tuple[np.ndarray, int]:
        """An octave's map, and how many of its columns are real."""
        if octave not in self._maps:
            planes = self.octaves[octave]
            cells = empty_map(planes)
            in_strips(partial(fill_map, planes, cells), len(cells), 2 * planes[0].size)
            self._maps[octave] = cells, (planes.shape[2] + 1) // 2
        return self._maps[octave]

    def prepare(self, scales: list[float]) -> None:
        for octave in sorted({self._octave(CELL / scale) for scale in scales}):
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
                self.features.channels,
                max(math.ceil(height / step) + 2 * pad[1], 8),
                max(math.ceil(width / step) + 2 * pad[0], 8),
            )
            for step in steps
        ]
        stack = Stack.empty(shapes)
        self.fill(stack, steps, pad)
        return stack

    def fill(self, stack: Stack, steps: list[float], pad: tuple[int, int]) -> None:
        """Sample the first 16 planes of each level, with cells of so many pixels."""
        widest, done = max(stack.table[:, 3].tolist()), 0
        work = np.empty(2 * widest, i32), np.empty(_CHUNK * CHANNELS, u8)
        for octave, run in groupby(steps, self._octave):
            own = np.array([step / 2.0**octave for step in run])
            table, done = stack.table[done : done + len(own)], done + len(own)
            _sample_levels(*self._map(octave), *pad, own, table, *work, stack.cells)

    def level(self, scale: float, pad: tuple[int, int]) -> np.ndarray:
        return ChannelSource.stack(self, [scale], pad).level(0)

    def windows(self, regions: np.ndarray, rows: int, columns: int) -> np.ndarray:
        cells = np.empty((len(regions), rows * columns * CHANNELS), u8)
        regions, work = np.ascontiguousarray(regions, f64), np.empty(2 * columns, i32)
        octaves, pixels = np.empty(len(regions), i64), self.octaves.width * self.octaves.height
        _choose_octaves(regions, rows * columns, octaves)
        listed = np.maximum(octaves, self.FINEST_OCTAVE, out=octaves).tolist()
        for octave in set(listed):
            if octave in self._maps or listed.count(octave) * _CUTTING_COST * 4.0**octave > pixels:
                _sample_windows(
                    *self._map(octave), regions, octaves, octave, rows, columns, work, cells
                )
                continue
            for n in np.flatnonzero(octaves == octave):
                cells[n] = self._cut_out(regions[n], octave, rows, columns).ravel()
        return cells.reshape(-1, rows, columns, CHANNELS)

    def _cut_out(self, region: np.ndarray, octave: int, rows: int, columns: int) -> np.ndarray:
        """The same window as the whole map would give, from a map of its surroundings."""
        base = max(octave, 0)
        planes, edges = self.octaves[base], (region / 2**base).tolist()
        _, height, width = planes.shape
        left, top = (
            max(min(int(edge), side) - self.REACH, 0) // 2 * 2
            for edge, side in zip(edges[:2], (width, height), strict=True)
        )
        right, bottom = (max(int(edge), 0) + self.REACH for edge in edges[2:])
        part = type(self)(self.features, np.ascontiguousarray(planes[:, top:bottom, left:right]))
        part._map(octave - base)
        return ChannelSource.windows(part, np.subtract([edges], (left, top) * 2), rows, columns)
