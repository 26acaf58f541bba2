"""Where a model and the labels disagree, as the page shows it."""

import threading

import numpy as np
import pytest
from support.browsing import SIZE, learning_spots, serving_here
from support.spots import Spots, save, scene

import eyespot
from eyespot import Detections, Sample
from eyespot.ops.boxes import intersections

pytestmark = pytest.mark.filterwarnings("ignore:Left out")
SPOTS = [[left, 100, left + 30, 130] for left in (20, 120, 220)]
NO_SPOT = [320, 200, 350, 230]


def write_set(folder, spots, *labels):
    paths = [save(folder / f"{n}.png", scene(*spots, size=SIZE)) for n in range(len(labels))]
    samples = [Sample(*pair) for pair in zip(paths, labels, strict=True)]
    eyespot.write_coco(folder / "own.json", samples, Spots.class_names)


def test_each_disagreement_stays_until_it_is_answered(open_tab, tmp_path):
    wrong = Detections([*SPOTS[:2], NO_SPOT], class_name=["red", "green", "red"])
    write_set(tmp_path, SPOTS, wrong, Detections(SPOTS[:2], class_name="red"))
    with serving_here(tmp_path, Spots()) as (learner, address):
        tab = open_tab(address)
        tab.expect(".box.unlabelled").to_have_count(2)
        tab.expect(".box.missed").to_have_count(2)
        tab.point(235, 115)
        tab.page.click(".chip.pointed .accept")
        tab.saved(tmp_path)
        tab.page.reload()
        tab.expect(".box.unlabelled").to_have_count(1)
        tab.expect(".box.missed").to_have_count(2)
        tab.press("j"), tab.press("j"), tab.press("Delete")
        assert not len(tab.saved(tmp_path)["0.png"].rejected)
        tab.press("Control+z")
        tab.press("a")
        tab.expect(".box.missed").to_have_count(1)
        tab.move_on("Enter")
        assert tab.saved(tmp_path)["0.png"].labels.class_name.tolist() == ["red"] * 4
        assert learner.propose(0)[1].tolist() == [False, False, True, False]
    with serving_here(tmp_path / "own.json", Spots()) as (learner, address):
        tab = open_tab(address)
        assert (tab.name, learner.disputed()) == ("1.png", [1])
        tab.expect(".box.unlabelled").to_have_count(1)
        tab.expect("#done").to_contain_text("Keep these labels")
        tab.look()
        tab.press("Enter")
        kept = tab.saved(tmp_path)["1.png"]
        assert (len(kept.labels), kept.rejected.tolist(), learner.disputed()) == (2, SPOTS[2:], [])


def test_an_accepted_proposal_is_not_called_missed(teach, tmp_path):
    for name in "ab":
        save(tmp_path / f"{name}.png", scene(*SPOTS, size=SIZE))
    tab = teach(tmp_path, given=Spots())
    tab.expect("#done").to_contain_text("Accept 3")
    tab.move_on("Enter")
    with tab.page.expect_response("**/pictures/0/proposals") as reply:
        tab.press("ArrowLeft")
    assert reply.value.json()["missed"] == [False] * 3


def test_a_crowd_shows_every_disagreement_and_no_chip_covers_anything(teach, tmp_path):
    spots = [[left, 100, left + 8, 130] for left in range(10, 380, 12)]
    write_set(tmp_path, spots, Detections([*spots[2:], NO_SPOT], class_name="red"))
    tab = teach(tmp_path, given=Spots())
    tab.expect(".box.unlabelled").to_have_count(2)
    tab.expect(".chip.missed").to_have_text("red, not found")
    edges = (
        "views => views.map(v => v.getBoundingClientRect()).map(r => [r.x, r.y, r.right, r.bottom])"
    )
    chips, boxes = (np.array(tab.page.locator(s).evaluate_all(edges)) for s in (".chip", ".box"))
    assert len(boxes) == len(spots) + 1 and intersections(chips, boxes).max() < 2
    assert np.triu(intersections(chips, chips), 1).max() < 2


def test_a_labelled_set_can_be_gone_through_before_a_model_is_ready(teach, tmp_path):
    write_set(tmp_path, SPOTS, *[Detections(SPOTS, class_name="red")] * 3)
    ready = threading.Event()
    tab = teach(tmp_path, run=lambda job: ready.wait(60) and learning_spots(job))
    tab.expect("#why").to_contain_text("Not yet compared")
    tab.move_on("Enter")
    tab.expect("#notice").to_be_hidden()
    ready.set()
