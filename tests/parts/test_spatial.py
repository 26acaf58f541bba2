import itertools

import numpy as np
import pytest

from eyespot.errors import InputError
from eyespot.parts.spatial import GRAPHS, SpatialModel, make_graph


def shapes(parts=5, count=400):
    rng = np.random.default_rng(0)
    sizes = rng.uniform(0.6, 1.4, (count, 1, 1))
    return rng.normal(0, 9, (parts, 2)) * sizes + rng.normal(size=(count, parts, 2))


@pytest.mark.parametrize("name", GRAPHS)
def test_the_search_matches_brute_force(name):
    points, rng = shapes(), np.random.default_rng(1)
    model = SpatialModel.fit(points, make_graph(name, points))
    for _ in range(10):
        counts = rng.integers(1, 6, 5)
        places = [points[:count, part] for part, count in enumerate(counts)]
        scores = [rng.normal(size=count) for count in counts]
        every = np.array(list(itertools.product(*map(range, counts))))
        total = sum(scores[part][every[:, part]] for part in range(5))
        total -= model.misfit(points[every, range(5)])
        np.testing.assert_array_equal(model.best(places, scores), every[total.argmax()])


def test_each_graph_has_its_own_number_of_ties():
    ties = {name: [len(p) for _, p in make_graph(name, shapes())] for name in GRAPHS}
    assert ties["bag"] == [0] * 5
    assert ties["star"] == ties["tree"] == [0, 1, 1, 1, 1]
    assert ties["fan"] == ties["neighbours"] == [0, 1, 2, 2, 2]
    assert ties["constellation"] == [0, 1, 2, 3, 4]


def test_the_constellation_is_the_joint_gaussian_of_relative_positions():
    points = shapes() * 30
    relative = (points[:, 1:] - points[:, :1]).reshape(len(points), -1)
    relative -= relative.mean(0)
    expected = (relative @ np.linalg.inv(np.cov(relative.T, bias=True)) * relative).sum(1) / 2
    model = SpatialModel.fit(points, make_graph("constellation", points))
    np.testing.assert_allclose(model.misfit(points + [50, -7]), expected, rtol=1e-3)  # noqa: RUF005


def test_what_cannot_be_searched_is_refused():
    with pytest.raises(InputError, match="too many of the 14 parts"):
        SpatialModel.fit(shapes(14), make_graph("constellation", shapes(14)))
    with pytest.raises(InputError, match="Choose from: bag"):
        make_graph("web", shapes())
