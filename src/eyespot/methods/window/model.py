"""Any descriptor with any classifier, on every window or on those that a detector proposes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eyespot.detector import Detector, SearchOptions
from eyespot.features.base import Features
from eyespot.learn.learner import Learner
from eyespot.methods.window.descriptors import Descriptor
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Hits, Scorer
from eyespot.scanning.window_detector import Limits, WindowDetector
from eyespot.storage import require

_WINDOWS_AT_ONCE = 1024
_KEPT_SHARE = 0.02
"""Scores have no known scale, so a level keeps this share of its windows, and all above zero."""
_PROPOSER_DETAIL = 64.0
"""Pictures are reduced only while objects keep this size, which suits every proposer."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LearnedScorer(Scorer, kind="learned-scorer"):
    """Classifies every `step`th window. A proposed hit has its box as its payload instead."""

    descriptor: Descriptor
    learner: Learner
    step: int = 1

    def __post_init__(self) -> None:
        parts = isinstance(self.descriptor, Descriptor) and isinstance(self.learner, Learner)
        require(parts and self.step > 0 and self.learner.classes == 2, "a part is missing")
        length = self.descriptor.length(self.window.rows, self.window.columns)
        require(length in (None, len(self.learner.mean)), "the classifier has the wrong size")

    def check(self, features: Features) -> None:
        require(features == self.descriptor.features, "the descriptor needs other features")

    def _score_rows(self, cells: np.ndarray) -> np.ndarray:
        """The flat scores of the windows in a band of the map."""
        windows = sliding_window_view(cells, (self.window.rows, self.window.columns), (1, 2))
        windows = np.moveaxis(windows, 0, 2)[:: self.step, :: self.step]
        return self.learner.log_odds(
            self.descriptor.vectors(windows.reshape(-1, *windows.shape[2:]))
        )

    def scan(self, pyramid: Pyramid, index: int) -> Hits | None:
        cells, tall, step = pyramid[index], self.window.rows, self.step
        rows, columns = cells.shape[1] - tall + 1, cells.shape[2] - self.window.columns + 1
        if rows < 1 or columns < 1:
            return None
        row, column = np.mgrid[:rows:step, :columns:step].reshape(2, -1)
        band = step * (_WINDOWS_AT_ONCE * step // columns + 1)
        bands = (cells[:, top : top + band - 1 + tall] for top in range(0, rows, band))
        scores = np.concatenate([self._score_rows(each) for each in bands])
        rank = len(scores) - 1 - int(_KEPT_SHARE * len(scores))
        floor = min(np.partition(scores, rank)[rank], 0)
        kept = (scores > floor) | (len(scores) * _KEPT_SHARE < 1)
        return Hits(np.full(len(row), index), row, column, scores)[kept]

    def score(self, pyramid: Pyramid, boxes: np.ndarray) -> Hits:
        """A hit for each proposed box."""
        nowhere = np.zeros(len(boxes), int)
        hits = Hits(nowhere, nowhere, nowhere, np.zeros(len(boxes)), boxes)
        for start in range(0, len(boxes), _WINDOWS_AT_ONCE):
            some = slice(start, start + _WINDOWS_AT_ONCE)
            hits.score[some] = self.learner.log_odds(self.describe(pyramid, hits[some]))
        return hits

    def boxes(self, pyramid: Pyramid, hits: Hits, *, whole: bool = False) -> np.ndarray:
        if hits.payload is None:
            return super().boxes(pyramid, hits, whole=whole)
        return self.window.regions(hits.payload) if whole else hits.payload

    def describe(self, pyramid: Pyramid, hits: Hits) -> np.ndarray:
        if hits.payload is None:
            return self.descriptor.vectors(super().describe(pyramid, hits))
        regions, window = self.boxes(pyramid, hits, whole=True), self.window
        return self.descriptor.vectors(pyramid.source.windows(regions, window.rows, window.columns))


@dataclass(frozen=True, eq=False, kw_only=True)
class ProposedDetector(WindowDetector, kind="proposed-detector"):
    """Scores only what the proposer finds, of whatever class and however faint."""

    proposer: Detector
    scorers: tuple[LearnedScorer, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        require(isinstance(self.proposer, Detector), "the proposer is no detector")
        require(all(isinstance(s, LearnedScorer) for s in self.scorers), "a scorer cannot be used")

    @cached_property
    def _native_sizes(self) -> list[float]:
        return [max(s.window.size * self.features.cell, _PROPOSER_DETAIL) for s in self.scorers]

    def scan(self, pyramid: Pyramid, limits: Limits, *, keep: bool = False) -> list[Hits]:
        planes = pyramid.source.octaves[0]
        low, high = min(low for low, _ in limits), max(high for _, high in limits)
        pixels = planes[0] if len(planes) == 1 else np.stack(list(planes), -1)
        boxes = self.proposer.find(pixels, SearchOptions(low, max(high, low))).xyxy
        boxes = boxes[(boxes[:, 2:] > boxes[:, :2]).all(1)]
        return [scorer.score(pyramid, boxes) for scorer in self.scorers]
