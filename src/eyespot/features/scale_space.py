"""A picture at ever greater blur, and the blobs in it: extrema of the difference of Gaussians."""

import math
from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out2, f32, i16, i64, inline, kernel, u16
from eyespot._native.simd import LANES16, Vector, item, load, put, store
from eyespot._native.threads import parallel_map, scratch
from eyespot.ops.blur import FRACTION_BITS, blur_fixed, blurred_fixed, padded
from eyespot.ops.resize import resize, shrink

STEPS = 3
"""Levels from one doubling of the blur to the next."""

SIGMA = 1.6
"""The blur of an octave's first level, in its own pixels."""

_LEVELS = STEPS + 3
_INCREMENTS = tuple(np.sqrt(np.diff((SIGMA * 2 ** (np.arange(_LEVELS) / STEPS)) ** 2)).tolist())
_CAMERA_BLUR = 0.5
_BORDER = 4
_STRIP_ROWS = 256
_SMALLEST_SIDE = 2 * _BORDER + 4
_LONGEST_RIDGE = 10.0
_WHITE = 255 << FRACTION_BITS


class ScaleSpace(NamedTuple):
    """Fixed-point levels in this thread's buffer, valid until the thread builds the next.

    Attributes:
        pixels: every level of every octave, end to end.
        octaves: rows of first index, width, height and row length.
        zoom_x, zoom_y: pixels of the first octave per pixel of the picture.
    """

    pixels: In[u16]
    octaves: In2[i64]
    zoom_x: float
    zoom_y: float


def build_scale_space(grey: np.ndarray, zoom: float) -> ScaleSpace:
    """Resize by `zoom`, then blur and halve until almost nothing is left."""
    width, height = (max(round(side * zoom), 1) for side in grey.shape[::-1])
    zoom_x, zoom_y = width / grey.shape[1], height / grey.shape[0]
    if (height, width) != grey.shape:
        grey = (resize if zoom > 0.7 else shrink)(grey, width, height)
    rows: list[tuple[int, int, int, int]] = []
    end = 0
    while min(width, height) >= _SMALLEST_SIDE:
        rows.append((end, width, height, padded(width)))
        end += _LEVELS * height * padded(width)
        width, height = (width + 1) // 2, (height + 1) // 2
    pixels = scratch("scale space", end + 2 * LANES16, u16)
    finer = None
    for start, width, height, stride in rows:
        levels = pixels[start : start + _LEVELS * height * stride].reshape(_LEVELS, height, stride)
        if finer is None:
            blurred_fixed(grey, math.sqrt(SIGMA**2 - (_CAMERA_BLUR * max(zoom, 1)) ** 2), levels[0])
        else:
            _halve(finer, width, levels[0])
        for level, increment in enumerate(_INCREMENTS):
            blur_fixed(levels[level], levels[level + 1], width, increment)
        finer = levels[STEPS]
    return ScaleSpace(pixels, np.array(rows, i64).reshape(-1, 4), zoom_x, zoom_y)


