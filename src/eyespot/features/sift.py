"""SIFT (Lowe 2004), with the square-rooted descriptors of Arandjelovic and Zisserman (2012).

Each keypoint's neighbourhood is resampled to 16 by 16 pixels in its own frame, so every keypoint
costs the same and its gradients need no turning.
"""

import math
from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out2, f32, i16, i32, inline, kernel, u8, u16
from eyespot._native.simd import LANES32, Vector, convert, item, join, load, put, store
from eyespot._native.threads import parallel_map, scratch
from eyespot.features.scale_space import (
    ScaleSpace,
    build_scale_space,
    find_blobs,
    locate,
    nearest_level,
)
from eyespot.ops.direction import turns

CONTRAST = 0.012
"""The weakest blob worth a keypoint, as a share of white."""

LENGTH = 512
"""The Euclidean length of a descriptor."""

_SIDE = 16
_SAMPLES = _SIDE * _SIDE
_GRADIENTS = _SAMPLES - _SIDE
_ANGLE_BINS = 36
_MOST_ANGLES = 4
_ANGLE_SPACING = 0.6
_CHUNK = 512

_ROWS, _COLUMNS = (np.indices((_SIDE, _SIDE), f32) - f32(7.5)).reshape(2, -1)
# A gradient lies between four samples; the sixteenth of a row would straddle two rows.
_RADII = np.where(_COLUMNS < 7, np.hypot(_ROWS + 0.5, _COLUMNS + 0.5), np.inf)
_ANGLE_WINDOW = np.exp(-0.5 * (_RADII * _ANGLE_SPACING / 1.5) ** 2).astype(f32)
_DESCRIPTOR_WINDOW = np.exp(-0.5 * (_RADII / 6) ** 2).astype(f32)
_CELL_SHARES = (1 - abs(np.arange(-7, 8)[:, None] / 3 - np.arange(-1.5, 2))).clip(0).astype(f32)

BIN_SHARES = (
    (1 - abs((np.arange(257)[:, None] / 32 - np.arange(8) + 4) % 8 - 4)).clip(0).astype(f32)
)
"""For a direction in 256ths of a turn, its share of each of eight bins."""


class SiftFeatures(NamedTuple):
    """Keypoints, (N, 4): x, y, sigma in pixels and clockwise radians; and a descriptor for each."""

    keypoints: np.ndarray
    descriptors: np.ndarray


class _Patch(NamedTuple):
    indices: Out[i32]
    weights: Out[i32]
    pairs: Out[u16]
    values: Out[f32]
    strengths: Out[f32]
    directions: Out[f32]


def sift(grey: np.ndarray, *, zoom: float = 2.0, contrast: float = CONTRAST) -> SiftFeatures:
    """The features of a grey picture, which is first enlarged by `zoom`."""
    space = build_scale_space(grey, zoom)
    return describe(space, find_blobs(space, contrast))


def describe(space: ScaleSpace, blobs: np.ndarray) -> SiftFeatures:
    """Give each blob a keypoint per dominant direction, and each keypoint 128 bytes."""

    def describe_chunk(start: int) -> SiftFeatures:
        chunk = np.ascontiguousarray(blobs[start : start + _CHUNK])
        keypoints = np.empty((_MOST_ANGLES * len(chunk), 4), f32)
        descriptors = np.empty((len(keypoints), 128), u8)
        indices, weights = scratch("sift integers", 2 * _SAMPLES, i32).reshape(2, -1)
        floats = scratch("sift floats", 3 * (_SAMPLES + _SIDE), f32).reshape(3, -1)
        patch = _Patch(indices, weights, scratch("sift pairs", 4 * _SAMPLES, u16), *floats)
        bins = scratch("sift bins", 6 * _ANGLE_BINS, f32)
        count = _describe(space, chunk, patch, bins, keypoints, descriptors)
        return SiftFeatures(keypoints[:count], descriptors[:count])

    parts = parallel_map(describe_chunk, range(0, max(len(blobs), 1), _CHUNK))
    return SiftFeatures(*map(np.concatenate, zip(*parts, strict=True)))


