"""Hiding objects for good. A blur or a mosaic can be undone or recognised; a fill cannot."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from eyespot.detections import Detections
from eyespot.io.images import ImageLike, rgb_copy

# Added to each edge of a box, as shares of its size: left, top (for the hair), right, bottom.
_MARGINS = np.array([-0.25, -0.5, 0.25, 0.25], np.float32)
# In video a track bridges gaps this long, and is carried this far past both of its ends.
GAP_SECONDS, CARRY_SECONDS = 1.0, 0.5


def redact(image: ImageLike, found: Detections) -> np.ndarray:
    """A copy of the picture, RGB, with each box enlarged and filled in the colour around it.

    No pixel under a fill has any effect on the result.
    """
    from eyespot.output.paint import cover

    pixels = rgb_copy(image)
    cover(pixels, enlarged(found))
    return pixels


def enlarged(found: Detections) -> np.ndarray:
    """The boxes that `redact` fills."""
    corners = found.xyxy.reshape(-1, 2, 2)
    ordered = Detections(np.sort(corners, 1).reshape(-1, 4))  # Any two opposite corners will do.
    return ordered.xyxy + ordered.size[:, None] * _MARGINS


def carried(
    frames: Iterable[tuple[Detections, bool]], *, threshold: float | np.ndarray, rate: float
) -> Iterator[Detections]:
    """The boxes to hide in each frame: its own, and those that tracks bring from both sides.

    Args:
        frames: each frame's detections, weak ones included, and whether it opens a shot.
        threshold: the confidence that starts a track, or one for each class.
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
