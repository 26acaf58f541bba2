"""A linear SVM for part models, whose examples are a few blocks of bytes out of many.

A pose touches one filter of each part's several, so an example lists where its blocks' weights
start. A few real values, such as stretches and biases, come with the index of their weight.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, f32, f64, i32, i64, inline, kernel, u8
from eyespot._native.simd import Vector, fma, load
from eyespot.learn.svm import descend
from eyespot.ops.correlate_bytes import DEPTH


def make_examples(
    cells: np.ndarray, starts: ArrayLike, values: np.ndarray, indices: ArrayLike
) -> np.ndarray:
    """N examples, as one array of records.

    Args:
        cells: (N, bytes) their blocks, end to end; each is a whole number of 32-byte cells.
        starts: (N, blocks) where each block's weights start, or one row for all.
        values: (N, V) real features.
        indices: the place of each among the weights that follow the blocks', or one row for all.
    """
    given = {"cells": cells, "starts": starts, "values": values, "indices": indices}
    kinds = zip(given.items(), (u8, i32, f32, i32), strict=True)
    fields = [(name, kind, np.shape(column)[-1:]) for (name, column), kind in kinds]
    examples = np.empty(len(cells), fields)
    for name, column in given.items():
        examples[name] = column
    return examples


class _Examples(NamedTuple):
    """`cells` is the whole of each record, which spares a copy."""

    cells: In2[u8]
    starts: In2[i32]
    values: In2[f32]
    indices: In2[i32]


class BlockLayout(NamedTuple):
    """How bytes become features, and what limits the weights.

    Attributes:
        lengths: the bytes in each block of an example.
        signs: 1 or -1 for each block, so that an example can be the difference of two.
        block_weights: how many weights the blocks have in all.
        floors: the least value of each further weight.
        centre: 32 values taken from every cell. Without that, the descent is many times slower.
        unit: what one step of a byte is worth.
    """

    lengths: In[i64]
    signs: In[f32]
    block_weights: int
    floors: In[f32]
    centre: In[f32]
    unit: f32


class BlockFit(NamedTuple):
    """`filters` weigh raw bytes less the centre; support vectors have `duals` above zero."""

    filters: np.ndarray
    further: np.ndarray
    duals: np.ndarray
    margins: np.ndarray


def fit_blocks(
    records: np.ndarray,
    labels: np.ndarray,
    costs: np.ndarray,
    layout: BlockLayout,
    start: np.ndarray,
    rng: np.random.Generator,
    *,
    tolerance: float = 0.1,
    max_sweeps: int,
) -> BlockFit:
    """Minimise `|weights|² / 2 + sum(costs * hinge(labels * score))`, from the duals `start`."""
    columns = (np.ascontiguousarray(records[name]) for name in _Examples._fields[1:])
    examples = _Examples(records.view(u8).reshape(len(records), -1), *columns)
    weights = np.zeros(layout.block_weights + len(layout.floors), f32)
    duals, (norms, gradients) = np.minimum(start, costs), np.zeros((2, len(labels)))
    _begin(examples, layout, labels * duals, weights, norms)

    def sweep(order: np.ndarray) -> float:
        return _sweep(examples, layout, labels, costs, order, weights, norms, duals, gradients)

    descend(sweep, duals, gradients, costs, tolerance, max_sweeps, rng)
    filters, further = np.split(weights, [layout.block_weights])
    return BlockFit(filters * layout.unit, np.maximum(further, layout.floors), duals, gradients + 1)


@inline
def _cell(examples: _Examples, at: int, centre: Vector) -> Vector:
    return simd.convert(simd.convert(load(examples.cells, at, DEPTH), i32), f32) - centre


@inline
def _score(examples: _Examples, layout: BlockLayout, weights: Out[f32], row: int) -> float:
    centre, at = load(layout.centre, 0, DEPTH), row * examples.cells.shape[1]
    score = 0.0
    for block in range(len(layout.lengths)):
        start = examples.starts[row, block]
        total = other = simd.splat(f32(0), DEPTH)
        for weight in range(start, start + layout.lengths[block], DEPTH):
            # Two sums take turns, so that neither waits for its last addition.
            total, other = (
                other,
                fma(_cell(examples, at, centre), load(weights, weight, DEPTH), total),
            )
            at += DEPTH
        score += simd.total(total + other) * layout.unit * layout.signs[block]
    for n in range(examples.values.shape[1]):
        index = examples.indices[row, n]
        held = max(weights[layout.block_weights + index], layout.floors[index])
        score += examples.values[row, n] * held
    return score


@inline
def _add(examples: _Examples, layout: BlockLayout, weights: Out[f32], row: int, gain: f32) -> float:
    """Add a multiple of an example to the weights; returns the example's squared length."""
    centre, at = load(layout.centre, 0, DEPTH), row * examples.cells.shape[1]
    squares = simd.splat(f32(0), DEPTH)
    for block in range(len(layout.lengths)):
        start = examples.starts[row, block]
        for weight in range(start, start + layout.lengths[block], DEPTH):
            cell = _cell(examples, at, centre)
            simd.store(
                weights,
                weight,
                fma(cell, gain * layout.unit * layout.signs[block], load(weights, weight, DEPTH)),
            )
            squares = fma(cell, cell, squares)
            at += DEPTH
    norm = simd.total(squares) * layout.unit * layout.unit
    for n in range(examples.values.shape[1]):
        weights[layout.block_weights + examples.indices[row, n]] += gain * examples.values[row, n]
        norm += examples.values[row, n] * examples.values[row, n]
    return norm


@kernel
def _begin(
    examples: _Examples, layout: BlockLayout, gains: In[f64], weights: Out[f32], norms: Out[f64]
) -> None:
    for row in range(len(gains)):
        norms[row] = _add(examples, layout, weights, row, f32(gains[row]))


@kernel
def _sweep(
    examples: _Examples,
    layout: BlockLayout,
    labels: In[f64],
    costs: In[f64],
    order: In[i64],
    weights: Out[f32],
    norms: In[f64],
    duals: Out[f64],
    gradients: Out[f64],
) -> float:
    worst = 0.0
    for row in order:
        gradients[row] = labels[row] * _score(examples, layout, weights, row) - 1.0
        better = min(
            max(duals[row] - gradients[row] / (norms[row] * labels[row] ** 2), 0.0), costs[row]
        )
        if better != duals[row]:
            worst = max(worst, abs(gradients[row]))
            _add(examples, layout, weights, row, f32((better - duals[row]) * labels[row]))
            duals[row] = better
    return worst
