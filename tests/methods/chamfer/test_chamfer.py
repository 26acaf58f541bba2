from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import RELEASED
from support.things import PARTS, part, pasted, pose, texture, with_part, write

import eyespot
from eyespot.detector import SearchOptions
from eyespot.io.images import as_rgb
from eyespot.methods.chamfer.edges import find_edges
from eyespot.methods.chamfer.figure import searched_maps
from eyespot.methods.chamfer.locate import maps_of
from eyespot.methods.chamfer.maps import NEUTRAL, REACH, nearness, phases_of
from eyespot.methods.chamfer.scan import scan, search_hierarchy
from eyespot.ops.distance_transform import distance_to

BENCH = texture(5, 480, 360)[..., 1] // 2 + 20
SAVED = RELEASED / "chamfer" / "chamfer.safetensors"


@pytest.fixture(scope="module")
def detector():
    return eyespot.train({name: part(name) for name in PARTS}, method="chamfer")


def assert_pose(hit, x, y, degrees, scale):
    assert len(hit) == 1
    assert np.hypot(*(hit.corners[0].mean(0) - [x, y])) < 1
    assert abs((hit.angle[0] - degrees + 180) % 360 - 180) < 1
    assert hit.scale[0] == pytest.approx(scale, rel=0.02)


@pytest.mark.kernels
@pytest.mark.parametrize("width", [61, 64, 97])
def test_edges_lie_on_a_disc_and_point_into_it(width):
    y, x = np.indices((60, width)) + 0.5
    disc = (50 + 150 * (20.5 - np.hypot(x - 30.2, y - 29.6)).clip(0, 1)).astype(np.uint8)
    edges = find_edges(disc)
    offsets = edges[:, :2] - [30.2, 29.6]
    assert len(edges) > 100 and abs(np.hypot(*offsets.T) - 20).max() < 0.15
    assert (offsets * edges[:, 2:4]).sum(1).max() < -19.5


@pytest.mark.kernels
def test_nearness_is_the_distance_transform():
    places = np.random.default_rng(0).uniform(REACH, [50 - REACH, 40 - REACH], (30, 2))
    marks = np.zeros((40, 50), bool)
    marks[tuple(places.astype(int).T[::-1])] = True
    wanted = np.rint(31 * (1 - distance_to(marks, limit=REACH) / REACH))
    planes = nearness(
        np.c_[places, [[np.cos(1), np.sin(1), 9]] * 30].astype("f4"), 1, 0, (8, 40, 50)
    )
    assert (planes[2:4] == wanted).all() and not planes[:2].any() and not planes[4:].any()


@pytest.mark.kernels
@pytest.mark.parametrize("width", [9, 64, 131])
def test_phases_hold_every_second_value(detector, width):
    coarse, _ = maps_of(BENCH[:50, :width], detector.templates)
    for phase, (y, x) in enumerate(np.ndindex(2, 2)):
        assert (phases_of(coarse).planes[phase::4] == coarse.planes[:, y::2, x::2]).all()


@pytest.mark.kernels
def test_small_shapes_are_found_all_over_a_large_frame(detector):
    scene, places = np.tile(BENCH, (3, 3))[:1001, :1203], [(40, 42), (601, 503), (1162, 960)]
    for n, place in enumerate(places):
        scene = with_part(scene, "bracket", *place, 70 * n, 0.4)
    found = detector.detect(scene, min_size=36)
    centres = found.corners[np.argsort(found.xyxy[:, 0])].mean(1)
    np.testing.assert_allclose(centres, places, atol=1)


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(4))
def test_the_hierarchy_finds_the_best_of_all_templates_at_all_places(detector, seed):
    scene = with_part(BENCH[:90, : 95 + seed], "bracket", 45, 48, 83 * seed, 0.3 + 0.05 * seed)
    templates, leaves = detector.templates, np.arange(len(detector.templates))
    coarse, fine = maps_of(scene, templates)
    hits = search_hierarchy(coarse, fine, templates, leaves)
    assert hits[:, 3].max() == scan(fine, templates.points, 1)[:, 3].max()
    for template, left, top, total in hits:
        x, y, plane = templates.points[template]
        assert fine.planes[plane, y + top + fine.margin, x + left + fine.margin].sum() == total


@pytest.mark.kernels
@pytest.mark.parametrize(("degrees", "scale"), [(0, 1), (37.3, 0.45), (-121.6, 1.63), (179, 0.8)])
def test_position_angle_and_scale_are_exact(detector, degrees, scale):
    found = detector.detect(with_part(BENCH, "bracket", 231.4, 180.7, degrees, scale))
    assert found.class_name.tolist() == ["bracket"]
    assert_pose(found, 231.4, 180.7, degrees, scale)


@pytest.mark.parametrize("oriented", [True, False])
@pytest.mark.parametrize("source", ["drawing", "thick drawing", "photo", "cut-out", "dark mask"])
def test_every_kind_of_picture_gives_the_same_outline(source, oriented):
    mask, noise = part("arrow"), np.random.default_rng(0).normal(0, 2, (160, 160))
    picture = {
        "drawing": part("arrow", stroke=1),
        "thick drawing": part("arrow", stroke=3),
        "photo": (np.linspace(150, 220, 160) - mask * 0.4 + noise).astype(np.uint8),
        "cut-out": np.dstack([np.full((160, 160, 3), 255, np.uint8), mask]),
        "dark mask": ~mask,
    }[source]
    detector = eyespot.train({"arrow": picture}, method="chamfer", oriented=oriented)
    assert_pose(detector.detect(with_part(BENCH, "arrow", 250, 170, 61, 1.2)), 250, 170, 61, 1.2)


