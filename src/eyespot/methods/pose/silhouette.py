"""How well poses drawn as rectangles match a foreground mask."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, In3, Out, f32, inline, kernel, u8
from eyespot._native.simd import load, store

SIDE = 96
"""Masks are this many pixels square."""

_LANES = 16


def overlaps(mask: np.ndarray, ends: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """(N,) the IoU of a mask of shares in 0..1 with each of (N, limbs, 2, 2) sets of limbs.

    A limb is a rectangle of its width, with soft edges, that reaches a little past both ends.
    """
    result, (settled, canvas) = np.empty(len(ends), f32), np.zeros((2, SIDE * SIDE), f32)
    limbs = np.ascontiguousarray(ends, f32).reshape(len(ends), len(widths), 4)
    moving = (limbs != limbs[:1]).any((0, 2))
    shares = np.ascontiguousarray(mask, f32).reshape(SIDE, SIDE)
    _overlaps(
        shares, shares.sum(), limbs, widths.astype(f32), moving.view(u8), settled, canvas, result
    )
    return result


@inline
def _draw(mask: In2[f32], ends: In[f32], width: f32, canvas: Out[f32], sums: tuple) -> tuple:
    """Add a limb. `sums` are the area drawn, the part of it on the mask, and the rows touched."""
    drawn, shared, first, last = sums
    dx, dy = (ends[2] - ends[0]) / f32(2), (ends[3] - ends[1]) / f32(2)
    x, y = ends[0] + dx - f32(0.5), ends[1] + dy - f32(0.5)
    length, wide = max(np.sqrt(dx * dx + dy * dy), f32(1e-3)), width / f32(2) + f32(0.5)
    long, cos, sin = length + width / f32(8) + f32(0.5), dx / length, dy / length
    across, down = abs(cos) * long + abs(sin) * wide, abs(sin) * long + abs(cos) * wide
    top, bottom = max(int(y - down), 0), min(int(y + down) + 1, SIDE)
    for left in range(max(int(x - across), 0) & -_LANES, min(int(x + across) + 1, SIDE), _LANES):
        u = simd.iota(f32, _LANES) + (f32(left) - x)
        for row in range(top, bottom):
            v, at = f32(row) - y, row * SIDE + left
            depth = simd.minimum(long - abs(u * cos + v * sin), wide - abs(u * sin - v * cos))
            old, wanted = load(canvas, at, _LANES), load(mask, at, _LANES)
            new = simd.maximum(simd.minimum(depth, f32(1)), old)
            store(canvas, at, new)
            drawn += new - old
            shared += simd.minimum(new, wanted) - simd.minimum(old, wanted)
    return drawn, shared, min(first, top), max(last, bottom)


@kernel
def _overlaps(
    mask: In2[f32],
    area: f32,
    limbs: In3[f32],
    widths: In[f32],
    moving: In[u8],
    settled: Out[f32],
    canvas: Out[f32],
    result: Out[f32],
) -> None:
    """The limbs on which all poses agree are drawn once, in `settled`."""
    zero = simd.splat(f32(0), _LANES)
    common = zero, zero, SIDE, 0
    for limb in range(len(widths) if len(limbs) else 0):
        if not moving[limb]:
            common = _draw(mask, limbs[0, limb], widths[limb], settled, common)
    sums = common
    for pose in range(len(limbs)):
        for at in range(sums[2] * SIDE, sums[3] * SIDE, _LANES):
            store(canvas, at, load(settled, at, _LANES))
        sums = common[0], common[1], SIDE, 0
        for limb in range(len(widths)):
            if moving[limb]:
                sums = _draw(mask, limbs[pose, limb], widths[limb], canvas, sums)
        both = simd.total(sums[1])
        result[pose] = both / max(area + simd.total(sums[0]) - both, f32(1e-6))
