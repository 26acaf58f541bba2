import logging
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import TESTS
from support.networks import small_backbone

import eyespot
from eyespot import Detections, Sample
from eyespot.features import backbone
from eyespot.io.synthetic.scenes import make_scene
from eyespot.methods.network import model, train, trainer
from eyespot.ops.boxes import around, bounds_of, corners_of, iou
from eyespot.training import checkpoint

SCENES = [make_scene(seed, size=(256, 192), classes=2) for seed in range(50)]
SEEN, UNSEEN = SCENES[:36], SCENES[36:]
SAVED = TESTS / "saved" / "v1" / "network"


@pytest.fixture(scope="module")
def lawn(published_weights):
    return eyespot.train(SEEN, method="network", effort=0.4)


@pytest.fixture
def random_filters(monkeypatch):
    """In place of the published backbone, for tests of what does not depend on it."""
    small = small_backbone([scene.image for scene in SEEN[:4]])
    monkeypatch.setattr(train, "find_weights", lambda _: None)
    monkeypatch.setattr(train, "load_backbone", lambda _: small)


def finds(found, labels, overlap=0.6):
    same = found.class_name[:, None] == labels.class_name
    return (
        len(found) == len(labels) and (iou(found.xyxy, labels.xyxy) * same).max(0).min() > overlap
    )


def test_it_learns_and_its_file_needs_nothing_else(lawn, tmp_path, monkeypatch):
    scores = eyespot.evaluate(lawn, UNSEEN)
    assert scores.ap50 > 0.95 and scores.ap > 0.55 and min(scores.precision, scores.recall) > 0.85
    lawn.save(tmp_path / "lawn")
    monkeypatch.setenv("EYESPOT_BACKBONE", str(tmp_path / "nowhere"))
    again = eyespot.load(tmp_path / "lawn")
    assert again.detect(UNSEEN[0].image) == lawn.detect(UNSEEN[0].image)
    assert "Apache" in again.credit and again.detect(UNSEEN[0].image).angle is None


