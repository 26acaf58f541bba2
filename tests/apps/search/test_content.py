"""Searching by what the pretrained backbone sees."""

import shutil

import numpy as np
import pytest
from skimage import data as photos
from support import RELEASED
from support.things import texture, write

import eyespot
from eyespot import storage
from eyespot.features.embedding import Embedder

pytest.importorskip("faiss")
pytestmark = pytest.mark.usefixtures("published_weights")

KINDS = {"brick": photos.brick(), "grass": photos.grass(), "gravel": photos.gravel()}


@pytest.fixture
def folder(tmp_path):
    """One corner of each surface. Queries show the opposite corner, so nothing is shared."""
    for name, picture in KINDS.items():
        write(tmp_path / "photos" / f"{name}.png", picture[:250, :250])
    return tmp_path / "photos"


@pytest.fixture
def offline(monkeypatch, tmp_path):
    return lambda: monkeypatch.setenv("EYESPOT_BACKBONE", str(tmp_path / "absent"))


def best(index, **options):
    return [index.query(each[-250:, -250:], **options)[0].path.stem for each in KINDS.values()]


@pytest.mark.filterwarnings("error")
def test_an_index_finds_pictures_of_a_kind_and_grows_offline(folder, tmp_path, offline):
    eyespot.SearchIndex(tmp_path / "index").update(folder / "brick.png", folder / "grass.png")
    offline()
    index = eyespot.SearchIndex(tmp_path / "index")
    assert index.update(folder) == (1, 0, ())
    assert best(index) == best(index, by="content") == [*KINDS]
    same, *others = index.query(KINDS["gravel"][20:230, 20:230])
    assert same.score > 0.5 and same.corners is not None
    assert others and all(each.score < 0.5 and each.corners is None for each in others)
    assert "Apache" in storage.load(tmp_path / "index" / "backbone.safetensors", Embedder).credit
    assert all(np.isfinite(each.score) for each in index.query(np.zeros((1, 1), np.uint8)))


def test_a_later_update_adds_the_content_that_was_missing(folder, tmp_path, offline, monkeypatch):
    offline()
    index = eyespot.SearchIndex(tmp_path / "index")
    with pytest.warns(eyespot.EyespotWarning, match="without the pretrained features"):
        index.update(folder)
    with pytest.raises(eyespot.InputError, match="cannot be searched by content"):
        best(index, by="content")
    monkeypatch.undo()
    assert index.update(folder) == (0, 0, ())
    assert best(index, by="content") == [*KINDS]


def test_the_released_index_can_be_added_to(folder, tmp_path):
    index = eyespot.SearchIndex(shutil.copytree(RELEASED / "search" / "index", tmp_path / "index"))
    earlier = len(index)
    assert index.update(folder) == (3, 0, ())
    assert index.query(texture(1, 100, 100))[0].path.stem == "1"
    with pytest.warns(eyespot.EyespotWarning, match=f"content of {earlier} pictures is not known"):
        assert best(index, by="content") == [*KINDS]


def test_the_command_can_do_without(cli, folder, tmp_path):
    assert cli("search", "index", tmp_path / "index", folder, "--no-pretrained")[0] == 0
    assert not (tmp_path / "index" / "backbone.safetensors").exists()
