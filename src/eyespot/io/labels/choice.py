"""Choosing among the ways to read a folder, by how many of its pictures each explains."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from eyespot.errors import LabelError
from eyespot.io.labels.assemble import locate
from eyespot.io.labels.pictures import Folders
from eyespot.io.labels.sources import LabelSource
from eyespot.io.notes import Notes, counted, warn

Reading = list[LabelSource]
"""The labels of one format in a folder."""

_ENOUGH_WITH_SPLITS, _ENOUGH = 0.5, 0.9
"""The shares of the best reading's pictures with which a reading earlier in the order wins."""


class _Trial(NamedTuple):
    """The pictures that a reading finds, and the first fault in it."""

    reading: Reading
    pictures: set[str]
    fault: LabelError | None


def has_splits(reading: Reading) -> bool:
    return len({source.split for source in reading} - {None}) > 1


def best_reading(readings: Sequence[Reading], folders: Folders) -> Reading:
    """The first that has splits and explains enough pictures; else the first to explain most."""
    if len(readings) == 1:
        return readings[0]
    real = without_results([source for reading in readings for source in reading])
    kept = {id(source) for source in real}
    readings = [[source for source in reading if id(source) in kept] for reading in readings]
    trials = [_tried(reading, folders) for reading in readings if reading]
    most = max(len(trial.pictures) for trial in trials)
    split = [trial for trial in trials if has_splits(trial.reading)]
    # A fault in the only labels with splits must not lead to training on the test pictures.
    best = next(
        iter(
            [trial for trial in split if len(trial.pictures) >= _ENOUGH_WITH_SPLITS * most > 0]
            or [trial for trial in split if trial.fault]
            or [trial for trial in trials if len(trial.pictures) >= _ENOUGH * most]
        )
    )
    for trial in trials if best.pictures else ():
        _tell(trial, best)
    return best.reading


def without_results(sources: list[LabelSource]) -> list[LabelSource]:
    """Boxes with confidences are a detector's results, if there are labels without beside them."""
    scored, labelled = [], False
    for source in sources:
        try:
            if source.listing.scored:
                scored.append(source)
            else:
                labelled |= any(entry.boxes for entry in source.listing.entries)
        except LabelError:
            labelled = True
    if not (scored and labelled):
        return sources
    for source in scored:
        warn(f"Left out {source.listing.origin}: boxes with confidences are results, not labels.")
    return [source for source in sources if not any(source is each for each in scored)]


def pictures_of(reading: Reading, folders: Folders) -> set[str]:
    """The names of the pictures that a reading explains."""
    return _tried(reading, folders).pictures


def _tried(reading: Reading, folders: Folders) -> _Trial:
    pictures, faults = set(), []
    for source in reading:
        try:
            listing = replace(source.listing, split=source.split)
            pictures |= {sample.name for _, sample in locate(listing, folders, Notes())}
        except LabelError as fault:
            faults.append(fault)
    return _Trial(reading, pictures, faults[0] if faults else None)


def _tell(other: _Trial, best: _Trial) -> None:
    """Warn of labels that were passed over and may be missed."""
    if other.fault:
        if str(other.fault) != str(best.fault):
            warn(f"Passed over other labels, which cannot be read. {other.fault}")
    elif more := other.pictures - best.pictures:
        listing = other.reading[0].listing
        warn(
            f"Passed over {listing.origin} ({listing.format}), which has labels for "
            f"{counted(len(more), 'other picture')}. Name it too if they belong to the set."
        )
