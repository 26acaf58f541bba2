"""Histograms of gradient orientation, pooled over a grid: the first half of every kind of HOG.

Nothing is scattered. A pixel's vote is spread over one dense vector per bin, and since the
pooling weights are separable, the votes are summed down the columns and then across them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, f32, i32, i64, inline, kernel, u8
from eyespot._native.simd import LANES32, Vector, convert, fma, item, load, put, store, take, where
from eyespot._native.threads import scratch
from eyespot.ops.direction import turns

GAMMAS = ("none", "sqrt", "log")

_NINE = 9
"""Bins are summed nine at a time, as one vector of eight registers and one of one."""
_TWO, _THREE, _FOUR, _FIVE, _SIX, _SEVEN, _EIGHT = (n * LANES32 for n in range(2, 9))
_LOGARITHMS = np.log1p(np.arange(256, dtype=f32))


class Voting(NamedTuple):
    """How a pixel votes. Its gradient is that of its strongest channel.

    Attributes:
        signed: the bins cover the whole circle, not half of it.
        interpolate: share a vote between two bins, the first of which begins at angle 0.
            Otherwise the nearest bin takes it, and the first is centred on angle 0.
        beyond: pixels outside the picture mirror those inside. Otherwise they do not vote.
    """

    bins: int
    signed: bool = False
    interpolate: bool = True
    gamma: str = "none"
    beyond: bool = True


@dataclass(frozen=True, eq=False)
class Pooling:
    """Separable weights, each (cells, pixels), for the cells of a block; and the blocks' stride."""

    across: np.ndarray
    down: np.ndarray
    stride: tuple[int, int]

    @cached_property
    def _prepared(self) -> "_Weights":
        (step_x, step_y), (cells, height) = self.stride, self.down.shape
        strips = np.pad(self.down, ((0, 0), (0, -height % step_y))).reshape(cells, -1, step_y)
        down = strips.transpose(1, 0, 2).reshape(-1, step_y)
        return _Weights(
            step_x, step_y, len(self.across), cells, *_spans(self.across), *_spans(down)
        )


