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
from eyespot.apps.teach.label_store import ClassList
from eyespot.apps.teach.model import TaughtModel
from eyespot.apps.teach.rounds import train_round
from eyespot.apps.teach.sources import open_store
from eyespot.apps.teach.worker import Worker

pytestmark = pytest.mark.filterwarnings("ignore:Left out")
NONE = np.zeros((0, 4), np.float32)


@dataclass(frozen=True, eq=False, kw_only=True)
class ByWidth(Detector):
    """Tells the pictures apart by their width, and gives the answer that it was told."""

    answers: dict

    def find(self, pixels, search):
        return self.answers[pixels.shape[1]]


def settle(learner):
    while learner.step():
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
    store = open_store(tmp_path)
    learner = ActiveLearner(store, ByWidth(method="", class_names=("object",), answers=answers))
    assert learner.comparing
    learner.learned = store.version
    settle(learner)
    assert list(dict(learner.upcoming()))[:4] == [2, 1, 4, 3]
    proposals, missed = learner.propose(2)
    assert proposals.xyxy.tolist() == [elsewhere] and missed.tolist() == [True]
    store.label(2, Detections(box), proposals.xyxy, done=True, revision=0, settled=True)
    assert learner.disputed() == [1] and not len(learner.propose(2)[0])


@pytest.mark.parametrize("right", [True, False])
def test_the_given_model_proposes_until_a_new_one_does_better(tmp_path, right):
    box = Detections([10, 10, 40, 40])
    write_scenes(tmp_path, 4, size=(120, 90))
    given = ByWidth(method="", class_names=("object",), answers={120: box[: int(right)]})
    new = TaughtModel.of(
        ByWidth(method="", class_names=("object",), answers={120: box}), ClassList(("object",))
    )
    store = open_store(tmp_path)
    learner = ActiveLearner(store, given, lambda job: new if job.func is train_round else job())
    for index in range(3):
        store.label(index, box, NONE, done=True, revision=0)
    settle(learner)
    assert learner.model is new and (learner.proposer.detector is given) == right


def test_a_model_of_other_classes_is_refused(tmp_path):
    write_scenes(tmp_path, 1)
    stranger = ByWidth(method="", class_names=("cat", "dog"), answers={})
    with pytest.raises(eyespot.ModelError, match="no name in common"):
        ActiveLearner(open_store(tmp_path, classes=["cone"]), stranger)


def test_it_learns_from_three_pictures_and_keeps_what_was_rejected(tmp_path):
    truth, trained_on = list(write_scenes(tmp_path, 8).values()), []
    (tmp_path / "torn.jpg").write_bytes(b"not a picture")

    def run(job):
        if job.func is train_round:
            trained_on.append(job.args[0])
        return job()

    store = open_store(tmp_path)
    learner, rejected = ActiveLearner(store, run=run), np.array([[0, 0, 30, 30]], np.float32)
    store.label(7, Detections(), rejected, done=False, revision=0)
    for index in range(4):
        settle(learner)
        assert (learner.model is None) == (index < 3)
        store.label(index, truth[index], NONE, done=True, revision=0)
    settle(learner)
    assert [samples[-1].rejected.tolist() for samples in trained_on] == [[[0, 0, 30, 30]]] * 2
    assert [each.pictures for each in learner.rounds] == [3, 4] and not learner.problem
    proposals = [learner.propose(index)[0] for index in (4, 5, 6)]
    found = sum(
        (~choice.missed(*pair)).sum()
        for pair in zip(
            proposals, [each.replace(class_name="object") for each in truth[4:7]], strict=True
        )
    )
    assert found >= sum(map(len, truth[4:7])) / 2
    assert store.labelled.keys() == {0, 1, 2, 3, 7}


def test_a_box_inside_another_is_a_part_unless_the_labels_nest_such_boxes():
    car = Detections([0, 0, 100, 60], class_id=0)
    found = Detections([[5, 5, 40, 40], [40, 45, 60, 55], [90, 0, 190, 60]], class_id=[0, 1, 0])
    assert choice.unboxed(found, car, [car]) == found[2]
    assert choice.unboxed(found, car, [Detections.concatenate([car, found])]) == found[1:]


def test_a_model_follows_the_classes_when_they_are_merged_or_deleted(tmp_path):
    write_scenes(tmp_path, 1, size=(120, 90))
    boxes = [[n, 0, n + 20, 20] for n in (0, 30, 60)]
    found = Detections(boxes, 0.9, [0, 1, 2], ["a", "b", "c"])
    store = open_store(tmp_path, classes=["a", "b", "c"])
    given = ByWidth(method="", class_names=("a", "b", "c"), answers={120: found})
    learner = ActiveLearner(store, given)
    store.remove_class("a")
    store.remove_class("b", into="c")
    assert learner.propose(0)[0] == Detections(boxes[1:], 0.9, 0, "c")


def test_a_worker_that_dies_is_reported_and_replaced():
    worker = Worker()
    try:
        with pytest.raises(eyespot.TrainingError, match="stopped unexpectedly"):
            worker.run(partial(os._exit, 1))
        assert worker.run(partial(operator.add, 1, 2)) == 3
    finally:
        worker.close()
