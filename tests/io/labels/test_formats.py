"""Each format's dialects give the right boxes, and each fault is named with its place."""

import base64
import json

import numpy as np
import pytest
from support import label_files as making
from support.label_files import BOXES, boxes_in, coco_of, picture, voc_of, write

from eyespot import EyespotWarning, LabelError, read_dataset

pytestmark = pytest.mark.filterwarnings("error")
UNNAMED = {file: [("object", box) for _, box in rows] for file, rows in BOXES.items()}


@pytest.mark.parametrize("writer", making.WRITERS)
@pytest.mark.parametrize(
    "saved",
    [
        lambda t: t,
        lambda t: b"\xef\xbb\xbf" + t.replace(b"\n", b"\r\n"),
        lambda t: t.replace(b"\n", b"\r") + b" \r",
    ],
)
def test_each_format_is_recognised_from_its_folder(folder, writer, saved):
    file = writer(folder)
    write(file, saved(file.read_bytes()))
    for junk in (".DS_Store", "._a.jpg", "._a.xml", "Thumbs.db", "notes.txt", "settings.json"):
        write(folder / junk, b"\x00\x05\x16\x07{")
    assert boxes_in(folder) == (UNNAMED if writer is making.info else BOXES)
    assert file in read_dataset(folder).label_files


@pytest.mark.parametrize("writer", making.WRITERS)
def test_pictures_without_labels_are_left_out_and_counted(folder, writer):
    writer(folder)
    picture(folder / "c.JPG"), picture(folder / "d.png")
    with pytest.warns(EyespotWarning, match="2 pictures without labels"):
        dataset = read_dataset(folder)
    assert (len(dataset), dataset.unlabelled) == (2, 2)


def test_voc_as_tools_write_it(folder):
    (folder / "b.jpg").unlink()
    write(
        folder / "a.xml",
        """<annotation verified="yes"><filename>before renaming</filename><path>C:\\x\\y.jpg</path>
        <size><width>0</width><height>0</height></size>
        <object><name> cone </name>
          <part><name>tip</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox></part>
          <bndbox><xmax>10</xmax><xmin>45.70000076</xmin><ymin>20,5</ymin><ymax>180</ymax></bndbox>
        </object>
        <object><name>cone</name><difficult>1</difficult>
          <bndbox><xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4</ymax></bndbox></object>
        </annotation>""",
    )
    (sample,) = read_dataset(folder)
    np.testing.assert_allclose(sample.labels.xyxy, [[10, 20.5, 45.7, 100], [1, 2, 3, 4]])
    assert sample.labels.ignore.tolist() == [False, True]
    assert sample.labels.class_name.tolist() == ["cone", "cone"]


def test_empty_and_repeated_boxes_are_left_out_by_name(folder):
    making.voc(folder)
    extra = [("cone", [5, 5, 5, 9]), ("cone", [300, 0, 400, 50]), BOXES["a.jpg"][0]]
    write(folder / "a.xml", voc_of("a.jpg", BOXES["a.jpg"] + extra))
    with pytest.warns(EyespotWarning, match=r"Left out 1 box .*a\.xml") as told:
        assert boxes_in(folder) == BOXES
    assert len(told) == 3


def test_coco_dialects(folder):
    document = coco_of()
    document["categories"].insert(0, {"id": 7, "name": "unused"})
    document["images"][1]["id"] = "1"
    first, second, third = document["annotations"]
    first.update(iscrowd=1, bbox=[-5, "20", 55.0, 60], image_id=0.0)
    second.update(bbox=[], segmentation=[[100, 10, 150, 20, 120, 40]])
    third.update(bbox=[90, 70, -30, -40])
    dataset = read_dataset(write(folder / "x.json", json.dumps(document)))
    assert dataset.class_names == ("unused", "cone", "cube")
    assert dataset.category_ids == {"unused": 7, "cone": 0, "cube": 1}
    assert dataset[0].labels.xyxy.tolist() == [[-5, 20, 50, 80], [100, 10, 150, 40]]
    assert dataset[0].labels.ignore.tolist() == [True, False]
    assert dataset[0].labels.class_id.tolist() == [1, 2]
    assert (dataset[1].image_id, dataset[1].labels.xyxy.tolist()) == (1, [[60, 30, 90, 70]])


