"""Training the verifier on posed objects and on all that the cascade before it lets through."""

import logging
from dataclasses import replace

import numpy as np

from eyespot.channels.lessons import Lessons, judged, near_objects, nudged
from eyespot.channels.second_look import CLASSES
from eyespot.channels.trainer import Trainer, lenient
from eyespot.channels.verifier import Crop, Verifier
from eyespot.learn.convolutional import Convolutional
from eyespot.scanning.training_set import Picture, TrainingSet
from eyespot.scanning.window_detector import WindowDetector

_LAYERS = ((4, 2, 16), (3, 2, 32), (3, 1, 32), (3, 2, 48))
_SIDE, _SPAN = 48, 1.35
_MOST_BYTES = 250_000_000
_LESSONS_PER_POSE = 2
_OBJECT_CELLS = 5.5, 12

log = logging.getLogger("eyespot")


class VerifierTrainer:
    """Wraps a `Trainer`, and like it goes on where it stopped."""

    def __init__(self, trainer: Trainer, data: TrainingSet) -> None:
        self.trainer, self.rng = trainer, trainer.rng.spawn(1)[0]
        stretch = min(max(trainer.grid.columns / trainer.grid.rows, 0.4), 2.5) ** 0.5
        height, width = (4 * round(_SIDE * share / 4) for share in (1 / stretch, stretch))
        self.crop = Crop(height, width, 3 if trainer.features.colour else 1, _SPAN)
        self.network = Convolutional(self.crop.shape, _LAYERS, 64, CLASSES.start, data.seed)
        self.count = min(4 * trainer.budget.poses, _MOST_BYTES // int(np.prod(self.crop.shape)))
        self.steps = trainer.budget.verifier_steps

    def fit(self, data: TrainingSet, earlier: WindowDetector | None) -> WindowDetector:
        detector = self.trainer.fit(data, earlier)
        log.info("Training the verifier.")
        lessons = Lessons.join([*self._objects(data), *self._survivors(data, detector)])
        self.network.learn(lessons.rows, lessons.gradient(), self.steps, self.rng)
        network = self.network.network(lessons.rows[:: max(len(lessons.rows) // 500, 1)])
        refiners = *detector.refiners, detector.suppression, Verifier(self.crop, network)
        return replace(
            detector, refiners=refiners, suppression=replace(detector.suppression, vote=1.0)
        )

    def _objects(self, data: TrainingSet) -> list[Lessons]:
        def work(picture: Picture, rng: np.random.Generator) -> list[Lessons]:
            found = []
            # Objects come both coarser and finer than the crop, as they do in pictures.
            for size in rng.uniform(*_OBJECT_CELLS, batches):
                poses = replace(self.trainer.poses, size=size)
                for posed in poses.cut(picture, self.trainer.features, copies / batches, rng):
                    found.append(
                        near_objects(posed, picture, self.crop, _LESSONS_PER_POSE, rng, 0.8)
                    )
            return found

        copies = self.count / _LESSONS_PER_POSE / len(data.objects)
        batches = min(max(int(copies / 3), 1), 4)
        return [lessons for found in data.each(work, self.rng) for lessons in found]

    def _survivors(self, data: TrainingSet, detector: WindowDetector) -> list[Lessons]:
        def work(picture: Picture, rng: np.random.Generator) -> Lessons:
            pyramid = scan.pyramid(picture.planes(scan.features))
            found = scan.candidates(pyramid, picture.limits(scan.sizes))
            if len(found):
                found = scan.suppression.refine(pyramid, look.refine(pyramid, found))
            boxes = nudged(found.xyxy[: each + len(picture.objects)], 0.2, rng)
            return judged(pyramid.source, picture, self.crop, boxes, rng)

        data = data.where(lambda picture: picture.background).shuffled(self.rng)
        each, scan, found = 20, lenient(detector), list[Lessons]()
        look = replace(detector.refiners[0], doubtful=3 * each)  # type: ignore[type-var]
        for _ in range(8):
            for lessons in self.trainer.lighting.vary(data, self.rng).each(work, self.rng):
                found.append(lessons)
                if len(found) * each >= self.count:
                    return found
        return found
