"""Folders as tools export them and as users then leave them."""

import json

import pytest
from support import label_files as making
from support.label_files import (
    BOXES,
    boxes_in,
    coco_of,
    label_studio_task,
    picture,
    voc_of,
    write,
    yolo_of,
)

from eyespot import EyespotWarning, LabelError, read_dataset
from eyespot.io.labels.spellings import match_classes

pytestmark = pytest.mark.filterwarnings("error")
ROWS = BOXES["b.jpg"]
HEADER = "file,class,xmin,ymin,xmax,ymax\n"


def csv_of(*files):
    return HEADER + "".join(f"{file},cone,60,30,90,70\n" for file in files)


def test_json_is_known_by_its_keys_and_not_by_its_words(folder):
    making.yolo(folder)
    write(folder / "notes.json", json.dumps({"categories": [{"id": 0, "name": "cone"}]}))
    assert boxes_in(folder) == BOXES
    boxes = {"a.jpg": [("caption", [1, 1, 9, 9])], "b.jpg": [("shapes", [1, 1, 9, 9])]}
    write(folder / "x.json", json.dumps(coco_of(boxes)))
    assert boxes_in(folder) == boxes


def test_a_damaged_file_beside_its_like_is_reported(folder):
    making.coco(folder), write(folder / "more.json", json.dumps(coco_of())[:-9])
    with pytest.raises(LabelError, match=r"more\.json.*not valid JSON"):
        read_dataset(folder)


def test_the_reading_that_explains_the_pictures_wins(folder):
    making.voc(folder), write(folder / "old.json", json.dumps(coco_of({"gone.jpg": ROWS})))
    assert read_dataset(folder).format == "Pascal VOC"


def test_a_fault_in_the_labels_with_splits_is_not_passed_over(folder):
    making.voc(folder)
    write(folder / "train.csv", HEADER + "a.jpg,x,?,1,2,3"), write(folder / "test.csv", HEADER)
    with pytest.raises(LabelError, match=r"train\.csv, line 2"):
        read_dataset(folder, split="train")


def test_tables_in_a_folder_of_their_own_never_reach_another_set(tmp_path):
    root = tmp_path / "labels" / "set"
    own = [picture(root / "images" / name) for name in BOXES]
    picture(root.parent / "other/a.jpg"), picture(root.parent / "other/c.jpg")
    table = write(root / "data/train_labels.csv", csv_of("a.jpg"))
    write(root / "data/test_labels.csv", csv_of("b.jpg"))
    assert sorted(sample.path for sample in read_dataset(root)) == own
    assert read_dataset(table)[0].path == own[0]
    write(table, csv_of("c.jpg"))
    with pytest.raises(LabelError, match=r"'c\.jpg' is not found"):
        read_dataset(root, split="train")


@pytest.mark.parametrize(
    "names",
    [["monday/a.jpg", "day2/a.jpg"], ["monday/c.jpg", "day2/a.jpg"], ["day1/c.jpg", "a.jpg"]],
)
def test_the_boxes_of_an_absent_folder_land_on_no_namesake(tmp_path, names):
    present = picture(tmp_path / "day2/a.jpg")
    picture(tmp_path / "day2/c.jpg"), write(tmp_path / "x.csv", csv_of(*names))
    with pytest.warns(EyespotWarning):
        dataset = read_dataset(tmp_path)
    assert [sample.path for sample in dataset] == [present]
    assert names[0] in dataset.unread[0]


@pytest.mark.parametrize(
    ("writer", "kind"), [(making.table, "csv"), (making.yolo, "txt"), (making.voc, "json")]
)
def test_results_beside_labels_are_not_labels(folder, writer, kind):
    writer(folder)
    picture(folder / "test/c.jpg")
    scored = coco_of({"c.jpg": ROWS})
    scored["annotations"][0]["score"] = 0.3
    results = {
        "csv": "file,xmin,ymin,xmax,ymax,confidence\nc.jpg,5,5,30,30,0.3",
        "txt": "0 0.5 0.5 0.2 0.2 0.3",
        "json": json.dumps(scored),
    }
    write(folder / f"test/c.{kind}", results[kind])
    with pytest.warns(EyespotWarning, match="results, not labels"):
        assert boxes_in(folder) == BOXES
    assert list(boxes_in(folder / "test")) == ["c.jpg"]


