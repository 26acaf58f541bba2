"""The kernels of the search for poses, each against a plain twin."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from eyespot.features.fhog import fhog, mirrored
from eyespot.io.synthetic.scenes import make_scene
from eyespot.methods.pose.low_rank import LowRank
from eyespot.methods.pose.max_product import REACH, MaxProduct, Springs
from eyespot.methods.pose.pose_tree import PoseTree
from eyespot.methods.pose.search import united
from eyespot.ops.distance_transform import spread
from eyespot.ops.grey import to_planes
from eyespot.scanning.scorer import Window

pytestmark = pytest.mark.kernels

PARENTS = np.array([0, 1, 0, 3, 1])
CELLS = fhog(to_planes(make_scene(0, size=(520, 400)).image), 4, (3, 3))


def random_links(types, farthest, rng):
    costs = rng.uniform((0, -0.1) * 2, 0.1, (len(PARENTS), types, 4))
    anchors = rng.integers(-farthest, farthest + 1, (len(PARENTS), types, 2))
    affinity = rng.normal(size=(len(PARENTS), types, types))
    return np.concatenate([costs, anchors], -1).astype(np.float32), affinity.astype(np.float32)


def plain_root(scores, springs, affinity):
    beliefs = scores.copy()
    for link in reversed(range(len(PARENTS))):
        moved = spread(beliefs[link + 1], springs[link], reach=REACH)
        beliefs[PARENTS[link]] += (moved + affinity[link, :, :, None, None]).max(1)
    return beliefs[0].max(0)


@pytest.mark.parametrize("shape", [(1, 1), (3, 9), (16, 16), (17, 33), (40, 21)])
@pytest.mark.parametrize(("types", "farthest"), [(1, 2), (4, 3), (6, 60)])
def test_the_best_pose_for_each_root_scores_what_distance_transforms_give(shape, types, farthest):
    rng = np.random.default_rng(0)
    springs, affinity = random_links(types, farthest, rng)
    springs[:, 0, 4:] = 1  # One type is within reach on any map.
    scores = rng.normal(size=(len(PARENTS) + 1, types, *shape)).astype(np.float32)
    messages = MaxProduct(scores.copy(), Springs.of(PARENTS, springs, affinity))
    np.testing.assert_allclose(messages.root, plain_root(scores, springs, affinity), atol=1e-4)

    placed = messages.poses(*np.indices(shape).reshape(2, -1))
    kinds, links = placed[..., 0], np.arange(len(PARENTS))
    own = springs[links, kinds[:, 1:]]
    moves = placed[:, 1:, 1:] - placed[:, PARENTS, 1:] - own[..., 4:]
    totals = scores[np.arange(len(scores)), kinds, placed[..., 2], placed[..., 1]].sum(1)
    totals += affinity[links, kinds[:, PARENTS], kinds[:, 1:]].sum(1)
    totals -= ((own[..., 0:4:2] * moves + own[..., 1:4:2]) * moves).sum((1, 2))
    assert abs(moves).max() <= REACH
    np.testing.assert_allclose(totals, messages.root.ravel(), atol=1e-4)


def low_rank_filters(count, side, rng):
    """Filters whose blocks of 2 by 2 cells span 32 dimensions, so that nothing need be lost."""
    half = side // 2
    blocks = rng.normal(size=(count, half, half, 32)) @ rng.normal(0, 1e-4, (32, 128))
    filters = blocks.reshape(count, half, half, 2, 2, 32).swapaxes(2, 3)
    return filters.reshape(count, side, side, 32).astype(np.float32)


@pytest.mark.parametrize("shape", [(8, 16), (9, 17), (31, 50)])
@pytest.mark.parametrize(("count", "side"), [(1, 2), (7, 6)])
@pytest.mark.parametrize("mirror", [False, True])
def test_the_projection_keeps_the_scores_of_filters_in_its_span(shape, count, side, mirror):
    filters = low_rank_filters(count, side, np.random.default_rng(0))
    low_rank, cells = LowRank.fit(filters, [CELLS]), CELLS[: shape[0] + side - 1]
    cells = np.ascontiguousarray(cells[:, : shape[1] + side - 1])
    if mirror:
        low_rank, filters, cells = low_rank.mirrored(), mirrored(filters), mirrored(cells)
    scores = np.full((count, *shape), np.nan, np.float32)
    assert list(low_rank.correlate(cells, low_rank.taps(filters), scores))[-1] == 0
    windows = sliding_window_view(cells, (side, side, 32))[:, :, 0]
    exact = np.einsum("yxijc,nijc->nyx", windows, filters)
    assert (scores - exact).std() < 0.05 * exact.std()


def test_messages_sent_while_the_scores_are_made_equal_those_sent_after():
    rng, types = np.random.default_rng(0), 3
    filters = low_rank_filters((len(PARENTS) + 1) * types, 6, rng)
    low_rank, (springs, affinity) = LowRank.fit(filters, [CELLS]), random_links(types, 3, rng)
    tree = PoseTree(
        window=Window(6, 6, 6, 6),
        parents=PARENTS,
        joints=np.arange(2),
        filters=filters.reshape(-1, types, 6, 6, 32),
        springs=springs,
        affinity=affinity,
        low_rank=low_rank,
    )
    root = tree.messages(CELLS).root
    scores = np.empty((len(filters), *root.shape), np.float32)
    assert len(list(low_rank.correlate(CELLS, low_rank.taps(filters), scores))) > 2
    expected = plain_root(scores.reshape(-1, types, *root.shape), springs, affinity)
    np.testing.assert_allclose(root, expected, atol=1e-4)


def test_boxes_are_united_until_none_overlap():
    chain = [(0, 0, 10, 10), (12, 0, 20, 4), (50, 50, 60, 60), (5, 8, 15, 20), (60, 50, 70, 60)]
    expected = {(0, 0, 20, 20), (50, 50, 60, 60), (60, 50, 70, 60)}
    assert set(map(tuple, united(np.array(chain), thrifty=False).tolist())) == expected
    assert united(np.zeros((0, 4), int), thrifty=False).shape == (0, 4)


def test_thrifty_boxes_are_united_only_where_that_saves_area():
    boxes = np.array([(0, 0, 10, 10), (9, 9, 19, 19), (1, 0, 11, 10)])
    found = set(map(tuple, united(boxes, thrifty=True).tolist()))
    assert found == {(0, 0, 11, 10), (9, 9, 19, 19)}
