"""A figure as a tree of oriented rectangles on a mask (Felzenszwalb and Huttenlocher 2005).

The tree scores each limb alone, so two limbs may explain the same pixels. Poses are therefore
sampled from its posterior, and the one whose whole silhouette matches best is chosen.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from eyespot._native.threads import serial_libraries
from eyespot.methods.pose.silhouette import SIDE, overlaps
from eyespot.methods.pose.skeleton import MOST_KEYPOINTS
from eyespot.ops.correlate import FilterBank
from eyespot.parts.tree import Link, Posterior
from eyespot.storage import Stored, require, require_array

CELL = 2
"""The pixels of a mask from one place of a limb to the next."""

_ANGLES = 24
_MARGIN = 2
"""The cells around the foreground where a limb may still have its middle."""
_TURNS = np.arange(_ANGLES) * (2 * np.pi / _ANGLES)
_LENGTHS = np.array([-0.7, 0.7])
"""A limb's states are each angle at these deviations from its usual length."""

# The constants below were set by trial on drawn figures.
_SPRING = 0.7
"""In nats for each squared cell between two limbs at their joint."""
_REACH = 1
_INSIDE = 6.0
"""The nats that a limb gains if it is all foreground,"""
_BESIDE = 2.0
"""and loses if the strips beside it are too."""
_SAMPLES = 200
_POLISH = 2.0, 1.0, 1.0, 0.5
"""The steps, in pixels of the mask, by which each keypoint is tried around its place."""
_PRIOR = 0.002
"""What a nat of a pose's prior is worth in overlap."""
_CONCENTRATION = 20
"""Of the von Mises kernel that smooths the angles seen: a deviation of 13 degrees."""
_UNSEEN_ANGLE = 1e-3

_FIRST_WIDTH = 4.0
_WIDTH_TRIALS = np.array([1, 0.85, 1.2])
_WIDTH_SWEEPS = 8
_WIDTH_EXAMPLES = 40