@pytest.mark.parametrize("shape", [(1, 1), (3, 200, 3), (192, 256, 3)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_holds_nothing(lawn, shape, level):
    assert lawn.detect(np.full(shape, level, "u1")).xyxy.shape == (0, 4)


@pytest.mark.parametrize("factor", [0.5, 6])
def test_the_same_scene_is_found_at_another_resolution(lawn, factor, tmp_path):
    scene = UNSEEN[1]
    Image.fromarray(scene.image).resize((int(256 * factor), int(192 * factor))).save(
        tmp_path / "a.jpg"
    )
    found = lawn.detect(tmp_path / "a.jpg", min_confidence=0.6)
    assert finds(found, scene.labels.moved(scale=factor))


def test_tiles_find_each_object_of_a_mosaic_once(lawn, monkeypatch):
    monkeypatch.setattr(model, "_TILE_PIXELS", 400)
    mosaic = np.vstack([np.hstack([s.image for s in UNSEEN[n : n + 4]]) for n in (0, 4, 8)])
    places = [(256 * (n % 4), 192 * (n // 4)) for n in range(12)]
    labels = Detections.concatenate(
        [s.labels.moved(shift=p) for s, p in zip(UNSEEN, places, strict=False)]
    )
    assert eyespot.evaluate(lawn, [Sample(mosaic, labels)]).ap50 > 0.93
    assert abs(len(lawn.detect(mosaic)) - len(labels)) <= 2


def test_sizes_regions_and_angles_are_honoured(lawn):
    scene = next(own for own in UNSEEN if len(own.labels) == 1)
    image, (size,), (box,) = scene.image, scene.labels.size, scene.labels.xyxy
    assert finds(lawn.detect(image, min_size=0.8 * size, max_size=1.2 * size), scene.labels)
    assert not lawn.detect(image, min_size=1.5 * size) and not lawn.detect(image, max_size=size / 2)
    assert finds(lawn.detect(image, region=box + np.array([-30, -30, 30, 30])), scene.labels)
    assert not lawn.detect(image, region=(0, 0, 12, 12))
    turned = lawn.detect(np.rot90(image, -1), angles=[90])
    left, top, right, bottom = box
    assert finds(turned, scene.labels.replace(xyxy=[[192 - bottom, left, 192 - top, right]]))
    assert turned.angle.tolist() == [90]
    with pytest.raises(eyespot.InputError, match="too many"):
        lawn.detect(np.zeros((4000, 4000), "u1"), min_size=1)


def bars(seed):
    rng, scene = np.random.default_rng(seed), Image.new("RGB", (192, 160), (70, 90, 110))
    upright = corners_of(around(np.zeros((1, 2)), rng.uniform((60, 16), (90, 26))))
    points = upright @ [1, 1j] * np.exp(2j * np.pi * rng.random())
    corners = np.stack([points.real, points.imag], 2) + rng.uniform((55, 55), (135, 105))
    ImageDraw.Draw(scene).polygon(corners.ravel().tolist(), (230, 200, 60))
    pixels = (np.asarray(scene) + rng.normal(0, 8, (160, 192, 3))).clip(0, 255).astype("u1")
    return Sample(pixels, Detections(bounds_of(corners), corners=corners, class_name="bar"))


@pytest.fixture(scope="module")
def turned(published_weights):
    return eyespot.train([bars(n) for n in range(30)], method="network", effort=0.4)


def test_turned_boxes_are_learned_and_written(turned, cli, tmp_path):
    scores = eyespot.evaluate(turned, [bars(n) for n in range(30, 50)])
    assert scores.turned_ap50 > 0.9 and scores.axis_error < 5
    turned.save(tmp_path / "bars")
    Image.fromarray(bars(30).image).save(tmp_path / "a.png")
    status, _, errors = cli(
        "detect",
        tmp_path / "bars",
        tmp_path / "a.png",
        "--format",
        "yolo",
        "--output",
        tmp_path / "out",
    )
    assert status == 0, errors
    assert len((tmp_path / "out" / "a.txt").read_text().splitlines()[0].split()) in (9, 10)


@pytest.mark.parametrize("name", ["lawn", "turned"])
def test_onnx_runtime_gives_the_same_boxes(name, request, cli, tmp_path):
    runtime, detector = pytest.importorskip("onnxruntime"), request.getfixturevalue(name)
    detector.save(tmp_path / "model")
    for _ in range(2):  # An earlier export may be replaced.
        assert cli("export", tmp_path / "model", tmp_path / "model.onnx")[0] == 0
    session = runtime.InferenceSession(tmp_path / "model.onnx")
    assert not len(session.run(None, {"image": np.zeros((40, 50, 3), "u1")})[0])
    for scene in UNSEEN[:4] if name == "lawn" else map(bars, range(30, 34)):
        ours = detector.detect(scene.image)
        xyxy, confidence, class_id, *corners = session.run(None, {"image": scene.image})
        assert len(ours) == len(xyxy) > 0
        rows = iou(ours.xyxy, xyxy).argmax(1)
        assert (
            np.abs(xyxy[rows] - ours.xyxy).max() < 1.5 and (class_id[rows] == ours.class_id).all()
        )
        assert np.abs(confidence[rows] - ours.confidence).max() < 0.05
        assert bool(corners) == (name == "turned")
        assert not corners or np.abs(corners[0][rows] - ours.corners).max() < 2


def test_threads_and_an_interruption_change_nothing(random_filters, tmp_path, monkeypatch, caplog):
    def trained(name, threads, resume=False):
        eyespot.set_threads(threads)
        with checkpoint.journal_in(tmp_path / "progress", resume=resume):
            eyespot.train(SEEN[:12], method="network", effort=0.05).save(tmp_path / name)
        return (tmp_path / name).read_bytes()

    wanted, write = trained("one", 1), checkpoint.SavedRounds.write

    def write_and_stop(self, arrays):
        write(self, arrays)
        if arrays[0][0] == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "_SAVE_SECONDS", -1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer.SavedRounds, "write", write_and_stop)
        trained("cut", 3)
    with caplog.at_level(logging.INFO, "eyespot"):
        assert trained("three", 3, resume=True) == wanted
    assert "Resuming after round 2" in caplog.text


def test_weights_are_read_from_a_folder_only_if_they_are_the_published_ones(
    published_weights, tmp_path
):
    with pytest.raises(eyespot.ModelError, match="There is no"):
        eyespot.train(SEEN, backbone=tmp_path)
    (tmp_path / "model.safetensors").write_bytes(published_weights.read_bytes()[:-1] + b"x")
    with pytest.raises(eyespot.ModelError, match="checksum"):
        eyespot.train(SEEN, backbone=tmp_path)
    (tmp_path / "model.safetensors").write_bytes(published_weights.read_bytes())
    assert backbone.find_weights(tmp_path) == tmp_path / "model.safetensors"


def test_the_saved_model_gives_the_same_results_and_is_shown(cli, tmp_path):
    detector = eyespot.load(SAVED / "network.safetensors")
    found, wanted = detector.detect(SAVED / "scene.png"), np.loadtxt(SAVED / "found.txt", ndmin=2)
    assert len(wanted) and np.allclose(np.c_[found.xyxy, found.confidence], wanted, atol=0.3)
    with pytest.raises(eyespot.ModelError, match="does not fit"):
        replace(detector, class_names=("a", "b", "c"))
    arguments = SAVED / "network.safetensors", SAVED / "scene.png", "-o", tmp_path / "a.png"
    assert cli("show", *arguments)[0] == 0 and Image.open(tmp_path / "a.png").width > 500
