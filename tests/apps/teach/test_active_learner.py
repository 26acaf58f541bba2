"""The loop, without a server."""

import operator
import os
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from support.serving import write_scenes

import eyespot
from eyespot import Detections, Detector
from eyespot.apps.teach import choice
from eyespot.apps.teach.active_learner import ActiveLearner
from eyespot.apps.teach.model import Model, train
from eyespot.apps.teach.sources import open_album
from eyespot.apps.teach.worker import Worker

pytestmark = pytest.mark.filterwarnings("ignore:Left out")
NONE = np.zeros((0, 4), np.float32)


@dataclass(frozen=True, eq=False, kw_only=True)
class ByWidth(Detector):
    """Tells the pictures apart by their width, and gives the answer that it was told."""

    answers: dict

    def find(self, pixels, search):
        return self.answers[pixels.shape[1]]


def settle(coach):
    while coach.step():
        pass


def test_the_scattered_order_is_a_permutation_that_jumps():
    order = choice.scattered(1000)
    assert sorted(order) == list(range(1000))
    assert np.diff(np.sort(order[:8])).min() > 30


def test_disagreements_come_first_and_then_doubt(tmp_path):
    box, elsewhere = [10, 10, 40, 40], [60, 50, 90, 80]
    answers = {
        120: Detections(box, 0.99),  # agrees
        121: Detections([box, elsewhere], [0.99, 0.8]),  # finds an object without a label
        122: Detections(elsewhere, 0.9),  # also misses the label
        123: Detections(box, 0.999),  # unlabelled, and sure
        124: Detections(box, 0.5),  # unlabelled, and unsure
    }
    for number, width in enumerate(answers):
        write_scenes(tmp_path, 1, first=number, size=(width, 90))
    samples = [eyespot.Sample(path, Detections(box)) for path in sorted(tmp_path.iterdir())[:3]]
    eyespot.write_coco(tmp_path / "own.json", samples)
    album = open_album(tmp_path)
    coach = ActiveLearner(album, ByWidth(method="", class_names=("object",), answers=answers))
    assert coach.comparing
    coach.learned = album.version
    settle(coach)
    assert list(dict(coach.upcoming()))[:4] == [2, 1, 4, 3]
    proposals, missed = coach.propose(2)
    assert proposals.xyxy.tolist() == [elsewhere] and missed.tolist() == [True]
    album.label(2, Detections(box), proposals.xyxy, done=True, revision=0)
    assert coach.disputed() == [1] and not len(coach.propose(2)[0])


@pytest.mark.parametrize("right", [True, False])
def test_the_given_model_proposes_until_a_new_one_does_better(tmp_path, right):
    box = Detections([10, 10, 40, 40])
    write_scenes(tmp_path, 4, size=(120, 90))
    given = ByWidth(method="", class_names=("object",), answers={120: box[: int(right)]})
    new = Model.of(ByWidth(method="", class_names=("object",), answers={120: box}), ["object"])
    album = open_album(tmp_path)
    coach = ActiveLearner(album, given, lambda job: new if job.func is train else job())
    for index in range(3):
        album.label(index, box, NONE, done=True, revision=0)
    settle(coach)
    assert coach.model is new and (coach.proposer.detector is given) == right


def test_a_model_of_other_classes_is_refused(tmp_path):
    write_scenes(tmp_path, 1)
    stranger = ByWidth(method="", class_names=("cat", "dog"), answers={})
    with pytest.raises(eyespot.ModelError, match="no name in common"):
        ActiveLearner(open_album(tmp_path, classes=["cone"]), stranger)


def test_it_learns_from_three_pictures_and_keeps_what_was_rejected(tmp_path):
    truth, trained_on = list(write_scenes(tmp_path, 8).values()), []
    (tmp_path / "torn.jpg").write_bytes(b"not a picture")

    def run(job):
        if job.func is train:
            trained_on.append(job.args[0])
        return job()

    album = open_album(tmp_path)
    coach, rejected = ActiveLearner(album, run=run), np.array([[0, 0, 30, 30]], np.float32)
    album.label(7, Detections(), rejected, done=False, revision=0)
    for index in range(4):
        settle(coach)
        assert (coach.model is None) == (index < 3)
        album.label(index, truth[index], NONE, done=True, revision=0)
    settle(coach)
    assert [samples[-1].rejected.tolist() for samples in trained_on] == [[[0, 0, 30, 30]]] * 2
    assert [each.pictures for each in coach.rounds] == [3, 4] and not coach.problem
    proposals = [coach.propose(index)[0] for index in (4, 5, 6)]
    found = sum(
        (~choice.missed(*pair)).sum()
        for pair in zip(
            proposals, [each.replace(class_name="object") for each in truth[4:7]], strict=True
        )
    )
    assert found >= sum(map(len, truth[4:7])) / 2
    assert album.labelled.keys() == {0, 1, 2, 3, 7}


def test_a_worker_that_dies_is_reported_and_replaced():
    worker = Worker()
    try:
        with pytest.raises(eyespot.TrainingError, match="stopped unexpectedly"):
            worker.run(partial(os._exit, 1))
        assert worker.run(partial(operator.add, 1, 2)) == 3
    finally:
        worker.close()
