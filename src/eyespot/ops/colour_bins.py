"""Colours as cells of the RGB cube, and tables looked up by them."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, f32, i32, inline, kernel, u8, u16
from eyespot._native.simd import Vector, convert, item, load, put, store
from eyespot._native.threads import in_strips

BITS = 5
BINS = 1 << 3 * BITS

_BLOCK = 32
_RUN = 1024


@inline
def bin_of(red: Vector, green: Vector, blue: Vector, bits: int) -> Vector:
    """The cell of a cube with `bits` to a side, for scalars or for lanes of 16 bits or more."""
    drop = 8 - bits
    return (red >> drop << 2 * bits) | (green >> drop << bits) | (blue >> drop)


@inline
def _fill_bins(pixels: In[u8], first: int, count: int, bins: Out[u16]) -> None:
    vectors = count - count % _BLOCK
    for x in range(0, vectors, _BLOCK):
        mixed = load(pixels, 3 * (first + x), 96)
        red = convert(simd.take(mixed, 0, 3, _BLOCK), u16)
        green = convert(simd.take(mixed, 1, 3, _BLOCK), u16)
        store(bins, x, bin_of(red, green, convert(simd.take(mixed, 2, 3, _BLOCK), u16), BITS))
    for x in range(vectors, count):
        at = 3 * (first + x)
        red, green, blue = item(pixels, at), item(pixels, at + 1), item(pixels, at + 2)
        put(bins, x, bin_of(i32(red), i32(green), i32(blue), BITS))


@kernel
def _bins(pixels: In[u8], bins: Out[u16]) -> None:
    _fill_bins(pixels, 0, len(bins), bins)


@kernel
def _look_up(pixels: In[u8], table: In[f32], bins: Out[u16], out: Out[f32]) -> None:
    for first in range(0, len(out), _RUN):
        count = min(_RUN, len(out) - first)
        _fill_bins(pixels, first, count, bins)
        vectors = count - count % 4
        # Plain loads, four to a store, outrun the processor's own gather.
        for x in range(0, vectors, 4):
            low = simd.join(load(table, item(bins, x), 1), load(table, item(bins, x + 1), 1))
            high = simd.join(load(table, item(bins, x + 2), 1), load(table, item(bins, x + 3), 1))
            store(out, first + x, simd.join(low, high))
        for x in range(vectors, count):
            put(out, first + x, item(table, item(bins, x)))


def colour_bins(rgb: np.ndarray) -> np.ndarray:
    """Each pixel's cell, below `BINS`, for (..., 3) bytes."""
    bins = np.empty(rgb.shape[:-1], u16)
    _bins(rgb.reshape(bins.size, 3).ravel(), bins.reshape(-1))
    return bins


def bin_colours() -> np.ndarray:
    """(BINS, 3) the colour in the middle of each cell."""
    return (np.indices((1 << BITS,) * 3).reshape(3, -1).T + 0.5) * (256 >> BITS) - 0.5


def look_up(rgb: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`table[colour_bins(rgb)]`, for a float32 table."""
    if table.shape != (BINS,) or rgb.shape[-1] != 3:
        raise ValueError(f"cannot look {rgb.shape} up in a table of {table.shape}")
    out = np.empty(rgb.shape[:-1], f32)
    source, target = rgb.ravel(), out.ravel()

    def part(start: int, end: int) -> None:
        _look_up(source[3 * start : 3 * end], table, np.empty(_RUN, u16), target[start:end])

    in_strips(part, out.size, out.size)
    return out
