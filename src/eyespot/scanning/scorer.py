"""A window, what scores it, and the places where it scored well."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from eyespot.detections import Detections
from eyespot.features.base import Features
from eyespot.ops.boxes import areas, around, centres, sides
from eyespot.scanning.pyramid import Pyramid
from eyespot.storage import Stored, require

MAX_WINDOW_CELLS = 1024
ANY_CLASS = -1


@dataclass(frozen=True)
class Window(Stored, kind="window"):
    """`rows` by `columns` cells, with the object's box of `width` by `height` in the middle."""

    rows: int
    columns: int
    width: float
    height: float

    def __post_init__(self) -> None:
        spans = self.rows, self.columns, self.width, self.height
        require(all(0.5 <= span <= MAX_WINDOW_CELLS for span in spans), "a window has no size")

    @classmethod
    def fitting(cls, aspect: float, size: float, margin: float = 1) -> Self:
        """For objects of that width over height and `size`, with `margin` cells around."""
        width, height = max(size * math.sqrt(aspect), 1), max(size / math.sqrt(aspect), 1)
        return cls(round(height + 2 * margin), round(width + 2 * margin), width, height)

    @property
    def size(self) -> float:
        """The root of the object's area, in cells."""
        return math.sqrt(self.width * self.height)

    def steps(self, boxes: np.ndarray, *, by_height: bool = False) -> np.ndarray:
        """(N, 1) the size of a cell at which the window fits each object."""
        if by_height:
            return sides(boxes)[:, 1:] / self.height
        return np.sqrt(areas(boxes))[:, None] / self.size

    def regions(self, boxes: np.ndarray, *, by_height: bool = False) -> np.ndarray:
        """The whole window around each object."""
        steps = self.steps(boxes, by_height=by_height)
        return around(centres(boxes), steps * (self.columns, self.rows))


@dataclass(frozen=True, eq=False)
class Hits:
    """Windows by level and top left cell. `payload` has a row per hit, for the scorer's own use."""

    level: np.ndarray
    row: np.ndarray
    column: np.ndarray
    score: np.ndarray
    payload: np.ndarray | None = None

    @classmethod
    def above(cls, index: int, scores: np.ndarray, floor: float) -> "Hits | None":
        """The places of a level's (rows, columns) scores that exceed the floor."""
        row, column = np.nonzero(scores > floor)
        return cls(np.full(len(row), index), row, column, scores[row, column]) if len(row) else None

    @classmethod
    def join(cls, groups: Sequence["Hits"]) -> "Hits":
        if not groups:
            return cls(np.zeros(0, int), np.zeros(0, int), np.zeros(0, int), np.zeros(0))
        if len(groups) == 1:
            return groups[0]
        columns = zip(*(vars(group).values() for group in groups), strict=True)
        return cls(*(np.concatenate(each) for each in columns if each[0] is not None))

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, rows: Any) -> "Hits":
        return Hits(*(column[rows] for column in vars(self).values() if column is not None))


@dataclass(frozen=True, eq=False, kw_only=True)
class Scorer(Stored):
    """Scores one window everywhere. Further classes and shapes are further scorers.

    With a `class_id` of `ANY_CLASS`, it looks for all classes and a refiner names them.
    """

    window: Window
    class_id: int = 0

    @property
    def reads_other_levels(self) -> bool:
        """Whether `scan` or `locate` reads more than the one level, so that all are kept."""
        return False

    def check(self, features: Features) -> None:
        """Refuse, with `storage.require`, features whose maps this scorer would read beyond."""
        raise NotImplementedError

    def scan(self, pyramid: Pyramid, index: int) -> Hits | None:
        """The windows of one level that pass, if any. The map may be smaller than the window."""
        raise NotImplementedError

    def scan_group(self, pyramid: Pyramid, group: list[int], wanted: range) -> list[Hits]:
        """`scan` for the wanted levels of a group."""
        found = (self.scan(pyramid, index) for index in group if index in wanted)
        return [hits for hits in found if hits is not None]

    def boxes(self, pyramid: Pyramid, hits: Hits, *, whole: bool = False) -> np.ndarray:
        """(N, 4) the objects' boxes in the picture, or the whole windows."""
        window = self.window
        x = 0 if whole else (window.columns - window.width) / 2
        y = 0 if whole else (window.rows - window.height) / 2
        points = np.empty((len(hits), 2, 2))
        points[..., 0], points[..., 1] = hits.column[:, None], hits.row[:, None]
        points += (x, y), (window.columns - x, window.rows - y)
        return pyramid.to_pixels(hits.level, points).reshape(-1, 4)

    def locate(self, pyramid: Pyramid, hits: Hits) -> Detections:
        """One or more hits as detections, with the raw score in place of the confidence."""
        return Detections(self.boxes(pyramid, hits), hits.score, self.class_id)

    def describe(self, pyramid: Pyramid, hits: Hits) -> Any:
        """What the learner sees of one or more hits: by default (N, channels, rows, columns)."""
        rows, columns = self.window.rows, self.window.columns
        places = zip(hits.level.tolist(), hits.row.tolist(), hits.column.tolist(), strict=True)
        return np.stack([pyramid[i][:, y : y + rows, x : x + columns] for i, y, x in places])
