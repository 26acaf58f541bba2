"""A window detector with OpenCV's scales, resampling and grouping, so that results carry over."""

import math
from dataclasses import dataclass, field

import numpy as np

from eyespot.detections import Detections
from eyespot.detector import SearchOptions
from eyespot.features.base import Features
from eyespot.learn.calibration import Calibration
from eyespot.methods.cascade.grouping import group_rectangles
from eyespot.methods.cascade.multiscale import accepted_boxes, plan_levels
from eyespot.methods.cascade.scorer import CascadeScorer, GreyLevels
from eyespot.ops.boxes import around, centres, sides
from eyespot.ops.octaves import Octaves
from eyespot.scanning.tiles import whole_picture
from eyespot.scanning.window_detector import WindowDetector
from eyespot.storage import require


def votes_needed(count: int) -> Calibration:
    """A confidence of 0.5 at that many votes. Four give the boxes of OpenCV's minNeighbors=3."""
    return Calibration(slope=2.0, midpoint=math.log(count))


@dataclass(frozen=True, eq=False, kw_only=True)
class CascadeDetector(WindowDetector, kind="cascade-detector"):
    """A group's raw score is the log of its votes, with ties broken by its best last stage.

    Attributes:
        mirrored: also scan the picture mirrored, for objects that face either way.
        dense: also test the windows that OpenCV steps over.
    """

    scorers: tuple[CascadeScorer, ...]
    features: Features = field(default_factory=GreyLevels)
    calibration: Calibration = field(default_factory=lambda: votes_needed(4))
    overhang: float = 0.0
    scale_factor: float = 1.1
    mirrored: bool = False
    dense: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(all(isinstance(s, CascadeScorer) for s in self.scorers), "a cascade is missing")
        require(1.01 <= self.scale_factor <= 4, "the scale factor is outside 1.01..4")

    def reduction(
        self, size: tuple[int, int], search: SearchOptions
    ) -> tuple[float, SearchOptions]:
        # A reduced copy would give other windows than OpenCV's.
        return 1.0, super().reduction(size, search)[1]

    def _groups(
        self, scorer: CascadeScorer, grey: np.ndarray, low: float, high: float
    ) -> Detections:
        cascade, window = scorer.cascade, scorer.window
        extent = np.array([window.width, window.height])
        largest = np.minimum(extent * high / window.size, grey.shape[::-1]) / 2
        x, y = np.ceil(self.overhang * largest).astype(int).tolist()
        if x or y:
            grey = np.pad(grey, ((y, y), (x, x)), "edge")
        small, large = (
            (cascade.width * size / window.size, cascade.height * size / window.size)
            for size in (low - 1e-6, high + 1e-6)
        )
        first = min(low / window.size, 1.0)
        least = small if first == 1 else (0, 0)
        plan = plan_levels(cascade.window, grey.shape[::-1], self.scale_factor, least, large, first)
        boxes, sums = accepted_boxes(cascade, grey, plan, dense=self.dense)
        boxes, votes, best = group_rectangles(boxes, 0, scores=sums, lone=True)
        margin = np.maximum(best - cascade.thresholds[-1], 0) / math.sqrt(cascade.stage_sizes[-1])
        xyxy = np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]] - (x, y, x, y)
        xyxy = around(centres(xyxy), sides(xyxy) * extent / cascade.window)
        scores = np.log(votes + 0.01 + 0.98 * margin / (1 + margin))
        found = Detections(xyxy, scores, scorer.class_id, self.class_names[scorer.class_id])
        # Where no level lies in the range, the nearest is scanned, however far off.
        return found if plan.sizes.max(initial=0) * self.scale_factor >= max(least) else found[:0]

    def search(self, planes: np.ndarray, search: SearchOptions) -> Detections:
        picture, angles = Octaves(planes), search.angles or self.angles
        width, height = picture.width, picture.height
        limits = self.limits(width, height, search)
        self.refuse_excess(width, height, limits, angles)
        groups = []
        for angle in angles or [0]:
            view = whole_picture(width, height, angle, low=0, high=math.inf)
            grey = view.cut(picture, 0)[0]
            for scorer, (low, high) in zip(self.scorers, limits, strict=True):
                found = [self._groups(scorer, grey, low, high)]
                if self.mirrored:
                    twin = self._groups(scorer, np.ascontiguousarray(grey[:, ::-1]), low, high)
                    twin = twin.moved(scale=(-1, 1), shift=(grey.shape[1], 0))
                    found.append(twin.replace(xyxy=twin.xyxy[:, [2, 1, 0, 3]]))
                groups += [view.to_picture(f, picture, turned=True) if angles else f for f in found]
        if len(groups) == 1:
            return groups[0]
        everything = Detections.concatenate(groups)
        return self.suppression.merge(everything) if len(everything) else everything
