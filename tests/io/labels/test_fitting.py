"""Labels that were drawn on another view of the picture end on the same object."""

import json

import numpy as np
import pytest
from PIL import Image
from support.label_files import boxes_in, coco_of, picture, voc_of, write

from eyespot import EyespotWarning, read_dataset

pytestmark = pytest.mark.filterwarnings("error")
BOX = [10, 20, 50, 80]


def marked(path, orientation):
    """Stored as 200x100, with `BOX` white."""
    exif, image = Image.Exif(), Image.new("L", (200, 100))
    exif[0x0112] = orientation
    image.paste(255, BOX)
    image.save(path, exif=exif)


def white_box(sample):
    ys, xs = np.nonzero(sample.image[..., 0] > 128)
    return [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]


def test_labels_drawn_without_exif_rotation_are_turned(tmp_path):
    for orientation in range(1, 9):
        marked(tmp_path / f"{orientation}.png", orientation)
    document = coco_of({f"{orientation}.png": [("x", BOX)] for orientation in range(1, 9)})
    for row in document["annotations"]:
        row["keypoints"] = [11.5, 21.5, 2, 0, 0, 0]
    with pytest.warns(EyespotWarning, match="Turned the labels of 7 pictures"):
        dataset = read_dataset(write(tmp_path / "x.json", json.dumps(document)))
    assert len(dataset) == 8
    for sample in dataset:
        assert sample.labels.xyxy[0].tolist() == white_box(sample)
        (x, y, _), absent = sample.labels.keypoints[0]
        assert sample.image[int(y), int(x), 0] == 255
        assert not absent.any()


def test_labels_drawn_upright_stay(tmp_path):
    marked(tmp_path / "a.png", 6), marked(tmp_path / "b.png", 3)
    write(tmp_path / "a.xml", voc_of("a.png", [("x", [20, 10, 80, 50])], (100, 200)))
    write(tmp_path / "b.xml", voc_of("b.png", [("x", [150, 20, 190, 80])]))
    assert [
        sample.labels.xyxy[0].tolist() == white_box(sample) for sample in read_dataset(tmp_path)
    ] == [True] * 2


def test_labels_follow_a_picture_that_was_shrunk(tmp_path):
    picture(tmp_path / "a.jpg", (100, 50)), write(tmp_path / "a.xml", voc_of("a.jpg", [("x", BOX)]))
    with pytest.warns(EyespotWarning, match="Scaled"):
        assert boxes_in(tmp_path) == {"a.jpg": [("x", [5, 10, 25, 40])]}


@pytest.mark.parametrize("size", [(100, 200), (150, 100)])
def test_a_picture_that_was_turned_or_cropped_since_is_left_out(folder, size):
    picture(folder / "a.jpg", size)
    for name in "ab":
        write(folder / f"{name}.xml", voc_of(f"{name}.jpg", [("x", BOX)]))
    with pytest.warns(EyespotWarning, match=f"for a picture of 200x100, but .* is {size[0]}x"):
        assert list(boxes_in(folder)) == ["b.jpg"]


def test_width_and_height_written_in_each_others_place(folder):
    boxes = {"a.jpg": [("x", BOX)], "b.jpg": [("x", [150, 10, 190, 50])]}
    assert boxes_in(write(folder / "x.json", json.dumps(coco_of(boxes, (100, 200))))) == boxes