@dataclass(frozen=True, eq=False)
class Limbs(Stored, kind="limbs"):
    """Measures are in the pixels of a square mask of `SIDE`, in which a figure has a fixed area.

    Attributes:
        edges: (L, 2) the keypoints that each limb runs from and to, parents first.
        lengths: (L, 2) mean and deviation.
        widths: (L,).
        directions: (L, 24) the log probability of each direction,
        bends: and of each turn from the parent limb's.
    """

    edges: np.ndarray
    lengths: np.ndarray
    widths: np.ndarray
    directions: np.ndarray
    bends: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.edges, "the limbs", np.int64, (None, 2), below=len(self.edges) + 1)
        count, order = len(self.edges), [*self.edges[:1, 0].tolist(), *self.edges[:, 1].tolist()]
        tree = len(set(order)) == count + 1 and all(
            a in order[: n + 1] for n, a in enumerate(self.edges[:, 0])
        )
        require(tree and count < MOST_KEYPOINTS, "the limbs form no tree")
        for name, shape in (
            ("lengths", (2,)),
            ("widths", ()),
            ("directions", (_ANGLES,)),
            ("bends", (_ANGLES,)),
        ):
            require_array(getattr(self, name), f"the {name}", np.float64, (count, *shape))
        sizes = np.r_[self.lengths.ravel(), self.widths]
        require(((sizes > 0.1) & (sizes <= SIDE)).all(), "a limb has an impossible size")
        require((abs(np.r_[self.directions, self.bends]) < 50).all(), "a probability is impossible")

    @classmethod
    def fit(cls, edges: np.ndarray, points: np.ndarray, masks: Sequence[np.ndarray]) -> Self:
        """From (N, K, 2) keypoints in their masks. Widths are those that match the masks best."""
        vectors = np.diff(points[:, edges], axis=2)[:, :, 0]
        lengths = np.linalg.norm(vectors, axis=2)
        angles = np.arctan2(vectors[..., 1], vectors[..., 0])
        spans = np.column_stack([lengths.mean(0), lengths.std(0)]).clip(0.5, SIDE)
        turns = angles - angles[:, _parents(edges)]
        limbs = cls(
            edges, spans, np.full(len(edges), _FIRST_WIDTH), _density(angles), _density(turns)
        )
        widths = limbs.widths.copy()
        examples = list(zip(masks[:_WIDTH_EXAMPLES], points[:, None, edges], strict=False))

        def match(limb: int, width: float) -> float:
            widths[limb] = width
            return float(sum(overlaps(mask, ends, widths)[0] for mask, ends in examples))

        for limb in list(range(len(edges))) * _WIDTH_SWEEPS:
            trials = widths[limb] * _WIDTH_TRIALS
            widths[limb] = max(trials.clip(1, SIDE / 2), key=lambda width: match(limb, width))
        return replace(limbs, widths=widths)

    @cached_property
    def _vectors(self) -> np.ndarray:
        """(L, states, 2) from start to end, in cells."""
        lengths = (self.lengths[:, :1] + self.lengths[:, 1:] * _LENGTHS).clip(0.5) / CELL
        directions = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])
        return np.asarray(lengths[:, :, None, None] * directions).reshape(len(lengths), -1, 2)

    @cached_property
    def _below(self) -> np.ndarray:
        """(K, L) whether a limb lies on the way from the first keypoint to each keypoint."""
        below = np.zeros((len(self.edges) + 1, len(self.edges)))
        for limb, (start, end) in enumerate(self.edges):
            below[end], below[end, limb] = below[start], 1
        return below

    @cached_property
    def _banks(self) -> list[FilterBank]:
        """A limb wants foreground inside its rectangle and background beside it.

        Opposite directions look alike, so a bank holds half of the angles.
        """
        halves = self._vectors.reshape(len(self.edges), -1, _ANGLES, 2)[:, :, : _ANGLES // 2]
        return [
            FilterBank(_limb_filters(vectors.reshape(-1, 2), width)[:, None])
            for vectors, width in zip(halves, self.widths / CELL, strict=True)
        ]

    @cached_property
    def _links(self) -> list[Link]:
        angle, links = np.tile(np.arange(_ANGLES), len(_LENGTHS)), []
        for limb, parent in enumerate(self.parents.tolist()[1:], 1):
            end = 1 if self.edges[parent, 1] == self.edges[limb, 0] else -1
            springs = np.zeros((len(angle), 6), np.float32)
            springs[:, :4:2], springs[:, 4:] = _SPRING, np.rint(self._vectors[limb] / 2)
            affinity = self.bends[limb, angle - angle[:, None]].astype(np.float32)
            joints = np.rint(end * self._vectors[parent] / 2).astype(int)
            links.append(Link(parent, springs, affinity, _REACH, joints))
        return links

    def scores(self, mask: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Each limb's scores in the box around the foreground, and its first cell's middle."""
        cells = mask.reshape(SIDE // CELL, CELL, -1, CELL).mean((1, 3), np.float32)
        (top, bottom), (left, right) = (
            np.flatnonzero(cells.max(axis) >= cells.max() / 2)[[0, -1]] for axis in (1, 0)
        )
        cells, scores = np.pad(cells[top : bottom + 1, left : right + 1], _MARGIN), []
        for bank, directions in zip(self._banks, self.directions, strict=True):
            half = bank.correlate(np.pad(cells, bank.shape[-1] // 2)[None])
            # The axes are length, which way the limb points, angle, row and column.
            priors = directions.astype(np.float32).reshape(2, -1, 1, 1)
            both = half.reshape(-1, 1, _ANGLES // 2, *cells.shape) + priors
            scores.append(both.reshape(-1, *cells.shape))
        return scores, np.array([left, top]) - _MARGIN + 0.5

    def keypoints(self, placed: np.ndarray, corner: np.ndarray) -> np.ndarray:
        """Each keypoint is the mean of the ends of the limbs that meet there."""
        halves = self._vectors[np.arange(len(self.edges)), placed[..., 0]] / 2
        ends = (placed[..., None, 1:] + corner + halves[:, :, None] * [[-1], [1]]) * CELL
        meets = self.edges[..., None] == np.arange(len(self.edges) + 1)
        return np.asarray(np.einsum("nlei,lek->nki", ends, meets / meets.sum((0, 1))))

    def posterior(self, scores: list[np.ndarray], rng: np.random.Generator) -> Posterior:
        """The `scores` are overwritten."""
        with serial_libraries():
            return Posterior(scores, self._links, rng)

    def sample(self, mask: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, K, 2) poses from the posterior; none if the tree cannot be laid on the mask."""
        scores, corner = self.scores(mask)
        return self.keypoints(self.posterior(scores, rng).sample(count), corner)

    def match(self, mask: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """(N,) the IoU of each pose's silhouette with the mask."""
        return overlaps(mask, poses[:, self.edges], self.widths)

    def best_match(self, mask: np.ndarray) -> np.ndarray:
        """The sample that matches best, with the best limbs of the others, moved to fit."""
        poses = self.sample(mask, _SAMPLES, np.random.default_rng(0))
        if not len(poses):
            return poses
        best, vectors = self._best(mask, poses), self._limb_vectors(poses)
        for limb in range(len(self.edges)):
            # Each sample offers its own limb, with all that hang from it.
            branch = self._below * self._below[self.edges[:, 1], limb]
            changes = vectors - self._limb_vectors(best[None])
            best = self._best(
                mask, np.concatenate([best[None], best + np.einsum("kl,nli->nki", branch, changes)])
            )
        steps = np.indices((3, 3)).reshape(2, -1).T - 1
        for step in _POLISH:
            for moved in np.eye(len(best)):
                best = self._best(mask, best + step * steps[:, None] * moved[:, None])
        return best[None]

    def _limb_vectors(self, poses: np.ndarray) -> np.ndarray:
        return np.asarray(poses[:, self.edges[:, 1]] - poses[:, self.edges[:, 0]])

    def _best(self, mask: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """The pose with the best overlap; its prior decides between near equals."""
        x, y = self._limb_vectors(poses).T
        angles, limbs = np.arctan2(y, x).T * (_ANGLES / 2 / np.pi), np.arange(len(self.edges))
        turns = np.rint([angles, angles - angles[:, self.parents]]).astype(int) % _ANGLES
        stretch = (np.hypot(x, y).T - self.lengths[:, 0]) / self.lengths[:, 1]
        prior = self.directions[limbs, turns[0]] + self.bends[limbs, turns[1]] - stretch**2 / 2
        return np.asarray(poses[(self.match(mask, poses) + _PRIOR * prior.sum(1)).argmax()])

    @cached_property
    def parents(self) -> np.ndarray:
        """The limb that each hangs from; limb 0 is the root."""
        return _parents(self.edges)


def _limb_filters(vectors: np.ndarray, width: float) -> np.ndarray:
    """(N, side, side) for rectangles along (N, 2) vectors, with soft edges."""
    x, y = vectors.T[..., None, None]
    length = np.hypot(x, y)
    radius = min(int(np.hypot(length.max() / 2, width / 2 + 1) + 0.5), SIDE // CELL // 2)
    v, u = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    along = (length / 2 + 0.5 - abs(u * x + v * y) / length).clip(0, 1)
    depth = width / 2 + 0.5 - abs(u * y - v * x) / length
    inside = along * depth.clip(0, 1)
    beside = along * ((depth + 1).clip(0, 1) - depth.clip(0, 1))
    inside, beside = (
        each / each.sum((1, 2), keepdims=True).clip(1e-6) for each in (inside, beside)
    )
    return np.asarray(_INSIDE * inside - _BESIDE * beside)


def _parents(edges: np.ndarray) -> np.ndarray:
    """The limb that ends where each starts. Those at the first keypoint hang from limb 0."""
    return np.asarray((edges[:, :1] == edges[:, 1]).argmax(1))


def _density(angles: np.ndarray) -> np.ndarray:
    """(L, 24) smoothed log probabilities from (N, L) radians."""
    votes = (
        np.exp(_CONCENTRATION * (np.cos(angles[..., None] - _TURNS) - 1)).mean(0) + _UNSEEN_ANGLE
    )
    return np.asarray(np.log(votes / votes.sum(1, keepdims=True)))
