"""Data sets in, whatever their format."""

import gc
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import InputError, LabelError, NoLabelsError
from eyespot.files import PathLike, absolute
from eyespot.io.dataset import Dataset
from eyespot.io.documents import read_json, remember_json, remembering_json
from eyespot.io.labels import coco, opencv_lists
from eyespot.io.labels.assemble import assemble
from eyespot.io.labels.choice import pictures_of, without_results
from eyespot.io.labels.edits import EditedSet, Selection
from eyespot.io.labels.layouts import find_sources
from eyespot.io.labels.listing import Listing
from eyespot.io.labels.orientation import with_corners
from eyespot.io.labels.pictures import Folders
from eyespot.io.labels.sniffing import SUFFIXES, LabelFormat, sniff
from eyespot.io.labels.sources import LabelSource
from eyespot.io.labels.spellings import unify_spellings
from eyespot.io.labels.splits import SPLIT_NAMES, choose
from eyespot.io.labels.taught import is_taught, named_source
from eyespot.io.notes import counted, warn
from eyespot.io.sample import Sample
from eyespot.io.sources import find_pictures, is_picture, is_video

Data = PathLike | Sequence[PathLike] | Sequence[Sample]

_log = logging.getLogger("eyespot")


def read_dataset(path: PathLike, *, split: str | None = None) -> Dataset:
    """The labelled pictures in a label file or a folder, in any of the known formats.

    Args:
        split: "train", "val" or "test". By default all are read. A set that is not split counts
            as "train".

    Raises:
        LabelError: a label cannot be understood, or there is no such split.
    """
    return _read(path, split, None)


def is_dataset_file(path: PathLike) -> bool:
    """Whether a file's name is one that label files have."""
    return Path(path).suffix.lower() in SUFFIXES


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes many small objects and no cycles, which the collector would search in vain."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _select(
    sources: list[LabelSource], path: Path, split: str | None, purpose: str | None, folders: Folders
) -> tuple[Selection, set[str | None]]:
    """The wanted splits, and all that there are."""
    # A file of no split may still sort its own pictures into splits.
    if all(source.split is None for source in sources):
        parts = [part for source in sources for part in _by_split(source.listing)]
        for_taught = "train" if any(part.split == "train" for part in parts) else None
        sources = [
            LabelSource(for_taught if part.taught else part.split, partial(replace, part))
            for part in parts
        ]
    available = {source.split for source in sources}
    chosen = choose(available, split, purpose, path)
    wanted = [replace(s.listing, split=s.split) for s in sources if s.split in chosen]
    held_out = [source for source in sources if source.split not in (*chosen, None)]
    own = [listing for listing in wanted if not listing.taught]
    taught = [listing.origin for listing in wanted if listing.taught]
    return Selection(path, chosen, own, taught, partial(_pictures, held_out, folders)), available


def _pictures(sources: list[LabelSource], folders: Folders) -> set[str]:
    """The names of the pictures that the sources label, taught files among them."""

    def whole(source: LabelSource) -> Listing:
        return coco.read(source.listing.origin) if source.listing.taught else source.listing

    return pictures_of([LabelSource(each.split, partial(whole, each)) for each in sources], folders)


def taught_source(path: Path) -> Path | None:
    """The folder or label file that a file of `teach` was made from, or else that file itself.

    None for any other path.
    """
    if not (path.suffix.lower() == ".json" and path.is_file()):
        return None
    document = None
    with suppress(LabelError):  # The reader of its format says what is wrong.
        remember_json(path, document := read_json(path))
    source = coco.taught_from(document, path) or (named_source(path) if is_taught(path) else None)
    return path if source and (is_video(source) or not source.exists()) else source


@_collector_paused()
@remembering_json()
def read_edited(
    path: Path, split: str | None, purpose: str | None, labels: Path | None = None
) -> EditedSet:
    """The labels at an absolute path, with their edits. `labels` is a further file of `teach`."""
    if labels is None and (source := taught_source(path)):
        path, labels, purpose = source, path, "train"
    folders = Folders(path if path.is_dir() else None)
    try:
        sources = find_sources(path, folders, labels)
    except NoLabelsError:
        # The pictures may have been labelled through a folder above this one.
        if (edited := EditedSet(Selection(path, [None], [], [], set), folders)).dataset:
            return edited
        raise
    selection, available = _select(sources, path, split, purpose, folders)
    if path.is_dir() and any(listing.scored for listing in selection.listings):
        selection, available = _select(without_results(sources), path, split, purpose, folders)
    unify_spellings(selection.listings)
    edited = EditedSet(selection, folders)
    if None in available and None not in selection.splits and "train" in selection.splits:
        warn(f"Left out the labels in {path} that belong to no split.")
    return edited


def _read(path: PathLike, split: str | None, purpose: str | None) -> Dataset:
    edited = read_edited(absolute(path), split, purpose)
    dataset = edited.dataset
    if not (dataset or edited.has_entries):
        raise NoLabelsError(
            f"{path} holds no labelled pictures{_of_split([dataset.split], ' in its {} split')}."
        )
    if dataset.unlabelled:
        warn(
            f"Left out {counted(dataset.unlabelled, 'picture')} without labels in {path}. "
            "Only a picture with an empty label counts as background."
        )
    return dataset


