"""A two-label random field over the pixel grid, solved by sweeps of belief propagation.

Neighbours pay for differing labels, the more so the more alike their colours (Boykov and Jolly
2001). With two labels a message is the sender's log-odds, clipped to the price of the link.
"""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In2, In3, Out2, f32, i16, i32, inline, kernel, u8
from eyespot._native.simd import Vector, convert, load, store
from eyespot.ops.grey import to_planes

MAX_SMOOTHNESS = 64.0

_UNIT = 32
_SUREST = 30.0
_BLOCK = 32
# Neighbours that differ by this many levels in any colour pay only a 32nd of the price.
_EDGE = 40
_ROUNDS = 2
_TURNED = tuple(lane % 8 * 8 + lane // 8 for lane in range(64))


@kernel
def _to_units(log_odds: In2[f32], belief: Out2[i16]) -> None:
    height, width = log_odds.shape
    vectors = width - width % 16
    for y in range(height):
        for x in range(0, vectors, 16):
            store(belief, y * belief.shape[1] + x, _units(load(log_odds, y * width + x, 16)))
        for x in range(vectors, width):
            store(belief, y * belief.shape[1] + x, _units(load(log_odds, y * width + x, 1)))


@inline
def _units(log_odds: Vector) -> Vector:
    bounded = simd.maximum(simd.minimum(log_odds, _SUREST), -_SUREST)
    return convert(convert(simd.rint(bounded * _UNIT), i32), i16)


@inline
def _price(planes: In3[u8], at: int, step: int, strength: int) -> Vector:
    contrast = simd.splat(u8(0), _BLOCK)
    for plane in range(3):
        start = plane * planes.shape[1] * planes.shape[2] + at
        here, there = load(planes, start, _BLOCK), load(planes, start + step, _BLOCK)
        contrast = simd.maximum(contrast, simd.maximum(here, there) - simd.minimum(here, there))
    alike = convert(simd.subtract_saturated(u8(_EDGE), contrast), i16)
    return simd.multiply_high(alike * alike * 20, 2 * strength) + (strength >> 5)


@kernel
def _link(planes: In3[u8], strength: int, down: Out2[i16], right: Out2[i16]) -> None:
    """The price of each pixel's links to the next row and column; `planes` has a spare row."""
    for at in range(0, down.size, _BLOCK):
        store(down, at, _price(planes, at, down.shape[1], strength))
        store(right, at, _price(planes, at, 1, strength))


@inline
def _pair(plane: In2[i16], at: int) -> Vector:
    return simd.join(load(plane, at, 8), load(plane, at + plane.shape[1], 8))


@kernel
def _turn(source: In2[i16], target: Out2[i16]) -> None:
    height, width = source.shape
    for y in range(0, height, 8):
        for x in range(0, width, 8):
            at, to = y * width + x, x * height + y
            upper = simd.join(_pair(source, at), _pair(source, at + 2 * width))
            lower = simd.join(_pair(source, at + 4 * width), _pair(source, at + 6 * width))
            tile = simd.shuffle(upper, lower, _TURNED)
            store(target, to, simd.take(tile, 0, 1, 8))
            store(target, to + height, simd.take(tile, 8, 1, 8))
            store(target, to + 2 * height, simd.take(tile, 16, 1, 8))
            store(target, to + 3 * height, simd.take(tile, 24, 1, 8))
            store(target, to + 4 * height, simd.take(tile, 32, 1, 8))
            store(target, to + 5 * height, simd.take(tile, 40, 1, 8))
            store(target, to + 6 * height, simd.take(tile, 48, 1, 8))
            store(target, to + 7 * height, simd.take(tile, 56, 1, 8))


@inline
def _clipped(belief: Vector, price: Vector) -> Vector:
    return simd.maximum(simd.minimum(belief, price), -price)


@kernel
def _sweep(belief: Out2[i16], prices: In2[i16], messages: Out2[i16]) -> None:
    """Replace the messages along the columns, in `messages` and within `belief`."""
    height, width = belief.shape
    for x in range(0, width, _BLOCK):
        message = simd.splat(i16(0), _BLOCK)
        for at in range(x, height * width, width):
            own = load(belief, at, _BLOCK) - load(messages, at, _BLOCK)
            store(belief, at, own)
            store(messages, at, message)
            message = _clipped(own + message, load(prices, at, _BLOCK))
        onward = simd.splat(i16(0), _BLOCK)
        for at in range((height - 1) * width + x, -1, -width):
            own, message = load(belief, at, _BLOCK), _clipped(onward, load(prices, at, _BLOCK))
            both = load(messages, at, _BLOCK) + message
            store(messages, at, both)
            store(belief, at, own + both)
            onward = own + message


def smooth_labels(log_odds: np.ndarray, rgb: np.ndarray, smoothness: float) -> np.ndarray:
    """Each pixel's log-odds once its neighbours have had their say; above zero is the class.

    `smoothness` is the price, in log-odds, of a boundary between two pixels of one colour.
    """
    height, width = log_odds.shape
    if rgb.shape != (height, width, 3) or not 0 <= smoothness <= MAX_SMOOTHNESS:
        raise ValueError(f"cannot smooth {log_odds.shape} by {smoothness} over {rgb.shape}")
    rows, columns = height + -height % _BLOCK, width + -width % _BLOCK
    planes = np.zeros((3, rows + 1, columns), u8)
    planes[:, :height, :width] = to_planes(rgb)
    work = np.zeros((7, rows, columns), i16)
    belief, down, right, vertical = work[:4]
    turned, across, horizontal = work[4:].reshape(3, columns, rows)
    _to_units(np.ascontiguousarray(log_odds, f32), belief)
    _link(planes, round(smoothness * _UNIT), down, right)
    down[height - 1 :] = right[:, width - 1 :] = 0
    _turn(right, across)
    for _ in range(_ROUNDS):
        _sweep(belief, down, vertical)
        _turn(belief, turned)
        _sweep(turned, across, horizontal)
        _turn(turned, belief)
    return belief[:height, :width] * np.float32(1 / _UNIT)
