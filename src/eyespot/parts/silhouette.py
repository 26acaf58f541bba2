"""How well poses drawn as rectangles match a foreground mask."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, In3, Out, f32, kernel
from eyespot._native.simd import load, store

SIDE = 96
"""Masks are this many pixels square."""

_LANES = 16


def overlaps(mask: np.ndarray, ends: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """(N,) the IoU of a mask of shares in 0..1 with each of (N, limbs, 2, 2) sets of limbs.

    A limb is a rectangle of its width, with soft edges, that reaches a little past both ends.
    """
    result, canvas = np.empty(len(ends), f32), np.zeros(SIDE * SIDE, f32)
    limbs = np.ascontiguousarray(ends, f32).reshape(len(ends), -1, 4)
    _overlaps(
        mask.astype(f32).reshape(SIDE, SIDE), mask.sum(), limbs, widths.astype(f32), canvas, result
    )
    return result


@kernel
def _overlaps(
    mask: In2[f32], area: f32, limbs: In3[f32], widths: In[f32], canvas: Out[f32], result: Out[f32]
) -> None:
    zero, lanes = simd.splat(f32(0), _LANES), simd.iota(f32, _LANES)
    for pose in range(len(limbs)):
        drawn = shared = zero
        first, last = SIDE, 0
        for limb in range(len(widths)):
            x, y = limbs[pose, limb, 0], limbs[pose, limb, 1]
            dx, dy = (limbs[pose, limb, 2] - x) / f32(2), (limbs[pose, limb, 3] - y) / f32(2)
            x, y, length = x + dx - f32(0.5), y + dy - f32(0.5), max(np.hypot(dx, dy), f32(1e-3))
            wide = widths[limb] / f32(2) + f32(0.5)
            long, cos, sin = length + widths[limb] / f32(8) + f32(0.5), dx / length, dy / length
            across, down = abs(cos) * long + abs(sin) * wide, abs(sin) * long + abs(cos) * wide
            top, bottom = max(int(y - down), 0), min(int(y + down) + 1, SIDE)
            first, last = min(first, top), max(last, bottom)
            for left in range(
                max(int(x - across), 0) & -_LANES, min(int(x + across) + 1, SIDE), _LANES
            ):
                u = lanes + (f32(left) - x)
                for row in range(top, bottom):
                    v, at = f32(row) - y, row * SIDE + left
                    depth = simd.minimum(
                        long - abs(u * cos + v * sin), wide - abs(u * sin - v * cos)
                    )
                    old, wanted = load(canvas, at, _LANES), load(mask, at, _LANES)
                    new = simd.maximum(simd.minimum(depth, f32(1)), old)
                    store(canvas, at, new)
                    drawn += new - old
                    shared += simd.minimum(new, wanted) - simd.minimum(old, wanted)
        both = simd.total(shared)
        result[pose] = both / max(area + simd.total(drawn) - both, f32(1e-6))
        for at in range(first * SIDE, last * SIDE, _LANES):
            store(canvas, at, zero)