def _of_split(splits: Sequence[str | None], wording: str) -> str:
    return wording.format(SPLIT_NAMES[splits[0]]) if len(splits) == 1 and splits[0] else ""


def _by_split(listing: Listing) -> list[Listing]:
    splits = dict.fromkeys(entry.split for entry in listing.entries) or [None]
    return [
        replace(listing, split=split, entries=[e for e in listing.entries if e.split == split])
        for split in splits
    ]


def _items(data: Any) -> list[Any]:
    lone = isinstance(data, str | os.PathLike | Sample | Dataset) or not isinstance(data, Iterable)
    items = [data] if lone else list(data)
    for item in items:
        if not isinstance(item, str | os.PathLike | Sample | Dataset):
            raise InputError(f"Labelled data is a path or a Sample, not a {type(item).__name__}.")
    return items


def as_samples(data: Any, purpose: str = "train", *, split: str | None = None) -> Dataset:
    """One data set from paths, data sets or samples.

    Of a path with splits, the purpose "train" takes the training split, and "evaluate" the test
    split or else the validation split, unless `split` names one. It logs what it took.
    """
    sets: list[Dataset] = []
    loose = []
    for item in _items(data):
        if isinstance(item, Sample):
            loose.append(item)
        elif isinstance(item, Dataset):
            sets.append(item)
        else:
            sets.append(dataset := _read(item, split, purpose))
            boxes = sum(len(sample.labels) for sample in dataset)
            _log.info(
                f"Read {_of_split([dataset.split], 'the {} split of ')}{item} ({dataset.format}): "
                f"{counted(len(dataset), 'picture')}, {counted(boxes, 'box')}."
            )
    return sets[0] if len(sets) == 1 and not loose else _joined(sets, loose)


def _joined(sets: list[Dataset], loose: list[Sample]) -> Dataset:
    """Classes are matched by name. A picture that several sets hold gets the labels of all."""
    listed = [sample for dataset in sets for sample in dataset]
    if any(sample.labels.corners is not None for sample in (*listed, *loose)):
        listed, loose = (
            [sample.with_labels(with_corners(sample.labels)) for sample in group]
            for group in (listed, loose)
        )
    by_name: dict[str, Sample] = {}
    for sample in listed:
        key = sample.name if sample.file else str(id(sample))
        earlier = by_name.setdefault(key, sample)
        if earlier.labels != sample.labels:
            by_name[key] = earlier.with_labels(_merged(earlier.labels, sample.labels))
    samples = [*by_name.values(), *loose]
    declared = [name for dataset in sets for name in dataset.class_names]
    used = [name for sample in samples for name in sample.labels.class_name.tolist()]
    ids = {name: index for index, name in enumerate(dict.fromkeys(declared + used))}

    def renumbered(labels: Detections) -> Detections:
        return labels.replace(class_id=[ids[name] for name in labels.class_name.tolist()])

    posed = next((dataset for dataset in sets if dataset.keypoint_names), Dataset((), ()))
    splits = {dataset.split for dataset in sets}
    return Dataset(
        tuple(sample.with_labels(renumbered(sample.labels)) for sample in samples),
        tuple(ids),
        " and ".join(dict.fromkeys(dataset.format for dataset in sets)) or "samples",
        splits.pop() if len(splits) == 1 and not loose else None,
        keypoint_names=posed.keypoint_names,
        skeleton=posed.skeleton,
        label_files=tuple(file for dataset in sets for file in dataset.label_files),
        unlabelled=sum(dataset.unlabelled for dataset in sets),
        unread=tuple(message for dataset in sets for message in dataset.unread),
    )


def _merged(first: Detections, second: Detections) -> Detections:
    def keys(labels: Detections) -> Iterator[tuple[str, bytes]]:
        places = labels.xyxy if labels.corners is None else labels.corners
        return zip(labels.class_name.tolist(), map(bytes, places), strict=True)

    known = set(keys(first))
    new = np.array([key not in known for key in keys(second)], bool)
    return Detections.concatenate([first, second[new]])


def read_negatives(paths: Any) -> list[Sample]:
    """Pictures without objects: files, folders, lists of files, or a data set's empty pictures."""
    samples: list[Sample] = []
    for item in _items(paths):
        found = _negatives(item)
        if not found:
            raise InputError(f"{item} holds no pictures without objects, to use as negatives.")
        samples += found
    return samples


def _negatives(item: Any) -> list[Sample]:
    if isinstance(item, Sample):
        return [item]
    if not isinstance(item, Dataset):
        path = absolute(item)
        if path.is_dir():
            return [Sample(file) for file in find_pictures(path)]
        if path.is_file() and is_picture(path):
            return [Sample(path)]
        if path.is_file() and is_video(path):
            raise InputError(f"{item} is a video; negatives are pictures. Save some of its frames.")
        if sniff(path) is LabelFormat.PICTURE_LIST:
            item = assemble([replace(opencv_lists.read(path), unlabelled=0)], None, Folders())
        else:
            item = _read(item, None, "train")
    return [sample for sample in item if not len(sample.labels)]
