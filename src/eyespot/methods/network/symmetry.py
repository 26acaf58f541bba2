"""Which mirrorings and turns leave objects looking like their class, to the backbone.

A change is harmless if it moves the objects' features in no common direction. Each object is
compared with the mean change of the others, so that none votes for itself.
"""

from typing import NamedTuple

import numpy as np

from eyespot.convnet.network import Convnet
from eyespot.ops.boxes import centres, sides
from eyespot.ops.grey import to_planes
from eyespot.ops.octaves import Octaves
from eyespot.ops.warp import placing
from eyespot.training.symmetry import is_lopsided
from eyespot.training.training_set import TrainingImage, TrainingSet

_SIDE = 96
_SPAN = 1.2
_OBJECTS, _FEWEST = 120, 6
_SURELY_TOLD, _TOLD_UPTURNED, _TOLD_SIDEWAYS = 0.95, 0.68, 0.72
"""Chance is 0.5. On the hard sets' training splits, a wrong turn cost far more than a right one
gained, so turns need clear evidence."""


class AllowedChanges(NamedTuple):
    mirror: bool
    turns: int


def _describe(backbone: Convnet, crop: np.ndarray) -> np.ndarray:
    """The means of each ninth of the three coarsest maps."""
    maps = backbone.run_picture(crop)[2:]
    ninths = (own.reshape(3, len(own) // 3, 3, len(own) // 3, -1).mean((1, 3)) for own in maps)
    return np.concatenate([own.ravel() for own in ninths])


def _told_apart(changes: np.ndarray) -> float:
    """The share of objects whose change points the way of the others' mean."""
    changes = changes / (np.sqrt(np.square(changes).mean(0)) + 1)
    return float(np.sign((changes * (changes.sum(0) - changes)).sum(1)).mean() + 1) / 2


def find_symmetry(data: TrainingSet, backbone: Convnet, rng: np.random.Generator) -> AllowedChanges:
    counts = np.bincount(data.objects.class_id)
    most = np.clip(_OBJECTS // len(counts), 2 * _FEWEST, _OBJECTS // 2)

    def work(picture: TrainingImage, rng: np.random.Generator) -> list[tuple[int, np.ndarray]]:
        objects = picture.objects
        objects = objects[rng.random(len(objects)) * counts[objects.class_id] < most]
        if not len(objects):
            return []
        steps = sides(objects.xyxy).max(1, keepdims=True) * (_SPAN / _SIDE)
        matrices = placing(centres(objects.xyxy), steps, 0, _SIDE, _SIDE)
        crops = Octaves(to_planes(picture.pixels)).warp(matrices, _SIDE, _SIDE).swapaxes(0, 1)
        found = []
        for class_id, crop in zip(objects.class_id.tolist(), crops, strict=True):
            copies = crop, crop[..., ::-1], crop[:, ::-1, ::-1], np.rot90(crop, axes=(1, 2))
            rows = np.stack([_describe(backbone, each) for each in copies])
            found.append((class_id, rows[1:] - rows[0]))
        return found

    found = [each for own in data.each(work, rng) for each in own]
    each_class = ([rows for own, rows in found if own == n] for n in range(len(counts)))
    changes = [np.stack(own, 1) for own in each_class if len(own) >= _FEWEST]
    if not changes:
        return AllowedChanges(mirror=len(counts) == 1, turns=1)
    mirrored, upturned, sideways = np.array([list(map(_told_apart, own)) for own in changes]).T
    lopsided = np.array([is_lopsided(own[0], own[2]) for own in changes])
    turns = 1
    if upturned.mean() < _TOLD_UPTURNED and upturned.max() < _SURELY_TOLD:
        turns = 4 if sideways.mean() < _TOLD_SIDEWAYS and sideways.max() < _SURELY_TOLD else 2
    return AllowedChanges(not (lopsided & (mirrored > _SURELY_TOLD)).any(), turns)
