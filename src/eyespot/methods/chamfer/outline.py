"""An object's outline, as edge points traced from a drawing, a mask or a photo."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from eyespot._native.jit import f32, u8
from eyespot.errors import InputError
from eyespot.methods.chamfer.edges import find_edges
from eyespot.ops.blur import gaussian_blur
from eyespot.ops.resize import shrink
from eyespot.storage import Stored, require, require_array
from eyespot.training.object_pictures import Cutout

SPANS = (44, 80, 240)
"""The spans, in pixels, at which an outline is traced: to search, to score and to polish."""

POINTS = 256
"""The points of each tracing. Any first few of them are evenly spread."""

_LONGEST = 3.0
_FEWEST_EDGES = 12
_WIDEST_STROKE = 0.04
_MARGIN = 6


@dataclass(frozen=True, eq=False)
class Outlines(Stored, kind="outlines"):
    """V outlines. Their unit is the span: the root of the box's area, or a third of its length.

    Attributes:
        points: (V, 3, 256, 4) x and y from the box's centre, and the unit normal.
        boxes: (V, 4) where each lay in its picture.
    """

    points: np.ndarray
    boxes: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.points, "the outlines", f32, (None, len(SPANS), POINTS, 4))
        require_array(self.boxes, "their boxes", f32, (len(self), 4))
        require((abs(self.points) <= _LONGEST).all(), "an outline leaves its box")
        require(len(self) and (self.sides > 0).all(), "an outline is empty")

    def __len__(self) -> int:
        return len(self.points)

    @property
    def sides(self) -> np.ndarray:
        return self.boxes[:, 2:] - self.boxes[:, :2]

    @property
    def spans(self) -> np.ndarray:
        return _span(self.sides)

    @classmethod
    def trace(cls, cutout: Cutout) -> Self:
        """One outline. A picture of two tones is a drawing or a mask; any other is a photo."""
        grey, mask, scale = cutout
        if mask is None and (ink := _ink(grey)) is not None:
            tracer = _Tracer(None, ink)
        else:
            tracer = _Tracer(grey, mask)
        box = tracer.box()
        centre, span = (box[:2] + box[2:]) / 2, float(_span(box[2:] - box[:2]))
        tracings = [tracer.edges(wanted / span) for wanted in SPANS]
        for edges in tracings:
            edges[:, :2] = ((edges[:, :2] - centre) / span).clip(-_LONGEST, _LONGEST)
        points = np.array([_spread(edges[:, :4]) for edges in tracings], f32)
        return cls(points[None], (box / scale).astype(f32)[None])

    @classmethod
    def join(cls, parts: Sequence["Outlines"]) -> Self:
        return cls(
            np.concatenate([p.points for p in parts]), np.concatenate([p.boxes for p in parts])
        )


def _span(sides: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(np.sqrt(sides.prod(-1)), sides.max(-1) / _LONGEST))


def _ink(grey: np.ndarray) -> np.ndarray | None:
    """In a picture of two tones, how much of each pixel has the tone that its border lacks."""
    low, high = int(grey.min()), int(grey.max())
    levels = ((grey - f32(low)) * (255 / max(high - low, 1))).round().astype(u8)
    if np.concatenate([levels[0], levels[-1], levels[:, 0], levels[:, -1]]).mean() > 127:
        levels = ~levels
    # Middle tones are allowed along the boundary alone, where smoothing leaves them.
    inked = levels > 127
    boundary = (inked[1:] != inked[:-1]).sum() + (inked[:, 1:] != inked[:, :-1]).sum()
    middle = ((levels > 40) & (levels < 215)).sum()
    return levels if middle < min(1.5 * boundary, 0.15 * grey.size) and high > low else None


class _Tracer:
    """Edges at any scale: those of a silhouette, and those of a photo that lie within it."""

    def __init__(self, photo: np.ndarray | None, silhouette: np.ndarray | None) -> None:
        self.photo, self.silhouette, self.stroke = photo, silhouette, 0.0
        if silhouette is not None:
            self.silhouette = silhouette * u8(255) if silhouette.dtype == bool else silhouette
            inked = np.pad(self.silhouette > 127, 1)
            crossings = (inked[1:] != inked[:-1]).sum() + (inked[:, 1:] != inked[:, :-1]).sum()
            width = 2 * inked.sum() / (crossings * math.pi / 4)
            if width < max(
                _WIDEST_STROKE * _span(np.diff(self.box().reshape(2, 2), axis=0)[0]), 2.5
            ):
                self.photo, self.stroke = None, width

    def box(self) -> np.ndarray:
        if self.silhouette is not None:
            x, y = (np.flatnonzero(self.silhouette.max(axis) > 127) for axis in (0, 1))
            return np.array([x[0], y[0], x[-1] + 1, y[-1] + 1], float)
        assert self.photo is not None
        places = self.edges(SPANS[-1] / math.sqrt(self.photo.size))[:, :2]
        low, high = places.min(0), places.max(0)
        return np.r_[low, np.maximum(high, low + 1)].astype(float)

    def edges(self, scale: float) -> np.ndarray:
        """In the picture's own pixels, as found when it is reduced to `scale`."""
        found = []
        if self.silhouette is not None:
            # A stroke's two sides would run together if it were reduced much.
            small, steps = _reduced(self.silhouette, max(scale, 3 / (self.stroke or np.inf)))
            small = np.pad(small, _MARGIN)
            rim = _strong(find_edges(small))
            rim[:, :2] = (rim[:, :2] - _MARGIN) * steps
            if self.stroke:
                rim[:, :2] += rim[:, 2:4] * max(self.stroke / 2, 1.15 * steps.mean())
            found.append(rim)
        if self.photo is not None:
            photo, steps = _reduced(self.photo, scale)
            inner = find_edges(photo)
            if self.silhouette is not None:
                x, y = inner[:, :2].T.astype(int) + _MARGIN
                inner = inner[(gaussian_blur(small, 1.5)[y, x] > 240) & (inner[:, 4] > 6)]
            inner[:, :2] *= steps
            found.append(_strong(inner))
        edges = np.concatenate(found)
        if len(edges) < _FEWEST_EDGES:
            raise InputError("It shows no edges to make an outline from.")
        return edges


def _reduced(plane: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    size = np.array(plane.shape[::-1])
    width, height = np.rint(size * min(scale, 1)).clip(1).astype(int).tolist()
    return shrink(plane, width, height), size / (width, height)


def _strong(edges: np.ndarray) -> np.ndarray:
    return edges[edges[:, 4] > 0.3 * np.quantile(edges[:, 4], 0.95)] if len(edges) else edges


def _spread(edges: np.ndarray) -> np.ndarray:
    """`POINTS` of the edges, each the farthest from those before it; repeated if too few."""
    edges = edges[:: len(edges) // (16 * POINTS) + 1]
    places, chosen = edges[:, 0] + 1j * edges[:, 1], [0]
    gaps = abs(places - places[0])
    while len(chosen) < min(POINTS, len(edges)):
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, abs(places - places[chosen[-1]]))
    return edges[np.resize(chosen, POINTS)]
