"""The search for poses: a glance at every third level, then a close search around what it saw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eyespot._native.jit import Out2, i64, kernel
from eyespot._native.threads import parallel_map
from eyespot.detections import Detections
from eyespot.learn.calibration import Calibration
from eyespot.methods.pose.pose_tree import PoseTree
from eyespot.ops.suppress import top_k
from eyespot.parts.cells import PADDING
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Hits

# These three were set by trial on PARSE.
_GLANCE_STEP = 3
_BEST_FEW = 3
"""So many poses of the glance get the whole close search, however poor they are."""
_MARGIN = np.array([-5, -5, 6, 6])
"""The cells that a close search adds to each edge of a pose's box."""


class Effort(NamedTuple):
    """From which log odds a pose of the glance is worth more work, and how it is shared out.

    Attributes:
        reported: below this, a scan reports only its few best poses.
        near: it is searched for on its own level and the next either way.
        far: and on two levels either way.
        thrifty: overlapping regions are searched as one only if that takes fewer places. In a
            crowd, chains of them would otherwise grow to cover the level.
    """

    reported: float
    near: float
    far: float
    thrifty: bool


THOROUGH = Effort(reported=-np.inf, near=-6.0, far=-6.0, thrifty=False)
QUICK = Effort(reported=-8.0, near=-5.0, far=-2.0, thrifty=True)
"""Chosen on held-back training pictures of PARSE, in mosaics, and on those of INRIA."""


def search(
    trees: Sequence[PoseTree],
    pyramid: Pyramid,
    levels: range,
    calibration: Calibration,
    effort: Effort,
) -> Detections:
    """The first tree glances. Any other is its mirror image, and joins in the close search."""
    odds = np.array([effort.reported, effort.near, effort.far])
    reported, near, far = calibration.midpoint + odds / calibration.slope
    glanced = levels[1::_GLANCE_STEP] or levels
    groups = parallel_map(lambda level: trees[0].scan(pyramid, level, useful=reported), glanced)
    hits = Hits.join([group for group in groups if group])
    if not len(hits):
        return Detections()
    seen = trees[0].locate(pyramid, hits)
    last_of_the_best = hits.score[top_k(hits.score, _BEST_FEW)[-1]]
    hopeful, strong = hits.score >= near, hits.score >= min(far, last_of_the_best)

    def search_closely(level: int) -> Detections:
        apart = abs(hits.level - level)
        wanted = (strong & (apart < _GLANCE_STEP)) | (hopeful & (apart <= 1))
        step = np.tile(pyramid.source.steps(pyramid.scale(level)), 2)
        boxes = (seen.xyxy[wanted] / step).astype(i64) + PADDING + _MARGIN
        unused = trees[1:] if level in glanced else trees
        found = [
            tree.locate(pyramid, own)
            for region in united(boxes, thrifty=effort.thrifty)
            for tree in unused
            if (own := tree.scan(pyramid, level, region, reported))
        ]
        return Detections.concatenate(found)

    return Detections.concatenate([seen, *parallel_map(search_closely, levels)])


def united(boxes: np.ndarray, *, thrifty: bool) -> np.ndarray:
    """Fewer boxes that hold these whole-numbered ones; unless `thrifty`, none overlap."""
    boxes = boxes.astype(i64, order="C")
    return boxes[: _unite(boxes, thrifty)]


@kernel
def _unite(boxes: Out2[i64], thrifty: bool) -> int:
    """The first rows become the united boxes, and their number is returned."""
    count = 0
    for new in range(len(boxes)):
        left, top, right, bottom = boxes[new, 0], boxes[new, 1], boxes[new, 2], boxes[new, 3]
        old = 0
        while old < count:
            across = left < boxes[old, 2] and boxes[old, 0] < right
            down = top < boxes[old, 3] and boxes[old, 1] < bottom
            width = max(right, boxes[old, 2]) - min(left, boxes[old, 0])
            height = max(bottom, boxes[old, 3]) - min(top, boxes[old, 1])
            apart = (right - left) * (bottom - top)
            apart += (boxes[old, 2] - boxes[old, 0]) * (boxes[old, 3] - boxes[old, 1])
            if across and down and (not thrifty or width * height <= apart):
                left, top = min(left, boxes[old, 0]), min(top, boxes[old, 1])
                right, bottom = max(right, boxes[old, 2]), max(bottom, boxes[old, 3])
                count -= 1
                for edge in range(4):
                    boxes[old, edge] = boxes[count, edge]
                old = 0  # Having grown, the box may touch some that it has passed.
            else:
                old += 1
        boxes[count, 0], boxes[count, 1] = left, top
        boxes[count, 2], boxes[count, 3] = right, bottom
        count += 1
    return count
