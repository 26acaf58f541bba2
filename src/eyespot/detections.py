"""Boxes with their classes: what a detector finds, and what labels say is there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from eyespot.errors import InputError

# Each column's type and the shape of one row; -1 is any length.
_COLUMNS: dict[str, tuple[type, tuple[int, ...]]] = {
    "xyxy": (np.float32, (4,)),
    "confidence": (np.float64, ()),
    "class_id": (np.int64, ()),
    "class_name": (np.str_, ()),
    "ignore": (np.bool_, ()),
    "keypoints": (np.float32, (-1, 3)),
    "corners": (np.float32, (4, 2)),
    "angle": (np.float32, ()),
    "parts": (np.float32, (-1, 4)),
    "track_id": (np.int64, ()),
    "scale": (np.float32, ()),
}


@dataclass(frozen=True, eq=False, init=False)
class Detections:
    """N objects, as columns. Indexing by a number, slice, mask or index array picks rows.

    Attributes:
        xyxy: (N, 4) left, top, right and bottom, on pixel edges.
        confidence: (N,) in 0..1; 1 for labels.
        class_id: (N,) index into the class names of the model or data set.
        class_name: (N,) text.
        ignore: (N,) in labels, regions that are neither object nor background.
        keypoints: (N, K, 3) x, y and visibility (0 for absent), or None.
        corners: (N, 4, 2) the object's own outline, clockwise from its top left, or None.
        angle: (N,) degrees clockwise, or None.
        parts: (N, P, 4) the boxes of a part model's parts (NaN for absent), or None.
        track_id: (N,) the same for one object in every frame of a video, or None.
        scale: (N,) the size against that in the picture it was learned from, or None.
    """

    xyxy: np.ndarray
    confidence: np.ndarray
    class_id: np.ndarray
    class_name: np.ndarray
    ignore: np.ndarray
    keypoints: np.ndarray | None
    corners: np.ndarray | None
    angle: np.ndarray | None
    parts: np.ndarray | None
    track_id: np.ndarray | None
    scale: np.ndarray | None

    def __init__(
        self,
        xyxy: ArrayLike = (),
        confidence: ArrayLike = 1.0,
        class_id: ArrayLike = 0,
        class_name: ArrayLike = "object",
        ignore: ArrayLike = False,
        keypoints: ArrayLike | None = None,
        corners: ArrayLike | None = None,
        angle: ArrayLike | None = None,
        parts: ArrayLike | None = None,
        track_id: ArrayLike | None = None,
        scale: ArrayLike | None = None,
    ) -> None:
        """A single value given for a column of single values stands for every row."""
        boxes = np.asarray(xyxy, np.float32)
        if boxes.ndim == 1 and boxes.size in (0, 4):
            boxes = boxes.reshape(-1, 4)
        given = confidence, class_id, class_name, ignore
        optional = keypoints, corners, angle, parts, track_id, scale
        columns = vars(self)
        for name, values in zip(_COLUMNS, (boxes, *given, *optional), strict=True):
            columns[name] = None if values is None else _column(name, values, len(boxes))

    def _with(self, checked: dict[str, Any]) -> Self:
        """A copy with other columns, without the cost of checking them all again."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **checked)
        return copy

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, int | np.integer):
            rows = [rows]
        picked = {name: own[rows] for name, own in vars(self).items() if own is not None}
        if picked["confidence"].ndim != 1:
            raise InputError("Rows are picked by a number, slice, mask or flat array of indices.")
        return self._with(picked)

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Detections):
            return NotImplemented
        ours, theirs = self._columns(), other._columns()
        return ours.keys() == theirs.keys() and all(
            np.array_equal(column, theirs[name], equal_nan=column.dtype.kind == "f")
            for name, column in ours.items()
        )

    def _columns(self) -> dict[str, np.ndarray]:
        return {name: column for name, column in vars(self).items() if column is not None}

    @property
    def size(self) -> np.ndarray:
        """(N,) the square root of each box's area."""
        sides = np.maximum(self.xyxy[:, 2:] - self.xyxy[:, :2], 0)
        return np.sqrt(sides[:, 0] * sides[:, 1])

    def replace(self, **columns: Any) -> Self:
        """A copy with the named columns changed."""
        other_rows = "xyxy" in columns and np.shape(columns["xyxy"]) != self.xyxy.shape
        if other_rows or not columns.keys() <= _COLUMNS.keys():
            return type(self)(**{**vars(self), **columns})
        for name, values in columns.items():
            columns[name] = None if values is None else _column(name, values, len(self.xyxy))
        return self._with(columns)

    def reaches(self, threshold: float | np.ndarray) -> np.ndarray:
        """A mask of the rows that are as sure as a threshold, or as their class's own."""
        by_class = isinstance(threshold, np.ndarray) and threshold.ndim
        return self.confidence >= (np.take(threshold, self.class_id) if by_class else threshold)

    def best_first(self) -> Self:
        return self[np.argsort(-self.confidence, kind="stable")]

    def clipped(self, width: int, height: int) -> Self:
        """Cut the boxes to a picture, dropping those with less than a pixel left inside."""
        far = np.array([width, height, width, height], np.float32)
        xyxy = np.minimum(np.maximum(self.xyxy, 0), far)
        inside = xyxy[:, 2:] - xyxy[:, :2] >= 1
        cut = self._with({"xyxy": xyxy})
        return cut if np.count_nonzero(inside) == inside.size else cut[inside.all(1)]

    def moved(self, *, scale: ArrayLike = 1.0, shift: ArrayLike = 0.0) -> Self:
        """Every position times `scale`, plus `shift`; each is one number or an x, y pair."""
        pairs = np.empty((2, 2, 2))
        pairs[0], pairs[1] = scale, shift
        (gain, offset), (box_gain, box_offset) = pairs[:, 0], pairs.reshape(2, 4)
        changed = {"xyxy": self.xyxy * box_gain + box_offset}
        if self.parts is not None:
            changed["parts"] = self.parts * box_gain + box_offset
        if self.scale is not None:
            changed["scale"] = self.scale * np.sqrt(abs(gain.prod()))
        if self.corners is not None:
            changed["corners"] = self.corners * gain + offset
        if self.keypoints is not None:
            changed["keypoints"] = self.keypoints * np.append(gain, 1) + np.append(offset, 0)
        return self.replace(**changed)

    @classmethod
    def concatenate(cls, groups: Sequence["Detections"]) -> "Detections":
        """All rows of all groups. An optional column stays if every group with rows has it."""
        tables = [group._columns() for group in groups if len(group)]
        if not tables:
            return groups[0] if groups else cls()
        shared = [name for name in tables[0] if all(name in table for table in tables)]
        return cls(**{name: np.concatenate([table[name] for table in tables]) for name in shared})

    def to_supervision(self) -> Any:
        """The same rows as a `supervision.Detections`; that package must be installed."""
        import supervision

        data = {"class_name": self.class_name}
        if self.corners is not None:
            data["xyxyxyxy"] = self.corners
        return supervision.Detections(
            xyxy=self.xyxy,
            confidence=self.confidence.astype(np.float32),
            class_id=self.class_id,
            tracker_id=self.track_id,
            data=data,
        )


def _column(name: str, values: ArrayLike, count: int) -> np.ndarray:
    dtype, row = _COLUMNS[name]
    column: np.ndarray = np.asarray(values, dtype)
    if column.ndim == 0 and not row:
        return column.repeat(count)
    wanted = (count, *row)
    if column.shape != wanted and not (
        column.ndim == len(wanted)
        and all(w in (-1, n) for w, n in zip(wanted, column.shape, strict=True))
    ):
        raise InputError(f"{name} has shape {column.shape}, but {count} boxes need {wanted}.")
    return column


def check_min_confidence(min_confidence: float | None, *, least: float = 0) -> None:
    if min_confidence is not None and not least <= min_confidence <= 1:
        raise InputError(f"min_confidence must lie in {least}..1, not {min_confidence}.")
