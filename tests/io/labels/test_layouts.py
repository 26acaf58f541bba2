"""Finding labels, their splits and their pictures, wherever users keep them."""

import json
import logging

import pytest
from support import label_files as making
from support.label_files import BOXES, boxes_in, coco_of, picture, voc_of, write, yolo_of

from eyespot import Detections, EyespotWarning, InputError, LabelError, Sample, read_dataset
from eyespot.errors import NoLabelsError
from eyespot.io.class_folders import read_class_folders
from eyespot.io.datasets import as_samples, read_negatives
from eyespot.io.labels.coco_writer import write_coco

pytestmark = pytest.mark.filterwarnings("error")
ROWS = BOXES["b.jpg"]


def paths(samples, root):
    return [sample.path.relative_to(root).as_posix() for sample in samples]


def csv_of(*files):
    return "file,class,xmin,ymin,xmax,ymax\n" + "".join(f"{f},cone,60,30,90,70\n" for f in files)


def official_coco(root, split):
    write(root / f"annotations/instances_{split}2017.json", json.dumps(coco_of({"1.jpg": ROWS})))
    captions = {"images": [{"id": 0, "file_name": "1.jpg"}], "annotations": [{"caption": "A"}]}
    write(root / f"annotations/captions_{split}2017.json", json.dumps(captions))
    return picture(root / f"{split}2017/1.jpg")


def ultralytics(root, split):
    write(
        root / "cones.yaml",
        "path: /content/x\ntrain: images/train\nval: images/val\ntest:\nnames: [cone]",
    )
    write(root / f"labels/{split}/1.txt", yolo_of(ROWS))
    return picture(root / f"images/{split}/1.jpg")


def roboflow_yolo(root, split):
    config = "train: ../train/images\nval: ../val/images\ntest: ../test/images\nnames: [cone]"
    write(root / "data.yaml", config)
    write(root / f"{split}/labels/1.txt", yolo_of(ROWS))
    picture(root.parent / f"{split}/images/other.jpg")
    return picture(root / f"{split}/images/1.jpg")


def darknet(root, split):
    write(root / "obj.data", "train = data/train.txt\nvalid = data/val.txt\nnames = data/obj.names")
    write(root / "obj.names", "cone")
    write(root / f"{split}.txt", f"data/obj/{split[0]}.jpg")
    write(root / f"obj/{split[0]}.txt", yolo_of(ROWS))
    return picture(root / f"obj/{split[0]}.jpg")


def devkit(root, split):
    write(root / f"VOC2012/ImageSets/Main/{split}.txt", split[0])
    write(root / "VOC2012/ImageSets/Main/trainval.txt", "t\nv")
    write(root / f"VOC2012/ImageSets/Main/cone_{split}.txt", "t 1\nv -1")
    write(root / f"VOC2012/Annotations/{split[0]}.xml", voc_of(split[0], ROWS))
    picture(root / f"VOC2012/SegmentationClass/{split[0]}.png")
    return picture(root / f"VOC2012/JPEGImages/{split[0]}.jpg")


def parallel_voc(root, split):
    write(root / f"annotations/{split}/1.xml", voc_of("1.jpg", ROWS))
    return picture(root / f"images/{split}/1.jpg")


def tables_beside_folders(root, split):
    write(root / f"{split}_labels.csv", csv_of("1.jpg"))
    return picture(root / f"{split}/1.jpg")


@pytest.mark.parametrize(
    "layout",
    [
        official_coco,
        ultralytics,
        roboflow_yolo,
        darknet,
        devkit,
        parallel_voc,
        tables_beside_folders,
    ],
)
def test_each_job_takes_its_own_split_and_says_so(tmp_path, layout, caplog):
    root = tmp_path / "set"
    train, val = layout(root, "train"), layout(root, "val")
    with caplog.at_level(logging.INFO, "eyespot"):
        assert [sample.path for sample in as_samples(root, "train")] == [train]
        assert [sample.path for sample in as_samples(root, "evaluate")] == [val]
    assert "the training split" in caplog.messages[0]
    assert "the validation split" in caplog.messages[1]
    assert [sample.path for sample in read_dataset(root)] == [train, val]
    assert boxes_in(root, split="valid") == {val.name: ROWS}
    with pytest.raises(LabelError, match="no test split; it has train and val"):
        read_dataset(root, split="test")


