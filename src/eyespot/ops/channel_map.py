"""Sixteen channels of colour and gradient, one byte each, for every 2 by 2 block of pixels.

Each lane of a vector is one block. Rows pass through small rings, so the picture is read once:
block sums, then smoothing across, then smoothing down, normalising and interleaving.

| Channel | Value |
|---|---|
| 0, 1, 2 | brightness, red minus green, blue minus yellow |
| 3, 4 to 9 | gradient magnitude and its six orientations, over the local mean magnitude |
| 10, 11 | the signed gradient across and down, likewise |
| 12 | the root of the plain magnitude |
| 13 | brightness minus its local mean, over the local mean magnitude |
| 14, 15 | channels 1 and 2 over brightness |
"""

from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In3, Out, Out3, f32, i16, i32, inline, kernel, u8
from eyespot._native.simd import (
    LANES8,
    LANES16,
    Vector,
    convert,
    item,
    load,
    put,
    store,
    transpose_tiles,
    where,
)
from eyespot._native.simd import multiply_high as high
from eyespot._native.threads import scratch

CHANNELS = 16
_SUMS, _WIDE_MAGNITUDE, _WIDE_BRIGHTNESS, _KEPT = 12, 12, 13, 14
_REACH = 3
"""The local means cover seven blocks each way."""
_EDGE = 32
_TILES = LANES16 // 16
_FLAT, _DARK = 256.0, 1536.0
"""Added to the divisors, in 64ths of a grey level, so that noise is not magnified."""


class _Rings(NamedTuple):
    pixels: Out[u8]
    sums: Out[i16]
    smooth: Out[i16]
    result: Out[u8]


@inline
def _copy_row(planes: In3[u8], y: int, ring: Out[u8], stride: int) -> None:
    count, height, width = planes.shape
    for plane in range(count):
        start = (plane * height + min(max(y, 0), height - 1)) * width
        at = ((y & 3) * 3 + plane) * 2 * stride + _EDGE
        vectors = max(min(width, planes.size - start - LANES8 + 1), 0)
        for x in range(0, vectors, LANES8):
            store(ring, at + x, load(planes, start + x, LANES8))
        for x in range(vectors, width):
            put(ring, at + x, item(planes, start + x))
        put(ring, at - 1, item(planes, start))
        store(ring, at + width, simd.splat(item(planes, start + width - 1), 4))


@inline
def _pair(ring: Out[u8], at: int) -> tuple[Vector, Vector]:
    both = simd.reinterpret(load(ring, at, LANES8), np.uint16)
    return simd.reinterpret(both & 255, i16), simd.reinterpret(both >> 8, i16)


@inline
def _differences(ring: Out[u8], rows: tuple[int, int, int, int], x: int) -> tuple[Vector, ...]:
    """Of one plane: the block's sum, and central differences at its four pixels."""
    above_left, above_right = _pair(ring, rows[0] + x)
    before_a, a = _pair(ring, rows[1] + x - 1)
    b, after_b = _pair(ring, rows[1] + x + 1)
    before_c, c = _pair(ring, rows[2] + x - 1)
    d, after_d = _pair(ring, rows[2] + x + 1)
    below_left, below_right = _pair(ring, rows[3] + x)
    return (
        a + b + c + d,
        (b - before_a, c - above_left),
        (after_b - a, d - above_right),
        (d - before_c, below_left - a),
        (after_d - c, below_right - b),
    )


@inline
def _stronger(a: Vector, b: Vector) -> Vector:
    second = abs(b[0]) + abs(b[1]) > abs(a[0]) + abs(a[1])
    return where(second, b[0], a[0]), where(second, b[1], a[1])


@inline
def _project(sums: Vector, gradient: Vector) -> Vector:
    """Add four times the gradient's absolute projection on six axes, 30 degrees apart."""
    dx, dy = gradient[0] << 2, gradient[1] << 2
    most_x, most_y = dx - high(dx, 8780), dy - high(dy, 8780)
    half_x, half_y = dx >> 1, dy >> 1
    return (
        sums[0] + abs(dx),
        sums[1] + abs(most_x + half_y),
        sums[2] + abs(half_x + most_y),
        sums[3] + abs(dy),
        sums[4] + abs(most_y - half_x),
        sums[5] + abs(half_y - most_x),
    )


