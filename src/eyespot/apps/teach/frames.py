"""The frames of a video that differ, kept in memory so that none has to be sought again."""

import io
import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from eyespot.errors import InputError
from eyespot.io.frames import FrameSample
from eyespot.io.images import as_rgb
from eyespot.io.notes import counted, warn
from eyespot.io.video import Video
from eyespot.ops.resize import shrink

MOST_FRAMES = 200
_BLOCKS = 32
_LEAST_CHANGE = 16
"""Of some block's mean colour, in levels of 255: above noise, and below a small moving object."""
_CANDIDATES = 6
"""How many frames are looked at for each one that may be kept."""

log = logging.getLogger("eyespot")


class KeptFrame(FrameSample):
    """A frame held as JPEG. Labels still name the video and the frame's number."""

    def __init__(self, video: Path, frame: int, pixels: np.ndarray) -> None:
        super().__init__(video, frame, image_id=frame, group=video.name)
        packed = io.BytesIO()
        Image.fromarray(pixels).save(packed, "JPEG", quality=93, subsampling=0)
        self._jpeg, self.size = packed.getvalue(), pixels.shape[1::-1]

    @property
    def source(self) -> np.ndarray:
        return as_rgb(Image.open(io.BytesIO(self._jpeg)))


def differing_frames(path: Path, most: int, labelled: Sequence[FrameSample]) -> list[KeptFrame]:
    """Up to `most` frames that are each unlike all the others, and the labelled ones, in order."""
    log.info(f"Looking through {path.name} for frames that differ.")
    known, frames = {sample.frame: sample for sample in labelled}, {}
    kept: list[KeptFrame] = []
    blocks, novelty = np.zeros((most, 3 * _BLOCKS**2), np.int16), np.zeros(most)
    for number, pixels in _candidates(path, _CANDIDATES * most):
        frame = None
        if number in known:
            frame = frames[number] = KeptFrame(path, number, pixels)
        own = shrink(pixels, _BLOCKS, _BLOCKS).ravel()
        change = np.abs(blocks[: len(kept)] - own).max(1).min(initial=255) if kept else math.inf
        # Once there are enough, a frame takes the place of the one that brought the least.
        place = int(novelty.argmin())
        if change >= _LEAST_CHANGE and change > novelty[place]:
            blocks[place], novelty[place] = own, change
            kept[place : place + 1] = [frame or KeptFrame(path, number, pixels)]
    frames.update((frame.frame, frame) for frame in kept)
    for number, sample in sorted(known.items()):
        frame = frames[number] = frames.get(number) or KeptFrame(path, number, sample.image)
        frame.labels, frame.rejected, frame.partial = sample.labels, sample.rejected, sample.partial
    log.info(f"Took {counted(len(frames), 'frame')}.")
    return [frames[number] for number in sorted(frames)]


def _candidates(path: Path, wanted: int) -> Iterator[tuple[int, np.ndarray]]:
    """About `wanted` evenly spaced frames. Of a long video only the key frames are decoded."""
    with Video(path) as video:
        times, keys = video.key_times()
    video, seen = Video(path), 0
    count = len(times) or (video.duration or 0) * video.rate
    if keys.sum() >= wanted / _CANDIDATES and count > 2 * wanted:
        video.stream.codec_context.skip_frame, count = "NONKEY", keys.sum()
    step = max(round(count / wanted), 1)
    try:
        for seen, frame in enumerate(video.frames(), 1):
            if (seen - 1) % step == 0:
                number = int(np.searchsorted(times, frame.time)) if len(times) else frame.index
                yield number, frame.image
    except InputError as error:
        if not seen:
            raise
        warn(f"{error} The frames that could be read are used.")
