"""A detector whose right answers are known, and pictures and videos for it."""

import time
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from eyespot.detections import Detections
from eyespot.detector import Detector


@dataclass(frozen=True, eq=False, kw_only=True)
class Spots(Detector, kind="test-spots"):
    """Class n is whatever is bright in channel n; the brighter, the surer."""

    method: str = "spots"
    class_names: tuple[str, ...] = ("red", "green")
    delay: float = 0.0
    # The oldest safetensors writes a broken header for a model without any tensor.
    unused: np.ndarray = field(default_factory=lambda: np.zeros(1))

    def find(self, pixels, search):
        time.sleep(self.delay)
        groups = [Detections()]
        for index, name in enumerate(self.class_names if pixels.ndim == 3 else ()):
            bright = pixels[..., index] > 110
            edges = np.flatnonzero(np.diff(bright.any(0), prepend=False, append=False))
            for left, right in edges.reshape(-1, 2):
                top, bottom = np.flatnonzero(bright[:, left:right].any(1))[[0, -1]]
                level = np.median(pixels[top : bottom + 1, left:right, index])
                sure = np.clip((level - 110) / 145, 0, 1)
                groups.append(Detections([left, top, right, bottom + 1], sure, index, name))
        found = Detections.concatenate(groups)
        return found[found.size >= (search.min_size or 4)]


def scene(*spots, size=(96, 64)):
    """Each spot is a box, then optionally its channel and its brightness."""
    image = np.full((size[1], size[0], 3), 40, np.uint8)
    for spot in spots:
        left, top, right, bottom, channel, level = (*spot, *(0, 255)[len(spot) - 4 :])
        image[top:bottom, left:right, channel] = level
    return image


def save(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path, **options)
    return path


def save_pages(path, images, **options):
    rest = [Image.fromarray(image) for image in images[1:]]
    return save(path, images[0], save_all=True, append_images=rest, **options)


def files(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


def moving(count):
    """A square that goes to and fro."""
    lefts = (abs(2 * index % 120 - 60) for index in range(count))
    return [scene((left + 4, 20, left + 24, 40)) for left in lefts]


def film(path, images, *, times=None, sound=None, turn=None, codec="libx264", gop=25, **options):
    """Write a video at 25 frames a second. `sound` names a codec; `turn` is anticlockwise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    clock = Fraction(1, 25 if times is None else 1000)
    with av.open(str(path), "w", options=options) as container:
        container.metadata["location"] = "+48.8584+002.2945/"
        stream = container.add_stream(codec, 25, {"qp": "8", "g": str(gop), "threads": "1"})
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.time_base = clock
        if turn:
            pytest.importorskip("av", "18", "An older PyAV cannot write a rotation.")
            stream.set_display_rotation(turn)
        track = sound and container.add_stream(sound, 16000, layout="mono")
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts = index if times is None else round(times[index] / clock)
            frame.time_base = clock
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        if track:
            tone = np.sin(np.arange(640 * len(images), dtype=np.float32) / 5)[None] / 2
            samples = av.AudioFrame.from_ndarray(tone, "flt", "mono")
            samples.sample_rate, samples.pts = 16000, 0
            container.mux(track.encode(samples) + track.encode(None))
    return path