@pytest.mark.parametrize(
    ("row", "box"),
    [
        ("1 0.5 0.5 0.5 0.5", [50, 25, 150, 75]),
        ("1.0\t0,5 0,5 0,5 0,5 0,93", [50, 25, 150, 75]),
        ("1 0.1 0.2 0.5 0.1 0.3 0.9", [20, 10, 100, 90]),
        ("1 0.1 0.2 0.5 0.1 0.6 0.3 0.3 0.9", [20, 10, 120, 90]),
    ],
)
def test_yolo_rows(folder, row, box):
    write(folder / "a.txt", row), write(folder / "b.txt", "")
    assert boxes_in(folder) == {"a.jpg": [("1", box)], "b.jpg": []}


@pytest.mark.parametrize(
    "names", ["[no, 010]", "\n  1: 010\n  0: no", "\n\t- no\n\t- 010", "n.names"]
)
def test_yolo_names_stay_text(folder, names):
    making.yolo(folder)
    write(folder / "n.names", "no\n010\n")
    config = write(folder / "set.yaml", f"train: ../cones\nnames: {names}")
    assert read_dataset(config)[0].labels.class_name.tolist() == ["no", "010"]


def test_yolo_keypoints(folder):
    write(folder / "a.txt", "0 0.5 0.5 0.5 0.5 0.4 0.3 2 0 0 0"), write(folder / "b.txt", "")
    write(folder / "data.yaml", "train: .\nnames: [cone]\nkpt_shape: [2, 3]")
    labels = read_dataset(folder)[0].labels
    assert labels.xyxy.tolist() == [[50, 25, 150, 75]]
    assert labels.keypoints.tolist() == [[[80, 30, 2], [0, 0, 0]]]


def test_labelme_shapes_give_their_upright_boxes(folder):
    shapes = [
        ("rectangle", [[10, 20], [50, 20], [50, 80], [10, 80]], None),
        ("polygon", [[5, 9], [9, 5], [7, 20]], 1),
        ("polygon", [[15, 9], [19, 5], [17, 30]], 1),
        ("circle", [[100, 50], [106, 58]], None),
        ("point", [[1, 1]], None),
    ]
    rows = [{"label": "x", "shape_type": k, "points": p, "group_id": g} for k, p, g in shapes]
    write(folder / "a.json", json.dumps({"shapes": rows, "imagePath": "..\\old\\a.jpg"}))
    write(folder / "b.json", json.dumps({"shapes": rows[-1:]}))
    with pytest.warns(EyespotWarning, match=r"no usable box.*b\.jpg"):
        (sample,) = read_dataset(folder)
    assert sample.labels.xyxy.tolist() == [[10, 20, 50, 80], [5, 5, 19, 30], [90, 40, 110, 60]]


def test_labelme_files_that_hold_their_own_picture(folder):
    file = making.labelme(folder)
    held = base64.b64encode((folder / "a.jpg").read_bytes()).decode()
    write(file, json.dumps({**json.loads(file.read_text()), "imageData": held}))
    pixels = read_dataset(folder)[0].image
    (folder / "a.jpg").unlink()
    sample = read_dataset(folder)[0]
    np.testing.assert_array_equal(sample.image, pixels)
    assert (sample.path, sample.file, len(sample.labels)) == (None, file, 2)


def test_cvat_shapes_give_their_upright_boxes(folder):
    file = write(
        folder / "annotations.xml",
        """<annotations><image id="0" name="a.jpg" subset="Train">
        <box label="x" xtl="80" ytl="45" xbr="120" ybr="55" rotation="270"/>
        <polygon label="x" points="5,9;9,5;7.5,20"/>
        <ellipse label="x" cx="50" cy="50" rx="20" ry="5" rotation="90"/>
        </image><image id="1" name="b.jpg" subset="Test"/></annotations>""",
    )
    boxes = [[95, 30, 105, 70], [5, 5, 9, 20], [45, 30, 55, 70]]
    assert boxes_in(file, split="train") == {"a.jpg": [("x", box) for box in boxes]}
    assert boxes_in(file, split="test") == {"b.jpg": []}


