"""Hiding objects for good. A blur or a mosaic can be undone or recognised; a fill cannot."""

import math
from typing import Literal, get_args

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.io.images import ImageLike, rgb_copy
from eyespot.ops.boxes import around, centres, sides

Look = Literal["box", "oval"]

# Added to each edge of a box, as shares of its size: left, top (for the hair), right, bottom.
_MARGINS = np.array([-0.25, -0.5, 0.25, 0.25], np.float32)
_OVAL_MARGINS = np.array([-0.03, -0.15, 0.03, 0.0], np.float32)


def redact(image: ImageLike, found: Detections, *, look: Look = "box") -> np.ndarray:
    """A copy of the picture, RGB, with each box enlarged and filled in the colour around it.

    No pixel under a fill has any effect on the result. With `look="oval"` the fill is an oval that
    holds the whole box, and has a soft edge beyond that.
    """
    from eyespot.output.ovals import cover_ovals
    from eyespot.output.paint import cover

    if look not in get_args(Look):
        raise InputError(f"look must be {' or '.join(get_args(Look))}, not {look!r}.")
    pixels, boxes = rgb_copy(image), enlarged(found)
    oval = np.isfinite(boxes).all(1) & (look == "oval")
    cover(pixels, boxes[~oval])
    if oval.any():
        cover_ovals(pixels, _ovals(found[oval]))
    return pixels


def enlarged(found: Detections) -> np.ndarray:
    """The boxes that `redact` fills."""
    ordered = _ordered(found)
    return ordered.xyxy + ordered.size[:, None] * _MARGINS


def _ordered(found: Detections) -> Detections:
    """Any two opposite corners will do for a box."""
    return Detections(np.sort(found.xyxy.reshape(-1, 2, 2), 1).reshape(-1, 4))


def _ovals(found: Detections) -> np.ndarray:
    """The bounds of the oval through the corners of each box, once that has room for the hair."""
    ordered = _ordered(found)
    boxes = ordered.xyxy + ordered.size[:, None] * _OVAL_MARGINS
    return around(centres(boxes), (sides(boxes) + 1) * math.sqrt(2))
