"""The detector of poses in photographs, and the consensus that steadies its keypoints."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eyespot.detections import Detections
from eyespot.detector import Search
from eyespot.io.images import ImageLike, as_pixels
from eyespot.ops.boxes import iou
from eyespot.parts.pose_tree import PoseTree, as_poses
from eyespot.parts.skeleton import check_skeleton, extents
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Suppression
from eyespot.scanning.window_detector import WindowDetector
from eyespot.storage import require

_SAME_FIGURE, _MOST_VOTERS, _MOST_POSES = 0.3, 40, 200
_SHARPNESS = 4.0
"""A pose's vote weighs `exp(_SHARPNESS * score)`."""
_RADIUS = 0.08
"""Of the figure's extent: how close two keypoints must lie to agree."""


@dataclass(frozen=True)
class Consensus(Suppression, kind="pose-consensus"):
    """Keeps the best pose of each heap, and moves each keypoint to where most of them have it."""

    def refine(self, pyramid: Pyramid | None, found: Detections) -> Detections:
        found = found.best_first()
        assert found.keypoints is not None
        kept, agreed = super().refine(pyramid, found), []
        for box, score in zip(kept.xyxy[:_MOST_POSES], kept.confidence, strict=False):
            near = (iou(found.xyxy, box[None])[:, 0] > _SAME_FIGURE) & (found.confidence <= score)
            voters = np.flatnonzero(near)[:_MOST_VOTERS]
            odds = np.exp(_SHARPNESS * (found.confidence[voters] - score)).astype(np.float32)
            agreed.append(_modes(found.keypoints[voters, :, :2], odds))
        assert kept.keypoints is not None
        points = np.concatenate([agreed, kept.keypoints[_MOST_POSES:, :, :2]])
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
    """Detections carry `keypoints`, named by `keypoint_names`; `skeleton` has the pairs to join."""

    keypoint_names: tuple[str, ...]
    skeleton: tuple[tuple[int, int], ...]

    size_slack: ClassVar[float] = 1e3
    """Sizes are those of a figure in its usual pose, however little its own box spans."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_skeleton(self.keypoint_names, self.skeleton)
        fit = (
            isinstance(s, PoseTree) and len(s.joints) == len(self.keypoint_names)
            for s in self.scorers
        )
        require(all(fit), "a tree does not fit the keypoints")

    def sample(
        self, image: ImageLike, count: int, *, min_size: float | None = None, seed: int = 0
    ) -> np.ndarray:
        """(count, K, 2) poses from the posterior, at the size of the best pose in the picture.

        A picture without any pose gives none.
        """
        pyramid = self.pyramid(self.features.planes(as_pixels(image)))
        hits = self.scan(pyramid, self.limits(pyramid.width, pyramid.height, Search(min_size)))[0]
        if not len(hits):
            return np.empty((0, len(self.keypoint_names), 2))
        tree, level = self.scorers[0], int(hits.level[hits.score.argmax()])
        assert isinstance(tree, PoseTree)
        return tree.sample(pyramid, level, count, np.random.default_rng(seed))