def test_imglab_parts_and_regions_to_ignore(folder):
    text = """<?xml version='1.0' encoding='ISO-8859-1'?><dataset><images><image file='a.jpg'>
        <box top='1' left='2' width='30' height='40'><label>caf\xe9</label>
          <part name='10' x='7' y='8'/><part name='2' x='5' y='6'/></box>
        <box top='50' left='2' width='30' height='40' ignore='1'/>
        </image><image file='b.jpg'/></images></dataset>"""
    dataset = read_dataset(write(folder / "x.xml", text.encode("latin-1")))
    labels = dataset[0].labels
    assert labels.class_name.tolist() == ["caf\xe9", "object"]
    assert labels.ignore.tolist() == [False, True]
    assert dataset.keypoint_names == ("2", "10")
    assert labels.keypoints.tolist() == [[[5, 6, 2], [7, 8, 2]], [[0, 0, 0], [0, 0, 0]]]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy cones;;\n\nFile Name;CLASS;X Min;Y Min;X Max;Y Max;\n;;\n"
        "a.jpg;cone;10,5;20;50;80,25;\n  \nb.jpg;;;;;;\n;;;;;\n",
        'sep=,\nlabel, x, y, width, height, image\ncone, "10,5", 20, 39.5, 60.25, a.jpg\n'
        ",,,,,b.jpg",
        "file\twidth\theight\tclass\tx1\ty1\tx2\ty2\n"
        "a.jpg\t200\t100\tcone\t10.5\t2e1\t50 px\t80.25\nb.jpg",
        "ImageID,LabelName,XMin,XMax,YMin,YMax\na,cone,0.0525,0.25,0.2,0.8025\nb",
        "name,category,cx,cy,w,h\nC:\\old\\A.JPG,cone,30.25,50.125,39.5,60.25\nC:\\old\\b.jpg",
        "image,label,x0,y0,x1,y1\na.jpg,cone,10.5,20,50,80.25\nb.jpg",
    ],
)
def test_tables_as_spreadsheets_save_them(folder, text):
    write(folder / "boxes.CSV", text)
    assert boxes_in(folder) == {"a.jpg": [("cone", [10.5, 20, 50, 80.25])], "b.jpg": []}


@pytest.mark.parametrize(
    "cells", ["1080;2.125;1,500.5;9", "1 080;2,125;1\u00a0500,5;9", "1'080;2.125;1500.5;9"]
)
def test_three_decimals_are_read_where_another_cell_shows_the_mark(tmp_path, cells):
    picture(tmp_path / "a.png", (1600, 10))
    write(tmp_path / "x.csv", f"file;xmin;ymin;xmax;ymax\n;px;px;px;px\na.png;{cells}")
    assert read_dataset(tmp_path)[0].labels.xyxy.tolist() == [[1080, 2.125, 1500.5, 9]]


@pytest.mark.parametrize("cells", ["1600;10;1,080;2.5;1500;9", "1.600;10;1080;2.5;1500;9"])
def test_thousands_are_never_guessed(tmp_path, cells):
    picture(tmp_path / "a.png", (1600, 10))
    write(tmp_path / "x.csv", f"file;width;height;xmin;ymin;xmax;ymax\na.png;{cells}")
    with pytest.raises(LabelError, match=r"line 2: '1...0' may be a decimal or"):
        read_dataset(tmp_path)


def test_typed_spellings_of_a_class_are_one(folder):
    names = [
        "Caf\u00e9 au lait.",
        "caf\u00e9_au_lait",
        "cafe\u0301_au_lait ",
        "a",
        "A",
        "1-12",
        "11-2",
    ]
    rows = "".join(f"a.jpg,{name},{at},1,9,9\n" for at, name in enumerate(names))
    write(folder / "x.csv", f"file,class,xmin,ymin,xmax,ymax\n{rows}b.jpg")
    with pytest.warns(EyespotWarning, match="another spelling"):
        assert read_dataset(folder)[0].labels.class_name.tolist() == [names[1]] * 3 + names[3:]


