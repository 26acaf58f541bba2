"""Context: a logistic regression rescores any detector's results by place, size and neighbours."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eyespot._native.threads import parallel_map, serial_libraries
from eyespot.detections import Detections
from eyespot.detector import Detector, Search, TrainingRecord
from eyespot.errors import InputError, TrainingError
from eyespot.evaluation.matching import IGNORED, TRUE, match
from eyespot.features.context import cue_count, cues, fit_ground, standing
from eyespot.io.images import ImageLike, as_pixels
from eyespot.learn.calibration import Calibration
from eyespot.scanning.request import Request
from eyespot.scanning.training_set import Picture, TrainingSet
from eyespot.storage import require, require_array
from eyespot.stream import SeesMotion

_FOLDS = 4
_FEWEST = 5
"""A class with fewer right or wrong detections than this keeps its scores."""
_TRUST = 10.0
"""Magnifying the detector's own score spares it most of the regularisation."""


@dataclass(frozen=True)
class Settings:
    """`detector` is the one to rescore. The sizes become the result's default range."""

    detector: Detector | None = None
    min_size: float | None = None
    max_size: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class ContextDetector(Detector, kind="context-detector"):
    """Each class has a row of `grounds`, and one of `weights` that ends with its bias."""

    detector: Detector
    grounds: np.ndarray
    weights: np.ndarray
    min_size: float | None = None
    max_size: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        classes = len(self.class_names)
        require(isinstance(self.detector, Detector), "there is no detector to rescore")
        require(self.detector.class_names == self.class_names, "the classes do not agree")
        require_array(self.grounds, "the grounds", np.float64, (classes, 3))
        require_array(self.weights, "the weights", np.float64, (classes, cue_count(classes) + 1))
        Search(self.min_size, self.max_size)

    def _filled(self, search: Search) -> Search:
        """A limit that the caller gave always wins."""
        low, high = search.min_size or self.min_size, search.max_size or self.max_size
        return search if low and high and low > high else Search(low, high, search.angles)

    def reduction(self, size: tuple[int, int], search: Search) -> tuple[float, Search]:
        return self.detector.reduction(size, self._filled(search))

    def rescore(self, found: Detections, size: tuple[int, int]) -> Detections:
        """All of the inner detector's candidates in a picture of this width and height."""
        found = found.clipped(*size)
        if not len(found):
            return found
        weights = self.weights[found.class_id]
        odds = (cues(found, size, self.grounds) * weights[:, :-1]).sum(1) + weights[:, -1]
        return found.replace(confidence=Calibration().confidence(odds))

    def find(self, pixels: np.ndarray, search: Search) -> Detections:
        return self.rescore(self.detector.find(pixels, self._filled(search)), pixels.shape[1::-1])

    def find_within(
        self, pixels: np.ndarray, rows: slice, columns: slice, search: Search
    ) -> Detections:
        found = self.detector.find_within(pixels, rows, columns, search)
        return self.rescore(found, pixels.shape[1::-1])


class MovingContextDetector(ContextDetector, kind="moving-context-detector"):
    """The same, for a detector that needs the frame before."""

    def detect_moving(
        self,
        pixels: ImageLike,
        previous: ImageLike | None,
        *,
        min_size: float | None = None,
        max_size: float | None = None,
        min_confidence: float | None = None,
        **options: Any,
    ) -> Detections:
        floor = self.confidence_floor(min_confidence)
        search = self._filled(Search(min_size, max_size))
        options |= {"min_size": search.min_size, "max_size": search.max_size, "min_confidence": 0}
        found = self.detector.detect_moving(pixels, previous, **options)  # type: ignore[attr-defined]
        found = self.rescore(found, as_pixels(pixels).shape[1::-1]).best_first()
        return found[found.confidence >= floor]


def _truth(picture: Picture, names: dict[str, str]) -> Detections:
    labels = picture.labels.moved(scale=picture.factor)
    return labels.replace(class_name=[names.get(name, "") for name in labels.class_name])


