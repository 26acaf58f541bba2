"""`eyespot.evaluate` and the command, with models whose answers are known."""

import base64
import io
import json
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image
from support.label_files import Told, coco_of, picture, told, write
from support.things import texture

import eyespot
from eyespot import Classifier, InputError
from eyespot.detector import TrainingRecord
from eyespot.report.cards import Subject, make_cards

CONE, CUBE, EMPTY = [10, 20, 50, 80], [100, 10, 150, 40], [160, 60, 190, 90]
SHADES = range(1, 7)
CONES = [[shade, *CONE, 0.9, 0] for shade in SHADES]
CUBES = [[shade, *CUBE, 0.8, 1] for shade in SHADES]


@pytest.fixture
def labels(tmp_path):
    for shade in SHADES:
        picture(tmp_path / f"{shade}.png", shade=shade)
    boxes = {f"{shade}.png": [("cone", CONE), ("cube", CUBE)] for shade in SHADES}
    return write(tmp_path / "test.json", json.dumps(coco_of(boxes)))


def saved(model, path):
    model.save(path)
    return path


def one_class(rows):
    return [[*row[:6], 0] for row in rows]


@pytest.mark.parametrize(
    ("rows", "names", "options", "expected", "note"),
    [
        (CONES + CUBES[:3], ("cone", "cube"), {}, {"cone": 1, "cube": 0.5}, ""),
        (CONES + CUBES, ("cone", "cube"), {"classes": ["cube"]}, {"cube": 1}, ""),
        (CONES, ("Cone",), {}, {"cone": 1}, "does not know them: cube"),
        (CONES, ("cone",), {"classes": ["cone", "cube"]}, {"cone": 1, "cube": 0}, ""),
        (one_class(CONES + CUBES), ("object",), {}, {"object": 1}, "count as one: cone, cube"),
        (CONES, ("object",), {}, {"object": 0.5}, "count as one"),
        (CONES, ("object",), {"classes": ["cone"]}, {"cone": 1}, "scored as the labels' cone"),
        (CONES + CUBES, ("cube", "cone"), {}, {"cone": 0, "cube": 0}, ""),
        (CONES + CUBES, ("cube", "cone"), {"single_class": True}, {"object": 1}, "count as one"),
        ([], ("cone", "cube"), {}, {"cone": 0, "cube": 0}, ""),
    ],
)
def test_classes_are_matched_by_name(labels, rows, names, options, expected, note):
    result = eyespot.evaluate(told(rows, names), labels, **options)
    assert {name: each.ap50 for name, each in result.classes.items()} == expected
    assert note in str(result) and bool(note) == bool(result.notes)


def test_a_motion_detector_is_given_the_frame_before(labels):
    class Moving(Told):
        sees_motion = True

        def detect_moving(self, pixels, previous, **options):
            follows = (
                previous
                and eyespot.read_image(previous).flat[0] == eyespot.read_image(pixels).flat[0] - 1
            )
            return self.detect(pixels, **options)[: int(bool(follows))]

    result = eyespot.evaluate(Moving(rows=np.array(CONES), class_names=("cone",)), labels)
    assert [len(found) for found in result.detections] == [0, 1, 1, 1, 1, 1]


def test_unfinished_pictures_are_not_scored(labels):
    samples = [
        *eyespot.read_dataset(labels)[1:],
        eyespot.Sample(labels.parent / "1.png", partial=True),
    ]
    result = eyespot.evaluate(told(CONES + CUBES), samples)
    assert (result.pictures, result.false_alarms) == (5, 0) and "unfinished" in str(result)


def test_wrong_calls_are_named(labels):
    for names in (("cat", "dog"), ("cat",)):
        with pytest.raises(InputError, match="no name in common"):
            eyespot.evaluate(told([], names), labels)
    with pytest.raises(InputError, match="no class 'cat'"):
        eyespot.evaluate(told([]), labels, classes="cat")
    with pytest.raises(InputError, match=r"^min_size must be"):
        eyespot.evaluate(told([]), labels, min_size=-1)
    with pytest.raises(InputError, match="not a str"):
        eyespot.evaluate("face", labels)


def test_the_threshold_moves_the_counts_and_not_the_curve(labels):
    usual, strict = (
        eyespot.evaluate(told(CONES + CUBES), labels, min_confidence=each) for each in (None, 0.85)
    )
    assert (usual.recall, strict.recall, usual.ap, strict.ap) == (1, 0.5, 1, 1)