@inline
def _resample(
    space: ScaleSpace, blob: In[f32], spacing: float, angle: float, patch: _Patch
) -> None:
    """Bilinear samples on a turned grid, `spacing` sigmas apart."""
    octave, start = nearest_level(space, blob[2])
    cos, sin = spacing * blob[2] * math.cos(angle), spacing * blob[2] * math.sin(angle)
    for n in range(0, _SAMPLES, LANES32):
        column, row = load(_COLUMNS, n, LANES32), load(_ROWS, n, LANES32)
        x = simd.fma(column, cos, simd.fma(row, -sin, blob[0]))
        y = simd.fma(column, sin, simd.fma(row, cos, blob[1]))
        index, across, down = locate(space, octave, start, x, y)
        right = convert(across * 256.0, i32)
        store(patch.indices, n, index)
        store(patch.weights, n, (right << 16) | (256 - right))
        store(patch.values, n, down)
    stride = space.octaves[octave, 3]
    for n in range(_SAMPLES):
        at = item(patch.indices, n)
        store(patch.pairs, 2 * n, load(space.pixels, at, 2))
        store(patch.pairs, 2 * (_SAMPLES + n), load(space.pixels, at + stride, 2))
    for n in range(0, _SAMPLES, 8):
        weights = simd.reinterpret(load(patch.weights, n, 8), i16)
        upper = simd.reinterpret(load(patch.pairs, 2 * n, 16), i16)
        lower = simd.reinterpret(load(patch.pairs, 2 * (_SAMPLES + n), 16), i16)
        top = convert(simd.dot_pairs(upper, weights), f32)
        bottom = convert(simd.dot_pairs(lower, weights), f32)
        store(patch.values, n, simd.fma(bottom - top, load(patch.values, n, 8), top))


@inline
def _differentiate(patch: _Patch, window: In[f32], bins: int) -> None:
    """Each gradient's windowed strength, and its direction in `bins` to the turn."""
    values = patch.values
    for n in range(0, _GRADIENTS, LANES32):
        falling = load(values, n + _SIDE + 1, LANES32) - load(values, n, LANES32)
        rising = load(values, n + 1, LANES32) - load(values, n + _SIDE, LANES32)
        dx, dy = falling + rising, falling - rising
        strength = simd.sqrt(simd.fma(dx, dx, dy * dy))
        direction = simd.fma(turns(dx, dy), bins, 0.5)
        whole = convert(direction, i32)
        store(patch.strengths, n, strength * load(window, n, LANES32))
        store(patch.indices, n, whole)
        store(patch.directions, n, direction - convert(whole, f32))


@inline
def _angle_histogram(patch: _Patch, bins: Out[f32]) -> float:
    """Leave the smoothed histogram, with a wrapped bin at each end, in `bins`; give its peak."""
    for n in range(len(bins)):
        put(bins, n, 0.0)
    # Alternate samples go to separate copies, so that neighbours do not wait for each other.
    for n in range(_GRADIENTS):
        at = 4 * item(patch.indices, n) + 2 * (n & 1)
        strength = item(patch.strengths, n)
        upper = strength * item(patch.directions, n)
        put(bins, at, item(bins, at) + (strength - upper))
        put(bins, at + 1, item(bins, at + 1) + upper)
    raw = patch.values
    for n in range(_ANGLE_BINS):
        below = 4 * (n - 1 if n else _ANGLE_BINS - 1)
        put(raw, n + 3, bins[4 * n] + bins[4 * n + 2] + bins[below + 1] + bins[below + 3])
    for n in range(2):
        raw[3 + n] += bins[4 * _ANGLE_BINS + n] + bins[4 * _ANGLE_BINS + 2 + n]
    for n in range(3):
        raw[n], raw[_ANGLE_BINS + 3 + n] = raw[_ANGLE_BINS + n], raw[3 + n]
    peak = simd.splat(f32(0), 8)
    for n in (0, 8, 16, 24, _ANGLE_BINS - 6):
        smooth = load(raw, n, 8) + load(raw, n + 4, 8) + load(raw, n + 2, 8) * 6.0
        smooth += (load(raw, n + 1, 8) + load(raw, n + 3, 8)) * 4.0
        peak = simd.maximum(peak, smooth)
        store(bins, n, smooth)
    return simd.largest(peak)


