"""Fitting a similarity, an affine map or a homography to pairs of points.

A transform is a 3x3 matrix that takes (x, y, 1) of the source to the target.
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from eyespot._native import simd
from eyespot._native.jit import In, In2, Out, Out2, f64, inline, kernel
from eyespot._native.simd import item, load, put
from eyespot.ops.least_squares import WORK, add_equation, clear, solution, solve

Model = Literal["similarity", "affine", "homography"]

POINTS_NEEDED = {"similarity": 2, "affine": 3, "homography": 4}

_MISS_CHANCE = 0.005


def project(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    """Where a transform sends (..., 2) points."""
    x, y = np.moveaxis(np.asarray(points, f64), -1, 0)[..., None]
    moved = x * matrix[:, 0] + y * matrix[:, 1] + matrix[:, 2]
    return moved[..., :2] / moved[..., 2:]


def ransac(
    source: ArrayLike, target: ArrayLike, model: Model, tolerance: float, *, trials: int = 200
) -> tuple[np.ndarray | None, np.ndarray]:
    """The transform that most pairs agree on, and a mask of those within `tolerance` of it.

    Random minimal samples are scored by their truncated squared error (MSAC), and the best is
    refitted to its inliers. The samples are the same in every run.
    """
    pairs, matrices = _pairs(source, target), np.empty((2, 9))
    weights, needed = np.zeros(len(pairs)), POINTS_NEEDED[model]
    if len(pairs) < needed or not _consensus(
        pairs, needed, tolerance, trials, weights, np.empty(WORK), matrices
    ):
        return None, np.zeros(len(pairs), bool)
    return matrices[0].reshape(3, 3), weights > 0


def _pairs(source: ArrayLike, target: ArrayLike) -> np.ndarray:
    pairs = np.concatenate([source, target], 1, dtype=f64)
    if pairs.shape[1:] != (4,):
        raise ValueError("points must have the shape (N, 2)")
    return np.ascontiguousarray(pairs)


@inline
def _fit(pairs: In2[f64], weights: In[f64], needed: int, work: Out[f64], matrix: Out[f64]) -> bool:
    """Solve on points centred and scaled to unit spread, which keeps the equations well posed."""
    mass, centre, spread = 0.0, simd.splat(0.0, 4), simd.splat(0.0, 4)
    for n in range(len(pairs)):
        mass += item(weights, n)
        centre += load(pairs, 4 * n, 4) * item(weights, n)
    centre /= mass
    for n in range(len(pairs)):
        offset = load(pairs, 4 * n, 4) - centre
        spread += offset * offset * item(weights, n)
    spread = simd.sqrt((spread + simd.shuffle(spread, spread, (1, 0, 3, 2))) / mass)
    if simd.bits(spread > 0.0) != 15:
        return False
    clear(work, 0.0)
    for n in range(len(pairs)):
        if item(weights, n) > 0:
            unit = (load(pairs, 4 * n, 4) - centre) / spread
            x, y = simd.lane(unit, 0), simd.lane(unit, 1)
            u, v = simd.lane(unit, 2), simd.lane(unit, 3)
            first = (x, y, 1.0, 0.0, 0.0, 0.0, -u * x, -u * y, u)
            second = (0.0, 0.0, 0.0, x, y, 1.0, -v * x, -v * y, v)
            if needed == 2:
                second = (y, -x, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, v)
            add_equation(work, item(weights, n), first)
            add_equation(work, item(weights, n), second)
    if not solve(work, 2 * needed, 1e-9 * mass):
        return False
    for unknown in range(8):
        matrix[unknown] = solution(work, unknown) if unknown < 2 * needed else 0.0
    matrix[8] = 1.0
    if needed == 2:
        matrix[3], matrix[4], matrix[5] = -matrix[1], matrix[0], matrix[3]
    for row in range(0, 9, 3):
        a, b = matrix[row] / simd.lane(spread, 0), matrix[row + 1] / simd.lane(spread, 0)
        matrix[row], matrix[row + 1] = a, b
        matrix[row + 2] -= a * simd.lane(centre, 0) + b * simd.lane(centre, 1)
    for at in range(6):
        shift = simd.lane(centre, 2 + at // 3) * matrix[6 + at % 3]
        matrix[at] = matrix[at] * simd.lane(spread, 2) + shift
    return True


@inline
def _judge(pairs: In2[f64], matrix: In[f64], tolerance: float, inliers: Out[f64]) -> float:
    """Mark the inliers, and give their number, each counted less the farther off it lies."""
    support = 0.0
    for n in range(len(pairs)):
        x, y = item(pairs, 4 * n), item(pairs, 4 * n + 1)
        depth = matrix[6] * x + matrix[7] * y + matrix[8]
        dx = (matrix[0] * x + matrix[1] * y + matrix[2]) / depth - item(pairs, 4 * n + 2)
        dy = (matrix[3] * x + matrix[4] * y + matrix[5]) / depth - item(pairs, 4 * n + 3)
        share = 1.0 - (dx * dx + dy * dy) / (tolerance * tolerance)
        inside = share > 0 and depth > 0
        put(inliers, n, 1.0 if inside else 0.0)
        support += share if inside else 0.0
    return support


@kernel
def _consensus(
    pairs: In2[f64],
    needed: int,
    tolerance: float,
    trials: int,
    weights: Out[f64],
    work: Out[f64],
    matrices: Out2[f64],
) -> bool:
    """Leaves the transform in `matrices[0]` and its inliers in `weights`."""
    best, state, trial, improving = 0.0, 1, 0, False
    while trial < trials or improving:
        if not improving:
            trial += 1
            for n in range(len(pairs)):
                put(weights, n, 0.0)
            drawn = 0
            while drawn < needed:
                state = state * 48271 % 2147483647
                drawn += weights[state % len(pairs)] == 0
                weights[state % len(pairs)] = 1.0
        # After a sample that beats the best, the next turn refits to its inliers.
        improving = False
        if _fit(pairs, weights, needed, work, matrices[1]):
            support = _judge(pairs, matrices[1], tolerance, weights)
            if support > best + 1e-9:
                best, improving = support, True
                for at in range(9):
                    matrices[0, at] = matrices[1, at]
                failure = max(1.0 - (support / len(pairs)) ** needed, 1e-9)
                enough = math.log(_MISS_CHANCE) / min(math.log(failure), -1e-9)
                trials = min(trials, int(enough) + 1)
    if best > 0:
        _judge(pairs, matrices[0], tolerance, weights)
    return best > 0