def _shared_names(data: TrainingSet, detector: Detector) -> dict[str, str]:
    """The detector's name for each of the labels' classes; a lone class needs no agreement."""
    if len(data.class_names) == len(detector.class_names) == 1:
        return {data.class_names[0]: detector.class_names[0]}
    names = {name: name for name in data.class_names if name in detector.class_names}
    if not names:
        raise TrainingError(
            f"The labels have {', '.join(data.class_names)}, but the detector finds "
            f"{', '.join(detector.class_names)}."
        )
    return names


def _fit_weights(rows: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The folds are runs of pictures, since neighbouring frames would vouch for each other."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, StratifiedKFold

    if min(right.sum(), (~right).sum()) < _FEWEST:
        return np.eye(rows.shape[1] + 1)[0]
    gain = np.r_[_TRUST, np.ones(rows.shape[1] - 1)]
    model, costs = LogisticRegression(solver="newton-cholesky"), {"C": [0.003, 0.03, 0.3, 3]}
    search = GridSearchCV(model, costs, scoring="neg_log_loss", cv=StratifiedKFold(_FOLDS))
    with serial_libraries():
        best = search.fit(rows * gain, right).best_estimator_
    return np.r_[best.coef_[0] * gain, best.intercept_]


def train(request: Request, settings: Settings) -> ContextDetector:
    detector = settings.detector
    if not isinstance(detector, Detector):
        raise InputError("The method 'context' needs the option detector: a model or its file.")
    data = request.training_set()
    names, classes = _shared_names(data, detector), range(len(detector.class_names))
    options = {"min_size": settings.min_size, "max_size": settings.max_size, "min_confidence": 0}

    def run(picture: Picture) -> Detections:
        sample = picture.sample
        if isinstance(detector, SeesMotion) and sample.previous:
            return detector.detect_moving(sample.image, sample.previous.image, **options)
        return detector.detect(sample.source, **options)  # type: ignore[arg-type]

    truths = [_truth(picture, names) for picture in data]
    grounds = np.stack([_ground(data, truths, name) for name in detector.class_names])
    examples = []
    for picture, truth, found in zip(data, truths, parallel_map(run, data), strict=True):
        if len(found):
            outcome = match(found, truth)
            used = (outcome != IGNORED) & (picture.background | (outcome == TRUE))
            rows = cues(found, picture.sample.size, grounds)
            examples.append((rows[used], outcome[used] == TRUE, found.class_id[used]))
    if not any(right.any() for _, right, _ in examples):
        raise TrainingError("The detector finds none of the objects. Try a lower min_size.")
    rows, right, class_id = map(np.concatenate, zip(*examples, strict=True))
    return (MovingContextDetector if isinstance(detector, SeesMotion) else ContextDetector)(
        method="context",
        class_names=detector.class_names,
        training=_record(data, detector),
        detector=replace(detector, training=None),
        grounds=grounds,
        weights=np.stack(
            [_fit_weights(rows[class_id == n], right[class_id == n]) for n in classes]
        ),
        min_size=settings.min_size,
        max_size=settings.max_size,
    )


def _ground(data: TrainingSet, truths: list[Detections], name: str) -> np.ndarray:
    places = [
        standing(truth.xyxy[(truth.class_name == name) & ~truth.ignore], picture.sample.size)
        for picture, truth in zip(data, truths, strict=True)
    ]
    return fit_ground(*map(np.concatenate, zip(*places, strict=True)))


def _record(data: TrainingSet, detector: Detector) -> TrainingRecord:
    own = np.array([picture.sample.fingerprint for picture in data], np.uint64)
    earlier = detector.training.fingerprints if detector.training else own[:0]
    notes = data.notes
    if seen := np.isin(own, earlier).sum():
        notes += (
            f"The detector learned from {seen} of these pictures, where it makes fewer mistakes "
            "than it will elsewhere. Context is better learned on other pictures.",
        )
    return TrainingRecord(np.union1d(own, earlier), notes=notes)