def test_training_never_falls_back_on_held_out_splits(tmp_path):
    tables_beside_folders(tmp_path, "val"), tables_beside_folders(tmp_path, "test")
    with pytest.raises(LabelError, match="no train split"):
        as_samples(tmp_path, "train")
    assert as_samples(tmp_path, "evaluate").split == "test"
    assert len(as_samples(tmp_path / "val_labels.csv", "train")) == 1


def test_voc_files_outside_the_only_list_are_for_training(tmp_path):
    train, _ = devkit(tmp_path, "train"), devkit(tmp_path, "val")
    for name in ("train", "trainval"):
        (tmp_path / f"VOC2012/ImageSets/Main/{name}.txt").unlink()
    assert [sample.path for sample in as_samples(tmp_path, "train")] == [train]


@pytest.mark.parametrize("layout", [official_coco, ultralytics, devkit, tables_beside_folders])
def test_taught_labels_correct_the_training_split_alone(tmp_path, layout):
    root = tmp_path / "set"
    train, val = layout(root, "train"), layout(root, "val")
    labels = Detections([1, 2, 30, 40], class_name="cone")
    added = picture(train.with_name("new.jpg"))
    write_coco(root / "eyespot-labels.json", [Sample(train, labels), Sample(added, labels)])
    assert [(each.path, each.labels) for each in as_samples(root)] == [
        (train, labels),
        (added, labels),
    ]
    assert boxes_in(root, split="val") == {val.name: ROWS}


def test_taught_labels_leave_the_other_pictures_as_they_were(folder):
    making.yolo(folder)
    write_coco(folder / "eyespot-labels.json", [Sample(folder / "a.jpg")])
    assert boxes_in(folder) == {"a.jpg": [], "b.jpg": ROWS}


def test_a_folder_called_test_tubes_is_no_split(tmp_path):
    for name in ("test_tubes", "flasks"):
        write(tmp_path / name / "1.xml", voc_of("1.jpg", ROWS)), picture(tmp_path / name / "1.jpg")
    assert len(as_samples(tmp_path, "train")) == 2
    assert read_dataset(tmp_path / "test_tubes").split is None


def test_a_missing_picture_is_never_replaced_by_a_namesake(tmp_path):
    picture(tmp_path / "train/1.jpg"), picture(tmp_path / "test/2.jpg")
    with pytest.warns(EyespotWarning, match=r"line 3: '2\.jpg' is not found"):
        dataset = read_dataset(write(tmp_path / "train.csv", csv_of("1.jpg", "2.jpg")))
    assert (paths(dataset, tmp_path), len(dataset.unread)) == (["train/1.jpg"], 1)


def test_a_name_that_fits_two_pictures_is_refused(tmp_path):
    picture(tmp_path / "monday/1.jpg"), picture(tmp_path / "friday/1.jpg")
    with pytest.raises(LabelError, match=r"may be .*friday.* or .*monday"):
        read_dataset(write(tmp_path / "x.csv", csv_of("1.jpg")))
    assert paths(read_dataset(write(tmp_path / "monday.csv", csv_of("1.jpg"))), tmp_path) == [
        "monday/1.jpg"
    ]


def test_names_in_another_case_or_unicode_form_or_converted(tmp_path):
    files = [picture(tmp_path / "Photos" / name) for name in ("cafe\u0301.JPG", "b.png")]
    table = write(tmp_path / "x.csv", csv_of("photos/caf\u00e9.jpg", "photos/b.jpg"))
    assert all(map(lambda a, b: a.path.samefile(b), read_dataset(table), files))
    assert len(read_dataset(table)) == 2


def test_a_no_break_space_in_a_name_is_a_space(tmp_path):
    files = [picture(tmp_path / name) for name in ("1.02\u202fPM.png", "b c.png")]
    table = write(tmp_path / "x.csv", csv_of("1.02 PM.png", "b\u00a0c.png"))
    assert [sample.path for sample in read_dataset(table)] == files


