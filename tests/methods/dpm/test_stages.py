"""What bounds a round of training, and what the cache keeps from one fit to the next."""

import numpy as np
import pytest

from eyespot.io.synthetic.scenes import make_scene
from eyespot.methods.dpm import stages
from eyespot.parts.block_svm import make_examples
from eyespot.parts.cache import Batch, HardExamples
from eyespot.training.request import TrainRequest


@pytest.fixture(scope="module")
def data():
    return TrainRequest(
        [make_scene(n, size=(160, 120), classes=2) for n in range(45)]
    ).training_set()


def test_a_round_places_enough_objects_of_every_class_and_no_more(data, monkeypatch):
    monkeypatch.setattr(stages, "MOST_OBJECTS", 5)
    counts = np.bincount(stages._some_objects(data, np.random.default_rng(0)).objects.class_id)
    assert len(counts) == 2
    assert 5 <= counts.min() <= counts.max() < 5 + max(len(picture.objects) for picture in data)


def test_a_round_mines_every_picture_about_once(data):
    lots = stages.background_lots(data, 10, np.random.default_rng(0))
    assert [len(lot) for lot in lots] == [5] * 10
    assert {picture for lot in lots for picture in lot} == set(data)


def test_pinned_examples_stay_until_others_take_their_place():
    rng = np.random.default_rng(0)

    def batch(count, level, label):
        cells = rng.integers(level, level + 20, (count, 64), np.uint8)
        return Batch(make_examples(cells, [0], np.ones((count, 1)), [0]), label, 10.0)

    cache = HardExamples([64], [1], 64, np.full(1, -np.inf), room=10**6)
    cache.pin(batch(7, 100, 1))
    first = cache.fit([batch(25, 0, -1), batch(25, 40, -1)], rng, sweeps=50)
    hard = (first.margins[7:] < 1.1).sum()
    assert len(first.margins) == 57
    assert len(cache.fit([], rng, sweeps=50).margins) == 7 + hard < 57
    cache.pin(batch(3, 90, 1))
    last = cache.fit([], rng, sweeps=50)
    assert 3 < len(last.margins) <= 3 + hard
    assert last.margins.min() > 0.85
