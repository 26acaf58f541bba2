"""Sets as their authors saved them give the boxes of the COCO files that were derived from them."""

import json
import os
import shutil

import numpy as np
import pytest

import eyespot
from eyespot.io.datasets import as_samples

pytestmark = pytest.mark.filterwarnings("ignore::eyespot.EyespotWarning")
BOTH = ("train", "test")


@pytest.fixture(scope="module")
def native(data, tmp_path_factory):
    """The sets without their derived files."""
    root = tmp_path_factory.mktemp("sets") / "native"
    derived = shutil.ignore_patterns("train.json", "valid.json", "test*.json")
    link = shutil.copyfile if os.name == "nt" else os.symlink
    return shutil.copytree(data / "user-sets", root, ignore=derived, copy_function=link)


def expected(folder, parts):
    boxes = {}
    for part in parts:
        coco = json.loads((folder / f"{part}.json").read_text())
        names = {category["id"]: category["name"] for category in coco["categories"]}
        for image in coco["images"]:
            own = [row for row in coco["annotations"] if row["image_id"] == image["id"]]
            boxes[image["file_name"]] = [(names[row["category_id"]], row["bbox"]) for row in own]
    return boxes


@pytest.mark.parametrize(
    ("name", "path", "split", "parts", "format"),
    [
        ("bccd", "", "train", ["train"], "Pascal VOC"),
        ("bccd", "", "test", ["test"], "Pascal VOC"),
        ("bccd", "Annotations", None, BOTH, "Pascal VOC"),
        ("bccd", "ImageSets/Main/test.txt", None, ["test"], "Pascal VOC"),
        ("chess-pieces", "", "train", ["train"], "COCO"),
        ("chess-pieces", "test", None, ["test"], "COCO"),
        ("chess-pieces", "test/_annotations.coco.json", "test", ["test"], "COCO"),
        ("circuit-symbols", "", None, BOTH, "LabelMe"),
        ("circuit-symbols", "images", None, BOTH, "LabelMe"),
        ("cones-and-cubes", "", "train", ["train"], "YOLO"),
        ("cones-and-cubes", "data.yaml", "valid", ["valid"], "YOLO"),
        ("cones-and-cubes", "data.yaml", "test", ["test"], "YOLO"),
        ("cones-and-cubes", "test", None, ["test"], "YOLO"),
        ("cones-and-cubes", "train/images", None, ["train"], "YOLO"),
        ("cones-and-cubes", "train/labels", None, ["train"], "YOLO"),
        ("game-limestone", "", None, BOTH, "OpenCV"),
        ("game-limestone", "pos.txt", None, BOTH, "OpenCV"),
        ("licence-plates", "", None, BOTH, "CVAT"),
        ("licence-plates", "annotations.xml", None, BOTH, "CVAT"),
        ("playing-cards", "", "test", ["test"], "Pascal VOC"),
        ("playing-cards", "images/train", None, ["train"], "Pascal VOC"),
        ("playing-cards", "images/train_labels.csv", None, ["train"], "CSV"),
        ("playing-cards", "images/test_labels.csv", "test", ["test"], "CSV"),
        ("stop-signs", "", "train", ["train"], "dlib imglab"),
        ("stop-signs", "testing.xml", None, ["test"], "dlib imglab"),
        ("uiuc-cars", "", "train", ["train"], "crops"),
        ("uiuc-cars", "TrainImages", None, ["train"], "crops"),
    ],
)
def test_native_files_give_the_derived_boxes(data, native, name, path, split, parts, format):
    dataset = eyespot.read_dataset(native / name / path, split=split)
    wanted = expected(data / "user-sets" / name, parts)
    found = {each.path.relative_to(native / name).as_posix(): each.labels for each in dataset}
    assert (dataset.format, len(dataset), dataset.unread) == (format, len(wanted), ())
    assert found.keys() == wanted.keys()
    for picture, rows in wanted.items():
        boxes = np.reshape([box for _, box in rows], (-1, 4))
        corners = np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]
        np.testing.assert_allclose(found[picture].xyxy, corners, atol=0.011, err_msg=picture)
        if format not in ("OpenCV", "crops"):
            assert found[picture].class_name.tolist() == [label for label, _ in rows]


def test_a_folder_with_several_formats_keeps_its_splits_apart(data):
    for folder in sorted(each for each in (data / "user-sets").iterdir() if each.is_dir()):
        for purpose, part in (("train", "train"), ("evaluate", "test")):
            dataset = as_samples(folder, purpose)
            assert dataset.split == part
            names = {each.path.relative_to(folder).as_posix() for each in dataset}
            parts = [file.stem for file in folder.glob(f"{part}*.json")]
            assert names == expected(folder, parts).keys()


def test_labels_of_a_video_file(data):
    dataset = eyespot.read_dataset(data / "pedestrian-video")
    assert (len(dataset), sum(len(each.labels) for each in dataset)) == (795, 4650)
    frames = eyespot.read_video(data / "pedestrian-video" / "pets2009-s2l1.mp4")
    first, second = next(frames), next(frames)
    np.testing.assert_array_equal(dataset[1].image, second)
    np.testing.assert_array_equal(dataset[1].previous.image, first)
    assert dataset[0].previous is None
    assert len({each.group for each in dataset} - {None}) == 1
    assert len({track for each in dataset for track in each.labels.track_id}) == 19


def test_keypoints_keep_their_names_and_skeleton(data):
    dataset = eyespot.read_dataset(data / "pose", split="train")
    coco = json.loads((data / "pose" / "train.json").read_text())
    assert list(dataset.keypoint_names) == coco["categories"][0]["keypoints"]
    assert (np.add(dataset.skeleton, 1) == coco["categories"][0]["skeleton"]).all()
    points = dataset[0].labels.keypoints.ravel()
    np.testing.assert_allclose(points, coco["annotations"][0]["keypoints"], atol=1e-4)