def test_training_pictures_are_told_beside_the_figures_even_if_renamed(labels, cli, tmp_path):
    copies = [shutil.copy(tmp_path / f"{shade}.png", tmp_path / f"{shade}.old") for shade in (1, 2)]
    seen = np.array([eyespot.Sample(copy).fingerprint for copy in copies], np.uint64)
    model = told(CONES[:3], ("cone",), training=TrainingRecord(seen))
    status, out, err = cli("evaluate", saved(model, tmp_path / "m.safetensors"), labels)
    assert status == 0 and "the test split" in err and "6 pictures of the test split" in out
    assert "trained on 2 of these 6 pictures" in out and "On the rest, AP50 is 0.250" in out


def test_a_cut_short_picture_is_named_and_fails_the_command(labels, cli, tmp_path):
    write(tmp_path / "2.png", (tmp_path / "2.png").read_bytes()[:-150])
    model = saved(told(CONES + CUBES), tmp_path / "m.safetensors")
    status, out, err = cli("evaluate", model, labels, "--json")
    figures = json.loads(out)
    assert (status, figures["pictures"], figures["ap"]) == (1, 5, 1)
    assert "2.png" in err


def test_two_models_on_the_same_pictures(labels, cli, tmp_path):
    new = saved(told(CONES + CUBES), tmp_path / "new.safetensors")
    old = saved(told(CONES + CUBES[:1]), tmp_path / "old.safetensors")
    _, out, _ = cli("evaluate", old, labels, "--against", new)
    assert "The better one is new.safetensors" in out
    assert "1.000 for new.safetensors and 0.583 for old.safetensors, a difference of 0.417" in out
    assert "by new.safetensors alone: 5; by old.safetensors alone: 0" in out
    _, out, _ = cli("evaluate", new, labels, "--against", old, "--json")
    assert json.loads(out)["against"]["gain"] == pytest.approx(5 / 12)


@pytest.mark.parametrize(
    ("learned", "verdict"),
    [(6, "cannot show which is better"), (1, "Only the 5 pictures that neither was trained on")],
)
def test_training_pictures_do_not_make_a_model_the_better_one(labels, learned, verdict):
    seen = np.array(
        [each.fingerprint for each in eyespot.read_dataset(labels)[:learned]], np.uint64
    )
    model = told(CONES + CUBES[:learned], training=TrainingRecord(seen))
    result = eyespot.evaluate(model, labels, against=told(CONES))
    assert verdict in str(result) and "The better one" not in str(result)
    assert not result.comparison.is_clear
    assert result.comparison.gain == (0.5 if learned == 6 else 0)


def test_every_mistake_is_listed_and_the_worst_come_first(labels, tmp_path):
    alarms = [[1 + n % 6, 160, 50 + n, 190, 60 + n, 0.5 + n / 100, 0] for n in range(30)]
    cubes = [[1, *CUBE, 0.3, 1], [2, *CUBE, 0.1, 1], [3, 100, 10, 120, 40, 0.9, 1], *CUBES[4:]]
    result = eyespot.evaluate(told(CONES + alarms + cubes), labels)
    listed = json.loads(json.dumps(result.to_dict()))["mistakes"]
    assert [(each["file"][-5:], each["cause"]) for each in listed[:6]] == [
        ("3.png", "box is off, IoU 0.40"),
        ("4.png", "nothing found"),
        ("3.png", "box is off, IoU 0.40"),
        ("2.png", "too unsure, 0.10"),
        ("1.png", "too unsure, 0.30"),
        ("6.png", "no label here"),
    ]
    assert (listed[1]["kind"], listed[1]["class"], listed[1]["xyxy"]) == ("miss", "cube", CUBE)
    result.write_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<td>false alarm</td>") + page.count("<td>miss</td>") == len(listed) == 35
    assert page.count('class="panel card"') == 5 + 24


def test_the_report_never_replaces_labels(labels, cli, tmp_path):
    before = labels.read_bytes()
    model = saved(told(CONES), tmp_path / "m.safetensors")
    status, _, err = cli("evaluate", model, labels, "--report", labels)
    assert (status, labels.read_bytes()) == (1, before) and ".html" in err


def test_a_crop_shows_its_box_where_the_outline_says():
    pixels = np.zeros((900, 1400, 3), np.uint8)
    pixels[10:410, 1100:1390] = 255
    sample = eyespot.Sample(pixels, eyespot.Detections([1100, 10, 1390, 410], class_name="cone"))
    result = eyespot.evaluate(told([]), [sample])
    (card,) = make_cards([Subject(0, "", "", sample.labels.xyxy[0])], [sample], result)
    crop = np.array(Image.open(io.BytesIO(base64.b64decode(card.image.partition(",")[2]))))
    ys, xs = np.nonzero(crop[..., 0] > 128)
    white = np.array([xs.min(), ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1]) / 2.4
    np.testing.assert_allclose(card.outlines[0].xywh, white, atol=0.6)


