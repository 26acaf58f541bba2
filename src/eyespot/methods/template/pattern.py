"""A template, and what is correlated with a picture at one size and angle."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from eyespot.ops.grey import to_grey, to_planes
from eyespot.storage import Stored, require, require_array

PAIRS = 256
MAX_SIDE = 1024
_OPAQUE = 250
"""A pixel with less alpha shows some of its ground, and so is left out."""
_LEAST_PIXELS, _LEAST_CONTRAST = 9, 3.0


def within(planes: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """(planes, pixels) the values where the mask is set."""
    return planes.reshape(len(planes), -1).compress(mask.ravel(), 1)


def _has_contrast(values: np.ndarray) -> bool:
    """Whether (pixels, channels) values are enough to correlate."""
    return len(values) >= _LEAST_PIXELS and values.std(0).max() >= _LEAST_CONTRAST


@dataclass(frozen=True, eq=False)
class Template(Stored, kind="template"):
    """(height, width, 4) RGBA bytes, and their class."""

    rgba: np.ndarray
    class_id: int

    def __post_init__(self) -> None:
        require_array(self.rgba, "a template", np.uint8, (None, None, 4))
        require(self.rgba.size and max(self.sides) <= MAX_SIDE, "a template's size is impossible")

    @property
    def sides(self) -> tuple[int, int]:
        return self.rgba.shape[1], self.rgba.shape[0]

    @cached_property
    def is_glyph(self) -> bool:
        """Whether it has one colour, so that only its transparency gives it a shape."""
        return not _has_contrast(self.rgba[self.rgba[..., 3] >= _OPAQUE, :3])

    def posed(self, sides: tuple[int, int], angle: float, *, blocky: bool = False) -> np.ndarray:
        """RGBA bytes at this width and height, and then turned clockwise."""
        filter = Image.Resampling.NEAREST if blocky else Image.Resampling.BICUBIC
        picture = Image.fromarray(self.rgba).resize(sides, filter)
        return np.asarray(picture.rotate(-angle, Image.Resampling.BICUBIC, expand=True))


class Pattern(NamedTuple):
    """What the kernels take.

    Attributes:
        planes: (1 or 3, height, width) bytes, zero where the mask is.
        mask: (height, width) 255 where a pixel counts, and else 0.
        pairs: (2, 3, PAIRS) the plane, y and x of two pixels whose difference is sampled.
    """

    planes: np.ndarray
    mask: np.ndarray
    pairs: np.ndarray

    @classmethod
    def of(cls, rgba: np.ndarray, *, glyph: bool, grey: bool) -> Self | None:
        """None if nothing is left to correlate. A glyph is shown on a ground unlike it, in grey."""
        pixels, alpha = np.ascontiguousarray(rgba[..., :3]), rgba[..., 3]
        mask = alpha >= _OPAQUE
        if glyph:
            is_dark = to_grey(pixels).flat[alpha.argmax()] < 128
            pixels, mask = 255 - alpha if is_dark else alpha, np.ones_like(mask)
        planes = to_planes(to_grey(pixels) if grey else pixels)
        values = within(planes, mask)
        if not _has_contrast(values.T):
            return None
        return cls(planes * mask, mask * np.uint8(255), _sample_pairs(values, mask))


def _sample_pairs(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """One pixel of each pair is drawn by how far it stands out, so that thin strokes are met."""
    random = np.random.default_rng(0)
    weights = np.abs(values - values.mean(1, keepdims=True)).cumsum()
    drawn = np.searchsorted(weights, random.random(PAIRS) * weights[-1])
    plane, first = np.divmod(drawn, values.shape[1])
    y, x = np.nonzero(mask)
    ends = first, random.integers(len(y), size=PAIRS)
    return np.array([(plane, y[end], x[end]) for end in ends])
