"""Apple's Create ML: a JSON list of pictures, whose boxes are given by their centres."""

from pathlib import Path
from typing import Any

from eyespot.errors import LabelError
from eyespot.io.documents import read_json
from eyespot.io.labels.listing import (
    Box,
    Entry,
    Listing,
    are_confidences,
    class_name,
    fields,
    from_centre,
    records,
)

NAME = "CreateML"


def _picture(row: dict) -> Any:
    return row.get("image") or row.get("imagefilename") or row.get("imageFilename")


def _objects(row: dict) -> Any:
    return row.get("annotations", row.get("annotation"))


def recognises(rows: list[dict]) -> bool:
    """Whether these are its pictures."""
    if not all(_picture(row) and isinstance(_objects(row), list) for row in rows[:1]):
        return False
    first = next((own[0] for own in map(_objects, rows) if own and isinstance(own, list)), None)
    return first is None or (isinstance(first, dict) and "coordinates" in first)


def read(path: Path) -> Listing:
    """One file for a set, as Roboflow writes it, or for one picture, as labelImg does."""
    entries, confidences = [], []
    for index, row in enumerate(records(read_json(path), "the file", str(path)), 1):
        place = f"{path}, picture {index}"
        if not isinstance(picture := _picture(row), str):
            raise LabelError(f"{place}: it names no image.")
        objects = records(_objects(row), "its annotations", place)
        entries.append(Entry(place, picture, [_box(each, place) for each in objects]))
        confidences += [each.get("confidence") for each in objects]
    return Listing(NAME, path, [path], entries, scored=are_confidences(confidences))


def _box(annotation: dict, place: str) -> Box:
    values = fields(annotation.get("coordinates"), ("x", "y", "width", "height"), place)
    return Box(class_name(annotation.get("label"), place), from_centre(*values))
