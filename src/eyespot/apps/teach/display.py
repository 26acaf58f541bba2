"""A picture as the browser gets it: upright JPEG made from the pixels, with no metadata."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from eyespot.io.images import as_pixels, read_header, read_pixels
from eyespot.io.sample import Sample
from eyespot.ops.boxes import around, centres
from eyespot.ops.resize import shrink

THUMBNAIL, SCREEN, ZOOMED = 320, 2000, 8192
"""The longest side that is sent for the overview, at first, and when the user zooms in."""
_CROP = 160
_CONTEXT = 1.25
_SMOOTH = Image.Resampling.BILINEAR


def render(sample: Sample, longest: int) -> bytes:
    width, height = sample.size
    scale = min(longest / max(width, height), 1)
    # Decoders reduce by powers of two, so anything above half the size asked for will do.
    wanted = scale / 2 if longest == SCREEN else scale
    pixels = read_pixels(sample.path, wanted * 1.001) if sample.path else as_pixels(sample.source)
    if max(pixels.shape[:2]) > longest:
        pixels = shrink(pixels, max(round(width * scale), 1), max(round(height * scale), 1))
    return _jpeg(Image.fromarray(pixels), sample)


def render_crop(sample: Sample, xyxy: Sequence[float]) -> bytes:
    """A square about a box's centre, `_CONTEXT` times its longer side; black beyond the picture."""
    left, top, right, bottom = xyxy
    side = min(max(right - left, bottom - top, 1), max(sample.size)) * _CONTEXT
    picture = Image.fromarray(sample.reduced(min(_CROP / side, 1)))
    scale = picture.width / sample.size[0]
    square = around(centres(np.array([xyxy])), side)[0] * scale
    crop = picture.transform((2 * _CROP,) * 2, Image.Transform.EXTENT, square.tolist(), _SMOOTH)
    return _jpeg(crop.reduce(2), sample)


def _jpeg(picture: Image.Image, sample: Sample) -> bytes:
    profile = read_header(sample.path).profile if sample.path and picture.mode == "RGB" else None
    packed = io.BytesIO()
    picture.save(packed, "JPEG", quality=90, icc_profile=profile)
    return packed.getvalue()
