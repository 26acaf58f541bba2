"""Viola, Jones and Snow's rectangles over a frame's differences from the one before, as a map.

The five differences are taken with the earlier frame in place, and shifted a pixel each way. The
shift that follows an object's motion leaves the least.
"""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out3, i64, inline, kernel, u8
from eyespot._native.simd import LANES8, Vector, average, load, store, transpose_tiles
from eyespot._native.threads import scratch
from eyespot.ops.octaves import halve

CHANNELS = 16
_TILES = LANES8 // 16
_EDGE = 12
"""In blocks of 2 by 2 pixels, as are the offsets below: how far a channel reads."""

# Planes of mean differences: in place and shifted over 4 pixels, in place over 8 and 16, and none.
_STILL, _LEFT, _RIGHT, _UP, _DOWN, _WIDER, _WIDEST, _NONE = range(8)
_SHIFTED = _LEFT, _RIGHT, _UP, _DOWN
_RECTANGLES = np.array(
    [
        *((plane, 0, 0, _NONE, 0, 0) for plane in (_STILL, _WIDER, _WIDEST)),
        *((_STILL, 0, 0, plane, 0, 0) for plane in _SHIFTED),
        (_LEFT, 0, 0, _RIGHT, 0, 0),
        (_UP, 0, 0, _DOWN, 0, 0),
        *((_STILL, -x, -y, _STILL, x, y) for x, y in ((1, 0), (0, 1))),
        *((_WIDER, -x, -y, _WIDER, x, y) for x, y in ((2, 0), (0, 2))),
        (_WIDEST, -4, 0, _WIDEST, 4, 0),
        (_STILL, 0, 0, _WIDER, 0, 0),
        (_WIDER, 0, 0, _WIDEST, 0, 0),
    ],
    i64,
)
"""Each channel is one rectangle less another, both given by plane, x and y."""


@kernel
def _differences(frames: In[u8], colours: int, size: int, width: int, target: Out[u8]) -> None:
    """The largest of any colour, doubled. `frames` has a row's room, and a pixel, at either end."""
    for plane, shift in enumerate((0, 1, -1, width, -width)):
        for x in range(0, size, LANES8):
            most = simd.splat(u8(0), LANES8)
            for colour in range(colours):
                at = width + colour * size + x
                now, before = (
                    load(frames, at, LANES8),
                    load(frames, at + colours * size + shift, LANES8),
                )
                most = simd.maximum(simd.maximum(now, before) - simd.minimum(now, before), most)
            store(target, plane * size + x, simd.add_saturated(most, most))


@inline
def _tent(low: Vector, middle: Vector, high: Vector) -> Vector:
    # One mean rounds up and the other down, so that nothing drifts.
    return average(middle, ~average(~low, ~high))


@inline
def _across(source: In[u8], at: int, gap: int) -> Vector:
    low, high = load(source, at - gap, LANES8), load(source, at + gap, LANES8)
    return _tent(low, load(source, at, LANES8), high)


@inline
def _widen(source: In[u8], start: int, means: Out[u8], plane: int, gap: int, width: int) -> None:
    size, rise = len(means) // 8, gap * width
    for at in range(rise + gap, size - rise - gap - LANES8, LANES8):
        above, below = (
            _across(source, start + at - rise, gap),
            _across(source, start + at + rise, gap),
        )
        store(means, plane * size + at, _tent(above, _across(source, start + at, gap), below))


@kernel
def _rectangles(
    blocks: In[u8], width: int, pairs: In2[i64], means: Out[u8], staged: Out[u8], target: Out3[u8]
) -> None:
    size = len(means) // 8
    for plane in range(_WIDER):
        _widen(blocks, plane * size, means, plane, 1, width)
    for plane, source, gap in ((_WIDER, _STILL, 2), (_WIDEST, _WIDER, 4)):
        _widen(means, source * size, means, plane, gap, width)
    for y in range(len(target)):
        for x in range(0, target.shape[1], LANES8):
            at = (y + _EDGE) * width + x + _EDGE
            for n in range(CHANNELS):
                first = pairs[n, 0] * size + pairs[n, 2] * width + pairs[n, 1]
                second = pairs[n, 3] * size + pairs[n, 5] * width + pairs[n, 4]
                half = average(load(means, at + first, LANES8), ~load(means, at + second, LANES8))
                store(staged, n * LANES8, half)
            place = (y * target.shape[1] + x) * CHANNELS, 16, 256
            transpose_tiles(staged, (0, LANES8, 16), target, place, _TILES)


def motion_map(planes: np.ndarray) -> np.ndarray:
    """(rows, columns, 16) at half size, from a frame's planes followed by the earlier frame's.

    The columns are padded, with no meaning. A still scene gives 128 in the first three channels.
    """
    count, height, width = planes.shape
    size = height * width
    frames = scratch("motion frames", planes.size + 2 * width + LANES8, u8)
    frames[:width], frames[width + planes.size :] = 0, 0
    frames[width : width + planes.size] = planes.ravel()
    frames[width + planes.size : 2 * width + planes.size] = planes[-1, -1]
    differences = scratch("motion differences", 5 * size + LANES8, u8)
    _differences(frames, count // 2, size, width, differences)
    blocks = halve(differences[: 5 * size].reshape(5, height, width))
    rows, spare = blocks.shape[1], -blocks.shape[2] % LANES8
    target = np.empty((rows, blocks.shape[2] + spare, CHANNELS), u8)
    blocks = np.pad(blocks, ((0, 0), (_EDGE, _EDGE), (_EDGE, _EDGE + spare)), "edge")
    means = scratch("motion means", 8 * blocks[0].size, u8)
    means[_WIDER * blocks[0].size :] = 0
    staged = scratch("motion channels", CHANNELS * LANES8, u8)
    _rectangles(blocks.ravel(), blocks.shape[2], _RECTANGLES, means, staged, target)
    return target
