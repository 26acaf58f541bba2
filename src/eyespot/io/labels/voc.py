"""Pascal VOC: an XML file per picture, as labelImg writes it, and lists in `ImageSets/Main`."""

import math
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from eyespot.errors import LabelError
from eyespot.io.documents import read_lines
from eyespot.io.labels.elements import children, read_root, texts
from eyespot.io.labels.listing import (
    Box,
    Entry,
    class_name,
    flag,
    from_centre,
    number,
    polygon,
    stated_size,
    turned_box,
)
from eyespot.io.labels.pictures import twin_name
from eyespot.io.sources import is_picture

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

NAME = "Pascal VOC"
_EDGE_KEYS = ("xmin", "ymin", "xmax", "ymax")
_TURNED_KEYS = ("cx", "cy", "w", "h", "angle")


def read_entry(path: Path) -> Entry:
    """The labels in one file. Objects marked difficult become regions to ignore."""
    root = read_root(path, "annotation", NAME)
    file, top = str(path), children(root)
    boxes = []
    for element in root.iterchildren("object"):
        place, parts = f"{file}, line {element.sourceline}", children(element)
        if "deleted" in parts and flag(parts["deleted"].text, "deleted", place):
            continue
        name = class_name(parts["name"].text if "name" in parts else None, place)
        box = _box(name, parts, place)
        difficult = "difficult" in parts and flag(parts["difficult"].text, "difficult", place)
        boxes.append(box._replace(ignore=True) if difficult else box)
    written = ((top["filename"].text if "filename" in top else None) or "").strip()
    size = texts(top.get("size"))
    return Entry(
        file,
        twin_name(path, written),
        boxes,
        alias=written or None,
        size=stated_size(size.get("width"), size.get("height")),
    )


def _box(name: str, parts: dict[str, "Element"], place: str) -> Box:
    """roLabelImg writes <robndbox>, with an angle in radians; LabelMe 3 <polygon> or <segm>."""
    if "robndbox" in parts:
        values = texts(parts["robndbox"])
        *box, angle = (number(values.get(key), key, place) for key in _TURNED_KEYS)
        return turned_box(name, from_centre(*box), math.degrees(angle))
    bounds = parts["bndbox"] if "bndbox" in parts else children(parts.get("segm")).get("box")
    if bounds is None:
        points = [texts(point) for point in parts.get("polygon", ()) if point.tag == "pt"]
        if not points:
            raise LabelError(f"{place}: the object has no <bndbox>.")
        return polygon(name, [number(each.get(key), key, place) for each in points for key in "xy"])
    values = texts(bounds)
    left, top, right, bottom = [number(values.get(key), key, place) for key in _EDGE_KEYS]
    return Box(name, (left, top, right, bottom))


def read_image_set(path: Path) -> list[str]:
    """The stems of the pictures that a list names. A class's list has a mark after each."""
    stems = []
    for _, line in read_lines(path):
        name, _, mark = line.rpartition(" ")
        name = name.strip() if name and mark in ("-1", "0", "1") and "_" in path.stem else line
        written = PureWindowsPath(name)
        named = is_picture(written.name) or written.suffix.lower() == ".xml"
        stems.append(written.stem if named else written.name)
    return stems
