"""COCO: one JSON file of pictures, categories and annotations, with keypoints and video."""

from pathlib import Path
from typing import Any

from eyespot.errors import LabelError
from eyespot.files import absolute
from eyespot.io.documents import read_json
from eyespot.io.labels.listing import (
    Box,
    Edges,
    Entry,
    Keypoints,
    Listing,
    are_confidences,
    class_name,
    flag,
    from_corner,
    hull,
    number,
    numbers,
    records,
    shown,
    stated_size,
    turned_box,
    whole,
)

NAME = "COCO"
_SCORES_TRIED = 1000


def read(path: Path) -> Listing:
    """Crowd regions become regions to ignore. An annotation without a box gives its outline's."""
    return listing_of(read_json(path), path)


def listing_of(document: Any, path: Path) -> Listing:
    """`read`, for a file that has been parsed."""
    file = str(path)
    if not isinstance(document, dict) or "images" not in document:
        raise LabelError(f"{file} has no list of 'images', which {NAME} labels have.")
    categories = _by_id(document, "categories", file)
    names = {
        key: class_name(category.get("name"), f"{file}, category {key}")
        for key, category in categories.items()
    }
    points = {key: _point_names(category) for key, category in categories.items()}
    videos = {key: row.get("file_name") or row.get("name") for key, row in _videos(document, file)}
    entries = {
        key: _entry(key, image, videos, f"{file}, image {key}")
        for key, image in _by_id(document, "images", file).items()
    }
    annotations = _rows(document, "annotations", file)
    for index, row in enumerate(annotations):
        place = f"{file}, annotation {index + 1}"
        entry = entries[_reference(row, "image_id", entries, place)]
        category = _reference(row, "category_id", names, place)
        keypoints = _keypoints(row, points[category], place) if "keypoints" in row else None
        track = (
            whole(row["track_id"], "track_id", place)
            if "track_id" in row and _tracked(row)
            else None
        )
        box = Box(names[category], _edges(row, place), _is_crowd(row, place), keypoints, track)
        plain = not (row.get("segmentation") or "attributes" in row)
        entry.boxes.append(box if plain else _outlined(box, row, place))
    posed = next((key for key in categories if points[key]), None)
    return Listing(
        NAME,
        path,
        [path],
        list(entries.values()),
        list(names.values()),
        {name: key for key, name in names.items() if isinstance(key, int)},
        () if posed is None else points[posed],
        () if posed is None else _skeleton(categories[posed], f"{file}, category {posed}"),
        scored=are_confidences(row.get("score") for row in annotations[:_SCORES_TRIED]),
    )


def taught_from(document: Any, path: Path) -> Path | None:
    """What `eyespot teach --labels` had opened when it saved this document."""
    record = document.get("teach") if isinstance(document, dict) else None
    source = record.get("source") if isinstance(record, dict) else None
    return absolute(path.parent / source) if isinstance(source, str) else None


def _rows(document: dict, key: str, file: str) -> list[dict]:
    return records(document.get(key), f"'{key}'", file)


