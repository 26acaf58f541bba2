"""The page, in a real browser: the whole loop, editing, classes and the overview."""

import numpy as np
import pytest
from support.browsing import SIZE, expect
from support.serving import serving, write_scenes
from support.spots import Spots, save, scene

import eyespot
from eyespot import Detections, Sample
from eyespot.ops.boxes import iou

pytestmark = pytest.mark.filterwarnings("ignore:Left out")
# A cold kernel cache compiles the whole trainer first.
TRAINED = 300_000


def test_from_unlabelled_pictures_to_the_model_that_train_makes(open_tab, tmp_path, cli):
    folder = tmp_path / "lawn"
    truth = write_scenes(folder, 16)
    with serving(folder, "--classes", "toadstool") as (_, address):
        tab = open_tab(address)
        page = tab.page
        for _ in range(3):
            for box in truth[tab.name].xyxy:
                tab.drag(*box)
            tab.move_on("Enter")
        expect(page.locator(".chip.proposal").first).to_be_visible(timeout=TRAINED)
        name = tab.name
        assert name not in tab.saved(folder), "proposals count only once accepted"

        page.locator(".proposal .reject").first.click()
        assert len(tab.saved(folder)[name].rejected) == 1
        tab.press("Control+z")
        page.locator(".proposal .accept").first.click()
        accepted = tab.saved(folder)[name]
        assert accepted.partial and not len(accepted.rejected)
        assert iou(accepted.labels.xyxy, truth[name].xyxy).max() > 0.5
        tab.expect("#ap").to_contain_text(".")

        page.click("#save")
        tab.expect("#model-path").to_contain_text("Saved as", timeout=TRAINED)
        assert all(url.startswith(address) for url in tab.requests)
    assert cli("train", folder, "--output", tmp_path / "trained.safetensors")[0] == 0
    taught = eyespot.load(folder / "detector.safetensors")
    trained = eyespot.load(tmp_path / "trained.safetensors")
    fresh = write_scenes(tmp_path / "new", 6, first=100)
    samples = [Sample(tmp_path / "new" / name, labels) for name, labels in fresh.items()]
    for sample in samples:
        found = [each.detect(sample.path, min_confidence=0) for each in (taught, trained)]
        assert found[0] == found[1]
    assert eyespot.evaluate(taught, samples).ap50 > 0.6


def test_editing(teach, tmp_path):
    write_scenes(tmp_path, 2)
    (tmp_path / "lawn-000.jpg").rename(tmp_path / "<img src=x onerror=alert(1)>.jpg")
    tab = teach(tmp_path)
    page, name = tab.page, tab.name
    assert name == "<img src=x onerror=alert(1)>.jpg"

    def boxes():
        return tab.saved(tmp_path)[name].labels.xyxy

    tab.drag(100, 120, 50, 40)
    np.testing.assert_allclose(boxes(), [[50, 40, 100, 120]], atol=1)
    tab.drag(75, 80, 95, 90)
    np.testing.assert_allclose(boxes(), [[70, 50, 120, 130]], atol=1)
    tab.drag(119, 129, 402, 149)
    np.testing.assert_allclose(boxes(), [[70, 50, 400, 150]], atol=1)
    for key in ("Control+z", "Control+z", "Control+Shift+z"):
        tab.press(key)
    np.testing.assert_allclose(boxes(), [[70, 50, 120, 130]], atol=1)

    fitted = page.locator("#picture").bounding_box()["width"]
    tab.press("+")
    assert page.locator("#picture").bounding_box()["width"] == pytest.approx(1.5 * fitted, 0.01)
    page.fill("#class-name", "<b>=1+1</b>")
    tab.press("Enter")
    tab.expect("#classes .current").to_contain_text("<b>=1+1</b>")
    tab.drag(200, 160, 240, 200)
    np.testing.assert_allclose(boxes()[1], [200, 160, 240, 200], atol=1)
    tab.click(95, 100)
    page.select_option("#box-class", label="green")
    assert tab.saved(tmp_path)[name].labels.class_name.tolist() == ["green", "<b>=1+1</b>"]
    tab.expect(".chip span").to_have_text(["green", "<b>=1+1</b>"])
    tab.move_on("Enter")
    tab.move_on("Control+z")
    assert tab.name == name and tab.saved(tmp_path)[name].partial