def test_declared_spellings_stay_apart_and_are_doubted(folder):
    boxes = {"a.jpg": [("cone", [1, 1, 9, 9])], "b.jpg": [("Cone", [1, 1, 9, 9])]}
    write(folder / "x.json", json.dumps(coco_of(boxes)))
    with pytest.warns(EyespotWarning, match="two classes"):
        assert boxes_in(folder) == boxes


HEADER = "file;class;xmin;ymin;xmax;ymax\n"
BAD_BOX = coco_of({"a.jpg": [("cone", [1, 2, float("nan"), 4])]})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", voc_of("a.jpg", [("x", [1, 2, "3o", 4])]), r"a\.xml, line 3: xmax .* '3o'"),
        ("a.xml", voc_of("a.jpg", [("", [1, 2, 3, 4])]), r"a\.xml, line 3: a class needs"),
        ("a.xml", "<annotation>\n<object>", r"a\.xml, line 2: this is not valid XML"),
        ("a.txt", "0 0.5 0.5 0.1 0.1\n\n0 0.5 0.5", r"a\.txt, line 3: expected a class"),
        ("x.json", "", r"2 pictures but no labels \(x\.json is empty\)"),
        ("x.csv", "class,xmin\n", r"no labels \(x\.csv is in no known form\)"),
        ("a.txt", "0 50 50 10 10", r"a\.txt, line 1: .* fractions .* 50"),
        ("x.csv", HEADER + "a.jpg;x;1;2;n/a;4", r"x\.csv, line 2: xmax .* 'n/a'"),
        ("x.csv", HEADER + "a.jpg;x;1;2;1.234;4", r"line 2: '1\.234' may be a decimal or"),
        ("x.csv", HEADER + "a.jpg;x;1;2;3;4\nTotal;;1;2;3;4", "line 3: the row for 'Total'"),
        ("x.csv", HEADER + "a.jpg;x;;;;", r"line 2: xmin must be a number"),
        ("x.csv", HEADER.replace(";", ",") + "a.jpg,x,1,5,2,30,40", "line 2: .* more cells"),
        ("x.csv", "file,width,height,xmin,ymin,ymax\na.jpg,9,9,1,2,3", "no column gives the right"),
        ("x.csv", (HEADER + "a.jpg;caf\xe9;1;2;3;4").encode("cp1252"), "line 2: .* UTF-8"),
        ("x.csv", (HEADER + "a.jpg;x;1;2;3;4").encode("utf-16"), "UTF-8"),
        ("x.json", json.dumps(BAD_BOX), r"x\.json, annotation 1: .* bbox .* nan"),
        ("x.json", json.dumps(coco_of())[:-30], r"x\.json, line 1, column \d+: .* JSON"),
        ("x.json", json.dumps({**coco_of(), "categories": []}), "category_id is 0, which"),
        ("a.json", '{"shapes": [{"label": "x", "points": [[1, 2]]}]}', "shape 1: .* two or more"),
        ("info.dat", "a.jpg 1 1 2 3 4\nb.jpg 2 1 2 3 4", r"line 2: 2 boxes need 8 numbers, not 4"),
        ("data.yaml", "names: [a, b\ntrain: .", r"data\.yaml, line 2: this is not valid YAML"),
        ("data.yaml", "names: [a]\ntrain: gone/images", "train pictures, 'gone/images', are not"),
    ],
)
def test_a_fault_is_named_with_its_place(folder, name, text, message):
    write(folder / name, text)
    with pytest.raises(LabelError, match=message):
        read_dataset(folder)


@pytest.mark.parametrize("writer", [making.voc, making.labelme])
def test_an_empty_label_file_does_not_pass_for_an_unlabelled_picture(folder, writer):
    file = write(writer(folder), "")
    with pytest.raises(LabelError, match=file.name):
        read_dataset(folder)


def test_a_yolo_class_without_a_name(folder):
    write(making.yolo(folder), "2 0.5 0.5 0.1 0.1")
    with pytest.raises(LabelError, match=r"a\.txt, line 1: there is no class 2.*classes\.txt"):
        read_dataset(folder)
