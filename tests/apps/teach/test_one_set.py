"""One set of labels per data set, whichever path is taught and whichever is read."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.limits import posix
from support.spots import save, scene
from support.teaching import boxes_in, label

import eyespot
from eyespot import Detections, Sample
from eyespot.apps.teach.sources import open_store
from eyespot.io.datasets import as_samples

pytestmark = pytest.mark.filterwarnings("ignore:Left out")
SAVED = Path(__file__).parents[2] / "saved" / "v1" / "teach"
OLD, NEW, NEWER = [24, 16, 72, 48], [1, 2, 30, 40], [5, 5, 60, 60]


def write_own(root, file, numbers, box=OLD, name="cone"):
    paths = [save(root / "images" / f"{n}.png", scene()) for n in numbers]
    samples = [Sample(path, Detections(box, class_name=name)) for path in paths]
    eyespot.write_coco(root / file, samples)


def trained_on(path, purpose="train"):
    return {int(each.path.stem): each.labels.xyxy.tolist() for each in as_samples(path, purpose)}


@pytest.fixture
def root(tmp_path):
    write_own(tmp_path / "s1", "train.json", [0, 1, 2])
    write_own(tmp_path / "s1", "test.json", [3])
    return tmp_path / "s1"


@pytest.mark.parametrize("taught", ["", "train.json"])
def test_an_edit_is_read_through_every_path(root, taught):
    store = open_store(root / taught)
    label(store, 0, NEW)
    for path in (root, root / "train.json", store.file.path):
        assert trained_on(path) == {0: [NEW], 1: [OLD], 2: [OLD]}
    assert trained_on(root / "train.json", "evaluate")[0] == [NEW]
    assert trained_on(root, "evaluate") == {3: [OLD]}


@pytest.mark.parametrize("taught", ["", "data.yaml", "images/train"])
def test_the_same_holds_for_yolo(tmp_path, taught):
    for number, split in enumerate(["train", "train", "val"]):
        save(tmp_path / f"images/{split}/{number}.png", scene())
        (tmp_path / "labels" / split).mkdir(parents=True, exist_ok=True)
        (tmp_path / f"labels/{split}/{number}.txt").write_text("0 0.5 0.5 0.5 0.5")
    save(tmp_path / "images/train/9.png", scene())
    (tmp_path / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [cone]")
    store, wanted = open_store(tmp_path / taught), {0: [NEW], 1: [OLD]}
    label(store, 0, NEW)
    if taught != "data.yaml":
        label(store, 2, NEWER)
        wanted[9] = [NEWER]
    for path in ("", "data.yaml", "images/train"):
        assert trained_on(tmp_path / path) == wanted
    assert trained_on(tmp_path / "data.yaml", "evaluate") == {2: [OLD]}


@pytest.mark.parametrize("paths", [("", "train.json"), ("train.json", "")])
def test_the_later_edit_counts(root, paths):
    for path, box in zip(paths, (NEW, NEWER), strict=True):
        label(open_store(root / path), 0, box)
    label(open_store(root / paths[0]), 1, NEW)
    for path in paths:
        assert trained_on(root / path) == {0: [NEWER], 1: [NEW], 2: [OLD]}
        assert open_store(root / path).labelled[0].labels.xyxy.tolist() == [NEWER]


@pytest.mark.parametrize("taught", ["", "train.json"])
@pytest.mark.parametrize("labels", [None, "elsewhere.json"])
def test_the_users_files_say_which_pictures_are_trained_on(root, taught, labels):
    labels = labels and root.with_name(labels)
    store = open_store(root / taught, labels=labels)
    label(store, 0, NEW), label(store, 1, NEW)
    write_own(root, "train.json", [4])
    write_own(root, "test.json", [1, 3])
    for _ in range(2):
        for path in (root, root / "train.json", store.file.path):
            assert list(trained_on(path)) == [4]
        assert trained_on(root, "evaluate") == {1: [OLD if labels else NEW], 3: [OLD]}
        open_store(root / taught, labels=labels).add_class("cube")
    exported = json.loads(store.file.path.read_text())["images"]
    assert [Path(image["file_name"]).stem for image in exported] == ["4"]
    write_own(root, "train.json", [0, 4])
    assert trained_on(store.file.path) == {0: [NEW], 4: [OLD]}


def test_a_picture_labelled_here_leaves_training_when_it_joins_the_test_split(root):
    save(root / "images/9.png", scene())
    label(open_store(root), 3, NEW)
    assert trained_on(root)[9] == [NEW]
    assert len({sample.image_id for sample in as_samples(root)}) == 4
    write_own(root, "test.json", [3, 9])
    assert 9 not in trained_on(root)


def test_a_test_folder_labelled_here_is_not_trained_on(tmp_path):
    for number, split in enumerate(("train", "test")):
        save(tmp_path / split / f"{number}.png", scene())
        label(open_store(tmp_path / split), 0, NEW)
    assert (list(trained_on(tmp_path)), list(trained_on(tmp_path, "evaluate"))) == ([0], [1])
    assert len(open_store(tmp_path).pictures) == 1


def test_a_folder_and_one_inside_it_share_their_labels(tmp_path):
    for number in (0, 1):
        save(tmp_path / f"day{number}/{number}.png", scene())
    store = open_store(tmp_path)
    label(store, 0, NEW), label(store, 1, NEW)
    assert trained_on(tmp_path / "day0") == {0: [NEW]}
    label(open_store(tmp_path / "day0"), 0, NEWER)
    assert trained_on(tmp_path) == {0: [NEWER], 1: [NEW]}


def test_other_labels_of_the_same_pictures_are_left_alone(root):
    write_own(root, "plates.json", [0], NEWER, "plate")
    write_own(root, "second-opinion.json", [0], NEWER)
    shutil.copy(root / "train.json", root / "copy.json")
    store = open_store(root / "train.json")
    label(store, 0, NEW)
    assert trained_on(root / "plates.json") == {0: [NEWER]}
    assert trained_on(root / "second-opinion.json") == {0: [NEWER]}
    assert trained_on(root / "copy.json")[0] == [NEW]


def test_class_changes_hold_for_every_split_and_after_a_restart(root):
    store = open_store(root / "train.json", classes=["cube", "ball"])
    label(store, 0, NEW, NEWER, class_id=[1, 2])
    store.rename_class("cone", "hat")
    store.remove_class("cube", into="hat")
    store.remove_class("ball")
    store.add_class("cone")
    label(store, 1, NEW, class_id=1)
    for path in (root, root / "train.json"):
        names = [each.labels.class_name.tolist() for each in as_samples(path)]
        assert names == [["hat"], ["cone"], ["hat"]]
        assert open_store(path).classes.names == ("hat", "cone")
    for path in (root, root / "test.json"):
        assert as_samples(path, "evaluate")[0].labels.class_name.tolist() == ["hat"]


def test_the_copies_stand_in_once_the_users_labels_are_gone(root):
    label(open_store(root / "train.json"), 0, NEW)
    (root / "train.json").unlink()
    for path in (root, root / "train.json.eyespot-labels.json"):
        assert trained_on(path) == {0: [NEW], 1: [OLD], 2: [OLD]}


@posix
def test_links_lead_to_the_same_labels(root, tmp_path):
    document = json.loads((root / "train.json").read_text())
    for image in document["images"]:
        image["file_name"] = str(root / image["file_name"])
    (tmp_path / "cache/deep").mkdir(parents=True)
    (stored := tmp_path / "cache/deep/blob.json").write_text(json.dumps(document))
    (root / "train.json").unlink()
    (root / "train.json").symlink_to(stored)
    (tmp_path / "link").symlink_to(root)
    label(open_store(tmp_path / "link/train.json"), 0, NEW)
    for path in (root, root / "train.json", tmp_path / "link", tmp_path / "link/train.json"):
        assert trained_on(path) == {0: [NEW], 1: [OLD], 2: [OLD]}


def test_a_detectors_results_can_be_mended_into_labels(root):
    document = json.loads((root / "train.json").read_text())
    for box in document["annotations"]:
        box["score"] = 0.7
    (root / "found.json").write_text(json.dumps(document))
    label(open_store(root / "found.json"), 0, NEW)
    assert trained_on(root / "found.json") == {0: [NEW], 1: [OLD], 2: [OLD]}


def test_a_damaged_record_is_named(root):
    store = open_store(root)
    label(store, 0, NEW)
    store.file.path.write_text(store.file.path.read_text().replace('"mends"', '"bends"'))
    with pytest.raises(eyespot.LabelError, match=r"eyespot-labels\.json: its record"):
        eyespot.read_dataset(root / "train.json")


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(SAVED, tmp_path / "v1")


def twice(source, **options):
    """The store of a saved file, and again after it has been written anew."""
    yield (store := open_store(source, **options))
    store.add_class("another")
    yield open_store(source, **options)


def test_released_labels_of_a_plain_folder_open_whole(saved):
    for store in twice(saved / "new"):
        assert store.classes.names[:3] == ("cone", "Würfel", "unused")
        for samples in (store.labelled.values(), eyespot.read_dataset(saved / "new")):
            boxed, empty, unfinished = samples
            assert boxed.labels == Detections([10, 20, 50, 60], class_id=1, class_name="Würfel")
            assert boxed.rejected.tolist() == [[60, 10, 90, 40]]
            assert (len(empty.labels), empty.partial, unfinished.partial) == (0, False, True)


@pytest.mark.parametrize(
    ("source", "labels"),
    [("by-file/train.json", None), ("by-folder", None), ("elsewhere", "elsewhere.json")],
)
def test_released_edits_of_a_data_set_open_whole(saved, source, labels):
    wanted = {"0.png": [[12, 20, 52, 60]], "1.png": [[10, 20, 50, 60]]}
    if "by-file" not in source:
        wanted["3.png"] = [NEW]
    for store in twice(saved / source, labels=labels and saved / labels):
        samples = store.labelled.values()
        assert {each.path.name: each.labels.xyxy.tolist() for each in samples} == wanted
        assert boxes_in(store.file.path) == wanted
        assert labels or boxes_in(saved / source, split="train") == wanted
        mended = store.labelled[0].labels
        assert (mended.keypoints.tolist(), mended.track_id.tolist()) == ([[[20, 30, 2]]], [7])
        assert store.is_settled(0) and not store.is_settled(1)


def test_released_labels_of_a_video_open_whole(saved):
    for store in twice(saved / "video/clip.mp4"):
        for samples in (store.labelled.values(), as_samples(store.file.path)):
            (frame,) = samples
            assert (frame.frame, frame.labels.xyxy.tolist()) == (2, [[60, 20, 76, 36]])
            assert np.mean(frame.image[20:36, 60:76]) > 200
