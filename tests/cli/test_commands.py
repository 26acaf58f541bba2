import json
import subprocess
import sys

import pytest
from PIL import Image

import eyespot
from eyespot import Sample
from eyespot.io.synthetic.scenes import make_scene


@pytest.fixture
def folder(tmp_path):
    samples = []
    for seed in range(10):
        scene, path = make_scene(seed, size=(200, 150)), tmp_path / "lawn" / f"{seed}.jpg"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(scene.image).save(path)
        samples.append(Sample(path, scene.labels))
    eyespot.write_coco(tmp_path / "lawn" / "labels.json", samples, ["toadstool"])
    return tmp_path / "lawn"


def test_train_then_detect(cli, folder, tmp_path):
    model = tmp_path / "new" / "m.safetensors"
    status, out, err = cli(
        "train", folder, "--output", model, "--set", "effort=0.2", "--miss-cost", 3
    )
    assert (status, "toadstool" in out, "Round 1" in err) == (0, True, True)
    assert eyespot.load(model).threshold == 0.25
    status, out, _ = cli("detect", model, folder / "0.jpg", "--format", "jsonl")
    assert status == 0
    assert "toadstool" in json.dumps(json.loads(out.splitlines()[0]))


@pytest.mark.parametrize(
    "option", [("--set", "effort"), ("--set", "verify=1"), ("--classifier", "--verify")]
)
def test_a_wrong_option_is_one_line(cli, folder, tmp_path, option):
    status, _, err = cli("train", folder, "--output", tmp_path / "m.safetensors", *option)
    assert (status, err.count("\n")) == (1, 1)


def test_training_never_writes_over_labels(cli, folder):
    before = (folder / "labels.json").read_bytes()
    assert cli("train", folder, "--output", folder / "labels.json")[0] == 1
    assert (folder / "labels.json").read_bytes() == before


def test_the_demo_finds_the_face_and_learns_the_lawn(cli, tmp_path):
    status, out, _ = cli("demo", "--output", tmp_path / "demo")
    assert (status, out.count("A face at")) == (0, 1)
    assert (
        min(
            each.ap50
            for each in eyespot.load(tmp_path / "demo" / "lawn.safetensors").training.figures
        )
        > 0.9
    )
    assert len(eyespot.read_dataset(tmp_path / "demo" / "lawn", split="test")) == 30
    assert cli("demo", "--output", tmp_path / "demo")[0] == 1


def test_a_wrong_name_lists_the_built_in_models():
    with pytest.raises(eyespot.ModelError, match="face and person"):
        eyespot.load("faces")


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "eyespot", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


def test_help_loads_no_numba_and_detection_nothing_heavy(folder):
    assert "numba" not in imported_by("--help")
    heavy = {"sklearn", "matplotlib", "av", "torch", "lxml", "cv2"}
    assert not heavy & imported_by("detect", "face", folder / "0.jpg")
