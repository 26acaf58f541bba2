"""From what label files say to samples: find the pictures, and fit the boxes to them."""

from collections.abc import Sequence
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import InputError, LabelError
from eyespot.io.dataset import Dataset
from eyespot.io.frames import frame_sample
from eyespot.io.labels import coco
from eyespot.io.labels.fitting import Fit, fit_labels, moved
from eyespot.io.labels.listing import Box, Entry, Listing, shown
from eyespot.io.labels.orientation import oriented_columns
from eyespot.io.labels.pictures import Finder, Folders
from eyespot.io.labels.sequences import link_frames
from eyespot.io.labels.splits import split_of
from eyespot.io.notes import Notes
from eyespot.io.sample import Sample
from eyespot.io.sources import is_picture, is_video

Pair = tuple[Entry, Sample]
_MAX_POINTS = 50_000_000


def assemble(listings: Sequence[Listing], split: str | None, folders: Folders) -> Dataset:
    """One data set from listings of one format. Warnings tell what was left out or changed."""
    notes, first = Notes(), listings[0]
    located = [locate(listing, folders, notes) for listing in listings]
    unlabelled = _count_unlabelled(listings, located, folders)
    pairs = _readable(_each_once(list(chain(*located)), listings), notes)
    fitted = [(pair, fit) for pair, fit in zip(pairs, fit_labels(pairs, notes), strict=True) if fit]
    names = _names(
        [each.class_names for each in listings], {b.name for e, _ in pairs for b in e.boxes}
    )
    points = _names(
        [each.keypoint_names for each in listings],
        {
            name
            for entry, _ in pairs
            for box in entry.boxes
            if box.keypoints
            for name in box.keypoints
        },
    )
    if len(points) * sum(len(entry.boxes) for entry, _ in pairs) > _MAX_POINTS:
        raise LabelError(f"{first.origin} has over {_MAX_POINTS:,} keypoints, which is the limit.")
    # COCO's own scorer takes boxes as they are, and its figures must be matched.
    pairs = _label(fitted, names, points, first.format != coco.NAME, notes)
    if not pairs and notes.unread:
        raise LabelError(f"No labelled picture can be used. {notes.unread[0]}")
    notes.tell()
    link_frames(pairs, folders)
    return Dataset(
        tuple(sample for _, sample in pairs),
        names,
        first.format,
        split,
        {name: key for each in reversed(listings) for name, key in each.category_ids.items()},
        points,
        tuple(first.skeleton),
        tuple(dict.fromkeys(file for listing in listings for file in listing.files)),
        unlabelled,
        tuple(notes.unread),
    )


def _names(declared: Sequence[Sequence[str]], used: set[str]) -> tuple[str, ...]:
    """The declared names in their order, then the others sorted, with 2 before 10."""
    others = sorted(used, key=lambda name: name.zfill(20) if name.isdecimal() else name)
    return tuple(dict.fromkeys(chain(*declared, others)))


def locate(listing: Listing, folders: Folders, notes: Notes) -> list[Pair]:
    """A sample, as yet unlabelled, for each entry whose picture or video is there."""
    finder, entries = Finder(listing.origin, listing.split, folders), listing.entries
    found = finder.find([entry.picture for entry in entries if isinstance(entry.picture, str)])
    paths = [e.picture if isinstance(e.picture, Path) else found.get(e.picture) for e in entries]
    lost = [entry for entry, path in zip(entries, paths, strict=True) if not path]
    others = finder.find([name for entry in lost for name in (entry.alias, entry.video) if name])
    taken = set(paths) if lost else set()
    for file in listing.orphans:
        notes.lose(f"{file} matches no picture.")
    pairs = []
    for entry, path in zip(entries, paths, strict=True):
        if not path and (other := others.get(entry.alias or "")) not in taken:
            path = other
        video = (
            others.get(entry.video or "") if not path else path if entry.frame is not None else None
        )
        if video and is_video(video) and entry.frame is not None:
            sample: Sample = frame_sample(video, entry.frame)
        elif path:
            sample = Sample(path)
        elif entry.spare:
            sample = entry.spare
        else:
            name = entry.video or entry.alias or str(entry.picture)
            notes.lose(f"{entry.place}: {shown(name)} is not found from {listing.origin}.")
            continue
        sample.image_id = entry.frame if entry.image_id is None else entry.image_id
        sample.group, sample.partial = entry.group, entry.partial
        pairs.append((entry, sample))
    return pairs


def _count_unlabelled(
    listings: Sequence[Listing], located: Sequence[list[Pair]], folders: Folders
) -> int:
    """Pictures without an entry beside those with one. A folder of all splits is not counted."""
    used: dict[str, set[str]] = {}
    count = 0
    for listing, pairs in zip(listings, located, strict=True):
        own = listing.unlabelled
        count += own or 0
        for _, sample in pairs if own is None else ():
            if sample.path:
                name = sample.path.name
                used.setdefault(str(sample.path).removesuffix(name), set()).add(name)
    splits = {listing.split for listing in listings}
    for text, names in used.items():
        folder = Path(text)
        if None in splits or split_of(*folder.parts[-2:], strict=True) in splits:
            count += sum(name not in names and is_picture(name) for name in folders.names(folder))
    return count


