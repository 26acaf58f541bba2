"""Background subtraction for a fixed camera: each pixel's usual colour, and how far it strays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In, Out, f32, kernel, u8
from eyespot._native.threads import scratch
from eyespot.errors import InputError
from eyespot.io.images import ImageLike, as_rgb
from eyespot.storage import Stored, require, require_array

_LANES = 32
_COLOUR_LANES = 3 * _LANES
_MOST_FRAMES = 64
_DEVIATIONS = 4 * 1.4826  # Four standard deviations, in median absolute deviations.


@dataclass(frozen=True, eq=False)
class Background(Stored, kind="background"):
    """What a fixed camera sees when nothing is there.

    Attributes:
        colour: (height, width, 3) uint8, the median of the frames.
        tolerance: the same shape; a larger difference in any channel is foreground.
    """

    colour: np.ndarray
    tolerance: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.colour, "the background", u8, (None, None, 3))
        require_array(self.tolerance, "its tolerance", u8, self.colour.shape)
        require(self.colour.size, "the background is empty")

    @classmethod
    def learn(cls, frames: Iterable[ImageLike], *, least_difference: int = 20) -> Self:
        """From one picture of the empty scene, or many in which no pixel is covered half the time.

        Of a long video, at most 64 evenly spaced frames are kept.
        """
        kept: list[np.ndarray] = []
        stride = 1
        for number, frame in enumerate(frames):
            if number % stride == 0:
                kept.append(np.array(as_rgb(frame)))
                _require_same_size(kept[-1], kept[0])
            if len(kept) > _MOST_FRAMES:
                kept, stride = kept[::2], 2 * stride
        if not kept:
            raise InputError("A background needs at least one picture.")
        colour = _median(kept)
        deviation = _median([np.maximum(f, colour) - np.minimum(f, colour) for f in kept])
        return cls(colour, (deviation * f32(_DEVIATIONS)).clip(least_difference, 255).astype(u8))

    def foreground(self, image: ImageLike) -> np.ndarray:
        """(height, width) bool: where the picture differs, without specks and pinholes.

        A change of exposure over the whole picture is allowed for.
        """
        pixels = as_rgb(image)
        _require_same_size(pixels, self.colour)
        height, width = pixels.shape[:2]
        colour, tolerance = self._padded
        source = scratch("background pixels", len(colour), u8)
        source[: pixels.size] = pixels.ravel()
        raw = _bordered(height, width)
        _differs(source, colour, tolerance, f32(self._gain(pixels)), width, height, raw.ravel())
        return _by_majority(raw)

    def silhouette(self, image: ImageLike) -> np.ndarray:
        """The largest piece of `foreground` with its holes filled: the outline of one object."""
        from scipy import ndimage

        pieces, count = ndimage.label(self.foreground(image), np.ones((3, 3)))
        largest = np.bincount(pieces.ravel())[1:].argmax() + 1 if count else -1
        return np.asarray(ndimage.binary_fill_holes(pieces == largest))

    @cached_property
    def _padded(self) -> tuple[np.ndarray, ...]:
        return tuple(np.pad(a.ravel(), (0, _COLOUR_LANES)) for a in (self.colour, self.tolerance))

    def _gain(self, pixels: np.ndarray) -> float:
        """The change in brightness on which most of the picture agrees, or 1."""
        step = max(1, min(pixels.shape[:2]) // 24)
        now, usual = (a[::step, ::step].sum(2, f32) + 1 for a in (pixels, self.colour))
        ratios = now / usual
        gain = float(np.median(ratios))
        # An object that fills much of the picture must not pass for a change of exposure.
        agreeing, unchanged = (np.mean(np.abs(ratios / g - 1) < 0.05) for g in (gain, 1))
        return gain if agreeing > 0.5 and unchanged < 0.1 else 1.0


def despeckled(mask: np.ndarray) -> np.ndarray:
    """A mask without specks and pinholes: each pixel follows the majority of its nine."""
    raw = _bordered(*mask.shape)
    raw[1:-1, 1 : mask.shape[1] + 1] = mask
    return _by_majority(raw)


def _bordered(height: int, width: int) -> np.ndarray:
    return np.zeros((height + 2, width + _LANES + 2), u8)


def _by_majority(raw: np.ndarray) -> np.ndarray:
    height, width, clean = len(raw) - 2, raw.shape[1] - _LANES - 2, np.empty_like(raw)
    raw[:, width + 1] = raw[:, width]
    raw[:, 0], raw[0], raw[-1] = raw[:, 1], raw[1], raw[-2]
    _majority(raw.ravel(), width, height, clean.ravel())
    return clean[:height, :width].astype(bool)


def _require_same_size(picture: np.ndarray, background: np.ndarray) -> None:
    if picture.shape != background.shape:
        (h, w, _), (height, width, _) = picture.shape, background.shape
        raise InputError(f"The picture is {w}x{h}, but the background is {width}x{height}.")


def _median(frames: list[np.ndarray]) -> np.ndarray:
    """Bit by bit from the top, which is many times quicker than sorting each pixel's values."""
    median = np.zeros_like(frames[0])
    for bit in range(7, -1, -1):
        trial = median | u8(1 << bit)
        below = np.zeros_like(median)
        for frame in frames:
            below += (frame < trial).view(u8)
        median |= (below <= len(frames) // 2).view(u8) << u8(bit)
    return median


@kernel
def _differs(
    pixels: In[u8],
    colour: In[u8],
    tolerance: In[u8],
    gain: f32,
    width: int,
    height: int,
    mask: Out[u8],
) -> None:
    """`mask` has a border of one pixel, and a vector of padding on each row."""
    for y in range(height):
        for x in range(0, width, _LANES):
            at = 3 * (y * width + x)
            usual = simd.load(colour, at, _COLOUR_LANES)
            if gain != 1:
                usual = simd.convert(simd.minimum(simd.convert(usual, f32) * gain, f32(255)), u8)
            now = simd.load(pixels, at, _COLOUR_LANES)
            difference = simd.maximum(now, usual) - simd.minimum(now, usual)
            over = simd.subtract_saturated(difference, simd.load(tolerance, at, _COLOUR_LANES))
            red, green = simd.take(over, 0, 3, _LANES), simd.take(over, 1, 3, _LANES)
            changed = simd.minimum(red | green | simd.take(over, 2, 3, _LANES), u8(1))
            simd.store(mask, (y + 1) * (width + _LANES + 2) + x + 1, changed)


@kernel
def _majority(mask: In[u8], width: int, height: int, result: Out[u8]) -> None:
    stride = width + _LANES + 2
    for y in range(height):
        for x in range(0, width, _LANES):
            votes = simd.splat(u8(0), _LANES)
            for dy in range(3):
                for dx in range(3):
                    votes = votes + simd.load(mask, (y + dy) * stride + x + dx, _LANES)
            simd.store(result, y * stride + x, simd.subtract_saturated(votes, u8(4)))
