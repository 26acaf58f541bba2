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
_CONTEXT, _LEAST_SIDE = 1.9, 48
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

    def card(subject: Subject) -> Card:
        sample = samples[subject.picture]
        whole = np.array([0, 0, *sample.size], float)
        square = around(centres(whole), max(sample.size))
        if subject.box is not None:
            side = np.clip(sides(subject.box).max() * _CONTEXT, _LEAST_SIDE, 2 * max(sample.size))
            square = around(centres(subject.box).astype(float), side)
        outlines = _outlines(square, subject, scores) if scores else []
        return Card(_crop(sample, square), outlines, subject.heading, subject.detail, _name(sample))

    return parallel_map(card, subjects)


def _name(sample: Sample) -> str:
    """Without the folders above, which say more about the user than about the picture."""
    if sample.file is None:
        return sample.name
    return "/".join(sample.file.parts[-2:]) + sample.name.removeprefix(str(sample.file))


def _crop(sample: Sample, square: np.ndarray) -> str:
    pixels = sample.reduced(min(_SIDE / sides(square)[0], 1))
    edges = square * pixels.shape[1] / sample.size[0]
    picture = Image.fromarray(pixels)
    # The transform samples without averaging, so a large square is shrunk first.
    factor = max(int(sides(edges)[0] / _SIDE), 1)
    crop = picture.reduce(factor).transform(
        (_SIDE, _SIDE),
        Image.Transform.EXTENT,
        (edges / factor).tolist(),
        Image.Resampling.BICUBIC,
        fillcolor=(40, 44, 52),
    )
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
