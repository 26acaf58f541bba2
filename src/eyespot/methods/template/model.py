"""Each template is searched at each size and angle, and the best matches are then refined."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Annotated, NamedTuple

import numpy as np

from eyespot._fields import Positive, Range
from eyespot.detections import Detections
from eyespot.detector import Detector, SearchOptions
from eyespot.errors import InputError
from eyespot.methods.template.correlation import FlatPlanes, climb, find_peaks
from eyespot.methods.template.pattern import Pattern, Template
from eyespot.ops.boxes import around, centres, corners_of
from eyespot.ops.grey import to_grey, to_planes
from eyespot.ops.suppress import suppress, suppress_turned
from eyespot.storage import Stored, require

_SCALE_STEP, _ANGLE_STEP = 2 ** (1 / 12), 5.0
_SMALLEST_SIZE = 12
"""A template is not shrunk below this by default: so few pixels match by chance."""
_OVERLAP = 0.5
_SAME_TONES = 16.0
"""Grey levels by which an exact copy's mean and contrast may differ from its template's."""
_FLAWLESS = 0.999
_KEPT_PATTERNS = 128
_MOST_PLACES = 2e11


@dataclass(frozen=True)
class Settings(Stored, kind="template-settings"):
    """What counts as a copy.

    Attributes:
        min_scale, max_scale: its size against the template's.
        max_angle: how many degrees it may be turned either way, from upright or from each of the
            `angles` given to `detect`.
        exact: it is the same pixel for pixel, or enlarged by a whole number, in the same tones.
    """

    min_scale: Positive = 0.5
    max_scale: Positive = 2.0
    max_angle: Annotated[float, Range(0, 180)] = 0.0
    exact: bool = False

    def __post_init__(self) -> None:
        if self.min_scale > self.max_scale:
            raise InputError("min_scale and max_scale must be in that order.")
        if self.exact and (self.max_angle or math.ceil(self.min_scale) > self.max_scale):
            raise InputError("An exact copy has a whole number as its scale, and no max_angle.")


class _Pose(NamedTuple):
    template: Template
    scale: float
    angle: float

    @property
    def sides(self) -> tuple[int, int]:
        width, height = (max(round(side * self.scale), 1) for side in self.template.sides)
        return width, height


class _Match(NamedTuple):
    score: float
    xyxy: np.ndarray
    pose: _Pose


@dataclass(frozen=True, eq=False, kw_only=True)
class TemplateDetector(Detector, kind="template-detector"):
    """The confidence is the correlation itself."""

    templates: tuple[Template, ...]
    settings: Settings

    def __post_init__(self) -> None:
        super().__post_init__()
        known = range(len(self.class_names))
        require(all(each.class_id in known for each in self.templates), "a template has no class")

    def find(self, pixels: np.ndarray, search: SearchOptions) -> Detections:
        turned = bool(search.angles or self.settings.max_angle)
        poses = list(self._poses(pixels.shape, search))
        if len(poses) * pixels.shape[0] * pixels.shape[1] > _MOST_PLACES:
            raise InputError(
                f"{len(poses):,} sizes and angles of templates are too many for this picture. "
                "Give min_size and max_size, fewer angles or a region."
            )
        matcher = _Matcher(pixels, self.settings, grey=any(t.is_glyph for t in self.templates))
        matches = _winners([match for pose in poses for match in matcher.search(pose)], turned)
        if not self.settings.exact:
            limits = {own: self._scales(own, pixels.shape, search) for own in self.templates}
            fitted = [matcher.refined(each, limits[each.pose.template]) for each in matches]
            matches = _winners(fitted, turned)
        classes = [match.pose.template.class_id for match in matches]
        found = Detections(
            [match.xyxy for match in matches],
            np.minimum([match.score for match in matches], 1),
            classes,
            [self.class_names[each] for each in classes],
            scale=[match.pose.scale for match in matches],
        )
        angles = [180 - (180 - match.pose.angle) % 360 for match in matches]
        return found.replace(corners=_corners(matches), angle=angles) if turned else found

    def _scales(
        self, template: Template, shape: tuple[int, ...], search: SearchOptions
    ) -> tuple[float, float]:
        size, settings = math.sqrt(math.prod(template.sides)), self.settings
        low = max(settings.min_scale, min(_SMALLEST_SIZE / size, 1, settings.max_scale))
        low = search.min_size / size if search.min_size else low
        high = search.max_size / size if search.max_size else settings.max_scale
        if low > high:  # The caller's limit wins, and has an octave beside it.
            low, high = (low, 2 * low) if search.min_size else (high / 2, high)
        return low, min(high, max(shape[:2]) / max(template.sides))

    def _poses(self, shape: tuple[int, ...], search: SearchOptions) -> Iterator[_Pose]:
        reach = self.settings.max_angle
        turns = np.linspace(-reach, reach, 2 * math.ceil(reach / _ANGLE_STEP) + 1)
        angles = np.unique(np.add.outer(search.angles or (0.0,), turns) % 360).tolist()
        for template in self.templates:
            low, high = self._scales(template, shape, search)
            if self.settings.exact:
                scales = np.arange(math.ceil(low - 1e-9), math.floor(high + 1e-9) + 1.0)
            else:
                first, last = (round(math.log(end or 1, _SCALE_STEP)) for end in (low, high))
                scales = (_SCALE_STEP ** np.arange(first, last + 1)).clip(low, high)
            for scale in scales.tolist() if low <= high else ():
                yield from (_Pose(template, scale, angle) for angle in angles)


class _Matcher:
    """One picture, in colour and if need be in grey."""

    def __init__(self, pixels: np.ndarray, settings: Settings, *, grey: bool) -> None:
        self._pixels, self._settings = pixels, settings
        self._pattern = lru_cache(_KEPT_PATTERNS)(partial(_pattern, grey=pixels.ndim == 2))
        forms = [pixels, to_grey(pixels)] if grey else [pixels]
        self._pictures = {len(own): FlatPlanes.of(own) for own in map(to_planes, forms)}

    def search(self, pose: _Pose) -> list[_Match]:
        rgba = pose.template.posed(pose.sides, pose.angle, blocky=self._settings.exact)
        pattern = Pattern.of(rgba, glyph=pose.template.is_glyph, grey=self._pixels.ndim == 2)
        if pattern is None:
            return []
        places, scores = find_peaks(self._pictures[len(pattern.planes)], pattern)
        boxes = np.hstack([places, places + pattern.mask.shape[::-1]])
        return [
            _Match(score, box, pose)
            for score, box in zip(scores.tolist(), boxes, strict=True)
            if not self._settings.exact or self._has_tones(rgba, box)
        ]

    def refined(self, match: _Match, scales: tuple[float, float]) -> _Match:
        """The best match at the sizes and angles between those that were searched."""
        for share in (1 / 2, 1 / 4, 1 / 8) if match.score < _FLAWLESS else ():
            for way in (-share, share):
                scale = min(max(match.pose.scale * _SCALE_STEP**way, scales[0]), scales[1])
                match = self._better(match, match.pose._replace(scale=scale))
                if self._settings.max_angle:
                    angle = match.pose.angle + way * _ANGLE_STEP
                    match = self._better(match, match.pose._replace(angle=angle))
        return match

    def _better(self, match: _Match, pose: _Pose) -> _Match:
        same = (pose.sides, pose.angle) == (match.pose.sides, match.pose.angle)
        pattern = None if same else self._pattern(pose.template, pose.sides, pose.angle)
        if pattern is None:
            return match
        sides = np.array(pattern.mask.shape[::-1])
        start = np.rint(centres(match.xyxy) - sides / 2)
        (place,), (score,) = climb(self._pictures[len(pattern.planes)], pattern, start[None])
        return _Match(score, np.r_[place, place + sides], pose) if score > match.score else match

    def _has_tones(self, rgba: np.ndarray, box: np.ndarray) -> bool:
        """Correlation alone takes a dimmed or tinted copy for the same."""
        solid, wanted = rgba[..., 3] == 255, np.ascontiguousarray(rgba[..., :3])
        if not solid.any():
            return True
        seen = self._pixels[box[1] : box[3], box[0] : box[2]][solid]
        wanted = (to_grey(wanted) if self._pixels.ndim == 2 else wanted)[solid]
        apart = np.hypot(seen.mean(0) - wanted.mean(0), seen.std(0) - wanted.std(0))
        return bool(apart.max() <= _SAME_TONES)


def _pattern(
    template: Template, sides: tuple[int, int], angle: float, grey: bool
) -> Pattern | None:
    return Pattern.of(template.posed(sides, angle), glyph=template.is_glyph, grey=grey)


def _corners(matches: list[_Match]) -> np.ndarray:
    sides = np.reshape([match.pose.sides for match in matches], (-1, 2))
    upright = corners_of(around(np.zeros(sides.shape), sides)) @ (1, 1j)
    turned = upright * np.exp(1j * np.radians([match.pose.angle for match in matches]))[:, None]
    middles = centres(np.reshape([match.xyxy for match in matches], (-1, 4)))
    return np.asarray(np.stack([turned.real, turned.imag], -1) + middles[:, None])


def _winners(matches: list[_Match], turned: bool) -> list[_Match]:
    """Non-maximum suppression over all classes, so that look-alike templates compete."""
    scores = np.array([match.score for match in matches])
    if turned:
        kept = suppress_turned(_corners(matches), scores, overlap=_OVERLAP)
    else:
        boxes = np.reshape([match.xyxy for match in matches], (-1, 4))
        kept = suppress(boxes, scores, overlap=_OVERLAP)
    return [matches[row] for row in kept]
