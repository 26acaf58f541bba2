"""Context: a logistic regression rescores any detector's results by place, size and neighbours.

It also moves a box's edges where its height does not suit its place. Each class keeps only what
helped on pictures that were left out in turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eyespot._native.threads import parallel_map, serial_libraries
from eyespot.detections import Detections
from eyespot.detector import Detector, TrainingRecord
from eyespot.errors import InputError, TrainingError
from eyespot.evaluation.curves import Curve
from eyespot.evaluation.matching import IGNORED, TRUE, match
from eyespot.io.labels.spellings import match_classes
from eyespot.learn.linear import ridge
from eyespot.methods.context.cues import cue_count, cues, fit_ground, misfits, standing
from eyespot.methods.context.model import ContextDetector, MovingContextDetector
from eyespot.ops.boxes import offsets_to
from eyespot.ops.overlaps import best_overlaps
from eyespot.training.request import TrainRequest
from eyespot.training.settings import SizeSettings
from eyespot.training.training_set import TrainingImage, TrainingSet

_FOLDS = 4
_FEWEST = 5
"""A class with fewer right or wrong detections than this keeps its scores."""
_SCORE_GAIN = 10.0
"""Magnifying the detector's own score spares it most of the regularisation."""
_COST = 0.3
"""The logistic regression's C."""
_RIDGE = 0.1
_NEAR, _SURE = 0.4, 0.2
"""The IoU and confidence from which a box teaches a move."""
_WORTH = 0.97
"""A change must leave at most this share of what the average precision lacked."""


@dataclass(frozen=True)
class Settings(SizeSettings):
    """The sizes become the result's default range.

    Attributes:
        detector: the model to rescore.
    """

    detector: Detector | None = None


def _truth(picture: TrainingImage, names: dict[str, str]) -> Detections:
    labels = picture.labels.moved(scale=picture.factor)
    return labels.replace(class_name=[names.get(name, "") for name in labels.class_name])


def _shared_names(data: TrainingSet, detector: Detector) -> dict[str, str]:
    """The detector's name for each of the labels' classes; a lone class needs no agreement."""
    matched = match_classes(detector.class_names, data.class_names, used=data.class_names)
    names = {theirs: ours for ours, theirs in matched.items()}
    if not names:
        raise TrainingError(
            f"The labels have {', '.join(data.class_names)}, but the detector finds "
            f"{', '.join(detector.class_names)}."
        )
    return names


class _Case(NamedTuple):
    """What the detector found in one picture, and what is there."""

    found: Detections
    truth: Detections
    size: tuple[int, int]
    complete: bool

    def outcome(self, found: Detections) -> np.ndarray:
        outcome = match(found, self.truth)
        return outcome if self.complete else np.where(outcome == TRUE, TRUE, IGNORED)

    def objects(self, name: str) -> np.ndarray:
        return self.truth.xyxy[(self.truth.class_name == name) & ~self.truth.ignore]


def _fit_ground(cases: Sequence[_Case], name: str) -> np.ndarray:
    places = (standing(case.objects(name), case.size) for case in cases)
    return fit_ground(*map(np.concatenate, zip(*places, strict=True)))


def _fit_moves(cases: Sequence[_Case], name: str, grounds: np.ndarray) -> np.ndarray:
    terms, offsets = np.zeros((0, 2)), np.zeros((0, 4))
    for case in cases:
        found, objects = case.found, case.objects(name)
        overlap, nearest = best_overlaps(found.xyxy, objects)
        near = (overlap > _NEAR) & (found.confidence > _SURE)
        if (near := near & (found.class_name == name)).any():
            misfit = misfits(found[near], case.size, grounds)
            terms = np.r_[terms, np.c_[misfit, np.ones(len(misfit))]]
            offsets = np.r_[offsets, offsets_to(found.xyxy[near], objects[nearest[near]])]
    return ridge(terms, offsets, _RIDGE)


