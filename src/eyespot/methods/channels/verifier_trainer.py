"""Training the verifier on posed objects and on all that the cascade before it lets through."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from eyespot.methods.channels.box_examples import MISSES, BoxExamples, judged, near_objects
from eyespot.methods.channels.box_refiner import OUTPUTS, BoxRefiner
from eyespot.methods.channels.convolutional import Convolutional
from eyespot.methods.channels.scan_trainer import ScanTrainer, lenient
from eyespot.methods.channels.verifier import Crop, Verifier
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.object_augmenter import ObjectAugmenter
from eyespot.training.training_set import TrainingImage, TrainingSet

_LAYERS = ((4, 2, 16), (3, 2, 32), (3, 1, 32), (3, 2, 48))
_SIDE = 48
_SPAN = 1.35
_HIDDEN = 64
_MOST_BYTES = 200_000_000
_BOXES_PER_COPY = 2
"""Perturbed boxes around each augmented copy of an object."""
_SURVIVORS_PER_PICTURE = 20
_MOST_PASSES = 8
_FEWEST_CELLS, _MOST_CELLS = 5.5, 12


class VerifierTrainer:
    """A second `fit` goes on from the first one's weights, with new examples."""

    def __init__(
        self, scan: ScanTrainer, augmenter: ObjectAugmenter, aspect: float, rng: np.random.Generator
    ) -> None:
        self.scan, self.augmenter, self.rng = scan, augmenter, rng
        stretch = min(max(aspect, 0.3), 3) ** 0.35
        height, width = (4 * round(_SIDE * share / 4) for share in (1 / stretch, stretch))
        self.crop = Crop(height, width, 3 if scan.features.colour else 1, _SPAN)
        self.network = Convolutional(
            self.crop.shape, _LAYERS, _HIDDEN, OUTPUTS, int(rng.integers(2**31))
        )
        self.count = min(4 * scan.schedule.copies, _MOST_BYTES // math.prod(self.crop.shape))

    def fit(self, data: TrainingSet, detector: WindowDetector) -> Verifier:
        box_examples = BoxExamples.join(self._objects(data) + self._survivors(data, detector))
        steps = self.scan.schedule.verifier_steps
        return Verifier(
            self.crop,
            self.network.learn(box_examples.rows, box_examples.gradient(), steps, self.rng),
        )

    def _objects(self, data: TrainingSet) -> list[BoxExamples]:
        def work(picture: TrainingImage, rng: np.random.Generator) -> list[BoxExamples]:
            # Objects come both coarser and finer than the crop, as they do in pictures.
            sized = (
                replace(self.augmenter, size=size)
                for size in rng.uniform(_FEWEST_CELLS, _MOST_CELLS, batches)
            )
            return [
                near_objects(augmented, self.crop, _BOXES_PER_COPY, 0.8, rng)
                for augmenter in sized
                for augmented in augmenter.cut(picture, self.scan.features, copies / batches, rng)
            ]

        copies = self.count / _BOXES_PER_COPY / len(data.objects)
        batches = min(max(int(copies / 3), 1), 4)
        return [box_examples for found in data.each(work, self.rng) for box_examples in found]

    def _survivors(self, data: TrainingSet, detector: WindowDetector) -> list[BoxExamples]:
        def work(picture: TrainingImage, rng: np.random.Generator) -> BoxExamples:
            pyramid = scan.pyramid(picture.planes(scan.features))
            found = scan.candidates(pyramid, picture.limits(scan.sizes))
            if len(found):
                found = scan.suppression.refine(pyramid, box_refiner.refine(pyramid, found))
            boxes = MISSES.around(
                found.xyxy[: _SURVIVORS_PER_PICTURE + len(picture.objects)], rng, 0.2
            )
            return judged(pyramid.source, picture, self.crop, boxes, rng)

        data = data.where(lambda picture: picture.background).shuffled(self.rng)
        box_refiner = replace(
            cast(BoxRefiner, detector.refiners[0]), max_weak_candidates=3 * _SURVIVORS_PER_PICTURE
        )
        scan, found, count = lenient(detector), [], 0
        for _ in range(_MOST_PASSES):
            for box_examples in self.scan.lighting.vary(data, self.rng).each(work, self.rng):
                found.append(box_examples)
                count += len(box_examples.rows)
                if count >= self.count:
                    return found
        return found