def test_yolo_names_at_the_root_reach_deep_folders(tmp_path):
    write(tmp_path / "data.yaml", "path: /x/data\ntrain: train/images\nnames: [cone]")
    for split in ("train", "val"):
        picture(tmp_path / f"data/{split}/images/{split[0]}.jpg")
        write(tmp_path / f"data/{split}/labels/{split[0]}.txt", yolo_of(ROWS))
    assert boxes_in(tmp_path) == {"t.jpg": ROWS, "v.jpg": ROWS}


def test_yolo_labels_in_a_second_folder(tmp_path):
    picture(tmp_path / "images/a.jpg"), write(tmp_path / "classes.txt", "cone")
    write(tmp_path / "labels/a.txt", "0 75 50 30 40")
    write(tmp_path / "normalised/a.txt", yolo_of(ROWS))
    with pytest.warns(EyespotWarning, match="If these are pixels"):
        assert boxes_in(tmp_path) == {"a.jpg": ROWS}
    assert boxes_in(tmp_path / "normalised") == {"a.jpg": ROWS}


def test_yolo_files_with_an_upload_prefix_or_without_a_picture(folder):
    making.yolo(folder).rename(folder / "0a1b2c3d-a.txt")
    assert boxes_in(folder) == BOXES
    write(folder / "gone.txt", yolo_of(ROWS))
    with pytest.warns(EyespotWarning, match=r"gone\.txt matches no picture"):
        assert boxes_in(folder) == BOXES


def test_a_date_is_no_upload_prefix(folder):
    write(folder / "x.csv", csv_of("20240101-a.jpg"))
    with pytest.raises(LabelError, match="not found"):
        read_dataset(folder)


@pytest.mark.parametrize("track", [1, 17])
def test_a_confidence_and_a_track_make_no_polygon(folder, track):
    write(folder / "a.txt", f"0 0.5 0.5 0.2 0.2 0.93 {track}"), write(folder / "b.txt", "")
    labels = read_dataset(folder)[0].labels
    assert (labels.xyxy.tolist(), labels.track_id.tolist()) == ([[80, 40, 120, 60]], [track])


def test_a_listed_picture_without_a_label_file_is_background(folder):
    making.yolo(folder).unlink(), write(folder / "train.txt", "a.jpg\nb.jpg")
    assert boxes_in(folder) == {"a.jpg": [], "b.jpg": ROWS}


def test_cvat_masks_are_objects_and_cocos_own_crowds_are_not(folder):
    document = coco_of()
    for row in document["annotations"]:
        row.update(iscrowd=1, segmentation={"counts": [9, 9], "size": [100, 200]})
    document["annotations"][0]["attributes"] = {"occluded": False}
    write(folder / "x.json", json.dumps(document))
    assert read_dataset(folder)[0].labels.ignore.tolist() == [False, True]


def test_label_studio_tasks_in_every_state(folder):
    triangle = {"points": [[5, 10], [25, 20], [10, 60]], "polygonlabels": ["cone"]}
    files = ["/data/local-files/?d=cones/a%20b.jpg", "a.jpg", "b.jpg", "c.jpg"]
    tasks = [label_studio_task(file, [triangle]) for file in files]
    tasks[1]["annotations"].append({"result": []})
    tasks[2]["annotations"][0]["was_cancelled"] = True
    tasks[3].update(predictions=tasks[3]["annotations"], annotations=[])
    picture(folder / "a b.jpg"), picture(folder / "c.jpg")
    wanted = {"a b.jpg": [("cone", [10, 10, 50, 60])], "a.jpg": []}
    region = {**triangle, "original_width": 200, "original_height": 100}
    short = [
        {"image": files[0], "annotation_id": 1, "label": [region]},
        {"image": "a.jpg", "annotation_id": 2},
    ]
    for document in (tasks, short):
        with pytest.warns(EyespotWarning, match="2 pictures without labels"):
            assert boxes_in(write(folder / "x.json", json.dumps(document))) == wanted


def test_a_via_project_with_round_shapes_and_checkboxes(folder):
    shapes = [
        {"name": "circle", "cx": 50, "cy": 50, "r": 10},
        {"name": "polygon", "all_points_x": [5, 9, 7], "all_points_y": [9, 5, 20]},
        {"name": "point", "cx": 1, "cy": 1},
    ]
    attributes = {"quality": "good", "Type": {"cone": True}}
    regions = {
        key: {"shape_attributes": shape, "region_attributes": attributes}
        for key, shape in enumerate(shapes)
    }
    pictures = {"a": {"filename": "a.jpg", "regions": regions}, "b": {"filename": "b.jpg"}}
    write(folder / "x.json", json.dumps({"_via_settings": {}, "_via_img_metadata": pictures}))
    with pytest.warns(EyespotWarning, match="1 picture without labels"):
        assert boxes_in(folder) == {"a.jpg": [("cone", [40, 40, 60, 60]), ("cone", [5, 5, 9, 20])]}


