"""Gavrila and Philomin (1999): outlines, found by their distance to a picture's edges.

Templates at many sizes and angles are clustered into a hierarchy, which is searched from coarse to
fine over the distance transform of the edges. The best poses are then refined off the pixel grid.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from eyespot._fields import Positive, Range
from eyespot.detections import Detections
from eyespot.detector import Detector, SearchOptions
from eyespot.errors import InputError
from eyespot.learn.calibration import Calibration
from eyespot.methods.chamfer.locate import Poses, candidates, plan_octaves, winners
from eyespot.methods.chamfer.templates import Templates
from eyespot.ops.boxes import bounds_of
from eyespot.ops.grey import to_grey
from eyespot.ops.octaves import Octaves
from eyespot.storage import Stored, require_array

# Chosen on scenes other than those of the benchmarks.
CALIBRATION = Calibration(slope=14.0, midpoint=0.5)
_SMALLEST_SHARE = 1 / 12
"""Of the picture's size. By default, a shape of that size is always looked for."""
_SMALLEST_SIZE = 20.0
_UNENLARGED = 34.0
"""So is one of this many pixels, which needs no enlarging of the picture."""
_ANGLE_SLACK = 5.0
"""The degrees by which refining may turn a pose beyond `max_angle`."""


@dataclass(frozen=True)
class Settings(Stored, kind="chamfer-settings"):
    """Where the templates lie.

    Attributes:
        max_angle: how many degrees a shape may be turned either way, from upright or from each
            of the `angles` given to `detect`.
        min_scale, max_scale: its size against that in its picture. By default it may fill the
            picture searched, or be as small as a twelfth of that picture or half its own size.
        oriented: a point counts only edges that run its way.
    """

    max_angle: Annotated[float, Range(0, 180)] = 180.0
    min_scale: Positive | None = None
    max_scale: Positive | None = None
    oriented: bool = True

    def __post_init__(self) -> None:
        if self.min_scale and self.max_scale and self.min_scale > self.max_scale:
            raise InputError("min_scale and max_scale must be in that order.")


@dataclass(frozen=True, eq=False, kw_only=True)
class ChamferDetector(Detector, kind="chamfer"):
    """Knows each object by one or more outlines; `objects` gives the class of each."""

    templates: Templates
    objects: np.ndarray
    settings: Settings

    def __post_init__(self) -> None:
        super().__post_init__()
        views = (len(self.templates.outlines),)
        require_array(self.objects, "the objects", np.int64, views, below=len(self.class_names))

    def plan(
        self, shape: tuple[int, ...], search: SearchOptions
    ) -> Iterator[tuple[int, np.ndarray]]:
        """The octaves of a picture of this shape that are searched, each with its templates."""
        allowed = self._allows(np.degrees(self.templates.angles), search)
        return plan_octaves(max(shape[:2]), self.templates, self._spans(shape, search), allowed)

    def poses(self, pixels: np.ndarray, search: SearchOptions) -> Poses:
        """The outline, pose and score behind each detection, best first."""
        octaves, templates = Octaves(to_grey(pixels)[None]), self.templates
        found = candidates(octaves, templates, self.plan(pixels.shape, search))
        sizes = np.sqrt(templates.outlines.sides.prod(1))[found.views] * found.scales(templates)
        found = found.pick(search.allows(sizes) & self._allows(found.degrees, search))
        return winners(found, octaves, templates)

    def find(self, pixels: np.ndarray, search: SearchOptions) -> Detections:
        found = self.poses(pixels, search)
        outlines, objects = self.templates.outlines, self.objects[found.views]
        return Detections(
            bounds_of(found.place(outlines.points[found.views, -1])),
            CALIBRATION.confidence(found.scores),
            objects,
            [self.class_names[each] for each in objects],
            corners=found.corners(self.templates),
            angle=found.degrees,
            scale=found.scales(self.templates),
        )

    def _allows(self, degrees: np.ndarray, search: SearchOptions) -> np.ndarray:
        turns = (degrees[:, None] - (search.angles or (0.0,)) + 180) % 360 - 180
        return np.asarray(abs(turns).min(1) <= self.settings.max_angle + _ANGLE_SLACK)

    def _spans(self, shape: tuple[int, ...], search: SearchOptions) -> np.ndarray:
        """(V, 2) the least and the most span to look for."""
        outlines, settings = self.templates.outlines, self.settings
        sizes, picture = np.sqrt(outlines.sides.prod(1)), math.sqrt(shape[0] * shape[1])
        low = (sizes / 2).clip(_SMALLEST_SIZE, max(_SMALLEST_SHARE * picture, _UNENLARGED))
        high = sizes * settings.max_scale if settings.max_scale else np.full_like(sizes, picture)
        high = np.full_like(sizes, search.max_size) if search.max_size else high
        low = sizes * settings.min_scale if settings.min_scale else np.minimum(low, high / 2)
        low = np.full_like(sizes, search.min_size) if search.min_size else low
        return np.asarray(np.c_[low, high] * (outlines.spans / sizes)[:, None])
