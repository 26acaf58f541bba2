"""A window detector with OpenCV's scales, resampling and grouping, so that results carry over."""

import math
from dataclasses import dataclass, field

import numpy as np

from eyespot.detections import Detections
from eyespot.detector import SearchOptions
from eyespot.features.base import Features
from eyespot.learn.calibration import Calibration
from eyespot.methods.cascade.grouping import group_rectangles
from eyespot.methods.cascade.multiscale import ScalePlan, accepted_boxes, plan_levels
from eyespot.methods.cascade.scorer import CascadeScorer, GreyLevels, objects_in
from eyespot.ops.octaves import Octaves
from eyespot.ops.suppress import box_voting, nms_assign
from eyespot.scanning.tiles import whole_picture
from eyespot.scanning.window_detector import WindowDetector
from eyespot.storage import require

_LEAST_VOTE = 1e-3


def votes_needed(count: int) -> Calibration:
    """A confidence of 0.5 at that many votes. Four give the boxes of OpenCV's minNeighbors=3."""
    return Calibration(slope=2.0, midpoint=math.log(count))


@dataclass(frozen=True, eq=False, kw_only=True)
class CascadeDetector(WindowDetector, kind="cascade-detector"):
    """A detection's raw score is the log of its votes.

    Attributes:
        mirrored: also scan the picture mirrored, for objects that face either way.
        dense: also test the windows that OpenCV steps over.
        ranked: windows are merged by non-maximum suppression, and each one's vote counts by its
            last sum. Otherwise they are grouped as in OpenCV, and the best sum only breaks ties.
    """

    scorers: tuple[CascadeScorer, ...]
    features: Features = field(default_factory=GreyLevels)
    calibration: Calibration = field(default_factory=lambda: votes_needed(4))
    overhang: float = 0.0
    scale_factor: float = 1.1
    mirrored: bool = False
    dense: bool = False
    ranked: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(all(isinstance(s, CascadeScorer) for s in self.scorers), "a cascade is missing")
        require(1.01 <= self.scale_factor <= 4, "the scale factor is outside 1.01..4")

    def reduction(
        self, size: tuple[int, int], search: SearchOptions
    ) -> tuple[float, SearchOptions]:
        # A reduced copy would give other windows than OpenCV's.
        return 1.0, super().reduction(size, search)[1]

    def _merged(
        self, scorer: CascadeScorer, boxes: np.ndarray, sums: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Accepted windows as x, y, width and height become fewer, with their votes."""
        cascade, rule = scorer.cascade, self.suppression
        if not self.ranked:
            boxes, votes, best = group_rectangles(boxes, 0, scores=sums, lone=True)
            margin = np.maximum(best - cascade.thresholds[-1], 0) / math.sqrt(
                cascade.stage_sizes[-1]
            )
            return objects_in(boxes, scorer.window), votes + 0.01 + 0.98 * margin / (1 + margin)
        order = (-sums).argsort(kind="stable")
        boxes, sums = objects_in(boxes[order], scorer.window).astype(np.float32), sums[order]
        owners, overlaps = claims = nms_assign(boxes, overlap=rule.overlap, inside=rule.inside)
        weights = np.maximum(sums - cascade.thresholds[-1], 0) / scorer.usual_margin + _LEAST_VOTE
        kept = owners == np.arange(len(owners))
        votes = np.bincount(owners, weights * (overlaps >= rule.vote), len(owners))[kept]
        return box_voting(boxes, sums, claims, least=rule.vote, sharpness=rule.sharpness), votes

    def _plan(
        self, scorer: CascadeScorer, grey: np.ndarray, low: float, high: float
    ) -> tuple[np.ndarray, tuple[int, int], ScalePlan]:
        """The picture with its overhang, the width and height of that, and the levels to scan."""
        cascade, window = scorer.cascade, scorer.window
        extent = np.array([window.width, window.height])
        largest = np.minimum(extent * high / window.size, grey.shape[::-1]) / 2
        reach = self.overhang + (cascade.window / extent - 1) / 2 * self.ranked
        x, y = np.ceil(reach * largest).astype(int).tolist()
        if x or y:
            grey = np.pad(grey, ((y, y), (x, x)), "edge")
        small, large = (
            (cascade.width * size / window.size, cascade.height * size / window.size)
            for size in (low - 1e-6, high + 1e-6)
        )
        first = min(low / window.size, 1.0)
        least = small if first == 1 else (0, 0)
        plan = plan_levels(cascade.window, grey.shape[::-1], self.scale_factor, least, large, first)
        if plan.sizes.max(initial=0) * self.scale_factor < max(least):
            # Where no level lies in the range, OpenCV scans the nearest, however far off.
            plan = ScalePlan(*(column[:0] for column in plan))
        return grey, (x, y), plan

    def _groups(
        self, scorer: CascadeScorer, grey: np.ndarray, low: float, high: float
    ) -> Detections:
        grey, (x, y), plan = self._plan(scorer, grey, low, high)
        boxes, sums = accepted_boxes(scorer.cascade, grey, plan, dense=self.dense)
        boxes, votes = self._merged(scorer, boxes, sums)
        name = self.class_names[scorer.class_id]
        return Detections(boxes - (x, y, x, y), np.log(votes), scorer.class_id, name)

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
