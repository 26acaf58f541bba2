"""Validation: hold pictures back from a fit, to calibrate a detector and say how good it is."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.detections import Detections
from eyespot.detector import ClassMetrics, SearchOptions, TrainingRecord
from eyespot.evaluation.curves import Curve, average_precision
from eyespot.evaluation.matching import IGNORED, TRUE, assign, outcomes
from eyespot.learn.calibration import Calibration
from eyespot.ops.grey import is_grey, to_grey
from eyespot.scanning.calibrated import CalibratedDetector
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.split import validation_split
from eyespot.training.training_set import TrainingImage, TrainingSet

_FEW_OBJECTS = 15
_LEAST_THRESHOLD = 0.2
_GREY_PICTURES = 24
_NEEDS_COLOUR = 0.4
"""A model needs colour if, in grey, it keeps less than this share of its AP50."""
_OVERLAPS = np.linspace(0.5, 0.95, 10)
_COUNT_THRESHOLDS = np.arange(5, 96) / 100
_SMOOTHING = 8 - np.abs(np.arange(-7, 8))
_GENERATED = (
    "The scenes were generated, so there are no figures: they would say nothing of real photos. "
    "Label a few photos, and run `eyespot evaluate` on them."
)

D = TypeVar("D", bound=CalibratedDetector)
log = logging.getLogger("eyespot")


def search_picture(
    detector: CalibratedDetector, picture: TrainingImage, *, grey: bool = False
) -> Detections:
    """The detections with their raw scores, best first."""
    search = SearchOptions()
    if picture.factor > 1:
        search = detector.reduction(picture.sample.size, search)[1].shrunk(picture.factor)
    if grey or not isinstance(detector, WindowDetector):
        planes = detector.planes(to_grey(picture.pixels) if grey else picture.pixels)
    else:
        planes = picture.planes(detector.features)
    return detector.search(planes, search).best_first().clipped(*picture.pixels.shape[1::-1])


def _judged(picture: TrainingImage, found: Detections) -> tuple[Detections, np.ndarray]:
    outcome = outcomes(assign(found, picture.labels, _OVERLAPS))
    # Where labels are incomplete, an unmatched detection may well be right.
    return found, outcome if picture.background else np.where(outcome == TRUE, TRUE, IGNORED)


def _judge_at(
    detector: CalibratedDetector, data: TrainingSet, *, grey: bool = False
) -> list[tuple[Detections, np.ndarray]]:
    """Each picture's detections, and their outcomes at each of `_OVERLAPS`."""

    def work(picture: TrainingImage) -> tuple[Detections, np.ndarray]:
        return _judged(picture, search_picture(detector, picture, grey=grey))

    return parallel_map(work, data)


def _joined(judged: list[tuple[Detections, np.ndarray]]) -> tuple[Detections, np.ndarray]:
    found = Detections.concatenate([own for own, _ in judged])
    return found, np.hstack([np.zeros((len(_OVERLAPS), 0), np.int8), *(own for _, own in judged)])


def judge(detector: CalibratedDetector, data: TrainingSet) -> tuple[Detections, np.ndarray]:
    """All detections with raw scores, and whether each is TRUE, FALSE or IGNORED."""
    found, outcome = _joined(_judge_at(detector, data))
    return found, outcome[0]


def _mean_precision(data: TrainingSet, found: Detections, outcome: np.ndarray) -> float:
    """The average precision, as a mean over the classes that the pictures hold."""
    numbers, counts = np.unique(data.objects.class_id, return_counts=True)
    masks = (found.class_id == number for number in numbers)
    each = [
        average_precision(found.confidence[own], outcome[own], count)
        for own, count in zip(masks, counts.tolist(), strict=True)
    ]
    return float(np.mean(each)) if each else 0.0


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


