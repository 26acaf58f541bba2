"""The sliding-window detector: features, scorers over one pyramid, refiners, suppression."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from eyespot._native.threads import parallel_map, thread_count
from eyespot.detections import Detections
from eyespot.detector import SearchOptions
from eyespot.features.base import Features
from eyespot.learn.calibration import Calibration
from eyespot.ops.octaves import Octaves
from eyespot.scanning.calibrated import CalibratedDetector, refuse_excess
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Refiner, Suppression
from eyespot.scanning.scorer import ANY_CLASS, Hits, Scorer
from eyespot.scanning.sizes import SizeRange
from eyespot.scanning.tiles import Tile, plan_tiles
from eyespot.storage import require

Limits = list[tuple[float, float]]
"""The smallest and largest size to look for, for each scorer."""


@dataclass(frozen=True, eq=False, kw_only=True)
class WindowDetector(CalibratedDetector, kind="window-detector"):
    """Slides each scorer over every position and scale.

    Attributes:
        sizes: the default sizes of each scorer, or one range for all.
        overhang: the share of an object that may lie beyond an edge of the picture.
    """

    features: Features
    scorers: tuple[Scorer, ...]
    sizes: tuple[SizeRange, ...]
    levels_per_octave: int = 8
    overhang: float = 0.2
    refiners: tuple[Refiner, ...] = ()
    suppression: Suppression = field(default_factory=Suppression)

    size_slack: ClassVar[float | None] = 1.2
    """A box's size is only an estimate, so one this far outside the range still counts.

    With None, boxes of any size are kept.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        kinds = [
            (Features, [self.features]),
            (Scorer, self.scorers),
            (SizeRange, self.sizes),
            (Refiner, self.refiners),
            (Suppression, [self.suppression]),
            (Calibration, [self.calibration]),
        ]
        fit = all(isinstance(part, kind) for kind, parts in kinds for part in parts)  # type: ignore[attr-defined]
        require(fit and self.scorers, "a part is missing or of the wrong kind")
        require(len(self.sizes) in (1, len(self.scorers)), "the size ranges do not fit")
        require(1 <= self.levels_per_octave <= 64, "the step between scales is impossible")
        require(0 <= self.overhang <= 0.5, "the overhang is outside 0..0.5")
        SearchOptions(angles=self.angles)
        for scorer in self.scorers:
            require(ANY_CLASS <= scorer.class_id < len(self.class_names), "a scorer has no class")
            scorer.check(self.features)
        for refiner in self.refiners:
            refiner.check(self.features, len(self.class_names))

    @property
    def sees_colour(self) -> bool:
        return self.features.sees_colour

    @cached_property
    def _native_sizes(self) -> list[float]:
        return [scorer.window.size * self.features.cell for scorer in self.scorers]

    @cached_property
    def _pad(self) -> tuple[int, int]:
        if (fixed := self.features.fixed_pad) is not None:
            return fixed, fixed
        windows, beyond = [scorer.window for scorer in self.scorers], self.overhang - 0.5
        x = max(window.columns / 2 + beyond * window.width for window in windows)
        y = max(window.rows / 2 + beyond * window.height for window in windows)
        return max(math.ceil(x), 0), max(math.ceil(y), 0)

    def limits(self, width: int, height: int, search: SearchOptions) -> Limits:
        ranges = [sizes.limits(width, height, search) for sizes in self.sizes]
        return ranges * (len(self.scorers) // len(ranges))

    def for_video(self) -> Self:
        sizes = tuple(own.for_video() for own in self.sizes)
        return self if sizes == self.sizes else replace(self, sizes=sizes)

    def reduction(
        self, size: tuple[int, int], search: SearchOptions
    ) -> tuple[float, SearchOptions]:
        limits = self.limits(*size, search)
        low, high = min(low for low, _ in limits), max(high for _, high in limits)
        scale = max(self._native_sizes) / low * 2 ** (1 / self.levels_per_octave)
        if any(scorer.reads_other_levels for scorer in self.scorers):
            scale *= 2
        return scale, SearchOptions(low, high, search.angles)

    def planes(self, pixels: np.ndarray) -> np.ndarray:
        return self.features.planes(pixels)

    def pyramid(self, planes: np.ndarray) -> Pyramid:
        return Pyramid(self.features.source(planes), self.levels_per_octave, self._pad)

    def _levels(self, pyramid: Pyramid, limits: Limits) -> list[range]:
        levels = []
        for scorer, native, (low, high) in zip(
            self.scorers, self._native_sizes, limits, strict=True
        ):
            room = min(pyramid.width / scorer.window.width, pyramid.height / scorer.window.height)
            high = min(high, room * scorer.window.size / (1 - self.overhang))
            first, last = (self.levels_per_octave * math.log2(s / native) for s in (low, high))
            levels.append(range(round(first), round(last) + 1) if low <= high else range(0))
        return levels

    def scan(self, pyramid: Pyramid, limits: Limits, *, keep: bool = False) -> list[Hits]:
        """Each scorer's raw hits. With `keep`, the levels stay in memory for `describe`."""
        levels = self._levels(pyramid, limits)
        indices = sorted({index for each in levels for index in each})
        keep = keep or any(scorer.reads_other_levels for scorer in self.scorers)

        def scan_group(group: list[int]) -> list[list[Hits]]:
            pairs = zip(self.scorers, levels, strict=True)
            hits = [scorer.scan_group(pyramid, group, own) for scorer, own in pairs]
            for index in () if keep else group:
                pyramid.release(index)
            return hits

        finest = pyramid.width * pyramid.height * pyramid.scale(min(indices, default=0)) ** 2
        if finest * len(self.scorers) > pyramid.source.WORTH_THREADS and thread_count() > 1:
            pyramid.source.prepare([pyramid.scale(index) for index in indices])
            found = parallel_map(scan_group, pyramid.groups(indices))
        else:
            found = list(map(scan_group, pyramid.groups(indices)))
        return [
            Hits.join([hits for group in found for hits in group[n]]) for n in range(len(levels))
        ]

    def candidates(self, pyramid: Pyramid, limits: Limits) -> Detections:
        """All scorers' hits, before any refiner."""
        pairs = zip(self.scorers, self.scan(pyramid, limits), strict=True)
        groups = [scorer.locate(pyramid, hits) for scorer, hits in pairs if len(hits)]
        return groups[0] if len(groups) == 1 else Detections.concatenate(groups)

    def _search_view(self, picture: Octaves, view: Tile, limits: Limits) -> Detections:
        # Starting from a reduced copy changes no level, and spares turning or copying the rest.
        finer = any(s.reads_other_levels for s in self.scorers) or (
            self.refiners and not view.angle
        )
        reduction = view.low / max(self._native_sizes) / (2 if finer else 1)
        octave = max(math.floor(math.log2(reduction) - 0.2), 0)
        factor = 2**octave
        own = [(max(low, view.low) / factor, min(high, view.high) / factor) for low, high in limits]
        pyramid = self.pyramid(view.cut(picture, octave))
        found = self.candidates(pyramid, own)
        for refiner in (*self.refiners, self.suppression):
            if len(found):
                found = refiner.refine(pyramid, found)
        return found.moved(scale=factor) if octave else found

    def refuse_excess(
        self, width: int, height: int, limits: Limits, angles: tuple[float, ...] | None
    ) -> None:
        """Refuse a search that would not end in any useful time."""
        low, native = min(low for low, _ in limits), max(self._native_sizes)
        refuse_excess(width, height, low, native / low, angles)

    def search(self, planes: np.ndarray, search: SearchOptions) -> Detections:
        picture, angles = Octaves(planes), search.angles or self.angles
        width, height = picture.width, picture.height
        limits, native = self.limits(width, height, search), max(self._native_sizes)
        low, high = min(low for low, _ in limits), max(high for _, high in limits)
        self.refuse_excess(width, height, limits, angles)
        reach = max(max(s.window.rows, s.window.columns) / 2 / s.window.size for s in self.scorers)
        views = [
            view
            for angle in angles or [0]
            for view in plan_tiles(width, height, angle, low, high, native, reach)
        ]

        def search_view(view: Tile) -> Detections:
            found = self._search_view(picture, view, limits)
            if slack := self.size_slack:
                size = found.size
                found = found[(size * slack >= low) & (size <= high * slack)]
            return view.to_picture(found, picture, turned=angles is not None)

        groups = parallel_map(search_view, views)
        found = groups[0] if len(groups) == 1 else Detections.concatenate(groups)
        if len(groups) > 1 and len(found):
            found = self.suppression.merge(found)
        return found.replace(class_name=np.array(self.class_names)[found.class_id])
