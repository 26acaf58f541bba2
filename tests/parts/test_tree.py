import itertools

import numpy as np
import pytest

from eyespot.parts.tree import Link, Posterior, spanning_tree

pytestmark = pytest.mark.kernels


def make_tree(seed, shape):
    rng = np.random.default_rng(seed)
    scores = [rng.normal(size=(2, *shape)).astype(np.float32) for _ in range(4)]
    links = []
    for parent in (0, 0, 2):
        springs = np.c_[rng.random((2, 4)) - [0, 0.5, 0, 0.5], rng.integers(-1, 2, (2, 2))]
        joints = rng.integers(-1, 2, (2, 2)) if seed else None
        affinity = rng.normal(size=(2, 2)).astype(np.float32)
        links.append(Link(parent, springs, affinity, 1, joints))
    return scores, links


def every_pose(scores, links):
    """The score of each combination of placements, with an axis a part, and the placements."""
    places = [np.array([(s, x, y) for s, y, x in np.ndindex(each.shape)]) for each in scores]
    axes = np.ix_(*(range(len(each)) for each in places))
    total = sum(each.ravel()[axis] for each, axis in zip(scores, axes, strict=True))
    for part, link in enumerate(links, 1):
        pair = np.full((len(places[link.parent]), len(places[part])), -np.inf)
        for (i, above), (j, own) in itertools.product(
            enumerate(places[link.parent]), enumerate(places[part])
        ):
            joint = above[1:] + (0 if link.joints is None else link.joints[above[0]])
            spring = link.springs[own[0]]
            dx, dy = own[1:] - joint - spring[4:]
            inside = (joint >= 0).all() and (joint < scores[part].shape[:0:-1]).all()
            if inside and max(abs(dx), abs(dy)) <= link.reach:
                pair[i, j] = link.affinity[above[0], own[0]] - spring[:4] @ [dx**2, dx, dy**2, dy]
        total = total + pair[axes[link.parent], axes[part]]
    return total


def flat(placed, scores):
    return tuple(
        np.ravel_multi_index(placed[:, part, [0, 2, 1]].T, each.shape)
        for part, each in enumerate(scores)
    )


@pytest.mark.parametrize("seed", [0, 1])
def test_samples_follow_the_posterior(seed):
    scores, links = make_tree(seed, (2, 3))
    odds = np.exp(every_pose(scores, links))
    posterior = Posterior([each.copy() for each in scores], links, np.random.default_rng(0))
    np.testing.assert_allclose(np.exp(posterior.root.ravel()), odds.sum((1, 2, 3)), rtol=1e-4)
    total = scores[0] + posterior.message(1) + posterior.message(2)
    np.testing.assert_allclose(total, posterior.root, atol=1e-5)
    drawn = np.zeros_like(odds)
    np.add.at(drawn, flat(posterior.sample(20_000), scores), 1 / 20_000)
    assert not drawn[odds == 0].any()
    np.testing.assert_allclose(drawn.sum((0, 2)), odds.sum((0, 2)) / odds.sum(), atol=0.01)


def test_the_spanning_tree_joins_neighbours():
    line = np.array([0, 9, 1, 5])
    assert spanning_tree(abs(line[:, None] - line), 2) == [(2, 0), (2, 3), (3, 1)]
