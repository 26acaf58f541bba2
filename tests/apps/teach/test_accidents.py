"""In a real browser, no slip of the hand and no failure writes a wrong label or loses work."""

import errno
import os
from functools import partial

import numpy as np
import pytest
from support.browsing import SIZE, learning_spots, serving_here
from support.spots import Spots, save, scene

import eyespot
from eyespot import Detections, Sample
from eyespot.apps.teach.rounds import train_round
from eyespot.apps.teach.worker import Worker

pytestmark = pytest.mark.filterwarnings("ignore:Left out")
SPOT = [100, 100, 140, 140]


@pytest.fixture
def folder(tmp_path):
    for number in range(4):
        save(tmp_path / f"{number}.png", scene(SPOT, size=SIZE))
    return tmp_path


@pytest.fixture
def labelled(folder):
    """With three pictures finished, which is enough to train."""
    samples = [Sample(folder / f"{n}.png", Detections(SPOT, class_name="red")) for n in range(3)]
    eyespot.write_coco(folder / "own.json", samples, ["red", "green"])
    return folder


def test_class_names_that_are_typed_are_no_commands(teach, folder):
    tab = teach(folder)
    tab.look()
    tab.page.click("#class-name")
    tab.page.keyboard.type("pawn\nking\nknight\n\n")
    tab.expect("#classes .choose span").to_have_text(["red", "green", "pawn", "king", "knight"])
    assert not tab.learner.store.labelled
    tab.press("Escape")
    tab.move_on("n")


def test_a_double_click_or_key_finishes_one_picture(teach, folder):
    tab = teach(folder)
    tab.look()
    tab.page.dblclick("#nothing", delay=150)
    assert len(tab.saved(folder)) == 1
    tab.look()
    tab.page.keyboard.type("nn", delay=150)
    assert len(tab.saved(folder)) == 2


def test_nothing_here_asks_before_it_deletes_boxes(teach, folder):
    tab = teach(folder)
    name = tab.name
    tab.drag(*SPOT)
    tab.look()
    tab.press("n")
    tab.expect("#question").to_contain_text("has 1 box")
    tab.press("Enter")
    tab.expect("#question").to_be_hidden()
    assert len(tab.saved(folder)[name].labels) == 1
    tab.press("n")
    tab.page.click("#agree")
    tab.expect("#name").not_to_have_text(name)
    emptied = tab.saved(folder)[name]
    assert not (len(emptied.labels) or emptied.partial)


def test_keys_change_the_box_just_drawn_and_never_one_just_resized(teach, folder):
    tab = teach(folder)

    def names():
        return tab.saved(folder)[tab.name].labels.class_name.tolist()

    tab.drag(*SPOT)
    tab.drag(139, 120, 160, 120)
    tab.press("2")
    tab.drag(200, 100, 240, 140)
    assert names() == ["red", "green"]
    tab.page.fill("#class-name", "blue")
    tab.press("Enter")
    tab.expect("#classes .current").to_contain_text("blue")
    tab.drag(300, 100, 340, 140)
    tab.page.locator("#classes .choose").first.click()
    tab.drag(20, 200, 60, 240)
    tab.press("2")
    assert names() == ["red", "green", "blue", "green"]
    tab.press("Delete")
    assert names() == ["red", "green", "blue"]


def test_drags_do_what_they_began_as(teach, folder):
    tab = teach(folder)
    mouse, keyboard = tab.page.mouse, tab.page.keyboard
    tab.drag(*SPOT)
    tab.drag(141.1, 100, 180, 140)  # Two pixels on screen from the selected box.
    tab.point(200, 160)
    mouse.down()
    tab.point(230, 180)
    tab.press("+")
    tab.point(250, 200)
    mouse.up()
    keyboard.down("Space")
    tab.press("Shift")
    before = tab.on_screen(0, 0)
    tab.drag(200, 120, 230, 140)
    assert tab.on_screen(0, 0)[0] > before[0] + 50
    boxes = tab.saved(folder)[tab.name].labels.xyxy
    np.testing.assert_allclose(boxes, [SPOT, [141, 100, 180, 140], [200, 160, 250, 200]], atol=1)