def _each_once(pairs: list[Pair], listings: Sequence[Listing]) -> list[Pair]:
    """One entry a picture. Two in one file add up; two files that disagree are refused."""
    if len({sample.name for _, sample in pairs}) == len(pairs):
        return pairs
    # Where each picture has a file of its own, every entry is a file apart.
    files = {
        id(entry): str(listing.origin) if listing.origin.is_file() else entry.place
        for listing in listings
        for entry in listing.entries
    }
    kept: dict[object, Pair] = {}
    for entry, sample in pairs:
        earlier = kept.setdefault(sample.name, (entry, sample))[0]
        if earlier is entry or earlier.boxes == entry.boxes:
            continue
        if files[id(earlier)] != files[id(entry)]:
            raise LabelError(
                f"{sample.name} has different labels in {files[id(earlier)]} and in "
                f"{files[id(entry)]}. Name the one to use, or move the other away."
            )
        earlier.boxes += entry.boxes
    return list(kept.values())


def _readable(pairs: list[Pair], notes: Notes) -> list[Pair]:
    kept = []
    for entry, sample in pairs:
        try:
            if sample.size:
                kept.append((entry, sample))
        except InputError as error:
            notes.lose(str(error))
    return kept


def _moved_boxes(edges: Sequence[Sequence[float]], fits: np.ndarray) -> np.ndarray:
    flat = np.fromiter(chain.from_iterable(edges), float, 4 * len(edges))
    a, b = moved(flat.reshape(-1, 2, 2), fits).transpose(1, 0, 2)
    return np.hstack([np.minimum(a, b), np.maximum(a, b)])


def _label(
    fitted: list[tuple[Pair, Fit]],
    names: Sequence[str],
    points: Sequence[str],
    tidy: bool,
    notes: Notes,
) -> list[Pair]:
    """Give each sample its labels. All boxes are worked on at once, then dealt out."""
    pairs = [pair for pair, _ in fitted]
    boxes = [box for entry, _ in pairs for box in entry.boxes]
    owner = np.repeat(np.arange(len(pairs)), [len(entry.boxes) for entry, _ in pairs])
    fits = np.array([fit for _, fit in fitted], float).reshape(-1, 5)
    ids = {name: index for index, name in enumerate(names)}
    class_id = np.array([ids[box.name] for box in boxes], np.int64)
    columns: dict[str, np.ndarray] = {
        "xyxy": _moved_boxes([box.edges for box in boxes], fits[owner]).astype(np.float32),
        "confidence": np.ones(len(boxes)),
        "class_id": class_id,
        "class_name": np.array(names, np.str_)[class_id],
        "ignore": np.array([box.ignore for box in boxes], bool),
    }
    columns |= oriented_columns(boxes, fits[owner], columns["xyxy"])
    if points:
        columns["keypoints"] = _keypoints(boxes, points, fits[owner])
    if any(box.track is not None for box in boxes):
        columns["track_id"] = np.array([-1 if b.track is None else b.track for b in boxes])
    if tidy:
        kept = _tidy(columns, owner, pairs, notes)
        columns, owner = {name: column[kept] for name, column in columns.items()}, owner[kept]
    labelled = []
    bounds = pairwise(np.searchsorted(owner, np.arange(len(pairs) + 1)).tolist())
    for (entry, sample), fit, (start, stop) in zip(pairs, fits, bounds, strict=True):
        if start == stop and (entry.boxes or entry.unboxed):
            notes.add("Left out {} with marks but no usable box", "picture", sample.name)
            continue
        sample.labels = Detections(**{name: rows[start:stop] for name, rows in columns.items()})
        if entry.rejected:
            sample.rejected = _moved_boxes(entry.rejected, fit[None]).astype(np.float32)
        labelled.append((entry, sample))
    return labelled


def _keypoints(boxes: Sequence[Box], names: Sequence[str], fits: np.ndarray) -> np.ndarray:
    points = np.zeros((len(boxes), len(names), 3))
    for row, box in zip(points, boxes, strict=True):
        if box.keypoints:
            row[:] = [box.keypoints.get(name, (0, 0, 0)) for name in names]
    points[..., :2] = np.where(points[..., 2:] > 0, moved(points[..., :2], fits), 0)
    return points


def _tidy(
    columns: dict[str, np.ndarray], owner: np.ndarray, pairs: Sequence[Pair], notes: Notes
) -> np.ndarray:
    """Clip the boxes to their pictures, and mark those that are neither empty nor repeats."""
    xyxy = columns["xyxy"]
    sizes = np.array([sample.size * 2 for _, sample in pairs], np.float32).reshape(-1, 4)
    flat = (xyxy[:, 2:] <= xyxy[:, :2]).any(1)
    xyxy[:] = xyxy.clip(0, sizes[owner])
    outside = (xyxy[:, 2:] <= xyxy[:, :2]).any(1) & ~flat
    rows = np.column_stack([owner, columns["class_id"], columns["ignore"], xyxy])
    if "corners" in columns:  # Two boxes that cross may have the same upright bounds.
        rows = np.column_stack([rows, columns["corners"].reshape(-1, 8)])
    order = np.lexsort(rows.T)
    repeated = np.zeros(len(rows), bool)
    repeated[order[1:]] = (rows[order[1:]] == rows[order[:-1]]).all(1)
    causes = {
        "Left out {} of no width or height": flat,
        "Left out {} lying outside the picture": outside,
        "Left out {} given twice": repeated & ~flat & ~outside,
    }
    for summary, marked in causes.items():
        for index in owner[marked]:
            notes.add(summary, "box", pairs[index][0].place)
    return ~(flat | outside | repeated)
