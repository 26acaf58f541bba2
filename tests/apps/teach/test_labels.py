"""Opening pictures, and never losing their labels."""

import json
import os

import numpy as np
import pytest
from PIL import Image
from support.serving import write_scenes
from support.teaching import boxes_in, label

import eyespot
from eyespot import Detections, InputError
from eyespot.apps.teach.bodies import BoxBody, box_bodies, detections_of
from eyespot.apps.teach.label_file import ConflictError
from eyespot.apps.teach.model_file import ModelFile
from eyespot.apps.teach.sources import open_store
from eyespot.output.video import VideoWriter

pytestmark = pytest.mark.filterwarnings("ignore:Left out")
BOX = [10, 20, 50, 70]


@pytest.fixture
def folder(tmp_path):
    write_scenes(tmp_path / "lawn", 4, size=(120, 90))
    return tmp_path / "lawn"


def test_every_change_is_coco_that_reads_back_and_reopens(folder):
    store = open_store(folder, classes=["cone", "cube"])
    label(store, 0, BOX, rejected=[[60, 10, 90, 40]], class_id=1)
    label(store, 1)
    label(store, 2, BOX, done=False)
    label(store, 3, BOX, done=False)
    label(store, 3, done=False)
    store.rename_class("cube", "Würfel")
    for samples in (eyespot.read_dataset(folder), open_store(folder).labelled.values()):
        boxed, empty, unfinished = samples
        assert boxed.labels.class_name.tolist() == ["Würfel"]
        assert boxed.labels.xyxy.tolist() == [BOX] and boxed.rejected.tolist() == [[60, 10, 90, 40]]
        assert (len(empty.labels), empty.partial, unfinished.partial) == (0, False, True)
    coco = pytest.importorskip("pycocotools.coco").COCO(store.file.path)
    assert [row["bbox"] for row in coco.loadAnns(coco.getAnnIds(catIds=2))] == [[10, 20, 40, 50]]


def test_a_file_with_classes_alone_reopens(folder):
    open_store(folder).rename_class("object", "cone")
    assert open_store(folder).classes.names == ("cone",)


def test_users_files_stay_and_their_test_split_is_not_taught(tmp_path):
    for first, split in enumerate(("train", "test")):
        truth = write_scenes(tmp_path / "images", 2, first=2 * first, size=(120, 90))
        samples = [eyespot.Sample(tmp_path / "images" / name, Detections(BOX)) for name in truth]
        eyespot.write_coco(tmp_path / f"{split}.json", samples)
    write_scenes(tmp_path / "images", 1, first=4, size=(120, 90))
    before = (tmp_path / "train.json").read_bytes()
    store = open_store(tmp_path)
    assert [each.path.stem for each in store.pictures] == ["lawn-000", "lawn-001", "lawn-004"]
    label(store, 0, [1, 2, 30, 40])
    label(store, 1, done=False)
    assert (tmp_path / "train.json").read_bytes() == before
    assert boxes_in(tmp_path, split="train") == {
        "lawn-000.jpg": [[1, 2, 30, 40]],
        "lawn-001.jpg": [],
    }
    assert len(boxes_in(tmp_path, split="test")) == 2
    assert open_store(tmp_path).finished() == [0]
    with pytest.raises(InputError, match="never replaces"):
        open_store(tmp_path, labels=tmp_path / "train.json")


def test_the_users_later_edits_count_where_nothing_was_changed_here(folder):
    def write_own(box):
        samples = [eyespot.Sample(folder / f"lawn-00{n}.jpg", Detections(box)) for n in (0, 1)]
        eyespot.write_coco(folder / "own.json", samples)

    write_own(BOX)
    label(open_store(folder), 0, [1, 2, 30, 40])
    assert boxes_in(folder / "eyespot-labels.json")["lawn-001.jpg"] == [BOX]
    write_own([5, 5, 60, 60])
    wanted = {"lawn-000.jpg": [[1, 2, 30, 40]], "lawn-001.jpg": [[5, 5, 60, 60]]}
    assert boxes_in(folder) == wanted
    open_store(folder).rename_class("object", "cone")
    assert boxes_in(folder / "eyespot-labels.json") == wanted
    assert {each.labels.class_name[0] for each in eyespot.read_dataset(folder)} == {"cone"}


def test_damaged_labels_are_not_taken_for_none(folder):
    (folder / "labels.json").write_text('{"categories": [], "images": [')
    with pytest.raises(eyespot.LabelError, match=r"labels\.json"):
        open_store(folder)


def test_labels_of_a_missing_picture_wait_for_it(folder, tmp_path):
    store = open_store(folder, classes=["a", "b"])
    label(store, 0, BOX, class_id=1)
    label(store, 1, BOX)
    (folder / "lawn-000.jpg").rename(tmp_path / "away")
    label(open_store(folder), 1, [1, 2, 30, 40])
    (tmp_path / "away").rename(folder / "lawn-000.jpg")
    back = open_store(folder).labelled
    assert len(back) == 3 and back[0].labels.class_name.tolist() == ["b"]


