"""Resizing: OpenCV's exact bilinear, and area averaging for large reductions."""

from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, f32, f64, i16, i32, inline, kernel, u8, u16
from eyespot._native.simd import LANES16, LANES32, Vector, convert, item, join, load, put, store
from eyespot._native.threads import scratch

BLOCK = 16
"""Pixels that `resized_block` gives at a time."""

_GROUP_STARTS = tuple(lane // 4 * 4 for lane in range(BLOCK))
_BIAS = 0x8000
_ROUNDING = 256 * _BIAS + 32768


class Taps(NamedTuple):
    """Working memory for the bilinear resize; `make_taps` sizes it and `plan_columns` fills it."""

    columns: Out[i32]
    weights: Out[i32]
    shuffles: Out[i32]
    line: Out[u16]


def make_taps(source_width: int, width: int) -> Taps:
    """This thread's working memory, for results up to `width` pixels wide."""
    columns, weights, shuffles = scratch("resize taps", 3 * (width + 2 * BLOCK), i32).reshape(3, -1)
    return Taps(columns, weights, shuffles, scratch("resize line", source_width + 64, u16))


@inline
def _sample_points(first: int, source_size: int, size: int) -> tuple[Vector, Vector]:
    """For a block of results, the nearer source pixel and the next one's weight out of 256."""
    step = 1.0 / (size / source_size)
    position = (simd.iota(f64, BLOCK) + (first + 0.5)) * step - 0.5
    position = simd.minimum(simd.maximum(position, 0.0), source_size - 1.0)
    whole = simd.floor(position)
    return convert(whole, i32), convert(simd.rint((position - whole) * 256.0), i32)


@inline
def plan_columns(taps: Taps, source_width: int, width: int) -> bool:
    """Prepare for one pair of widths. True if four results always lie within 8 source pixels."""
    reach = simd.splat(i32(0), BLOCK)
    for x in range(0, width, BLOCK):
        column, weight = _sample_points(x, source_width, width)
        offset = column - simd.shuffle(column, column, _GROUP_STARTS)
        reach = simd.maximum(reach, offset)
        store(taps.columns, x, column)
        store(taps.weights, x, (weight << 16) | (256 - weight))
        store(taps.shuffles, x, offset * 0x02020202 + 0x03020100)
    return simd.largest(reach) < 7


@inline
def blend_rows(
    taps: Taps, source: In[u8], start: int, source_width: int, source_height: int, y: int, rows: int
) -> None:
    """The vertical half of row `y` out of `rows`, for the plane at `start`."""
    blend_span(taps, source, start, source_width, source_height, y, rows, 0, source_width)


@inline
def blend_span(
    taps: Taps,
    source: In[u8],
    start: int,
    source_width: int,
    source_height: int,
    y: int,
    rows: int,
    left: int,
    right: int,
) -> None:
    """As `blend_rows`, for the source's columns from `left` to before `right`.

    Nothing is rounded until the end, so the order of the two halves does not matter. The line is
    biased to fit the signed multiplication that follows.
    """
    above, weights = _sample_points(y, source_height, rows)
    row, weight = simd.lane(above, 0), simd.lane(weights, 0)
    top = start + row * source_width
    bottom = start + min(row + 1, source_height - 1) * source_width
    vectors = max(min(right, len(source) - bottom - LANES16 + 1), left)
    for x in range(left, vectors, LANES16):
        upper = convert(load(source, top + x, LANES16), u16)
        lower = convert(load(source, bottom + x, LANES16), u16)
        store(taps.line, x, (upper * (256 - weight) + lower * weight) ^ _BIAS)
    for x in range(vectors, right):
        value = item(source, top + x) * (256 - weight) + item(source, bottom + x) * weight
        put(taps.line, x, value ^ _BIAS)


@inline
def _near_pairs(taps: Taps, x: int) -> Vector:
    low = load(taps.line, item(taps.columns, x), 8)
    return join(low, load(taps.line, item(taps.columns, x + 4), 8))


@inline
def _far_pairs(taps: Taps, x: int) -> Vector:
    line, columns = taps.line, taps.columns
    low = join(load(line, item(columns, x), 2), load(line, item(columns, x + 1), 2))
    return join(low, join(load(line, item(columns, x + 2), 2), load(line, item(columns, x + 3), 2)))


@inline
def resized_block(taps: Taps, x: int, near: bool) -> Vector:
    """Pixels `x` to `x + BLOCK` of the blended row, in i32 lanes; `near` is the plan's answer."""
    if near:
        spans = simd.reinterpret(join(_near_pairs(taps, x), _near_pairs(taps, x + 8)), u8)
        order = simd.reinterpret(load(taps.shuffles, x, BLOCK), u8)
        pairs = simd.reinterpret(simd.permute_bytes(spans, order), i16)
    else:
        low = join(_far_pairs(taps, x), _far_pairs(taps, x + 4))
        high = join(_far_pairs(taps, x + 8), _far_pairs(taps, x + 12))
        pairs = simd.reinterpret(join(low, high), i16)
    weights = simd.reinterpret(load(taps.weights, x, BLOCK), i16)
    return (simd.dot_pairs(pairs, weights) + _ROUNDING) >> 16


@inline
def store_bytes(target: Out[u8], at: int, block: Vector) -> None:
    """Store `BLOCK` bytes, or as many as the array has room for."""
    if at + BLOCK <= len(target):
        store(target, at, block)
    else:
        for lane in range(len(target) - at):
            put(target, at + lane, simd.lane(block, lane))


@kernel
def _resize(
    source: In[u8],
    source_width: int,
    source_height: int,
    target: Out[u8],
    width: int,
    height: int,
    taps: Taps,
) -> None:
    near = plan_columns(taps, source_width, width)
    for plane in range(len(target) // (width * height)):
        start = plane * source_width * source_height
        for y in range(height):
            blend_rows(taps, source, start, source_width, source_height, y, height)
            # A row's last block spills into the next row, which is written later.
            for x in range(0, width, BLOCK):
                block = convert(resized_block(taps, x, near), u8)
                store_bytes(target, (plane * height + y) * width + x, block)


def resize(
    pixels: np.ndarray, width: int, height: int, out: np.ndarray | None = None
) -> np.ndarray:
    """Bilinear resize of (height, width) or (planes, height, width) bytes.

    The result equals OpenCV's INTER_LINEAR_EXACT. It aliases below half size, where `shrink` does
    not. `out`, if given, is contiguous and has the result's shape.
    """
    shape = (*pixels.shape[:-2], height, width)
    if out is None:
        out = np.empty(shape, u8)
    if out.shape != shape or not out.flags.c_contiguous or not (pixels.size and out.size):
        raise ValueError(f"cannot resize {pixels.shape} to {shape} in an array of {out.shape}")
    source_height, source_width = pixels.shape[-2:]
    taps = make_taps(source_width, width)
    _resize(pixels.ravel(), source_width, source_height, out.ravel(), width, height, taps)
    return out


@inline
def _share(index: int, result: int, step: float) -> float:
    """How much of a result's span the source pixel at `index` covers."""
    return max(min(index + 1.0, (result + 1) * step) - max(index + 0.0, result * step), 0.0) / step


@inline
def _average_rows(source: In[u8], length: int, y: int, step: float, line: Out[f32]) -> None:
    for x in range(0, length + LANES32, LANES32):
        store(line, x, simd.splat(f32(0), LANES32))
    for row in range(int(y * step), min(int(np.ceil((y + 1) * step)), len(source) // length)):
        weight, start = f32(_share(row, y, step)), row * length
        vectors = length - length % LANES32
        for x in range(0, vectors, LANES32):
            values = convert(convert(load(source, start + x, LANES32), i32), f32)
            store(line, x, values * weight + load(line, x, LANES32))
        for x in range(vectors, length):
            put(line, x, f32(item(source, start + x)) * weight + item(line, x))


@kernel
def _shrink(
    source: In[u8],
    source_width: int,
    channels: int,
    target: Out[u8],
    width: int,
    line: Out[f32],
    weights: Out[f32],
) -> None:
    height, count = len(target) // (width * channels), len(weights) // width
    across, down = source_width / width, len(source) // (source_width * channels) / height
    for x in range(width):
        for tap in range(count):
            put(weights, x * count + tap, _share(int(x * across) + tap, x, across))
    for y in range(height):
        _average_rows(source, source_width * channels, y, down, line)
        for x in range(width):
            first, at = int(x * across) * channels, (y * width + x) * channels
            mean = simd.splat(f32(0), 4)
            if channels == 1:
                for tap in range(0, count, 4):
                    mean += load(line, first + tap, 4) * load(weights, x * count + tap, 4)
                put(target, at, i32(simd.total(mean) + f32(0.5)))
            else:
                for tap in range(count):
                    mean += load(line, first + 3 * tap, 4) * item(weights, x * count + tap)
                colour = convert(convert(mean + 0.5, i32), u8)
                store(target, at, simd.take(colour, 0, 1, 2))
                put(target, at + 2, simd.lane(colour, 2))


def shrink(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Reduce (height, width) or (height, width, 3) bytes; each result is the mean of its area."""
    if pixels.shape[2:] not in ((), (3,)) or not pixels.size or min(width, height) < 1:
        raise ValueError(f"cannot shrink {pixels.shape} to {width} by {height}")
    source_width, channels = pixels.shape[1], pixels[0, 0].size
    count = -(-source_width // width) + (source_width % width > 0)
    count += -count % 4 if channels == 1 else 0
    line = np.zeros((source_width + count) * channels + 2 * LANES32, f32)
    out = np.empty((height, width, *pixels.shape[2:]), u8)
    weights = np.empty(width * count, f32)
    _shrink(pixels.ravel(), source_width, channels, out.ravel(), width, line, weights)
    return out
