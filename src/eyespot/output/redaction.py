"""Hiding objects for good. A blur or a mosaic can be undone or recognised; a fill cannot."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from eyespot.detections import Detections
from eyespot.io.images import ImageLike, as_rgb
from eyespot.output.pictures import pixel_slices

# Added on each side of a box, as shares of its size: left, top (for the hair), right, bottom.
MARGINS = (0.25, 0.5, 0.25, 0.25)
# In video a track bridges gaps this long, and is carried this far past both of its ends.
GAP_SECONDS, CARRY_SECONDS = 1.0, 0.5
_NEUTRAL = 128


def redact(image: ImageLike, found: Detections) -> np.ndarray:
    """A copy of the picture, RGB, with each box enlarged and filled in the colour around it.

    No pixel under a fill has any effect on the result.
    """
    pixels = as_rgb(image).copy()
    boxes = enlarged(found).xyxy
    for box in boxes:
        pixels[pixel_slices(box)] = _NEUTRAL
    colours = [_rim_colour(pixels[pixel_slices(box, 1)]) for box in boxes]
    for box, colour in zip(boxes, colours, strict=True):
        patch = pixels[pixel_slices(box)]
        patch[:] = np.tile(colour, (patch.shape[1], 1))
    return pixels


def enlarged(found: Detections) -> Detections:
    """The boxes that `redact` fills."""
    margins = found.size[:, None] * np.multiply(MARGINS, (-1, -1, 1, 1))
    return found.replace(xyxy=found.xyxy + margins)


def carried(
    frames: Iterable[tuple[Detections, bool]], *, threshold: float, rate: float
) -> Iterator[Detections]:
    """The boxes to hide in each frame: its own, and those that tracks bring from both sides.

    Args:
        frames: each frame's detections, weak ones included, and whether it opens a shot.
        threshold: the confidence that starts a track.
        rate: frames a second.

    It reads a few seconds ahead, and links overlapping windows so that memory stays flat.
    """
    from eyespot.tracking.linker import Linker
    from eyespot.tracking.tracks import by_frame

    gap, carry = (
        max(round(seconds * min(rate, 240)), 1) for seconds in (GAP_SECONDS, CARRY_SECONDS)
    )
    margin = gap + carry
    remaining, done = iter(frames), 0
    window: list[tuple[Detections, bool]] = []
    while True:
        wanted = done + 2 * margin
        window += islice(remaining, wanted - len(window))
        linker = Linker(threshold=threshold, max_gap=gap, history=True)
        cuts = np.flatnonzero([cut for _, cut in window])
        for frame, (found, cut) in enumerate(window):
            # Cuts in quick succession are a flash or a jolt, through which faces stay.
            linker.update(found, cut=cut and np.sum(np.abs(cuts - frame) <= carry) == 1)
        tracks = [track.extended(carry) for track in linker.tracks()]
        last = len(window) < wanted
        yield from by_frame(tracks, len(window))[done : None if last else -margin]
        if last:
            return
        window, done = window[-2 * margin :], margin


def _rim_colour(patch: np.ndarray) -> np.ndarray:
    if not patch.size:
        return np.zeros(3, np.uint8)
    rim = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
    return rim.mean(0).astype(np.uint8)
