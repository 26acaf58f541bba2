"""The boxes that the user adds to what is blurred, and their paths between a video's frames."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from os.path import realpath
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.files import absolute
from eyespot.ops.boxes import areas, centres
from eyespot.runner.inputs import Inputs

if TYPE_CHECKING:
    from eyespot.io.dataset import Dataset

FileBoxes = Mapping[int | None, np.ndarray]
"""(N, 4) by frame, or under None for a picture. They are shares of the width and the height, so
that they hold when a video's resolution changes."""

_JOIN_SECONDS = 2.0
_FASTEST = 12.0
"""In sizes of the box a second. Two boxes that lie further apart show different objects."""


def read_boxes(path: Path, inputs: Inputs) -> dict[str, FileBoxes]:
    """The boxes of a label file, by real path. One that would go unused is an error."""
    from eyespot.io.frames import FrameSample

    if (dataset := _read_labels(path, inputs)) is None:
        return {}
    if dataset.unread:
        raise InputError(f"Some boxes in {path} cannot be placed. {dataset.unread[0]}")
    boxes = defaultdict[str, dict[int | None, np.ndarray]](dict)
    for sample in dataset:
        if len(sample.labels):
            file, frame = realpath(sample.name), None
            if isinstance(sample, FrameSample):
                file, frame = realpath(sample.video), sample.frame
            shares = sample.labels.xyxy / np.tile(sample.size, 2)
            boxes[file][frame] = np.r_[boxes[file].get(frame, shares[:0]), shares]
    if unused := boxes.keys() - {realpath(item.path) for item in inputs}:
        raise InputError(f"{path} has boxes for {min(unused)}, which is not among the sources.")
    return dict(boxes)


def _read_labels(path: Path, inputs: Inputs) -> "Dataset | None":
    """In a CSV file, a source's name means that source, as in the rows that `detect` writes."""
    from eyespot.io.datasets import read_dataset
    from eyespot.io.documents import read_text
    from eyespot.io.labels import table
    from eyespot.io.labels.assemble import assemble
    from eyespot.io.labels.pictures import Folders

    if path.suffix.lower() == ".csv" and path.is_file() and table.has_header(read_text(path)):
        listing, paths = table.read(absolute(path)), {item.name: item.path for item in inputs}
        if all((entry.video or entry.picture) in paths for entry in listing.entries):
            for entry in listing.entries:
                entry.picture = Path(paths[entry.video or str(entry.picture)])
            return assemble([listing], None, Folders(None)) if listing.entries else None
    return read_dataset(path)


def in_pixels(boxes: FileBoxes, frame: int | None, size: tuple[int, int]) -> Detections:
    """Those of one frame or page. A box for the whole file holds in each."""
    shares = [boxes[key] for key in dict.fromkeys([frame, None]) if key in boxes]
    return Detections(np.concatenate(shares) * np.tile(size, 2) if shares else ())


def joined(boxes: FileBoxes, rate: float) -> FileBoxes:
    """The boxes with those of the frames between them, and of half a second past each end.

    Each box is joined to its nearest neighbour among the earlier frames, and among the later.
    """
    from eyespot.output.carrying import CARRY_SECONDS, frames_in  # Pictures need no tracking.

    keys = sorted(frame for frame in boxes if frame is not None)
    reach, carry = frames_in(_JOIN_SECONDS, rate), frames_in(CARRY_SECONDS, rate)
    paths = defaultdict[int | None, set[tuple[float, ...]]](set)
    for place, key in enumerate(keys):
        earlier = keys[bisect_left(keys, key - reach) : place]
        later = keys[place + 1 : bisect_right(keys, key + reach)]
        backward, forward = (_steps(boxes, key, others, rate) for others in (earlier, later))
        for box, before, after in zip(boxes[key], backward, forward, strict=True):
            for direction, own, opposite in (-1, before, after), (1, after, before):
                for offset, guess in _onward(box, own, opposite, carry):
                    paths[key + direction * offset].add(tuple(guess))
    for frame, own_boxes in boxes.items():
        paths[frame].update(map(tuple, own_boxes))
    return {frame: np.array(sorted(own)) for frame, own in paths.items()}


_Step = tuple[int, np.ndarray] | None
"""How many frames away a box's neighbour is, and how far its edges move in each."""


def _steps(boxes: FileBoxes, key: int, others: list[int], rate: float) -> list[_Step]:
    """For each box of one frame, the step to its nearest neighbour in the other frames."""
    own = boxes[key]
    if not others:
        return [None] * len(own)
    theirs = np.concatenate([boxes[frame] for frame in others])
    frames = np.repeat(np.abs(np.subtract(others, key)), [len(boxes[frame]) for frame in others])
    sizes = np.sqrt(np.maximum(areas(own)[:, None], areas(theirs)))
    apart = np.linalg.norm(centres(own)[:, None] - centres(theirs), axis=2) / sizes
    seconds = frames / rate
    costs = np.where(apart <= 1 + _FASTEST * seconds, apart + 2 * seconds, np.inf)
    return [
        (int(frames[best]), (theirs[best] - box) / frames[best]) if row[best] < np.inf else None
        for box, row, best in zip(own, costs, costs.argmin(1), strict=True)
    ]


def _onward(
    box: np.ndarray, step: _Step, opposite: _Step, carry: int
) -> Iterator[tuple[int, np.ndarray]]:
    """The boxes up to the neighbour. Without one, the object may have stopped or gone on."""
    if step:
        yield from ((offset, box + offset * step[1]) for offset in range(1, step[0]))
        return
    # From one frame to the next, a speed is mostly noise.
    speed = -opposite[1] if opposite and opposite[0] > 1 else 0
    for offset in range(1, carry + 1):
        ahead = box + offset * speed
        yield offset, np.r_[np.minimum(box, ahead)[:2], np.maximum(box, ahead)[2:]]
