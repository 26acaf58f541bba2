"""Correlation of byte filters with a map of 32 bytes a cell, at four times the rate of floats.

A map is (rows, columns, 32) uint8 with values under 128. Sums are whole numbers, so every processor
gives the same scores. Work goes by tiles of `TILE_ROWS` by `TILE_COLUMNS` places.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In2, In3, Out, Out3, f32, i8, i32, i64, inline, kernel, u8
from eyespot._native.simd import LANES8, LANES32, Vector, add_quads, load

DEPTH = 32
TILE_ROWS, TILE_COLUMNS = 8, LANES8 // DEPTH
TILE = TILE_ROWS * TILE_COLUMNS


class Bank(NamedTuple):
    """Filters rounded to bytes.

    Attributes:
        weights: each filter column by column, and each cell once for every column of a tile.
        layout: (filters, 3) where its weights start, its height and its width.
        units: what one step of its weights is worth.
    """

    weights: In[i8]
    layout: In2[i64]
    units: In[f32]


def make_bank(filters: Sequence[np.ndarray]) -> Bank:
    """From filters of shape (height, width, 32)."""
    units = np.array([max(np.abs(each).max(), 1e-20) / 127 for each in filters], f32)
    rounded = [
        np.tile(np.rint(each / unit).astype(i8).transpose(1, 0, 2), TILE_COLUMNS).ravel()
        for each, unit in zip(filters, units, strict=True)
    ]
    starts = np.cumsum([0, *map(len, rounded)])
    layout = np.column_stack([starts[:-1], [each.shape[:2] for each in filters]]).astype(i64)
    return Bank(np.concatenate(rounded), layout, units)


def correlate(
    cells: np.ndarray, bank: Bank, first: int = 0, count: int | None = None
) -> np.ndarray:
    """(count, places down, places across) scores of filters of one shape, from `first` on."""
    layout = bank.layout[first:][:count]
    rows, columns = np.subtract(cells.shape[:2], layout[0, 1:] - 1).clip(0).tolist()
    short = max(TILE_ROWS - rows, 0), max(TILE_COLUMNS - columns, 0)
    scores = np.empty((len(layout), rows + short[0], columns + short[1]), f32)
    if rows and columns:
        padded = np.pad(cells, ((0, short[0]), (0, short[1]), (0, 0))) if any(short) else cells
        _correlate(padded, bank, first, np.empty(TILE, f32), scores)
    return np.ascontiguousarray(scores[:, :rows, :columns])


@inline
def _add_cell(
    sums: tuple, cells: In3[u8], at: int, stride: int, row: int, weights: Vector
) -> tuple:
    return (
        add_quads(sums[0], load(cells, at + stride * row, LANES8), weights),
        add_quads(sums[1], load(cells, at + stride * (row + 1), LANES8), weights),
        add_quads(sums[2], load(cells, at + stride * (row + 2), LANES8), weights),
        add_quads(sums[3], load(cells, at + stride * (row + 3), LANES8), weights),
        add_quads(sums[4], load(cells, at + stride * (row + 4), LANES8), weights),
        add_quads(sums[5], load(cells, at + stride * (row + 5), LANES8), weights),
        add_quads(sums[6], load(cells, at + stride * (row + 6), LANES8), weights),
        add_quads(sums[7], load(cells, at + stride * (row + 7), LANES8), weights),
    )


@inline
def add_neighbours(a: Vector, b: Vector) -> Vector:
    """The sums of adjacent 32-bit lanes, first those of `a` and then those of `b`."""
    both = simd.join(a, b)
    return simd.take(both, 0, 2, LANES32) + simd.take(both, 1, 2, LANES32)


@inline
def tile_scores(cells: In3[u8], bank: Bank, which: int, x: int, y: int) -> Vector:
    """One filter's scores, row by row, on the tile at `x`, `y`. All must lie inside the map."""
    next_weights, height = simd.item(bank.layout, 3 * which), simd.item(bank.layout, 3 * which + 1)
    stride, zero = cells.shape[1] * DEPTH, simd.splat(i32(0), LANES32)
    sums = (zero, zero, zero, zero, zero, zero, zero, zero)
    for column in range(x, x + simd.item(bank.layout, 3 * which + 2)):
        at, left = y * stride + column * DEPTH, height
        # Three rows of the filter at a time share most of their loads.
        while left >= 3:
            for row in range(3):
                weights = load(bank.weights, next_weights + row * LANES8, LANES8)
                sums = _add_cell(sums, cells, at, stride, row, weights)
            at, left, next_weights = at + 3 * stride, left - 3, next_weights + 3 * LANES8
        if left == 2:
            for row in range(2):
                weights = load(bank.weights, next_weights + row * LANES8, LANES8)
                sums = _add_cell(sums, cells, at, stride, row, weights)
        elif left == 1:
            sums = _add_cell(sums, cells, at, stride, 0, load(bank.weights, next_weights, LANES8))
        next_weights += left * LANES8
    upper = add_neighbours(add_neighbours(sums[0], sums[1]), add_neighbours(sums[2], sums[3]))
    lower = add_neighbours(add_neighbours(sums[4], sums[5]), add_neighbours(sums[6], sums[7]))
    return simd.convert(add_neighbours(upper, lower), f32) * simd.item(bank.units, which)


@inline
def single_score(cells: In3[u8], bank: Bank, which: int, x: int, y: int) -> f32:
    """One filter's score at one place."""
    next_weights, height = simd.item(bank.layout, 3 * which), simd.item(bank.layout, 3 * which + 1)
    sums = simd.splat(i32(0), 8)
    for column in range(x, x + simd.item(bank.layout, 3 * which + 2)):
        part = simd.splat(i32(0), 8)
        for row in range(y, y + height):
            cell = load(cells, (row * cells.shape[1] + column) * DEPTH, DEPTH)
            part = add_quads(part, cell, load(bank.weights, next_weights, DEPTH))
            next_weights += LANES8
        sums += part
    return f32(simd.total(sums)) * simd.item(bank.units, which)


@kernel
def _correlate(cells: In3[u8], bank: Bank, first: int, spare: Out[f32], scores: Out3[f32]) -> None:
    count, rows, columns = scores.shape
    for top in range(0, rows, TILE_ROWS):
        y = min(top, rows - TILE_ROWS)
        for which in range(count):
            for left in range(0, columns, TILE_COLUMNS):
                x = min(left, columns - TILE_COLUMNS)
                tile = tile_scores(cells, bank, first + which, x, y)
                simd.store(spare, 0, tile)
                for row in range(TILE_ROWS):
                    at = (which * rows + y + row) * columns + x
                    simd.store(scores, at, load(spare, row * TILE_COLUMNS, TILE_COLUMNS))
