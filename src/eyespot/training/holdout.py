"""Validation: hold pictures back from a fit, to calibrate a detector and say how good it is."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from eyespot._native.threads import parallel_map, serial_libraries
from eyespot.detections import Detections
from eyespot.detector import ClassMetrics, SearchOptions, TrainingRecord
from eyespot.evaluation.curves import Curve
from eyespot.evaluation.matching import IGNORED, TRUE, match
from eyespot.learn.calibration import Calibration
from eyespot.ops.overlaps import best_overlaps
from eyespot.ops.suppress import top_k
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.training_set import TrainingImage, TrainingSet

_SHARE = 0.25
_MOST_PICTURES = 300
_ALIKE, _SAME = 0.9, 0.98
_FEW_OBJECTS = 15
_AT_ONCE = 64

D = TypeVar("D", bound=WindowDetector)
log = logging.getLogger("eyespot")


def _near_duplicates(a: TrainingImage, b: TrainingImage, likeness: float) -> bool:
    """A fixed camera makes all pictures alike, so the objects must agree too."""
    if not (len(a.objects) and len(b.objects)):
        return likeness > _SAME and len(a.objects) == len(b.objects)
    boxes = [p.objects.xyxy * p.factor / np.tile(p.sample.size, 2) for p in (a, b)]
    return all(best_overlaps(*pair)[0].mean() > 0.5 for pair in (boxes, boxes[::-1]))


def _likenesses(data: TrainingSet) -> Iterator[np.ndarray]:
    """Each picture's likeness to all before it."""
    thumbnails = np.stack([picture.thumbnail for picture in data])
    for start in range(0, len(data), _AT_ONCE):
        block = thumbnails[start : start + _AT_ONCE] @ thumbnails[: start + _AT_ONCE].T
        yield from (likeness[:row] for row, likeness in enumerate(block, start))


def find_groups(data: TrainingSet) -> np.ndarray:
    """A number for each picture, shared by near-duplicates and by samples of one `group`."""
    later, named = list(range(len(data))), dict[str, int]()

    def last_of(row: int) -> int:
        while later[row] != row:
            later[row] = later[later[row]]
            row = later[row]
        return row

    with serial_libraries():
        for row, (picture, likeness) in enumerate(zip(data, _likenesses(data), strict=True)):
            close = np.flatnonzero(likeness > _ALIKE)
            close = close[top_k(likeness[close], 4)]
            linked = [i for i in close.tolist() if _near_duplicates(picture, data[i], likeness[i])]
            if picture.sample.group is not None:
                linked.append(named.setdefault(picture.sample.group, row))
            for other in linked:
                later[last_of(other)] = row
    return np.array([last_of(row) for row in range(len(data))])


