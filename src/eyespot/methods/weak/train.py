"""Multiple-instance learning: boxes from pictures that show an object somewhere, and some without.

A kind of region that sets the two apart gives the first boxes, which grow to the whole object. A
detector then learns from half of the pictures, on the ordinary miner, and boxes the other half anew
(multi-fold training: Cinbis, Verbeek and Schmid 2014). Uncertain places become regions to ignore,
so that they are never mined.
"""

import logging
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eyespot._native.threads import parallel_map, serial_libraries
from eyespot.detections import Detections
from eyespot.detector import Detector
from eyespot.errors import InputError, TrainingError
from eyespot.features.backbone import weights_or_warning
from eyespot.files import absolute
from eyespot.io.datasets import Data, read_negatives
from eyespot.io.notes import Notes, counted, warn
from eyespot.io.sample import Sample
from eyespot.io.sources import find_pictures
from eyespot.methods.channels import train as channels
from eyespot.methods.weak.bags import Bag, bag_of
from eyespot.methods.weak.crops import Backbones
from eyespot.methods.weak.extent import common_growth, grown
from eyespot.methods.weak.kinds import find_kind
from eyespot.ops.boxes import iou
from eyespot.ops.suppress import suppress
from eyespot.training.request import TrainRequest

FEWEST_SHOWN = 6
FEWEST_WITHOUT = 3
_MOST_SEARCHED = 100
_MOST_BOXES = 20
# The rest were chosen on the training pictures of the user sets.
_SURE = 0.5
"""The confidence above which a picture's second and later boxes are objects."""
_POSSIBLE = 0.1
"""That above which they are at least not background."""
_SAME_OBJECT = 0.3
"""Two boxes of this overlap are on one object."""
_QUICK = channels.Settings(effort=0.3)
_APART = 0.75
"""The share of pairs, one of each set, that the first boxes must rank rightly to be trusted."""
_AGREED = 0.5
"""The share of the first boxes that a detector must find again for either to be trusted."""
_NOTE = (
    "The boxes were found, not labelled, so these figures only measure agreement with them: boxes "
    "on a part of the object, or on something else, can score as well. Look at what the model "
    "finds, with `eyespot detect MODEL FOLDER --annotate marked/`, before you trust it."
)
_WITHOUT_WEIGHTS = (
    "Finding the boxes without the pretrained features, which works only for objects that stand "
    "out by their colour."
)

log = logging.getLogger("eyespot")


def _pictures(data: Any) -> list[Sample]:
    samples = []
    for item in [data] if isinstance(data, str | os.PathLike) else data:
        if isinstance(item, Sample):
            samples.append(item)
        elif (path := absolute(item)).is_dir():
            samples += map(Sample, find_pictures(path))
        else:
            raise InputError(f"{item} is not a folder of pictures that show the object.")
    return samples


def _readable(samples: Sequence[Sample]) -> list[Sample]:
    kept, notes = [], Notes()
    for sample in samples:
        try:
            kept += [sample] if sample.size else []
        except InputError as error:
            notes.add("Left out {} that cannot be read", "picture", str(error).rstrip("."))
    notes.tell()
    return kept


def _bags(
    samples: Sequence[Sample], backbones: Backbones | None, rng: np.random.Generator
) -> dict[int, Bag]:
    """For some of the pictures, by number. One that is blank or unreadable has none."""

    def work(index: int) -> Bag | None:
        try:
            return bag_of(samples[index], backbones.deep if backbones else None)
        except InputError:
            return None

    chosen = np.sort(rng.permutation(len(samples))[:_MOST_SEARCHED]).tolist()
    pairs = zip(chosen, parallel_map(work, chosen), strict=True)
    return {index: bag for index, bag in pairs if bag is not None and len(bag.boxes)}


def _first_boxes(
    shown: Sequence[Sample], without: Sequence[Sample], rng: np.random.Generator
) -> tuple[list[Detections], bool]:
    """Each picture's boxes, and whether they set the two sets of pictures clearly apart."""
    log.info("Looking for what the pictures with the object have in common.")
    weights = weights_or_warning(_WITHOUT_WEIGHTS)
    backbones = Backbones.from_weights(weights) if weights else None
    ours, theirs = _bags(shown, backbones, rng), _bags(without, backbones, rng)
    if len(ours) < FEWEST_SHOWN or len(theirs) < FEWEST_WITHOUT:
        raise TrainingError(
            f"Finding the boxes needs {FEWEST_SHOWN} pictures with the object and {FEWEST_WITHOUT} "
            f"without, all readable and not blank. There are {len(ours)} and {len(theirs)}."
        )
    with serial_libraries():
        kind = find_kind(list(ours.values()), list(theirs.values()))
    best = kind.scores.max(1)
    usual, rival = np.median(best), np.quantile(kind.rivals, 0.9)
    likely, sure = min(usual, rival), max((usual + rival) / 2, rival)
    possible = min(np.quantile(best, 0.1), np.median(kind.rivals))
    boxes = [Detections()] * len(shown)
    for (index, bag), scores in zip(ours.items(), kind.scores, strict=True):
        kept = suppress(bag.boxes, scores[: len(bag.boxes)], overlap=_SAME_OBJECT, inside=0.6)
        boxes[index] = _labels(bag.boxes[kept], scores[kept], sure, likely, possible)
    if backbones:
        boxes = _whole(backbones, shown, boxes, [without[index] for index in theirs], rng)
    return boxes, (best[:, None] > kind.rivals).mean() >= _APART


