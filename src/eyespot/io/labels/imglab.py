"""dlib's imglab: one XML file of pictures, boxes and named parts."""

from pathlib import Path

from eyespot.errors import LabelError
from eyespot.io.labels.elements import attributes, place_of, read_root
from eyespot.io.labels.listing import (
    Box,
    Entry,
    Listing,
    class_name,
    flag,
    from_corner,
    stated_size,
)

NAME = "dlib imglab"


def read(path: Path) -> Listing:
    """Boxes marked `ignore` become regions to ignore, and parts become keypoints."""
    entries = []
    for image in read_root(path, "dataset", NAME).iter("image"):
        if not (picture := image.get("file")):
            raise LabelError(f"{place_of(image, path)}: the <image> names no file.")
        size = stated_size(image.get("width"), image.get("height"))
        entry = Entry(place_of(image, path), picture, size=size)
        for box in image.iterchildren("box"):
            place = place_of(box, path)
            name = class_name((box.findtext("label") or "").strip() or "object", place)
            edges = from_corner(*attributes(box, ("left", "top", "width", "height"), place))
            parts = {
                part.get("name", ""): (*attributes(part, "xy", place_of(part, path)), 2)
                for part in box.iterchildren("part")
            }
            entry.boxes.append(Box(name, edges, flag(box.get("ignore"), "ignore", place), parts))
        entries.append(entry)
    return Listing(NAME, path, [path], entries)
