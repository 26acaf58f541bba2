"""Gaussian blur in 16-bit fixed point, both passes fused row by row."""

import math
from functools import lru_cache

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out2, inline, kernel, u8, u16
from eyespot._native.simd import Vector, convert, item, load, put, store
from eyespot._native.threads import in_strips, scratch

FRACTION_BITS = 7
"""A fixed-point pixel is its byte shifted left by this much, so that two of them add safely."""

BLOCK = 64
"""The rows of a fixed-point plane are padded to a multiple of this many pixels."""

_SHARPEST = 0.25
_TAPS_PER_GREY_PIXEL = 4


def padded(width: int) -> int:
    """The row length of a fixed-point plane this wide."""
    return -(-width // BLOCK) * BLOCK


def gaussian_blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    """Blur (height, width) bytes, repeating the edges."""
    result = np.empty(plane.shape, u8)
    _to_bytes(blurred_fixed(plane, sigma), result)
    return result


def blurred_fixed(plane: np.ndarray, sigma: float, out: np.ndarray | None = None) -> np.ndarray:
    """Blur bytes into a padded fixed-point plane: `out`, or else this thread's own buffer."""
    shape = plane.shape[0], padded(plane.shape[1])
    source = scratch("blur source", math.prod(shape), u16).reshape(shape)
    if out is None:
        out = scratch("blur result", source.size, u16).reshape(shape)
    _to_fixed(np.ascontiguousarray(plane), source)
    blur_fixed(source, out, plane.shape[1], sigma)
    return out


def blur_fixed(source: np.ndarray, target: np.ndarray, width: int, sigma: float) -> None:
    """Blur one padded fixed-point plane into another."""
    if sigma < _SHARPEST:
        target[:] = source
        return
    taps = _taps(sigma)

    def blur_rows(first: int, end: int) -> None:
        line = scratch("blur line", source.shape[1] + 2 * padded(len(taps)), u16)
        _blur(source, width, taps, line, target, first, end)

    in_strips(blur_rows, len(source), source.size * len(taps) // _TAPS_PER_GREY_PIXEL)


@lru_cache(64)
def _taps(sigma: float) -> np.ndarray:
    """The centre and one side of the bell; both sides together sum to 65536."""
    bell = np.exp(-0.5 * (np.arange(math.ceil(3 * sigma) + 1) / sigma) ** 2)
    taps = np.rint(bell * 65536 / (2 * bell.sum() - 1))
    taps[0] = 65536 - 2 * taps[1:].sum()
    return taps.astype(u16)


@inline
def _centre(values: Vector, taps: In[u16]) -> Vector:
    # Each product is rounded down, which loses half a unit on average.
    return simd.multiply_high(values, item(taps, 0)) + (len(taps) >> 1)


@kernel
def _blur(
    source: In2[u16],
    width: int,
    taps: In[u16],
    line: Out[u16],
    target: Out2[u16],
    first: int,
    end: int,
) -> None:
    height, stride = source.shape
    margin = (len(line) - stride) // 2
    for y in range(first, end):
        row, last = y * stride, (height - 1) * stride
        for x in range(0, stride, BLOCK):
            total = _centre(load(source, row + x, BLOCK), taps)
            for tap in range(1, len(taps)):
                above = load(source, max(row - tap * stride, 0) + x, BLOCK)
                below = load(source, min(row + tap * stride, last) + x, BLOCK)
                total += simd.multiply_high(above + below, item(taps, tap))
            store(line, margin + x, total)
        left, right = item(line, margin), item(line, margin + width - 1)
        for x in range(0, len(taps), 16):
            store(line, margin - 16 - x, simd.splat(left, 16))
            store(line, margin + width + x, simd.splat(right, 16))
        for x in range(margin, margin + stride, BLOCK):
            total = _centre(load(line, x, BLOCK), taps)
            for tap in range(1, len(taps)):
                pair = load(line, x - tap, BLOCK) + load(line, x + tap, BLOCK)
                total += simd.multiply_high(pair, item(taps, tap))
            store(target, row + x - margin, total)


@kernel
def _to_fixed(plane: In2[u8], fixed: Out2[u16]) -> None:
    height, width = plane.shape
    vectors = width - width % 16
    for y in range(height):
        row = y * fixed.shape[1]
        for x in range(0, vectors, 16):
            store(fixed, row + x, convert(load(plane, y * width + x, 16), u16) << FRACTION_BITS)
        for x in range(vectors, width):
            put(fixed, row + x, item(plane, y * width + x) << FRACTION_BITS)


@kernel
def _to_bytes(fixed: In2[u16], plane: Out2[u8]) -> None:
    height, width = plane.shape
    vectors, half = width - width % 16, 1 << (FRACTION_BITS - 1)
    for y in range(height):
        row = y * fixed.shape[1]
        for x in range(0, vectors, 16):
            rounded = (load(fixed, row + x, 16) + half) >> FRACTION_BITS
            store(plane, y * width + x, convert(rounded, u8))
        for x in range(vectors, width):
            put(plane, y * width + x, (item(fixed, row + x) + half) >> FRACTION_BITS)