def test_a_grainy_photo_is_not_taken_for_a_drawing():
    grain = np.random.default_rng(0).normal(0, 45, (160, 160))
    photo = (105 + part("arrow") * 0.3 + grain).clip(0, 255).astype(np.uint8)
    detector = eyespot.train({"arrow": photo}, method="chamfer")
    found = detector.detect(pasted(BENCH, photo, pose(photo, 240, 180, 90)))
    assert found.angle == pytest.approx([90], abs=1)


def test_many_copies_are_each_found_once(detector):
    scene, names = np.full((480, 640), 60, np.uint8), list(PARTS)
    for n in range(30):
        scene = with_part(scene, names[n % 2], 60 + n % 6 * 100, 50 + n // 6 * 92, 47 * n, 0.5)
    found = detector.detect(scene)
    assert sorted(found.class_name) == sorted(names * 15)


@pytest.mark.parametrize("oriented", [True, False])
@pytest.mark.parametrize("lines", [150, 600])
def test_dense_clutter_does_not_outscore_a_half_hidden_shape(lines, oriented):
    detector = eyespot.train({"bracket": part("bracket")}, method="chamfer", oriented=oriented)
    tangle = Image.new("L", (480, 720), 40)
    for ends in np.random.default_rng(0).uniform(0, [480, 720] * 2, (lines, 4)):
        ImageDraw.Draw(tangle).line(ends.tolist(), 255, 2)
    scene = with_part(np.full((360, 480), 40, np.uint8), "bracket", 360, 180, 20, shade=70)
    scene[:, :240], scene[225:, 240:] = np.array(tangle.reduce(2)), 40
    found = detector.detect(scene, min_confidence=0)
    assert_pose(found[0], 360, 180, 20, 1)
    assert found.confidence[0] > 0.5 > found.confidence[1]


def test_angles_and_sizes_limit_the_search():
    upright = eyespot.train({"arrow": part("arrow")}, method="chamfer", max_angle=10)
    scene = with_part(with_part(BENCH, "arrow", 120, 180, 4, 0.6), "arrow", 330, 180, 93)
    assert_pose(upright.detect(scene), 120, 180, 4, 0.6)
    assert_pose(upright.detect(scene, angles=[0, 90], min_size=90), 330, 180, 93, 1)
    assert_pose(upright.detect(scene, angles=[0, 90], region=(0, 90, 230, 300)), 120, 180, 4, 0.6)


def test_a_large_drawing_is_found_in_a_small_frame():
    detector = eyespot.train({"arrow": part("arrow", stroke=6, zoom=6)}, method="chamfer")
    assert_pose(detector.detect(with_part(BENCH, "arrow", 200, 200, 15, 0.6)), 200, 200, 15, 0.1)


def test_inner_edges_tell_apart_what_has_one_outline():
    faces = {name: np.pad(~part(name) // 2 + 20, 20, constant_values=250) for name in PARTS}
    detector = eyespot.train(faces, method="chamfer")
    for name, face in faces.items():
        assert detector.detect(pasted(BENCH, face, pose(face, 240, 180, 70))).class_name[0] == name


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(1, 1), (2, 500), (33, 31), (64, 64), (130, 257, 3)])
def test_nothing_is_found_where_nothing_is(detector, shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for picture in (noise, noise * 0):
        assert detector.detect(picture).xyxy.shape == (0, 4)


def test_bad_input_is_refused(detector):
    with (
        pytest.warns(eyespot.EyespotWarning, match="'blank'"),
        pytest.raises(eyespot.TrainingError),
    ):
        eyespot.train({"blank": np.zeros((50, 50), np.uint8)}, method="chamfer")
    with pytest.raises(eyespot.InputError, match="in that order"):
        eyespot.train({"arrow": part("arrow")}, method="chamfer", min_scale=2, max_scale=1)
    with pytest.raises(eyespot.InputError, match="min_size="):
        detector.detect(np.zeros((6000, 8000), np.uint8), min_size=16)
    with pytest.raises(eyespot.ModelError):
        replace(detector.templates, prototypes=detector.templates.prototypes + 1000)


def test_the_saved_model_still_finds_its_shape_and_shows_it(cli, tmp_path):
    scene = write(tmp_path / "scene.png", with_part(BENCH, "arrow", 250, 170, -30, 0.9))
    assert_pose(eyespot.load(SAVED).detect(scene), 250, 170, -30, 0.9)
    assert '"scale"' in cli("detect", SAVED, scene, "--format", "jsonl")[1]
    for n, picture in enumerate(([], [scene])):
        assert cli("show", SAVED, *picture, "--output", tmp_path / f"{n}.png")[0] == 0
        assert eyespot.read_image(tmp_path / f"{n}.png").std() > 5


def test_the_figure_draws_the_maps_in_which_the_template_lies_on_its_edges():
    model, scene = eyespot.load(SAVED), as_rgb(with_part(BENCH, "arrow", 250, 170, -30, 0.9))
    poses = model.poses(scene, SearchOptions())
    planes, octave, template = searched_maps(model, scene, poses)
    x, y, orientation = model.templates.points[template]
    left, top = (poses.poses[0, :2] / 2.0**octave).astype(int)
    assert planes[orientation, top + y, left + x].mean() > 1.4 * NEUTRAL
    assert planes[(orientation + 4) % 8, top + y, left + x].mean() < 1.25 * NEUTRAL
