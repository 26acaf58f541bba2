"""A HOG template's opinion of another method's candidates: the two make different mistakes."""

from dataclasses import dataclass

import numpy as np

from eyespot.dense.linear_scorer import LinearScorer
from eyespot.detections import Detections
from eyespot.features.base import Features, Source
from eyespot.features.hog import Hog
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Refiner
from eyespot.storage import require

_ORDINARY_PICTURE = 640 * 480


@dataclass(frozen=True, eq=False)
class SecondOpinion(Refiner, kind="second-opinion"):
    """Adds `gain * (the template's score - neutral)` to the candidates, and drops the weakest.

    Attributes:
        floor: a candidate below this score is weak.
        weak: how many of those get a look, per 640x480 pixels.
    """

    features: Hog
    scorer: LinearScorer
    gain: float
    neutral: float
    floor: float
    weak: int = 4

    def __post_init__(self) -> None:
        parts = isinstance(self.features, Hog) and isinstance(self.scorer, LinearScorer)
        require(parts and self.features.colour == "rgb", "the template does not suit the picture")
        require(np.isfinite([self.gain, self.neutral, self.floor]).all(), "a setting is impossible")
        self.scorer.check(self.features)

    def check(self, features: Features, classes: int) -> None:
        require(classes == 1 and not features.moving, "the template does not suit the detector")

    def refine(self, pyramid: Pyramid, found: Detections) -> Detections:
        weak = max(self.weak, 0) * max(pyramid.width * pyramid.height / _ORDINARY_PICTURE, 1)
        found = found.best_first()[: max(int((found.confidence > self.floor).sum() + weak), 1)]
        source, window = Source(self.features, pyramid.source.octaves[0]), self.scorer.window
        source.octaves = pyramid.source.octaves
        regions = window.regions(found.xyxy, by_height=True)
        cells = source.windows(regions, window.rows, window.columns)
        scores = np.einsum("ncyx,cyx", cells, self.scorer.weights) + self.scorer.bias
        return found.replace(confidence=found.confidence + self.gain * (scores - self.neutral))