def _identity(value: Any) -> int | str:
    """An id in one spelling: 7, 7.0 and "7" are the same."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    text = str(value)
    return int(text) if text.isdecimal() and len(text) < 19 and str(int(text)) == text else text


def _by_id(document: dict, key: str, file: str) -> dict[int | str, dict]:
    rows: dict[int | str, dict] = {}
    for index, row in enumerate(_rows(document, key, file)):
        if (value := row.get("id")) is None:
            raise LabelError(f"{file}: number {index + 1} of '{key}' has no id.")
        identity = value if type(value) is int else _identity(value)
        if rows.setdefault(identity, row) != row and rows[identity] is not row:
            raise LabelError(f"{file}: two different '{key}' have the id {shown(value)}.")
    return rows


def _reference(row: dict, key: str, known: dict, place: str) -> int | str:
    value = row.get(key)
    identity = value if type(value) is int else _identity(value)
    if identity not in known:
        raise LabelError(f"{place}: its {key} is {shown(value)}, which the file does not list.")
    return identity


def _videos(document: dict, file: str) -> list[tuple[Any, dict]]:
    """Each video by id. One named in `info` stands for pictures that name none."""
    info = document.get("info")
    default = [(_identity(None), {"name": info.get("video")})] if isinstance(info, dict) else []
    return [*default, *_by_id(document, "videos", file).items()]


def _entry(key: int | str, image: dict, videos: dict, place: str) -> Entry:
    picture = image.get("file_name") or image.get("coco_url")
    if not isinstance(picture, str):
        raise LabelError(f"{place}: it has no file_name.")
    size = stated_size(image.get("width"), image.get("height"))
    entry = Entry(place, picture, size=size, image_id=key)
    entry.partial = flag(image.get("partial"), "partial", place)
    if image.get("group") is not None:
        entry.group = str(image["group"])
    if image.get("rejected"):
        listed = image["rejected"] if isinstance(image["rejected"], list) else [None]
        entry.rejected = [_edges({"bbox": box}, place) for box in listed]
    frame = image.get("frame_index", image.get("frame_id"))
    if frame is not None:
        video = image.get("video_id")
        entry.frame = whole(frame, "the frame number", place)
        entry.video = str(videos.get(_identity(video)) or ("" if video is None else video))
    return entry


def _tracked(row: dict) -> bool:
    return type(row.get("track_id")) is int and row["track_id"] >= 0


def _from_cvat(row: dict) -> bool:
    return isinstance(row.get("attributes"), dict) and "occluded" in row["attributes"]


def _is_crowd(row: dict, place: str) -> bool:
    """CVAT sets `iscrowd` on every mask and ellipse, to say that it is stored as run lengths."""
    masked = isinstance(row.get("segmentation"), dict) and _from_cvat(row)
    return flag((not masked and row.get("iscrowd")) or row.get("ignore"), "iscrowd", place)


def _outlined(box: Box, row: dict, place: str) -> Box:
    """With its polygon, or turned by the attribute that CVAT writes beside the unturned box."""
    if parts := row.get("segmentation"):
        whole_outline = isinstance(parts, list) and len(parts) == 1 and isinstance(parts[0], list)
        outline = numbers(parts[0], "segmentation", place) if whole_outline else []
        paired = len(outline) % 2 == 0
        return box._replace(outline=outline if paired else (), turned=row.get("oriented") is True)
    rotation = row["attributes"].get("rotation") if isinstance(row["attributes"], dict) else 0
    shape = turned_box(box.name, box.edges, number(rotation or 0, "rotation", place))
    return box._replace(edges=shape.edges, outline=shape.outline, turned=shape.turned)


def _edges(row: dict, place: str) -> Edges:
    box = row.get("bbox")
    if not box and isinstance(outline := row.get("segmentation"), list):
        values = [value for part in outline for value in numbers(part, "segmentation", place)]
        if values and len(values) % 2 == 0:
            return hull(values[::2], values[1::2])
    if len(values := numbers(box, "bbox", place)) != 4:
        raise LabelError(f"{place}: bbox must be x, y, width and height, but is {shown(box)}.")
    return from_corner(*values)


def _point_names(category: dict) -> list[str]:
    names = category.get("keypoints")
    return [str(name) for name in names] if isinstance(names, list) else []


def _keypoints(row: dict, names: list[str], place: str) -> Keypoints | None:
    values = numbers(row["keypoints"] or [], "keypoints", place)
    if not values:
        return None
    count = len(names) or len(values) // 3
    if len(values) != 3 * count:
        raise LabelError(f"{place}: {count} keypoints need {3 * count} values, not {len(values)}.")
    labels = names or [str(index) for index in range(count)]
    return {name: values[3 * index : 3 * index + 3] for index, name in enumerate(labels)}


def _skeleton(category: dict, place: str) -> list[tuple[int, int]]:
    """Joined keypoints, counted from 0. COCO counts from 1, and some tools from 0."""
    listed = category.get("skeleton")
    pairs = [numbers(pair, "skeleton", place) for pair in listed] if type(listed) is list else []
    first, count = (0 if any(0 in pair for pair in pairs) else 1), len(category["keypoints"])
    if any(len(pair) != 2 or not first <= min(pair) <= max(pair) < count + first for pair in pairs):
        raise LabelError(f"{place}: its skeleton must hold pairs of its {count} keypoints.")
    return [(int(a) - first, int(b) - first) for a, b in pairs]
