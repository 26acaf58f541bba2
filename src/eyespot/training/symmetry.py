"""Which mirrorings and turns leave objects looking like their class.

A change is harmless if trees that have seen half of the objects, changed and unchanged, cannot
tell the two apart on the other half. Mirroring helps even where they can, as when the light comes
from one side, unless it turns one class into another or its objects are far from symmetric.
"""

from typing import NamedTuple

import numpy as np

from eyespot._native.threads import parallel_map, serial_libraries
from eyespot.features.channels import Channels
from eyespot.learn.network import CELL
from eyespot.learn.trees import fit_trees
from eyespot.ops.octaves import Octaves
from eyespot.scanning.box_grid import BoxGrid
from eyespot.training.augment import Augmentation
from eyespot.training.object_augmenter import ObjectAugmenter
from eyespot.training.training_set import TrainingImage, TrainingSet

_CHANGES = ((1, 0), (-1, 0), (1, 180), (1, 90))
"""The sign of x and the angle: unchanged, mirrored, upside down, on its side."""
_GRID = BoxGrid(8, 8, 1.2)
_MOST_OBJECTS, _FEWEST_OBJECTS = 120, 6
# Chosen by two-fold cross-validation on the user tasks' training splits.
_TOLD_MIRRORED, _TOLD_TURNED = 0.9, 0.7
"""How surely the trees must tell a change for it to matter. Chance is 0.5."""
_LOPSIDED = 0.55
"""Between what chess pawns, signs and plates give, and what drawn arrows do."""


def _told_apart(plain: np.ndarray, changed: np.ndarray, rng: np.random.Generator) -> float:
    """The share of unseen objects whose plain view scores above their changed one."""
    first = np.arange(len(plain)) < len(plain) // 2
    wins = []
    for seen in (first, ~first):
        trees = fit_trees(plain[seen], changed[seen], 24, rng=rng, depth=1, rate=0.3, sample=128)
        wins.append(np.sign(trees.score(plain[~seen]) - trees.score(changed[~seen])))
    return float(np.concatenate(wins).mean() + 1) / 2


class Symmetry(NamedTuple):
    symmetric: np.ndarray
    """For each class, whether its mirror image looks just like it."""
    turns: int
    """The `ObjectAugmenter.turns` that all classes allow."""
    one_handed: tuple[int, ...]
    """The classes that all face one way, or whose mirror image looks like another class."""


def is_lopsided(mirrored: np.ndarray, sideways: np.ndarray) -> bool:
    """From how each of a class's objects changes: whether mirroring moves their mean nearly as
    far as a quarter turn does. Light from one side moves it only a little.
    """
    far = [np.linalg.norm(changes.mean(0)) for changes in (mirrored, sideways)]
    return bool(far[0] > _LOPSIDED * far[1])


def _confusable(
    plain: np.ndarray, mirrored: np.ndarray, classes: np.ndarray, count: int
) -> np.ndarray:
    """For each class, whether its mirror images lie nearest to another class, and the reverse."""
    rows = np.stack([plain, mirrored]).astype(np.float32).reshape(2, len(plain), -1, CELL)
    rows -= rows[0].mean(0)
    ours, images = (rows / (rows[0].std((0, 1)) + 8)).reshape(2, len(plain), -1)
    with serial_libraries():
        nearest = (images @ ours.T - np.square(ours).sum(1) / 2).argmax(1)
    taken = np.zeros((count, count))
    np.add.at(taken, (classes, classes[nearest]), 1)
    mostly = (2 * taken > taken.sum(1, keepdims=True)) & ~np.eye(count, dtype=bool)
    return (mostly & mostly.T).any(1)


def find_symmetry(data: TrainingSet, features: Channels, rng: np.random.Generator) -> Symmetry:
    counts = np.bincount(data.objects.class_id, minlength=len(data.class_names))
    most = max(min(_MOST_OBJECTS, 20 * _MOST_OBJECTS // len(counts)), _FEWEST_OBJECTS)
    augmenter = ObjectAugmenter(
        7, Augmentation(shift=0, scale=0, aspect=0, degrees=0, light=0, mirror=False)
    )

    def work(picture: TrainingImage, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        objects = picture.objects
        objects = objects[rng.random(len(objects)) * counts[objects.class_id] < most]
        rows = np.zeros((0, _GRID.width(features)), np.uint8)
        if len(objects):
            boxes = np.repeat(objects.xyxy, len(_CHANGES), 0)
            sign, degrees = np.tile(_CHANGES, (len(objects), 1)).T
            changes = augmenter.augmentation.draw(np.zeros(len(boxes), int), rng)._replace(
                degrees=degrees
            )
            changes.zoom[:, 0] = sign
            tiles, places = augmenter.tiles(Octaves(picture.planes(features)), boxes, changes, rng)
            rows = _GRID.describe(features.source(tiles), places)
        return rows.reshape(len(objects), len(_CHANGES), rows.shape[1]), objects.class_id

    def judge(task: tuple[int, np.random.Generator]) -> list[float]:
        own = views[classes == task[0]]
        if len(own) < _FEWEST_OBJECTS:
            return [1, 1, 1]
        return [_told_apart(own[:, 0], own[:, n], task[1]) for n in range(1, len(_CHANGES))]

    labelled = data.where(lambda picture: len(picture.objects))
    views, classes = map(np.concatenate, zip(*labelled.each(work, rng), strict=True))
    told = np.array(parallel_map(judge, enumerate(rng.spawn(len(counts)))))
    upturned, sideways = told[:, 1:].max(0) < _TOLD_TURNED
    symmetric = told[:, 0] < _TOLD_MIRRORED
    changes = [
        views[classes == n] - views[classes == n, :1].astype(float) for n in range(len(counts))
    ]
    lopsided = [
        len(own) >= _FEWEST_OBJECTS and is_lopsided(own[:, 1], own[:, 3]) for own in changes
    ]
    confusable = _confusable(views[:, 0], views[:, 1], classes, len(counts))
    one_handed = ~symmetric & (confusable | lopsided)
    turns = 4 if upturned and sideways else 2 if upturned else 1
    return Symmetry(symmetric, turns, tuple(np.flatnonzero(one_handed).tolist()))
