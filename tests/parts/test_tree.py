import itertools

import numpy as np
import pytest

from eyespot.parts.tree import Link, Messages, Posterior, spanning_tree

pytestmark = pytest.mark.kernels


def make_tree(seed, shape, *, step=1):
    rng = np.random.default_rng(seed)
    shapes = [shape, np.multiply(shape, step), shape, shape]
    scores = [rng.normal(size=(2, *each)).astype(np.float32) for each in shapes]
    links = []
    for parent, own_step in ((0, step), (0, 1), (2, 1)):
        springs = np.c_[rng.random((2, 4)) - [0, 0.5, 0, 0.5], rng.integers(-1, 2, (2, 2))]
        joints = rng.integers(-1, 2, (2, 2)) if seed else None
        affinity = rng.normal(size=(2, 2)).astype(np.float32)
        links.append(Link(parent, springs, affinity, 1, joints, own_step))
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
            joint = above[1:] * link.step + (0 if link.joints is None else link.joints[above[0]])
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


@pytest.mark.parametrize(("seed", "step"), [(0, 1), (1, 1), (2, 2), (3, 2)])
def test_the_best_pose_for_each_root_matches_brute_force(seed, step):
    scores, links = make_tree(seed, (3, 3), step=step)
    total = every_pose(scores, links)
    messages = Messages([each.copy() for each in scores], links)
    np.testing.assert_allclose(messages.root.ravel(), total.max((1, 2, 3)), atol=1e-5)
    possible = np.isfinite(messages.root)
    placed = messages.descend(np.argwhere(possible)[:, [0, 2, 1]])
    np.testing.assert_allclose(total[flat(placed, scores)], messages.root[possible], atol=1e-5)


def test_maps_of_several_vectors_mix_their_states():
    scores = np.random.default_rng(0).normal(size=(2, 3, 7, 11)).astype(np.float32)
    affinity = scores[0, :, 0, :3].copy()
    expected = scores[0] + (scores[1] + affinity[..., None, None]).max(1)
    root = Messages(list(scores), [Link(0, np.zeros((3, 6)), affinity, 0)]).root
    np.testing.assert_array_equal(root, expected)


@pytest.mark.parametrize("seed", [0, 1])
def test_samples_follow_the_posterior(seed):
    scores, links = make_tree(seed, (2, 3))
    odds = np.exp(every_pose(scores, links))
    posterior = Posterior([each.copy() for each in scores], links, np.random.default_rng(0))
    np.testing.assert_allclose(np.exp(posterior.root.ravel()), odds.sum((1, 2, 3)), rtol=1e-4)
    drawn = np.zeros_like(odds)
    np.add.at(drawn, flat(posterior.sample(20_000), scores), 1 / 20_000)
    assert not drawn[odds == 0].any()
    np.testing.assert_allclose(drawn.sum((0, 2)), odds.sum((0, 2)) / odds.sum(), atol=0.01)


def test_the_spanning_tree_joins_neighbours():
    line = np.array([0, 9, 1, 5])
    assert spanning_tree(abs(line[:, None] - line), 2) == [(2, 0), (2, 3), (3, 1)]
