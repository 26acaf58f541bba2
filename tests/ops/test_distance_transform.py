import numpy as np
import pytest

from eyespot.ops.distance_transform import Spring, best_sources, distance_to, spread

pytestmark = pytest.mark.kernels


def every_choice(scores, spring, reach):
    """[y, x, source y, source x]"""
    y, x, sy, sx = np.ix_(*map(np.arange, scores.shape * 2))
    dx, dy = sx - x - spring.anchor_x, sy - y - spring.anchor_y
    cost = spring.xx * dx**2 + spring.x * dx + spring.yy * dy**2 + spring.y * dy
    near = np.maximum(abs(dx), abs(dy)) <= (np.inf if reach is None else reach)
    return np.where(near, scores - cost, -np.inf)


@pytest.mark.parametrize("shape", [(1, 1), (3, 15), (9, 16), (20, 17), (7, 49)])
@pytest.mark.parametrize("reach", [None, 0, 4])
def test_spread_and_backtracking_match_brute_force(shape, reach):
    rng = np.random.default_rng(sum(shape))
    for stiffness in (0, 0.003, 0.1, 2):
        scores = rng.normal(size=shape).astype(np.float32)
        scores[rng.random(shape) < 0.2] = -np.inf
        (xx, yy), (x, y) = stiffness * rng.random(2), 0.1 * rng.normal(size=2)
        spring = Spring(xx, x, yy, y, *rng.integers(-6, 7, 2))
        choices = every_choice(scores, spring, reach)
        best = choices.max((2, 3))
        np.testing.assert_allclose(spread(scores, spring, reach=reach), best, atol=1e-4)
        ys, xs = np.nonzero(np.isfinite(best))
        sx, sy = best_sources(scores, spring, np.c_[0 * xs, xs, ys], reach=reach).T
        np.testing.assert_allclose(choices[ys, xs, sy, sx], best[ys, xs], atol=1e-4)


def test_each_map_has_its_own_spring():
    scores = np.random.default_rng(0).normal(size=(2, 9, 21))
    springs = [Spring(0.1, 0, 0.2, 0, 30, 0), Spring(1, 0.5, 0.01, 0, -1, 2)]
    np.testing.assert_array_equal(spread(scores, springs), list(map(spread, scores, springs)))


@pytest.mark.parametrize("limit", [None, 3.5])
def test_distance_to_is_euclidean(limit):
    mask = np.random.default_rng(1).random((30, 37)) < 0.01
    exact = np.sqrt(-every_choice(np.where(mask, 0, -np.inf), Spring(), None).max((2, 3)))
    np.testing.assert_allclose(distance_to(mask, limit=limit), exact.clip(0, limit), atol=1e-5)
    assert (distance_to(np.zeros((4, 4), bool), limit=limit) == (limit or np.inf)).all()
