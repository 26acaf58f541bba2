"""Classifiers that have the pretrained features beside their words."""

import numpy as np
import pytest
from support.things import stripes, texture, write, write_stripes

import eyespot
from eyespot.report.figures import show

pytestmark = [pytest.mark.usefixtures("published_weights"), pytest.mark.filterwarnings("error")]


def tinted(seed, red):
    """Both classes have about the same greys, which are all that the words see."""
    return texture(seed, 96, 96, tint=(1, 0.45, 0.45) if red else (0.45, 0.73, 0.45))


def test_the_saved_model_tells_colours_apart_offline_and_gives_credit(tmp_path, monkeypatch):
    for seed in range(8):
        write(tmp_path / "data" / f"red-{seed % 2}" / f"{seed}.png", tinted(seed, seed % 2))
    eyespot.train_classifier(tmp_path / "data", words=64).save(tmp_path / "model.safetensors")
    monkeypatch.setenv("EYESPOT_BACKBONE", str(tmp_path / "absent"))
    model = eyespot.load_classifier(tmp_path / "model.safetensors")
    assert [model.classify(tinted(n, n % 2)).class_id for n in range(20, 28)] == [0, 1] * 4
    assert "Apache License" in model.credit
    for shape in [(1, 1), (2, 3000), (900, 5, 3)]:
        assert model.classify(np.zeros(shape, np.uint8)).probabilities.sum() == pytest.approx(1)
    assert "features see red-1" in show(model, tinted(30, True)).axes[2].get_title()
    assert eyespot.train_classifier(tmp_path / "data", words=64, pretrained=False).embedder is None


def test_left_and_right_are_kept_apart_where_they_matter(tmp_path):
    angles = {"falling": 45, "rising": 135}
    model = eyespot.train_classifier(write_stripes(tmp_path, angles), words=64)
    assert [model.classify(stripes(77, each)).class_name for each in angles.values()] == [*angles]
