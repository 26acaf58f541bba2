"""Histograms of gradient orientation, pooled over a grid: the first half of HOG.

Nothing is scattered. A pixel's vote is spread over one dense vector per bin, and since the
pooling weights are separable, the votes are summed down the columns and then across them.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, f32, i32, i64, inline, kernel, u8
from eyespot._native.simd import LANES32, Vector, fma, item, load, put, store, take
from eyespot._native.threads import scratch
from eyespot.ops.votes import (
    GAMMAS,
    NINE,
    VoteBuffers,
    VoteJob,
    Voting,
    line_at,
    mirrored,
    read_line,
    vote,
)

_TWO, _THREE, _FOUR, _FIVE, _SIX, _SEVEN, _EIGHT = (n * LANES32 for n in range(2, 9))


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


@inline
def _add_to(sums: Out[f32], at: int, values: Vector, fresh: bool) -> None:
    store(sums, at, values if fresh else values + load(sums, at, LANES32))


@inline
def _sum_down(
    work: VoteBuffers, weights: _Weights, job: VoteJob, x: int, strip: int, nines: int
) -> None:
    """Add a strip's votes to the column sums of each row of blocks that covers it."""
    depth, pitch = len(weights.down_starts) // weights.cells_y, job.length
    for age in range(max(strip - job.rows + 1, 0), min(depth, strip + 1)):
        slot, fresh = int(i32(strip - age) % i32(depth)), age == 0
        for cell in range(weights.cells_y):
            which = age * weights.cells_y + cell
            for nine in range(nines):
                eight, ninth = simd.splat(f32(0), _EIGHT), simd.splat(f32(0), LANES32)
                for row in range(item(weights.down_starts, which), item(weights.down_stops, which)):
                    weight = item(weights.down, which * weights.step_y + row)
                    at = (row * nines + nine) * NINE * LANES32
                    eight = fma(load(work.votes, at, _EIGHT), weight, eight)
                    ninth = fma(load(work.votes, at + _EIGHT, LANES32), weight, ninth)
                at = ((slot * weights.cells_y + cell) * nines + nine) * NINE * pitch + x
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
def _deal(work: VoteBuffers, start: int, count: int, step: int, pitch: int) -> None:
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
    work: VoteBuffers, weights: _Weights, slot: int, count: int, target: Out[f32], at: int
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
def _pool(
    source: In[u8], job: VoteJob, weights: _Weights, work: VoteBuffers, target: Out[f32]
) -> None:
    step, nines = weights.step_y, (job.bins + NINE - 1) // NINE
    depth = len(weights.down_starts) // weights.cells_y
    count = weights.cells_y * nines * NINE * job.length // weights.step_x
    kept = line_at(job, step) - LANES32
    for picture in range(job.pictures):
        for strip in range(job.rows + depth - 1):
            y = job.top + strip * step
            if strip:
                for i in range(0, line_at(job, 2), LANES32):
                    store(work.lines, i, load(work.lines, kept + i, LANES32))
            for slot in range(2 if strip else 0, step + 2):
                row = mirrored(y + slot - 1, job.height)
                read_line(source, job, picture, row, work.lines, line_at(job, slot))
            for x in range(0, job.length, LANES32):
                vote(work, job, x, step, nines)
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

    The first block's top left pixel is at `origin`, and pixels outside a picture mirror those
    inside. Of equally strong planes the first wins, or the last in the columns from `late_ties` on;
    `reverse` counts the planes backwards.
    """
    depth, pictures, height, width = planes.shape
    weights, (columns, rows) = pooling._prepared, grid
    if not planes.size or min(grid) < 1:
        raise ValueError(f"cannot pool {planes.shape} over a grid of {grid}")
    step_x, step_y, cells_x, cells_y = weights[:4]
    length = (columns - 1) * step_x + pooling.across.shape[1]
    length += -length % math.lcm(LANES32, step_x)
    bins, pitch = voting.bins + -voting.bins % NINE, length // step_x
    job = VoteJob(
        *(pictures, depth, width, height, reverse, *origin, rows, length),
        length if late_ties is None else late_ties,
        *(voting.bins, voting.signed, GAMMAS.index(voting.gamma)),
    )
    phase = cells_y * bins * pitch + pitch + _FOUR
    work = VoteBuffers(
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
