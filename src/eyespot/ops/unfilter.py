"""Undoing PNG's filters, which store each byte as its difference from a prediction."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, i16, inline, kernel, u8
from eyespot._native.simd import Vector, item, load, store

_NONE, _LEFT, _ABOVE, _MEAN, _PAETH = range(5)


@inline
def _pixel(values: In[u8], at: int) -> Vector:
    """Eight lanes, whatever the channels. The end of the array is not passed."""
    if at + 8 <= len(values):
        return simd.convert(load(values, at, 8), i16)
    last = simd.splat(i16(0), 8)
    for lane in range(len(values) - at):
        last = simd.where(simd.iota(i16, 8) == lane, i16(item(values, at + lane)), last)
    return last


@inline
def _paeth(left: Vector, above: Vector, corner: Vector) -> Vector:
    """The neighbour nearest to left + above - corner; on a tie, the first in that order."""
    across, down = above - corner, left - corner
    from_left, from_above, from_corner = abs(across), abs(down), abs(across + down)
    other = simd.where(from_above > from_corner, corner, above)
    return simd.where(from_left > simd.minimum(from_above, from_corner), other, left)


@kernel
def _unfilter(rows: In[u8], length: int, channels: int, target: Out[u8]) -> bool:
    """`target` starts with a row of zeros and 16 bytes of gap, and ends with 16 to spare."""
    for y in range(len(rows) // (length + 1)):
        source, place = y * (length + 1) + 1, (y + 1) * length + 16
        before, kind = place - length if y else 0, item(rows, source - 1)
        if kind > _PAETH:
            return False
        if kind in (_NONE, _ABOVE):
            mask, done = u8(255 if kind == _ABOVE else 0), length // 16 * 16
            for x in range(0, done, 16):
                guess = load(target, before + x, 16) & mask
                store(target, place + x, load(rows, source + x, 16) + guess)
            for x in range(done, length):
                byte = item(target, before + x) & mask
                simd.put(target, place + x, u8(item(rows, source + x) + byte))
            continue
        left = corner = simd.splat(i16(0), 8)
        for x in range(0, length, channels):
            above = simd.convert(load(target, before + x, 8), i16)
            if kind == _PAETH:
                left = _paeth(left, above, corner)
            elif kind == _MEAN:
                left = (left + above) >> 1
            left, corner = (left + _pixel(rows, source + x)) & 255, above
            store(target, place + x, simd.convert(left, u8))
    return True


def unfiltered(rows: bytes, height: int, width: int, channels: int) -> np.ndarray | None:
    """The pixels of rows that each start with their filter's number; None if one is unknown."""
    length = width * channels
    target = np.empty((height + 1) * length + 32, u8)
    target[:length] = 0
    if not _unfilter(np.frombuffer(rows, u8), length, channels, target):
        return None
    return target[length + 16 : -16].reshape(height, width, channels)
