"""SIFT-like descriptors of turned and scaled patches of one small picture, a patch to a lane."""

from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, f32, i32, inline, kernel, u8, u16, u32
from eyespot._native.simd import LANES32, Vector, convert, load, store
from eyespot._native.threads import scratch
from eyespot.ops.direction import turns

VALUES = 128
"""Per patch: 8 directions in each of 4 by 4 cells."""

GROUP = 16
"""Patches are described in whole groups of this many."""

MIRRORED = np.arange(VALUES).reshape(8, 4, 4)[(4 - np.arange(8)) % 8, :, ::-1].ravel()
"""The order in which a patch's values are those of its mirror image."""

_SAMPLES = 16
_RIM = _SAMPLES + 2
_LEVELS = 3
# Added to a patch's total gradient, so that the noise of a flat patch stays small.
_FLAT = 200.0


class Mipmap(NamedTuple):
    """A square picture at full, half and quarter size.

    Each entry holds the four bytes around one point, so one load serves a bilinear sample.
    """

    quads: In[u32]
    side: int


class PatchBuffers(NamedTuple):
    """Working memory for `describe_into`."""

    samples: Out[f32]
    gradients: Out[f32]


def make_work() -> PatchBuffers:
    """This thread's own."""
    memory = scratch("patches", (_RIM**2 + 2 * _SAMPLES**2) * LANES32, f32)
    return PatchBuffers(memory[: _RIM**2 * LANES32], memory[_RIM**2 * LANES32 :])


@inline
def _pair_sums(pixels: Out[u8], at: int) -> Vector:
    pairs = simd.reinterpret(load(pixels, at, 32), u16)
    return (pairs & 255) + (pairs >> 8)


