"""Multiple-instance learning: boxes from pictures that show an object somewhere, and some without.

A kind of region that sets the two apart gives the first boxes. A detector then learns from half
of the pictures, mining only those without the object, and boxes the other half anew (the
multi-fold training of Cinbis, Verbeek and Schmid 2014).
"""

import logging
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eyespot._native.threads import parallel_map, serial_libraries
from eyespot.detections import Detections
from eyespot.detector import Detector
from eyespot.errors import InputError, TrainingError
from eyespot.io.datasets import Data, read_negatives
from eyespot.io.labels.notes import counted, warn
from eyespot.io.sample import Sample
from eyespot.io.sources import find_pictures
from eyespot.methods import channels
from eyespot.scanning.request import Request
from eyespot.weak.bags import Bag, bag_of
from eyespot.weak.kinds import find_kind

FEWEST_SHOWN, FEWEST_WITHOUT = 6, 3
_MOST_SEARCHED = 100
_ROUNDS, _QUICK = 2, channels.Settings(effort=0.3)
_APART = 0.75
"""The share of pairs, one of each set, that the first boxes must rank rightly to be trusted."""
_NOTE = (
    "The boxes were found, not labelled, so these figures only measure agreement with them. "
    "Look at what the model finds before you trust it."
)

log = logging.getLogger("eyespot")


def _pictures(data: Any) -> list[Sample]:
    samples = []
    for item in [data] if isinstance(data, str | os.PathLike) else data:
        if isinstance(item, Sample):
            samples.append(item)
        elif (path := Path(item).expanduser().absolute()).is_dir():
            samples += map(Sample, find_pictures(path))
        else:
            raise InputError(f"{item} is not a folder of pictures that show the object.")
    return samples


def _bags(samples: Sequence[Sample], rng: np.random.Generator) -> dict[int, Bag]:
    """For some of the pictures, by number. One that is blank or unreadable has none."""

    def work(index: int) -> Bag | None:
        try:
            return bag_of(samples[index])
        except InputError:
            return None

    chosen = np.sort(rng.permutation(len(samples))[:_MOST_SEARCHED]).tolist()
    pairs = zip(chosen, parallel_map(work, chosen), strict=True)
    return {index: bag for index, bag in pairs if bag is not None and len(bag.boxes)}


def _first_boxes(
    shown: Sequence[Sample], without: Sequence[Sample], rng: np.random.Generator
) -> list[Detections]:
    log.info("Looking for what the pictures with the object have in common.")
    ours, theirs = _bags(shown, rng), _bags(without, rng)
    if len(ours) < FEWEST_SHOWN or len(theirs) < FEWEST_WITHOUT:
        raise TrainingError(
            f"Finding the boxes needs {FEWEST_SHOWN} pictures with the object and {FEWEST_WITHOUT} "
            f"without, all readable and not blank. There are {len(ours)} and {len(theirs)}."
        )
    with serial_libraries():
        kind = find_kind(list(ours.values()), list(theirs.values()))
    if (kind.scores[:, None] > kind.rivals).mean() < _APART:
        warn("Nothing sets the two sets of pictures clearly apart: the boxes may well be wrong.")
    floor = min(np.median(kind.scores), np.quantile(kind.rivals, 0.9))
    boxes = [Detections()] * len(shown)
    for (index, bag), place, score in zip(ours.items(), kind.places, kind.scores, strict=True):
        if score >= floor:
            boxes[index] = Detections(bag.boxes[place])
    return boxes


def _boxed(samples: Sequence[Sample], boxes: Sequence[Detections]) -> list[Sample]:
    return [each.with_labels(own) for each, own in zip(samples, boxes, strict=True) if len(own)]


def _detect(detector: Detector, samples: Sequence[Sample]) -> list[Detections]:
    def work(sample: Sample) -> Detections:
        try:
            return detector.detect(sample.source, min_confidence=0)
        except InputError:
            return Detections()

    return parallel_map(work, samples)


def _box_again(
    shown: Sequence[Sample],
    without: Sequence[Sample],
    boxes: Sequence[Detections],
    rng: np.random.Generator,
) -> list[Detections]:
    """Each picture's boxes, as a model that has not seen it finds them."""
    order = sorted(rng.permutation(len(shown)).tolist(), key=lambda index: not len(boxes[index]))
    empty = [without[index] for index in rng.permutation(len(without))[: 2 * _MOST_SEARCHED]]
    again = list(boxes)
    for fold in range(2):
        own, others = order[fold::2], order[1 - fold :: 2][:_MOST_SEARCHED]
        examples = _boxed([shown[n] for n in others], [boxes[n] for n in others])
        unseen = empty[fold::3]
        mined = [sample for sample in empty if sample not in unseen]
        request = Request(
            examples, negatives=mined, mine_from="empty", seed=int(rng.integers(2**31))
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about boxes that the user never gave.
            detector = channels.train(request, _QUICK)
        alarms = [found.confidence.max(initial=0) for found in _detect(detector, unseen)]
        for index, found in zip(own, _detect(detector, [shown[n] for n in own]), strict=True):
            # The picture holds an object, so its best box needs less proof than any further one.
            sure = found.confidence > max(np.quantile(alarms, 0.9), detector.threshold)
            sure[:1] = found.confidence[:1] > np.median(alarms)
            again[index] = Detections(found.xyxy[sure])
    return again if sum(len(each) > 0 for each in again) >= FEWEST_SHOWN / 2 else list(boxes)


def find_boxes(data: Data, negatives: Data, *, name: str = "object", seed: int = 0) -> list[Sample]:
    """The pictures in which the object was found, with its boxes.

    Args:
        data: folders or samples of pictures that each show the object somewhere.
        negatives: pictures of the same kind of scene without it.
        name: the class of the boxes.
    """
    without, rng = read_negatives(negatives), np.random.default_rng(seed)
    known = {sample.path for sample in without} - {None}
    shown = [sample for sample in _pictures(data) if sample.path not in known]
    boxes = _first_boxes(shown, without, rng)
    for _ in range(_ROUNDS):
        boxes = _box_again(shown, without, boxes, rng)
    found = _boxed(shown, [each.replace(class_name=name) for each in boxes])
    total = counted(sum(map(len, boxes)), "box")
    log.info(f"Found {total} in {len(found):,} of {counted(len(shown), 'picture')}.")
    return found


def with_found_boxes(request: Request) -> Request:
    """The request that a user would have made after labelling its pictures."""
    names = [request.classes] if isinstance(request.classes, str) else request.classes or ["object"]
    if request.negatives is None or len(names) > 1:
        raise InputError("Finding the boxes takes one class, and negatives: pictures without it.")
    found = find_boxes(request.data, request.negatives, name=names[0], seed=request.seed)
    return replace(request, data=found, mine_from="empty")


def with_caution(detector: Detector) -> Detector:
    """The model, with a note on what its figures are worth."""
    record = detector.training
    return replace(detector, training=record and replace(record, notes=(*record.notes, _NOTE)))
