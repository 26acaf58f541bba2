"""Labelled figures cut out at one size, turned and mirrored, with a point for every part."""

import math
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import NamedTuple, Self

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.errors import TrainingError
from eyespot.features.fhog import OUTSIDE, fhog
from eyespot.methods.pose.pose_tree import MOST_PARTS
from eyespot.methods.pose.skeleton import Skeleton, extents, labelled_points
from eyespot.ops.grey import to_planes
from eyespot.ops.octaves import Octaves
from eyespot.ops.warp import placing
from eyespot.training.augment import Augmentation, Changes
from eyespot.training.training_set import TrainingImage, TrainingSet

_LARGEST_FIGURE = 4
"""Keypoints that span so many times the size that their limbs give are taken for a wrong label."""

# The constants below were set by trial on PARSE.
_MARGIN = 9
"""The cells around a figure, where rival poses may put their parts."""
_AUGMENTATION = Augmentation(shift=0.5, scale=0.07, aspect=0.14, degrees=15, light=0)
_PART_SPACING = 0.1
"""Along a limb, in a figure's size."""


@dataclass(frozen=True, eq=False)
class Body:
    """A skeleton with further parts along its long limbs.

    Attributes:
        parents: of parts 1 and up.
        ends: (parts, 2) the keypoints between which each part lies, and `shares` how far along.
        joints: the part at each keypoint.
    """

    skeleton: Skeleton
    parents: np.ndarray
    ends: np.ndarray
    shares: np.ndarray
    joints: np.ndarray

    @classmethod
    def on(cls, skeleton: Skeleton) -> Self:
        root = skeleton.edges[0, 0]
        parents, ends, shares = [], [(root, root)], [1.0]
        joints = np.zeros(len(skeleton.edges) + 1, np.int64)
        for (parent, child), length in zip(skeleton.edges, skeleton.lengths, strict=True):
            count = min(
                max(round(length / _PART_SPACING), 1), (MOST_PARTS - 1) // len(skeleton.edges)
            )
            for step in range(1, count + 1):
                parents.append(joints[parent] if step == 1 else len(ends) - 1)
                ends.append((parent if step < count else child, child))
                shares.append(step / count)
            joints[child] = len(ends) - 1
        return cls(skeleton, np.array(parents, np.int64), np.array(ends), np.array(shares), joints)

    def part_points(self, keypoints: np.ndarray) -> np.ndarray:
        start, end = keypoints[self.ends.T]
        return np.asarray(start + (end - start) * self.shares[:, None])


class Figure(NamedTuple):
    """`points` are (parts, 2) in the cells, and NaN where there is no label."""

    cells: np.ndarray
    points: np.ndarray


def cut_figures(
    data: TrainingSet, body: Body, size: float, count: int, rng: np.random.Generator
) -> list[Figure]:
    """`count` copies of the labelled figures, in turn; upright, each is `size` cells tall."""
    usable = (
        (picture, points, scale / size)
        for picture in data.shuffled(rng)
        if picture.objects.keypoints is not None
        for points in labelled_points(picture.objects.keypoints)
        if 0 < extents(points).max() < _LARGEST_FIGURE * (scale := body.skeleton.scale(points))
    )
    chosen = list(islice(cycle(usable), count))
    if not chosen:
        raise TrainingError("No object has enough of its keypoints labelled.")
    augmentation = replace(_AUGMENTATION, mirror=body.skeleton.mirror is not None)
    # Copies 0 and 1 would be the same in every round.
    changes = augmentation.draw(rng.integers(2, 4, count), rng)
    return parallel_map(lambda n: _cut(body, *chosen[n], changes, n), range(count))


def _cut(
    body: Body,
    picture: TrainingImage,
    points: np.ndarray,
    pixels_per_cell: float,
    changes: Changes,
    number: int,
) -> Figure:
    octaves = Octaves(to_planes(picture.pixels))
    cell = 8 if pixels_per_cell >= 8 else 4  # As the pyramid chooses.
    steps = changes.zoom[number] * pixels_per_cell / cell
    if steps[0] < 0:
        points = points[body.skeleton.mirror]
    (linear,) = placing((0, 0), steps, changes.degrees[number], 0, 0)[..., :2]
    points = np.linalg.solve(linear, points.T).T / cell
    corner = np.fmin.reduce(points) - _MARGIN + changes.shift[number]
    columns, rows = (math.ceil(side) + 2 * _MARGIN for side in extents(points))
    matrix = np.column_stack([linear, (linear * corner * cell).sum(1)])
    cells = fhog(octaves.warp(matrix[None], columns * cell, rows * cell)[:, 0], cell)
    y, x = (np.indices((rows, columns)) + 0.5) * cell
    across, down = (a * x + b * y + c for a, b, c in matrix)
    outside = (across < 0) | (across > octaves.width) | (down < 0) | (down > octaves.height)
    cells[outside] = OUTSIDE
    return Figure(cells, body.part_points(points - corner))
