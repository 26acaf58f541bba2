"""Plain rectangles painted on RGB bytes. Boxes may reach beyond the picture."""

import math

import numpy as np

from eyespot._native.jit import In2, Out, Out2, Out3, f32, i64, inline, kernel, u8
from eyespot._native.simd import item, load, put, store

_RUN = 16
_RUN_BYTES = 3 * _RUN
_NEUTRAL = 128

_Edges = tuple[int, int, int, int]


@inline
def _dip(brush: Out[u8], red: int, green: int, blue: int) -> None:
    for x in range(_RUN):
        put(brush, 3 * x, u8(red))
        put(brush, 3 * x + 1, u8(green))
        put(brush, 3 * x + 2, u8(blue))


@inline
def _fill(pixels: Out3[u8], edges: _Edges, brush: Out[u8]) -> None:
    left, top, right, bottom = edges
    run, dot = load(brush, 0, _RUN_BYTES), load(brush, 0, 3)
    for y in range(top, bottom):
        row = y * pixels.shape[1]
        if right - left < _RUN:
            for x in range(left, right):
                store(pixels, 3 * (row + x), dot)
        else:
            for x in range(left, right, _RUN):
                store(pixels, 3 * (row + min(x, right - _RUN)), run)


@inline
def _touched(low: float, high: float, size: int) -> tuple[int, int]:
    """The pixels from `low` to `high`. An edge that is not a number is the picture's own."""
    first = math.floor(min(low, size)) if low > 0 else 0
    return first, max(math.ceil(max(high, 0)), first) if high < size else size


@inline
def _edges(pixels: Out3[u8], boxes: In2[f32], n: int) -> _Edges:
    left, right = _touched(boxes[n, 0], boxes[n, 2], pixels.shape[1])
    top, bottom = _touched(boxes[n, 1], boxes[n, 3], pixels.shape[0])
    return left, top, right, bottom


@kernel
def _outline(
    pixels: Out3[u8], boxes: In2[f32], colours: In2[u8], width: int, brush: Out[u8]
) -> None:
    for n in range(len(boxes) - 1, -1, -1):
        if math.isfinite(boxes[n, 0] + boxes[n, 1] + boxes[n, 2] + boxes[n, 3]):
            left, top, right, bottom = _edges(pixels, boxes, n)
            _dip(brush, colours[n, 0], colours[n, 1], colours[n, 2])
            _fill(pixels, (left, top, right, min(top + width, bottom)), brush)
            _fill(pixels, (left, max(bottom - width, top), right, bottom), brush)
            _fill(pixels, (left, top, min(left + width, right), bottom), brush)
            _fill(pixels, (max(right - width, left), top, right, bottom), brush)


@inline
def _add_if_free(pixels: Out3[u8], place: int, sums: Out2[i64], n: int) -> None:
    red, green = int(item(pixels, 3 * place)), int(item(pixels, 3 * place + 1))
    blue = int(item(pixels, 3 * place + 2))
    if red != _NEUTRAL or green != _NEUTRAL or blue != _NEUTRAL:
        sums[n, 0] += red
        sums[n, 1] += green
        sums[n, 2] += blue
        sums[n, 3] += 1


@inline
def _sum_rim(pixels: Out3[u8], edges: _Edges, sums: Out2[i64], n: int) -> None:
    """Red, green, blue and a count, of the pixels around a box that are not yet neutral."""
    height, width = pixels.shape[:2]
    left, top = max(edges[0] - 1, 0), max(edges[1] - 1, 0)
    right, bottom = min(edges[2], width - 1), min(edges[3], height - 1)
    for x in range(left, right + 1):
        _add_if_free(pixels, top * width + x, sums, n)
        _add_if_free(pixels, bottom * width + x, sums, n)
    for y in range(top, bottom + 1):
        _add_if_free(pixels, y * width + left, sums, n)
        _add_if_free(pixels, y * width + right, sums, n)


@kernel
def _cover(pixels: Out3[u8], boxes: In2[f32], sums: Out2[i64], brush: Out[u8]) -> None:
    _dip(brush, _NEUTRAL, _NEUTRAL, _NEUTRAL)
    for n in range(len(boxes)):
        _fill(pixels, _edges(pixels, boxes, n), brush)
    for n in range(len(boxes)):
        _sum_rim(pixels, _edges(pixels, boxes, n), sums, n)
    for n in range(len(boxes)):
        count = sums[n, 3]
        if count:
            _dip(brush, sums[n, 0] // count, sums[n, 1] // count, sums[n, 2] // count)
            _fill(pixels, _edges(pixels, boxes, n), brush)


def outline(pixels: np.ndarray, xyxy: np.ndarray, colours: np.ndarray, width: int) -> None:
    """Draw each box's edges inwards in its own colour, the first on top. NaN draws nothing."""
    _outline(pixels, np.rint(xyxy, dtype=f32, order="C"), colours, width, np.empty(_RUN_BYTES, u8))


def cover(pixels: np.ndarray, xyxy: np.ndarray) -> None:
    """Fill each box with the mean colour around it, in which no covered pixel has a share."""
    boxes = np.ascontiguousarray(xyxy, f32)
    _cover(pixels, boxes, np.zeros((len(boxes), 4), i64), np.empty(_RUN_BYTES, u8))
