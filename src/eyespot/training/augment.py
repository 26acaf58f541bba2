"""Augmentation: more examples from each object, cut out in slightly different ways."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import TrainingError
from eyespot.features.base import Features
from eyespot.ops.boxes import around, centres, sides
from eyespot.ops.octaves import Octaves
from eyespot.ops.photometric import add_grain, retouch, tone_curves
from eyespot.ops.warp import placing, warp
from eyespot.scanning.scorer import Window
from eyespot.scanning.sizes import SizeRange
from eyespot.training.training_set import TrainingImage, TrainingSet

_TILES_AT_ONCE = 256
_CONTRAST, _GRAIN = (-1.2, 1.0), 24


class Lights(NamedTuple):
    """For each of N bands of a picture: curves of tones, and the reach of added noise."""

    tones: np.ndarray
    grain: np.ndarray
    seed: int

    def apply(self, planes: np.ndarray, *, mirror: bool = False) -> np.ndarray:
        relit = retouch(planes, self.tones, mirror=mirror)
        return add_grain(relit, self.grain, self.seed) if self.grain.any() else relit


class Changes(NamedTuple):
    """For each of N cuts: x and y shift in cells, x and y zoom, angle, and light."""

    shift: np.ndarray
    zoom: np.ndarray
    degrees: np.ndarray
    lights: Lights | None

    def cut(
        self,
        sample: Callable[[np.ndarray, int, int], np.ndarray],
        middles: np.ndarray,
        steps: np.ndarray,
        size: tuple[int, int],
        offsets: np.ndarray | None = None,
    ) -> np.ndarray:
        """(planes, N, height, width) tiles; `steps` are pixels of the picture per pixel of tile.

        `sample` warps the picture. The middles land on the tiles' centres, or `offsets` pixels
        from them.
        """
        matrices = placing(middles, steps * self.zoom, self.degrees, *size)
        if offsets is not None:
            matrices[:, :, 2] -= (matrices[:, :, :2] * offsets[:, None]).sum(2)
        tiles = sample(matrices, *size)
        if self.lights is None:
            return tiles
        return self.lights.apply(tiles.reshape(len(tiles), -1, size[0])).reshape(tiles.shape)

    def whole(self, planes: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A picture and its boxes under the one change here. The boxes move, but do not turn."""
        height, width = planes.shape[1:]
        steps = abs(self.zoom[0])
        size = np.ceil((width, height) / steps).astype(int).tolist()
        (matrix,) = placing((width / 2, height / 2), self.zoom, self.degrees, *size)
        middles = np.linalg.solve(matrix[:, :2], (centres(boxes) - matrix[:, 2]).T).T
        return warp(planes, matrix, *size)[:, 0], around(middles, sides(boxes) / steps)


@dataclass(frozen=True, eq=False)
class _Retouched(TrainingImage):
    """A picture in another light, and perhaps mirrored; only `planes` shows the change."""

    lights: Lights
    mirrored: bool
    coarse: bool

    @property
    def rejected(self) -> np.ndarray:
        return _mirror(super().rejected, self) if self.mirrored else super().rejected

    def limits(self, sizes: Sequence[SizeRange]) -> list[tuple[float, float]]:
        # The finest octave is three quarters of a scan's work, so not every picture gets it.
        return [(min(low * (1 + self.coarse), high), high) for low, high in super().limits(sizes)]

    def planes(self, features: Features) -> np.ndarray:
        return self.lights.apply(super().planes(features), mirror=self.mirrored)


