from dataclasses import replace

import numpy as np
import pytest

from eyespot.features.fhog import fhog, mirrored
from eyespot.methods.dpm.component import Component
from eyespot.methods.dpm.full_search import FullSearch
from eyespot.methods.dpm.latent import Pair
from eyespot.methods.dpm.star_search import REACH, place_parts, prepare, promising
from eyespot.parts.cells import PADDING, Fhog
from eyespot.scanning.pyramid import Pyramid

pytestmark = pytest.mark.kernels


def component(width, height, parts=3, side=6):
    rng = np.random.default_rng(width)
    return Component(
        rng.normal(0, 1e-4, (height, width, 32)).astype(np.float32),
        bias=0.1,
        parts=rng.normal(0, 1e-4, (parts, side, side, 32)).astype(np.float32),
        anchors=rng.integers(0, (2 * width - side + 1, 2 * height - side + 1), (parts, 2)),
        springs=rng.uniform((0.01, -0.02) * 2, 0.03, (parts, 4)).astype(np.float32),
        edges=rng.normal(0, 0.1, (2 * parts + 3, 4)).astype(np.float32),
        small_bias=-0.2,
        small_scale=0.5,
    )


def noise(height, width):
    return np.random.default_rng(0).integers(256, size=(1, height, width), dtype=np.uint8)


def maps(height, width):
    return [fhog(noise(height, width), cell, (PADDING, PADDING)) for cell in (8, 4)]


@pytest.mark.parametrize("shape", [(1, 1), (9, 17), (40, 33), (70, 140)])
@pytest.mark.parametrize("model", [(3, 3), (4, 15), (17, 5), (5, 4, 0), (4, 4, 2, 5)])
def test_without_pruning_it_equals_the_distance_transforms(shape, model):
    one, (cells, finer) = component(*model), maps(*shape)
    stars = prepare([component(6, 6, 4), one])
    roots = promising(stars, cells, 1.0, -1e9, 1.0)
    scores, found = place_parts(stars, cells, finer, 1.0, roots[roots[:, 0] == 1], -np.inf, -np.inf)
    order = np.lexsort(found.T[:2])
    places, expected, moves = FullSearch(one, REACH).above(cells, finer, 1.0, -np.inf)
    np.testing.assert_array_equal(found[order, :2], places)
    np.testing.assert_allclose(scores[order], expected, atol=1e-5)
    np.testing.assert_array_equal(found[order, 3 : 3 + moves.shape[1]], moves)


def test_a_picture_in_which_everything_is_promising_keeps_its_best_few():
    stars, (cells, _) = prepare([component(4, 4)]), maps(400, 400)
    every = promising(stars, cells, 1.0, -1e9, 1.0).copy()
    few = promising(stars, cells, 1.0, -5.0, 0.02)
    assert 0.01 * len(every) < len(few) <= 8 + 0.02 * len(every)
    assert few[:, 3].max() == every[:, 3].max()


def test_a_mirrored_component_sees_the_mirrored_picture_alike():
    one, (cells, finer) = component(5, 4), maps(48, 64)
    _, scores, _ = FullSearch(one).above(cells, finer, 1.0, -np.inf)
    places, others, _ = FullSearch(one.mirrored()).above(
        mirrored(cells), mirrored(finer), 1, -np.inf
    )
    np.testing.assert_allclose(others[np.lexsort((-places[:, 0], places[:, 1]))], scores, atol=1e-5)
    boxes = np.random.default_rng(0).uniform((0, 0, 40, 40), (20, 20, 60, 60), (7, 5, 4))
    turned = boxes[..., [2, 1, 0, 3]] * (-1, 1, -1, 1)
    predicted = one.mirrored().predict(turned[:, 0], turned[:, 1:])[:, [2, 1, 0, 3]] * (
        -1,
        1,
        -1,
        1,
    )
    np.testing.assert_allclose(predicted, one.predict(boxes[:, 0], boxes[:, 1:]), atol=1e-5)


def test_the_learner_sees_what_the_search_scored():
    one = replace(component(5, 4), small_bias=0.0)
    pair = Pair.of([one, one.mirrored()], [0, 0])
    pyramid = Pyramid(Fhog().source(noise(60, 70)), 10, (PADDING, PADDING))
    hits = pair.scan(pyramid, 2)
    assert set(hits.payload[:, 0]) == {0, 1}
    examples = pair.describe(pyramid, hits)
    scores = examples["cells"] @ np.r_[one.root.ravel(), one.parts.ravel()] + one.bias
    scores += examples["values"][:, :-1] @ one.springs.ravel() / 0.2
    np.testing.assert_allclose(scores, hits.score, atol=0.02)
