"""Labels as the page gets them and sends them back."""

from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from eyespot.apps.teach.label_store import MAX_CLASSES, SAME_OBJECT, LabelStore
from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.io.frames import FrameSample
from eyespot.ops.boxes import corners_of, paired_iou, sides
from eyespot.ops.turned import angles_of, smallest_rectangle

MAX_BOXES = 5000

Edge = Annotated[float, Field(ge=-1e6, le=1e6)]
Edges = tuple[Edge, Edge, Edge, Edge]
Point = tuple[Edge, Edge]


class Details(BaseModel):
    """What the page cannot edit travels with its box, as it was when that was at `xyxy`."""

    xyxy: Edges
    corners: tuple[Point, Point, Point, Point] | None = None
    keypoints: list[tuple[Edge, Edge, Edge]] | None = None
    track_id: int | None = Field(default=None, ge=-1, le=10**9)


class BoxBody(BaseModel):
    xyxy: Edges
    class_id: int = Field(ge=0, lt=MAX_CLASSES)
    ignore: bool = False
    details: Details | None = None


class LabelsBody(BaseModel):
    """`name` guards against a number that has come to mean another picture, after a restart."""

    revision: int
    name: str | None = None
    boxes: list[BoxBody] = Field(max_length=MAX_BOXES)
    rejected: list[Edges] = Field(max_length=MAX_BOXES)
    done: bool
    settled: bool = False


def text(name: object) -> str:
    """A file name that is not valid Unicode cannot go into JSON as it is."""
    return str(name).encode(errors="replace").decode()


def title(store: LabelStore, index: int) -> str:
    sample = store.pictures[index]
    file = sample.file or store.source
    inside = file != store.source and file.is_relative_to(store.source)
    name = file.relative_to(store.source).as_posix() if inside else file.name
    return text(f"{name}, frame {sample.frame}" if isinstance(sample, FrameSample) else name)


def rows(boxes: Detections, *columns: str) -> list[dict[str, Any]]:
    values = zip(*(getattr(boxes, column).tolist() for column in columns), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in values]


def box_bodies(labels: Detections) -> list[dict[str, Any]]:
    bodies = rows(labels, "xyxy", "class_id", "ignore")
    columns = [name for name in Details.model_fields if getattr(labels, name) is not None]
    if columns == ["xyxy"]:
        return bodies
    pairs = zip(bodies, rows(labels, *columns), strict=True)
    return [{**body, "details": details} for body, details in pairs]


def detections_of(bodies: list[BoxBody]) -> Detections:
    """Corners move with their box. Keypoints and track ids last while it is on the same object."""
    boxes = Detections(
        [body.xyxy for body in bodies],
        class_id=[body.class_id for body in bodies],
        ignore=[body.ignore for body in bodies],
    )
    details = [body.details or Details(xyxy=body.xyxy) for body in bodies]
    before = Detections([each.xyxy for each in details]).xyxy
    same = (paired_iou(before, boxes.xyxy) >= SAME_OBJECT) | (before == boxes.xyxy).all(1)
    if any(each.corners for each in details):
        corners = corners_of(boxes.xyxy)
        for row, each in enumerate(details):
            if each.corners:
                corners[row] = _followed(np.array(each.corners), before[row], boxes.xyxy[row])
        boxes = boxes.replace(corners=corners, angle=angles_of(corners))
    if counts := {len(each.keypoints) for each in details if each.keypoints}:
        if len(counts) > 1:
            raise InputError("The boxes have different numbers of keypoints.")
        absent = [(0.0, 0.0, 0.0)] * counts.pop()
        points = np.array([each.keypoints or absent for each in details])
        boxes = boxes.replace(keypoints=points * same[:, None, None])
    if any(each.track_id is not None for each in details):
        tracks = [-1 if each.track_id is None else each.track_id for each in details]
        boxes = boxes.replace(track_id=np.where(same, tracks, -1))
    return boxes


def _followed(corners: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """A turned box, after its upright box was moved or resized. It keeps its first corner."""
    old, new = sides(np.array([before, after], float))
    gain = new / np.maximum(old, 1e-6)
    moved = (corners - before[:2]) * gain + after[:2]
    if np.isclose(gain[0], gain[1], rtol=1e-3):
        return moved
    rectangle = smallest_rectangle(moved)
    return np.roll(rectangle, -int(np.hypot(*(rectangle - moved[0]).T).argmin()), 0)
