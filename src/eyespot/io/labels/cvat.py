"""CVAT's XML, version 1.1: shapes by picture ("for images") or by track ("for video")."""

import re
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from eyespot.errors import LabelError
from eyespot.io.labels.elements import attributes, place_of, read_root, texts
from eyespot.io.labels.listing import (
    Box,
    Entry,
    Listing,
    class_name,
    ellipse,
    flag,
    from_corner,
    number,
    numbers,
    polygon,
    stated_size,
    turned_box,
    whole,
)
from eyespot.io.labels.splits import split_of
from eyespot.io.sources import VIDEO_SUFFIXES, walk

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

NAME = "CVAT"
_WITH_AREA = ("box", "polygon", "ellipse", "mask")
_WITHOUT_AREA = ("points", "polyline", "skeleton", "cuboid")
_FRAME = re.compile(r"frame_(\d{1,9})(?:\.\w+)?")


def read(path: Path) -> Listing:
    """Each shape with an area."""
    root = read_root(path, "annotations", NAME)
    tasks = {task.findtext("id"): _source(task) for task in root.iterfind("meta//tasks/task")}
    video = "" if len(tasks) > 1 else _source(root.find("meta")) or _only_video(path.parent)
    entries = [
        _picture(image, tasks.get(image.get("task_id")) or video, path)
        for image in root.iterchildren("image")
    ]
    declared = root.iterfind("meta//labels/label/name")
    names = [class_name(name.text, place_of(name, path)) for name in declared]
    return Listing(NAME, path, [path], entries or _frames(root, video, path), names)


def _source(element: "Element | None") -> str:
    return "" if element is None else (element.findtext(".//source") or "").strip()


def _only_video(folder: Path) -> str:
    """The export of a job does not name its video."""
    videos = list(walk(folder, VIDEO_SUFFIXES, recursive=False))
    return videos[0].name if len(videos) == 1 else ""


def _picture(image: "Element", video: str, path: Path) -> Entry:
    place = place_of(image, path)
    if not (name := image.get("name")):
        raise LabelError(f"{place}: the <image> has no name.")
    frame = int(named[1]) if video and (named := _FRAME.fullmatch(name)) else None
    return Entry(
        place,
        name,
        [_box(shape, shape.get("label"), None, path) for shape in image.iterchildren(*_WITH_AREA)],
        size=stated_size(image.get("width"), image.get("height")),
        split=split_of(image.get("subset", "")),
        video=None if frame is None else video,
        frame=frame,
        unboxed=any(shape.tag in _WITHOUT_AREA for shape in image),
    )


def _frames(root: "Element", video: str, path: Path) -> list[Entry]:
    """The frames in which a track is seen. The file cannot say whether the others were labelled."""
    if len(root.findall("meta//tasks/task")) > 1:
        raise LabelError(f"{path} holds the tracks of several videos. Export each task by itself.")
    stated = texts(root.find("meta//original_size"))
    size = stated_size(stated.get("width"), stated.get("height"))
    boxes: dict[int, list[Box]] = defaultdict(list)
    for track in root.iterchildren("track"):
        identity = whole(track.get("id"), "id", place_of(track, path))
        for shape in track.iterchildren(*_WITH_AREA):
            place = place_of(shape, path)
            if not flag(shape.get("outside"), "outside", place):
                frame = whole(shape.get("frame"), "frame", place)
                boxes[frame].append(_box(shape, track.get("label"), identity, path))
    return [
        Entry(f"{path}, frame {at}", f"frame_{at:06}", own, size=size, video=video, frame=at)
        for at, own in sorted(boxes.items())
    ]


def _box(shape: "Element", label: str | None, track: int | None, path: Path) -> Box:
    place = place_of(shape, path)
    return _shape(shape, class_name(label, place), place)._replace(track=track)


def _shape(shape: "Element", name: str, place: str) -> Box:
    if shape.tag == "mask":
        edges = from_corner(*attributes(shape, ("left", "top", "width", "height"), place))
        return Box(name, edges, outline=())
    if shape.tag == "polygon":
        values = numbers(shape.get("points", "").replace(";", ",").split(","), "points", place)
        if len(values) % 2:
            raise LabelError(f"{place}: the polygon has an x without a y.")
        return polygon(name, values)
    degrees = number(shape.get("rotation") or 0, "rotation", place)
    if shape.tag == "ellipse":
        return ellipse(name, *attributes(shape, ("cx", "cy", "rx", "ry"), place), degrees=degrees)
    left, top, right, bottom = attributes(shape, ("xtl", "ytl", "xbr", "ybr"), place)
    return turned_box(name, (left, top, right, bottom), degrees)