def find_blobs(space: ScaleSpace, contrast: float) -> np.ndarray:
    """(N, 4) x, y and sigma in the picture's pixels, and strength as a share of white."""

    def in_strip(octave: int, top: int) -> np.ndarray:
        found = np.empty((space.octaves[octave, 1] * _STRIP_ROWS // 256 + 64, 4), f32)
        while (count := _extrema(space, octave, top, contrast * _WHITE, found)) > len(found):
            found = np.empty((count, 4), f32)
        return found[:count]

    strips = [
        (octave, top)
        for octave, height in enumerate(space.octaves[:, 2].tolist())
        for top in range(_BORDER, height - _BORDER, _STRIP_ROWS)
    ]
    groups = parallel_map(lambda strip: in_strip(*strip), strips)
    blobs = np.concatenate([np.empty((0, 4), f32), *groups])
    # Two peaks may walk to one summit.
    return blobs[np.unique(blobs.view(i64)[:, 0], return_index=True)[1]]


@inline
def nearest_level(space: ScaleSpace, sigma: float) -> tuple[int, int]:
    """The octave, and the first index of its level, with the blur nearest `sigma` pixels."""
    step = max(int(STEPS * math.log2(sigma * space.zoom_x / SIGMA) + 0.5), 0)
    octave = min(max(step - 1, 0) // STEPS, len(space.octaves) - 1)
    level = min(step - octave * STEPS, _LEVELS - 1)
    size = space.octaves[octave, 2] * space.octaves[octave, 3]
    return octave, space.octaves[octave, 0] + level * size


@inline
def locate(space: ScaleSpace, octave: int, start: int, x: Vector, y: Vector) -> tuple:
    """For points of the picture, the index of the pixel above and left, and both fractions."""
    shrinkage = 1.0 / (1 << octave)
    x = simd.fma(x, space.zoom_x * shrinkage, -0.5 * shrinkage)
    y = simd.fma(y, space.zoom_y * shrinkage, -0.5 * shrinkage)
    x = simd.minimum(simd.maximum(x, 0.0), space.octaves[octave, 1] - 1.01)
    y = simd.minimum(simd.maximum(y, 0.0), space.octaves[octave, 2] - 1.01)
    column, row = simd.convert(x, np.int32), simd.convert(y, np.int32)
    index = row * space.octaves[octave, 3] + column + start
    return index, x - simd.convert(column, f32), y - simd.convert(row, f32)


@kernel
def _halve(source: In2[u16], width: int, target: Out2[u16]) -> None:
    for y in range(len(target)):
        for x in range(0, width, 16):
            pairs = load(source, 2 * (y * source.shape[1] + x), 32)
            store(target, y * target.shape[1] + x, simd.take(pairs, 0, 2, 16))


@inline
def _differences(pixels: In[u16], at: int, size: int) -> Vector:
    return simd.reinterpret(load(pixels, at + size, LANES16) - load(pixels, at, LANES16), i16)


@inline
def _difference(pixels: In[u16], at: int, size: int) -> float:
    return float(i64(item(pixels, at + size)) - i64(item(pixels, at)))


@inline
def _peaks(pixels: In[u16], at: int, stride: int, size: int, floor: int) -> int:
    """A bit for each lane that beats its 26 neighbours. Of equal ones, the first wins."""
    centre = _differences(pixels, at, size)
    strong = abs(centre) > floor
    if not simd.bits(strong):
        return 0
    # Flipping the bits of negative lanes makes their minima into maxima.
    sign = centre >> 15
    centre ^= sign
    before = _differences(pixels, at - size, size) ^ sign
    after = _differences(pixels, at + size, size) ^ sign
    for offset in (1, stride):
        before = simd.maximum(before, _differences(pixels, at - offset, size) ^ sign)
        after = simd.maximum(after, _differences(pixels, at + offset, size) ^ sign)
    if not simd.bits(strong & (centre > before) & (centre >= after)):
        return 0
    for middle in (stride, size - stride, size, size + stride):
        for offset in (middle - 1, middle, middle + 1):
            before = simd.maximum(before, _differences(pixels, at - offset, size) ^ sign)
            after = simd.maximum(after, _differences(pixels, at + offset, size) ^ sign)
    return simd.bits(strong & (centre > before) & (centre >= after))


@inline
def _slope_and_bend(pixels: In[u16], at: int, step: int, size: int) -> tuple[float, float]:
    before, after = _difference(pixels, at - step, size), _difference(pixels, at + step, size)
    return 0.5 * (after - before), after + before - 2 * _difference(pixels, at, size)


@inline
def _twist(pixels: In[u16], at: int, a: int, b: int, size: int) -> float:
    same = _difference(pixels, at + a + b, size) + _difference(pixels, at - a - b, size)
    opposite = _difference(pixels, at + a - b, size) + _difference(pixels, at - a + b, size)
    return 0.25 * (same - opposite)


@inline
def _summit(pixels: In[u16], at: int, stride: int, size: int) -> tuple[float, float, float, float]:
    """The offset and height of a fitted quadratic's top; the height is 0 on a ridge."""
    gx, xx = _slope_and_bend(pixels, at, 1, size)
    gy, yy = _slope_and_bend(pixels, at, stride, size)
    gs, ss = _slope_and_bend(pixels, at, size, size)
    xy, xs = _twist(pixels, at, 1, stride, size), _twist(pixels, at, 1, size, size)
    ys = _twist(pixels, at, stride, size, size)
    a, b, c = yy * ss - ys * ys, xs * ys - xy * ss, xy * ys - xs * yy
    d, e, f = xx * ss - xs * xs, xy * xs - xx * ys, xx * yy - xy * xy
    inverse = -1.0 / (xx * a + xy * b + xs * c)
    dx, dy = inverse * (a * gx + b * gy + c * gs), inverse * (b * gx + d * gy + e * gs)
    ds = inverse * (c * gx + e * gy + f * gs)
    height = abs(_difference(pixels, at, size) + 0.5 * (gx * dx + gy * dy + gs * ds))
    rounded = (xx + yy) ** 2 * _LONGEST_RIDGE < (_LONGEST_RIDGE + 1) ** 2 * f
    return dx, dy, ds, height if rounded else 0.0


@inline
def _settle(space: ScaleSpace, octave: int, x: int, y: int, level: int) -> tuple:
    """Walk from a peak to the cell that holds its summit; the height is 0 if there is none."""
    start, width = space.octaves[octave, 0], space.octaves[octave, 1]
    height, stride = space.octaves[octave, 2], space.octaves[octave, 3]
    for _ in range(3):
        if min(x, y, width - 1 - x, height - 1 - y) < _BORDER:
            break
        at = start + (level * height + y) * stride + x
        dx, dy, ds, strength = _summit(space.pixels, at, stride, height * stride)
        if abs(dx) < 0.6 and abs(dy) < 0.6 and abs(ds) < 1.0:
            return x + dx, y + dy, level + ds, strength
        x, y = x + (dx >= 0.6) - (dx <= -0.6), y + (dy >= 0.6) - (dy <= -0.6)
        level = min(max(level + (ds >= 1.0) - (ds <= -1.0), 1), STEPS)
    return 0.0, 0.0, 0.0, 0.0


@kernel
def _extrema(space: ScaleSpace, octave: int, top: int, floor: float, found: Out2[f32]) -> int:
    """Counts every blob of a strip, and writes as many as fit."""
    start, width = space.octaves[octave, 0], space.octaves[octave, 1]
    height, stride = space.octaves[octave, 2], space.octaves[octave, 3]
    count, spacing = 0, 1 << octave
    for y in range(top, min(top + _STRIP_ROWS, height - _BORDER)):
        for level in range(1, STEPS + 1):
            for block in range(0, width - _BORDER, LANES16):
                at = start + (level * height + y) * stride + block
                peaks = _peaks(space.pixels, at, stride, height * stride, int(0.8 * floor))
                while peaks:
                    x = block + simd.lowest_bit(peaks)
                    peaks &= peaks - 1
                    u, v, step, strength = _settle(space, octave, x, y, level)
                    if strength > floor and count < len(found):
                        sigma = SIGMA * 2.0 ** (step / STEPS)
                        put(found, 4 * count, (u * spacing + 0.5) / space.zoom_x)
                        put(found, 4 * count + 1, (v * spacing + 0.5) / space.zoom_y)
                        put(found, 4 * count + 2, sigma * spacing / space.zoom_x)
                        put(found, 4 * count + 3, strength / _WHITE)
                    count += strength > floor
    return count
