"""From a template's rough pose to an exact one, and a score that clutter cannot earn.

Each point of the outline looks along its normal for an edge that runs its way. The pose moves to
close the gaps (Gauss-Newton), and what is left of them gives the score.

A pose is a row of x, y, and the span times the cosine and the sine of the angle.
"""

import math
from bisect import bisect
from itertools import pairwise

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In2, Out, f32, f64, i32, inline, kernel, u8
from eyespot._native.simd import Vector, convert, gather, lane
from eyespot.methods.chamfer.edges import FAINTEST
from eyespot.methods.chamfer.outline import POINTS, SPANS
from eyespot.ops.least_squares import WORK, add_equation, clear, solution, solve
from eyespot.ops.octaves import Octaves

_SAMPLES = 16
"""Along the normal of each point."""
_MIDDLE = (_SAMPLES - 1) / 2
_NEXT = (*range(1, _SAMPLES), _SAMPLES - 1)
_PREVIOUS = (0, *range(_SAMPLES - 1))
_INNER = (1 << _SAMPLES - 2) - 4
# Chosen on scenes other than those of the benchmarks.
_REACH = 3.0
"""An edge adds to the score from within this many samples."""
_PULL = 6.0
"""It moves the pose from within this many."""
_FINEST = 0.75
"""The least distance between two samples, in pixels."""
_SPAN_LIMITS = [math.sqrt(low * high) for low, high in pairwise(SPANS)]
_AMPLE_SPAN = 128
_LUCK = 0.1
"""What each halving of the span adds to the misfit. False matches among the bottles led to it."""
_SHAKES = 0.05 * np.concatenate([np.zeros((1, 4)), np.eye(4), -np.eye(4)])
"""Nearby starts, in spans."""


