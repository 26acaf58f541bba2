"""Each outline at many sizes and angles, clustered into a hierarchy of prototypes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, In3, Out, f32, i16, i64, inline, kernel
from eyespot._native.simd import item, load
from eyespot.errors import InputError
from eyespot.methods.chamfer.maps import ORIENTATIONS
from eyespot.methods.chamfer.outline import Outlines
from eyespot.storage import Stored, require, require_array

SMALLEST_SPAN = 32
"""Templates run from this span to twice it. Other sizes are met by halving the picture."""

TEMPLATE_POINTS = 64

MOST_TEMPLATES = 100_000

_SPACING = 2.5
_CLUSTER_RADII = (1.9, 2.5)
_PIXELS_PER_ORIENTATION = 2.0


@dataclass(frozen=True, eq=False)
class Templates(Stored, kind="templates"):
    """N templates.

    Attributes:
        views: (N,) the outline of each.
        spans, angles: (N,) its span in pixels and its clockwise radians.
        prototypes: (levels, N) the template that stands for it at each level, the top one first.
        oriented: a point counts only edges that run its way.
    """

    outlines: Outlines
    views: np.ndarray
    spans: np.ndarray
    angles: np.ndarray
    prototypes: np.ndarray
    oriented: bool

    def __post_init__(self) -> None:
        require_array(self.views, "the templates", i64, (None,), below=len(self.outlines))
        require_array(self.spans, "their spans", f32, (len(self),), below=2 * SMALLEST_SPAN)
        require_array(self.angles, "their angles", f32, (len(self),))
        require_array(self.prototypes, "the hierarchy", i64, (None, len(self)), below=len(self))
        require(0 < len(self) <= MOST_TEMPLATES, "there are no templates, or too many")
        require(len(self.prototypes) and self.spans.min() >= SMALLEST_SPAN, "a level is missing")

    def __len__(self) -> int:
        return len(self.views)

    @property
    def orientations(self) -> int:
        return ORIENTATIONS if self.oriented else 1

    @cached_property
    def points(self) -> np.ndarray:
        """(N, 3, 64) each point's x, y and orientation, in whole numbers."""
        x, y, orientation = _posed(self.outlines, self.views, self.spans, self.angles)
        orientation = np.rint(orientation) % self.orientations
        return np.stack([np.rint(x), np.rint(y), orientation], 1).astype(i16)

    @cached_property
    def radius(self) -> int:
        return int(abs(self.points[:, :2]).max())

    @classmethod
    def build(cls, outlines: Outlines, oriented: bool) -> Self:
        """Templates whose neighbours differ by a few pixels."""
        poses = [_poses(points[0]) for points in outlines.points]
        views = np.arange(len(poses), dtype=i64).repeat([len(each) for each in poses])
        if len(views) > MOST_TEMPLATES:
            raise InputError(
                f"These shapes need {len(views):,} templates, and the limit is "
                f"{MOST_TEMPLATES:,}. Split them among several models."
            )
        spans, angles = np.concatenate(poses).T.astype(f32, order="C")
        points = np.stack(_posed(outlines, views, spans, angles), 1).astype(f32)
        points[:, 2] *= _PIXELS_PER_ORIENTATION * oriented
        levels = [np.arange(len(views))]
        for radius in _CLUSTER_RADII:
            members, leaders = np.unique(levels[0]), np.empty(len(views), i64)
            _cluster(points, members, radius, np.empty_like(members), leaders)
            levels.insert(0, leaders[levels[0]])
        return cls(outlines, views, spans, angles, np.array(levels[:-1]), oriented)


def _poses(points: np.ndarray) -> np.ndarray:
    """Rows of span and angle. The farther out the points lie, the finer the steps."""
    radius = max(math.sqrt(np.square(points[:, :2]).sum(1).mean()), 0.3)
    poses, sizes = [], math.ceil(SMALLEST_SPAN * radius / (0.8 * _SPACING))
    for span in np.linspace(SMALLEST_SPAN, 2 * SMALLEST_SPAN, sizes, False):
        steps = 4 * math.ceil(math.pi / 2 * span * radius / _SPACING)
        angles = np.linspace(0, 2 * math.pi, steps, False)
        poses.append(np.c_[np.full(len(angles), span), angles])
    return np.concatenate(poses)


def _posed(
    outlines: Outlines, views: np.ndarray, spans: np.ndarray, angles: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    points = np.ascontiguousarray(outlines.points[:, 0, :TEMPLATE_POINTS]).view(np.complex64)
    turned = points[views] * np.exp(1j * angles)[:, None, None]
    places, normals = turned[..., 0] * spans[:, None], turned[..., 1]
    return places.real, places.imag, np.angle(normals) * (ORIENTATIONS / np.pi) % ORIENTATIONS


@inline
def _mean_distance(points: In3[f32], a: int, b: int, limit: float) -> float:
    """From the points of one template to the nearest of another; cut short once over `limit`."""
    a, b = 3 * TEMPLATE_POINTS * a, 3 * TEMPLATE_POINTS * b
    x, y = load(points, b, TEMPLATE_POINTS), load(points, b + TEMPLATE_POINTS, TEMPLATE_POINTS)
    turn, total = load(points, b + 2 * TEMPLATE_POINTS, TEMPLATE_POINTS), 0.0
    for n in range(TEMPLATE_POINTS // 2):
        dx, dy = x - item(points, a + n), y - item(points, a + TEMPLATE_POINTS + n)
        gap = abs(turn - item(points, a + 2 * TEMPLATE_POINTS + n))
        gap = simd.minimum(gap, ORIENTATIONS * _PIXELS_PER_ORIENTATION - gap)
        total += math.sqrt(simd.smallest(simd.fma(dx, dx, simd.fma(dy, dy, gap * gap))))
        if total > limit * (n + 4):
            return math.inf
    return total / (TEMPLATE_POINTS // 2)


@kernel
def _cluster(
    points: In3[f32], members: In[i64], radius: float, chosen: Out[i64], leaders: Out[i64]
) -> None:
    """A member with no leader within `radius` becomes one; then each joins its nearest."""
    count = 0
    for final in (False, True):
        for member in members:
            least, leader = radius, -1
            # Neighbours in pose were met last, and finding one early shortens the other trials.
            for n in range(count - 1, -1, -1):
                distance = _mean_distance(points, member, chosen[n], least)
                if distance < least:
                    distance = max(distance, _mean_distance(points, chosen[n], member, least))
                if distance < least:
                    least, leader = distance, chosen[n]
                    if not final:
                        break
            if leader < 0 and not final:
                chosen[count], leader = member, member
                count += 1
            if leader >= 0:
                leaders[member] = leader
