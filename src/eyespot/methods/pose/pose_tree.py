"""Flexible mixtures of parts (Yang and Ramanan 2011), as a scorer on the window machine."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from eyespot._native.threads import scratch
from eyespot.detections import Detections
from eyespot.features.base import Features
from eyespot.features.fhog import mirrored
from eyespot.methods.pose.low_rank import BLOCK, LowRank, Taps
from eyespot.methods.pose.max_product import NARROWEST, REACH, MaxProduct, Springs
from eyespot.ops.boxes import bounds_of
from eyespot.ops.correlate_bytes import DEPTH, TILE_ROWS, Bank, correlate, make_bank
from eyespot.ops.peaks import peaks
from eyespot.parts.block_svm import make_examples
from eyespot.parts.cells import PADDING, cut, is_blank, require_part_cells
from eyespot.parts.tree import Link, Posterior
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Hits, Scorer
from eyespot.storage import require, require_array

MOST_PARTS = 128
MOST_TYPES = 16
LONGEST_FILTER = 12
_FARTHEST_ANCHOR = 256

STRETCH_UNIT = 0.3
"""The size of a stretch among the SVM's features, which sets how freely the springs change.

It was set by trial on PARSE.
"""
FLOOR = -2.0
"""True poses score about 1, and training asks that false alarms score 2 less."""
_SHARPNESS = 40.0
"""An SVM's scores are no log odds. At this gain, the slackest spring strays by about a cell."""

