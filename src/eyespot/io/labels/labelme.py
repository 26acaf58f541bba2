"""LabelMe and X-AnyLabeling: a JSON file of shapes per picture."""

import base64
import io
import math
from pathlib import Path

import numpy as np
from PIL import Image

from eyespot.errors import InputError, LabelError
from eyespot.io.documents import read_json
from eyespot.io.images import as_pixels
from eyespot.io.labels.listing import (
    Box,
    Entry,
    class_name,
    flag,
    from_centre,
    numbers,
    polygon,
    shown,
    stated_size,
)
from eyespot.io.labels.pictures import twin_name
from eyespot.io.sample import Sample

NAME = "LabelMe"
_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_TURNED = ("rotation", "oriented_rectangle")


class EmbeddedSample(Sample):
    """The picture that a label file holds as `imageData`. It has no `path`."""

    def __init__(self, file: Path) -> None:
        super().__init__(file)
        self.path, self._file = None, file

    @property
    def file(self) -> Path:
        return self._file

    @property
    def source(self) -> np.ndarray:
        try:
            content = io.BytesIO(base64.b64decode(read_json(self._file)["imageData"]))
            return as_pixels(Image.open(content, formats=("JPEG", "PNG")))
        except (OSError, ValueError, TypeError, LookupError, Image.DecompressionBombError) as error:
            raise InputError(f"{self._file}: its imageData is not a picture.") from error


def read_entry(path: Path) -> Entry:
    """Each shape with an area. A group's polygons of one class are one box."""
    document = read_json(path)
    shapes = document.get("shapes") if isinstance(document, dict) else None
    if not isinstance(shapes, list):
        raise LabelError(f"{path} has no list of 'shapes', which {NAME} labels have.")
    file = str(path)
    boxes: dict[object, Box] = {}
    for index, shape in enumerate(shapes):
        place = f"{file}, shape {index + 1}"
        if not isinstance(shape, dict):
            raise LabelError(f"{place}: a shape needs a label and points, but is {shown(shape)}.")
        kind = str(shape.get("shape_type") or "polygon").strip().lower()
        if kind in _WITHOUT_AREA:
            continue
        box = _box(shape, kind, place)
        grouped = kind == "polygon" and shape.get("group_id") is not None
        key = (box.name, str(shape["group_id"])) if grouped else index
        if key in boxes:
            outline = [*(box.outline or ()), *(boxes[key].outline or ())]
            box = polygon(box.name, outline)
        boxes[key] = box._replace(ignore=flag(shape.get("difficult"), "difficult", place))
    written = str(document.get("imagePath") or "").strip()
    return Entry(
        file,
        twin_name(path, written),
        list(boxes.values()),
        alias=written or None,
        size=stated_size(document.get("imageWidth"), document.get("imageHeight")),
        spare=EmbeddedSample(path) if document.get("imageData") else None,
        unboxed=bool(shapes),
    )


def _box(shape: dict, kind: str, place: str) -> Box:
    name, listed = class_name(shape.get("label"), place), shape.get("points")
    points = [numbers(each, "a point", place) for each in listed] if type(listed) is list else []
    if len(points) < 2 or any(len(point) != 2 for point in points):
        raise LabelError(f"{place}: a shape needs two or more x, y points, not {shown(listed)}.")
    if kind == "circle":
        (x, y), across = points[0], 2 * math.dist(points[0], points[1])
        return Box(name, from_centre(x, y, across, across))
    box = polygon(name, [value for point in points for value in point], turned=kind in _TURNED)
    return box if kind == "polygon" or box.turned else Box(name, box.edges)
