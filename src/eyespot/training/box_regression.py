"""Training the box regressor on boxes that miss their objects as a scan would."""

import numpy as np

from eyespot._native.threads import serial_libraries
from eyespot.features.base import Features
from eyespot.features.hog import Hog
from eyespot.ops.boxes import areas, around, centres, offsets_to
from eyespot.ops.octaves import Octaves
from eyespot.scanning.box_regressor import BoxRegressor, box_regions
from eyespot.scanning.hog_crops import describe
from eyespot.scanning.scorer import Window
from eyespot.training.augment import copies_of
from eyespot.training.near_misses import Misses
from eyespot.training.training_set import TrainingImage, TrainingSet

UPRIGHT = 0.5
"""Objects narrower than this, such as people, vary less in height than in area."""
_HOG = Hog(cell_size=4)
_CELLS = 6
"""The size of an object in the crop that the regression sees."""
_EXAMPLES = 1500
_FEWEST_OBJECTS = 5
_CROP = 0.8
"""An object that fills this share of its picture has no surroundings."""
_MISSES = Misses(shift=0.07, scale=0.11)
_RIDGE = 8.0
"""The penalty, over the features' total variance."""


def surrounded(picture: TrainingImage, class_id: int) -> np.ndarray:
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
) -> BoxRegressor | None:
    """Learn from boxes of the scanned window's shape that miss the objects as a scan would.

    Tight crops teach nothing: their own edges would give the answer away.
    """
    aspect = scanned.width / scanned.height
    window = Window.fitting(aspect, _CELLS)

    def work(
        picture: TrainingImage, rng: np.random.Generator
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        objects = surrounded(picture, class_id)
        truth = objects[copies_of(len(objects), copies, rng)[0]]
        if not len(truth):
            return []
        steps = scanned.steps(truth, by_height=aspect < UPRIGHT)
        boxes = _MISSES.around(around(centres(truth), steps * (scanned.width, scanned.height)), rng)
        mirrored = mirror & (rng.random(len(truth)) < 0.5)
        for each in (boxes, truth):  # With left and right swapped, a box is read backwards.
            each[mirrored] = each[mirrored][:, [2, 1, 0, 3]]
        octaves = Octaves(picture.planes(features))
        return [
            (describe(_HOG, window, octaves, box_regions(window, boxes)), offsets_to(boxes, truth))
        ]

    data = data.where(lambda picture: len(surrounded(picture, class_id)))
    count = sum(len(surrounded(picture, class_id)) for picture in data)
    if count < _FEWEST_OBJECTS:
        return None
    copies = _EXAMPLES / count
    batches = [batch for found in data.each(work, rng) for batch in found]
    return BoxRegressor(
        class_id, _HOG, window, _ridge(*map(np.concatenate, zip(*batches, strict=True)))
    )