def _spans(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The flat weights, and where each row's non-zero ones start and stop."""
    used = weights != 0
    stops = (weights.shape[1] - used[:, ::-1].argmax(1)) * used.any(1)
    return weights.astype(f32).ravel(), used.argmax(1).astype(i64), stops.astype(i64)


class _Weights(NamedTuple):
    step_x: int
    step_y: int
    cells_x: int
    cells_y: int
    across: In[f32]
    across_starts: In[i64]
    across_stops: In[i64]
    down: In[f32]
    down_starts: In[i64]
    down_stops: In[i64]


class _Job(NamedTuple):
    pictures: int
    planes: int
    width: int
    height: int
    reverse: bool
    left: int
    top: int
    rows: int
    length: int
    late_ties: int
    bins: int
    signed: bool
    interpolate: bool
    gamma: int
    beyond: bool


class _Work(NamedTuple):
    lines: Out[f32]
    votes: Out[f32]
    sums: Out[f32]
    phases: Out[f32]


@inline
def _mirrored(index: int, size: int) -> int:
    while size > 1 and not 0 <= index < size:
        index = -index if index < 0 else 2 * size - 2 - index
    return index if size > 1 else 0


@inline
def _compressed(pixels: Vector, gamma: int) -> Vector:
    if gamma == 2:
        return simd.gather(_LOGARITHMS, convert(pixels, i32))
    values = convert(convert(pixels, i32), f32)
    return simd.sqrt(values) if gamma else values


@inline
def _line_at(job: _Job, slot: int) -> int:
    """Where the first plane of a line starts. A vector's room lies between planes."""
    return slot * job.planes * (job.length + LANES32) + LANES32


@inline
def _read_line(source: In[u8], job: _Job, picture: int, y: int, lines: Out[f32], at: int) -> None:
    """One row of each plane as floats, with a pixel more at either end."""
    first = min(max(-job.left, -1), job.length + 1)
    inside = max(min(job.width - job.left, job.length + 1), first)
    for plane in range(job.planes):
        chosen = job.planes - 1 - plane if job.reverse else plane
        row = ((chosen * job.pictures + picture) * job.height + y) * job.width
        x = max(first, 0)
        while x < min(inside, job.length) and row + job.left + x + LANES32 <= len(source):
            store(lines, at + x, _compressed(load(source, row + job.left + x, LANES32), job.gamma))
            x += LANES32
        for begin, end in ((-1, max(first, 0)), (min(x, inside), job.length + 1)):
            for edge in range(begin, end):
                pixel = load(source, row + _mirrored(job.left + edge, job.width), 1)
                store(lines, at + edge, _compressed(pixel, job.gamma))
        at += job.length + LANES32


@inline
def _gradient(lines: Out[f32], at: int, line_size: int) -> tuple[Vector, Vector, Vector]:
    dx = load(lines, at + 1, LANES32) - load(lines, at - 1, LANES32)
    dy = load(lines, at + line_size, LANES32) - load(lines, at - line_size, LANES32)
    return dx, dy, dx * dx + dy * dy


@inline
def _strongest(lines: Out[f32], job: _Job, at: int, late: Vector) -> tuple[Vector, Vector, Vector]:
    """The best plane's gradient and its squared length. A tie goes to the last where `late`."""
    plane_size = job.length + LANES32
    dx, dy, energy = _gradient(lines, at, job.planes * plane_size)
    for plane in range(1, job.planes):
        other = _gradient(lines, at + plane * plane_size, job.planes * plane_size)
        wins = simd.reinterpret(other[2], i32) + late > simd.reinterpret(energy, i32)
        dx, dy = where(wins, other[0], dx), where(wins, other[1], dy)
        energy = simd.maximum(other[2], energy)
    return dx, dy, energy


@inline
def _vote(work: _Work, job: _Job, x: int, y: int, rows: int, nines: int) -> None:
    """Fill `votes` with a vector per row and bin, for a strip of rows and one vector of columns."""
    column = simd.iota(i32, LANES32) + x
    late = where(column >= job.late_ties, i32(1), i32(0))
    within = (column >= -job.left) & (column < job.width - job.left)
    circle = f32(job.bins if job.signed else 2 * job.bins)
    shift, bins = f32(-0.5 if job.interpolate else 0.4999), f32(job.bins)
    size = nines * _NINE * LANES32
    # Two short loops let the processor overlap the long chains of several rows.
    for row in range(rows):
        dx, dy, energy = _strongest(work.lines, job, _line_at(job, row + 1) + x, late)
        if not job.beyond:
            energy = where(within & (0 <= y + row < job.height), energy, 0.0)
        store(work.votes, row * size, simd.sqrt(energy))
        store(work.votes, row * size + LANES32, fma(turns(dx, dy), circle, shift))
    for row in range(rows):
        lower = load(work.votes, row * size, LANES32)
        position = load(work.votes, row * size + LANES32, LANES32)
        whole = simd.floor(position)
        upper = lower * (position - whole) if job.interpolate else simd.splat(f32(0), LANES32)
        lower -= upper
        whole = where(whole >= bins, whole - bins, whole)
        whole = where(whole < 0.0, whole + bins, whole)
        before = whole == bins - f32(1)
        for nine in range(nines):
            for index in range(_NINE):
                here = whole == f32(index)
                share = where(here, lower, where(before, upper, 0.0))
                store(work.votes, row * size + (nine * _NINE + index) * LANES32, share)
                before = here
            whole -= f32(_NINE)


@inline
def _add_to(sums: Out[f32], at: int, values: Vector, fresh: bool) -> None:
    store(sums, at, values if fresh else values + load(sums, at, LANES32))


@inline
def _sum_down(work: _Work, weights: _Weights, job: _Job, x: int, strip: int, nines: int) -> None:
    """Add a strip's votes to the column sums of each row of blocks that covers it."""
    depth, pitch = len(weights.down_starts) // weights.cells_y, job.length
    for age in range(max(strip - job.rows + 1, 0), min(depth, strip + 1)):
        slot, fresh = i32(strip - age) % i32(depth), age == 0
        for cell in range(weights.cells_y):
            which = age * weights.cells_y + cell
            for nine in range(nines):
                eight, ninth = simd.splat(f32(0), _EIGHT), simd.splat(f32(0), LANES32)
                for row in range(item(weights.down_starts, which), item(weights.down_stops, which)):
                    weight = item(weights.down, which * weights.step_y + row)
                    at = (row * nines + nine) * _NINE * LANES32
                    eight = fma(load(work.votes, at, _EIGHT), weight, eight)
                    ninth = fma(load(work.votes, at + _EIGHT, LANES32), weight, ninth)
                at = ((slot * weights.cells_y + cell) * nines + nine) * _NINE * pitch + x
                _add_to(work.sums, at, take(eight, 0, 1, LANES32), fresh)
                _add_to(work.sums, at + pitch, take(eight, LANES32, 1, LANES32), fresh)
                _add_to(work.sums, at + 2 * pitch, take(eight, _TWO, 1, LANES32), fresh)
                _add_to(work.sums, at + 3 * pitch, take(eight, _THREE, 1, LANES32), fresh)
                _add_to(work.sums, at + 4 * pitch, take(eight, _FOUR, 1, LANES32), fresh)
                _add_to(work.sums, at + 5 * pitch, take(eight, _FIVE, 1, LANES32), fresh)
                _add_to(work.sums, at + 6 * pitch, take(eight, _SIX, 1, LANES32), fresh)
                _add_to(work.sums, at + 7 * pitch, take(eight, _SEVEN, 1, LANES32), fresh)
                _add_to(work.sums, at + 8 * pitch, ninth, fresh)


@inline
def _halves(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    both = simd.join(a, b)
    return take(both, 0, 2, LANES32), take(both, 1, 2, LANES32)


@inline
def _quarters(sums: Out[f32], at: int) -> tuple[Vector, Vector, Vector, Vector]:
    low = _halves(load(sums, at, LANES32), load(sums, at + LANES32, LANES32))
    high = _halves(load(sums, at + _TWO, LANES32), load(sums, at + _THREE, LANES32))
    even, odd = _halves(low[0], high[0]), _halves(low[1], high[1])
    return even[0], odd[0], even[1], odd[1]


@inline
def _deal(work: _Work, start: int, count: int, step: int, pitch: int) -> None:
    """`phases[p * pitch + i] = sums[start + i * step + p]`, so that blocks lie in the lanes."""
    if step == 8:
        for i in range(0, count, LANES32):
            low, high = (
                _quarters(work.sums, start + 8 * i),
                _quarters(work.sums, start + 8 * i + _FOUR),
            )
            for phase in range(4):
                first, second = _halves(low[phase], high[phase])
                store(work.phases, phase * pitch + i, first)
                store(work.phases, (phase + 4) * pitch + i, second)
    elif step == 4:
        for i in range(0, count, LANES32):
            quarters = _quarters(work.sums, start + 4 * i)
            for phase in range(4):
                store(work.phases, phase * pitch + i, quarters[phase])
    else:
        for phase in range(step):
            for i in range(count):
                put(work.phases, phase * pitch + i, item(work.sums, start + i * step + phase))


@inline
def _sum_across(
    work: _Work, weights: _Weights, slot: int, count: int, target: Out[f32], at: int
) -> None:
    """Finish a row of blocks. The rows of all bins lie end to end, so no lane is wasted."""
    step, span = weights.step_x, len(weights.across) // weights.cells_x
    pitch = len(work.phases) // step
    _deal(work, slot * count * step, count, step, pitch)
    for cell in range(weights.cells_x):
        first = item(weights.across_starts, cell)
        first_block, first_phase = first // step, first % step
        for i in range(0, count, _FOUR):
            total, block, phase = simd.splat(f32(0), _FOUR), first_block, first_phase
            for pixel in range(first, item(weights.across_stops, cell)):
                values = load(work.phases, phase * pitch + block + i, _FOUR)
                total = fma(values, item(weights.across, cell * span + pixel), total)
                block, phase = (block + 1, 0) if phase + 1 == step else (block, phase + 1)
            store(target, at + cell * count + i, total)


@kernel
def _pool(source: In[u8], job: _Job, weights: _Weights, work: _Work, target: Out[f32]) -> None:
    step, nines = weights.step_y, (job.bins + _NINE - 1) // _NINE
    depth = len(weights.down_starts) // weights.cells_y
    count = weights.cells_y * nines * _NINE * job.length // weights.step_x
    kept = _line_at(job, step) - LANES32
    for picture in range(job.pictures):
        for strip in range(job.rows + depth - 1):
            y = job.top + strip * step
            if strip:
                for i in range(0, _line_at(job, 2), LANES32):
                    store(work.lines, i, load(work.lines, kept + i, LANES32))
            for slot in range(2 if strip else 0, step + 2):
                row = _mirrored(y + slot - 1, job.height)
                _read_line(source, job, picture, row, work.lines, _line_at(job, slot))
            for x in range(0, job.length, LANES32):
                _vote(work, job, x, y, step, nines)
                _sum_down(work, weights, job, x, strip, nines)
            done = strip - depth + 1
            if done >= 0:
                at = (picture * job.rows + done) * weights.cells_x * count
                _sum_across(work, weights, done % depth, count, target, at)


class Histograms(NamedTuple):
    """Pooled votes, in this thread's memory until it pools again.

    Attributes:
        padded: (pictures, rows, cells, bins, columns), with cells counted down the block's first
            column first. The last two axes are padded.
        flat: the same memory, with room for whole vectors at its end.
    """

    padded: np.ndarray
    flat: np.ndarray


def pool_pictures(
    planes: np.ndarray,
    voting: Voting,
    pooling: Pooling,
    origin: tuple[int, int],
    grid: tuple[int, int],
    *,
    reverse: bool = False,
    late_ties: int | None = None,
) -> Histograms:
    """Pool (planes, pictures, height, width) bytes over a grid of columns and rows of blocks.

    The first block's top left pixel is at `origin`, which may lie outside the picture. Of equally
    strong planes the first wins, or the last in the columns from `late_ties` on; `reverse` counts
    the planes backwards.
    """
    depth, pictures, height, width = planes.shape
    weights, (columns, rows) = pooling._prepared, grid
    if not planes.size or min(grid) < 1:
        raise ValueError(f"cannot pool {planes.shape} over a grid of {grid}")
    step_x, step_y, cells_x, cells_y = weights[:4]
    length = (columns - 1) * step_x + pooling.across.shape[1]
    length += -length % int(np.lcm(LANES32, step_x))
    bins, pitch = voting.bins + -voting.bins % _NINE, length // step_x
    job = _Job(
        *(pictures, depth, width, height, reverse, *origin, rows, length),
        length if late_ties is None else late_ties,
        *(voting.bins, voting.signed, voting.interpolate),
        *(GAMMAS.index(voting.gamma), voting.beyond),
    )
    phase = cells_y * bins * pitch + pitch + _FOUR
    work = _Work(
        scratch("gradient lines", (step_y + 2) * depth * (length + LANES32) + LANES32, f32),
        scratch("gradient votes", step_y * bins * LANES32, f32),
        scratch("gradient sums", len(weights.down_starts) * bins * length + _EIGHT, f32),
        scratch("gradient phases", step_x * (phase + -phase % LANES32), f32),
    )
    size = pictures * rows * cells_x * cells_y * bins * pitch
    flat = scratch("gradient histograms", size + _FOUR, f32)
    _pool(planes.ravel(), job, weights, work, flat)
    return Histograms(flat[:size].reshape(pictures, rows, -1, bins, pitch), flat)


def pool_orientations(
    planes: np.ndarray,
    voting: Voting,
    pooling: Pooling,
    origin: tuple[int, int],
    grid: tuple[int, int],
) -> np.ndarray:
    """(bins, rows, columns) for (planes, height, width) bytes and blocks of a single cell."""
    padded = pool_pictures(planes[:, None], voting, pooling, origin, grid).padded
    return padded[0, :, 0, : voting.bins, : grid[0]].transpose(1, 0, 2)
