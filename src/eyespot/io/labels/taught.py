"""The label file of `eyespot teach`: COCO, with a record of what was edited and when."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import LabelError
from eyespot.io.documents import read_json
from eyespot.io.labels import coco
from eyespot.io.labels.coco_writer import relative_path
from eyespot.io.labels.listing import Entry, Listing, class_name
from eyespot.io.labels.pictures import Folders
from eyespot.io.labels.splits import is_generic
from eyespot.io.sources import is_video

TAUGHT_NAME = "eyespot-labels.json"
"""How the name of a file that `eyespot teach` saved ends."""
_LEVELS = 3
"""How many folders above a path, or below the top of its data set, are searched."""

Document = dict[str, Any]


class ClassChange(NamedTuple):
    """A class renamed, merged into another, or deleted (`new` is None). Times are Unix ms."""

    time: int
    old: str
    new: str | None


class Edit(NamedTuple):
    """What is known of a picture whose labels were made or changed in `teach`.

    Attributes:
        mends: the file or folder of the user's own labels for it, if there were any.
        replaces: their boxes. Files of the first release do not say.
        settled: the labels were checked against a model. Files of the first release do not say.
    """

    time: int
    mends: Path | None = None
    replaces: list[list[float]] | None = None
    settled: bool | None = False

    def as_json(self, folder: Path) -> Document:
        mends = self.mends and relative_path(self.mends, folder)
        return {**self._asdict(), "mends": mends}


def is_taught(path: Path) -> bool:
    return path.name.lower().endswith(TAUGHT_NAME)


def named_source(path: Path) -> Path:
    """The folder, label file or video that a taught file's name says it was made from."""
    return path.parent / path.name[: -len(TAUGHT_NAME)].rstrip(".")


def changed_name(name: str, changes: Iterable[ClassChange]) -> str | None:
    """What a class is called after the changes; None if it was deleted."""
    current: str | None = name
    for change in changes:
        if current == change.old:
            current = change.new
    return current


def changed_names(names: Iterable[str], changes: Sequence[ClassChange]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (changed_name(name, changes) for name in names))))


def in_classes(
    labels: Detections, classes: Sequence[str], changes: Sequence[ClassChange] = ()
) -> Detections:
    """The labels after the changes, with `class_id` counting through `classes`."""
    names = [changed_name(name, changes) for name in labels.class_name.tolist()]
    kept = [name for name in names if name]
    if len(kept) < len(names):
        labels = labels[np.array([name is not None for name in names])]
    return labels.replace(class_name=kept, class_id=[classes.index(name) for name in kept])


class TaughtFile:
    """A file that `teach` saved. Its pictures are edits, or mere copies of the user's labels.

    Attributes:
        document: the COCO document, with the `dormant` rows among the others. Those are edits of
            pictures that had left the set when it was saved.
        saved: when it was written. Its class names are those of that time.
        edits: by image id.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.document = path, read_json(path)
        self._folder = path.parent.resolve()
        self.listing = coco.listing_of(self.document, path)
        stated = coco.taught_from(self.document, path)
        self.source = stated or (named_source(path) if is_taught(path) else path)
        try:
            self._read_record(self.document.get("teach", {}))
        except (AttributeError, KeyError, TypeError, ValueError) as fault:
            raise LabelError(f"{path}: its record of edits is damaged ({fault!r}).") from None

    def _read_record(self, record: Document) -> None:
        self.saved = int(record.get("saved") or self.path.stat().st_mtime_ns // 10**6)
        place = f"{self.path}, class changes"
        self.class_changes = [
            ClassChange(int(time), class_name(old, place), new and class_name(new, place))
            for time, old, new in record.get("class_changes", ())
        ]
        if dormant := record.get("dormant"):
            for key in ("images", "annotations"):
                self.document[key] = [*self.document[key], *dormant[key]]
            self.listing = coco.listing_of(self.document, self.path)
        self.edits: dict[object, Edit] = {
            entry.image_id: self._edit(image.get("edit"))
            for entry, image in zip(self.listing.entries, self.document["images"], strict=True)
            if not image.get("copied")
        }

    def _edit(self, record: Document | None) -> Edit:
        if record is None:
            of_label_file = not (self.source == self.path or self.source.is_dir())
            mends = self.source if of_label_file and not is_video(self.source) else None
            return Edit(self.saved, mends, settled=None)
        mends, replaces = record["mends"], record["replaces"]
        return Edit(
            int(record["time"]),
            self.place_of(mends) if mends else None,
            None if replaces is None else np.array(replaces, float).reshape(-1, 4).tolist(),
            record["settled"],
        )

    def place_of(self, written: str | Path) -> Path:
        """Where a path in this file leads. `teach` writes them from the folder's real place."""
        return Path(os.path.normpath(self._folder / written))

    def time_of(self, image_id: object) -> int:
        """When a picture was edited. A copy is older than any edit."""
        return self.edits[image_id].time if image_id in self.edits else 0

    def rows(self, *, copies: bool) -> Listing:
        """The latest row of each picture."""
        latest: dict[object, Entry] = {}
        for entry in self.listing.entries:
            if copies or entry.image_id in self.edits:
                rival = latest.setdefault((entry.picture, entry.frame), entry)
                if self.time_of(entry.image_id) > self.time_of(rival.image_id):
                    latest[entry.picture, entry.frame] = entry
        return replace(self.listing, entries=list(latest.values()))


def set_folders(path: Path, folders: Folders) -> list[Path]:
    """The top of the data set at `path`, and the folders such as `train` or `labels` below it."""
    top = path if path.is_dir() else path.parent
    while is_generic(top.name):
        top = top.parent
    found, level = [top], [top]
    for _ in range(_LEVELS - 1):
        level = [
            folder / name
            for folder in level
            for name in folders.names(folder)
            if "." not in name and is_generic(name) and os.path.isdir(folder / name)  # noqa: PTH112
        ]
        found += level
    return found


def files_near(path: Path, origins: Collection[Path], folders: Folders) -> list[Path]:
    """The taught files that may speak of the pictures of a data set, whose labels are `origins`."""
    label_folders = [origin if origin.is_dir() else origin.parent for origin in origins]
    places = dict.fromkeys([*set_folders(path, folders), *label_folders, *path.parents[:_LEVELS]])
    return [
        place / name
        for place in places
        for name in folders.names(place)
        if name.lower().endswith(TAUGHT_NAME)
    ]
