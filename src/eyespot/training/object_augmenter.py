"""Objects cut out in many poses and lights, stacked in one picture whose channels are sampled."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eyespot.features.base import Features, ImageFeatures
from eyespot.features.channels import CELL, FINEST_STEP
from eyespot.ops.boxes import areas, around, centres, sides
from eyespot.ops.octaves import Octaves
from eyespot.training.augment import Augmentation, Changes, copies_of
from eyespot.training.training_set import TrainingImage

_SURROUNDINGS = 1.9
"""A tile's sides over its object's: room for a margin around a badly placed box."""
_AT_ONCE = 64


class AugmentedObjects(NamedTuple):
    """`boxes` in `source` show the picture's objects `rows`."""

    source: ImageFeatures
    boxes: np.ndarray
    rows: np.ndarray


@dataclass(frozen=True)
class ObjectAugmenter:
    """The ways in which an object may be changed and still look like one of its class.

    Attributes:
        size: the root of an object's area, in cells.
        turns: 1 for upright objects, 2 if they may stand on their heads, 4 for any quarter turn.
        one_handed: the classes that are never mirrored.
    """

    size: float
    augmentation: Augmentation
    turns: int = 1
    one_handed: tuple[int, ...] = ()

    def cut(
        self,
        picture: TrainingImage,
        features: Features,
        each: np.ndarray | float,
        rng: np.random.Generator,
    ) -> Iterator[AugmentedObjects]:
        """`each` copies of every object, at every scale at which an octave's map is sampled.

        Each batch is let go once it is given, since its maps are many times as large as its tiles.
        """
        rows, copy = copies_of(len(picture.objects), each, rng)
        # Copies 0 and 1 would be left unchanged, which few copies cannot afford.
        copy += rng.integers(2, 4)
        if not len(rows):
            return iter(())
        octaves, found = Octaves(picture.planes(features)), []
        for start in range(0, len(rows), _AT_ONCE):
            own = rows[start : start + _AT_ONCE]
            changes = self.augmentation.draw(copy[start : start + _AT_ONCE], rng)
            fixed = np.isin(picture.objects.class_id[own], self.one_handed)
            changes.zoom[fixed] = np.abs(changes.zoom[fixed])
            turned = changes.degrees + 360 / self.turns * rng.integers(self.turns, size=len(own))
            tiles, boxes = self.tiles(
                octaves, picture.objects.xyxy[own], changes._replace(degrees=turned), rng
            )
            found.append(AugmentedObjects(features.source(tiles), boxes, own))
        return (found.pop(0) for _ in range(len(found)))

    def tiles(
        self, octaves: Octaves, boxes: np.ndarray, changes: Changes, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The planes of a column of tiles, and the objects' boxes in it."""
        cell = FINEST_STEP * 2 ** rng.random((len(boxes), 1))
        steps = np.sqrt(areas(boxes))[:, None] / (self.size * cell)
        # The box around the turned ellipse that fills the old box: exact for quarter turns.
        radians = np.radians(changes.degrees)[:, None]
        turned = np.hypot(sides(boxes) * np.cos(radians), sides(boxes)[:, ::-1] * np.sin(radians))
        extents = turned / steps / np.abs(changes.zoom)
        width, height = (
            (np.ceil(extents.max(0) * _SURROUNDINGS / CELL + 2) * CELL).astype(int).tolist()
        )
        offsets = rng.uniform(-1, 1, (len(boxes), 2))
        tiles = changes.cut(octaves.warp, centres(boxes), steps, (width, height), offsets)
        middles = np.column_stack(
            [np.full(len(boxes), 0.5 * width), (np.arange(len(boxes)) + 0.5) * height]
        )
        return tiles.reshape(len(tiles), -1, width), around(middles + offsets, extents)
