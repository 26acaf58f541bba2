"""What the labels say of the windows to scan with, and of how closely objects stand."""

import math
from typing import NamedTuple, Self

import numpy as np

from eyespot.ops.boxes import areas, paired_intersections, paired_iou, sides
from eyespot.ops.overlaps import overlapping_pairs, row_maxima
from eyespot.scanning.refine import Suppression
from eyespot.scanning.scorer import Window
from eyespot.training.box_regression import surrounded
from eyespot.training.training_set import TrainingSet

# Chosen by two-fold cross-validation on the user tasks' training splits.
_SPREAD = 1.0
"""The range of log aspects that one window covers."""
_MOST_WINDOWS = 3
_SHARED = 0.15
"""An object also teaches a window that is only this much farther from its log aspect."""
_LONGEST = 12
"""The most that one side of a window is of the other."""
_THINNEST_CELLS = 4
SMALL_PERCENTILE = 10


class Shape(NamedTuple):
    """What some objects are like. A method gives it the range of sizes that suit its windows.

    Attributes:
        aspect: the median width over height.
        small: the size that a tenth of them are under.
        cropped: most come as tight crops.
    """

    aspect: float
    small: float
    cropped: bool = False

    @classmethod
    def of(cls, boxes: np.ndarray, percentile: float = SMALL_PERCENTILE) -> Self:
        aspect = np.median(np.divide(*sides(boxes).T))
        return cls(float(aspect), float(np.percentile(np.sqrt(areas(boxes)), percentile)))

    def cells(self, pixels: float, limits: tuple[float, float]) -> float:
        """The small objects' size in cells of so many pixels, within the limits."""
        return float(np.clip(self.small / pixels, *limits))

    def whole_sides(self, size: float, limits: tuple[int, int]) -> tuple[int, int]:
        """The rounded width and height of an object of that size, each within the limits."""
        width, height = np.rint(size * self.aspect ** np.array([0.5, -0.5])).clip(*limits)
        return int(width), int(height)

    def window(self, size: float, margin: float = 1) -> Window:
        """For objects of `size` cells. Of crops it keeps inside, or it would learn their edges."""
        if self.cropped:
            bare = Window.fitting(self.aspect, size, 0)
            margin = -0.5 if min(bare.width, bare.height) >= 2 else 0
        return Window.fitting(self.aspect, size, margin)


def class_shapes(data: TrainingSet) -> list[Shape]:
    def shape(n: int) -> Shape:
        boxes = data.objects.xyxy[data.objects.class_id == n]
        aspect, small, _ = Shape.of(boxes)
        whole = sum(len(surrounded(picture, n)) for picture in data)
        return Shape(min(max(aspect, 1 / _LONGEST), _LONGEST), small, 2 * whole < len(boxes))

    return list(map(shape, range(len(data.class_names))))


def log_aspects(boxes: np.ndarray) -> np.ndarray:
    return np.log(sides(boxes)[:, 0] / sides(boxes)[:, 1])


def choose_windows(data: TrainingSet, size: float, *, turning: bool = False) -> list[Window]:
    """Windows of evenly spaced shapes, which cover nearly all objects of every class."""
    objects = data.objects
    aspects = log_aspects(objects.xyxy).clip(-math.log(_LONGEST), math.log(_LONGEST))
    own = (aspects[objects.class_id == number] for number in set(objects.class_id.tolist()))
    ends = np.array([np.percentile(each, [5, 95]) for each in own])
    low, high = ends.min(), ends.max()
    if turning:
        low, high, aspects = min(low, -high), max(high, -low), np.append(aspects, -aspects)
    count = min(max(math.ceil((high - low) / _SPREAD), 1), _MOST_WINDOWS)
    middles = low + (high - low) * (np.arange(count) + 0.5) / count
    if count == 1:
        middles = np.median(aspects, keepdims=True)
    middles = middles[np.unique(np.abs(aspects[:, None] - middles).argmin(1))]
    return [
        Window.fitting(math.exp(middle), max(size, _THINNEST_CELLS * math.exp(abs(middle) / 2)))
        for middle in middles
    ]


def suits(windows: list[Window], boxes: np.ndarray) -> np.ndarray:
    """(windows, N) whether each box is a positive for each window: the nearest, or nearly."""
    shapes = np.log([[window.width / window.height] for window in windows])
    apart = np.abs(log_aspects(boxes) - shapes)
    return apart <= apart.min(0) + _SHARED


def choose_suppression(data: TrainingSet, *, across_classes: bool = True) -> Suppression:
    """Limits loose enough to keep nearly all objects that overlap, or lie within, another."""
    overlaps, insides = [np.zeros(0)], [np.zeros(0)]
    for picture in data.where(lambda picture: len(picture.objects)):
        boxes, classes = picture.objects.xyxy, picture.objects.class_id
        rows, columns = overlapping_pairs(boxes, boxes)
        others = (rows != columns) & (across_classes | (classes[rows] == classes[columns]))
        rows, ours, theirs = rows[others], boxes[rows[others]], boxes[columns[others]]
        within = paired_intersections(ours, theirs) / np.minimum(areas(ours), areas(theirs))
        overlaps.append(row_maxima(rows, paired_iou(ours, theirs), len(boxes)))
        insides.append(row_maxima(rows, within, len(boxes)))
    overlap, inside = (
        float(np.percentile(np.concatenate(each), 95)) for each in (overlaps, insides)
    )
    limits = min(max(overlap + 0.05, 0.4), 0.65), min(max(inside + 0.1, 0.85), 1.0)
    return Suppression(*limits, across_classes=across_classes, vote=0.6, sharpness=0.25)
