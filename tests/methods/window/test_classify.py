import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from support import RELEASED
from support.walkers import write_classes

import eyespot
from eyespot import InputError
from eyespot.learn.risk import least_risk, least_risk_threshold, loss_matrix
from eyespot.methods.window.descriptors import DESCRIPTORS

SAVED = RELEASED / "windows" / "classifier.safetensors"


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    root = tmp_path_factory.mktemp("crops")
    return write_classes(root / "seen", range(16)), write_classes(root / "new", range(100, 108))


def accuracy(classifier, folder):
    return np.mean([classifier.classify(p).class_name == p.parent.name for p in folder.glob("*/*")])


@pytest.mark.parametrize("descriptor", [*DESCRIPTORS, lambda crop: crop.mean((0, 1))])
def test_every_descriptor_names_whole_pictures(crops, descriptor):
    classifier = eyespot.train_classifier(crops[0], method="window", descriptor=descriptor)
    assert accuracy(classifier, crops[1]) > 0.8
    for shape in ((1, 1), (3, 500, 3)):
        assert classifier.classify(np.zeros(shape, np.uint8)).probabilities.sum() == pytest.approx(
            1
        )


def test_the_saved_classifier(crops, cli, tmp_path):
    assert accuracy(eyespot.load_classifier(SAVED), crops[1]) == 1
    assert cli("show", SAVED, next(crops[1].glob("*/*")), "-o", tmp_path / "shown.png")[0] == 0


def test_the_answer_of_least_risk():
    """Answer 4 when P(4|x) L(4->9) > P(9|x) L(9->4)."""
    losses = loss_matrix(("4", "9"), {("4", "9"): 3, ("9", "4"): 2})
    four = np.linspace(0.005, 0.995, 100)
    answers = least_risk(np.c_[four, 1 - four], losses)
    np.testing.assert_array_equal(answers == 0, four * 3 > (1 - four) * 2)
    np.testing.assert_array_equal(answers == 0, four > least_risk_threshold(miss=3, false_alarm=2))


def test_losses_are_saved_and_may_make_unknown_the_best_answer(tmp_path):
    plain = eyespot.load_classifier(SAVED)
    plain.with_losses({("daisy", "toadstool"): 9}).save(tmp_path / "careful")
    chances, careful = np.array([0.2, 0.8]), eyespot.load_classifier(tmp_path / "careful")
    assert plain.decide(chances).class_name == "toadstool"
    assert (careful.decide(chances).class_name, careful.decide(chances).confidence) == (
        "daisy",
        0.2,
    )
    shy = plain.with_losses({("daisy", "unknown"): 0.1, ("toadstool", "unknown"): 0.1})
    assert shy.decide(chances).class_id == -1
    assert shy.decide(np.array([0.05, 0.95])).class_name == "toadstool"
    wary = plain.with_losses({("daisy", "toadstool"): 9, ("toadstool", "daisy"): 9})
    assert wary.decide(chances).class_name == "toadstool"


@pytest.mark.parametrize("losses", [{("rose", "daisy"): 2}, {"daisy": 2}, {("daisy",) * 2: -1}])
def test_bad_losses_are_refused(losses):
    with pytest.raises(InputError):
        eyespot.load_classifier(SAVED).with_losses(losses)


def test_the_command_goes_on_past_a_broken_file(cli, tmp_path):
    folder = write_classes(tmp_path / "in", range(100, 103))
    (folder / "broken.png").write_bytes(b"no")
    status, out, error = cli("classify", SAVED, folder)
    rows = [json.loads(line) for line in out.splitlines()]
    assert (status, len(rows)) == (1, len(list(folder.glob("*/*"))))
    assert all(Path(row["source"]).parent.name == row["class_name"] for row in rows)
    assert "broken.png" in error


def test_the_command_weighs_losses_and_keeps_text_as_text(cli, crops, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("=1+1.png").write_bytes(next(crops[1].glob("toadstool/*")).read_bytes())
    _, out, _ = cli("classify", SAVED, "=1+1.png", "--format=csv", "--loss=daisy,toadstool,1e12")
    (row,) = csv.DictReader(io.StringIO(out))
    assert (row["source"], row["class_name"]) == ("'=1+1.png", "daisy")


def test_the_command_overwrites_nothing_unasked(cli, crops, tmp_path):
    picture, output = next(crops[1].glob("*/*")), tmp_path / "names.csv"
    assert "is an input" in cli("classify", SAVED, crops[1], "-o", picture, "--overwrite")[2]
    assert cli("classify", SAVED, picture, "-o", output)[0] == 0
    assert output.read_text().startswith("source,")
    assert cli("classify", SAVED, picture, "-o", output)[0] == 0
    output.write_text("source,class_name\na.png,daisy\n")
    assert "--overwrite" in cli("classify", SAVED, picture, "-o", output)[2]
    assert "faces" in cli("classify", SAVED, picture, "--faces")[2]