_EVERYWHERE = 0, 0, 1 << 30, 1 << 30
_FEWEST_POSES = 12
_CELLS_PER_POSE = 250
"""A scan reports `_FEWEST_POSES`, and one more for so many cells: half of a figure's box."""
_FIRST_FEW = 3
"""On held-back training pictures of PARSE, 8 gave no better a consensus."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PoseTree(Scorer, kind="pose-tree"):
    """A small filter for each type of each part, and springs from every part to its parent.

    A hit's payload is (parts, 3): each part's type, and the column and row of its filter's corner.

    Attributes:
        parents: of parts 1 and up; each is below its child.
        joints: the part at each keypoint. The other parts lie along the limbs.
        filters: (parts, types, side, side, 32).
        springs: (parts - 1, types, 6) a `Spring` for each type of the child.
        affinity: (parts - 1, types, types) for the parent's type and the child's.
        floor: the lowest score reported.
        low_rank: if given, the filters are scored through it, which is quicker and nearly exact.
    """

    parents: np.ndarray
    joints: np.ndarray
    filters: np.ndarray
    springs: np.ndarray
    affinity: np.ndarray
    bias: float = 0.0
    floor: float = FLOOR
    low_rank: LowRank | None = None

    def __post_init__(self) -> None:
        require_array(self.filters, "the filters", np.float32, (None, None, None, None, DEPTH))
        parts, types, side, other = self.filters.shape[:4]
        fits = 1 < parts <= MOST_PARTS and 0 < types <= MOST_TYPES
        require(
            fits and 0 < side == other <= LONGEST_FILTER, "the filters have an impossible shape"
        )
        require_array(self.parents, "the parents", np.int64, (parts - 1,), below=parts)
        require((self.parents <= np.arange(parts - 1)).all(), "a part comes before its parent")
        require_array(self.joints, "the joints", np.int64, (None,), below=parts)
        require_array(self.springs, "the springs", np.float32, (parts - 1, types, 6))
        require_array(self.affinity, "the affinity", np.float32, (parts - 1, types, types))
        near = (abs(self.springs[..., 4:]) <= _FARTHEST_ANCHOR).all()
        require(near and (self.springs[..., :4:2] >= 0).all(), "a spring is impossible")
        require(
            len(self.joints) and np.isfinite([self.bias, self.floor]).all(), "a value is missing"
        )
        in_blocks = isinstance(self.low_rank, LowRank) and side % BLOCK == 0
        require(in_blocks or self.low_rank is None, "the projection does not fit the filters")

    @property
    def side(self) -> int:
        return int(self.filters.shape[2])

    @cached_property
    def _bank(self) -> Bank:
        return make_bank(list(self.filters.reshape(-1, *self.filters.shape[2:])))

    @cached_property
    def _taps(self) -> Taps:
        assert self.low_rank is not None
        return self.low_rank.taps(self.filters.reshape(-1, *self.filters.shape[2:]))

    @cached_property
    def links(self) -> Springs:
        return Springs.of(self.parents, self.springs, self.affinity)

    def check(self, features: Features) -> None:
        require_part_cells(features)

    def mirrored(self, counterparts: np.ndarray) -> Self:
        """The tree that sees a picture as this one sees its mirror image."""
        springs = self.springs * np.array([1, -1, 1, 1, -1, 1], np.float32)
        return replace(
            self,
            joints=self.joints[counterparts],
            filters=mirrored(self.filters),
            springs=springs,
            low_rank=self.low_rank and self.low_rank.mirrored(),
        )

    def sample(
        self, pyramid: Pyramid, index: int, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """(count, K, 2) poses on one level, drawn with odds of `exp(_SHARPNESS * score)`."""
        cells, first = self.seen(pyramid[index])
        scores = self.part_scores(cells)
        gains = np.array([_SHARPNESS] * 4 + [1, 1], np.float32)
        links = [
            Link(parent, springs * gains, affinity * _SHARPNESS, REACH)
            for parent, springs, affinity in zip(
                self.parents, self.springs, self.affinity, strict=True
            )
        ]
        placed = Posterior(list(scores * _SHARPNESS), links, rng).sample(count)
        return self.points(pyramid, np.full(len(placed), index), placed + np.r_[0, first])

    def part_scores(self, cells: np.ndarray) -> np.ndarray:
        """(parts, types, rows, columns) for each place of the filters within the cells."""
        scores = correlate(cells, self._bank)
        return scores.reshape(*self.filters.shape[:2], *scores.shape[1:])

    def seen(
        self, cells: np.ndarray, region: ArrayLike = _EVERYWHERE
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cells under filters whose centres lie in the picture, and the first x and y.

        `region` limits those centres to a box of the map's cells.
        """
        inside = np.reshape(region, (2, 2)).clip(PADDING, np.subtract(cells.shape[1::-1], PADDING))
        first, (right, bottom) = inside + np.array([[-1], [1]]) * (self.side // 2)
        return np.ascontiguousarray(cells[first[1] : bottom, first[0] : right]), first

    def messages(self, cells: np.ndarray) -> MaxProduct:
        """Over the places of the filters within the cells; there must be some.

        The result lasts until this thread asks again.
        """
        rows, columns = (side - self.side + 1 for side in cells.shape[:2])
        if self.low_rank is None or rows < TILE_ROWS or columns < NARROWEST:
            return MaxProduct(self.part_scores(cells), self.links)
        # A large level's scores take 100 MB, and fresh pages would cost as much as the products.
        shape = *self.filters.shape[:2], rows, columns
        scores = scratch("part responses", math.prod(shape), np.float32).reshape(shape)
        filling = self.low_rank.correlate(cells, self._taps, scores.reshape(-1, rows, columns))
        return MaxProduct(scores, self.links, filling)

    def scan(
        self, pyramid: Pyramid, index: int, region: ArrayLike = _EVERYWHERE, useful: float = -np.inf
    ) -> Hits | None:
        """The best poses in a `region`. After the first few, they must score `useful`."""
        cells, first = self.seen(pyramid[index], region)
        if min(cells.shape[:2]) < self.side or is_blank(pyramid[index]):
            return None
        messages = self.messages(cells)
        best = messages.root + self.bias
        y, x = peaks(best, self.floor, _FEWEST_POSES + best.size // _CELLS_PER_POSE)
        count = max(_FIRST_FEW, np.count_nonzero(best[y, x] >= useful))
        y, x = y[:count], x[:count]
        if not len(x):
            return None
        placed = messages.poses(y, x)
        placed[..., 1:] += first
        return Hits(np.full(len(x), index), y + first[1], x + first[0], best[y, x], placed)

    def points(self, pyramid: Pyramid, levels: np.ndarray, placed: np.ndarray) -> np.ndarray:
        """(N, K, 2) the keypoints in the picture."""
        return pyramid.to_pixels(levels, placed[:, self.joints, 1:] + self.side / 2)

    def boxes(self, pyramid: Pyramid, hits: Hits, *, whole: bool = False) -> np.ndarray:
        return self.locate(pyramid, hits).xyxy

    def locate(self, pyramid: Pyramid, hits: Hits) -> Detections:
        assert hits.payload is not None
        return as_poses(self.points(pyramid, hits.level, hits.payload), hits.score, self.class_id)

    def describe(self, pyramid: Pyramid, hits: Hits) -> np.ndarray:
        assert hits.payload is not None
        levels = sorted(set(hits.level.tolist()))
        groups = (self.examples(pyramid[i], hits.payload[hits.level == i]) for i in levels)
        return np.concatenate(list(groups))

    def examples(self, cells: np.ndarray, placed: np.ndarray) -> np.ndarray:
        """(N, parts, 3) placements for the SVM, with springs and affinity as further weights."""
        count, (parts, types) = len(placed), self.filters.shape[:2]
        kinds, links = placed[..., 0], np.arange(parts - 1)
        own = links * types + kinds[:, 1:]
        moves = (
            placed[:, 1:, 1:] - placed[:, self.parents, 1:] - self.springs.reshape(-1, 6)[own, 4:]
        )
        stretches = np.stack([moves * moves, moves], -1).reshape(count, -1) * -STRETCH_UNIT
        pairs = (links * types + kinds[:, self.parents]) * types + kinds[:, 1:]
        first_pair = 4 * (parts - 1) * types
        indices = (4 * own[..., None] + np.arange(4)).reshape(count, -1), first_pair + pairs
        return make_examples(
            cut(cells, placed[..., 1:], self.side, self.side).reshape(count, -1),
            (np.arange(parts) * types + kinds) * self.filters[0, 0].size,
            np.hstack([stretches, np.ones(pairs.shape)]),
            np.hstack(indices),
        )


def as_poses(points: np.ndarray, scores: np.ndarray, class_id: int = 0) -> Detections:
    """Detections whose boxes span (N, K, 2) points, and are at least a pixel wide and high."""
    boxes = bounds_of(points)
    boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 1)
    keypoints = np.concatenate([points, np.ones((*points.shape[:2], 1))], -1)
    return Detections(boxes, scores, class_id, keypoints=keypoints)
