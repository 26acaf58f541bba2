"""CVAT's XML, version 1.1: shapes by picture ("for images") or by track ("for video")."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from eyespot.errors import LabelError
from eyespot.io.labels.elements import attributes, place_of, read_root, texts
from eyespot.io.labels.listing import (
    Box,
    Edges,
    Entry,
    Listing,
    class_name,
    flag,
    from_centre,
    from_corner,
    hull,
    number,
    numbers,
    stated_size,
    whole,
)
from eyespot.io.labels.splits import split_of

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

NAME = "CVAT"
_WITH_AREA = ("box", "polygon", "ellipse", "mask")
_WITHOUT_AREA = ("points", "polyline", "skeleton", "cuboid")
_MAX_FRAMES = 1_000_000


def read(path: Path) -> Listing:
    """The upright box of each shape with an area."""
    root = read_root(path, "annotations", NAME)
    video = (root.findtext("meta//source") or "").strip()
    entries = [_picture(image, video, path) for image in root.iterchildren("image")]
    declared = root.iterfind("meta//labels/label/name")
    names = [class_name(name.text, place_of(name, path)) for name in declared]
    return Listing(NAME, path, [path], entries or _frames(root, video, path), names)


def _picture(image: "Element", video: str, path: Path) -> Entry:
    place = place_of(image, path)
    if not (name := image.get("name")):
        raise LabelError(f"{place}: the <image> has no name.")
    return Entry(
        place,
        name,
        [_box(shape, shape.get("label"), None, path) for shape in image.iterchildren(*_WITH_AREA)],
        size=stated_size(image.get("width"), image.get("height")),
        split=split_of(image.get("subset", "")),
        video=video or None,
        frame=whole(image.get("id"), "id", place) if video else None,
        unboxed=any(shape.tag in _WITHOUT_AREA for shape in image),
    )


def _frames(root: "Element", video: str, path: Path) -> list[Entry]:
    """Every frame from the first to the last with a shape; those outside may be unlabelled."""
    if len(root.findall("meta//tasks/task")) > 1:
        raise LabelError(f"{path} holds the tracks of several videos. Export each task by itself.")
    boxes: dict[int, list[Box]] = {}
    for track in root.iterchildren("track"):
        identity = whole(track.get("id"), "id", place_of(track, path))
        for shape in track.iterchildren(*_WITH_AREA):
            place = place_of(shape, path)
            own = boxes.setdefault(whole(shape.get("frame"), "frame", place), [])
            if not flag(shape.get("outside"), "outside", place):
                own.append(_box(shape, track.get("label"), identity, path))
    step_text = (root.findtext("meta//frame_filter") or "").partition("step=")[2]
    step = max(whole(step_text or 1, "the frame step", str(path)), 1)
    frames = range(min(boxes, default=0), max(boxes, default=-1) + 1, step)
    if len(frames) > _MAX_FRAMES:
        raise LabelError(f"{path} spans {len(frames):,} frames; the limit is {_MAX_FRAMES:,}.")
    stated = texts(root.find("meta//original_size"))
    size = stated_size(stated.get("width"), stated.get("height"))
    return [
        Entry(
            f"{path}, frame {frame}",
            f"frame_{frame:06}",
            boxes.get(frame, []),
            size=size,
            video=video,
            frame=frame,
        )
        for frame in sorted({*frames, *boxes})
    ]


def _box(shape: "Element", label: str | None, track: int | None, path: Path) -> Box:
    place = place_of(shape, path)
    return Box(class_name(label, place), _edges(shape, place), track=track)


def _edges(shape: "Element", place: str) -> Edges:
    if shape.tag == "mask":
        return from_corner(*attributes(shape, ("left", "top", "width", "height"), place))
    if shape.tag == "polygon":
        values = numbers(shape.get("points", "").replace(";", ",").split(","), "points", place)
        if len(values) % 2:
            raise LabelError(f"{place}: the polygon has an x without a y.")
        return hull(values[::2], values[1::2])
    turn = math.radians(number(shape.get("rotation") or 0, "rotation", place))
    cos, sin = abs(math.cos(turn)), abs(math.sin(turn))
    if shape.tag == "ellipse":
        x, y, rx, ry = attributes(shape, ("cx", "cy", "rx", "ry"), place)
        across, down = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
        return from_centre(x, y, 2 * across, 2 * down)
    left, top, right, bottom = attributes(shape, ("xtl", "ytl", "xbr", "ybr"), place)
    width, height = abs(right - left), abs(bottom - top)
    x, y = (left + right) / 2, (top + bottom) / 2
    return from_centre(x, y, width * cos + height * sin, width * sin + height * cos)