def test_a_broken_picture_is_named_and_the_rest_read(folder):
    making.coco(folder), write(folder / "a.jpg", "not a picture")
    with pytest.warns(EyespotWarning, match=r"a\.jpg is not a picture"):
        assert boxes_in(folder) == {"b.jpg": ROWS}
    (folder / "b.jpg").unlink()
    with pytest.raises(LabelError, match="No labelled picture can be used"):
        read_dataset(folder)


def test_two_files_that_disagree_are_refused_unless_both_are_named(folder):
    first = write(folder / "cones.csv", csv_of("a.jpg", "b.jpg"))
    second = write(folder / "cubes.csv", csv_of("a.jpg", "b.jpg").replace("cone", "cube", 1))
    with pytest.raises(LabelError, match=r"different labels in .*cones\.csv and in .*cubes\.csv"):
        read_dataset(folder)
    joined = as_samples([first, second])
    assert [sample.labels.class_id.tolist() for sample in joined] == [[0, 1], [0]]


@pytest.mark.parametrize("prefix", ["", ".\\", "D:\\work\\", "/home/someone/", "set\\"])
def test_opencv_lists_with_foreign_paths(tmp_path, prefix):
    root = tmp_path / "set"
    picture(root / "pos/my car 1.jpg"), picture(root / "neg/my car 1.jpg")
    info = write(root / "info.dat", f"{prefix}pos\\my car 1.jpg  1  60 30 30 40\r\n")
    backgrounds = write(root / "bg.txt", f"{prefix}neg\\my car 1.jpg\r\n")
    dataset = read_dataset(info)
    assert paths(dataset, root) == ["pos/my car 1.jpg", "neg/my car 1.jpg"]
    assert [sample.labels.xyxy.tolist() for sample in dataset] == [[[60, 30, 90, 70]], []]
    for negatives in (backgrounds, root / "neg", info, [root / "neg/my car 1.jpg"]):
        assert paths(read_negatives(negatives), root) == ["neg/my car 1.jpg"]


@pytest.mark.parametrize(
    ("positive", "negative", "name"),
    [
        ("positive/1.png", "Negatives/more/2.png", "object"),
        ("p/1.png", "n/2.png", "object"),
        ("pos-1.png", "neg-2.png", "object"),
        ("vehicles/far/1.png", "non-vehicles/2.png", "vehicles"),
    ],
)
def test_crops(tmp_path, positive, negative, name):
    files = [picture(tmp_path / "set" / path, (30, 20)) for path in (positive, negative)]
    assert boxes_in(tmp_path / "set") == {
        files[0].name: [(name, [0, 0, 30, 20])],
        files[1].name: [],
    }


def test_pictures_alone_are_no_data_set(folder):
    with pytest.raises(NoLabelsError, match="2 pictures but no labels"):
        read_dataset(folder)
    with pytest.raises(LabelError, match="no file or folder"):
        read_dataset(folder / "gone")
    with pytest.raises(InputError, match="path or a Sample, not a tuple"):
        as_samples([(folder / "a.jpg", [1, 2, 3, 4])])


def test_samples_are_numbered_by_class_name(folder):
    samples = [Sample(folder / "a.jpg", Detections([1, 1, 9, 9], class_name=n)) for n in "bab"]
    dataset = as_samples(iter(samples))
    assert dataset.class_names == ("b", "a")
    assert [sample.labels.class_id.item() for sample in dataset] == [0, 1, 0]


def test_class_folders_with_and_without_splits(tmp_path):
    for path in ("train/bus/1.jpg", "train/train/2.jpg", "test/bus/3.jpg", "train/.cache/4.jpg"):
        picture(tmp_path / path)
    assert list(read_class_folders(tmp_path)) == ["bus", "train"]
    assert list(read_class_folders(tmp_path / "train")) == ["bus", "train"]
    assert paths(read_class_folders(tmp_path, "evaluate")["bus"], tmp_path) == ["test/bus/3.jpg"]
