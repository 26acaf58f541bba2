"""What to hide in each frame of a video, given that a detector misses some frames."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from eyespot.detections import Detections
from eyespot.ops.boxes import around, centres, sides
from eyespot.tracking.linker import Linker
from eyespot.tracking.tracks import Track, by_frame

CARRY_SECONDS = 0.5
"""A sure track is carried this far from each detection, so it bridges gaps of twice that."""
# The rest were chosen on the clips of the benchmark.
_WEAK_GAP_SECONDS = 0.15
_FULL_EVIDENCE = 1.5
"""How many certain detections a track needs to be carried all the way."""
_GROWTH = 1.3
"""For a sure track's boxes: a moving object is smeared, and a head turns its face away."""
_FURTHEST_GUESS = 1.0
"""In sides of the box. Beyond that, a speed says too little to hide anything by."""


def frames_in(seconds: float, rate: float) -> int:
    return max(round(seconds * min(rate, 240)), 1)


def carried(
    frames: Iterable[tuple[Detections, bool]], *, rate: float, threshold: float = 0.5
) -> Iterator[Detections]:
    """The boxes to hide in each frame: its own, and those that tracks bring from both sides.

    Args:
        frames: each frame's detections, weak ones included, and whether it opens a shot.
        rate: frames a second.
        threshold: the confidence under which a detection is weak. Weak ones keep a track alive,
            and by themselves bridge only a flicker.

    It reads a few seconds ahead, and links overlapping windows so that memory stays flat.
    """
    margin = 3 * frames_in(CARRY_SECONDS, rate) + 1
    remaining, done = iter(frames), 0
    window: list[tuple[Detections, bool]] = []
    while True:
        wanted = done + 2 * margin
        window += islice(remaining, wanted - len(window))
        last = len(window) < wanted
        tracks = _tracks(window, rate, threshold)
        yield from by_frame(tracks, len(window))[done : None if last else -margin]
        if last:
            return
        window, done = window[-2 * margin :], margin


def _tracks(
    window: Sequence[tuple[Detections, bool]], rate: float, threshold: float
) -> list[Track]:
    carry = frames_in(CARRY_SECONDS, rate)
    sure = Linker(threshold=threshold, max_gap=frames_in(2 * CARRY_SECONDS, rate), history=True)
    weak = Linker(threshold=0.0, max_gap=frames_in(_WEAK_GAP_SECONDS, rate), history=True)
    cuts = np.flatnonzero([cut for _, cut in window])
    for frame, (found, cut) in enumerate(window):
        # Cuts in quick succession are a flash or a jolt, through which faces stay.
        cut = cut and np.sum(np.abs(cuts - frame) <= carry) == 1
        bare = Detections(found.xyxy, found.confidence, found.class_id)
        sure.update(bare, cut=cut)
        weak.update(bare[~bare.reaches(threshold)], cut=cut)
    parts = (part for track in sure.tracks() for part in _vouched_for(track, carry, threshold))
    return [*parts, *weak.tracks()]


def _vouched_for(track: Track, carry: int, threshold: float) -> Iterator[Track]:
    """The stretches of a track that lie within reach of a detection.

    The reach grows with the track's evidence, up to `carry` frames. So a lone detection that only
    just passes the threshold is hidden in its own frame and no other.
    """
    above = (track.boxes.confidence[track.seen] - threshold).clip(0) / (1 - threshold)
    evidence = min(np.square(above).sum() / _FULL_EVIDENCE, 1.0)
    reach = round(carry * evidence)
    longer = track.extended(reach)
    added = track.start - longer.start, longer.stop - track.stop
    held, guessed = np.pad(track.boxes.xyxy, (added, (0, 0)), "edge"), longer.boxes.xyxy
    near = (sides(guessed) <= sides(held) * (1 + _FURTHEST_GUESS)).all(1, keepdims=True)
    xyxy = np.where(near, guessed, held)
    grown = around(centres(xyxy), sides(xyxy) + sides(held) * (_GROWTH - 1) * evidence)
    boxes, seen = longer.boxes.replace(xyxy=grown), np.flatnonzero(longer.seen)
    for run in np.split(seen, np.flatnonzero(np.diff(seen) > 2 * reach + 1) + 1):
        first, stop = max(run[0] - reach, 0), run[-1] + reach + 1
        part = replace(longer, boxes=boxes[first:stop], seen=longer.seen[first:stop])
        yield replace(part, start=longer.start + first)