def settle(octaves: Octaves, tracings: np.ndarray, pose: np.ndarray, oriented: bool) -> float:
    """Improve a pose in place. The score is 1 if every point lies on an edge, and 0 by chance."""
    score = _fit_at(octaves, tracings, pose, oriented, SPANS[1], POINTS // 2, 4)
    # A small outline has fewer pixels to go wrong in, and more places in which to be lucky.
    halvings = max(math.log2(_AMPLE_SPAN / math.hypot(pose[2], pose[3])), 0)
    return score - _LUCK * halvings * (1 - score)


def shake(octaves: Octaves, tracings: np.ndarray, pose: np.ndarray, oriented: bool) -> float:
    """Settle again from a little way off on every side, in case a parallel edge holds the pose."""
    starts = pose + _SHAKES * math.hypot(pose[2], pose[3])
    scores = [settle(octaves, tracings, start, oriented) for start in starts]
    pose[:] = starts[np.argmax(scores)]
    return max(scores)


def polish(octaves: Octaves, tracings: np.ndarray, pose: np.ndarray, oriented: bool) -> None:
    """Improve a settled pose in place, by the finest detail."""
    _fit_at(octaves, tracings, pose, oriented, SPANS[2], POINTS, 3)


def _fit_at(
    octaves: Octaves,
    tracings: np.ndarray,
    pose: np.ndarray,
    oriented: bool,
    samples_per_span: int,
    points: int,
    rounds: int,
) -> float:
    span = math.hypot(pose[2], pose[3])
    spacing = max(span / samples_per_span, _FINEST)
    nearest = bisect(_SPAN_LIMITS, min(span, samples_per_span))
    octave = max(int(math.log2(spacing) + 0.25), 0)
    plane = octaves[octave][0]
    if min(plane.shape) < 2:
        return 0.0
    pose /= 2**octave
    tracing = tracings[nearest, :points]
    score = _fit(plane, tracing, spacing / 2**octave, oriented, rounds, np.empty(WORK), pose)
    pose *= 2**octave
    return score


@inline
def _bilinear(plane: In2[u8], x: Vector, y: Vector) -> Vector:
    height, width = plane.shape
    x = simd.minimum(simd.maximum(x - 0.5, 0.0), width - 1.01)
    y = simd.minimum(simd.maximum(y - 0.5, 0.0), height - 1.01)
    column, row = convert(x, i32), convert(y, i32)
    at, across = row * width + column, x - convert(column, f32)
    a, b = convert(gather(plane, at), f32), convert(gather(plane, at + 1), f32)
    c, d = convert(gather(plane, at + width), f32), convert(gather(plane, at + width + 1), f32)
    top, bottom = simd.fma(b - a, across, a), simd.fma(d - c, across, c)
    return simd.fma(bottom - top, y - convert(row, f32), top)


@inline
def _neighbours(samples: Vector) -> tuple[Vector, Vector]:
    return simd.shuffle(samples, samples, _PREVIOUS), simd.shuffle(samples, samples, _NEXT)


@inline
def _crossings(plane: In2[u8], x: float, y: float, dx: float, dy: float, oriented: bool) -> tuple:
    """Along a normal: a bit for each edge, and by lane its offset and how well it is aligned."""
    steps = simd.iota(f32, _SAMPLES) - _MIDDLE
    left = _bilinear(plane, steps * dx + (x + dy), steps * dy + (y - dx))
    right = _bilinear(plane, steps * dx + (x - dy), steps * dy + (y + dx))
    before, after = _neighbours(left + right)
    slope = abs(after - before) * 0.25
    before, after = _neighbours(left - right)
    sideways = abs(before + after + (left - right) * 2.0) * 0.125
    if not oriented:
        slope, sideways = simd.sqrt(slope * slope + sideways * sideways), sideways * 0.0
    aligned = simd.minimum(1.4 - 2.0 * sideways / (slope + 1e-6), 1.0)
    before, after = _neighbours(slope)
    floor = max(FAINTEST, 0.2 * simd.largest(slope))
    peaks = simd.bits((slope > floor) & (slope > before) & (slope >= after) & (aligned > 0.0))
    return (
        peaks & _INNER,
        steps + (after - before) / (slope * 4.0 - (before + after) * 2.0),
        aligned,
    )


@inline
def _nearest(peaks: int, offsets: Vector, aligned: Vector) -> tuple[float, float, float, float]:
    """The gap to the best edge and its pull; how near it is; how near edges are on average."""
    gap = pull = near = 0.0
    steps, everywhere = simd.iota(f32, _SAMPLES) - _MIDDLE, simd.splat(f32(0), _SAMPLES)
    while peaks:
        n = simd.lowest_bit(peaks)
        peaks &= peaks - 1
        offset, quality = lane(offsets, n), lane(aligned, n)
        near = max(near, quality * (1 - abs(offset) / _REACH))
        everywhere = simd.maximum(everywhere, (1.0 - abs(steps - offset) / _REACH) * quality)
        if quality * (1 - abs(offset) / _PULL) > pull:
            gap, pull = offset, quality * (1 - abs(offset) / _PULL)
    return gap, pull, near, simd.total(everywhere) / _SAMPLES


@kernel
def _fit(
    plane: In2[u8],
    points: In2[f32],
    spacing: float,
    oriented: bool,
    rounds: int,
    work: Out[f64],
    pose: Out[f64],
) -> float:
    """The last round only scores. Points outside the picture count as unmatched."""
    near = chance = 0.0
    for turn in range(rounds + 1):
        near = chance = 0.0
        a, b, span = pose[2], pose[3], math.hypot(pose[2], pose[3])
        clear(work, 0.002 * len(points))
        for n in range(len(points) if turn >= rounds - 1 else len(points) // 2):
            u, v = points[n, 0], points[n, 1]
            x, y = pose[0] + a * u - b * v, pose[1] + b * u + a * v
            if not (0 <= x <= plane.shape[1] and 0 <= y <= plane.shape[0]):
                continue
            nx = (a * points[n, 2] - b * points[n, 3]) / span
            ny = (b * points[n, 2] + a * points[n, 3]) / span
            peaks, offsets, aligned = _crossings(plane, x, y, nx * spacing, ny * spacing, oriented)
            gap, pull, nearness, usual = _nearest(peaks, offsets, aligned)
            near, chance = near + nearness, chance + usual
            if pull > 0 and turn < rounds:
                terms = (
                    nx,
                    ny,
                    nx * u + ny * v,
                    ny * u - nx * v,
                    0.0,
                    0.0,
                    0.0,
                    0.0,
                    gap * spacing,
                )
                add_equation(work, pull / (1 + gap * gap * turn / 2), terms)
        if turn < rounds and solve(work, 4, 0.0):
            for n in range(4):
                pose[n] += solution(work, n)
    near, chance = near / len(points), chance / len(points)
    # A lone edge gives a chance of `_REACH / _SAMPLES`. More means clutter, in which a fit
    # that ignores directions is often lucky.
    luck = 0.0 if oriented else max(chance - _REACH / _SAMPLES, 0)
    return (near - chance) / (1 - chance) - luck
