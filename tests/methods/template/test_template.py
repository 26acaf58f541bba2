"""Template matching, beside OpenCV's, and the choice of a method for one picture."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import RELEASED
from support.spots import save
from support.things import part, texture

import eyespot
from eyespot.choosing.one_example import choose_for_pictures

ONE_SIZE = {"method": "template", "min_scale": 1, "max_scale": 1}


def sprite(seed=0):
    """23x19 RGBA: blocks of five colours within an ellipse, and nearly symmetric."""
    random = np.random.default_rng(seed)
    half = random.integers(0, 256, (5, 3), np.uint8)[random.integers(5, size=(10, 6))]
    half = half.repeat(2, 0).repeat(2, 1)[:19]
    rgb = np.hstack([half, half[:, -2::-1]])
    rgb[8:10, 5:7] = 255 - rgb[8:10, 5:7]
    y, x = np.mgrid[-9:10, -11:12]
    return np.dstack([rgb, ((x / 11.4) ** 2 + (y / 9.4) ** 2 <= 1) * np.uint8(255)])


def with_copies(ground, *copies):
    scene = Image.fromarray(ground).convert("RGBA")
    for picture, x, y in copies:
        scene.alpha_composite(
            Image.fromarray(np.ascontiguousarray(picture)).convert("RGBA"), (x, y)
        )
    return np.array(scene.convert("RGB"))


def places(found):
    return sorted(map(tuple, found.xyxy[:, :2].astype(int).tolist()))


@pytest.mark.kernels
@pytest.mark.parametrize("width", [7, 15, 16, 17, 33, 65])
@pytest.mark.parametrize("kind", ["colour", "grey", "masked"])
def test_scores_are_those_of_opencv(width, kind):
    random, ground = np.random.default_rng(width), texture(1, 200 + width, 150)
    template = random.integers(0, 256, (21, width, 3), np.uint8)
    alpha = (random.random((21, width)) > (0.2 if kind == "masked" else -1)) * np.uint8(255)
    rgba, corners = np.dstack([template, alpha]), [(0, 0), (90, 55), (200, 129)]
    scene = with_copies(ground, *((rgba, x, y) for x, y in corners))
    scene = (0.8 * scene + random.normal(20, 10, scene.shape)).clip(0, 255).astype(np.uint8)
    if kind == "grey":
        scene, template = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (scene, template))
    found = eyespot.train({"a": Image.fromarray(rgba)}, **ONE_SIZE).detect(scene)
    mask = alpha if kind == "masked" else None
    expected = cv2.matchTemplate(scene, template, cv2.TM_CCOEFF_NORMED, mask=mask)
    assert places(found) == corners
    x, y = found.xyxy[:, :2].astype(int).T
    np.testing.assert_allclose(found.confidence, expected[y, x], atol=1e-4)


def test_a_sprite_is_found_among_its_look_alikes(cli, tmp_path):
    own, dimmed, changed = sprite(), sprite(), sprite()
    dimmed[..., :3] //= 2
    changed[9, 11, :3] ^= 128
    doubled = own.repeat(2, 0).repeat(2, 1)
    copies = [(own, 0, 0), (own, 23, 0), (doubled, 101, 55), (own, 297, 221)]
    others = [own[:, ::-1], own[::-1], dimmed, changed, sprite(1), own[..., [2, 1, 0, 3]]]
    scene = with_copies(
        texture(2, 320, 240), *copies, *((each, 40 * n, 150) for n, each in enumerate(others))
    )
    model = tmp_path / "hero.safetensors"
    status, _, errors = cli("train", save(tmp_path / "hero.png", own), "-o", model)
    assert (status, "Chose 'template': it is small" in errors) == (0, True)
    detector = eyespot.load(model)
    assert places(detector.detect(scene)) == [copy[1:] for copy in copies]
    assert cli("show", model, save(tmp_path / "a.png", scene), "-o", tmp_path / "b.png")[0] == 0


def glyph(*, plus, ink=20):
    alpha = Image.new("L", (80, 80))
    pen = ImageDraw.Draw(alpha)
    pen.ellipse((0, 0, 79, 79), outline=255, width=9)
    pen.line((20, 40, 60, 40), 255, 9)
    if plus:
        pen.line((40, 20, 40, 60), 255, 9)
    return np.dstack([np.full((20, 20, 3), ink, np.uint8), alpha.reduce(4)])


@pytest.mark.parametrize(("ink", "ground"), [(20, (150, 200, 240)), (250, (60, 20, 30))])
def test_an_icon_of_one_colour_is_found_on_any_plain_ground(tmp_path, ink, ground):
    icons = [glyph(plus=True, ink=ink), glyph(plus=False, ink=ink), glyph(plus=True, ink=120)]
    bar = np.full((30, 150, 3), ground, np.uint8)
    bar = with_copies(bar, *((icon, 5 + 30 * n, 5) for n, icon in enumerate([*icons, icons[0]])))
    detector = eyespot.train(save(tmp_path / "zoom.png", icons[0]))
    assert places(detector.detect(bar)) == [(4, 4), (94, 4)]


def test_several_templates_at_other_sizes_and_angles():
    pictures = {name: texture(seed, 160, 120)[30:70, 40:96] for seed, name in enumerate("ab")}
    larger = cv2.resize(pictures["a"], None, fx=1.375, fy=1.375)
    turned = Image.fromarray(pictures["b"]).convert("RGBA").rotate(-17, Image.BILINEAR, expand=True)
    scene = with_copies(texture(5, 240, 160), (larger, 10, 20), (np.array(turned), 140, 70))
    upright = eyespot.train(pictures, method="template").detect(scene)
    assert (upright.class_name.tolist(), upright.xyxy.tolist()) == (["a"], [[10, 20, 87, 75]])
    found = eyespot.train(pictures, max_angle=20, **ONE_SIZE).detect(scene)
    assert found.class_name.tolist() == ["b"]
    assert found.angle[0] == pytest.approx(17, abs=1)
    top = found.corners[0, 1] - found.corners[0, 0]
    assert np.degrees(np.arctan2(top[1], top[0])) == pytest.approx(17, abs=1)


def test_bad_input():
    with pytest.raises(eyespot.TrainingError), pytest.warns(match="too plain"):
        eyespot.train({"a": np.full((9, 9, 3), 7, np.uint8)}, method="template")
    with pytest.raises(eyespot.InputError, match="in that order"):
        eyespot.train({"a": sprite()}, method="template", min_scale=3)
    detector = eyespot.train({"a": sprite()}, method="template", max_angle=5)
    for shape in ((1, 1), (5, 300, 3), (300, 5, 3), (40, 40, 3)):
        assert detector.detect(np.zeros(shape, np.uint8)).xyxy.shape == (0, 4)


def test_the_saved_model_finds_its_sprite():
    detector = eyespot.load(RELEASED / "template" / "template.safetensors")
    rgba = detector.templates[0].rgba
    found = detector.detect(with_copies(texture(2, 96, 64), (rgba, 31, 17)))
    assert (found.xyxy.tolist(), found.confidence.round(5).tolist()) == ([[31, 17, 54, 36]], [1])


def test_the_method_is_chosen_from_the_picture(tmp_path):
    pytest.importorskip("faiss")
    logo = Image.new("RGB", (160, 160), "white")
    ImageDraw.Draw(logo).ellipse((10, 10, 150, 150), "red")
    ImageDraw.Draw(logo).rectangle((40, 60, 120, 100), "blue")
    cases = {
        "small.jpg": (sprite()[..., :3], "template"),
        "cover.jpg": (texture(0), "instances"),
        "part.png": (part("bracket", stroke=2), "chamfer"),
        "logo.png": (np.array(logo), None),
    }
    for name, (picture, method) in cases.items():
        assert choose_for_pictures(save(tmp_path / name, picture)) == (method, {}), name
    assert choose_for_pictures([tmp_path / "cover.jpg", tmp_path / "part.png"]) == (None, {})
    assert choose_for_pictures(tmp_path) == (None, {})
