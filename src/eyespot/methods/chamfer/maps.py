"""How near each pixel lies to an edge of each orientation, beyond what is usual around it."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In2, In3, Out3, f32, kernel, u8
from eyespot._native.simd import item, load, store
from eyespot._native.threads import scratch
from eyespot.ops.blur import gaussian_blur
from eyespot.ops.direction import turns
from eyespot.ops.octaves import double, halve

ORIENTATIONS = 8

REACH = 4
"""Distances are cut here, in pixels."""

NEUTRAL = 32
"""A map's value where edges are as near as usual. Four values of a map add within a byte."""

TILE = 32
"""The maps are padded so that positions can be scanned in squares of this side."""

_COARSE_REACH = 2.5


class Maps(NamedTuple):
    """(orientations, rows, columns) bytes for `width` by `height` pixels, with a margin.

    They lie in this thread's buffer, and are valid until it makes the next of the same step.
    """

    planes: In3[u8]
    width: int
    height: int
    margin: int


def nearness_maps(
    edges: np.ndarray, width: int, height: int, step: int, radius: int, count: int
) -> Maps:
    """The maps of `count` orientations, with one value per `step` pixels of the edges' picture.

    The local mean is taken off, so a template gains nothing from lying on dense clutter.
    """
    width, height, margin = (
        -(-width // step),
        -(-height // step),
        (radius // step + 2 * REACH) // 2 * 2,
    )
    rows, columns = (-(-(side + 2 * margin) // 8) * 8 for side in (height, width + 2 * TILE))
    planes = nearness(edges, step, margin, (count, rows, columns))
    usual = halve(halve(halve(planes)))
    usual = gaussian_blur(usual.reshape(-1, usual.shape[2]), 1.2).reshape(usual.shape)
    # The mean changes slowly, so one value serves 4 by 4 bytes. No byte carries into the next.
    squares = planes.view(np.uint32).reshape(count, rows // 4, 4, -1)
    squares += double(NEUTRAL - usual)[:, :, None] * np.uint32(0x01010101)
    return Maps(planes, width, height, margin)


def nearness(edges: np.ndarray, step: int, margin: int, shape: tuple[int, int, int]) -> np.ndarray:
    """The distance transform as bytes: 31 on an edge, falling to 0 within `REACH`.

    An edge counts for its two nearest orientations. With edges so few and the reach so short,
    stamping a cone on each is many times as fast as `ops.distance_transform`, for the same values.
    """
    planes = scratch(f"nearness {step}", math.prod(shape), u8).reshape(shape)
    planes.fill(0)
    _stamp(edges, 1 / step, margin, _cone(REACH if step == 1 else _COARSE_REACH), planes)
    return planes


def phases_of(maps: Maps) -> Maps:
    """The same values at half the size, with each plane split in four by even and odd y and x."""
    count, rows, _ = maps.planes.shape
    planes = scratch("nearness phases", maps.planes.size, u8).reshape(4 * count, rows // 2, -1)
    _split(maps.planes, planes)
    return Maps(planes, -(-maps.width // 2), -(-maps.height // 2), maps.margin // 2)


@cache
def _cone(reach: float) -> np.ndarray:
    """Rows of 8 bytes, with the top in the middle row and in column `REACH - 1`."""
    radii = np.hypot(*np.mgrid[1 - math.ceil(reach) : math.ceil(reach), 1 - REACH : REACH + 1])
    return np.asarray(np.rint((1 - radii / reach).clip(0) * (NEUTRAL - 1)), u8)


@kernel
def _stamp(edges: In2[f32], scale: float, margin: int, cone: In2[u8], planes: Out3[u8]) -> None:
    """The number of planes is a power of two."""
    count, rows, columns = planes.shape
    for n in range(0, edges.size, 5):
        x = int(item(edges, n) * scale) + margin + 1 - REACH
        y = int(item(edges, n + 1) * scale) + margin - len(cone) // 2
        below = int(simd.lane(turns(load(edges, n + 2, 1), load(edges, n + 3, 1)), 0) * 2 * count)
        for orientation in range(below, below + min(count, 2)):
            at = ((orientation & (count - 1)) * rows + y) * columns + x
            for row in range(0, cone.size, 8):
                store(planes, at, simd.maximum(load(planes, at, 8), load(cone, row, 8)))
                at += columns


@kernel
def _split(planes: In3[u8], phases: Out3[u8]) -> None:
    _, rows, columns = phases.shape
    for line in range(len(planes) * 2 * rows):
        plane, y = divmod(line, 2 * rows)
        even = ((4 * plane + 2 * (y & 1)) * rows + (y >> 1)) * columns
        for block in range(0, columns, TILE):
            x = min(block, columns - TILE)
            pairs = load(planes, 2 * (line * columns + x), 64)
            store(phases, even + x, simd.take(pairs, 0, 2, TILE))
            store(phases, even + rows * columns + x, simd.take(pairs, 1, 2, TILE))
