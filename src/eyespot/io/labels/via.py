"""The VGG Image Annotator, versions 1 and 2: a JSON export or a project file."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

from eyespot.errors import LabelError
from eyespot.io.documents import read_json
from eyespot.io.labels.listing import (
    Box,
    Entry,
    Listing,
    class_name,
    ellipse,
    fields,
    from_centre,
    from_corner,
    number,
    numbers,
    polygon,
    records,
    shown,
)

NAME = "VIA"
_CLASS_KEYS = ("class", "classes", "label", "labels", "category", "name", "names", "type", "object")
_WITH_AREA = ("rect", "polygon", "circle", "ellipse")
_WITHOUT_AREA = ("point", "polyline")


def _members(value: Any) -> Any:
    """Pictures, and in version 1 regions too, are the values of a map."""
    return list(value.values()) if isinstance(value, dict) else value


def _pictures(document: Any) -> Any:
    project = document.get("_via_img_metadata") if isinstance(document, dict) else None
    return _members(document if project is None else project)


def recognises(document: dict | list) -> bool:
    """Whether a parsed file holds its pictures."""
    pictures = _pictures(document)
    first = pictures[0] if pictures and isinstance(pictures, list) else None
    return isinstance(first, dict) and first.keys() >= {"filename", "regions"}


def read(path: Path) -> Listing:
    """The tool lists every picture that was opened, so one without regions is not labelled."""
    pictures = []
    for index, row in enumerate(records(_pictures(read_json(path)), "the pictures", str(path)), 1):
        if not isinstance(name := row.get("filename"), str):
            raise LabelError(f"{path}, picture {index}: it has no filename.")
        place = f"{path}, {name}"
        if regions := records(_members(row.get("regions")), "its regions", place):
            pictures.append((place, name, regions))
    every = [each for *_, regions in pictures for each in regions]
    key, usual = _class_attribute(every)
    outlined = {_attributes(each).get(key, usual) for each in every if _kind(each) == "polygon"}
    entries = []
    for place, name, regions in pictures:
        entries.append(entry := Entry(place, name, unboxed=True))
        for index, region in enumerate(regions, 1):
            shape, own = region.get("shape_attributes"), f"{place}, region {index}"
            if not isinstance(shape, dict):
                raise LabelError(f"{own}: it has no shape_attributes.")
            kind, given = _kind(region), _attributes(region).get(key, usual)
            if kind not in _WITH_AREA + _WITHOUT_AREA:
                raise LabelError(f"{own}: VIA has no shape called {shown(shape.get('name'))}.")
            # The two tools lie side by side, and users take one for the other.
            if kind in _WITH_AREA or (kind == "polyline" and given in outlined):
                entry.boxes.append(_box(class_name(given, own), kind, shape, own))
    return Listing(NAME, path, [path], entries)


def _kind(region: dict) -> str:
    shape = region.get("shape_attributes")
    return str(shape.get("name")).strip().lower() if isinstance(shape, dict) else ""


def _attributes(region: dict) -> dict[str, str]:
    """Those that are filled in, as text. A checkbox's value is a map of the ticked options."""
    given = region.get("region_attributes")
    texts = {}
    for key, value in given.items() if isinstance(given, dict) else ():
        ticked = sorted(filter(value.get, value)) if isinstance(value, dict) else [value]
        if text := " ".join(str(each) for each in ticked if each is not None).strip():
            texts[key] = text
    return texts


def _class_attribute(regions: list[dict]) -> tuple[str, str | None]:
    """The attribute that names the class, and the class of regions without it, if there is one.

    Users name their attributes themselves. It is the one filled in most, or else the likeliest.
    """
    attributes = [_attributes(region) for region in regions]
    if not (counts := Counter(key for own in attributes for key in own)):
        return "", "object"

    def merit(key: str) -> tuple[bool, int, int]:
        rank = [*_CLASS_KEYS, key.lower()].index(key.lower())
        return rank < len(_CLASS_KEYS) and 2 * counts[key] > len(regions), counts[key], -rank

    key = max(counts, key=merit)
    values = {own[key] for own in attributes if key in own}
    return key, values.pop() if len(values) == 1 else None


def _box(name: str, kind: str, shape: dict, place: str) -> Box:
    if kind == "rect":
        return Box(name, from_corner(*fields(shape, ("x", "y", "width", "height"), place)))
    if kind == "circle":
        x, y, radius = fields(shape, ("cx", "cy", "r"), place)
        return Box(name, from_centre(x, y, 2 * radius, 2 * radius))
    if kind == "ellipse":
        degrees = math.degrees(number(shape.get("theta") or 0, "theta", place))
        return ellipse(name, *fields(shape, ("cx", "cy", "rx", "ry"), place), degrees=degrees)
    xs, ys = (numbers(shape.get(key), key, place) for key in ("all_points_x", "all_points_y"))
    if not 0 < len(xs) == len(ys):
        raise LabelError(f"{place}: the polygon has {len(xs)} x and {len(ys)} y.")
    return polygon(name, [value for point in zip(xs, ys, strict=True) for value in point])
