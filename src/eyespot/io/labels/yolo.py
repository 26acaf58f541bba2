"""YOLO: a text file per picture, with a class number and fractions of the picture a line."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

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
from eyespot.io.labels.pictures import Folders, original_names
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
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for picture in pictures:
        by_folder[picture.parent].append(picture)
    found: dict[Path, Path] = {}
    for folder, own in by_folder.items():
        for place in label_folders(folder, folders):
            for picture in own:
                if picture not in found and (label := folders.file(place, f"{picture.stem}.txt")):
                    found[picture] = label
            if rest := [picture for picture in own if picture not in found]:
                found |= _uploaded(rest, place, folders, {*found.values()})
    return {picture: found[picture] for picture in pictures if picture in found}


def _uploaded(
    pictures: Sequence[Path], place: Path, folders: Folders, taken: Collection[Path]
) -> dict[Path, Path]:
    """The label files that are named as Label Studio renamed their pictures."""
    files = defaultdict(list)
    for name, original in original_names(folders.names(place)).items():
        if place / name not in taken:
            files[unquote(original)].append(place / name)
    named = ((picture, files[f"{picture.stem}.txt"]) for picture in pictures)
    return {picture: own[0] for picture, own in named if len(own) == 1}


def _mirrored(folder: Path, ours: Collection[str], theirs: str, folders: Folders) -> Path | None:
    """The folder whose path has `theirs` in place of the last part that is one of `ours`."""
    for above in (folder, *folder.parents):
        if above.name.lower() in ours:
            return folders.follow(above.parent, [theirs, *folder.relative_to(above).parts])
    return None


def label_folders(folder: Path, folders: Folders) -> list[Path]:
    """Where the labels of a folder's pictures may lie."""
    mirrored = _mirrored(folder, _PICTURE_FOLDERS, "labels", folders)
    return [place for place in (mirrored, folder, folders.file(folder, "labels")) if place]


def pictures_for(label_folder: Path, folders: Folders) -> list[Path]:
    """The pictures that belong with a folder under `labels`."""
    folder = _mirrored(label_folder, ("labels",), "images", folders)
    return find_pictures(folder) if folder and folder.is_dir() else []


class _Row(NamedTuple):
    place: str
    name: str
    values: list[float]


def read(labelled: Mapping[Any, Path], classes: Classes, origin: Path) -> Listing:
    """The labels of these pictures, given by path or name. An unnamed class is its number."""
    rows = {
        picture: [_row(line, classes, place) for place, line in read_lines(file)]
        for picture, file in labelled.items()
    }
    every = [row.values for own in rows.values() for row in own]
    tracked = not classes.keypoint_shape[0] and _end_with_tracks(every)
    entries = [
        Entry(
            str(labelled[picture]),
            picture,
            [_box(row, classes, tracked) for row in own],
            size=FRACTIONS,
        )
        for picture, own in rows.items()
    ]
    names = [classes.names[index] for index in sorted(classes.names)]
    if not names:
        last = max((int(box.name) for entry in entries for box in entry.boxes), default=-1)
        names = [str(index) for index in range(last + 1)]
    files = [*labelled.values(), *([classes.file] if classes.file else [])]
    scored = not classes.keypoint_shape[0] and _are_scored(every, tracked)
    return Listing(NAME, origin, files, entries, names, scored=scored)


def _row(line: str, classes: Classes, place: str) -> _Row:
    first, *cells = line.split()
    index = int(first) if first in _DIGITS else whole(first, "the class", place)
    if index not in classes.names and (classes.names or index >= _MAX_UNNAMED):
        known = f"{classes.file} names {len(classes.names)}" if classes.file else "none is named"
        raise LabelError(f"{place}: there is no class {index}; {known}, counted from 0.")
    if len(cells) < 4:
        raise LabelError(f"{place}: expected a class, x, y, width and height, not {shown(line)}.")
    return _Row(place, classes.names.get(index) or str(index), numbers(cells, "the box", place))


def _end_with_tracks(rows: Sequence[list[float]]) -> bool:
    """Whether the long rows end with a track's id from 1, as Ultralytics writes after a confidence.

    A polygon may end with 1 too, on the picture's lower edge, but not all of a set's triangles.
    """
    long = [values for values in rows if len(values) > 5]
    if not long or not all(values[-1] >= 1 and values[-1].is_integer() for values in long):
        return False
    return all(len(values) == 6 for values in long) or any(values[-1] > 1 for values in long)


def _without_track(values: list[float], tracked: bool) -> list[float]:
    return values[:-1] if tracked and len(values) > 5 else values


def _are_scored(rows: Sequence[list[float]], tracked: bool) -> bool:
    """Positions come in pairs, so a value that is left over is a confidence."""
    if not all(len(_without_track(values, tracked)) % 2 for values in rows):
        return False
    return any(0 < _without_track(values, tracked)[-1] < 1 for values in rows)


def _box(row: _Row, classes: Classes, tracked: bool) -> Box:
    values, keypoints = _without_track(row.values, tracked), None
    track = None if values is row.values else int(row.values[-1])
    count, width = classes.keypoint_shape
    if count and len(values) - count * width in (4, 5):
        points = (values[at : at + width] for at in range(4, 4 + count * width, width))
        keypoints = {str(at): (*each, 2 * (min(each) > 0))[:3] for at, each in enumerate(points)}
        values = values[:4]
    if len(values) % 2:
        values = values[:-1]
    if not -0.5 < min(values) <= max(values) < 1.5:
        posed = len(values) > 4 and max(values[:4]) < 1.5
        advice = (
            "Rows with keypoints need a kpt_shape in data.yaml."
            if posed
            else "If these are pixels, divide them by the picture's width and height."
        )
        raise LabelError(
            f"{row.place}: YOLO's numbers are fractions of the picture, from 0 to 1, but here one "
            f"is {max(values, key=abs):g}. {advice}"
        )
    if len(values) > 4:
        return polygon(row.name, values)._replace(track=track)
    return Box(row.name, from_centre(*values), keypoints=keypoints, track=track)
