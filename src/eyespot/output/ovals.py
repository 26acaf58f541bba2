"""Soft ovals, coloured by what lies around them."""

import numpy as np
from PIL import Image

from eyespot.ops.boxes import around, centres, sides
from eyespot.output.pictures import pixel_slices

_FADE = 1.25
"""An oval fades out at this many times its radius."""
_RIM_POINTS, _GRID = 32, 16
_NEUTRAL = 128


def cover_ovals(pixels: np.ndarray, xyxy: np.ndarray) -> None:
    """Fill the oval within each box from the colours around it, and let it fade outwards.

    No pixel within an oval has a share in any colour.
    """
    reaches = around(centres(xyxy), sides(xyxy) * _FADE)
    covered = np.zeros(pixels.shape[:2], bool)
    places = [pixel_slices(reach) for reach in reaches]
    for box, place in zip(xyxy, places, strict=True):
        covered[place] |= _radii(box, place, covered[place].shape) <= 1
    pixels[covered] = _NEUTRAL
    rims = [_rim(pixels, covered, box) for box in xyxy]
    for box, place, rim in zip(xyxy, places, rims, strict=True):
        if (part := pixels[place]).size:
            fade = ((_FADE - _radii(box, place, part.shape)) / (_FADE - 1)).clip(0, 1)
            opacity = (fade * fade * (3 - 2 * fade))[..., None]
            part[:] = np.rint(part + opacity * (_membrane(*rim, place, part.shape) - part))


def _radii(box: np.ndarray, place: tuple[slice, slice], shape: tuple[int, ...]) -> np.ndarray:
    """How far each pixel of the place lies from the oval's middle, in radii."""
    (x, y), (across, down) = centres(box), np.maximum(sides(box) / 2, 0.5)
    rows, columns = (np.arange(n, dtype=np.float32) + 0.5 for n in shape[:2])
    rows, columns = (rows + place[0].start - y) / down, (columns + place[1].start - x) / across
    return np.asarray(np.hypot(rows[:, None], columns), np.float32)


def _rim(pixels: np.ndarray, covered: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points around the oval that no oval covers, and their colours."""
    turns = np.linspace(0, 2 * np.pi, _RIM_POINTS, endpoint=False)
    points = centres(box) + np.c_[np.cos(turns), np.sin(turns)] * sides(box) * _FADE / 2
    x, y = points.clip(0, np.subtract(covered.shape[::-1], 1)).astype(int).T
    if not (free := ~covered[y, x]).any():
        return points[:1], np.full((1, 3), _NEUTRAL)
    return points[free], pixels[y[free], x[free]]


def _membrane(
    points: np.ndarray, colours: np.ndarray, place: tuple[slice, slice], shape: tuple[int, ...]
) -> np.ndarray:
    """The rim's colours spread over the place by inverse distance (Shepard 1968)."""
    (height, width), steps = shape[:2], (np.arange(_GRID) + 0.5) / _GRID
    grid = np.stack(np.meshgrid(place[1].start + steps * width, place[0].start + steps * height), 2)
    softness = (max(width, height) / 6) ** 2
    weights = (np.square(grid[:, :, None] - points).sum(3) + softness) ** -2.0
    coarse = np.rint(weights @ colours / weights.sum(2, keepdims=True)).astype(np.uint8)
    smooth = Image.fromarray(coarse).resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(smooth, np.float32)