def count_threshold(confidences: list[np.ndarray], truth: np.ndarray) -> float:
    """The confidence at which the pictures' counts are nearest to the `truth`.

    The error is jagged, so it is smoothed, and the middle of the best stretch is taken.
    """
    counts = np.array([(own[:, None] >= _COUNT_THRESHOLDS).sum(0) for own in confidences])
    errors = np.abs(counts - truth[:, None]).sum(0)
    padded = np.pad(errors, len(_SMOOTHING) // 2, "edge")
    smooth = np.convolve(padded, _SMOOTHING, "valid")
    best = _COUNT_THRESHOLDS[smooth == smooth.min()]
    return float(best[len(best) // 2])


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


def _calibration(
    given: Calibration, held: TrainingSet, found: Detections, outcome: np.ndarray
) -> Calibration:
    if not len(held):
        return given
    counted, prior = outcome != IGNORED, None if given == Calibration() else given
    return Calibration.fit(found.confidence[counted], outcome[counted] == TRUE, prior)


def _balanced_threshold(held: TrainingSet, found: Detections, outcome: np.ndarray) -> float:
    """The threshold of the best expected F1 is half of that F1 (Lipton et al. 2014)."""
    best = Curve.of(found.confidence, outcome, len(held.objects)).f1.max(initial=0)
    return float(round(max(best / 2, _LEAST_THRESHOLD), 2))


def validated(detector: D, data: TrainingSet, held: TrainingSet, each: list[Detections]) -> D:
    """Calibrated and scored by what was found in the `held` pictures before they were learned."""
    found, (outcome, *_) = _joined(list(map(_judged, held, each)))
    calibration = _calibration(detector.calibration, held, found, outcome)
    found = found.replace(confidence=calibration.confidence(found.confidence))
    figures = _figures(data, held, found, outcome, detector.threshold)
    notes = *data.notes, *_reliability_notes(held)
    record = TrainingRecord(_fingerprints(data), len(held), figures, notes)
    return replace(detector, calibration=calibration, training=record)


class Trial(Generic[D]):
    """A fit on most pictures, and how it fares on the others.

    `fit(pictures, earlier)` is given the first model the second time, to go on from. Any
    calibration that it sets is the prior.

    Attributes:
        ap50, ap: on the `held` pictures, as means over the classes; 0 if there are none.
    """

    def __init__(self, data: TrainingSet, fit: Callable[[TrainingSet, D | None], D]) -> None:
        self._data, self._fit = data, fit
        part, self.held, self._notes = validation_split(data)
        log.info("Learning %d objects in %d pictures.", len(data.objects), len(data))
        self.detector = fit(part, None)
        if len(self.held):
            log.info("Testing on the %d pictures held back.", len(self.held))
        self._judged = _judge_at(self.detector, self.held)
        self._found, every = _joined(self._judged)
        self._outcome = every[0]
        precisions = [_mean_precision(self.held, self._found, own) for own in every]
        self.ap50, self.ap = precisions[0], float(np.mean(precisions))

    def ap50_from(self, size: float) -> float:
        """What `ap50` would be without the detections under that size."""
        kept = np.concatenate(
            [
                found.size * own.factor >= size
                for own, (found, _) in zip(self.held, self._judged, strict=True)
            ]
        )
        return _mean_precision(self.held, self._found[kept], self._outcome[kept])

    def _needs_colour(self) -> bool:
        detector = self.detector
        moving = isinstance(detector, WindowDetector) and detector.features.moving
        if moving or not detector.sees_colour or any(is_grey(own.pixels) for own in self.held):
            return False
        rows = [row for row, own in enumerate(self.held) if len(own.objects)][:_GREY_PICTURES]
        some = replace(self.held, pictures=tuple(self.held[row] for row in rows))
        colour, grey = (
            _mean_precision(some, found, outcome[0])
            for found, outcome in map(
                _joined, ([self._judged[row] for row in rows], _judge_at(detector, some, grey=True))
            )
        )
        return grey < _NEEDS_COLOUR * colour

    def _count_thresholds(self, calibration: Calibration, usual: float) -> tuple[float, ...] | None:
        """For each class, the confidence with the least error in the count of a picture."""
        judged = zip(self.held, self._judged, strict=True)
        whole = [
            (own.objects, found[o[0] != IGNORED]) for own, (found, o) in judged if own.background
        ]
        if not whole or self._data.generated:
            return None
        thresholds = []
        for number in range(len(self._data.class_names)):
            truth = np.array([(objects.class_id == number).sum() for objects, _ in whole])
            scores = [found.confidence[found.class_id == number] for _, found in whole]
            confidences = [calibration.confidence(own) for own in scores]
            enough = truth.sum() >= _FEW_OBJECTS
            thresholds.append(count_threshold(confidences, truth) if enough else usual)
        return tuple(thresholds)

    def finish(self, *, refit: bool = True, balance: bool = False) -> D:
        """The calibrated detector, which with `refit` has learned from all pictures.

        With `balance` its threshold is that of the best expected F1.
        """
        data, held, detector = self._data, self.held, self.detector
        calibration = _calibration(detector.calibration, held, self._found, self._outcome)
        needs_colour = self._needs_colour()
        if len(held) and refit:
            log.info("Learning from them too.")
            detector = self._fit(data, detector)
        found = self._found.replace(confidence=calibration.confidence(self._found.confidence))
        threshold = detector.threshold
        if balance and len(held):
            threshold = _balanced_threshold(held, found, self._outcome)
        record = TrainingRecord(
            _fingerprints(data),
            len(held),
            _figures(data, held, found, self._outcome, threshold),
            (*data.notes, *self._notes, *_reliability_notes(held)),
            _sketches(data),
        )
        return replace(
            detector,
            calibration=calibration,
            threshold=threshold,
            count_thresholds=self._count_thresholds(calibration, threshold),
            needs_colour=needs_colour,
            training=untested_record(data, _GENERATED) if data.generated else record,
        )


def train_calibrated(
    data: TrainingSet, fit: Callable[[TrainingSet, D | None], D], *, refit: bool = True
) -> D:
    """Fit on most pictures, calibrate and score on the others, then (with `refit`) fit on all."""
    return Trial(data, fit).finish(refit=refit)
