"""The detector of poses in photographs, and the consensus that steadies its keypoints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import ClassVar, cast

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.detections import Detections
from eyespot.detector import SearchOptions
from eyespot.io.images import ImageLike, as_pixels
from eyespot.methods.pose.pose_tree import PoseTree, as_poses
from eyespot.methods.pose.skeleton import check_skeleton, extents
from eyespot.ops.boxes import bounds_of, intersections, iou
from eyespot.parts.cells import PADDING
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Suppression
from eyespot.scanning.scorer import Hits
from eyespot.scanning.window_detector import Limits, WindowDetector
from eyespot.storage import require

_SAME_FIGURE, _MOST_VOTERS, _MOST_POSES = 0.3, 40, 200
_SHARPNESS = 4.0
"""A pose's vote weighs `exp(_SHARPNESS * score)`."""
_RADIUS = 0.08
"""Of the figure's extent: how close two keypoints must lie to agree."""

_GLANCE_STEP, _MARGIN = 3, np.array([-5, -5, 6, 6])
# A pose gets a closer look if it is among the best few, or its log odds are not hopeless.
_BEST_FEW, _HOPELESS_ODDS = 3, 6.0


@dataclass(frozen=True)
class Consensus(Suppression, kind="pose-consensus"):
    """Keeps the best pose of each cluster, and moves each keypoint to where most have it."""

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


def _united(boxes: np.ndarray) -> np.ndarray:
    """Boxes that do not overlap, and together hold all of these."""
    united = boxes[:0]
    for box in boxes:
        whole = box[None]
        while (touched := intersections(whole, united)[0] > 0).any():
            whole = bounds_of(np.vstack([whole, united[touched]]).reshape(1, -1, 2))
            united = united[~touched]
        united = np.vstack([united, whole])
    return united


@dataclass(frozen=True, eq=False, kw_only=True)
class PoseDetector(WindowDetector, kind="pose-detector"):
    """Detections carry `keypoints`, named by `keypoint_names`; `skeleton` has the pairs to join."""

    keypoint_names: tuple[str, ...]
    skeleton: tuple[tuple[int, int], ...]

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

    def candidates(self, pyramid: Pyramid, limits: Limits) -> Detections:
        """One tree glances at every third level; all then search around what it saw."""
        trees, levels = cast(Sequence[PoseTree], self.scorers), self._levels(pyramid, limits)[0]
        glanced = levels[len(levels) > 1 :: _GLANCE_STEP]
        hits = Hits.join(list(filter(None, parallel_map(partial(trees[0].scan, pyramid), glanced))))
        if not len(hits):
            return Detections()
        seen = trees[0].locate(pyramid, hits)
        hopeless = self.calibration.midpoint - _HOPELESS_ODDS / self.calibration.slope
        hopeful = hits.score >= min(hopeless, np.sort(hits.score)[-_BEST_FEW:][0])

        def look_closely(level: int) -> list[Detections]:
            step = np.tile(pyramid.source.steps(pyramid.scale(level)), 2)
            boxes = seen.xyxy[hopeful & (abs(hits.level - level) < _GLANCE_STEP)] / step
            return [
                tree.locate(pyramid, own)
                for region in _united(boxes.astype(int) + PADDING + _MARGIN)
                for tree in trees[level in glanced :]
                if (own := tree.scan(pyramid, level, region))
            ]

        return Detections.concatenate([seen, *chain(*parallel_map(look_closely, levels))])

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
        tree, level = self.scorers[0], int(hits.level[hits.score.argmax()])
        assert isinstance(tree, PoseTree)
        return tree.sample(pyramid, level, count, np.random.default_rng(seed))
