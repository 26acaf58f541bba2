"""Dalal and Triggs (2005): a linear SVM over HOG, refitted on its own false alarms."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from eyespot._fields import Positive
from eyespot.errors import InputError
from eyespot.features.hog import HogOptions
from eyespot.scanning.scorer import Scorer, Window
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.box_regression import UPRIGHT
from eyespot.training.request import TrainRequest
from eyespot.training.window_trainer import (
    USUAL_COST,
    Shape,
    WindowSettings,
    WindowTrainer,
    class_shapes,
    fit_filter,
)

_PERSON_WINDOW = 64, 128
_SMALLEST_PERSON = 45
_FILLED = 0.75
"""The share of a given window's height or width that the object takes."""


@dataclass(frozen=True)
class Settings(WindowSettings, HogOptions):
    """Those of `WindowSettings` and of `HogOptions`, and:

    Attributes:
        window: width and height in pixels, the margin included. By default it is 64x128 for
            objects shaped like people, and otherwise follows the objects' shape and size.
        cost: the SVM's C.
    """

    window: tuple[int, int] | None = None
    cost: Positive = USUAL_COST

    def __post_init__(self) -> None:
        super().__post_init__()
        cell = self.cell_size
        if any(side not in range(2 * cell, 41 * cell, cell) for side in self.window or ()):
            raise InputError(
                f"window must be two multiples of {cell}, from {2 * cell} to {40 * cell}, "
                f"not {self.window}."
            )


def choose_window(shape: Shape, cell: int, pixels: tuple[int, int] | None) -> Window:
    """The map's cells are centres of blocks, so a window of n cells covers n + 1 of the picture."""
    aspect, small, cropped = shape
    if pixels is None and 0.25 <= aspect < UPRIGHT and small > _SMALLEST_PERSON and not cropped:
        pixels = _PERSON_WINDOW
    if pixels is None:
        return shape.window(float(np.clip(small / cell, 5, 8)))
    columns, rows = (max(side // cell, 2) for side in pixels)
    height = _FILLED * min(rows, columns / aspect)
    return Window(rows - 1, columns - 1, max(height * aspect, 0.5), max(height, 0.5))


def train(request: TrainRequest, settings: Settings) -> WindowDetector:
    data, features = request.training_set(), settings.features
    windows = [choose_window(own, features.cell, settings.window) for own in class_shapes(data)]

    def learn(class_id: int, positives: np.ndarray, negatives: np.ndarray, _: bool) -> Scorer:
        return fit_filter(windows[class_id], positives, negatives, settings.cost)

    build = partial(WindowDetector, method="hog")
    return WindowTrainer(data, features, windows, settings, learn, build).train()
