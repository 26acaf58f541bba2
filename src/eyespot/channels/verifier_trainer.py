"""Training the verifier on posed objects and on all that the cascade before it lets through."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from eyespot.channels.lessons import Lessons, judged, near_objects, nudged
from eyespot.channels.poses import Poses
from eyespot.channels.scan_trainer import ScanTrainer, lenient
from eyespot.channels.second_look import OUTPUTS, SecondLook
from eyespot.channels.verifier import Crop, Verifier
from eyespot.learn.convolutional import Convolutional
from eyespot.scanning.training_set import Picture, TrainingSet
from eyespot.scanning.window_detector import WindowDetector

_LAYERS = ((4, 2, 16), (3, 2, 32), (3, 1, 32), (3, 2, 48))
_SIDE, _SPAN, _HIDDEN = 48, 1.35, 64
_MOST_BYTES = 200_000_000
_LESSONS_PER_POSE, _SURVIVORS_PER_PICTURE, _MOST_PASSES = 2, 20, 8
_FEWEST_CELLS, _MOST_CELLS = 5.5, 12


class VerifierTrainer:
    """A second `fit` goes on from the first one's weights, with new examples."""

    def __init__(
        self, scan: ScanTrainer, poses: Poses, aspect: float, rng: np.random.Generator
    ) -> None:
        self.scan, self.poses, self.rng = scan, poses, rng
        stretch = min(max(aspect, 0.3), 3) ** 0.35
        height, width = (4 * round(_SIDE * share / 4) for share in (1 / stretch, stretch))
        self.crop = Crop(height, width, 3 if scan.features.colour else 1, _SPAN)
        self.network = Convolutional(
            self.crop.shape, _LAYERS, _HIDDEN, OUTPUTS, int(rng.integers(2**31))
        )
        self.count = min(4 * scan.budget.poses, _MOST_BYTES // math.prod(self.crop.shape))

    def fit(self, data: TrainingSet, detector: WindowDetector) -> Verifier:
        lessons = Lessons.join(self._objects(data) + self._survivors(data, detector))
        steps = self.scan.budget.verifier_steps
        return Verifier(
            self.crop, self.network.learn(lessons.rows, lessons.gradient(), steps, self.rng)
        )

    def _objects(self, data: TrainingSet) -> list[Lessons]:
        def work(picture: Picture, rng: np.random.Generator) -> list[Lessons]:
            # Objects come both coarser and finer than the crop, as they do in pictures.
            sized = (
                replace(self.poses, size=size)
                for size in rng.uniform(_FEWEST_CELLS, _MOST_CELLS, batches)
            )
            return [
                near_objects(posed, self.crop, _LESSONS_PER_POSE, 0.8, rng)
                for poses in sized
                for posed in poses.cut(picture, self.scan.features, copies / batches, rng)
            ]

        copies = self.count / _LESSONS_PER_POSE / len(data.objects)
        batches = min(max(int(copies / 3), 1), 4)
        return [lessons for found in data.each(work, self.rng) for lessons in found]

    def _survivors(self, data: TrainingSet, detector: WindowDetector) -> list[Lessons]:
        def work(picture: Picture, rng: np.random.Generator) -> Lessons:
            pyramid = scan.pyramid(picture.planes(scan.features))
            found = scan.candidates(pyramid, picture.limits(scan.sizes))
            if len(found):
                found = scan.suppression.refine(pyramid, look.refine(pyramid, found))
            boxes = nudged(found.xyxy[: _SURVIVORS_PER_PICTURE + len(picture.objects)], 0.2, rng)
            return judged(pyramid.source, picture, self.crop, boxes, rng)

        data = data.where(lambda picture: picture.background).shuffled(self.rng)
        look = replace(cast(SecondLook, detector.refiners[0]), doubtful=3 * _SURVIVORS_PER_PICTURE)
        scan, found, count = lenient(detector), [], 0
        for _ in range(_MOST_PASSES):
            for lessons in self.scan.lighting.vary(data, self.rng).each(work, self.rng):
                found.append(lessons)
                count += len(lessons.rows)
                if count >= self.count:
                    return found
        return found