@kernel
def _build(pixels: Out[u8], side: int, quads: Out[u32]) -> None:
    """`pixels` starts with the picture. A row's last vector spills into what is written later."""
    start = 0
    for level in range(_LEVELS):
        end = start + side * side
        for at in range(start, end, LANES32):
            quad = convert(load(pixels, at, LANES32), u32)
            quad |= convert(load(pixels, at + 1, LANES32), u32) << 8
            quad |= convert(load(pixels, at + side, LANES32), u32) << 16
            store(quads, at, quad | convert(load(pixels, at + side + 1, LANES32), u32) << 24)
        for y in range(side // 2 if level + 1 < _LEVELS else 0):
            for x in range(0, side // 2, 16):
                at = start + 2 * (y * side + x)
                sums = _pair_sums(pixels, at) + _pair_sums(pixels, at + side)
                store(pixels, end + y * (side // 2) + x, convert((sums + 2) >> 2, u8))
        start, side = end, side // 2


def mipmap(grey: np.ndarray) -> Mipmap:
    """Prepare a square of grey bytes, whose side is a multiple of 4 from 8 up."""
    side = len(grey)
    if grey.shape != (side, side) or side % 4 or side < 8:
        raise ValueError(f"cannot make a mipmap of shape {grey.shape}")
    pixels = np.zeros(grey.size * 4 // 3 + side + 2 * GROUP, u8)
    pixels[: grey.size] = grey.ravel()
    quads = np.empty(len(pixels), u32)
    _build(pixels, side, quads)
    return Mipmap(quads, side)


@inline
def _byte(quad: Vector, shift: int) -> Vector:
    return convert(convert(quad >> shift & 255, i32), f32)


@inline
def _sample(picture: Mipmap, centres: Vector, steps: Vector, samples: Out[f32]) -> None:
    """Fill the grid from the level whose pixels are nearest in size to the patch's step."""
    across, down = simd.take(steps, 0, 2, LANES32), simd.take(steps, 1, 2, LANES32)
    squared, area = across * across + down * down, picture.side**2
    half, quarter = squared > 2.25, squared > 9.0
    scale = simd.where(quarter, 0.25, simd.where(half, f32(0.5), 1.0))
    start = simd.where(quarter, area + area // 4, simd.where(half, i32(area), 0))
    side, last = convert(scale * picture.side, i32), scale * picture.side - 1.001
    across, down = across * scale, down * scale
    centre_x = simd.take(centres, 0, 2, LANES32) * scale - 0.5
    centre_y = simd.take(centres, 1, 2, LANES32) * scale - 0.5
    for row in range(_RIM):
        v = row - (_RIM - 1) / 2
        for column in range(_RIM):
            u = column - (_RIM - 1) / 2
            x = simd.minimum(simd.maximum(centre_x + across * u - down * v, 0.0), last)
            y = simd.minimum(simd.maximum(centre_y + down * u + across * v, 0.0), last)
            quad = simd.gather(picture.quads, start + convert(y, i32) * side + convert(x, i32))
            right, below = x - simd.floor(x), y - simd.floor(y)
            top = simd.fma(_byte(quad, 8) - _byte(quad, 0), right, _byte(quad, 0))
            bottom = simd.fma(_byte(quad, 24) - _byte(quad, 16), right, _byte(quad, 16))
            store(samples, (row * _RIM + column) * LANES32, simd.fma(bottom - top, below, top))


@inline
def _at(work: Out[f32], index: int) -> Vector:
    return load(work, index * LANES32, LANES32)


@inline
def _gradients(samples: Out[f32], gradients: Out[f32]) -> Vector:
    """Store each sample's strength and its direction in eighths of a turn; give the total."""
    total = simd.splat(f32(0), LANES32)
    for row in range(_SAMPLES):
        for column in range(_SAMPLES):
            at, to = (row + 1) * _RIM + column + 1, 2 * (row * _SAMPLES + column) * LANES32
            dx = _at(samples, at + 1) - _at(samples, at - 1)
            dy = _at(samples, at + _RIM) - _at(samples, at - _RIM)
            strength = simd.sqrt(dx * dx + dy * dy)
            store(gradients, to, strength)
            store(gradients, to + LANES32, turns(dx, dy) * 8.0)
            total += strength
    return total


@inline
def _share(gradients: Out[f32], sample: int, direction: int) -> Vector:
    apart = abs(_at(gradients, 2 * sample + 1) - direction)
    if direction == 0:
        apart = simd.minimum(apart, 8.0 - apart)
    return simd.maximum(1.0 - apart, 0.0) * _at(gradients, 2 * sample)


@inline
def _pool(work: Out[f32], first: int, step: int, cell: int) -> Vector:
    """One of four cells along a line of eight blocks, with weights 1, 3, 3, 1."""
    inner = _at(work, first + 2 * cell * step) + _at(work, first + (2 * cell + 1) * step)
    before, after = max(2 * cell - 1, 0), min(2 * cell + 2, 7)
    return simd.fma(inner, 3.0, _at(work, first + before * step) + _at(work, first + after * step))


@inline
def describe_into(
    picture: Mipmap, centres: In[f32], steps: In[f32], work: PatchBuffers, out: Out[f32]
) -> None:
    """`describe_patches` for kernels; `centres` and `steps` hold x and y in turn."""
    count, (samples, gradients) = len(centres) // 2, work
    for first in range(0, count, LANES32):
        middle = 2 * first + LANES32
        here = simd.join(load(centres, 2 * first, LANES32), load(centres, middle, LANES32))
        step = simd.join(load(steps, 2 * first, LANES32), load(steps, middle, LANES32))
        _sample(picture, here, step, samples)
        gain = 1.0 / ((_gradients(samples, gradients) + _FLAT) * 16.0)
        for direction in range(8):
            for block in range(64):
                at = (block >> 3) * 2 * _SAMPLES + (block & 7) * 2
                upper = _share(gradients, at, direction) + _share(gradients, at + 1, direction)
                at += _SAMPLES
                lower = _share(gradients, at, direction) + _share(gradients, at + 1, direction)
                store(samples, block * LANES32, upper + lower)
            for pair in range(32):
                store(samples, (64 + pair) * LANES32, _pool(samples, pair >> 2 << 3, 1, pair & 3))
            for cell in range(16):
                value = _pool(samples, 64 + (cell & 3), 4, cell >> 2)
                store(out, (direction * 16 + cell) * count + first, simd.sqrt(value * gain))


@kernel
def _describe(
    picture: Mipmap, centres: In[f32], steps: In[f32], work: PatchBuffers, out: Out[f32]
) -> None:
    describe_into(picture, centres, steps, work, out)


def describe_patches(picture: Mipmap, centres: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """(VALUES, N) float32, each column of length one at most; N is a multiple of `GROUP`.

    Points are complex numbers, x + iy, on pixel edges. A patch is 16 by 16 samples about its
    centre, and its step leads from a sample to the one on its right. The picture's edges repeat.
    """
    if centres.shape != steps.shape or len(centres) % GROUP:
        raise ValueError(f"cannot describe {centres.shape} centres with {steps.shape} steps")
    out = np.empty((VALUES, len(centres)), f32)
    centres, steps = (each.astype(np.complex64).view(f32) for each in (centres, steps))
    _describe(picture, centres, steps, make_work(), out.ravel())
    return out