def _choose_groups(data: TrainingSet, groups: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which pictures to hold back: a share of those with and without objects, in whole groups."""
    labelled, rng = counts.any(1), np.random.default_rng(data.seed)
    numbers, member = np.unique(groups, return_inverse=True)
    # The columns count pictures without objects, with them and with background, then each class.
    sums = np.zeros((len(numbers), 3 + counts.shape[1]), int)
    np.add.at(sums, member, np.c_[~labelled, labelled, [p.background for p in data], counts])
    total, share = sums.sum(0), min(_SHARE, _MOST_PICTURES / len(data))
    held, taken = np.zeros(len(numbers), bool), np.zeros_like(total)
    for group in rng.permutation(len(numbers)):
        kind, trial = int(sums[group, 1] > 0), taken + sums[group]
        enough = taken[kind] / total[kind] >= share or trial[kind] / total[kind] > 0.5
        starved = (2 * trial[3:] > total[3:]).any() or (sums[group, 2] and trial[2] == total[2])
        if not (enough or starved):
            held[group], taken = True, trial
    return held[member]


def validation_split(data: TrainingSet) -> tuple[TrainingSet, TrainingSet, tuple[str, ...]]:
    """The part to fit, the part held back (which may be empty), and any doubts about the split."""
    counts = np.array(
        [np.bincount(p.objects.class_id, minlength=len(data.class_names)) for p in data]
    )
    groups = find_groups(data)
    notes: tuple[str, ...] = ()
    run = np.flatnonzero(groups == np.bincount(groups, counts.sum(1)).argmax())
    if counts[run].sum() > (1 - _SHARE / 2) * counts.sum() and counts[run].any(1).sum() > 1:
        groups[run[min(round(len(run) * (1 - _SHARE)), len(run) - 1) :]] = -1
        notes = (
            "Nearly all pictures are near-duplicates or one shot, so the last of them were held "
            "back. The figures say little about other scenes.",
        )
    held = _choose_groups(data, groups, counts)
    held &= [not picture.sample.partial for picture in data]  # They would hide false alarms.
    chosen = {picture for picture, out in zip(data, held, strict=True) if out}
    if not counts[held].any():
        chosen = set()
    return data.where(lambda p: p not in chosen), data.where(lambda p: p in chosen), notes


def judge(detector: WindowDetector, data: TrainingSet) -> tuple[Detections, np.ndarray]:
    """All detections with raw scores, and each one's outcome from `match`."""

    def work(picture: TrainingImage) -> tuple[Detections, np.ndarray]:
        limits = picture.limits(detector.sizes)
        search = (
            SearchOptions()
            if picture.factor == 1
            else SearchOptions(min(limits)[0], max(h for _, h in limits))
        )
        found = detector.search(picture.planes(detector.features), search).best_first()
        found = found.clipped(*picture.pixels.shape[1::-1])
        outcome = match(found, picture.labels)
        # Where labels are incomplete, an unmatched detection may well be right.
        return found, outcome if picture.background else np.where(outcome == TRUE, TRUE, IGNORED)

    found, outcomes = zip(*parallel_map(work, data), strict=True)
    return Detections.concatenate(found), np.concatenate(outcomes)


def _figures(
    data: TrainingSet, held: TrainingSet, found: Detections, outcome: np.ndarray, threshold: float
) -> tuple[ClassMetrics, ...]:
    figures = []
    for number, name in enumerate(data.class_names):
        total, unseen = (int((part.objects.class_id == number).sum()) for part in (data, held))
        rates: tuple[float | None, ...] = ()
        if unseen:
            own = found.class_id == number
            curve = Curve.of(found.confidence[own], outcome[own], unseen)
            true, false = curve.counts_at(threshold)
            precision = true / (true + false) if true + false else None
            rates = curve.average_precision, precision, true / unseen
        figures.append(ClassMetrics(name, total, unseen, *rates))
    return tuple(figures)


def _reliability_notes(held: TrainingSet) -> tuple[str, ...]:
    if not len(held):
        return (
            "Too few pictures to hold any back: the model is untested, and its confidence is a "
            "guess. Label more pictures.",
        )
    if len(held.objects) < _FEW_OBJECTS:
        return (
            f"Only {len(held.objects)} objects were held back, so the figures and the confidence "
            "are rough. More labelled pictures will help.",
        )
    return ()


def _fingerprints(data: TrainingSet) -> np.ndarray:
    return np.unique(np.array([picture.sample.fingerprint for picture in data], np.uint64))


def _sketches(data: TrainingSet) -> np.ndarray:
    return np.stack(parallel_map(lambda picture: picture.sample.sketch, data))


def untested_record(data: TrainingSet, reason: str) -> TrainingRecord:
    """For a model that learned from all the pictures, and has no figures."""
    figures = _figures(data, data.where(lambda _: False), Detections(), np.zeros(0), 0)
    return TrainingRecord(_fingerprints(data), 0, figures, (*data.notes, reason), _sketches(data))


def train_calibrated(
    data: TrainingSet, fit: Callable[[TrainingSet, D | None], D], *, refit: bool = True
) -> D:
    """Fit on most pictures, calibrate and score on the others, then (with `refit`) fit on all.

    `fit(pictures, earlier)` is given the first model the second time, to go on from. Any
    calibration that it sets is the prior.
    """
    part, held, notes = validation_split(data)
    log.info("Learning %d objects in %d pictures.", len(data.objects), len(data))
    detector = fit(part, None)
    calibration = detector.calibration
    found, outcome = Detections(), np.zeros(0, np.int8)
    if len(held):
        log.info("Testing on the %d pictures held back.", len(held))
        found, outcome = judge(detector, held)
        counted = outcome != IGNORED
        prior = None if calibration == Calibration() else calibration
        calibration = Calibration.fit(found.confidence[counted], outcome[counted] == TRUE, prior)
    if len(held) and refit:
        log.info("Learning from them too.")
        detector = fit(data, detector)
    found = found.replace(confidence=calibration.confidence(found.confidence))
    record = TrainingRecord(
        _fingerprints(data),
        len(held),
        _figures(data, held, found, outcome, detector.threshold),
        (*data.notes, *notes, *_reliability_notes(held)),
        _sketches(data),
    )
    return replace(detector, calibration=calibration, training=record)
