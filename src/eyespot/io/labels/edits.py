"""One set of labels per data set: the user's own, with the edits of `eyespot teach` laid over them.

The user's files say which pictures are in the set, and in which split. Each picture has the labels
of its latest edit, whichever path `teach` was given and whichever path is read.
"""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import LabelError
from eyespot.io.dataset import Dataset
from eyespot.io.labels import coco
from eyespot.io.labels.assemble import assemble, locate
from eyespot.io.labels.listing import Entry, Listing
from eyespot.io.labels.orientation import with_corners
from eyespot.io.labels.pictures import Folders
from eyespot.io.labels.taught import (
    ClassChange,
    Edit,
    TaughtFile,
    changed_name,
    changed_names,
    files_near,
    in_classes,
    set_folders,
)
from eyespot.io.notes import Notes, counted
from eyespot.io.sample import Sample
from eyespot.io.sources import is_picture

_SAME_EDGE = 1.5
"""Pixels by which one box may differ between two formats."""
_CONFIGURATIONS = (".yaml", ".yml", ".data", ".txt")

_log = logging.getLogger("eyespot")


class Selection(NamedTuple):
    """The part of a data set that is being read.

    Attributes:
        listings: the user's own labels of that part.
        taught: the taught files that lie in it, and so may add pictures.
        other_pictures: gives the names of the pictures in the other splits.
    """

    path: Path
    splits: Sequence[str | None]
    listings: Sequence[Listing]
    taught: Sequence[Path]
    other_pictures: Callable[[], set[str]]


class TaughtRow(NamedTuple):
    """A picture as a taught file has it."""

    file: TaughtFile
    sample: Sample

    @property
    def edit(self) -> Edit | None:
        return self.file.edits.get(self.sample.image_id)

    @property
    def time(self) -> int:
        return self.file.time_of(self.sample.image_id)