@dataclass(frozen=True, eq=False, kw_only=True)
class ByShade(Classifier, kind="test-by-shade"):
    method: str = "by-shade"
    class_names: tuple[str, ...] = ("dark", "light")
    edge: int = 128

    def probabilities(self, pixels):
        return np.array([0.9, 0.1] if pixels.mean() < self.edge else [0.2, 0.8])


def test_a_classifier_knows_its_training_pictures_after_they_are_saved_again(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(12):
        smooth = Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8)).resize((160, 120))
        for split, suffix in (("train", "png"), ("test", "jpg"))[number >= 8 :]:
            folder = tmp_path / split / "ab"[number % 2]
            folder.mkdir(parents=True, exist_ok=True)
            smooth.save(folder / f"{number}.{suffix}", quality=90)
    model = eyespot.train_classifier(tmp_path / "train", pretrained=False)
    assert "trained on 8 of these 12" in str(eyespot.evaluate(model, tmp_path / "test"))


def test_classifiers_on_class_folders(tmp_path, cli):
    for name, shades in (("dark", [9, 20, 200]), ("Light", range(130, 139))):
        for shade in shades:
            picture(tmp_path / "test" / name / f"{shade}.png", shade=shade)
    picture(tmp_path / "train/dark/1.png")
    seen = np.array([eyespot.Sample(tmp_path / "test/dark/9.png").fingerprint], np.uint64)
    result = eyespot.evaluate(ByShade(fingerprints=seen), tmp_path, against=ByShade(edge=150))
    assert result.confusion[:2, :2].tolist() == [[2, 1], [0, 9]]
    assert (result.accuracy, result.mean_recall) == pytest.approx((11 / 12, 5 / 6))
    assert "better one is this model" in str(result) and "trained on 1 of these 12" in str(result)
    page = tmp_path / "report.html"
    model = saved(ByShade(), tmp_path / "m.safetensors")
    status, out, _ = cli("evaluate", model, tmp_path, "--report", page)
    assert status == 0 and "0.917" in out
    assert "taken for light, 0.80" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize("width", [1280, 380])
def test_the_report_in_a_browser(tmp_path, width):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium is installed")
    name = "<img src=x onerror=alert(1)> $a_ =1+1"
    boxes = {"a&amp;b.png": [(name, CONE), ("cube", CUBE)]}
    picture(tmp_path / "a&amp;b.png", shade=1)
    labels = write(tmp_path / "x.json", json.dumps(coco_of(boxes)))
    model = told([[1, *EMPTY, 0.9, 0], [1, *CUBE, 0.7, 0], [1, *CONE, 0.2, 0]], (name, "cube"))
    eyespot.evaluate(model, labels).write_report(tmp_path / "report.html")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page, events = browser.new_page(viewport={"width": width, "height": 800}), []
        for event in ("request", "dialog", "console", "pageerror"):
            page.on(event, events.append)
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator(".card b").all_inner_texts() == [
            "cube",
            f"{name} 0.90",
            f"{name} 0.70",
            name,
        ]
        details = page.locator(".card span").all_inner_texts()
        assert details == [
            f"taken for {name}",
            "no label here",
            "labelled cube",
            "too unsure, 0.20",
        ]
        assert page.locator(".card small").first.inner_text().endswith("/a&amp;b.png")
        assert page.evaluate("[...document.images].map(each => each.naturalWidth)") == [240] * 4
        for summary in page.locator("summary").all():
            summary.click()
        assert page.locator("details tbody tr:visible").count() == 4
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator(".chart polyline").count() == 7
        assert [event.url for event in events] == [page.url]
    assert str(tmp_path) not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_training_pictures_that_were_saved_again_are_known_but_not_their_neighbours(tmp_path):
    ground = texture(0, 640, 400)

    def frame(step):
        image = Image.fromarray(ground)
        image.paste("white", (40 + 60 * step, 100, 80 + 60 * step, 160))
        return image

    learned = [eyespot.Sample(frame(step)) for step in range(4)]
    record = TrainingRecord(np.zeros(1, np.uint64), sketches=np.stack([s.sketch for s in learned]))
    model = eyespot.load(saved(told([], training=record), tmp_path / "m.safetensors"))
    files = [tmp_path / f"{step}.jpg" for step in range(6)]
    for step, file in enumerate(files):
        frame(step).resize((640, 400) if step % 2 else (400, 250)).save(file, quality=80)
    samples = [eyespot.Sample(file, eyespot.Detections(CONE, class_name="cone")) for file in files]
    assert eyespot.evaluate(model, samples[:4]).trained_on == 4
    assert eyespot.evaluate(model, samples[4:]).trained_on == 0
