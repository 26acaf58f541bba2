"""Training from pictures with the object and pictures without."""

import numpy as np
import pytest
from PIL import Image
from support.serving import write_scenes, write_with_and_without

import eyespot
from eyespot.io.synthetic.scenes import make_scene
from eyespot.ops.boxes import centres


def test_it_finds_the_toadstools_and_not_the_daisies(tmp_path, cli):
    write_with_and_without(tmp_path, 12)
    (tmp_path / "with" / "torn.jpg").write_bytes(b"not a picture")
    model = tmp_path / "model.safetensors"
    options = "--weak", "--classes", "toadstool", "--set", "effort=0.3", "-o", model
    status, out, err = cli(
        "train", tmp_path / "with", "--negatives", tmp_path / "without", *options
    )
    assert status == 0 and "found, not labelled" in out and "torn.jpg" in err
    assert "without the pretrained features" in err
    assert "may well be wrong" not in out
    detector, hits = eyespot.load(model), []
    for seed in range(200, 220):
        scene = make_scene(seed, classes=2)
        middles = centres(detector.detect(scene.image).xyxy)
        for box, name in zip(scene.labels.xyxy, scene.labels.class_name, strict=True):
            hits.append((name, ((middles > box[:2]) & (middles < box[2:])).all(1).any()))
    share = {name: np.mean([hit for own, hit in hits if own == name]) for name, _ in hits}
    assert detector.class_names == ("toadstool",)
    assert share["toadstool"] > 0.8 and share["daisy"] < 0.1


def test_doubtful_boxes_are_told_beside_the_figures(tmp_path, cli):
    """Both folders hold the same kind of scene, so nothing can be the object."""
    write_scenes(tmp_path / "with", 8, size=(200, 150))
    write_scenes(tmp_path / "without", 8, first=8, size=(200, 150))
    options = "--weak", "--set", "effort=0.05", "-o", tmp_path / "model.safetensors"
    _, out, err = cli("train", tmp_path / "with", "--negatives", tmp_path / "without", *options)
    assert "may well be wrong" in out and "may well be wrong" in err


def test_too_little_to_go_on_is_said(tmp_path):
    write_with_and_without(tmp_path, 3)
    for n, size in enumerate([(1, 1), (50, 40), (300, 2)]):
        Image.new("L", size).save(tmp_path / "with" / f"blank{n}.png")
    with pytest.raises(eyespot.InputError, match="negatives"):
        eyespot.train(tmp_path / "with", weak=True)
    with pytest.raises(eyespot.TrainingError, match="There are 3 and 3"):
        eyespot.train(tmp_path, negatives=tmp_path / "without", weak=True)
