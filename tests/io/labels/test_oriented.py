"""Turned boxes of every format reach `corners` and `angle`, and other polygons do not."""

import json

import numpy as np
import pytest
from support.label_files import SIZE, coco_of, label_studio_task, picture, turned_corners, write

from eyespot import Detections, EyespotWarning, Sample, read_dataset
from eyespot.io.datasets import as_samples
from eyespot.io.labels.coco_writer import write_coco
from eyespot.ops.boxes import bounds_of
from eyespot.ops.turned import turned_iou
from eyespot.training.usable_labels import usable_labels

pytestmark = pytest.mark.filterwarnings("error")
TURNED = turned_corners(100, 50, 80, 20, 30)
UPRIGHT = [[60, 30], [90, 30], [90, 70], [60, 70]]
TRIANGLE = [[10, 10], [50, 20], [20, 60]]


def yolo(folder, outlines=(TURNED,)):
    rows = [" ".join(map(str, [0, *np.divide(each, SIZE).ravel()])) for each in outlines]
    write(folder / "a.txt", "\n".join(rows))
    write(folder / "b.txt", "0 0.375 0.5 0.15 0.4")


def coco(folder, **first):
    document = coco_of({"a.jpg": [("x", [60, 40, 140, 60])], "b.jpg": [("x", [60, 30, 90, 70])]})
    document["annotations"][0].update(first or {"attributes": {"rotation": 30}})
    write(folder / "x.json", json.dumps(document))


def coco_polygon(folder):
    coco(folder, bbox=[], segmentation=[TURNED[[0, 1, 2, 3, 0]].ravel().tolist()])


def cvat(folder):
    text = """<annotations>
    <image name="a.jpg"><box label="x" xtl="60" ytl="40" xbr="140" ybr="60" rotation="30"/></image>
    <image name="b.jpg"><box label="x" xtl="60" ytl="30" xbr="90" ybr="70"/></image>
    </annotations>"""
    write(folder / "annotations.xml", text)


def labelme(folder, kind="rotation"):
    for name, own, points in (("a", kind, TURNED.tolist()), ("b", "rectangle", UPRIGHT)):
        shape = {"label": "x", "shape_type": own, "points": points}
        write(folder / f"{name}.json", json.dumps({"shapes": [shape]}))


def labelme_polygon(folder):
    labelme(folder, "polygon")


def label_studio(folder):
    turned = {"x": TURNED[0, 0] / 2, "y": TURNED[0, 1], "width": 40, "height": 20, "rotation": 30}
    upright = {"x": 30, "y": 30, "width": 15, "height": 40}
    tasks = [label_studio_task("a.jpg", [turned]), label_studio_task("b.jpg", [upright])]
    write(folder / "x.json", json.dumps(tasks))


def rolabelimg(folder):
    shape = "<cx>{}</cx><cy>{}</cy><w>{}</w><h>{}</h><angle>{}</angle>"
    for name, box in (("a", (100, 50, 80, 20, np.pi / 6)), ("b", (75, 50, 30, 40, 0))):
        text = f"<object><name>x</name><robndbox>{shape.format(*box)}</robndbox></object>"
        write(folder / f"{name}.xml", f"<annotation>{text}</annotation>")


@pytest.mark.parametrize(
    "writer", [yolo, coco, coco_polygon, cvat, labelme, labelme_polygon, label_studio, rolabelimg]
)
def test_turned_boxes_are_read_and_written_back(folder, writer):
    writer(folder)
    dataset = read_dataset(folder)
    turned, upright = (sample.labels for sample in dataset)
    np.testing.assert_allclose(turned.corners, [TURNED], atol=0.01)
    np.testing.assert_allclose(turned.xyxy, bounds_of(TURNED[None]), atol=0.01)
    assert turned.angle == pytest.approx([30], abs=0.01)
    assert (upright.corners.tolist(), upright.angle.tolist()) == ([UPRIGHT], [0])
    write_coco(folder.parent / "copy.json", dataset)
    for ours, copy in zip(dataset, read_dataset(folder.parent / "copy.json"), strict=True):
        np.testing.assert_array_equal(copy.labels.corners, ours.labels.corners)
        np.testing.assert_array_equal(copy.labels.angle, ours.labels.angle)


@pytest.mark.parametrize(
    "outlines",
    [[UPRIGHT], [TURNED, TRIANGLE, np.add(TRIANGLE, 9)], [[[9, 9], [90, 20], [70, 60], [20, 40]]]],
)
def test_sets_without_turned_boxes_have_no_corners(folder, outlines):
    yolo(folder, outlines)
    assert [sample.labels.corners for sample in read_dataset(folder)] == [None, None]


def test_a_stated_box_stays_and_corners_run_clockwise(folder):
    coco(folder, segmentation=[TURNED[[1, 0, 3, 2]].ravel().tolist()])
    labels = read_dataset(folder)[0].labels
    assert labels.xyxy.tolist() == [[60, 40, 140, 60]]
    np.testing.assert_allclose(labels.corners, [TURNED], atol=0.01)


def test_boxes_that_cross_each_other_or_the_edge_stay_whole(folder):
    outlines = [TURNED, turned_corners(100, 50, 80, 20, -30), TURNED - [70, 0]]
    yolo(folder, outlines)
    sample = read_dataset(folder)[0]
    np.testing.assert_allclose(sample.labels.corners, outlines, atol=0.01)
    assert sample.labels.xyxy[2, 0] == 0
    assert not usable_labels([sample], [sample.labels], ["0"])[0][0].ignore.any()


def test_a_stretched_box_becomes_a_rectangle_again(folder):
    yolo(folder, [TURNED * [1, 0.6]])
    a, b, c, d = corners = read_dataset(folder)[0].labels.corners[0]
    assert np.hypot(*(c - a)) == pytest.approx(np.hypot(*(d - b)), abs=0.01)
    assert turned_iou(corners[None], TURNED[None] * [1, 0.6]) > 0.85


@pytest.mark.parametrize(("orientation", "axis"), [(6, 120), (5, 60)])
def test_corners_follow_the_exif_rotation(folder, orientation, axis):
    picture(folder / "a.jpg", orientation=orientation), coco(folder)
    with pytest.warns(EyespotWarning, match="Turned the labels"):
        labels = read_dataset(folder)[0].labels
    wanted = turned_corners(50, 100, 80, 20, axis)
    assert turned_iou(labels.corners, wanted[None]) == pytest.approx(1, abs=0.001)
    assert labels.angle % 180 == pytest.approx([axis], abs=0.01)


def test_upright_samples_beside_an_oriented_set_get_corners(folder):
    yolo(folder)
    joined = as_samples([folder, Sample(folder / "b.jpg", Detections([60, 30, 90, 70]))])
    assert joined[-1].labels.corners.tolist() == [UPRIGHT]
