"""More examples from each object, by cutting it out in slightly different ways."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import TrainingError
from eyespot.features.base import Features
from eyespot.ops.boxes import centres
from eyespot.ops.octaves import Octaves
from eyespot.ops.warp import placing
from eyespot.scanning.scorer import Window
from eyespot.scanning.training_set import Picture, TrainingSet

_TILES_AT_ONCE = 256


class Changes(NamedTuple):
    """For each of N cuts: x and y shift in cells, x and y zoom, angle, and a table of tones."""

    shift: np.ndarray
    zoom: np.ndarray
    degrees: np.ndarray
    tones: np.ndarray | None

    def cut(
        self, octaves: Octaves, middles: np.ndarray, steps: np.ndarray, size: tuple[int, int]
    ) -> np.ndarray:
        """(planes, N, height, width) tiles; `steps` are pixels of the picture per pixel of tile."""
        tiles = octaves.warp(placing(middles, steps * self.zoom, self.degrees, *size), *size)
        for n, table in enumerate(() if self.tones is None else self.tones):
            for plane in tiles[:, n]:
                plane.ravel()[:] = np.frombuffer(plane.tobytes().translate(table.data), np.uint8)
        return tiles


@dataclass(frozen=True)
class Jitter:
    """The largest changes, either way.

    Attributes:
        shift: in cells.
        scale, aspect, light: natural logarithms of ratios; `light` covers gamma and gain.
        mirror: every second cut is mirrored left to right.
    """

    shift: float = 0.5
    scale: float = 0.05
    aspect: float = 0.05
    degrees: float = 4.0
    light: float = 0.2
    mirror: bool = True

    def draw(self, copy: np.ndarray, rng: np.random.Generator) -> Changes:
        """Changes for cuts with these copy numbers. Copy 0, and its mirror image, are exact."""
        draws = rng.uniform(-1, 1, (len(copy), 7)) * (copy > self.mirror)[:, None]
        zoom = np.exp(self.scale * draws[:, 2:3] + self.aspect * draws[:, 3:4] * (0.5, -0.5))
        if self.mirror:
            zoom[copy % 2 == 1, 0] *= -1
        tones = None
        if self.light:
            gamma, gain = np.exp(self.light * draws[:, 5:, None]).swapaxes(0, 1)
            tones = (
                (255 * gain * np.linspace(0, 1, 256) ** gamma + 0.5).clip(0, 255).astype(np.uint8)
            )
        return Changes(self.shift * draws[:, :2], zoom, self.degrees * draws[:, 4], tones)


def copies_of(count: int, each: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rows and copy numbers for `each` copies of `count` objects; a fraction is a chance."""
    copies = int(each) + (rng.random(count) < each % 1)
    rows = np.repeat(np.arange(count), copies)
    return rows, np.arange(len(rows)) - (copies.cumsum() - copies)[rows]


def jittered_windows(
    data: TrainingSet,
    features: Features,
    window: Window,
    count: int,
    *,
    rng: np.random.Generator,
    jitter: Jitter = Jitter(),
    choose: Callable[[Detections], np.ndarray] | None = None,
    by_height: bool = False,
) -> np.ndarray:
    """About `count` descriptions of the objects, or of those that `choose` marks."""

    def boxes_in(picture: Picture) -> np.ndarray:
        objects = picture.objects
        return objects.xyxy[choose(objects)] if choose and len(objects) else objects.xyxy

    def work(picture: Picture, rng: np.random.Generator) -> list[np.ndarray]:
        boxes = boxes_in(picture)
        rows, copy = copies_of(len(boxes), max(count / total, min(1, 2 * count / total)), rng)
        octaves, found = Octaves(picture.planes(features)), []
        for start in range(0, len(rows), _TILES_AT_ONCE):
            own = boxes[rows[start : start + _TILES_AT_ONCE]]
            changes = jitter.draw(copy[start : start + _TILES_AT_ONCE], rng)
            steps = window.steps(own, by_height=by_height)
            middles = centres(own) + changes.shift * steps
            found.append(
                features.describe(changes.cut(octaves, middles, steps / features.cell, size))
            )
        return found

    size = features.tile_size(window.rows, window.columns)
    data = data.where(lambda picture: len(boxes_in(picture)))
    total = sum(len(boxes_in(picture)) for picture in data)
    if not total:
        raise TrainingError("There is no object to learn from.")
    return np.concatenate([batch for found in data.each(work, rng) for batch in found])
