"""Model-label the faces in PASCAL VOC and other sets with YuNet, and write them in COCO form.

A face is kept when YuNet is sure of it in two views and the set has a person there. Other
detections, and the likely heads of people without a face, become regions to ignore. Animals are
listed too, since their faces make hard negatives.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import eyespot

from .boxes import covered, overlap
from .pictures import ANIMAL, FACE

# Class numbers in the YOLO labels. The animals are horse, cat, dog, bird, sheep and cow.
_PERSON_CLASS = 3
_ANIMAL_CLASSES = (2, 5, 6, 11, 17, 18)

_UNSURE_SCORE = 0.4
_SURE_SCORE = 0.75
_SECOND_VIEW_SCALE = 1.5
_HEAD_FRACTION = 0.4


def read_objects(path: Path, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """The boxes of the people and of the animals in one YOLO label file."""
    rows = np.array(path.read_text().split(), float).reshape(-1, 5)
    centres, halves = rows[:, 1:3] * (width, height), rows[:, 3:] * (width, height) / 2
    boxes = np.hstack([centres - halves, centres + halves])
    return boxes[rows[:, 0] == _PERSON_CLASS], boxes[np.isin(rows[:, 0], _ANIMAL_CLASSES)]


def run_yunet(yunet: cv2.FaceDetectorYN, image: np.ndarray) -> np.ndarray:
    """Rows of left, top, right, bottom and score."""
    yunet.setInputSize(image.shape[1::-1])
    _, rows = yunet.detect(image)
    if rows is None:
        return np.zeros((0, 5))
    return np.column_stack([rows[:, :2], rows[:, :2] + rows[:, 2:4], rows[:, -1]])


def detect_twice(yunet: cv2.FaceDetectorYN, image: np.ndarray) -> np.ndarray:
    """Average the detections in the picture and in an enlarged mirror image of it.

    A detection in one view alone keeps half its score.
    """
    first = run_yunet(yunet, image)
    enlarged = cv2.resize(cv2.flip(image, 1), None, fx=_SECOND_VIEW_SCALE, fy=_SECOND_VIEW_SCALE)
    second = run_yunet(yunet, enlarged)
    second[:, :4] /= _SECOND_VIEW_SCALE
    second[:, [0, 2]] = image.shape[1] - second[:, [2, 0]]
    in_first, in_second = np.nonzero(overlap(first, second) > 0.5)
    alone = np.vstack([np.delete(first, in_first, 0), np.delete(second, in_second, 0)])
    alone[:, 4] /= 2
    return np.vstack([(first[in_first] + second[in_second]) / 2, alone])


def likely_heads(people: np.ndarray) -> np.ndarray:
    """The top of each tall box, and the whole of any other: a portrait or someone lying down."""
    heads = people.copy()
    widths, heights = (people[:, 2:] - people[:, :2]).T
    tall = heights > 1.4 * widths
    heads[tall, 3] = (people[:, 1] + _HEAD_FRACTION * heights)[tall]
    return heads


def label(
    yunet: cv2.FaceDetectorYN, image: np.ndarray, people: np.ndarray, animals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The faces and the regions to ignore in one picture."""
    found = detect_twice(yunet, image) if len(people) else run_yunet(yunet, image)
    boxes, scores = found[:, :4], found[:, 4]
    on_person = (covered(boxes, people) > 0.6).any(1)
    on_animal = (covered(boxes, animals) > 0.6).any(1)
    heads = likely_heads(people)
    on_head = (covered(boxes, heads) > 0.5).any(1)
    sure = on_person & (scores >= _SURE_SCORE) & (on_head | ~on_animal)
    unsure = ~sure & (on_person | ~on_animal)
    has_face = (covered(boxes[sure], heads) > 0.5).any(0)
    return boxes[sure], np.vstack([boxes[unsure], heads[~has_face]])


def voc_pictures(folder: Path, test: Path) -> Iterator[tuple[Path, np.ndarray, np.ndarray]]:
    """Each picture's path, people and animals, less the pictures of the COCO file `test`."""
    excluded = {Path(row["file_name"]).name for row in json.loads(test.read_text())["images"]}
    for path in sorted(folder.glob("images/*.jpg")):
        if path.name not in excluded:
            size = Image.open(path).size
            yield path, *read_objects(folder / "labels" / f"{path.stem}.txt", *size)


def pictures_of_people(labels: Path) -> Iterator[tuple[Path, np.ndarray, np.ndarray]]:
    """The same for a set whose boxes all hold a person or a head."""
    for sample in eyespot.read_dataset(labels):
        yield sample.path, sample.labels.xyxy, np.zeros((0, 4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voc", type=Path, help="a folder with images/ and labels/")
    parser.add_argument("people", type=Path, nargs="*", help="further sets, of people or heads")
    parser.add_argument("--yunet", type=Path, required=True, help="YuNet's ONNX file")
    parser.add_argument("--exclude", type=Path, required=True, help="VOC's test pictures, in COCO")
    parser.add_argument("--output", type=Path, required=True, help="the COCO file to write")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    yunet = cv2.FaceDetectorYN.create(str(args.yunet), "", (320, 320), _UNSURE_SCORE)
    sets = voc_pictures(args.voc, args.exclude), *map(pictures_of_people, args.people)
    images, annotations = [], []
    for image_id, (path, people, animals) in enumerate(chain(*sets)):
        image = cv2.imread(str(path))
        height, width = image.shape[:2]
        faces, ignored = label(yunet, image, people, animals)
        file_name = str(path.resolve())
        images.append({"id": image_id, "file_name": file_name, "width": width, "height": height})
        for boxes, category, crowd in ((faces, FACE, 0), (ignored, FACE, 1), (animals, ANIMAL, 0)):
            for left, top, right, bottom in boxes.tolist():
                annotations.append(
                    {
                        "id": len(annotations),
                        "image_id": image_id,
                        "category_id": category,
                        "bbox": [round(x, 1) for x in (left, top, right - left, bottom - top)],
                        "iscrowd": crowd,
                    }
                )
    categories = [{"id": FACE, "name": "face"}, {"id": ANIMAL, "name": "animal"}]
    coco = {"images": images, "annotations": annotations, "categories": categories}
    args.output.write_text(json.dumps(coco))


if __name__ == "__main__":
    main()
