"""Each pixel's vote for the orientation of its gradient, as a dense vector per bin."""

from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, f32, i32, inline, u8
from eyespot._native.simd import LANES32, Vector, convert, fma, load, store, where
from eyespot.ops.direction import turns

GAMMAS = ("none", "sqrt", "log")

NINE = 9
"""Bins are summed nine at a time, as one vector of eight registers and one of one."""
_LOGARITHMS = np.log1p(np.arange(256, dtype=f32))


class Voting(NamedTuple):
    """How a pixel votes. Its gradient is that of its strongest channel.

    The vote is shared between two bins, the first of which begins at angle 0.

    Attributes:
        signed: the bins cover the whole circle, not half of it.
    """

    bins: int
    signed: bool = False
    gamma: str = "none"


class VoteJob(NamedTuple):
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
    gamma: int


class VoteBuffers(NamedTuple):
    lines: Out[f32]
    votes: Out[f32]
    sums: Out[f32]
    phases: Out[f32]


@inline
def mirrored(index: int, size: int) -> int:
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
def line_at(job: VoteJob, slot: int) -> int:
    """Where the first plane of a line starts. A vector's room lies between planes."""
    return slot * job.planes * (job.length + LANES32) + LANES32


@inline
def read_line(source: In[u8], job: VoteJob, picture: int, y: int, lines: Out[f32], at: int) -> None:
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
                pixel = load(source, row + mirrored(job.left + edge, job.width), 1)
                store(lines, at + edge, _compressed(pixel, job.gamma))
        at += job.length + LANES32


@inline
def _gradient(lines: Out[f32], at: int, line_size: int) -> tuple[Vector, Vector, Vector]:
    dx = load(lines, at + 1, LANES32) - load(lines, at - 1, LANES32)
    dy = load(lines, at + line_size, LANES32) - load(lines, at - line_size, LANES32)
    return dx, dy, dx * dx + dy * dy


@inline
def _strongest(
    lines: Out[f32], job: VoteJob, at: int, late: Vector
) -> tuple[Vector, Vector, Vector]:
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
def vote(work: VoteBuffers, job: VoteJob, x: int, rows: int, nines: int) -> None:
    """Fill `votes` with a vector per row and bin, for a strip of rows and one vector of columns."""
    column = simd.iota(i32, LANES32) + x
    late = where(column >= job.late_ties, i32(1), i32(0))
    circle = f32(job.bins if job.signed else 2 * job.bins)
    bins = f32(job.bins)
    size = nines * NINE * LANES32
    # Two short loops let the processor overlap the long chains of several rows.
    for row in range(rows):
        dx, dy, energy = _strongest(work.lines, job, line_at(job, row + 1) + x, late)
        store(work.votes, row * size, simd.sqrt(energy))
        store(work.votes, row * size + LANES32, fma(turns(dx, dy), circle, -0.5))
    for row in range(rows):
        lower = load(work.votes, row * size, LANES32)
        position = load(work.votes, row * size + LANES32, LANES32)
        whole = simd.floor(position)
        upper = lower * (position - whole)
        lower -= upper
        whole = where(whole >= bins, whole - bins, whole)
        whole = where(whole < 0.0, whole + bins, whole)
        before = whole == bins - f32(1)
        for nine in range(nines):
            for index in range(NINE):
                here = whole == f32(index)
                share = where(here, lower, where(before, upper, 0.0))
                store(work.votes, row * size + (nine * NINE + index) * LANES32, share)
                before = here
            whole -= f32(NINE)