def _whole(
    backbones: Backbones,
    shown: Sequence[Sample],
    boxes: Sequence[Detections],
    without: Sequence[Sample],
    rng: np.random.Generator,
) -> list[Detections]:
    """The boxes, grown to hold all that the best of them have in common."""
    boxed = _boxed(shown, boxes)
    best = np.array([sample.labels.xyxy[0] for sample in boxed], float)
    growth = common_growth(backbones.fine, boxed, best, without, rng)
    return [
        own.replace(xyxy=grown(own.xyxy, growth, sample.size))
        for sample, own in zip(shown, boxes, strict=True)
    ]


def _labels(
    boxes: np.ndarray, scores: np.ndarray, sure: float, likely: float, possible: float
) -> Detections:
    """Of boxes given best first, the sure ones; those that are just possible are to be ignored.

    The picture holds an object, so its best box need only be likely. If it is not, there is none.
    """
    if not (len(scores) and scores[0] >= likely):
        return Detections()
    rank = np.arange(len(scores))
    objects = (rank == 0) | (scores > sure)
    return Detections(boxes, ignore=~objects)[
        (objects | (scores > possible)) & (rank < _MOST_BOXES)
    ]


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
        request = TrainRequest(examples, negatives=mined, seed=int(rng.integers(2**31)))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about boxes that the user never gave.
            detector = channels.train(request, _QUICK)
        alarms = [found.confidence.max(initial=0) for found in _detect(detector, unseen)]
        floors = max(np.quantile(alarms, 0.9), _SURE), np.median(alarms), _POSSIBLE
        for index, found in zip(own, _detect(detector, [shown[n] for n in own]), strict=True):
            again[index] = _sparing(_labels(found.xyxy, found.confidence, *floors), boxes[index])
    return again if sum(len(each) > 0 for each in again) >= FEWEST_SHOWN / 2 else list(boxes)


def _sparing(labels: Detections, earlier: Detections) -> Detections:
    """With the earlier boxes that they lack as regions to ignore, if there are any labels.

    The detector misses objects that look a little different, and must not learn to reject them.
    """
    if not len(labels):
        return labels
    lacking = earlier[iou(earlier.xyxy, labels.xyxy).max(1) < _SAME_OBJECT]
    return Detections.concatenate([labels, lacking.replace(ignore=True)])


def _warning_of(
    first: Sequence[Detections], again: Sequence[Detections], apart: bool
) -> str | None:
    pairs = [(a, b) for a, b in zip(first, again, strict=True) if len(a)]
    agreed = sum(iou(a.xyxy[:1], b.xyxy[~b.ignore]).max(initial=0) > 0.5 for a, b in pairs)
    if not apart:
        return "The boxes may well be wrong: nothing sets the two sets of pictures clearly apart."
    if agreed < _AGREED * len(pairs):
        return f"The boxes may well be wrong: a second search agreed on {agreed} of {len(pairs)}."
    return None


def find_boxes(data: Data, negatives: Data, *, name: str = "object", seed: int = 0) -> list[Sample]:
    """The pictures in which the object was found, with its boxes; doubtful ones have `ignore`.

    Args:
        data: folders or samples of pictures that each show the object somewhere.
        negatives: pictures of the same kind of scene without it.
        name: the class of the boxes.
    """
    return _found(data, negatives, name, seed)[0]


def _found(data: Data, negatives: Data, name: str, seed: int) -> tuple[list[Sample], str | None]:
    without, rng = read_negatives(negatives), np.random.default_rng(seed)
    known = {sample.path for sample in without} - {None}
    shown = [sample for sample in _pictures(data) if sample.path not in known]
    shown, without = _readable(shown), _readable(without)
    first, apart = _first_boxes(shown, without, rng)
    boxes = _box_again(shown, without, first, rng)
    found = _boxed(shown, [each.replace(class_name=name) for each in boxes])
    total = counted(sum(int((~each.ignore).sum()) for each in boxes), "box")
    log.info(f"Found {total} in {len(found):,} of {counted(len(shown), 'picture')}.")
    if warning := _warning_of(first, boxes, apart):
        warn(warning)
    return found, warning


def train_weakly(train: Callable[[TrainRequest], Detector], request: TrainRequest) -> Detector:
    """Find the boxes and train on them. The model's notes say what its figures are worth."""
    names = [request.classes] if isinstance(request.classes, str) else request.classes or ["object"]
    if request.negatives is None or len(names) > 1:
        raise InputError("Finding the boxes takes one class, and negatives: pictures without it.")
    found, warning = _found(request.data, request.negatives, names[0], request.seed)
    detector = train(replace(request, data=found))
    record, notes = detector.training, filter(None, (_NOTE, warning))
    return replace(detector, training=record and replace(record, notes=(*record.notes, *notes)))
