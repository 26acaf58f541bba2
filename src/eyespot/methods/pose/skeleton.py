"""A tree over any set of keypoints, learned from labelled figures."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import TrainingError
from eyespot.ops.boxes import paired_iou
from eyespot.parts.tree import spanning_tree
from eyespot.storage import require
from eyespot.training.training_set import TrainingSet

MOST_KEYPOINTS = 40

_MOST_FIGURES = 5000
_MUCH_WIDER = 0.8
"""A labelled box with less than this IoU with its keypoints' holds much more than them."""
_LONGER_LIMBS = 0.7
"""The quantile of a figure's limbs, each over its usual length, that gives its size."""
_NOT_IN_SKELETON = 10
"""Added to the length of such an edge, in figures of size 1, so that it only closes gaps."""
_NEVER_TOGETHER = 1e3
_SIDE = re.compile(r"left|right|(?<![a-z])[lr](?![a-z])")
_OTHER_SIDE = {"left": "right", "right": "left", "l": "r", "r": "l"}


def labelled_points(keypoints: np.ndarray) -> np.ndarray:
    """(..., K, 2) from (..., K, 3), with NaN for the keypoints that have no label."""
    return np.where(keypoints[..., 2:] > 0, keypoints[..., :2], np.nan).astype(float)


def extents(points: np.ndarray) -> np.ndarray:
    """(..., 2) the width and height that the labelled points of (..., K, 2) span."""
    return np.asarray(np.fmax.reduce(points, -2) - np.fmin.reduce(points, -2))


def spanned(labels: Detections) -> Detections:
    """Labels whose boxes span their keypoints, as a found pose's does.

    A box drawn around much more, or around no keypoints, stays as a region to ignore.
    """
    if labels.keypoints is None:
        return labels.replace(ignore=True)
    points = labelled_points(labels.keypoints)
    corner, extent = np.fmin.reduce(points, 1), extents(points)
    posed = (extent > 0).any(1) & ~labels.ignore
    boxes = np.where(posed[:, None], np.hstack([corner, corner + extent.clip(1)]), 0)
    wider = labels[paired_iou(boxes, labels.xyxy) < _MUCH_WIDER].replace(ignore=True)
    return Detections.concatenate([labels.replace(xyxy=boxes)[posed], wider])


@dataclass(frozen=True, eq=False)
class Skeleton:
    """The keypoints as a tree.

    Attributes:
        edges: (K - 1, 2) parent and child, parents first.
        lengths: each edge's usual length, in a figure whose longer side is about 1.
        mirror: each keypoint's counterpart on the other side; None if the names give no sides.
        figures: (N, K, 2) the labelled figures that it was learned from.
    """

    edges: np.ndarray
    lengths: np.ndarray
    mirror: np.ndarray | None
    names: tuple[str, ...]
    figures: np.ndarray

    @classmethod
    def learn(cls, data: TrainingSet) -> Self:
        """The data set's own skeleton, with loops cut and gaps closed by the shortest edges."""
        labelled = [p.objects.moved(scale=p.factor).keypoints for p in data if len(p.objects)]
        keypoints = [each for each in labelled if each is not None]
        if len({each.shape[1] for each in keypoints}) != 1:
            raise TrainingError("A pose model needs the same keypoints on each object, as in COCO.")
        points = labelled_points(np.concatenate(keypoints))
        count, names = points.shape[1], data.keypoint_names
        if len(names) != count:
            names = tuple(str(number) for number in range(count))
        if not 2 <= count <= MOST_KEYPOINTS:
            raise TrainingError(f"A pose needs 2 to {MOST_KEYPOINTS} keypoints, not {count}.")
        figures = points[extents(points).max(1) > 0]
        figures = figures[:: len(figures) // _MOST_FIGURES + 1]
        points = figures / extents(figures).max(1)[:, None, None]
        apart = np.linalg.norm(points[:, :, None] - points[:, None], axis=-1)
        seen = np.isfinite(apart).sum(0)
        usual = np.nansum(apart, 0) / np.maximum(seen, 1)
        costs = usual + _NEVER_TOGETHER * (seen == 0) + _NOT_IN_SKELETON
        for a, b in data.skeleton:
            if max(a, b) < count:
                costs[a, b] = costs[b, a] = costs[a, b] - _NOT_IN_SKELETON
        edges = np.array(spanning_tree(costs, int(costs.sum(1).argmin())))
        unseen = edges[seen[tuple(edges.T)] == 0]
        if len(unseen):
            name = names[min(unseen[0], key=lambda keypoint: seen[keypoint, keypoint])]
            raise TrainingError(f"The keypoint {name!r} is never labelled beside the others.")
        lengths = np.maximum(usual[tuple(edges.T)], 1e-3)
        return cls(edges, lengths, _counterparts(names), names, figures)

    @cached_property
    def scales(self) -> np.ndarray:
        """The `scale` of each of `figures`."""
        return np.array([self.scale(points) for points in self.figures])

    def scale(self, points: np.ndarray) -> float:
        """How large a figure of (K, 2) points is; NaN if too little of it is labelled.

        Limbs only ever look shorter than they are, so the longer ones count.
        """
        lengths = np.linalg.norm(np.diff(points[self.edges], axis=1)[:, 0], axis=1) / self.lengths
        known = lengths[lengths > 0]
        return (
            float(np.quantile(known, _LONGER_LIMBS)) if 3 * len(known) >= len(lengths) else np.nan
        )


def check_skeleton(names: tuple[str, ...], pairs: tuple[tuple[int, int], ...]) -> None:
    require(all(isinstance(name, str) for name in names), "a keypoint has no name")
    joined = all(len(pair) == 2 and set(pair) <= set(range(len(names))) for pair in pairs)
    require(joined, "the skeleton joins keypoints that are not there")


def _counterparts(names: tuple[str, ...]) -> np.ndarray | None:
    own = [re.sub("(?<=[A-Za-z])(?=[A-Z][a-z])", "_", name).lower() for name in names]
    others = [_SIDE.sub(lambda side: _OTHER_SIDE[side[0]], name) for name in own]
    if others == own or sorted(others) != sorted(set(own)):
        return None
    return np.array([own.index(name) for name in others])
