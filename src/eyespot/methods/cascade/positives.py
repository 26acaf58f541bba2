"""The windows that a cascade must accept: each object in many poses and lights."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from eyespot.methods.cascade.scorer import GreyLevels
from eyespot.ops.boxes import centres
from eyespot.ops.warp import warp
from eyespot.scanning.scorer import Window
from eyespot.training.augment import Augmentation, copies_of
from eyespot.training.box_regression import UPRIGHT
from eyespot.training.training_set import TrainingImage, TrainingSet

_NOISE = 3.0
"""A background with less contrast than this is not magnified."""


@dataclass(frozen=True)
class Positives:
    window: Window
    class_id: int
    augmentation: Augmentation

    def _boxes(self, picture: TrainingImage) -> np.ndarray:
        return picture.objects.xyxy[picture.objects.class_id == self.class_id]

    def cut(self, data: TrainingSet, count: int, rng: np.random.Generator) -> np.ndarray:
        """About `count` windows, straight from the picture as a scan's levels are, aliasing too."""
        window, size = self.window, (self.window.columns, self.window.rows)

        def work(picture: TrainingImage, rng: np.random.Generator) -> np.ndarray:
            boxes = self._boxes(picture)
            rows, copy = copies_of(len(boxes), max(each, min(2 * each, 1)), rng)
            if not len(rows):
                return np.zeros((0, window.rows, window.columns), np.uint8)
            # Copies 0 and 1 would be the same at every stage.
            changes = self.augmentation.draw(copy + rng.integers(2, 4), rng)
            steps = window.steps(boxes[rows], by_height=window.width < UPRIGHT * window.height)
            middles = centres(boxes[rows]) + changes.shift * steps
            return changes.cut(partial(warp, picture.planes(GreyLevels())), middles, steps, size)[0]

        data = data.where(lambda picture: len(self._boxes(picture)))
        each = count / sum(len(self._boxes(picture)) for picture in data)
        windows = np.concatenate(list(data.each(work, rng)))
        return windows[rng.permutation(len(windows))[:count]]


def with_texture(
    objects: np.ndarray, textures: np.ndarray, strength: float, rng: np.random.Generator
) -> np.ndarray:
    """The objects with faint backgrounds laid over them, of up to `strength` times their contrast.

    Otherwise the trees learn the faint details of a few dozen objects by heart.
    """
    faint = textures[rng.integers(len(textures), size=len(objects))].astype(np.float32)
    faint -= faint.mean((1, 2), keepdims=True)
    gains = objects[:, ::2, ::2].std((1, 2)) / (faint[:, ::2, ::2].std((1, 2)) + _NOISE)
    faint *= (gains * rng.uniform(-strength, strength, len(gains))).astype(np.float32)[
        :, None, None
    ]
    faint += objects
    return np.rint(faint, out=faint).clip(0, 255, out=faint).astype(np.uint8)
