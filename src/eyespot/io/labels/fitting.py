"""Bringing labels into the upright picture's pixels, when they were drawn on another view of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eyespot.io.images import read_header
from eyespot.io.labels.listing import FRACTIONS, Entry, union
from eyespot.io.notes import Notes
from eyespot.io.sample import Sample

Size = tuple[float, float]

# For each EXIF orientation: whether x and y change places, and then whether each is reversed.
_TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
_SLACK = 2


class Fit(NamedTuple):
    """x and y change places if `swap`; then each is multiplied by its gain, and shifted."""

    swap: bool = False
    gain_x: float = 1.0
    gain_y: float = 1.0
    shift_x: float = 0.0
    shift_y: float = 0.0


def moved(points: np.ndarray, fits: np.ndarray) -> np.ndarray:
    """(N, K, 2) positions, each row through its own `Fit`."""
    upright = np.where(fits[:, None, :1] > 0, points[..., ::-1], points)
    return upright * fits[:, None, 1:3] + fits[:, None, 3:]


def fit_labels(pairs: Sequence[tuple[Entry, Sample]], notes: Notes) -> list[Fit | None]:
    """How each entry's positions map to its picture; None where that cannot be known."""
    crossed = {
        index: _orientation(sample)
        for index, (entry, sample) in enumerate(pairs)
        if _has_own_size(entry)
        and not _same_shape(entry.size, sample.size)
        and _same_shape(entry.size, sample.size[::-1])
    }
    turns = {index: turn for index, turn in crossed.items() if turn > 4}
    if turns:
        turns = _unrotated_throughout(pairs, turns)
    swapped = _sides_swapped([pairs[index] for index in crossed if index not in turns])
    fits: list[Fit | None] = []
    for index, (entry, sample) in enumerate(pairs):
        size, stated = sample.size, entry.size
        if stated is None or stated == size or not (entry.boxes or entry.rejected):
            stated = size
        elif index in crossed and (swapped or index in turns):
            stated = stated[::-1]
        if stated is not FRACTIONS and not _same_shape(stated, size):
            notes.lose(
                f"{entry.place}: the labels are for a picture of {stated[0]:g}x{stated[1]:g}, "
                f"but {sample.name} is {size[0]}x{size[1]}. It was cropped, stretched or turned."
            )
            fits.append(None)
            continue
        if stated is not FRACTIONS and _near(stated, size):
            stated = size
        elif stated is not FRACTIONS:
            notes.add("Scaled the labels of {} whose size has changed", "picture", sample.name)
        if index in turns:
            notes.add(
                "Turned the labels of {} labelled without EXIF rotation", "picture", sample.name
            )
        fits.append(_fit(stated, size, turns.get(index, 1)))
    return fits


def _has_own_size(entry: Entry) -> bool:
    return entry.size is not None and entry.size is not FRACTIONS


def _orientation(sample: Sample) -> int:
    return read_header(sample.path).orientation if sample.path else 1


def _near(a: Size, b: Size) -> bool:
    return abs(a[0] - b[0]) <= _SLACK and abs(a[1] - b[1]) <= _SLACK


def _same_shape(a: Size | None, b: Size) -> bool:
    """Whether one is the other scaled, but for rounding."""
    if a is None or a == b:
        return a == b
    small, large = sorted((a, b), key=max)
    scale = max(small) / max(large)
    return _near(small, (large[0] * scale, large[1] * scale))


def _unrotated_throughout(
    pairs: Sequence[tuple[Entry, Sample]], proven: dict[int, int]
) -> dict[int, int]:
    """The orientation to apply to each entry, given some whose sizes prove that it is needed.

    A tool that ignores a quarter turn also ignores a half turn, which no size can show.
    That holds unless another picture shows that some labels were drawn upright.
    """
    turns = dict(proven)
    for index, (entry, sample) in enumerate(pairs):
        if index not in proven and _has_own_size(entry) and (turn := _orientation(sample)) > 1:
            if turn > 4 and not _same_shape(sample.size, sample.size[::-1]):
                return proven
            turns[index] = turn
    return turns


def _sides_swapped(pairs: Sequence[tuple[Entry, Sample]]) -> bool:
    """Whether the boxes show that width and height were merely written in each other's place."""
    proof = False
    for entry, sample in pairs:
        if entry.boxes and entry.size:
            _, _, right, bottom = union(box.edges for box in entry.boxes)
            if right > sample.size[0] + _SLACK or bottom > sample.size[1] + _SLACK:
                return False
            proof |= right > entry.size[0] + _SLACK or bottom > entry.size[1] + _SLACK
    return proof


def _fit(stated: Size, size: Size, orientation: int) -> Fit:
    """`stated` is the labels' size once they stand upright."""
    swap, reverse_x, reverse_y = _TURNS[orientation]
    gain_x, gain_y = size[0] / stated[0], size[1] / stated[1]
    return Fit(
        swap,
        -gain_x if reverse_x else gain_x,
        -gain_y if reverse_y else gain_y,
        size[0] * reverse_x,
        size[1] * reverse_y,
    )
