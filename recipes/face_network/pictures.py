"""Labelled pictures, held in memory as pyramids from which any view is cut quickly."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

FACE = 1
ANIMAL = 2

# Whole WIDER FACE events, kept out of training.
VALIDATION_EVENTS = ("7--Cheering", "23--Shoppers", "36--Football", "54--Rescue", "56--Voter")

_OCTAVES = 4
_BORDER = (128, 128, 128)


class Picture:
    """A picture's boxes and pixels. Full size has luma alone, which halves the memory."""

    def __init__(self, path: Path, faces: np.ndarray, ignored: np.ndarray, animals: np.ndarray):
        self.faces = faces
        self.ignored = ignored
        self.animals = animals
        pixels = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2YCrCb)
        self.height, self.width = pixels.shape[:2]
        self._pyramid = [cv2.extractChannel(pixels, 0)]
        for _ in range(_OCTAVES):
            pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            self._pyramid.append(pixels)

    def warp(self, transform: np.ndarray, width: int, height: int) -> np.ndarray:
        """YCrCb pixels under a 2x3 similarity, in coordinates where pixels' corners are whole."""
        scale = np.hypot(*transform[0, :2])
        octave = int(min(max(0.35 - np.log2(scale), 0), _OCTAVES))
        pixels = self._warp_octave(max(octave, 1), transform, width, height)
        if octave == 0:
            pixels[..., 0] = self._warp_octave(0, transform, width, height)
        return pixels

    def _warp_octave(
        self, octave: int, transform: np.ndarray, width: int, height: int
    ) -> np.ndarray:
        matrix = transform * (2**octave, 2**octave, 1)
        matrix[:, 2] += (matrix[:, 0] + matrix[:, 1] - 1) / 2
        return cv2.warpAffine(self._pyramid[octave], matrix, (width, height), borderValue=_BORDER)


def is_validation(file_name: str) -> bool:
    return Path(file_name).parent.name in VALIDATION_EVENTS


def read_training_pictures(path: Path) -> Iterator[Picture]:
    """The pictures of a COCO file, less those of the validation events."""
    coco = json.loads(path.read_text())
    boxes = defaultdict(list)
    for row in coco["annotations"]:
        x, y, width, height = row["bbox"]
        key = row["image_id"], row["category_id"], row.get("iscrowd", 0)
        boxes[key].append((x, y, x + width, y + height))
    for image in coco["images"]:
        if not is_validation(image["file_name"]):
            faces, ignored, animals = (
                np.array(boxes[image["id"], category, crowd], float).reshape(-1, 4)
                for category, crowd in ((FACE, 0), (FACE, 1), (ANIMAL, 0))
            )
            yield Picture(path.parent / image["file_name"], faces, ignored, animals)