@inline
def _vote(sums: Out[i16], at: int, before: Vector, own: Vector, after: Vector) -> Vector:
    """|cos| has a kink where it is zero, which `before + after - √3 own` alone picks out.

    So this equals a vote shared between the two nearest bins, with no angle ever computed.
    """
    vote = simd.maximum(before + after - (own << 1) + high(own, 17560), 0) >> 2
    store(sums, at, vote)
    return vote


@inline
def _sum_blocks(rings: _Rings, colour: bool, y: int, blocks: int, stride: int) -> None:
    ring, sums, plane = rings.pixels, rings.sums, 2 * stride
    rows = (
        ((2 * y - 1) & 3) * 3 * plane + _EDGE,
        ((2 * y) & 3) * 3 * plane + _EDGE,
        ((2 * y + 1) & 3) * 3 * plane + _EDGE,
        ((2 * y + 2) & 3) * 3 * plane + _EDGE,
    )
    for x in range(0, blocks, LANES16):
        green, a, b, c, d = _differences(ring, rows, 2 * x + plane * colour)
        red, blue, at = green, green, _EDGE + x
        store(sums, at + 10 * stride, a[0] + b[0] + c[0] + d[0])
        store(sums, at + 11 * stride, a[1] + b[1] + c[1] + d[1])
        for other in range(2 * colour):
            red = blue
            blue, e, f, g, h = _differences(ring, rows, 2 * x + 2 * other * plane)
            a, b, c, d = _stronger(a, e), _stronger(b, f), _stronger(c, g), _stronger(d, h)
        store(sums, at, (red + green + green + blue) >> 2)
        store(sums, at + stride, red - green)
        store(sums, at + 2 * stride, blue - ((red + green) >> 1))
        zero = simd.splat(i16(0), LANES16)
        q = _project(_project(_project(_project((zero, zero, zero, zero, zero, zero), a), b), c), d)
        total = _vote(sums, at + 4 * stride, q[5], q[0], q[1])
        total += _vote(sums, at + 5 * stride, q[0], q[1], q[2])
        total += _vote(sums, at + 6 * stride, q[1], q[2], q[3])
        total += _vote(sums, at + 7 * stride, q[2], q[3], q[4])
        total += _vote(sums, at + 8 * stride, q[3], q[4], q[5])
        total += _vote(sums, at + 9 * stride, q[4], q[5], q[0])
        store(sums, at + 3 * stride, simd.minimum(total, 1300))


@inline
def _smooth_across(rings: _Rings, y: int, blocks: int, stride: int) -> None:
    sums, row = rings.sums, (y & 7) * _KEPT * stride
    for k in range(_SUMS):
        line = k * stride + _EDGE
        store(sums, line - 4, simd.splat(item(sums, line), 4))
        store(sums, line + blocks, simd.splat(item(sums, line + blocks - 1), 4))
        for x in range(0, blocks, LANES16):
            sides = load(sums, line + x - 1, LANES16) + load(sums, line + x + 1, LANES16)
            store(rings.smooth, row + k * stride + x, sides + (load(sums, line + x, LANES16) << 1))
    for k, source in ((_WIDE_MAGNITUDE, 3), (_WIDE_BRIGHTNESS, 0)):
        for x in range(0, blocks, LANES16):
            total = simd.splat(i16(0), LANES16)
            for shift in range(-_REACH, _REACH + 1):
                total += load(sums, source * stride + _EDGE + x + shift, LANES16)
            store(rings.smooth, row + k * stride + x, total >> 1)


@inline
def _down(smooth: Out[i16], y: int, k: int, x: int, stride: int) -> Vector:
    """64 times the smoothed mean per pixel."""
    at, row = k * stride + x, _KEPT * stride
    sides = load(smooth, ((y - 1) & 7) * row + at, LANES16)
    sides += load(smooth, ((y + 1) & 7) * row + at, LANES16)
    return sides + (load(smooth, (y & 7) * row + at, LANES16) << 1)


