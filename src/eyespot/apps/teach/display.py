"""A picture as the browser gets it: upright JPEG made from the pixels, with no metadata."""

import io

from PIL import Image

from eyespot.io.images import as_pixels, read_header, read_pixels
from eyespot.io.sample import Sample
from eyespot.ops.resize import shrink

SCREEN, ZOOMED = 2000, 8192
"""The longest side that is sent at first, and when the user zooms in."""


def render(sample: Sample, longest: int) -> bytes:
    width, height = sample.size
    scale = min(longest / max(width, height), 1)
    # Decoders reduce by powers of two, so anything above half the size asked for will do.
    wanted = scale / 2 if longest == SCREEN else scale
    pixels = read_pixels(sample.path, wanted * 1.001) if sample.path else as_pixels(sample.source)
    if max(pixels.shape[:2]) > longest:
        pixels = shrink(pixels, max(round(width * scale), 1), max(round(height * scale), 1))
    profile = read_header(sample.path).profile if sample.path and pixels.ndim == 3 else None
    packed = io.BytesIO()
    Image.fromarray(pixels).save(packed, "JPEG", quality=90, icc_profile=profile)
    return packed.getvalue()