def test_a_via_polyline_is_an_outline_if_its_class_has_polygons(folder):
    def region(kind, name, left):
        shape = {"name": kind, "all_points_x": [left, left + 9, left], "all_points_y": [5, 9, 20]}
        return {"shape_attributes": shape, "region_attributes": {"name": name}}

    regions = [
        region("polygon", "cat", 0),
        region("polyline", "cat", 30),
        region("polyline", "lane", 60),
    ]
    write(folder / "x.json", json.dumps({"a": {"filename": "a.jpg", "regions": regions}}))
    with pytest.warns(EyespotWarning, match="1 picture without labels"):
        assert boxes_in(folder) == {"a.jpg": [("cat", [0, 5, 9, 20]), ("cat", [30, 5, 39, 20])]}


def test_a_program_beside_the_pictures_is_not_taken_for_labels(folder):
    write(folder / "package.json", '{"name": "app", "version": "1.0.0", "files": []}')
    write(folder / "node_modules" / "x" / "a.json", '{"boundingBoxes": {}}')
    with pytest.raises(LabelError, match="holds 2 pictures but no labels"):
        read_dataset(folder)


def test_an_unknown_via_shape_is_not_dropped(folder):
    file = making.via(folder)
    write(file, file.read_text().replace("rect", "star", 1))
    with pytest.raises(LabelError, match="region 1: VIA has no shape called 'star'"):
        read_dataset(folder)


def test_labelme_3_polygons(folder):
    points = "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in [(60, 30), (90, 40), (70, 70)])
    objects = "".join(
        f"<object><name>cone</name><deleted>{gone}</deleted><polygon>{points}</polygon></object>"
        for gone in "01"
    )
    write(folder / "a.xml", f"<annotation>{objects}</annotation>")
    write(folder / "b.xml", voc_of("b.jpg", ROWS))
    assert boxes_in(folder) == {"a.jpg": ROWS, "b.jpg": ROWS}


@pytest.mark.parametrize(
    ("name", "text", "tool"),
    [
        ("bounding_boxes.labels", '{"version": 1, "boundingBoxes": {}}', "Edge Impulse"),
        ("a.jpg.json", '{"size": {}, "tags": [], "objects": []}', "Supervisely"),
        ("x.csv", "cone,40,30,60,60,a.jpg,200,100", "makesense.ai"),
        ("_annotations.txt", "a.jpg 1,2,30,40,0 5,6,30,40,1", "Keras"),
        ("a.txt", "1 1 9 1 9 9 1 9 plane 0", "DOTA"),
        ("a.txt", "Car 0.00 0 -1.5 58 17 61 20 1.6 1.6 3.6 -0.6 1.7 46.7 -1.5", "KITTI"),
    ],
)
def test_a_format_that_is_not_read_is_named_with_one_that_is(folder, name, text, tool):
    for path in (write(folder / name, text), folder):
        with pytest.raises(LabelError, match=f"{tool}.* does not read.* (COCO|YOLO)"):
            read_dataset(path)


def test_a_stray_label_file_does_not_hide_a_format_that_is_not_read(folder):
    write(folder / "_annotations.txt", "a.jpg 1,2,30,40,0"), picture(folder / "c.jpg")
    write(folder / "c.txt", yolo_of(ROWS))
    with pytest.warns(EyespotWarning, match="Keras|without labels") as told:
        assert list(boxes_in(folder)) == ["c.jpg"]
    assert "Keras" in str(told[0].message)
    write(folder / "c.txt", "0 5 5 5 5")
    with pytest.raises(LabelError, match="Keras"):
        read_dataset(folder)


def test_class_names_are_matched_by_one_rule():
    assert match_classes(["Stop_sign", "car"], ["stop sign", "bus"]) == {"Stop_sign": "stop sign"}
    assert match_classes(["a", "A"], ["a"]) == {"a": "a"}
    assert match_classes(["face"], ["head", "hat"], used=["head"]) == {"face": "head"}
    assert match_classes(["face"], ["head"]) == {}
