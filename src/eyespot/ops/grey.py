"""Interleaved colour to grey, and to planes."""

from functools import partial

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, i16, i32, inline, kernel, u8, u16
from eyespot._native.simd import Vector, convert, item, join, load, put, reinterpret, store
from eyespot._native.threads import in_strips

_RED, _GREEN, _BLUE = 9798, 19235, 3735
_NO_COLOUR, _SHADES = 2, 32
"""How far the channels of a grey photo may differ, and how many shades it has at least."""


@inline
def _eight_pixels(source: In[u8], at: int, channels: int) -> Vector:
    return join(load(source, at, 16), load(source, at + 4 * channels, 16))


@kernel
def _weigh(source: In[u8], channels: int, first: int, third: int, target: Out[u8]) -> None:
    spread = reinterpret((simd.iota(i32, 16) & 3) * (0x01010101 * channels) + 0x03020100, u8)
    outer = reinterpret(simd.splat(i32(third << 16 | first), 16), i16)
    middle = reinterpret(simd.splat(i32(_GREEN), 16), i16)
    vectors = max(len(target) - 2, 0) // 16 * 16
    for x in range(0, vectors, 16):
        low = _eight_pixels(source, x * channels, channels)
        high = _eight_pixels(source, (x + 8) * channels, channels)
        words = reinterpret(simd.permute_bytes(join(low, high), spread), u16)
        total = simd.dot_pairs(reinterpret(words & 255, i16), outer)
        total += simd.dot_pairs(reinterpret(words >> 8, i16), middle)
        store(target, x, convert((total + 16384) >> 15, u8))
    for x in range(vectors, len(target)):
        at = x * channels
        value = item(source, at) * first + item(source, at + 1) * _GREEN
        put(target, x, (value + item(source, at + 2) * third + 16384) >> 15)


def to_grey(pixels: np.ndarray, *, bgr: bool = False) -> np.ndarray:
    """Contiguous grey bytes, exactly as OpenCV makes them. A fourth channel is ignored."""
    if pixels.shape[2:] in ((), (1,)):
        return np.ascontiguousarray(pixels.reshape(pixels.shape[:2]))
    if pixels.shape[2:] not in ((3,), (4,)):
        raise ValueError(f"an array of shape {pixels.shape} is not a picture")
    grey = np.empty(pixels.shape[:2], u8)
    first, third = (_BLUE, _RED) if bgr else (_RED, _BLUE)
    source, target, channels = pixels.ravel(), grey.ravel(), pixels.shape[2]

    def weigh(start: int, end: int) -> None:
        _weigh(source[start * channels : end * channels], channels, first, third, target[start:end])

    in_strips(weigh, grey.size, grey.size)
    return grey


@kernel
def _separate(source: In[u8], target: Out[u8], start: int, end: int) -> None:
    count, vectors = len(source) // 3, end - (end - start) % 32
    for x in range(start, vectors, 32):
        mixed = load(source, 3 * x, 96)
        store(target, x, simd.take(mixed, 0, 3, 32))
        store(target, count + x, simd.take(mixed, 1, 3, 32))
        store(target, 2 * count + x, simd.take(mixed, 2, 3, 32))
    for x in range(vectors, end):
        for channel in range(3):
            put(target, channel * count + x, item(source, 3 * x + channel))


def to_planes(pixels: np.ndarray) -> np.ndarray:
    """(height, width, 3) bytes as contiguous (3, height, width); grey gives one plane."""
    if pixels.ndim == 2:
        return np.ascontiguousarray(pixels)[None]
    if pixels.shape[2:] != (3,):
        raise ValueError(f"an array of shape {pixels.shape} is neither grey nor RGB")
    planes = np.empty((3, *pixels.shape[:2]), u8)
    in_strips(partial(_separate, pixels.ravel(), planes.ravel()), planes[0].size, planes[0].size)
    return planes


def is_grey(pixels: np.ndarray) -> bool:
    """Whether it has one channel, or is a grey photo in three. A blank picture is neither."""
    if pixels.ndim == 2:
        return bool(pixels.min() < pixels.max())

    def colourless(part: np.ndarray) -> bool:
        return bool(np.abs(part[..., ::2].astype(np.int16) - part[..., 1:2]).max() <= _NO_COLOUR)

    some = pixels[:: max(len(pixels) // 32, 1), :: max(pixels.shape[1] // 32, 1)]
    return colourless(some) and len(np.unique(some)) > _SHADES and colourless(pixels)
