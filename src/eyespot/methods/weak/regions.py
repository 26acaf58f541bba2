"""A picture's regions of like colour, at every level of merging (Ward 1963)."""

from typing import NamedTuple

import numpy as np

from eyespot._native.jit import Out, Out2, f32, i32, inline, kernel
from eyespot.ops.union_find import find_root

_FIRST_LIMIT = 8.0
"""The first pass joins regions whose squared error then rises by less than this."""
_GROWTH = 1.7
"""The limit's factor from one pass to the next."""


class Regions(NamedTuple):
    """Each one's box, three mean values, pixels, and distance in colour to the one it joined."""

    boxes: np.ndarray
    colour: np.ndarray
    area: np.ndarray
    contrast: np.ndarray


class _Forest(NamedTuple):
    parent: Out[i32]
    colour: Out2[f32]
    """A region's three mean values, and its area."""
    box: Out2[i32]


@inline
def _note(regions: _Forest, own: int, contrast: f32, found: Out2[f32], count: int) -> int:
    if count == len(found):
        return count
    for edge in range(4):
        found[count, edge], found[count, 4 + edge] = (
            regions.box[own, edge],
            regions.colour[own, edge],
        )
    found[count, 8] = contrast
    return count + 1


@inline
def _join(regions: _Forest, a: int, b: int) -> None:
    colour, box = regions.colour, regions.box
    colour[a, 3] += colour[b, 3]
    share = colour[b, 3] / colour[a, 3]
    for n in range(3):
        colour[a, n] += share * (colour[b, n] - colour[a, n])
    for n in range(2):
        box[a, n], box[a, n + 2] = min(box[a, n], box[b, n]), max(box[a, n + 2], box[b, n + 2])
    regions.parent[b] = a


@kernel
def _merge(regions: _Forest, pairs: Out2[i32], least: float, found: Out2[f32]) -> int:
    """Each pass joins the neighbours that cost less than a limit, which then rises."""
    colour, limit, left, count = regions.colour, _FIRST_LIMIT, len(pairs), 0
    while left:
        kept = 0
        for n in range(left):
            a, b = find_root(regions.parent, pairs[n, 0]), find_root(regions.parent, pairs[n, 1])
            if a == b or (kept and pairs[kept - 1, 0] == a and pairs[kept - 1, 1] == b):
                continue
            apart = f32(0)
            for value in range(3):
                apart += (colour[a, value] - colour[b, value]) ** 2
            if apart * colour[a, 3] * colour[b, 3] > limit * (colour[a, 3] + colour[b, 3]):
                pairs[kept, 0], pairs[kept, 1] = a, b
                kept += 1
                continue
            if colour[a, 3] < colour[b, 3]:
                a, b = b, a
            if colour[b, 3] >= least:
                count = _note(regions, b, apart, found, count)
            if colour[a, 3] >= least and 6 * colour[b, 3] > colour[a, 3]:
                count = _note(regions, a, apart, found, count)
            _join(regions, a, b)
        left, limit = kept, limit * _GROWTH
    return count


def find_regions(planes: np.ndarray, least: int) -> Regions:
    """The regions of `least` pixels or more, in (3, height, width) values of about 0..255."""
    _, height, width = planes.shape
    pixel = np.arange(height * width, dtype=i32).reshape(height, width)
    right, below = (np.pad(pixel, (0, 1), "edge")[y:, x:] for y, x in ((0, 1), (1, 0)))
    pairs = np.stack([pixel, right[:height], pixel, below[:, :width]], -1).reshape(-1, 2)
    colour = np.ones((pixel.size, 4), f32)
    colour[:, :3] = planes.reshape(3, -1).T
    y, x = np.divmod(pixel.ravel(), i32(width))
    regions = _Forest(pixel.ravel(), colour, np.stack([x, y, x + 1, y + 1], 1))
    found = np.empty((pixel.size, 9), f32)
    found = found[: _merge(regions, pairs, float(least), found)]
    return Regions(found[:, :4], found[:, 4:7], found[:, 7], np.sqrt(found[:, 8]))
