"""A window has one shape, and few places and sizes. A ridge regression moves its box's edges."""

from dataclasses import dataclass

import numpy as np

from eyespot._native.threads import serial_libraries
from eyespot.dense.closer_look import describe, worth_a_look
from eyespot.detections import Detections
from eyespot.features.base import Features
from eyespot.features.hog import Hog
from eyespot.ops.boxes import areas, around, centres, offset_by, offsets_to, sides
from eyespot.ops.octaves import Octaves
from eyespot.scanning.jitter import copies_of
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Refiner
from eyespot.scanning.scorer import Window
from eyespot.scanning.training_set import Picture, TrainingSet
from eyespot.storage import require, require_array

UPRIGHT = 0.5
"""Objects narrower than this, such as people, vary less in height than in area."""
_HOG = Hog(cell_size=4)
_CELLS = 6
_EXAMPLES, _FEWEST = 1500, 5
_CROP = 0.8
"""An object that fills this share of its picture has no surroundings."""
_SHIFT, _SCALE = 0.07, 0.11
"""Deviations of a scan's boxes: of the centre over the sides, and of the log size."""
_RIDGE = 8.0
_LONGEST_MOVE = 0.35
_WEAK = 16
"""How many candidates with a negative score are fitted, per 640x480 pixels."""


def _regions(window: Window, boxes: np.ndarray) -> np.ndarray:
    span = window.columns / window.width, window.rows / window.height
    return around(centres(boxes), sides(boxes) * span)


@dataclass(frozen=True, eq=False)
class BoxFit(Refiner, kind="box-fit"):
    """Each row of `weights` gives one of the `offsets_to` an object, and ends with a bias."""

    class_id: int
    features: Hog
    window: Window
    weights: np.ndarray

    def __post_init__(self) -> None:
        parts = isinstance(self.features, Hog) and isinstance(self.window, Window)
        require(parts, "a part is missing")
        length = self.features.channels * self.window.rows * self.window.columns
        require_array(self.weights, "the box's regression", np.float32, (4, length + 1))

    def refine(self, pyramid: Pyramid, found: Detections) -> Detections:
        own = np.flatnonzero(found.class_id == self.class_id)
        if not len(own):
            return found
        own = own[worth_a_look(pyramid, found.confidence[own], 0, _WEAK)]
        boxes = found.xyxy.astype(float)
        regions = _regions(self.window, boxes[own])
        rows = describe(self.features, self.window, pyramid.source.octaves, regions)
        offsets = np.einsum("nv,ev->ne", rows, self.weights[:, :-1]) + self.weights[:, -1]
        boxes[own] = offset_by(boxes[own], offsets.clip(-_LONGEST_MOVE, _LONGEST_MOVE))
        return found.replace(xyxy=boxes)


def surrounded(picture: Picture, class_id: int) -> np.ndarray:
    """The boxes of a class's objects, unless the picture is a tight crop of one."""
    boxes = picture.objects.xyxy[picture.objects.class_id == class_id].astype(float)
    return boxes[areas(boxes) * picture.factor**2 < _CROP * np.prod(picture.sample.size)]


def _ridge(rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import Ridge

    with serial_libraries():
        fit = Ridge(_RIDGE * (rows.var(0).sum() or 1), solver="cholesky").fit(rows, targets)
    return np.c_[fit.coef_, fit.intercept_].astype(np.float32, order="C")


def fit_boxes(
    data: TrainingSet,
    features: Features,
    scanned: Window,
    class_id: int,
    mirror: bool,
    rng: np.random.Generator,
) -> BoxFit | None:
    """Learn from boxes of the scanned window's shape that miss the objects as a scan would.

    Tight crops teach nothing: their own edges would give the answer away.
    """
    aspect = scanned.width / scanned.height
    window = Window.fitting(aspect, _CELLS)

    def work(picture: Picture, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
        objects = surrounded(picture, class_id)
        truth = objects[copies_of(len(objects), copies, rng)[0]]
        if not len(truth):
            return []
        draws = rng.normal(size=(len(truth), 3))
        steps = scanned.steps(truth, by_height=aspect < UPRIGHT) * np.exp(_SCALE * draws[:, 2:])
        extents = steps * (scanned.width, scanned.height)
        boxes = around(centres(truth) + _SHIFT * draws[:, :2] * extents, extents)
        mirrored = mirror & (rng.random(len(truth)) < 0.5)
        for each in (boxes, truth):  # With left and right swapped, a box is read backwards.
            each[mirrored] = each[mirrored][:, [2, 1, 0, 3]]
        octaves = Octaves(picture.planes(features))
        return [
            (describe(_HOG, window, octaves, _regions(window, boxes)), offsets_to(boxes, truth))
        ]

    data = data.where(lambda picture: len(surrounded(picture, class_id)))
    count = sum(len(surrounded(picture, class_id)) for picture in data)
    if count < _FEWEST:
        return None
    copies = _EXAMPLES / count
    batches = [batch for found in data.each(work, rng) for batch in found]
    return BoxFit(class_id, _HOG, window, _ridge(*map(np.concatenate, zip(*batches, strict=True))))
