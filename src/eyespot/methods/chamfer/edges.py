"""Thin edges at sub-pixel places (Canny 1986), judged against their surroundings."""

import math

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In2, Out2, f32, i16, i32, inline, kernel, u16
from eyespot._native.simd import LANES16, Vector, convert, item, load, put, store, where
from eyespot._native.threads import scratch
from eyespot.ops.blur import FRACTION_BITS, blur_fixed, blurred_fixed

FAINTEST = 1.0
"""The least slope of an edge, in grey levels per pixel."""

_SQUARE = 48
_SMOOTHING = 0.9
_SURROUNDINGS = 4.0
_PER_LEVEL = 2 << FRACTION_BITS


def find_edges(grey: np.ndarray) -> np.ndarray:
    """(N, 5) x, y, the unit gradient and the slope of each edge pixel, from the top down.

    An edge must be steeper than the mean slope around it, so one rule serves dim and
    bright pictures, and texture beside an outline drops out.
    """
    smooth, width = blurred_fixed(grey, _SMOOTHING), grey.shape[1]
    slopes, usual = scratch("edge slopes", 2 * smooth.size, u16).reshape(2, *smooth.shape)
    _slopes(smooth, width, slopes)
    blur_fixed(slopes, usual, width, _SURROUNDINGS)
    edges = np.empty((grey.size // 6, 5), f32)
    while (count := _ridges(smooth, slopes, usual, width, edges)) > len(edges):
        edges = np.empty((count, 5), f32)
    return edges[:count]


def thinned(edges: np.ndarray, density: float) -> np.ndarray:
    """In each square of the picture, the steepest edges, up to that share of its pixels."""
    x, y = edges[:, :2].T.astype(np.int64) // _SQUARE
    order = np.lexsort((-edges[:, 4], squares := y << 32 | x))
    ranks = np.arange(len(edges)) - np.searchsorted(squares[order], squares[order])
    return edges[order[ranks < density * _SQUARE**2]]


@inline
def _difference(plane: In2[u16], at: int, step: int) -> Vector:
    return simd.reinterpret(load(plane, at + step, LANES16) - load(plane, at - step, LANES16), i16)


@kernel
def _slopes(smooth: In2[u16], width: int, slopes: Out2[u16]) -> None:
    height, stride = smooth.shape
    for y in range(height):
        for x in range(0, stride, LANES16):
            slope = simd.splat(u16(0), LANES16)
            if 0 < y < height - 1:
                dx = convert(convert(_difference(smooth, y * stride + x, 1), i32), f32)
                dy = convert(convert(_difference(smooth, y * stride + x, stride), i32), f32)
                length = simd.minimum(simd.sqrt(simd.fma(dx, dx, dy * dy)), 32767.0)
                slope = convert(convert(length, i32), u16)
            store(slopes, y * stride + x, slope)
        slopes[y, 0] = slopes[y, width - 1] = 0


@inline
def _crests(smooth: In2[u16], slopes: In2[u16], usual: In2[u16], at: int) -> int:
    """A bit for each lane that is steep, and steeper than its neighbours across the edge."""
    stride, slope, around = smooth.shape[1], load(slopes, at, LANES16), load(usual, at, LANES16)
    steep = slope > simd.maximum(around + (around >> 3), int(FAINTEST * _PER_LEVEL))
    upright = abs(_difference(smooth, at, 1)) > abs(_difference(smooth, at, stride))
    before = where(upright, load(slopes, at - 1, LANES16), load(slopes, at - stride, LANES16))
    after = where(upright, load(slopes, at + 1, LANES16), load(slopes, at + stride, LANES16))
    return simd.bits(steep & (slope > before) & (slope >= after))


@kernel
def _ridges(
    smooth: In2[u16], slopes: In2[u16], usual: In2[u16], width: int, edges: Out2[f32]
) -> int:
    """Counts every edge pixel, and writes as many as fit."""
    count, stride = 0, smooth.shape[1]
    for y in range(2, len(smooth) - 2):
        for block in range(0, width - 2, LANES16):
            crests = _crests(smooth, slopes, usual, y * stride + block)
            crests &= (1 << min(width - 2 - block, LANES16)) - (1 if block else 4)
            while crests and count < len(edges):
                x = block + simd.lowest_bit(crests)
                crests &= crests - 1
                at = y * stride + x
                dx = f32(item(smooth, at + 1)) - f32(item(smooth, at - 1))
                dy = f32(item(smooth, at + stride)) - f32(item(smooth, at - stride))
                upright = abs(dx) > abs(dy)
                step, slope = 1 if upright else stride, f32(item(slopes, at))
                before, after = f32(item(slopes, at - step)), f32(item(slopes, at + step))
                shift = f32(0.5) * (after - before) / (slope + slope - before - after)
                inverse = f32(1) / math.sqrt(dx * dx + dy * dy)
                put(edges, 5 * count, x + 0.5 + shift * upright)
                put(edges, 5 * count + 1, y + 0.5 + shift * (not upright))
                put(edges, 5 * count + 2, dx * inverse)
                put(edges, 5 * count + 3, dy * inverse)
                put(edges, 5 * count + 4, slope * f32(1 / _PER_LEVEL))
                count += 1
            count += simd.count_bits(crests)
    return count
