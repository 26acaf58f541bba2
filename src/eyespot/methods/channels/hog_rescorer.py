"""A HOG template's opinion of another method's candidates: the two make different mistakes."""

from dataclasses import dataclass

import numpy as np

from eyespot.detections import Detections
from eyespot.features.base import Features
from eyespot.features.hog import Hog
from eyespot.scanning.hog_crops import describe
from eyespot.scanning.linear_scorer import LinearScorer
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Refiner, top_candidates
from eyespot.storage import require


@dataclass(frozen=True, eq=False)
class HogRescorer(Refiner, kind="second-opinion"):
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
        found = found[top_candidates(found.confidence, pyramid.allowance(self.weak), self.floor)]
        window, weights = self.scorer.window, self.scorer.weights.ravel()
        regions = window.regions(found.xyxy, by_height=True)
        rows = describe(self.features, window, pyramid.source.octaves, regions)
        scores = np.einsum("nv,v", rows, weights) + self.scorer.bias
        return found.replace(confidence=found.confidence + self.gain * (scores - self.neutral))