def test_what_was_deleted_or_boxed_is_not_proposed_again(teach, tmp_path):
    for name in "ab":
        save(tmp_path / f"{name}.png", scene(SPOT, (250, 100, 270, 120, 1), size=SIZE))
    tab = teach(tmp_path, given=Spots())
    tab.expect(".box.proposal").to_have_count(2)
    tab.point(120, 120)
    tab.page.click(".chip.pointed .accept")
    tab.click(120, 120)
    tab.press("Delete")
    tab.drag(230, 80, 330, 200)
    tab.saved(tmp_path)
    assert not len(tab.learner.propose(0)[0])
    tab.move_on("Enter")
    saved = tab.saved(tmp_path)["a.png"]
    np.testing.assert_allclose(saved.labels.xyxy, [[230, 80, 330, 200]], atol=1)
    assert saved.rejected.tolist() == [SPOT]


def test_a_second_save_keeps_the_first_model(teach, labelled):
    tab = teach(labelled)
    for name in ("detector.safetensors", "detector-2.safetensors"):
        tab.page.click("#save")
        tab.expect("#model-path").to_contain_text(name)
    assert len(list(labelled.glob("*.safetensors"))) == 2


def test_a_stale_tab_is_told_until_its_next_change(teach, open_tab, folder):
    first = teach(folder)
    second = open_tab(first.page.url)
    first.drag(10, 10, 60, 60)
    first.saved(folder)
    second.drag(200, 200, 260, 260)
    second.expect("#alert").to_contain_text("another tab")
    second.expect("#saved").to_have_text("Not saved")
    second.drag(200, 200, 260, 260)
    assert len(second.saved(folder)[second.name].labels) == 2
    second.expect("#alert").to_be_hidden()


def test_a_stopped_server_blocks_editing_and_a_restart_saves_the_last_change(open_tab, folder):
    with serving_here(folder) as (_, address):
        tab = open_tab(address)
        tab.drag(10, 10, 60, 60)
        tab.saved(folder)
        tab.page.route("**/pictures/0", lambda route: route.abort())
        tab.drag(*SPOT)
    tab.expect("#blocked").to_contain_text("server has stopped")
    tab.page.unroute_all()
    tab.drag(200, 200, 260, 260)
    for key in ("Escape", "Escape", "Delete", "n"):
        tab.press(key)
    tab.expect(".box").to_have_count(2)
    with serving_here(folder) as (_, again):
        tab.expect("#blocked").to_be_hidden()
        assert tab.page.url == again != address
        tab.drag(200, 200, 260, 260)
        assert [len(each.labels) for each in tab.saved(folder).values()] == [3]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_disk_or_read_only_folder_pauses_editing(teach, labelled, monkeypatch, code):
    def refuse(path, *_, **__):
        raise OSError(code, os.strerror(code), str(path))

    tab = teach(labelled)
    with monkeypatch.context() as patch:
        for method in ("write_text", "write_bytes"):
            patch.setattr(f"pathlib.Path.{method}", refuse)
        tab.page.click("#save")
        tab.expect("#alert").to_contain_text(f"detector.safetensors: {os.strerror(code)}")
        tab.drag(10, 10, 60, 60)
        tab.expect("#blocked").to_contain_text(f"eyespot-labels.json: {os.strerror(code)}")
    tab.expect("#blocked").to_be_hidden()
    assert len(tab.saved(labelled)["3.png"].labels) == 1
    tab.page.click("#save")
    tab.expect("#model-path").to_contain_text("detector.safetensors")
    tab.expect("#alert").to_be_hidden()


def test_a_read_only_folder_is_refused_at_the_start(folder, cli, monkeypatch):
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)
    status, out, err = cli("teach", folder, "--no-browser")
    assert (status, out) == (1, "") and "--labels" in err


def test_a_training_process_that_dies_is_told_of_until_one_works(teach, labelled):
    worker, deaths = Worker(), [partial(os._exit, 1)] * 2

    def run(job):
        return (
            worker.run(deaths.pop()) if deaths and job.func is train_round else learning_spots(job)
        )

    try:
        tab = teach(labelled, run=run)
        tab.expect("#about").to_contain_text("stopped unexpectedly")
        tab.drag(10, 10, 60, 60)
        tab.expect(".box.proposal").to_be_visible()
        tab.expect("#about").not_to_contain_text("stopped")
    finally:
        worker.close()
