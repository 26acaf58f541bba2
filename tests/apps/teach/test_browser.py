"""The page, in a real browser."""

import json
import shutil

import numpy as np
import pytest
from support.serving import serving, write_scenes

import eyespot
from eyespot.ops.boxes import iou

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
# A cold kernel cache compiles the whole trainer first.
TRAINED = 300_000


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        expect.set_options(timeout=60_000)
        yield driver.chromium.launch(executable_path=program)


class Tab:
    def __init__(self, browser, address):
        self.page = browser.new_page(viewport={"width": 1100, "height": 700})
        self.errors, self.requests = [], []
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(address)
        expect(self.page.locator("#picture img")).to_be_visible()

    @property
    def name(self):
        return self.page.inner_text("#name")

    def on_screen(self, x, y):
        frame = self.page.locator("#picture").bounding_box()
        return frame["x"] + x * frame["width"] / 400, frame["y"] + y * frame["height"] / 300

    def drag(self, left, top, right, bottom):
        self.page.mouse.move(*self.on_screen(float(left), float(top)))
        self.page.mouse.down()
        self.page.mouse.move(*self.on_screen(float(right), float(bottom)), steps=2)
        self.page.mouse.up()

    def press(self, key):
        self.page.keyboard.press(key)

    def move_on(self, key):
        before = self.name
        self.press(key)
        expect(self.page.locator("#name")).not_to_have_text(before)

    def saved(self, folder):
        expect(self.page.locator("#saved")).to_have_text("Saved")
        return {sample.path.name: sample for sample in eyespot.read_dataset(folder)}


pytestmark = pytest.mark.filterwarnings("ignore:Left out")


def test_from_unlabelled_pictures_to_a_model_that_detect_runs(browser, tmp_path, cli):
    folder = tmp_path / "lawn"
    truth = write_scenes(folder, 16)
    with serving(folder, "--classes", "toadstool") as (_, address):
        tab = Tab(browser, address)
        page = tab.page
        for _ in range(3):
            for box in truth[tab.name].xyxy:
                tab.drag(*box)
            tab.move_on("Enter")
        expect(page.locator(".proposal").first).to_be_visible(timeout=TRAINED)
        name = tab.name
        assert name not in tab.saved(folder), "proposals count only once accepted"

        page.locator(".proposal .reject").first.click()
        assert len(tab.saved(folder)[name].rejected) == 1
        tab.press("Control+z")
        page.locator(".proposal .accept").first.click()
        accepted = tab.saved(folder)[name]
        assert accepted.partial and not len(accepted.rejected)
        assert iou(accepted.labels.xyxy, truth[name].xyxy).max() > 0.5
        expect(page.locator("#ap")).to_contain_text(".")

        page.click("#save")
        expect(page.locator("#model-path")).to_contain_text("Saved as", timeout=TRAINED)
        assert not tab.errors and all(url.startswith(address) for url in tab.requests)
    fresh = write_scenes(tmp_path / "new", 6, first=100)
    status, out, _ = cli("detect", folder / "detector.safetensors", tmp_path / "new")
    assert status == 0 and "toadstool" in out
    detector = eyespot.load(folder / "detector.safetensors")
    samples = [eyespot.Sample(tmp_path / "new" / name, labels) for name, labels in fresh.items()]
    assert eyespot.evaluate(detector, samples).ap50 > 0.6


def test_editing(browser, tmp_path):
    write_scenes(tmp_path, 2)
    (tmp_path / "lawn-000.jpg").rename(tmp_path / "<img src=x onerror=alert(1)>.jpg")
    with serving(tmp_path) as (_, address):
        tab = Tab(browser, address)
        page, name = tab.page, tab.name
        assert name == "<img src=x onerror=alert(1)>.jpg"

        def boxes():
            return tab.saved(tmp_path)[name].labels.xyxy

        tab.drag(100, 120, 50, 40)
        np.testing.assert_allclose(boxes(), [[50, 40, 100, 120]], atol=1)
        tab.drag(75, 80, 95, 90)
        np.testing.assert_allclose(boxes(), [[70, 50, 120, 130]], atol=1)
        tab.drag(120, 130, 402, 150)
        np.testing.assert_allclose(boxes(), [[70, 50, 400, 150]], atol=1)
        tab.press("Control+z")
        tab.press("Control+z")
        tab.press("Control+Shift+z")
        np.testing.assert_allclose(boxes(), [[70, 50, 120, 130]], atol=1)

        fitted = page.locator("#picture").bounding_box()["width"]
        tab.press("+")
        assert page.locator("#picture").bounding_box()["width"] == pytest.approx(1.5 * fitted, 0.01)
        for class_name in ("cone", "<b>=1+1</b>"):
            page.fill("#class-name", class_name)
            tab.press("Enter")
            expect(page.locator("#classes .current")).to_contain_text(class_name)
        tab.drag(200, 160, 240, 200)
        np.testing.assert_allclose(boxes()[1], [200, 160, 240, 200], atol=1)
        page.mouse.click(*tab.on_screen(95, 100))
        tab.press("2")
        assert tab.saved(tmp_path)[name].labels.class_name.tolist() == ["cone", "<b>=1+1</b>"]
        expect(page.locator(".chip span").last).to_have_text("<b>=1+1</b>")
        tab.press("Delete")
        assert len(boxes()) == 1

        tab.move_on("n")
        empty = tab.saved(tmp_path)[name]
        assert not len(empty.labels) and not empty.partial
        tab.move_on("Control+z")
        assert tab.name == name and len(boxes()) == 1 and not tab.errors


def test_two_tabs_and_a_stopped_server(browser, tmp_path):
    write_scenes(tmp_path, 2)
    with serving(tmp_path) as (process, address):
        first, second = Tab(browser, address), Tab(browser, address)
        first.drag(10, 10, 60, 60)
        first.saved(tmp_path)
        second.drag(200, 200, 260, 260)
        expect(second.page.locator("#alert")).to_contain_text("another tab")
        expect(second.page.locator("#saved")).to_have_text("Not saved")
        second.drag(200, 200, 260, 260)
        assert len(second.saved(tmp_path)[second.name].labels) == 2
        process.kill()
        second.drag(100, 100, 150, 150)
        expect(second.page.locator("#alert")).to_contain_text("not saved yet")
    assert len(json.loads((tmp_path / "eyespot-labels.json").read_text())["annotations"]) == 2
