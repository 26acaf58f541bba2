import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from support import RELEASED
from support.things import part, pasted, pose, texture, write

import eyespot
from eyespot.methods.instances.catalogue import view_corners
from eyespot.methods.instances.transforms import project

pytest.importorskip("faiss")

COVERS = {f"cover{seed}": texture(seed) for seed in range(4)}
DESK = texture(99, 640, 480)
CORNERS = view_corners(np.array([200, 260]))
SAVED = RELEASED / "instances" / "instances.safetensors"


def on_desk(*placings):
    scene = DESK
    for name, *place in placings:
        scene = pasted(scene, COVERS[name], pose(COVERS[name], *place))
    return scene


@pytest.fixture(scope="module")
def detector():
    return eyespot.train(COVERS, method="instances")


@pytest.mark.kernels
def test_corners_follow_a_perspective_view(detector):
    matrix = pose(COVERS["cover2"], 330, 240, 130, 1.1) @ [[1, 0, 0], [0, 1, 0], [8e-4, 5e-4, 1]]
    found = detector.detect(pasted(DESK, COVERS["cover2"], matrix))
    assert found.class_name.tolist() == ["cover2"]
    assert abs(found.corners[0] - project(matrix, CORNERS)).max() < 1.5


def test_several_objects_and_copies_are_each_found_once(detector):
    placings = [("cover0", 110, 130, 10, 0.7), ("cover0", 330, 130, -80, 0.7)]
    placings += [("cover0", 530, 340, 180, 0.8), ("cover3", 200, 350, 45, 0.6)]
    found = detector.detect(on_desk(*placings))
    assert len(found) == 4
    for name, x, y, degrees, _ in placings:
        (hit,) = found[np.hypot(*(found.corners.mean(1) - [x, y]).T) < 2]
        assert hit.class_name[0] == name
        assert abs((hit.angle[0] - degrees + 180) % 360 - 180) < 1
    assert detector.detect(on_desk(*placings), max_size=185).xyxy[:, 0].round().tolist() == [450]


def test_half_hidden_and_cut_objects_are_found(detector):
    found = detector.detect(
        on_desk(("cover1", 200, 240), ("cover2", 300, 260), ("cover3", 640, 240))
    )
    assert sorted(found.class_name) == ["cover1", "cover2", "cover3"]
    assert found.xyxy.max() == 640


def test_many_views_of_one_side_do_not_cancel_out():
    detector = eyespot.train({"book": [COVERS["cover0"]] * 12}, method="instances")
    assert detector.detect(on_desk(("cover0", 300, 240, 25, 0.7))).class_name.tolist() == ["book"]


