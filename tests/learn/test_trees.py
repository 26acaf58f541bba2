import numpy as np
import pytest

from eyespot.errors import ModelError
from eyespot.learn.boosting import boost
from eyespot.learn.trees import UNIT, Trees, fit_trees


def test_weights_start_balanced_and_follow_the_mistakes():
    seen = []

    def fit(weights):
        seen.append(weights.copy())
        return None, np.log(2) * np.array([1, -1, -1, 1])

    rounds = boost(fit, np.array([True, False, False, False]))
    next(rounds), next(rounds)
    assert seen[0] == pytest.approx([1 / 2, 1 / 6, 1 / 6, 1 / 6])
    assert seen[1] == pytest.approx(np.array([3, 1, 1, 4]) / 9)


@pytest.mark.kernels
@pytest.mark.parametrize(("width", "depth"), [(5, 1), (64, 2), (70, 3), (200, 4)])
def test_trees_learn_a_rule_and_vote_as_their_arrays_say(width, depth):
    rng = np.random.default_rng(0)
    rows = rng.integers(256, size=(3000, width), dtype=np.uint8)
    truth = (rows[:, 1] > 100) & (rows[:, -1] < 150)
    seen, unseen = rows[:2000], rows[2000:]
    trees = fit_trees(seen[truth[:2000]], seen[~truth[:2000]], 32, rng=rng, depth=depth)
    assert ((trees.score(unseen) > 0) == truth[2000:]).mean() > 0.97
    expected = 0
    for features, thresholds, leaves in zip(
        trees.features, trees.thresholds, trees.leaves, strict=True
    ):
        node = 1
        for _ in range(depth):
            node = 2 * node + int(unseen[0, features[node]] > thresholds[node])
        expected += int(leaves[node - 2**depth])
    assert trees.score(unseen[:1])[0] == expected / UNIT


def test_trees_refuse_a_feature_that_the_rows_lack():
    trees = Trees(
        np.full((1, 2), 9, np.int32), np.zeros((1, 2), np.uint8), np.zeros((1, 2), np.int8)
    )
    with pytest.raises(ModelError):
        trees.score(np.zeros((1, 9), np.uint8))
