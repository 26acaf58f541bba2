"""What happens to hits after the scan: further looks at them, and suppression."""

from dataclasses import dataclass

import numpy as np

from eyespot.detections import Detections
from eyespot.features.base import Features
from eyespot.ops.suppress import box_voting, nms_assign, suppress_turned, top_k
from eyespot.scanning.pyramid import Pyramid
from eyespot.storage import Stored, require

_SAME_CANDIDATE = 0.6
"""The IoU above which two of a scan's boxes are one candidate."""
_CLUSTER_SIZE = 12
"""About how many of a scan's boxes a candidate has."""


def top_candidates(scores: np.ndarray, weak: int, floor: float = 0) -> np.ndarray:
    """The rows that score above the floor, and the best `weak` of the others; at least one."""
    return top_k(scores, max(int(np.count_nonzero(scores > floor)) + weak, 1))


def top_distinct_candidates(found: Detections, weak: int) -> np.ndarray:
    """Likewise, of the best box in each cluster."""
    rows = top_candidates(found.confidence, _CLUSTER_SIZE * weak)
    if len(rows) > 1:
        keepers = nms_assign(found.xyxy[rows], overlap=_SAME_CANDIDATE)[0]
        rows = rows[keepers == np.arange(len(rows))]
    return rows[: np.count_nonzero(found.confidence[rows] > 0) + weak]


class Refiner(Stored):
    """Moves, rescores or drops candidates. Their `confidence` is still a raw score."""

    def check(self, features: Features, classes: int) -> None:
        """Refuse, with `storage.require`, a detector that this refiner does not fit."""

    def refine(self, pyramid: Pyramid, found: Detections) -> Detections:
        """Given one or more candidates in the pyramid's picture."""
        raise NotImplementedError


@dataclass(frozen=True)
class Suppression(Refiner, kind="suppression"):
    """Non-maximum suppression, with box voting.

    Attributes:
        overlap: a box falls to a better one with more than this IoU,
        inside: or if more than this share of it lies within that one.
        across_classes: also to one of another class.
        vote: boxes with at least this IoU average the kept one's edges; 1 for none.
        sharpness: a vote weighs exp(sharpness * score).
    """

    overlap: float = 0.3
    inside: float = 0.7
    across_classes: bool = False
    vote: float = 1.0
    sharpness: float = 1.0

    def __post_init__(self) -> None:
        shares = self.overlap, self.inside, self.vote
        require(all(0 <= share <= 1 for share in shares), "an overlap is outside 0..1")
        require(0 <= self.sharpness < np.inf, "the sharpness is impossible")

    def refine(self, pyramid: Pyramid | None, found: Detections) -> Detections:
        if len(found) == 1:
            return found
        order = (-found.confidence).argsort(kind="stable")
        boxes, classes = found.xyxy[order], None if self.across_classes else found.class_id[order]
        claims = nms_assign(boxes, overlap=self.overlap, inside=self.inside, classes=classes)
        kept = found[order[claims[0] == np.arange(len(order))]]
        if self.vote < 1 and len(kept) < len(found):
            scores = found.confidence[order]
            kept.xyxy[:] = box_voting(
                boxes, scores, claims, least=self.vote, sharpness=self.sharpness
            )
        return kept

    def merge(self, found: Detections) -> Detections:
        """Suppress among finished detections from several views, by their outlines if turned."""
        if found.corners is None:
            return Suppression(self.overlap, self.inside, self.across_classes).refine(None, found)
        classes = None if self.across_classes else found.class_id
        limits = {"overlap": self.overlap, "inside": self.inside}
        return found[suppress_turned(found.corners, found.confidence, classes=classes, **limits)]
