"""Label Studio's JSON and JSON-MIN: a list of tasks, with shapes in percent of the picture."""

from pathlib import Path
from urllib.parse import unquote

from eyespot.errors import LabelError
from eyespot.io.documents import read_json
from eyespot.io.labels.listing import (
    Box,
    Entry,
    Listing,
    class_name,
    ellipse,
    fields,
    from_corner,
    number,
    numbers,
    polygon,
    records,
    shown,
    stated_size,
    turned_box,
)
from eyespot.io.sources import is_picture

NAME = "Label Studio"
_CLASS_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "labels")


def recognises(tasks: list[dict]) -> bool:
    """Whether these are its tasks, of pictures."""
    first = tasks[0]
    full = "data" in first and ("annotations" in first or "completions" in first)
    return (full or "annotation_id" in first) and _picture(first) is not None


def read(path: Path) -> Listing:
    """A task that was skipped or never submitted is not labelled. Predictions are not labels."""
    entries: dict[str, Entry] = {}
    for index, task in enumerate(records(read_json(path), "the file", str(path)), 1):
        place = f"{path}, task {index}"
        if (picture := _picture(task)) is None:
            raise LabelError(f"{place}: it names no picture.")
        regions = _regions(task, place) if "data" in task else _short_regions(task)
        if regions is not None:
            # JSON-MIN has a row for each annotation of a task, and the last one counts.
            entries[picture] = _entry(picture, regions, place)
    return Listing(NAME, path, [path], list(entries.values()))


def _picture(task: dict) -> str | None:
    """The project names its own fields. Local files are served as `/data/local-files/?d=path`."""
    data = task.get("data", task)
    for value in data.values() if isinstance(data, dict) else ():
        address, _, query = value.partition("?") if isinstance(value, str) else ("", "", "")
        if is_picture(written := unquote(query[2:] if query.startswith("d=") else address)):
            return written
    return None


def _regions(task: dict, place: str) -> list[dict] | None:
    """Those of the annotation marked as ground truth, or else of the latest."""
    listed = records(task.get("annotations") or task.get("completions"), "annotations", place)
    if not (done := [each for each in listed if not each.get("was_cancelled")]):
        return None
    done.sort(key=lambda each: (bool(each.get("ground_truth")), str(each.get("updated_at"))))
    regions: dict[str, dict] = {}
    for index, result in enumerate(records(done[-1].get("result"), "its result", place)):
        if isinstance(result.get("value"), dict):
            # A shape and its label may be two results with one id.
            region = regions.setdefault(str(result.get("id", index)), {})
            region.update(result | result["value"])
    return list(regions.values())


def _short_regions(task: dict) -> list[dict] | None:
    """JSON-MIN has a list of regions under the name of each control."""
    lists = [value for value in task.values() if isinstance(value, list)]
    regions = [each for own in lists for each in own if isinstance(each, dict)]
    return regions if task.get("annotation_id") else None


def _entry(picture: str, regions: list[dict], place: str) -> Entry:
    entry = Entry(place, picture)
    for region in regions:
        if "original_width" not in region:
            continue  # A choice or a text for the whole picture.
        size = stated_size(region["original_width"], region.get("original_height"))
        if size is None:
            raise LabelError(f"{place}: a shape does not state the size of its picture.")
        entry.size, entry.unboxed = size, True
        if box := _box(region, size[0] / 100, size[1] / 100, place):
            entry.boxes.append(box)
    return entry


def _box(region: dict, across: float, down: float, place: str) -> Box | None:
    """`across` and `down` are the pixels in one percent. A rectangle turns about its top left."""
    labels = next((region[key] for key in _CLASS_KEYS if region.get(key)), ["object"])
    name = class_name(labels[0] if isinstance(labels, list) else labels, place)
    degrees = number(region.get("rotation") or 0, "rotation", place)
    if "points" in region:
        listed = region["points"] if isinstance(region["points"], list) else []
        points = [numbers(point, "a point", place) for point in listed]
        if not points or any(len(point) != 2 for point in points):
            raise LabelError(f"{place}: a polygon needs x, y points, not {shown(listed)}.")
        return polygon(name, [value for x, y in points for value in (x * across, y * down)])
    if "radiusX" in region:
        x, y, rx, ry = fields(region, ("x", "y", "radiusX", "radiusY"), place)
        return ellipse(name, x * across, y * down, rx * across, ry * down, degrees=degrees)
    if "height" not in region:
        return None  # A keypoint or a brushed mask.
    x, y, width, height = fields(region, ("x", "y", "width", "height"), place)
    edges = from_corner(x * across, y * down, width * across, height * down)
    return turned_box(name, edges, degrees, pivot=edges[:2])
