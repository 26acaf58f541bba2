"""Training in short rounds while labels come in, with the views and weights kept between them.

Each new picture is searched before it is learned from (Dawid 1984). That calibrates and scores the
model without holding any picture back for good.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from eyespot._native.threads import parallel_map, serial_libraries
from eyespot.detections import Detections
from eyespot.methods.network.model import NetworkDetector
from eyespot.methods.network.train import Settings, choose_changes, choose_scales, prepare
from eyespot.methods.network.trainer import NetworkSchedule, Phase, picture_shares, scaled_images
from eyespot.training.checkpoint import digest
from eyespot.training.holdout import search_picture, validated
from eyespot.training.split import validation_split
from eyespot.training.training_set import TrainingImage, TrainingSet

_SCHEDULE = NetworkSchedule(pixels=36e6, scan_steps=800, refiner_steps=1300)
_ROUND = 1 / 6
"""The share of those views and steps that fits into about two seconds."""
_FIRST, _LATER = Phase(_ROUND, 1, 0.1), Phase(_ROUND, 0.6, 0.05)
_JUDGED = 16
"""So many of the latest new pictures give the calibration and the figures."""
_THRESHOLD = 0.35
"""Those pictures were judged by earlier, weaker models, so the confidences are too low."""


class ContinualTrainer:
    """For one list of classes. Pictures may come, go or be relabelled from round to round."""

    def __init__(self, data: TrainingSet, weights: Path) -> None:
        self._trainer = prepare(data, Settings(), weights, _SCHEDULE)
        self._kind = _kind(data)
        self._objects = len(data.objects)
        self._detector: NetworkDetector | None = None
        self._rounds = 0
        self._sources: list[list[str]] = []
        self._withheld = _fingerprints(validation_split(data)[1])
        self._learned: set[int] = set()
        self._found: dict[int, Detections] = {}

    def suits(self, data: TrainingSet) -> bool:
        return _kind(data) == self._kind

    def is_behind(self, data: TrainingSet) -> bool:
        """Whether it has had fewer rounds than a first model of these pictures needs."""
        return self._rounds < min(3 + len(data) // 25, round(1 / _ROUND))

    def learn(self, data: TrainingSet) -> NetworkDetector:
        self._rounds += 1
        part = data.where(lambda own: own.sample.fingerprint not in self._withheld)
        if not (self.is_behind(data) and len(part.objects)):
            part, self._withheld = data, set()
        self._search(part)
        self._learned |= _fingerprints(part)
        with serial_libraries():
            self._follow(data)
            self._renew_views(part)
            self._trainer.learn(part, _LATER if self._detector else _FIRST)
            detector = self._trainer.detector(part)
        self._detector = replace(detector, scales=self._trainer.scales, threshold=_THRESHOLD)
        self._search(data)
        pictures = {own.sample.fingerprint: own for own in data if not own.sample.partial}
        latest = [each for each in self._found if each in pictures][-_JUDGED:]
        held = replace(data, pictures=tuple(pictures[each] for each in latest))
        found = [self._found[each].moved(scale=1 / pictures[each].factor) for each in latest]
        return validated(self._detector, data, held, found)

    def _search(self, data: TrainingSet) -> None:
        """Note what the model finds in the pictures that it has not learned from."""
        if detector := self._detector:
            unseen = [own for own in data if own.sample.fingerprint not in self._learned]
            unseen = unseen[-_JUDGED:]
            results = parallel_map(lambda own: search_picture(detector, own), unseen)
            for own, found in zip(unseen, results, strict=True):
                self._found[own.sample.fingerprint] = found.moved(scale=own.factor)

    def _follow(self, data: TrainingSet) -> None:
        """More objects tell the scale better, and which turns and flips keep their class."""
        trainer, views = self._trainer, self._trainer.views
        trainer.scales = choose_scales(data, Settings())[0]
        views.changes = replace(views.changes, largest=trainer.scales.largest)
        if len(data.objects) >= 2 * self._objects:
            self._objects, earlier = len(data.objects), views.changes
            views.changes = choose_changes(
                data, views.backbone, trainer.scales, earlier.side, Settings()
            )
            if views.changes.mirror < earlier.mirror or views.changes.turns < earlier.turns:
                self._keep_views([])

    def _keep_views(self, rows: list[int]) -> None:
        self._trainer.keep_views(rows)
        self._sources = [self._sources[row] for row in rows]

    def _renew_views(self, data: TrainingSet) -> None:
        """Outdated and old views make room for those of the pictures that have too few."""
        views, names = self._trainer.views, [_name(own) for own in data]
        count, known = round(views.capacity * _ROUND), set(names)
        valid = [row for row, own in enumerate(self._sources) if known.issuperset(own)]
        self._keep_views(valid[count - views.capacity :])
        shown = Counter[str]()
        for own in self._sources:
            shown.update(dict.fromkeys(own, 1 / len(own)))
        shares = picture_shares(data)
        lacking = shares / shares.sum() * (len(views) + count) - [shown[name] for name in names]
        rng = np.random.default_rng((data.seed, self._rounds))
        images = scaled_images(data, self._trainer.scales)
        sources = views.add(images, np.maximum(lacking, 0), count, rng)
        self._sources += [[names[row] for row in own] for own in sources]
        self._trainer.admit_views()


def _kind(data: TrainingSet) -> tuple[object, ...]:
    return data.class_names, data.objects.corners is None


def _fingerprints(data: TrainingSet) -> set[int]:
    return {own.sample.fingerprint for own in data}


def _name(picture: TrainingImage) -> str:
    """It changes when the picture's labels do."""
    return digest(None, [picture])
