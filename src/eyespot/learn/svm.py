"""A linear support vector machine, by dual coordinate descent (Hsieh et al. 2008)."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, f32, f64, i64, inline, kernel
from eyespot._native.simd import LANES32, fma, item, load, put, store
from eyespot.errors import TrainingError

_WIDE = 2 * LANES32


class Svm(NamedTuple):
    """`examples @ weights + bias` is the score. Support vectors have duals above zero."""

    weights: np.ndarray
    bias: float
    duals: np.ndarray


class _Problem(NamedTuple):
    examples: In2[f32]
    labels: In[f64]
    centre: In[f32]
    floor: In[f32]
    ceilings: In[f64]
    softness: In[f64]
    constant: float


class _State(NamedTuple):
    """`weights` may lie below their floor, and end with the weight of the constant feature."""

    weights: Out[f32]
    duals: Out[f64]
    norms: Out[f64]
    gradients: Out[f64]


@inline
def _score(problem: _Problem, weights: Out[f32], row: int) -> float:
    size = len(problem.centre)
    total, whole = simd.splat(f32(0), _WIDE), size - size % _WIDE
    for i in range(0, whole, _WIDE):
        values = load(problem.examples, row * size + i, _WIDE) - load(problem.centre, i, _WIDE)
        held = simd.maximum(load(weights, i, _WIDE), load(problem.floor, i, _WIDE))
        total = fma(values, held, total)
    score = simd.total(total) + weights[size] * problem.constant
    for i in range(whole, size):
        value = item(problem.examples, row * size + i) - item(problem.centre, i)
        score += value * max(item(weights, i), item(problem.floor, i))
    return score


@inline
def _add(problem: _Problem, weights: Out[f32], row: int, gain: float) -> float:
    """Add a multiple of an example to the weights; returns the example's squared length."""
    size = len(problem.centre)
    total, whole = simd.splat(f32(0), _WIDE), size - size % _WIDE
    for i in range(0, whole, _WIDE):
        values = load(problem.examples, row * size + i, _WIDE) - load(problem.centre, i, _WIDE)
        store(weights, i, fma(values, gain, load(weights, i, _WIDE)))
        total = fma(values, values, total)
    norm = simd.total(total) + problem.constant**2
    for i in range(whole, size):
        value = item(problem.examples, row * size + i) - item(problem.centre, i)
        put(weights, i, item(weights, i) + gain * value)
        norm += value * value
    weights[size] += gain * problem.constant
    return norm


@kernel
def _begin(problem: _Problem, state: _State) -> None:
    for row in range(len(state.duals)):
        state.norms[row] = _add(problem, state.weights, row, 0.0)


@kernel
def _sweep(problem: _Problem, state: _State, order: In[i64]) -> float:
    """Improve each dual in turn; returns the largest violation of optimality met."""
    worst = 0.0
    for row in order:
        label, dual, soft = problem.labels[row], state.duals[row], problem.softness[row]
        gradient = label * _score(problem, state.weights, row) - 1.0 + soft * dual
        better = min(max(dual - gradient / (state.norms[row] + soft), 0.0), problem.ceilings[row])
        state.gradients[row] = gradient
        if better != dual:
            worst = max(worst, abs(gradient))
            _add(problem, state.weights, row, (better - dual) * label)
            state.duals[row] = better
    return worst


def _class_centre(examples: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """Midway between the classes, and a typical distance from there, from a sample of each."""
    groups = [np.flatnonzero(labels == label) for label in (1, -1)]
    samples = [examples[rows[:: -(-len(rows) // 256)]] for rows in groups]
    centre = (samples[0].mean(0) + samples[1].mean(0)) / 2
    return centre, float(np.sqrt(np.square(np.concatenate(samples) - centre).sum(1).mean()))


def fit_svm(
    examples: np.ndarray,
    labels: ArrayLike,
    cost: ArrayLike = 1.0,
    *,
    floor: ArrayLike | None = None,
    squared: bool = False,
    tolerance: float = 0.05,
    max_sweeps: int = 200,
    seed: int = 0,
) -> Svm:
    """Minimise `|weights|² / 2 + sum(cost * hinge(label * score))`.

    The examples are centred on the fly, which cuts the sweeps severalfold for features that are
    never negative and leaves the bias almost free.

    Args:
        examples: (N, D) float32.
        labels: (N,) positive for one class, zero or negative for the other.
        cost: one number, or one per example.
        floor: (D,) the least value of each weight.
        squared: square the hinge.
        tolerance: how far any margin may be from its optimality condition.
    """
    examples = np.ascontiguousarray(examples, f32)
    count, size = examples.shape
    signs = np.where(np.asarray(labels).reshape(count) > 0, 1.0, -1.0)
    if abs(signs.sum()) == count:
        raise TrainingError("A support vector machine needs examples of both classes.")
    costs = np.broadcast_to(cost, count).astype(f64)
    centre, spread = _class_centre(examples, signs)
    lowest = np.broadcast_to(-np.inf if floor is None else floor, size).astype(f32)
    ceilings, softness = (costs + np.inf, 0.5 / costs) if squared else (costs, costs * 0)
    problem = _Problem(examples, signs, centre, lowest, ceilings, softness, spread / 2 or 1.0)
    state = _State(np.zeros(size + 1, f32), *np.zeros((3, count)))
    _begin(problem, state)
    sweep, random = partial(_sweep, problem, state), np.random.default_rng(seed)
    descend(sweep, state.duals, state.gradients, ceilings, tolerance, max_sweeps, random)
    weights = np.maximum(state.weights[:size], lowest)
    bias = state.weights[size] * problem.constant - (weights * centre).sum(dtype=f64)
    return Svm(weights, float(bias), state.duals)


def descend(
    sweep: Callable[[np.ndarray], float],
    duals: np.ndarray,
    gradients: np.ndarray,
    ceilings: np.ndarray,
    tolerance: float,
    sweeps: int,
    random: np.random.Generator,
) -> None:
    """Sweep all examples, then only those near the margin, until a full sweep changes little.

    `sweep(order)` updates `duals` and `gradients`, and returns the largest violation that it met.
    """
    count = len(duals)
    budget = sweeps * count
    while budget > 0:
        active = np.arange(count, dtype=i64)
        worst = full = sweep(random.permutation(active))
        budget -= count
        if full < tolerance:
            return
        while worst > max(full / 8, tolerance / 2) and budget > 0:
            own, slopes = duals[active], gradients[active]
            settled = (own == 0) & (slopes > worst / 2)
            settled |= (own == ceilings[active]) & (slopes < -worst / 2)
            active = active[~settled]
            worst = sweep(random.permutation(active))
            budget -= max(len(active), count // 50 + 1)