def _fit_weights(rows: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    rows, right = rows[outcome != IGNORED], outcome[outcome != IGNORED] == TRUE
    if min(right.sum(), (~right).sum()) < _FEWEST:
        return np.zeros(rows.shape[1] + 1)
    gain = np.r_[_SCORE_GAIN, np.ones(rows.shape[1] - 1)]
    fit = LogisticRegression(C=_COST, solver="newton-cholesky").fit(rows * gain, right)
    return np.r_[fit.coef_[0] * gain, fit.intercept_]


def _choices(plain: ContextDetector, cases: Sequence[_Case]) -> list[ContextDetector]:
    """No change, new confidences, and new boxes too."""
    names = plain.class_names
    plain = replace(plain, grounds=np.stack([_fit_ground(cases, name) for name in names]))
    cases = [case for case in cases if len(case.found)]
    if not cases:
        return [plain] * 3
    rows = np.concatenate([cues(case.found, case.size, plain.grounds) for case in cases])
    class_id = np.concatenate([case.found.class_id for case in cases])
    moves = np.stack([_fit_moves(cases, name, plain.grounds) for name in names])
    choices = [plain]
    for model in (plain, replace(plain, moves=moves)):
        outcome = np.concatenate([c.outcome(model.moved(c.found, c.size)) for c in cases])
        own = (class_id == n for n in range(len(names)))
        weights = np.stack([_fit_weights(rows[each], outcome[each]) for each in own])
        choices.append(replace(model, weights=weights))
    return choices


def _shortfalls(
    cases: Sequence[_Case], found: list[Detections], names: Sequence[str]
) -> list[float]:
    """What each class's average precision lacks of 1."""
    outcome = np.concatenate([case.outcome(own) for case, own in zip(cases, found, strict=True)])
    joined, lacks = Detections.concatenate(found), []
    for n, name in enumerate(names):
        own, count = joined.class_id == n, sum(len(case.objects(name)) for case in cases)
        curve = Curve.of(joined.confidence[own], outcome[own], count or 1)
        lacks.append(1 - curve.average_precision)
    return lacks


def _best_choices(plain: ContextDetector, cases: list[_Case]) -> np.ndarray:
    """For each class. The folds are runs, since neighbouring frames would vouch for each other."""
    if len(cases) < _FOLDS:
        return np.zeros(len(plain.class_names), int)
    results: list[list[Detections]] = [[], [], []]
    for start, end in pairwise(len(cases) * n // _FOLDS for n in range(_FOLDS + 1)):
        models = _choices(plain, cases[:start] + cases[end:])
        for model, own in zip(models, results, strict=True):
            own += [model.rescore(case.found, case.size) for case in cases[start:end]]
    lacks = np.array([_shortfalls(cases, own, plain.class_names) for own in results])
    return (lacks / _WORTH ** np.arange(3)[:, None]).argmin(0)


def train(request: TrainRequest, settings: Settings) -> ContextDetector:
    detector = settings.detector
    if not isinstance(detector, Detector):
        raise InputError("The method 'context' needs the option detector: a model or its file.")
    data = request.training_set()
    names, classes = _shared_names(data, detector), len(detector.class_names)
    options = {"min_size": settings.min_size, "max_size": settings.max_size, "min_confidence": 0}

    def run(picture: TrainingImage) -> _Case:
        sample = picture.sample
        found = detector.detect_sample(sample, **options)
        return _Case(found, _truth(picture, names), sample.size, picture.background)

    cases = parallel_map(run, data)
    if not any((case.outcome(case.found) == TRUE).any() for case in cases):
        raise TrainingError("The detector finds none of the objects. Try a lower min_size.")
    plain = (MovingContextDetector if detector.sees_motion else ContextDetector)(
        method="context",
        class_names=detector.class_names,
        threshold=detector.threshold,
        detector=replace(detector, training=None),
        grounds=np.zeros((classes, 3)),
        weights=np.zeros((classes, cue_count(classes) + 1)),
        moves=np.zeros((classes, 2, 4)),
        min_size=settings.min_size,
        max_size=settings.max_size,
    )
    with serial_libraries():
        best, models = _best_choices(plain, cases), _choices(plain, cases)
    unchanged = [name for name, choice in zip(plain.class_names, best, strict=True) if not choice]
    return replace(
        models[0],
        weights=np.stack([models[choice].weights[n] for n, choice in enumerate(best)]),
        moves=np.stack([models[choice].moves[n] for n, choice in enumerate(best)]),
        training=_record(data, detector, unchanged),
    )


def _record(data: TrainingSet, detector: Detector, unchanged: list[str]) -> TrainingRecord:
    own = np.array([picture.sample.fingerprint for picture in data], np.uint64)
    earlier = detector.training.fingerprints if detector.training else own[:0]
    notes = data.notes
    if seen := np.isin(own, earlier).sum():
        notes += (
            f"The detector learned from {seen} of these pictures, where it makes fewer mistakes "
            "than it will elsewhere. Context is better learned on other pictures.",
        )
    if unchanged:
        notes += (f"Context did not help, and so changes nothing, for: {', '.join(unchanged)}.",)
    sketches = parallel_map(lambda picture: picture.sample.sketch, data)
    if detector.training and detector.training.sketches is not None:
        sketches = [*sketches, *detector.training.sketches]
    return TrainingRecord(np.union1d(own, earlier), notes=notes, sketches=np.stack(sketches))