@inline
def _pool(patch: _Patch, cells: Out[f32]) -> None:
    """Share the gradients among 4 by 4 cells of eight directions."""
    store(cells, 0, simd.splat(f32(0), 128))
    for row in range(_SIDE - 1):
        a = b = c = d = simd.splat(f32(0), 8)
        for step in range(3):
            n = row * _SIDE + step
            near, far = f32(2.5 - step) / f32(3), f32(0.5 + step) / f32(3)
            first, second = _shares(patch, n), _shares(patch, n + 3)
            third, fourth = _shares(patch, n + 6), _shares(patch, n + 9)
            a = simd.fma(first, far, simd.fma(second, near, a))
            b = simd.fma(second, far, simd.fma(third, near, b))
            c = simd.fma(third, far, simd.fma(fourth, near, c))
            d = simd.fma(fourth, far, simd.fma(_shares(patch, n + 12), near, d))
        line = join(join(a, b), join(c, d))
        for cell in range(max(row // 3 - 1, 0), min(row // 3 + 1, 4)):
            share = item(_CELL_SHARES, 4 * row + cell)
            store(cells, 32 * cell, simd.fma(line, share, load(cells, 32 * cell, 32)))


@inline
def _shares(patch: _Patch, n: int) -> Vector:
    return load(BIN_SHARES, 8 * item(patch.indices, n), 8) * item(patch.strengths, n)


@inline
def store_descriptor(cells: Out[f32], floor: float, descriptors: Out2[u8], row: int) -> None:
    """Cap 128 sums at a fifth of their length, and store the root of each one's share.

    Sums that total less than `floor` give a shorter descriptor.
    """
    squares = mass = simd.splat(f32(0), 16)
    for n in range(0, 128, 16):
        squares = simd.fma(load(cells, n, 16), load(cells, n, 16), squares)
    cap = f32(0.2) * math.sqrt(simd.total(squares))
    for n in range(0, 128, 16):
        mass += simd.minimum(load(cells, n, 16), cap)
    gain = LENGTH * LENGTH / max(simd.total(mass), floor)
    for n in range(0, 128, 16):
        root = simd.sqrt(simd.minimum(load(cells, n, 16), cap) * gain) + 0.5
        store(descriptors, 128 * row + n, convert(convert(simd.minimum(root, 255.0), i32), u8))


@kernel
def _describe(
    space: ScaleSpace,
    blobs: In2[f32],
    patch: _Patch,
    bins: Out[f32],
    keypoints: Out2[f32],
    descriptors: Out2[u8],
) -> int:
    count = 0
    for n in range(len(blobs)):
        blob, first = blobs[n], count
        _resample(space, blob, _ANGLE_SPACING, 0.0, patch)
        _differentiate(patch, _ANGLE_WINDOW, _ANGLE_BINS)
        peak = _angle_histogram(patch, bins)
        for at in range(_ANGLE_BINS):
            left, middle, right = item(bins, at), item(bins, at + 1), item(bins, at + 2)
            if middle < 0.8 * peak or not left < middle >= right or count == first + _MOST_ANGLES:
                continue
            top = at - 0.5 + 0.5 * (left - right) / (left - 2 * middle + right)
            angle = top % _ANGLE_BINS * (2 * math.pi / _ANGLE_BINS)
            store(keypoints, 4 * count, load(blobs, 4 * n, 4))
            keypoints[count, 3] = angle
            _resample(space, blob, 1.0, angle, patch)
            _differentiate(patch, _DESCRIPTOR_WINDOW, 256)
            _pool(patch, patch.values)
            store_descriptor(patch.values, 1e-6, descriptors, count)
            count += 1
    return count
