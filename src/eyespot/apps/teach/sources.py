"""From a folder, video or label file to an album."""

import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from eyespot.apps.teach.frames import MOST_FRAMES, differing_frames
from eyespot.apps.teach.label_file import LabelFile
from eyespot.apps.teach.label_store import LabelStore, checked_name
from eyespot.errors import InputError, LabelError, NoLabelsError
from eyespot.files import PathLike, expanded
from eyespot.io.dataset import Dataset
from eyespot.io.datasets import as_samples, read_dataset
from eyespot.io.frames import FrameSample
from eyespot.io.labels.layouts import TAUGHT_NAME
from eyespot.io.notes import counted, warn
from eyespot.io.sample import Sample
from eyespot.io.sources import find_pictures, is_picture, is_video


def beside(source: Path, name: str) -> Path:
    """The place for one of our files: in a folder, or next to a file and named after it."""
    return source / name if source.is_dir() else source.with_name(f"{source.name}.{name}")


def open_album(
    source: PathLike,
    *,
    labels: PathLike | None = None,
    classes: Sequence[str] = (),
    usual_classes: Sequence[str] = ("object",),
    frames: int = MOST_FRAMES,
    outside: bool = False,
) -> LabelStore:
    """The pictures at `source`, with the labels made here before or else those of the user.

    Args:
        labels: where to save; by default in or beside the source.
        classes: names to add to those that the labels have.
        usual_classes: the names if neither gives any.
        frames: how many to take from a video, at most.
        outside: also show pictures that a link or a label file brings in from outside the folder.
    """
    path = expanded(source).resolve()
    if not path.exists():
        raise InputError(f"There is no file or folder {source}.")
    if path.is_file() and is_picture(path):
        raise InputError(f"{source} is one picture. Name its folder.")
    usual = path if path.name.endswith(TAUGHT_NAME) else beside(path, TAUGHT_NAME)
    file = LabelFile(_writable(expanded(labels).resolve() if labels else usual))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Left out [\d,]+ pictures? without labels")
        own = _own_labels(file)
        copies = {row["id"] for row in file.earlier.get("images", ()) if row.get("copied")}
        made_here = {sample.name for sample in own if sample.image_id not in copies}
        known = _with_users_labels(own, made_here, path, file)
        pictures = _pictures(path, known, frames)
    if path.is_dir() and not outside:
        pictures = _within(path, pictures)
    if not pictures:
        raise InputError(f"{source} holds no pictures.")
    names = tuple(dict.fromkeys([*known.class_names, *map(checked_name, classes)]) or usual_classes)
    file.hold(known, names, made_here)
    file.hold_unread({sample.image_id for sample in own}, names)
    have = {sample.name for sample in known}
    labelled = {index: sample for index, sample in enumerate(pictures) if sample.name in have}
    return LabelStore(path, pictures, labelled, names, file)


def _writable(path: Path) -> Path:
    if path.suffix.lower() != ".json":
        raise InputError(f"Labels are saved as COCO, so their file ends in .json, unlike {path}.")
    folder = next(parent for parent in path.parents if parent.exists())
    if not os.access(folder, os.W_OK):
        raise InputError(f"Labels cannot be saved in {folder}. Name another place with --labels.")
    return path


def _own_labels(file: LabelFile) -> Dataset:
    if file.earlier.get("images"):
        return read_dataset(file.path)
    return Dataset((), tuple(row["name"] for row in file.earlier.get("categories", ())))


def _with_users_labels(own: Dataset, made_here: set[str], source: Path, file: LabelFile) -> Dataset:
    """The user's own label files speak for every picture that was not changed here."""
    if source == file.path or (source.is_file() and is_video(source)):
        return own
    try:
        theirs = as_samples(source, "train")
    except NoLabelsError:
        return own
    if not file.earlier:
        return theirs
    rest = {sample.name: sample for sample in theirs if sample.name not in made_here}
    ours = replace(own, samples=tuple(sample for sample in own if sample.name not in rest))
    return as_samples([ours, replace(theirs, samples=tuple(rest.values()), class_names=())])


def _pictures(source: Path, known: Dataset, frames: int) -> list[Sample]:
    if source.is_dir():
        taken = {sample.name for sample in known} | _held_out(source)
        fresh = [Sample(path) for path in find_pictures(source) if str(path) not in taken]
        return sorted([*known, *fresh], key=lambda sample: str(sample.file))
    if is_video(source):
        own = [each for each in known if isinstance(each, FrameSample) and each.video == source]
        return list(differing_frames(source, frames, own))
    return list(known)


def _held_out(folder: Path) -> set[str]:
    """A data set's validation and test pictures, which must stay out of training."""
    names: set[str] = set()
    for split in ("val", "test"):
        with suppress(LabelError):
            names.update(sample.name for sample in read_dataset(folder, split=split))
    return names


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
