"""From a folder, video or label file to a store of its labels."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from eyespot.apps.teach.frames import MOST_FRAMES, differing_frames
from eyespot.apps.teach.label_file import LabelFile
from eyespot.apps.teach.label_store import ClassList, LabelStore, checked_name
from eyespot.errors import InputError
from eyespot.files import PathLike, expanded
from eyespot.io.datasets import read_edited, taught_source
from eyespot.io.frames import FrameSample
from eyespot.io.labels.edits import EditedSet
from eyespot.io.labels.taught import TAUGHT_NAME, Edit, changed_names, in_classes
from eyespot.io.notes import counted, warn
from eyespot.io.sample import Sample
from eyespot.io.sources import find_pictures, is_picture, is_video


def beside(source: Path, name: str) -> Path:
    """The place for one of our files: in a folder, or next to a file and named after it."""
    return source / name if source.is_dir() else source.with_name(f"{source.name}.{name}")


def open_store(
    source: PathLike,
    *,
    labels: PathLike | None = None,
    classes: Sequence[str] = (),
    usual_classes: Sequence[str] = ("object",),
    frames: int = MOST_FRAMES,
    outside: bool = False,
) -> LabelStore:
    """The pictures at `source`, with the labels that `eyespot train` would read.

    Args:
        labels: where to save; by default in or beside the source.
        classes: names to add to those that the labels have.
        usual_classes: the names if neither gives any.
        frames: how many to take from a video, at most.
        outside: also show pictures that a link or a label file brings in from outside the folder.
    """
    path = _real_place(expanded(source))
    if not path.exists():
        raise InputError(f"There is no file or folder {source}.")
    if path.is_file() and is_picture(path):
        raise InputError(f"{source} is one picture. Name its folder.")
    usual = beside(path, TAUGHT_NAME)
    if origin := taught_source(path):
        path, usual = origin, path
    place = _writable(expanded(labels).resolve() if labels else usual)
    named_after_it = place in (path, beside(path, TAUGHT_NAME))
    file = LabelFile(place, None if named_after_it else path)
    known = _read(path, file)
    names = _class_names(known, file, classes) or tuple(usual_classes)
    samples = [each.with_labels(in_classes(each.labels, names)) for each in known.dataset]
    pictures = _pictures(path, samples, known, frames)
    if path.is_dir() and not outside:
        pictures = _within(path, pictures)
    if not pictures:
        held_out = " outside its validation and test splits" if known.other_pictures else ""
        raise InputError(f"{source} holds no pictures{held_out}.")
    edits = {sample.name: _edit_of(sample.name, known) for sample in samples}
    _hold(file, known, edits, names)
    indices = {index: each for index, each in enumerate(pictures) if each.name in edits}
    by_index = {index: edits[sample.name] for index, sample in indices.items()}
    class_list = ClassList(names, tuple(known.class_changes))
    return LabelStore(path, pictures, indices, class_list, file, by_index)


def _real_place(path: Path) -> Path:
    """A link to a label file is not followed: `eyespot train` looks for edits beside the link."""
    real = path.resolve()
    followed = not path.is_file() or is_video(path) or beside(real, TAUGHT_NAME).exists()
    return real if followed else path.parent.resolve() / path.name


def _read(source: Path, file: LabelFile) -> EditedSet:
    if source.is_file() and is_video(source):
        source = file.path
    return read_edited(source, None, "train", file.path)


def _class_names(known: EditedSet, file: LabelFile, more: Sequence[str]) -> tuple[str, ...]:
    """Those of an earlier run keep their places, and so their keys and colours."""
    names = known.dataset.class_names
    if earlier := file.earlier:
        own = changed_names(earlier.listing.class_names, known.changes_since(earlier.saved))
        used = {name for sample in known.dataset for name in sample.labels.class_name.tolist()}
        names = (*own, *(name for name in names if name in used))
    return tuple(dict.fromkeys([*names, *map(checked_name, more)]))


def _edit_of(name: str, known: EditedSet) -> Edit:
    """A picture's latest edit, as one of the user's labels that it has now."""
    edit = (known.rows[name][-1].edit if name in known.rows else None) or Edit(0)
    if name not in known.own:
        return edit._replace(settled=bool(edit.settled))
    boxes = known.own[name].labels.xyxy.astype(float).round(1).tolist()
    # A picture that the first release saved over the user's labels had been checked.
    return Edit(edit.time, known.origins[name], boxes, edit.settled is not False)


def _hold(file: LabelFile, known: EditedSet, edits: dict[str, Edit], names: Sequence[str]) -> None:
    """Give the file its own edits back, with copies of all other labels."""
    ours = {
        name: edits[name]
        for name, rows in known.rows.items()
        if rows[-1].file.path == file.path and rows[-1].edit
    }
    file.hold(known.dataset, ours, names, known.dataset.keypoint_names)
    if earlier := file.earlier:
        rows = (row for rows in known.rows.values() for row in rows)
        read = {row.sample.image_id for row in rows if row.file.path == file.path}
        wanted = {entry.image_id for entry in earlier.rows(copies=not known.own).entries}
        file.hold_dormant({*(wanted - read)}, names, known.changes_since(earlier.saved))


def _writable(path: Path) -> Path:
    if path.suffix.lower() != ".json":
        raise InputError(f"Labels are saved as COCO, so their file ends in .json, unlike {path}.")
    folder = next(parent for parent in path.parents if parent.exists())
    if not os.access(folder, os.W_OK):
        raise InputError(f"Labels cannot be saved in {folder}. Name another place with --labels.")
    return path


def _pictures(source: Path, labelled: list[Sample], known: EditedSet, frames: int) -> list[Sample]:
    if source.is_dir():
        taken = {sample.name for sample in labelled} | known.other_pictures
        fresh = [Sample(path) for path in find_pictures(source) if str(path) not in taken]
        return sorted([*labelled, *fresh], key=lambda sample: str(sample.file))
    if is_video(source):
        own = [each for each in labelled if isinstance(each, FrameSample) and each.video == source]
        return list(differing_frames(source, frames, own))
    return labelled


def _within(folder: Path, pictures: list[Sample]) -> list[Sample]:
    @cache
    def inside(path: Path) -> bool:
        return path.resolve().is_relative_to(folder)

    files = [sample.file or folder for sample in pictures]
    kept = [
        sample
        for sample, file in zip(pictures, files, strict=True)
        if inside(file if file.is_symlink() else file.parent)
    ]
    if len(kept) < len(pictures):
        strangers = counted(len(pictures) - len(kept), "picture")
        warn(f"Not showing {strangers} from outside {folder}. Add --outside to show them.")
    return kept