def test_a_shared_logo_is_not_the_object(detector):
    stranger = texture(50)
    stranger[180:250, 110:190] = COVERS["cover0"][180:250, 110:190]
    assert not detector.detect(pasted(DESK, stranger, pose(stranger, 320, 240, 20)))


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(1, 1), (9, 700), (64, 64), (200, 301, 3)])
def test_nothing_is_found_where_nothing_is(detector, shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for picture in (noise, noise * 0, DESK):
        assert detector.detect(picture).xyxy.shape == (0, 4)


def test_a_large_file_gives_corners_in_its_own_pixels(detector, tmp_path):
    matrix = pose(COVERS["cover1"], 3000, 1500, 30, 6)
    scene = pasted(np.full((3600, 4800), 90, np.uint8), COVERS["cover1"], matrix)
    found = detector.detect(write(tmp_path / "large.jpg", scene))
    assert abs(found.corners - project(matrix, CORNERS)).max() < 6


def test_objects_come_and_go_without_new_cells(detector):
    scene = pasted(on_desk(("cover3", 150, 240)), texture(7), pose(texture(7), 450, 240))
    more = detector.with_objects({"new": texture(7)})
    assert more.cells.vocabulary is detector.cells.vocabulary
    assert sorted(more.detect(scene).class_name) == ["cover3", "new"]
    fewer = more.without_objects(["cover0", "cover3"])
    assert (fewer.detect(scene).class_id.tolist(), fewer.class_names[2]) == ([2], "new")
    empty = fewer.without_objects(fewer.class_names)
    assert not empty.detect(scene)
    assert empty.with_objects(COVERS).detect(scene).class_name.tolist() == ["cover3"]
    assert detector.detect(scene).class_name.tolist() == ["cover3"]
    with pytest.raises(eyespot.InputError, match="no object named 'cover9'"):
        detector.without_objects("cover9")


@pytest.mark.parametrize("outlined_by", ["mask", "alpha", "background"])
def test_views_are_learned_without_their_surroundings(tmp_path, outlined_by):
    studio, mask = texture(30, 320, 320) // 3, part("bracket", zoom=2)
    sides = [texture(seed, 320, 320) // 2 + 128 for seed in (31, 32)]
    for n, side in enumerate(sides):
        photo = pasted(studio, side, np.eye(3), mask)
        write(
            tmp_path / "toy" / f"{n}.png",
            np.dstack([photo, mask]) if outlined_by == "alpha" else photo,
        )
        if outlined_by == "mask":
            write(tmp_path / "toy" / f"{n}_mask.PNG", (mask > 127).astype(np.uint8))
    if outlined_by == "background":
        write(tmp_path / "toy" / "Background.png", studio)
    detector = eyespot.train(tmp_path, method="instances")
    assert (detector.class_names, len(detector.catalogue)) == (("toy",), 2)
    assert not detector.detect(studio)
    for side in sides:
        found = detector.detect(pasted(DESK, side, pose(side, 320, 240), mask))
        assert found.xyxy == pytest.approx(np.array([[200, 120, 440, 360]]), abs=3)


def test_plain_and_broken_pictures_are_named_and_left_out(tmp_path):
    write(tmp_path / "book.jpg", COVERS["cover0"])
    write(tmp_path / "plate.png", np.full((90, 90), 200, np.uint8))
    (tmp_path / "torn.jpg").write_bytes(b"not a picture")
    (tmp_path / "._book.jpg").write_bytes(b"")
    with pytest.warns(eyespot.EyespotWarning) as caught:
        assert eyespot.train(tmp_path, method="instances").class_names == ("book",)
    plain, broken = (str(each.message) for each in caught)
    assert "'plate'" in plain and "chamfer" in plain and "torn.jpg" in broken
    with (
        pytest.warns(eyespot.EyespotWarning),
        pytest.raises(eyespot.TrainingError, match="chamfer"),
    ):
        eyespot.train(tmp_path, method="instances", classes=["plate"])


def test_threads_and_copies_give_the_same_results(detector):
    scene = on_desk(("cover1", 200, 240, 33), ("cover2", 450, 260, 5, 0.6))
    wanted, copy = detector.detect(scene), pickle.loads(pickle.dumps(detector))
    eyespot.set_threads(3)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(copy.detect, [scene] * 4)) == [wanted] * 4
    finally:
        eyespot.set_threads(None)


def test_the_saved_model_still_finds_its_object():
    found = eyespot.load(SAVED).detect(on_desk(("cover1", 300, 250, 90)))
    assert found.class_name.tolist() == ["cover1"]
    assert found.xyxy[0] == pytest.approx([170, 150, 430, 350], abs=1)


def test_indices_that_point_outside_are_refused(detector):
    with pytest.raises(eyespot.ModelError):
        replace(detector.cells, words=detector.cells.words + 60_000)
    with pytest.raises(eyespot.ModelError):
        replace(detector.catalogue, counts=detector.catalogue.counts + 1)


def test_show_draws_the_views_and_the_matches(cli, tmp_path):
    scene = write(tmp_path / "scene.png", on_desk(("cover1", 300, 250, 20)))
    for n, picture in enumerate(([], [scene])):
        assert cli("show", SAVED, *picture, "--output", tmp_path / f"{n}.png")[0] == 0
        assert eyespot.read_image(tmp_path / f"{n}.png").std() > 20


def test_a_partly_hidden_box_in_a_real_photo(data):
    folder = data / "covers" / "box"
    found = eyespot.train(folder / "box.png", method="instances").detect(
        folder / "box_in_scene.png"
    )
    assert found.class_name.tolist() == ["box"]
    assert found.corners[0].mean(0) == pytest.approx([190, 226], abs=10)


def test_fewer_blobs_make_a_smaller_model_that_still_finds_a_whole_object(detector):
    small = eyespot.train(COVERS, method="instances", blobs=100)
    assert len(pickle.dumps(small)) < 0.7 * len(pickle.dumps(detector))
    assert small.detect(on_desk(("cover1", 300, 240, 20, 1))).class_name.tolist() == ["cover1"]
