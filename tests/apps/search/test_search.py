import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import RELEASED
from support.things import part, pasted, pose, texture, write

import eyespot
from eyespot.apps.search import index as indexing
from eyespot.apps.search import store

pytest.importorskip("faiss")
pytestmark = pytest.mark.filterwarnings("ignore:Indexing without the pretrained")

SAVED = RELEASED / "search" / "index"


@pytest.fixture
def photos(tmp_path):
    for seed in range(7):
        write(tmp_path / "photos" / f"{seed}.png", texture(seed))
    return tmp_path / "photos"


@pytest.fixture
def index(photos, tmp_path, monkeypatch):
    for module in (store, indexing):
        monkeypatch.setattr(module, "PICTURES_PER_FILE", 3)
    monkeypatch.setattr(indexing, "_SAVE_SECONDS", np.inf)
    return eyespot.SearchIndex(tmp_path / "index")


def names(results):
    return [result.path.stem for result in results]


def test_pattern_puts_the_confirmed_picture_before_one_with_the_same_pieces(index, photos):
    tiles = texture(3)[:240].reshape(4, 60, 4, 50, 3)
    write(photos / "shuffled.png", tiles[::-1, :, ::-1].reshape(240, 200, 3))
    index.update(photos)
    results = index.query(pasted(texture(40, 400, 400), texture(3), pose(texture(3), 200, 200, 70)))
    assert names(results)[:2] == ["3", "shuffled"]
    assert results[0].score > 0.99 and results[1].score < 0.5 and results[1].corners is None


def test_a_box_is_found_where_it_lies(index, photos):
    index.update(photos)
    scene = np.concatenate([texture(1), texture(5)], 1)
    best = index.query(scene, box=(250, 40, 340, 150))[0]
    assert best.path == photos / "5.png"
    assert best.corners == pytest.approx(
        np.array([[50, 40], [140, 40], [140, 150], [50, 150]]), abs=1
    )
    with pytest.raises(eyespot.InputError, match="within the picture"):
        index.query(scene, box=(500, 0, 600, 50))


def test_every_copy_of_a_picture_is_found(index, photos):
    for n in range(7):
        shutil.copy(photos / "2.png", photos / f"copy{n}.png")
    index.update(photos)
    assert sum(result.score > 0.5 for result in index.query(texture(2))) == 8


def test_colour_ignores_shape_and_shape_ignores_colour(index, photos):
    write(photos / "red.png", texture(20, tint=(1, 0.2, 0.2)))
    write(photos / "arrow.png", part("arrow"))
    write(photos / "bracket.png", part("bracket"))
    index.update(photos)
    assert names(index.query(texture(21, tint=(0.9, 0.2, 0.2)), by="colour", count=1)) == ["red"]
    blue = np.dstack([~part("arrow", zoom=2) // n for n in (4, 2, 1)])
    assert names(index.query(np.roll(blue, 8, 0), by="shape", count=1)) == ["arrow"]
    for by in ("likeness", "pattern", "colour", "shape"):
        assert all(each.corners is None for each in index.query(np.zeros((1, 1), np.uint8), by=by))


def test_an_update_reads_only_what_changed(index, photos, tmp_path):
    write(tmp_path / "photos2" / "other.png", texture(30))
    assert index.update(photos, tmp_path / "photos2") == (8, 0, ())
    untouched = tmp_path / "index" / "entries-000001.safetensors"
    stamp = untouched.stat().st_mtime_ns
    assert index.update(photos) == (0, 0, ())
    (photos / "0.png").unlink()
    write(photos / "1.png", texture(31))
    write(photos / "deeper" / "new.png", texture(32))
    assert index.update(photos) == (2, 2, ())
    assert untouched.stat().st_mtime_ns == stamp
    reopened = eyespot.SearchIndex(tmp_path / "index")
    assert len(reopened) == 8
    assert [names(reopened.query(texture(n)))[0] for n in (30, 31, 32, 6)] == [
        "other",
        "1",
        "new",
        "6",
    ]
    assert reopened.query(texture(0))[0].score < 0.5


@pytest.mark.parametrize("saves", range(4))
def test_an_interrupted_update_leaves_a_valid_index_and_resumes(
    index, photos, tmp_path, monkeypatch, saves
):
    replace, done = Path.replace, []

    def interrupted(source, target):
        if len(done) == saves:
            raise KeyboardInterrupt
        done.append(replace(source, target))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        index.update(photos)
    again = eyespot.SearchIndex(tmp_path / "index")
    assert len(again) == min(3 * saves, 7)
    assert not saves or names(again.query(texture(1)))[0] == "1"
    assert again.update(photos).added == 7 - min(3 * saves, 7)
    assert again.paths == tuple(str(photos / f"{n}.png") for n in range(7))


def test_a_vanished_folder_does_not_empty_the_index(index, photos):
    index.update(photos)
    shutil.rmtree(photos)
    photos.mkdir()
    with pytest.raises(eyespot.InputError, match="no pictures"):
        index.update(photos)
    assert eyespot.contact_sheet(texture(1), index.query(texture(1))).std() > 10


def test_the_command(cli, photos, tmp_path):
    folder, sheet, query = tmp_path / "index", tmp_path / "sheet.jpg", photos / "4.png"
    assert "no index" in cli("search", "query", folder, query)[2]
    assert "not a search index" in cli("search", "index", photos, folder)[2]
    (photos / "torn.jpg").write_bytes(b"torn")
    status, _, errors = cli("search", "index", folder, photos, "--resume")
    assert status == 1 and "torn.jpg" in errors and "holds 7" in errors
    status, rows, _ = cli(
        "search", "query", folder, query, "--box", "0,0,150,150", "--json", "--sheet", sheet
    )
    assert status == 0 and json.loads(rows.splitlines()[0])["path"] == str(query)
    assert eyespot.read_image(sheet).shape[1] > 400
    assert "is an input" in cli("search", "query", folder, query, "--sheet", photos / "0.png")[2]
    assert "takes numbers" in cli("search", "query", folder, query, "--box", "a")[2]


def test_a_cluster_writes_the_same_index(photos, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as workers:
        eyespot.SearchIndex(tmp_path / "far").update(photos, scheduler=workers.scheduler_address)
    eyespot.SearchIndex(tmp_path / "near").update(photos)
    far, near = (
        [f.read_bytes() for f in sorted((tmp_path / n).iterdir())] for n in ("far", "near")
    )
    assert far == near and len(far) == 2


def test_the_saved_index_still_answers():
    assert names(eyespot.SearchIndex(SAVED).query(texture(1, 100, 100), count=1)) == ["1"]


def test_a_long_list_holds_all_of_thirty_copies(index, photos):
    for number in range(30):
        write(photos / f"copy{number}.png", texture(50))
    index.update(photos)
    confirmed = [own for own in index.query(texture(50), count=50) if own.score >= 0.5]
    assert sorted(names(confirmed)) == sorted(f"copy{number}" for number in range(30))