def _mirror(boxes: np.ndarray, picture: TrainingImage) -> np.ndarray:
    width = -(-picture.sample.size[0] // picture.factor)
    return boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (width, 0, width, 0)


@dataclass(frozen=True)
class Augmentation:
    """The largest changes, either way.

    Attributes:
        shift: in cells.
        scale, aspect, light: natural logarithms of ratios; `light` covers gamma and gain.
        tint: likewise, of the gain of red, green and blue apart.
        mirror: every second cut is mirrored left to right.
        wear: the share of cuts that get a far lower or higher contrast, and that get noise.
    """

    shift: float = 0.5
    scale: float = 0.05
    aspect: float = 0.05
    degrees: float = 4.0
    light: float = 0.2
    tint: float = 0.0
    mirror: bool = True
    wear: float = 0.0

    def draw(self, copy: np.ndarray, rng: np.random.Generator) -> Changes:
        """Changes for cuts with these copy numbers. Copy 0, and its mirror image, are exact."""
        draws = rng.uniform(-1, 1, (len(copy), 10)) * (copy > self.mirror)[:, None]
        zoom = np.exp(self.scale * draws[:, 2:3] + self.aspect * draws[:, 3:4] * (0.5, -0.5))
        if self.mirror:
            zoom[copy % 2 == 1, 0] *= -1
        lights = self._lights(draws[:, 5:], rng) if self.light or self.tint or self.wear else None
        return Changes(self.shift * draws[:, :2], zoom, self.degrees * draws[:, 4], lights)

    def _lights(self, draws: np.ndarray, rng: np.random.Generator) -> Lights:
        gain = self.light * draws[:, 1:2] + (self.tint * draws[:, 2:] if self.tint else 0)
        contrast, grain, seed = np.ones((len(draws), 1)), np.zeros(len(draws), int), 0
        if self.wear:
            faded, noisy = rng.random((2, len(draws))) < self.wear
            contrast[faded, 0] = np.exp(rng.uniform(*_CONTRAST, faded.sum()))
            grain[noisy] = rng.random(noisy.sum()) * _GRAIN * contrast[noisy, 0].clip(0, 1)
            seed = int(rng.integers(2**62))
        tones = tone_curves(np.exp(self.light * draws[:, :1]), np.exp(gain), contrast)
        return Lights(tones, grain, seed)

    def vary(self, data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
        """The whole pictures lit and mirrored at random, as a source of fresh negatives.

        Were only the objects changed, a model would learn that an odd light means an object.
        """
        pictures = []
        for picture in data:
            lights = self._lights(rng.uniform(-1, 1, (1, 5)), rng)
            labels, mirrored = picture.labels, self.mirror and rng.random() < 0.5
            if mirrored:
                labels = labels.replace(xyxy=_mirror(labels.xyxy, picture), keypoints=None)
            same = picture.background, picture.factor, picture.cache
            pictures.append(
                _Retouched(picture.sample, labels, *same, lights, mirrored, rng.random() < 0.5)
            )
        return replace(data, pictures=tuple(pictures))


def copies_of(
    count: int, each: np.ndarray | float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and copy numbers for `each` copies of `count` objects; a fraction is a chance."""
    copies = np.floor(each).astype(int) + (rng.random(count) < each % 1)
    rows = np.repeat(np.arange(count), copies)
    return rows, np.arange(len(rows)) - (copies.cumsum() - copies)[rows]


def augmented_windows(
    data: TrainingSet,
    features: Features,
    window: Window,
    count: int,
    *,
    rng: np.random.Generator,
    augmentation: Augmentation = Augmentation(),
    choose: Callable[[Detections], np.ndarray] | None = None,
    by_height: bool = False,
) -> np.ndarray:
    """About `count` descriptions of the objects, or of those that `choose` marks."""

    def boxes_in(picture: TrainingImage) -> np.ndarray:
        objects = picture.objects
        return objects.xyxy[choose(objects)] if choose and len(objects) else objects.xyxy

    def work(picture: TrainingImage, rng: np.random.Generator) -> list[np.ndarray]:
        boxes = boxes_in(picture)
        rows, copy = copies_of(len(boxes), max(count / total, min(1, 2 * count / total)), rng)
        octaves, found = Octaves(picture.planes(features)), []
        for start in range(0, len(rows), _TILES_AT_ONCE):
            own = boxes[rows[start : start + _TILES_AT_ONCE]]
            changes = augmentation.draw(copy[start : start + _TILES_AT_ONCE], rng)
            steps = window.steps(own, by_height=by_height)
            middles = centres(own) + changes.shift * steps
            found.append(
                features.describe(changes.cut(octaves.warp, middles, steps / features.cell, size))
            )
        return found

    size = features.tile_size(window.rows, window.columns)
    data = data.where(lambda picture: len(boxes_in(picture)))
    total = sum(len(boxes_in(picture)) for picture in data)
    if not total:
        raise TrainingError("There is no object to learn from.")
    return np.concatenate([batch for found in data.each(work, rng) for batch in found])
