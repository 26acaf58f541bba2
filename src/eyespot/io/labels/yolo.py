"""YOLO: a text file per picture, with a class number and fractions of the picture a line."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from eyespot.errors import LabelError
from eyespot.io.documents import read_lines
from eyespot.io.labels.listing import (
    FRACTIONS,
    Box,
    Entry,
    Listing,
    from_centre,
    numbers,
    polygon,
    shown,
    whole,
)
from eyespot.io.labels.pictures import Folders
from eyespot.io.sources import find_pictures

NAME = "YOLO"
_PICTURE_FOLDERS = ("images", "jpegimages", "imgs")
_MAX_UNNAMED = 10_000
_DIGITS = frozenset(map(str, range(100)))


class Classes(NamedTuple):
    """The names by number, the file that gave them, and the count and width of keypoints."""

    names: Mapping[int, str]
    file: Path | None = None
    keypoint_shape: tuple[int, int] = (0, 3)


def label_files(pictures: Sequence[Path], folders: Folders) -> dict[Path, Path]:
    """Each labelled picture's file: under `labels` in place of `images`, or beside the picture."""
    places: dict[Path, list[Path]] = {}
    found = {}
    for picture in pictures:
        if (folder := picture.parent) not in places:
            places[folder] = _label_folders(folder, folders)
        for place in places[folder]:
            if label := folders.file(place, f"{picture.stem}.txt"):
                found[picture] = label
                break
    return found


def _mirrored(folder: Path, ours: Collection[str], theirs: str, folders: Folders) -> Path | None:
    """The folder whose path has `theirs` in place of the last part that is one of `ours`."""
    for above in (folder, *folder.parents):
        if above.name.lower() in ours:
            return folders.follow(above.parent, [theirs, *folder.relative_to(above).parts])
    return None


def _label_folders(folder: Path, folders: Folders) -> list[Path]:
    mirrored = _mirrored(folder, _PICTURE_FOLDERS, "labels", folders)
    return [place for place in (mirrored, folder, folders.file(folder, "labels")) if place]


def pictures_for(label_folder: Path, folders: Folders) -> list[Path]:
    """The pictures that belong with a folder under `labels`."""
    folder = _mirrored(label_folder, ("labels",), "images", folders)
    return find_pictures(folder) if folder and folder.is_dir() else []


def read(labelled: Mapping[Path, Path], classes: Classes, origin: Path) -> Listing:
    """The labels of these pictures. Classes without names are called by their numbers."""
    entries = [
        Entry(
            str(file),
            picture,
            [_box(line, classes, place) for place, line in read_lines(file)],
            size=FRACTIONS,
        )
        for picture, file in labelled.items()
    ]
    names = [classes.names[index] for index in sorted(classes.names)]
    if not names:
        last = max((int(box.name) for entry in entries for box in entry.boxes), default=-1)
        names = [str(index) for index in range(last + 1)]
    files = [*labelled.values(), *([classes.file] if classes.file else [])]
    return Listing(NAME, origin, files, entries, names)


def _box(line: str, classes: Classes, place: str) -> Box:
    first, *cells = line.split()
    index = int(first) if first in _DIGITS else whole(first, "the class", place)
    if index not in classes.names and (classes.names or index >= _MAX_UNNAMED):
        known = f"{classes.file} names {len(classes.names)}" if classes.file else "none is named"
        raise LabelError(f"{place}: there is no class {index}; {known}, counted from 0.")
    name, values = classes.names.get(index) or str(index), numbers(cells, "the box", place)
    count, width = classes.keypoint_shape
    keypoints = None
    if count and len(values) == 4 + count * width:
        rows = (values[at : at + width] for at in range(4, len(values), width))
        keypoints = {str(at): (*row, 2 * (min(row) > 0))[:3] for at, row in enumerate(rows)}
        values = values[:4]
    if len(values) == 5 or (len(values) > 6 and len(values) % 2):
        values.pop()  # A confidence, as detectors write it.
    if len(values) < 4:
        raise LabelError(f"{place}: expected a class, x, y, width and height, not {shown(line)}.")
    if not -0.5 < min(values) <= max(values) < 1.5:
        raise LabelError(
            f"{place}: YOLO's numbers are fractions of the picture, from 0 to 1, but here one is "
            f"{max(values, key=abs):g}. Rows with keypoints need a kpt_shape in data.yaml."
        )
    if len(values) > 4:
        return polygon(name, values)
    return Box(name, from_centre(*values), keypoints=keypoints)
