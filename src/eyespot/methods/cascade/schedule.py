"""The window, the sizes, and how much to learn: what the settings leave to the data."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eyespot.methods.cascade.settings import Settings
from eyespot.ops.boxes import sides
from eyespot.scanning.scorer import Window
from eyespot.scanning.sizes import SizeRange
from eyespot.training.windows import Shape

# Unless they say otherwise, these were chosen on held-back parts of the training splits of the
# user tasks and of INRIA.
_ORDINARY_OBJECTS = 120
_LARGEST_SCALE = 16
_SMALLEST_SIZE = 14
_USUAL_SIZE = 24
"""That of the paper's faces."""
_LARGEST_SIZE = 36
_KEPT_SIZES = 6, 40
_SIDES = 6, 96
_ROOM = 0.75
"""A window grows past the usual size only while it is this share of the small objects."""
_MARGIN = 1 / 6
"""Of the root of the object's area."""
_NARROWING = 1.4
"""Of the sizes that other methods search, at either end: most false alarms had odd sizes."""
_FIRST_TREES = 4


@dataclass(frozen=True)
class Schedule:
    """The windows of each kind that a stage learns from, and the least `trees` in the last.

    `scanned` bounds the windows that are searched for one stage's false alarms, and `texture` is
    the strength of `with_texture`.
    """

    examples: int
    negatives: int
    trees: int
    scanned: float
    texture: float
    max_stages: int
    max_trees: int

    @classmethod
    def for_objects(cls, count: int, settings: Settings) -> Self:
        scale = min(max(count / _ORDINARY_OBJECTS, 1), _LARGEST_SCALE)
        return cls(
            examples=settings.examples or round(2500 * scale**0.4),
            negatives=settings.hard_negatives or round(4000 * scale**0.4),
            trees=settings.trees or round(384 * scale**0.5),
            scanned=1.2e7 * scale**0.7,
            texture=0.5 / scale,
            max_stages=settings.max_stages,
            max_trees=settings.max_trees,
        )

    def new_trees(self, size: int) -> int:
        """The fewest that a stage adds to one of this size: it doubles until it has its `trees`."""
        doubling = max(min(size, self.trees - size), size // 4, min(_FIRST_TREES, self.trees))
        return min(doubling, self.max_trees)

    def stages_left(self, number: int, size: int) -> int:
        """From the stage of this number and size on."""
        left = 1
        while size < self.trees and number + left <= self.max_stages:
            left, size = left + 1, size + self.new_trees(size)
        return left


def choose_window(boxes: np.ndarray, settings: Settings, *, surrounded: bool) -> Window:
    """For these objects, in their usual shape. Small ones that are all alike keep their size.

    Only objects that are `surrounded` by their pictures can teach a margin.
    """
    if settings.window:
        rim, (columns, rows) = 2 * (settings.margin or 0), settings.window
        return Window(rows, columns, columns - rim, rows - rim)
    shape = Shape.of(boxes)
    size = shape.small
    if np.ptp(sides(boxes), axis=0).any() or not _KEPT_SIZES[0] <= size <= _KEPT_SIZES[1]:
        size = min(max(min(size, _USUAL_SIZE), _ROOM * size, _SMALLEST_SIZE), _LARGEST_SIZE)
    width, height = shape.whole_sides(size, _SIDES)
    margin = settings.margin
    if margin is None:
        margin = round(_MARGIN * math.sqrt(width * height)) if surrounded else 0
    return Window(height + 2 * margin, width + 2 * margin, width, height)


def choose_sizes(usual: SizeRange, sizes: np.ndarray, window: Window) -> SizeRange:
    """For objects of these sizes. Below the window, a scan must enlarge the picture."""
    return replace(
        usual,
        smallest=usual.smallest * _NARROWING,
        largest=usual.largest / _NARROWING,
        smallest_share=usual.smallest_share * _NARROWING,
        largest_share=usual.largest_share / _NARROWING,
        floor=float(np.clip(0.9 * np.quantile(sizes, 0.05), window.size / 2, window.size)),
    )