def test_turned_boxes_outlast_edits_and_undoing(teach, tmp_path):
    # Two bars that cross have the same upright box.
    bars = [
        [[50, 40], [150, 140], [140, 150], [40, 50]],
        [[140, 40], [150, 50], [50, 150], [40, 140]],
    ]
    labels = Detections([[40, 40, 150, 150]] * 2, corners=bars)
    eyespot.write_coco(
        tmp_path / "own.json", [Sample(save(tmp_path / "a.png", scene(size=SIZE)), labels)]
    )
    tab = teach(tmp_path)
    tab.expect(".box polygon").to_have_count(2)
    tab.drag(200, 200, 260, 240)
    tab.click(100, 100)
    tab.press("Delete")
    assert tab.saved(tmp_path)["a.png"].labels.corners[0].tolist() == bars[1]
    tab.press("Control+z")
    saved = tab.saved(tmp_path)["a.png"].labels
    assert saved.corners[:2].tolist() == bars and saved.angle[2] == 0


@pytest.fixture
def mixed(tmp_path):
    """Two pictures that agree with `Spots`, a disputed, an unfinished and an unlabelled one."""
    red, green, wide = [20, 20, 60, 60], [100, 20, 140, 60], [200, 100, 390, 130]
    paths = [save(tmp_path / f"{n}.png", scene(red, (*green, 1), size=SIZE)) for n in range(5)]
    right = Detections([red, green], class_name=["red", "green"])
    wrong = Detections([red, wide], class_name="red")
    samples = [Sample(*pair) for pair in zip(paths, [right, right, wrong], strict=False)]
    eyespot.write_coco(tmp_path / "own.json", [*samples, Sample(paths[3], right[0], partial=True)])
    return tmp_path


def test_the_overview_leads_to_any_picture_and_to_an_odd_box(teach, mixed):
    tab = teach(mixed, given=Spots())
    page = tab.page
    tab.press("o")
    tab.expect(".card b").to_have_text(["finished"] * 2 + ["disputed", "unfinished", "unlabelled"])
    for state, name in (("disputed", "2.png"), ("unfinished", "3.png")):
        page.select_option("#overview-show", state)
        tab.expect(".caption span").to_have_text([name])
    page.select_option("#overview-show", "")
    page.select_option("#overview-class", label="green")
    tab.expect(".caption span").to_have_text(["0.png", "1.png"])
    page.locator(".card").last.click()
    tab.expect("#name").to_have_text("1.png")

    tab.press("o")
    page.select_option("#overview-show", "boxes")
    page.select_option("#overview-class", label="red")
    tab.expect(".crops .card").to_have_count(5)
    expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 160)
    page.locator(".card").first.click()
    tab.expect(".box.selected").to_be_visible()
    tab.press("Delete")
    assert tab.saved(mixed)["2.png"].labels.xyxy.tolist() == [[20, 20, 60, 60]]


def test_classes_are_merged_and_deleted_after_a_question(teach, mixed):
    tab = teach(mixed)
    page = tab.page

    def names():
        return eyespot.read_dataset(mixed / "own.json")[0].labels.class_name.tolist()

    page.fill("#class-name", "blue")
    tab.press("Enter")
    tab.expect("#classes .choose span").to_have_text(["red", "green", "blue"])
    page.locator("#classes .change").first.click()
    page.fill("#new-name", "blue")
    tab.press("Enter")
    tab.expect("#class-problem").to_contain_text("already a class")
    page.select_option("#merge-into", label="blue")
    page.click("#merge button")
    tab.expect("#question").to_contain_text("5 boxes")
    assert names() == ["red", "green"]
    page.click("#agree")
    tab.expect("#classes .choose span").to_have_text(["green", "blue"])
    assert names() == ["blue", "green"]

    page.locator("#classes .change").first.click()
    page.click("#delete-class")
    page.click("#agree")
    tab.expect("#classes .choose span").to_have_text(["blue"])
    assert names() == ["blue"]
    tab.look()
    tab.drag(200, 200, 260, 260)
    assert tab.saved(mixed)[tab.name].labels.class_name.tolist() == ["blue", "blue"]
