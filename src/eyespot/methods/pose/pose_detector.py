"""The detector of poses in photographs, and the consensus that steadies its keypoints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, cast

import numpy as np

from eyespot.detections import Detections
from eyespot.detector import SearchOptions
from eyespot.io.images import ImageLike, as_pixels
from eyespot.methods.pose.pose_tree import PoseTree, as_poses
from eyespot.methods.pose.search import QUICK, THOROUGH, search
from eyespot.methods.pose.skeleton import check_skeleton, extents
from eyespot.ops.boxes import iou
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Suppression
from eyespot.scanning.window_detector import Limits, WindowDetector
from eyespot.storage import require

_MOST_POSES = 200
"""Only the best so many get a consensus, which bounds the time."""

# The constants below were set by trial on PARSE.
_SAME_FIGURE = 0.3
"""The IoU with a kept pose above which another votes on its keypoints."""
_MOST_VOTERS = 40
_SHARPNESS = 4.0
"""A pose's vote weighs `exp(_SHARPNESS * score)`."""
_RADIUS = 0.08
"""Of the figure's extent: how close two keypoints must lie to agree."""


@dataclass(frozen=True)
class Consensus(Suppression, kind="pose-consensus"):
    """Keeps the best pose of each cluster, and moves each keypoint to where most have it."""

    def refine(self, pyramid: Pyramid | None, found: Detections) -> Detections:
        found = found.best_first()
        assert found.keypoints is not None
        kept = super().refine(pyramid, found)
        assert kept.keypoints is not None
        points = kept.keypoints[..., :2].copy()
        near = iou(kept.xyxy[:_MOST_POSES], found.xyxy) > _SAME_FIGURE
        near &= found.confidence <= kept.confidence[:_MOST_POSES, None]
        for pose in np.flatnonzero(near.sum(1) > 1):
            voters = np.flatnonzero(near[pose])[:_MOST_VOTERS]
            odds = np.exp(_SHARPNESS * (found.confidence[voters] - kept.confidence[pose]))
            points[pose] = _modes(found.keypoints[voters, :, :2], odds.astype(np.float32))
        return super().refine(pyramid, as_poses(points, kept.confidence))


def _modes(points: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """(K, 2) from (N, K, 2) poses, best first: a step of mean shift from each densest place."""
    x, y = points.T / np.float32(_RADIUS * max(extents(points[0]).max(), 1))
    squares = np.square(x[:, None] - x[..., None]) + np.square(y[:, None] - y[..., None])
    support = np.exp(-0.5 * np.minimum(squares, 50)) * odds
    weights = support[np.arange(len(support)), support.sum(2).argmax(1)]
    return np.asarray(np.einsum("kn,nki->ki", weights, points) / weights.sum(1)[:, None])


@dataclass(frozen=True, eq=False, kw_only=True)
class PoseDetector(WindowDetector, kind="pose-detector"):
    """Detections carry `keypoints`, named by `keypoint_names`; `skeleton` has the pairs to join.

    Attributes:
        quick: spend less on weak poses. A model keeps the search that it was calibrated with.
        least_slope: of the calibration, as the search reads it. A few held-back pictures may give
            a shallow one by chance, by which nearly every pose would be worth a close search.
    """

    keypoint_names: tuple[str, ...]
    skeleton: tuple[tuple[int, int], ...]
    quick: bool = False
    least_slope: float = 0.0

    size_slack: ClassVar[float | None] = None
    """Sizes are those of a figure in its usual pose, however little its own box spans."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_skeleton(self.keypoint_names, self.skeleton)
        fit = (
            isinstance(s, PoseTree) and len(s.joints) == len(self.keypoint_names)
            for s in self.scorers
        )
        require(all(fit), "a tree does not fit the keypoints")
        require(0 <= self.least_slope < np.inf, "the least slope is impossible")

    @property
    def trees(self) -> Sequence[PoseTree]:
        """The scorers: the tree as it was learned and, if the keypoints have sides, its mirror."""
        return cast(Sequence[PoseTree], self.scorers)

    def candidates(self, pyramid: Pyramid, limits: Limits) -> Detections:
        effort = QUICK if self.quick else THOROUGH
        levels = self._levels(pyramid, limits)[0]
        calibration = replace(self.calibration, slope=max(self.calibration.slope, self.least_slope))
        return search(self.trees, pyramid, levels, calibration, effort)

    def sample(
        self, image: ImageLike, count: int, *, min_size: float | None = None, seed: int = 0
    ) -> np.ndarray:
        """(count, K, 2) poses from the posterior, at the size of the best pose in the picture.

        A picture without any pose gives none.
        """
        pyramid = self.pyramid(self.features.planes(as_pixels(image)))
        first = replace(self, scorers=self.scorers[:1])
        (hits,) = first.scan(
            pyramid, first.limits(pyramid.width, pyramid.height, SearchOptions(min_size))
        )
        if not len(hits):
            return np.empty((0, len(self.keypoint_names), 2))
        level = int(hits.level[hits.score.argmax()])
        return self.trees[0].sample(pyramid, level, count, np.random.default_rng(seed))
