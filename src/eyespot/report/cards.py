"""The report's crops: a square of a picture round one mistake, with the boxes that lie there."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from eyespot._native.threads import parallel_map
from eyespot.evaluation.scores import Scores
from eyespot.io.sample import Sample
from eyespot.ops.boxes import around, centres, intersections, sides

_SIDE = 240
_CONTEXT = 1.9
_LEAST_SIDE = 48
_MOST_BOXES = 40


class Outline(NamedTuple):
    """A box in percent of the crop. `kind` is "label", "ignored" or "found"."""

    kind: str
    xywh: list[float]
    chief: bool


class Subject(NamedTuple):
    """What a card is to show: a picture or a box of it, a heading and a line below."""

    picture: int
    heading: str
    detail: str
    box: np.ndarray | None = None


class Card(NamedTuple):
    image: str
    outlines: list[Outline]
    heading: str
    detail: str
    file: str


def data_address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def make_cards(
    subjects: Sequence[Subject], samples: Sequence[Sample], scores: Scores | None = None
) -> list[Card]:
    """The crops are made from pixels alone, so no location or other metadata comes along."""

    squares = [_square(subject, samples[subject.picture].size) for subject in subjects]

    def crops(picture: int) -> dict[int, str]:
        own = {at: squares[at] for at, subject in enumerate(subjects) if subject.picture == picture}
        sample, smallest = samples[picture], min(sides(square)[0] for square in own.values())
        image = Image.fromarray(sample.reduced(min(_SIDE / smallest, 1)))
        return {
            at: _crop(image, square * image.width / sample.size[0]) for at, square in own.items()
        }

    # Each picture is decoded once, and a video's frames in their order.
    pictures = sorted({subject.picture for subject in subjects})
    images = {at: image for own in parallel_map(crops, pictures) for at, image in own.items()}
    names = short_names(samples)
    return [
        Card(
            images[at],
            _outlines(squares[at], subject, scores) if scores else [],
            subject.heading,
            subject.detail,
            names[subject.picture],
        )
        for at, subject in enumerate(subjects)
    ]


def _square(subject: Subject, size: tuple[int, int]) -> np.ndarray:
    if subject.box is None:
        return around(np.divide(size, 2), max(size))
    box = subject.box.astype(float)
    return around(centres(box), min(max(sides(box).max() * _CONTEXT, _LEAST_SIDE), 2 * max(size)))


def short_names(samples: Sequence[Sample]) -> list[str]:
    """Without the folders above, which say more about the user than about the picture.

    Each keeps as many of its folders as it takes to tell all the files apart.
    """
    paths = {sample.file.parts for sample in samples if sample.file}
    kept = 2
    while len({parts[-kept:] for parts in paths}) < len(paths):
        kept += 1
    return [
        "/".join(sample.file.parts[-kept:]) + sample.name.removeprefix(str(sample.file))
        if sample.file
        else f"picture {number}"
        for number, sample in enumerate(samples, 1)
    ]


def _crop(image: Image.Image, square: np.ndarray) -> str:
    """What lies outside the picture is dark."""
    crop = Image.new("RGB", (_SIDE, _SIDE), (40, 44, 52))
    inside = square.clip(0, image.size * 2)
    placed = np.rint((inside - np.tile(square[:2], 2)) * _SIDE / sides(square)[0]).astype(int)
    if (sides(placed) > 0).all():
        part = image.resize(tuple(sides(placed)), Image.Resampling.BICUBIC, tuple(inside), 2.0)
        crop.paste(part, tuple(placed[:2]))
    crop.save(content := io.BytesIO(), "JPEG", quality=85)
    return data_address(content.getvalue(), "jpeg")


def _outlines(square: np.ndarray, subject: Subject, scores: Scores) -> list[Outline]:
    labels, found = scores.labels[subject.picture], scores.detections[subject.picture]
    groups = {
        "ignored": labels.xyxy[labels.ignore],
        "label": labels.xyxy[~labels.ignore],
        "found": found.xyxy[found.confidence >= scores.threshold],
    }
    outlines = []
    for kind, boxes in groups.items():
        inside = boxes[intersections(boxes, square[None])[:, 0] > 0]
        nearest = np.argsort(np.abs(centres(inside) - centres(square)).sum(1), kind="stable")
        for box in inside[nearest[:_MOST_BOXES]]:
            place = np.append(box[:2] - square[:2], sides(box)) * 100 / sides(square)[0]
            outlines.append(
                Outline(kind, place.round(1).tolist(), bool((box == subject.box).all()))
            )
    return sorted(outlines, key=lambda outline: outline.chief)
