"""Dalal and Triggs (2005): a linear SVM over HOG, refitted on its own false alarms.

People get the paper's geometry. Other objects are often smaller, so they get small cells in place
of an enlarged picture. A second SVM then judges the colours of the template's candidates.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from eyespot._fields import Positive
from eyespot.errors import InputError
from eyespot.features.hog import CellSize, HogOptions
from eyespot.methods.hog.colour_training import with_colours
from eyespot.scanning.scorer import Scorer, Window
from eyespot.scanning.sizes import SizeRange
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.box_regression import UPRIGHT
from eyespot.training.holdout import train_calibrated
from eyespot.training.request import TrainRequest
from eyespot.training.training_set import TrainingSet
from eyespot.training.window_trainer import (
    USUAL_COST,
    WindowSettings,
    WindowTrainer,
    fit_filter,
)
from eyespot.training.windows import SMALL_PERCENTILE, Shape, class_shapes

# Dalal and Triggs's geometry.
_PAPER_WINDOW = 64, 128
_PAPER_CELL = 8
_FILLED = 0.75
"""The share of a given window's height or width that the object takes."""
_PAPER_LEVELS = 8
"""Per octave. Tuned on held-out training pictures of INRIA."""
_SMALLEST_PERSON = 45
"""People under this size would fill the paper's window only when enlarged by more than a third."""

# The geometry for other objects, tuned on held-out parts of the user tasks' training splits.
_SMALL_CELL = 4
_LEVELS = 4
_OBJECT_CELLS = 5, 6
"""The least and the most that an object's size takes."""
_CROP_CELLS = 5, 8
"""The same for objects that come as tight crops."""
_NATIVE_SHARE = 0.6
"""Of the small objects' size, that which fills the window without any scaling."""
_SMALLEST_SHARE = 0.75
"""Of the small objects' size, the least that is searched by default."""


@dataclass(frozen=True)
class Settings(WindowSettings, HogOptions):
    """Those of `WindowSettings` and of `HogOptions`, and:

    Attributes:
        cell_size: by default 8 for people, for tight crops and with a `window`, and otherwise 4.
        window: width and height in pixels, the margin included. By default it is 64x128 for
            objects shaped like people, and otherwise follows the objects' shape and size.
        cost: the SVM's C.
        rescore: whether a second SVM judges each candidate's colours. By default it does, unless
            the objects are shaped like people, whose clothes may have any colour.
    """

    cell_size: CellSize | None = None  # type: ignore[assignment]
    window: tuple[int, int] | None = None
    cost: Positive = USUAL_COST
    rescore: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        cell = self.cell_size or _PAPER_CELL
        if any(side not in range(2 * cell, 41 * cell, cell) for side in self.window or ()):
            raise InputError(
                f"window must be two multiples of {cell}, from {2 * cell} to {40 * cell}, "
                f"not {self.window}."
            )


def _is_person(shape: Shape) -> bool:
    return 0.25 <= shape.aspect < UPRIGHT and shape.small > _SMALLEST_PERSON and not shape.cropped


def choose_window(shape: Shape, cell: int, pixels: tuple[int, int] | None) -> Window:
    """The map's cells are centres of blocks, so a window of n cells covers n + 1 of the picture."""
    if pixels is None and shape.cropped:
        return shape.window(shape.cells(cell, _CROP_CELLS))
    if pixels is None:
        return shape.window(shape.cells(cell / _NATIVE_SHARE, _OBJECT_CELLS))
    columns, rows = (max(side // cell, 2) for side in pixels)
    height = _FILLED * min(rows, columns / shape.aspect)
    return Window(rows - 1, columns - 1, max(height * shape.aspect, 0.5), max(height, 0.5))


def _narrow_sizes(data: TrainingSet, class_id: int) -> SizeRange:
    """The data's range, without the smallest sizes, which take most of a scan's time."""
    sizes, own = data.size_range(class_id), data.objects.class_id == class_id
    areas = [np.prod(picture.sample.size) for picture in data]
    roots = np.sqrt(areas).repeat([len(picture.objects) for picture in data])
    smallest, share = (
        _SMALLEST_SHARE * float(np.percentile(each[own], SMALL_PERCENTILE))
        for each in (data.objects.size, data.objects.size / roots)
    )
    return replace(sizes, smallest=smallest, smallest_share=share)


def train(request: TrainRequest, settings: Settings) -> WindowDetector:
    data = request.training_set()
    shapes = class_shapes(data)
    people = all(map(_is_person, shapes))
    as_in_paper = people or settings.window is not None
    rescore = not people if settings.rescore is None else settings.rescore
    # Tight crops fill the window, and say nothing of the sizes to search.
    coarse = as_in_paper or all(shape.cropped for shape in shapes)
    cell = settings.cell_size or (_PAPER_CELL if coarse else _SMALL_CELL)
    features = replace(settings, cell_size=cell).features
    pixels = settings.window or (_PAPER_WINDOW if as_in_paper else None)
    windows = [choose_window(shape, cell, pixels) for shape in shapes]

    def learn(class_id: int, positives: np.ndarray, negatives: np.ndarray, _: bool) -> Scorer:
        return fit_filter(windows[class_id], positives, negatives, settings.cost)

    levels = _PAPER_LEVELS if coarse else _LEVELS
    build = partial(WindowDetector, method="hog", levels_per_octave=levels)
    ranges = None if coarse else [_narrow_sizes(data, n) for n in range(len(shapes))]
    trainer = WindowTrainer(data, features, windows, settings, learn, build, ranges=ranges)

    def fit(part: TrainingSet, earlier: WindowDetector | None) -> WindowDetector:
        detector = trainer.fit(part, earlier)
        return with_colours(detector, part, trainer.mirrored, trainer.rng) if rescore else detector

    return train_calibrated(data, fit)
