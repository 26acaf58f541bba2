"""Running small trees on many examples at once, with an example in each lane.

Node n of all the trees' nodes reads its vector of examples from `cells[at + offsets[n]]`.
"""

from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, i8, i32, inline, kernel, u8, u32
from eyespot._native.simd import LANES8, LANES32, Vector, convert, item, load, store, where
from eyespot._native.threads import scratch

GROUP = 4
"""Trees whose votes are added within a byte."""
_TILE = 16


class Heaps(NamedTuple):
    """Whole groups of trees that have `size` leaves each."""

    values: In[u32]
    """Each tree's thresholds and leaves, each byte four times over: that is quickest to spread."""
    size: int


def as_heaps(thresholds: np.ndarray, leaves: np.ndarray) -> Heaps:
    """The last group is filled with trees that vote 0."""
    values = np.pad(np.hstack([thresholds, leaves.view(u8)]), ((0, -len(leaves) % GROUP), (0, 0)))
    return Heaps(values.ravel().astype(u32) * u32(0x01010101), leaves.shape[1])


@inline
def _spread(heaps: Heaps, index: int) -> Vector:
    return simd.reinterpret(simd.splat(item(heaps.values, index), LANES32), u8)


@inline
def _above(cells: In[u8], at: int, offsets: In[i32], heaps: Heaps, tree: int, node: int) -> Vector:
    values = load(cells, at + item(offsets, tree + node), LANES8)
    return values > _spread(heaps, 2 * tree + node)


@inline
def _one(cells: In[u8], at: int, offsets: In[i32], heaps: Heaps, tree: int, node: int) -> Vector:
    left, right = _spread(heaps, 2 * (tree + node)), _spread(heaps, 2 * (tree + node) + 1)
    return where(_above(cells, at, offsets, heaps, tree, node), right, left)


@inline
def _two(cells: In[u8], at: int, offsets: In[i32], heaps: Heaps, tree: int, node: int) -> Vector:
    left = _one(cells, at, offsets, heaps, tree, 2 * node)
    right = _one(cells, at, offsets, heaps, tree, 2 * node + 1)
    return where(_above(cells, at, offsets, heaps, tree, node), right, left)


@inline
def _three(cells: In[u8], at: int, offsets: In[i32], heaps: Heaps, tree: int, node: int) -> Vector:
    left = _two(cells, at, offsets, heaps, tree, 2 * node)
    right = _two(cells, at, offsets, heaps, tree, 2 * node + 1)
    return where(_above(cells, at, offsets, heaps, tree, node), right, left)


@inline
def group_votes(cells: In[u8], at: int, offsets: In[i32], heaps: Heaps, group: int) -> Vector:
    """The sum of one group's votes. Every lane visits every node, which beats any branching."""
    total, size = simd.splat(u8(0), LANES8), heaps.size
    if size == 4:
        for n in range(GROUP):
            total += _two(cells, at, offsets, heaps, (group * GROUP + n) * 4, 1)
        return simd.reinterpret(total, i8)
    for n in range(GROUP):
        tree = (group * GROUP + n) * size
        if size == 2:
            total += _one(cells, at, offsets, heaps, tree, 1)
        elif size == 8:
            total += _three(cells, at, offsets, heaps, tree, 1)
        else:
            left = _three(cells, at, offsets, heaps, tree, 2)
            right = _three(cells, at, offsets, heaps, tree, 3)
            total += where(_above(cells, at, offsets, heaps, tree, 1), right, left)
    return simd.reinterpret(total, i8)


@kernel
def _add_votes(
    rows: In[u8],
    count: int,
    width: int,
    offsets: In[i32],
    heaps: Heaps,
    columns: Out[u8],
    sums: Out[i32],
) -> None:
    """Up to a vector's worth of rows are first turned into columns; other lanes mean nothing."""
    for row in range(0, count, _TILE):
        for x in range(0, width, _TILE):
            start, end = (row * width + x, width, 0), (x * LANES8 + row, LANES8, 0)
            simd.transpose_tiles(rows, start, columns, end, 1)
    total = simd.splat(i32(0), LANES8)
    for group in range(len(heaps.values) // (2 * heaps.size * GROUP)):
        total += convert(group_votes(columns, 0, offsets, heaps, group), i32)
    store(sums, 0, total)


def offsets_of(features: np.ndarray) -> np.ndarray:
    """What `sum_votes` needs of the (trees, nodes) features that the nodes read."""
    return np.pad(features * i32(LANES8), ((0, -len(features) % GROUP), (0, 0))).ravel()


def sum_votes(examples: np.ndarray, offsets: np.ndarray, heaps: Heaps) -> np.ndarray:
    """The sum of all leaves that each row of bytes reaches."""
    count, width = examples.shape
    rows, columns = scratch("tree examples", 2 * (width + _TILE) * LANES8, u8).reshape(2, -1)
    sums = np.empty(count + LANES8, i32)
    for start in range(0, count, LANES8):
        own = examples[start : start + LANES8]
        rows[: own.size] = own.ravel()
        _add_votes(rows, len(own), width, offsets, heaps, columns, sums[start:])
    return sums[:count]