@inline
def _wide(smooth: Out[i16], y: int, k: int, x: int, stride: int) -> Vector:
    """64 times the local mean per pixel."""
    total = simd.splat(i16(0), LANES16)
    for shift in range(-_REACH, _REACH + 1):
        total += load(smooth, (((y + shift) & 7) * _KEPT + k) * stride + x, LANES16)
    return high(total, 21400) << 1


@inline
def _inverse(values: Vector, floor: float) -> Vector:
    """What `high` multiplies by to give 64 times a ratio to `values + floor`."""
    return convert(convert((64.0 * 65536.0) / (convert(values, f32) + floor), i32), i16)


@inline
def _keep(result: Out[u8], channel: int, values: Vector) -> None:
    store(result, channel * LANES16, convert(simd.minimum(simd.maximum(values, 0), 255), u8))


@inline
def _finish(rings: _Rings, y: int, blocks: int, stride: int, target: Out3[u8]) -> None:
    smooth, result = rings.smooth, rings.result
    for x in range(0, blocks, LANES16):
        gain = _inverse(_wide(smooth, y, _WIDE_MAGNITUDE, x, stride), _FLAT)
        brightness, magnitude = _down(smooth, y, 0, x, stride), _down(smooth, y, 3, x, stride)
        shade = _inverse(brightness, _DARK)
        _keep(result, 0, brightness >> 6)
        for k in range(1, 3):
            chroma = _down(smooth, y, k, x, stride)
            _keep(result, k, (chroma >> 6) + 128)
            _keep(result, 13 + k, high(chroma << 1, shade) + 128)
        _keep(result, 3, high(magnitude, gain))
        for k in range(4, 10):
            _keep(result, k, high(_down(smooth, y, k, x, stride), gain + (gain >> 1)))
        for k in range(10, 12):
            _keep(result, k, high(_down(smooth, y, k, x, stride), gain) + 128)
        # Lanes beyond the row hold leftovers, which must not reach the conversion as NaN.
        root = simd.sqrt(convert(simd.maximum(magnitude, 0), f32))
        _keep(result, 12, convert(convert(root * 2.0, i32), i16))
        contrast = brightness - _wide(smooth, y, _WIDE_BRIGHTNESS, x, stride)
        _keep(result, 13, high(contrast, gain) + 128)
        at = (y * target.shape[1] + x) * CHANNELS
        transpose_tiles(result, (0, LANES16, 16), target, (at, 16, 256), _TILES)


@kernel
def _compute(planes: In3[u8], first: int, last: int, rings: _Rings, target: Out3[u8]) -> None:
    blocks, stride = (planes.shape[2] + 1) // 2, target.shape[1] + 3 * _EDGE
    copied = 2 * (first - _REACH) - 1
    for y in range(first - _REACH, last + _REACH):
        while copied <= 2 * y + 2:
            _copy_row(planes, copied, rings.pixels, stride)
            copied += 1
        _sum_blocks(rings, len(planes) == 3, y, blocks, stride)
        _smooth_across(rings, y, blocks, stride)
        if y - _REACH >= first:
            _finish(rings, y - _REACH, blocks, stride, target)


def empty_map(planes: np.ndarray) -> np.ndarray:
    """(rows, columns, 16) for these planes. The columns are padded, with no meaning."""
    rows, columns = ((side + 1) // 2 for side in planes.shape[1:])
    return np.empty((rows, -(-columns // LANES16) * LANES16, CHANNELS), u8)


def fill_map(planes: np.ndarray, target: np.ndarray, first: int, last: int) -> None:
    """Compute those rows of `empty_map(planes)`, from one grey plane or three of RGB."""
    stride = target.shape[1] + 3 * _EDGE
    rings = _Rings(
        scratch("channel pixels", 24 * stride, u8),
        scratch("channel sums", _SUMS * stride, i16),
        scratch("channel ring", 8 * _KEPT * stride, i16),
        scratch("channel result", CHANNELS * LANES16, u8),
    )
    _compute(planes, first, last, rings, target)