class EditedSet:
    """A data set as it stands after all edits.

    Attributes:
        has_entries: whether the user's labels name any picture.
        own: the user's labels alone, by picture name.
        rows: the rows of taught files that speak of each picture, the latest last.
        class_changes: those of all the set's taught files, in order.
    """

    def __init__(self, selection: Selection, folders: Folders) -> None:
        self._selection, self._folders = selection, folders
        listings, splits = selection.listings, selection.splits
        split = splits[0] if len(splits) == 1 else None
        self._users = Dataset((), (), coco.NAME, split)
        self.has_entries = any(listing.entries for listing in listings)
        if self.has_entries:
            self._users = assemble(listings, split, folders)
        self.rows: dict[str, list[TaughtRow]] = {}
        self.class_changes: list[ClassChange] = []
        self._unread: list[str] = []
        self._keypoint_names: dict[Path, tuple[str, ...]] = {}
        self.dataset = self._users
        self._real = cache(Path.resolve)
        near = files_near(selection.path, {each.origin for each in listings}, folders)
        paths = dict.fromkeys([*selection.taught, *near])
        files = [TaughtFile(path) for path in paths if path.is_file()]
        if files := [file for file in files if self._take(file)]:
            self.dataset = self._laid_over(files)

    @cached_property
    def own(self) -> dict[str, Sample]:
        return {sample.name: sample for sample in self._users}

    @cached_property
    def origins(self) -> dict[str, Path]:
        """The file or folder of each picture's own labels."""
        return {
            sample.name: listing.origin
            for listing in self._selection.listings
            for _, sample in locate(listing, self._folders, Notes())
        }

    @cached_property
    def other_pictures(self) -> set[str]:
        """The names of those in the splits that were not read."""
        return self._selection.other_pictures()

    def _take(self, file: TaughtFile) -> bool:
        """Note the file's rows that belong to this set, and say whether the file does."""
        inside = file.path in self._selection.taught
        # Copies count only once the labels that they were copied from are gone.
        listing = file.rows(copies=inside and not self.own)
        wanted = [found for each in listing.entries if (found := self._placed(file, each, inside))]
        taken = False
        for sample in self._samples(replace(listing, entries=wanted)):
            row = TaughtRow(file, sample)
            if self._mends(row, inside) if sample.name in self.own else self._adds(row, inside):
                self.rows.setdefault(sample.name, []).append(row)
                taken = True
        return taken or inside or self._shares_classes(file)

    def _placed(self, file: TaughtFile, entry: Entry, inside: bool) -> Entry | None:
        """The entry with this set's path for its picture; None if it cannot be one of the set."""
        if own := self._own_file(file.place_of(entry.picture)):
            return replace(entry, picture=own)
        edit = file.edits.get(entry.image_id)
        if inside and not (self.own and edit and edit.mends):
            return entry  # It would be missed, so it is sought like any picture.
        path = Path(os.path.normpath(file.path.parent / entry.picture))
        return entry if self._covers(path) and os.path.isfile(path) else None  # noqa: PTH113

    def _own_file(self, path: Path) -> Path | None:
        """The set's own path to a picture, whatever links to folders lead to it."""
        return self._own_files.get((self._real(path.parent), path.name))

    @cached_property
    def _own_files(self) -> dict[tuple[Path, str], Path]:
        files = filter(None, (sample.file for sample in self._users))
        return {(self._real(file.parent), file.name): file for file in files}

    def _samples(self, listing: Listing) -> Sequence[Sample]:
        if not listing.entries:
            return ()
        try:
            read = assemble([replace(listing, unlabelled=0)], None, self._folders)
        except LabelError as fault:
            self._unread.append(str(fault))
            return ()
        self._unread += read.unread
        self._keypoint_names[listing.origin] = read.keypoint_names
        return read

    def _mends(self, row: TaughtRow, inside: bool) -> bool:
        """Whether an edit is of these labels, and not of another set of the same pictures."""
        edit, name = row.edit, row.sample.name
        origin = self.origins[name]
        if edit is None:
            return False
        if edit.mends is None:
            related = origin.is_relative_to(row.file.source) or self._knows(row.file)
            # A detector's results are mended only by teaching them.
            results = any(listing.scored for listing in self._selection.listings)
            return inside or (related and not results)
        if self._real(edit.mends) == self._real(origin):
            return True
        if edit.replaces is None:
            return origin.is_dir() or edit.mends.suffix.lower() in _CONFIGURATIONS
        return self._knows(row.file) and _same_boxes(edit.replaces, self.own[name].labels.xyxy)

    def _adds(self, row: TaughtRow, inside: bool) -> bool:
        """Whether a picture that the user's labels lack joins them."""
        if row.edit and row.edit.mends and (self.own or not inside):
            return False  # The user's own labels decide, and they have left it out.
        wanted = inside or row.sample.name in self.rows or self._covers(row.sample.file)
        return wanted and row.sample.name not in self.other_pictures

    def _covers(self, picture: Path | None) -> bool:
        return bool(picture and any(picture.is_relative_to(each) for each in self._open_folders))

    @cached_property
    def _open_folders(self) -> list[Path]:
        """Those whose every picture is for training: the one named, and those of a YOLO split."""
        path, splits, listings, *_ = self._selection
        if not {"train", None} & {*splits}:
            return []
        origins = [each.origin for each in listings if each.split in ("train", None)]
        return [folder for folder in (path, *origins) if folder.is_dir()]

    def _knows(self, file: TaughtFile) -> bool:
        names = {*file.listing.class_names, *(change.old for change in file.class_changes)}
        return not names.isdisjoint(self._users.class_names)

    def _shares_classes(self, file: TaughtFile) -> bool:
        """Whether a file without edits of these pictures has changed their classes."""
        if not (file.class_changes and self._knows(file)):
            return False
        path, splits, *_ = self._selection
        if {*splits} <= {"val", "test"} and file.path.parent in set_folders(path, self._folders):
            return True
        whole_set = file.source.is_dir() or file.source.suffix.lower() in _CONFIGURATIONS
        if not (whole_set or path.is_dir() or file.source == path):
            return False
        return any(self._own_file(file.place_of(each.picture)) for each in file.listing.entries)

    def changes_since(self, time: int) -> list[ClassChange]:
        return [change for change in self.class_changes if change.time > time]

    def _laid_over(self, files: Sequence[TaughtFile]) -> Dataset:
        users = self._users
        self.class_changes = sorted(
            (change for file in files for change in file.class_changes), key=lambda each: each.time
        )
        for rows in self.rows.values():
            rows.sort(key=lambda row: row.time)
        names = changed_names(users.class_names, self.class_changes)
        for file in files:
            names += changed_names(file.listing.class_names, self.changes_since(file.saved))
        names = tuple(dict.fromkeys(names))
        points = users.keypoint_names or next(filter(None, self._keypoint_names.values()), ())
        added = self._added()
        samples = [self._current(sample, names, points) for sample in (*users, *added)]
        if not samples and self._unread:
            raise LabelError(self._unread[0])
        if any(sample.labels.corners is not None for sample in samples):
            samples = [sample.with_labels(with_corners(sample.labels)) for sample in samples]
        self._tell(files)
        return replace(
            users,
            samples=tuple(samples),
            class_names=names,
            keypoint_names=points,
            category_ids=self._category_ids(files),
            label_files=(*users.label_files, *(file.path for file in files)),
            unlabelled=self._unlabelled(samples) if added else users.unlabelled,
            unread=(*users.unread, *self._unread),
        )

    def _category_ids(self, files: Sequence[TaughtFile]) -> dict[str, int]:
        """The user's; a class into which another was merged keeps its own."""
        if not self.own:
            return dict(max(files, key=lambda file: file.saved).listing.category_ids)
        ids: dict[str, int] = {}
        for old, key in self._users.category_ids.items():
            if (name := changed_name(old, self.class_changes)) and (name == old or name not in ids):
                ids[name] = key
        return ids

    def _added(self) -> list[Sample]:
        """The pictures that only `teach` has labelled, with image ids that no other has."""
        added = [rows[-1].sample for name, rows in self.rows.items() if name not in self.own]
        added.sort(key=lambda sample: (str(sample.file), getattr(sample, "frame", 0)))
        ids = [sample.image_id for sample in self._users]
        if not ids and len({sample.image_id for sample in added}) == len(added):
            return added
        free = count(max((key for key in ids if isinstance(key, int)), default=0) + 1)
        added = [sample.with_labels(sample.labels) for sample in added]
        for sample in added:
            sample.image_id = None if None in ids[:1] else next(free)
        return added

    def _current(self, sample: Sample, names: Sequence[str], points: Sequence[str]) -> Sample:
        if sample.name not in self.rows:
            return sample.with_labels(in_classes(sample.labels, names, self.class_changes))
        file, edited = self.rows[sample.name][-1]
        labels = in_classes(edited.labels, names, self.changes_since(file.saved))
        current = sample.with_labels(_with_points(labels, self._keypoint_names[file.path], points))
        current.rejected, current.partial = edited.rejected, edited.partial
        return current

    def _unlabelled(self, samples: Sequence[Sample]) -> int:
        labelled = {sample.name for sample in samples} | self.other_pictures
        places = {sample.path.parent for sample in samples if sample.path}
        return sum(
            is_picture(name) and str(place / name) not in labelled
            for place in places
            for name in self._folders.names(place)
        )

    def _tell(self, files: Sequence[TaughtFile]) -> None:
        for file in files if self.own else ():
            taken = sum(rows[-1].file is file for rows in self.rows.values())
            parts = {"picture": taken, "class": len(file.class_changes)}
            if what := [counted(number, thing) for thing, number in parts.items() if number]:
                _log.info(f"Took the changes to {' and '.join(what)} from {file.path}.")


def _same_boxes(first: list[list[float]], second: np.ndarray) -> bool:
    """In whatever order they are listed."""
    if len(first) != len(second):
        return False
    edges = np.reshape(first, (-1, 4))
    return bool(np.allclose(np.sort(edges, 0), np.sort(second, 0), atol=_SAME_EDGE))


def _with_points(labels: Detections, names: Sequence[str], wanted: Sequence[str]) -> Detections:
    """With the wanted keypoints in their order; those that the labels lack are absent."""
    if tuple(names) == tuple(wanted):
        return labels
    points = np.zeros((len(labels), len(wanted), 3))
    for column, name in enumerate(wanted):
        if labels.keypoints is not None and name in names:
            points[:, column] = labels.keypoints[:, names.index(name)]
    return labels.replace(keypoints=points)
