"""What surrounds a pixel of a colour class: how much of the class, and how rough or shaded it is.

Skin is smooth from pixel to pixel but shaded from cell to cell. Wood, hair and cloth of its
colour are rough, and painted walls are flat.
"""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In2, Out3, f32, i32, inline, kernel, u8
from eyespot._native.simd import Vector, convert, load, store
from eyespot.ops.blur import gaussian_blur
from eyespot.ops.grey import to_grey

CELL = 4
_SIGMAS = (1.0, 4.0, 12.0)
COUNT = 4 * len(_SIGMAS)

_BLOCK = 16
_DARK = 20.0
_SCARCE = 0.02


@inline
def _levels(grey: In2[u8], at: int) -> Vector:
    return convert(convert(load(grey, at, _BLOCK), i32), f32)


@inline
def _cell_means(sums: Vector) -> Vector:
    pairs = simd.take(sums, 0, 2, 8) + simd.take(sums, 1, 2, 8)
    return (simd.take(pairs, 0, 2, 4) + simd.take(pairs, 1, 2, 4)) * (1 / CELL**2)


@kernel
def _pool(grey: In2[u8], chance: In2[f32], cells: Out3[f32]) -> None:
    """Each cell's mean grey, probability, roughness, and roughness times probability."""
    rows, columns, stride = cells.shape[1], cells.shape[2], grey.shape[1]
    for row in range(rows):
        for column in range(0, columns, 4):
            light = share = rough = both = simd.splat(f32(0), _BLOCK)
            for y in range(row * CELL, (row + 1) * CELL):
                at = (y + 1) * stride + column * CELL + 1
                level, here = _levels(grey, at), load(chance, (y * columns + column) * CELL, _BLOCK)
                slope = abs(_levels(grey, at + 1) - _levels(grey, at - 1))
                slope += abs(_levels(grey, at + stride) - _levels(grey, at - stride))
                slope = simd.sqrt(slope / (level + _DARK))
                light, share = light + level, share + here
                rough, both = rough + slope, both + slope * here
            to = row * columns + column
            store(cells, to, _cell_means(light))
            store(cells, to + rows * columns, _cell_means(share))
            store(cells, to + 2 * rows * columns, _cell_means(rough))
            store(cells, to + 3 * rows * columns, _cell_means(both))


def describe_neighbourhood(rgb: np.ndarray, probability: np.ndarray) -> list[np.ndarray]:
    """`COUNT` maps with a value per cell, from the picture and its pixels' probabilities."""
    height, width = probability.shape
    below, beside = -height % CELL, -width % _BLOCK
    grey = np.pad(to_grey(rgb), ((1, below + 1), (1, beside + 1)), "edge")
    if below or beside:
        probability = np.pad(probability, ((0, below), (0, beside)), "edge")
    cells = np.empty((4, (height + below) // CELL, (width + beside) // CELL), f32)
    _pool(grey, probability, cells)
    light, share, rough, class_rough = cells[..., : -(-width // CELL)]
    rim = np.pad(light, 1, "edge")
    slope = abs(rim[1:-1, 2:] - rim[1:-1, :-2]) + abs(rim[2:, 1:-1] - rim[:-2, 1:-1])
    class_shading = np.sqrt(slope / (light + _DARK)) * share
    maps = []
    for sigma in _SIGMAS:
        near = gaussian_blur(share, sigma)
        maps += [near, gaussian_blur(rough, sigma)]
        maps += [gaussian_blur(m, sigma) / (near + _SCARCE) for m in (class_rough, class_shading)]
    return maps