def test_neither_a_stale_tab_nor_a_second_server_overwrites(folder):
    store, other = open_store(folder), open_store(folder)
    label(store, 0, BOX)
    with pytest.raises(ConflictError, match="another tab"):
        store.label(0, Detections(), np.zeros((0, 4)), done=True, revision=0)
    with pytest.raises(ConflictError, match="Another program"):
        label(other, 1, BOX)
    assert boxes_in(folder) == {"lawn-000.jpg": [BOX]}


def test_a_full_disk_changes_nothing(folder, monkeypatch):
    store = open_store(folder)
    label(store, 0, BOX)

    def full(_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full)
        label(store, 1, BOX)
    assert list(store.labelled) == [0] and len(list(folder.iterdir())) == 5
    label(store, 2)
    assert boxes_in(folder) == {"lawn-000.jpg": [BOX], "lawn-002.jpg": []}


def test_details_follow_their_box():
    diamond = [[30, 20], [50, 40], [30, 60], [10, 40]]
    labels = Detections([10, 20, 50, 60], keypoints=[[[20, 30, 2]]], corners=[diamond], track_id=7)
    (body,) = box_bodies(labels)
    places = [[10, 20, 50, 60], [12, 20, 52, 60], [110, 20, 150, 60], [10, 20, 60, 60]]
    bodies = [*({**body, "xyxy": xyxy} for xyxy in places), {"xyxy": BOX, "class_id": 0}]
    boxes = detections_of([BoxBody(**each) for each in bodies])
    assert boxes.track_id.tolist() == [7, 7, -1, 7, -1]
    assert boxes.keypoints[:, 0, 0].tolist() == [20, 20, 0, 20, 0]
    assert boxes.corners[:2].tolist() == [diamond, np.add(diamond, [2, 0]).tolist()]
    assert boxes.angle[[0, 4]].tolist() == pytest.approx([45, 0]) and 30 < boxes.angle[3] < 60


def test_links_out_of_the_folder_need_asking_for(folder, tmp_path):
    write_scenes(tmp_path / "private", 1, size=(120, 90))
    (folder / "all").symlink_to(tmp_path / "private")
    (folder / "one.jpg").symlink_to(tmp_path / "private" / "lawn-000.jpg")
    with pytest.warns(eyespot.EyespotWarning, match="2 pictures from outside"):
        assert len(open_store(folder).pictures) == 4
    assert len(open_store(folder, outside=True).pictures) == 6


def test_an_earlier_model_is_never_replaced_unasked(folder):
    store, earlier = open_store(folder), folder / "detector.safetensors"
    earlier.touch()
    assert ModelFile(store).next_path() == folder / "detector-2.safetensors"
    with pytest.raises(InputError, match="--overwrite"):
        ModelFile(store, earlier, [], False)
    with pytest.raises(eyespot.EyespotError, match="is an input"):
        ModelFile(store, earlier, [earlier], True)


def write_spot_video(path, places):
    noise = np.random.default_rng(0)
    with VideoWriter(path) as writer:
        for left in places:
            frame = noise.integers(95, 105, (120, 160, 3), np.uint8)
            frame[50:58, left : left + 8] = 255
            writer.write(frame)


def spot(sample):
    return int((sample.image[54, :, 0] > 180).argmax())


def test_a_video_gives_frames_that_differ_and_labels_that_train_reads(tmp_path):
    video = tmp_path / "clip.mp4"
    write_spot_video(video, np.repeat([10, 60, 10, 120], 8))
    store = open_store(video)
    assert [(each.frame, spot(each)) for each in store.pictures] == [(0, 10), (8, 60), (24, 120)]
    label(store, 2, [120, 50, 128, 58])
    (saved,) = eyespot.read_dataset(tmp_path / "clip.mp4.eyespot-labels.json")
    assert (saved.frame, spot(saved)) == (24, 120)
    again = open_store(video, frames=1)
    assert [each.frame for each in again.pictures] == [0, 24] and again.finished() == [1]


def test_key_frames_of_a_long_video_keep_their_numbers(tmp_path):
    av = pytest.importorskip("av")
    with av.open(tmp_path / "long.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, options={"g": "10", "sc_threshold": "0"})
        stream.width, stream.height = 160, 120
        for left in range(140):
            frame = np.full((120, 160, 3), 100, np.uint8)
            frame[50:58, left : left + 8] = 255
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        container.mux(stream.encode())
    frames = open_store(tmp_path / "long.mp4", frames=4).pictures
    assert len(frames) == 4 and all(each.frame % 10 == 0 for each in frames)
    assert [spot(each) for each in frames] == [each.frame for each in frames]


def test_a_turned_photo_is_labelled_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (120, 80)).save(tmp_path / "a.jpg", exif=exif)
    store = open_store(tmp_path)
    label(store, 0, [5, 90, 30, 115])
    assert json.loads(store.file.path.read_text())["images"][0]["height"] == 120
    assert boxes_in(tmp_path) == {"a.jpg": [[5, 90, 30, 115]]}


@pytest.mark.parametrize(
    ("name", "cause"), [("none", "no file or folder"), ("", "no pictures"), ("a.jpg", "its folder")]
)
def test_a_wrong_source_is_named(tmp_path, cli, name, cause):
    if name == "a.jpg":
        (tmp_path / name).touch()
    status, out, err = cli("teach", tmp_path / name, "--no-browser")
    assert (status, out) == (1, "") and cause in err
