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

# Planes of mean differences: in place and shifted, over 4 pixels; in place over 8 and 16; none.
_STILL, _LEFT, _RIGHT, _UP, _DOWN, _WIDER, _WIDEST, _NONE, _PLANES = range(9)
GROUPS: dict[str, list[tuple[int, ...]]] = {
    "amount of motion": [(plane, 0, 0, _NONE, 0, 0) for plane in (_STILL, _WIDER, _WIDEST)],
    "its direction": [
        *((_STILL, 0, 0, plane, 0, 0) for plane in (_LEFT, _RIGHT, _UP, _DOWN)),
        (_LEFT, 0, 0, _RIGHT, 0, 0),
        (_UP, 0, 0, _DOWN, 0, 0),
    ],
    "its edges": [
        *((_STILL, -x, -y, _STILL, x, y) for x, y in ((1, 0), (0, 1))),
        *((_WIDER, -x, -y, _WIDER, x, y) for x, y in ((2, 0), (0, 2))),
        (_WIDEST, -4, 0, _WIDEST, 4, 0),
        (_STILL, 0, 0, _WIDER, 0, 0),
        (_WIDER, 0, 0, _WIDEST, 0, 0),
    ],
}
"""The channels in order. Each is one rectangle less another, both given by plane, x and y."""
_RECTANGLES = np.concatenate(list(GROUPS.values()), dtype=i64)


@kernel
def _differences(frames: In[u8], colours: int, size: int, gap: int, target: Out[u8]) -> None:
    """The largest of any colour, doubled, between the first frame and what lies `gap` further."""
    for x in range(0, size, LANES8):
        most = simd.splat(u8(0), LANES8)
        for at in range(x, x + colours * size, size):
            now, before = load(frames, at, LANES8), load(frames, at + gap, LANES8)
            most = simd.maximum(simd.maximum(now, before) - simd.minimum(now, before), most)
        store(target, x, simd.add_saturated(most, most))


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
    size, rise = len(means) // _PLANES, gap * width
    for at in range(rise + gap, size - rise - gap - LANES8, LANES8):
        above, below = (
            _across(source, start + at - rise, gap),
            _across(source, start + at + rise, gap),
        )
        store(means, plane * size + at, _tent(above, _across(source, start + at, gap), below))


@kernel
def _rectangles(
    blocks: In[u8],
    width: int,
    pairs: In2[i64],
    means: Out[u8],
    staged: Out[u8],
    target: Out3[u8],
) -> None:
    size = len(means) // _PLANES
    for plane in range(len(blocks) // size):
        _widen(blocks, plane * size, means, plane, 1, width)
    for plane, finer, gap in ((_WIDER, _STILL, 2), (_WIDEST, _WIDER, 4)):
        _widen(means, finer * size, means, plane, gap, width)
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
    """(rows, columns, 16) at half size, from the planes of a frame and of the one before.

    The columns are padded, with no meaning. An amount of 128 is no difference.
    """
    count, height, width = planes.shape
    size, colours = height * width, count // 2
    # A shift reads up to a row beyond the planes, and then a vector.
    frames = scratch("motion frames", planes.size + width + LANES8, u8)
    frames[: planes.size], frames[planes.size + width :] = planes.ravel(), 0
    frames[planes.size : planes.size + width] = planes[-1, -1]
    shifts = 0, 1, -1, width, -width
    differences = scratch("motion differences", len(shifts) * size + LANES8, u8)
    for n, shift in enumerate(shifts):
        _differences(frames, colours, size, colours * size + shift, differences[n * size :])
    blocks = halve(differences[: len(shifts) * size].reshape(-1, height, width))
    rows, spare = blocks.shape[1], -blocks.shape[2] % LANES8
    target = np.empty((rows, blocks.shape[2] + spare, CHANNELS), u8)
    blocks = np.pad(blocks, ((0, 0), (_EDGE, _EDGE), (_EDGE, _EDGE + spare)), "edge")
    means = scratch("motion means", _PLANES * blocks[0].size, u8)
    means[_WIDER * blocks[0].size :] = 0
    staged = scratch("motion channels", CHANNELS * LANES8, u8)
    _rectangles(blocks.ravel(), blocks.shape[2], _RECTANGLES, means, staged, target)
    return target
