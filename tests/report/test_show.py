"""`eyespot show`, the figure for `channels`, and a report on a model that was really trained."""

import numpy as np
import pytest
from PIL import Image
from support.label_files import told, write_cones
from support.things import stripes, texture

import eyespot
from eyespot.report.figures import show


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = write_cones(tmp_path_factory.mktemp("show") / "cones", 8, 3)
    eyespot.train(folder, effort=0.1).save(folder.parent / "cones.safetensors")
    return folder.parent / "cones.safetensors", folder


def test_the_figure_draws_edges_as_they_run():
    samples = []
    for seed in range(8):
        scene = texture(seed, 160, 120)
        scene[30:86, 50:106] = stripes(seed, 30)[:56, :56, None]
        samples.append(eyespot.Sample(scene, eyespot.Detections([50, 30, 106, 86])))
    model = eyespot.train(samples, effort=0.1, mirror=False, turns=1, tilt=0, colour=False)
    strokes = show(model).axes[2].collections[0]
    x, y = np.diff(strokes.get_segments(), axis=1)[:, 0].T
    votes = np.bincount(
        np.degrees(np.arctan2(y, x)).round().astype(int), strokes.get_colors()[:, 3]
    )
    assert votes.argmax() == 30


def test_show_writes_a_figure_and_spares_its_inputs(trained, cli, tmp_path, monkeypatch):
    model, folder = trained
    photo, before = folder / "test/8.jpg", (folder / "test/8.jpg").read_bytes()
    monkeypatch.chdir(tmp_path)
    assert cli("show", model, photo)[0] == 0
    assert np.array(Image.open(tmp_path / "cones-figure.png")).std() > 20
    status, _, err = cli("show", model, photo, "--output", photo)
    assert (status, photo.read_bytes()) == (1, before) and "is an input" in err


def test_a_method_without_a_figure_is_named():
    with pytest.raises(eyespot.ModelError, match="no figure for the method 'told'"):
        show(told([]))


def test_a_trained_model_is_scored_on_the_split_that_it_has_not_seen(trained, cli, tmp_path):
    model, folder = trained
    unseen = eyespot.evaluate(eyespot.load(model), folder)
    assert (unseen.pictures, unseen.trained_on) == (3, 0) and unseen.ap50 > 0.8
    _, out, _ = cli("evaluate", model, folder, "--split", "train", "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "trained on all these 8 pictures" in out and "trained on all these 8 pictures" in page
    assert "What the model looks at" in page
