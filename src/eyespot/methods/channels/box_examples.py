"""The examples that the box refiner and the verifier learn from, and their loss."""

from typing import NamedTuple, Protocol

import numpy as np

from eyespot.features.base import ImageFeatures
from eyespot.learn.network import Network
from eyespot.methods.channels.background_paste import BackgroundPaste
from eyespot.methods.channels.box_refiner import OFFSET_UNITS, QUALITY, fitted
from eyespot.methods.channels.perceptron import Gradient
from eyespot.ops.boxes import (
    areas,
    offsets_to,
    paired_intersections,
    paired_iou,
)
from eyespot.ops.overlaps import best_overlaps, overlapping_pairs
from eyespot.ops.suppress import suppress, top_k
from eyespot.scanning.box_grid import BoxGrid
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.mining import are_negative, random_boxes
from eyespot.training.near_misses import Misses, displaced
from eyespot.training.object_augmenter import AugmentedObjects
from eyespot.training.training_set import TrainingImage

# Chosen by two-fold cross-validation on the user tasks' training splits.
GOOD, BAD = 0.68, 0.4
"""The IoU above which a box is a positive for the trees, and below which it is a negative."""
_GUIDED = 0.2
"""The IoU above which a box teaches the network where its edges should be."""
_NEAR, _PERFECT = 0.3, 0.75
"""The IoUs between which the target for a box's quality rises from 0 to 1."""
_MISFITS = 0.5
_NESTED = 0.65
"""A box and an object are nested if they share this much of the smaller one."""
MISSES = Misses(shift=0.12, scale=0.14, aspect=0.11)


class Describer(Protocol):
    def describe(self, source: ImageFeatures, boxes: np.ndarray) -> np.ndarray: ...


def stacked(batches: list[np.ndarray]) -> np.ndarray:
    """`np.concatenate` that empties the list as it goes, so that memory never holds both."""
    whole = np.empty((sum(map(len, batches)), *batches[0].shape[1:]), batches[0].dtype)
    end = len(whole)
    while batches:
        end -= len(batches[-1])
        whole[end : end + len(batches[-1])] = batches[-1]
        batches.pop()
    return whole


class BoxExamples(NamedTuple):
    """Described boxes, each with its IoU with an object and the `offsets_to` it."""

    rows: np.ndarray
    overlap: np.ndarray
    offsets: np.ndarray

    @staticmethod
    def join(groups: list["BoxExamples"]) -> "BoxExamples":
        """All of them as one; the list is emptied."""
        columns = list(map(list, zip(*groups, strict=True)))
        groups.clear()
        return BoxExamples(*map(stacked, columns))

    def paste(self, grid: BoxGrid, paste: BackgroundPaste, rng: np.random.Generator) -> None:
        offsets = self.offsets * (self.overlap > _NEAR)[:, None]
        objects = (offsets + np.array([-0.5, -0.5, 0.5, 0.5])) / grid.span + 0.5
        paste.add(self.rows, (grid.rows, grid.columns), objects, rng)

    def gradient(self) -> Gradient:
        """Of logistic loss for the box's quality, and of Huber's for its edges."""
        quality = ((self.overlap - _NEAR) / (_PERFECT - _NEAR)).clip(0, 1)
        columns = [
            quality - 0.5,
            self.offsets.clip(-0.6, 0.6) * OFFSET_UNITS,
            self.overlap > _GUIDED,
        ]
        targets = np.column_stack(columns).astype(np.float32)

        def gradient(outputs: np.ndarray, chosen: np.ndarray) -> np.ndarray:
            wanted = targets[chosen]
            slopes = np.minimum(np.maximum(4 * (outputs - wanted[:, :-1]), -1), 1) * wanted[:, -1:]
            slopes[:, QUALITY] = np.tanh(outputs[:, QUALITY] / 2) / 2 - wanted[:, QUALITY]
            return slopes

        return gradient


def near_objects(
    augmented: AugmentedObjects, grid: Describer, each: int, most: float, rng: np.random.Generator
) -> BoxExamples:
    """Boxes that miss the posed objects by a little, or by `most` times what a scan does."""
    truth = np.repeat(augmented.boxes, each, 0)
    boxes = MISSES.around(truth, rng, rng.uniform(0.15, most, (len(truth), 1)))
    rows = grid.describe(augmented.source, boxes)
    return BoxExamples(rows, paired_iou(boxes, truth), offsets_to(boxes, truth))


def _misfits(objects: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Parts of objects, which look more like them than any background does, and looser boxes."""
    chosen = objects[rng.integers(max(len(objects), 1), size=count * bool(len(objects)))]
    shares = np.exp(rng.uniform(-1.2, -0.15, (len(chosen), 2)))
    shares[::4] = np.exp(rng.uniform(0, 0.9, shares[::4].shape))
    shifts = rng.uniform(-0.55, 0.55, shares.shape) * (1 - shares)
    return displaced(chosen, shifts, shares)


def in_picture(
    detector: WindowDetector,
    picture: TrainingImage,
    grid: BoxGrid,
    network: Network | None,
    count: int,
    rng: np.random.Generator,
) -> BoxExamples:
    """The scan's best candidates, rejected and random boxes; moved first if there is a network."""
    pyramid = detector.pyramid(picture.planes(detector.features))
    found = detector.candidates(pyramid, picture.limits(detector.sizes))
    count += 2 * len(picture.objects)
    best = top_k(found.confidence, 20 * count)
    best = best[suppress(found.xyxy[best], found.confidence[best], overlap=0.5)[:count]]
    anywhere = random_boxes(picture, detector.scorers[0].window, detector.sizes[0], count // 3, rng)
    boxes = np.concatenate([found.xyxy[best], MISSES.around(anywhere, rng)])
    misfits = _misfits(picture.objects.xyxy, int(count * _MISFITS), rng)
    if network:
        boxes = fitted(boxes, network.run(grid.describe(pyramid.source, boxes)), pyramid)
        boxes = np.concatenate([boxes, MISSES.around(boxes[: len(best) // 2], rng, 0.6)])
    return judged(pyramid.source, picture, grid, np.concatenate([boxes, misfits]), rng)


def judged(
    source: ImageFeatures,
    picture: TrainingImage,
    grid: Describer,
    boxes: np.ndarray,
    rng: np.random.Generator,
) -> BoxExamples:
    """Those of the boxes, and of the rejected ones, that the labels have a verdict on."""
    boxes = np.concatenate([boxes, MISSES.around(np.repeat(picture.rejected, 8, 0), rng, 0.3)])
    objects = picture.objects.xyxy
    overlap, nearest = best_overlaps(boxes, objects)
    truth = objects[nearest] if len(objects) else boxes
    # A piece of an object, or a loose box around it, is bad even where labels are incomplete.
    near, columns = overlapping_pairs(boxes, objects)
    smaller = np.minimum(areas(boxes)[near], areas(objects)[columns])
    within = paired_intersections(boxes[near], objects[columns]) > _NESTED * smaller
    nested = np.bincount(near[within], minlength=len(boxes)) > 0
    rejected = np.arange(len(boxes))[::-1] < 8 * len(picture.rejected)
    judged = picture.background | nested | rejected
    usable = (overlap >= BAD) | are_negative(boxes, picture, None, BAD) & judged
    boxes, truth = boxes[usable], truth[usable]
    rows = grid.describe(source, boxes)
    return BoxExamples(rows, overlap[usable], offsets_to(boxes, truth))
