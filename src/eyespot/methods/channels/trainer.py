"""Training all stages in turn, in a way that can go on when more pictures come."""

import logging
import math
from dataclasses import replace

import numpy as np

from eyespot.learn.calibration import Calibration
from eyespot.learn.network import Network
from eyespot.learn.trees import fit_trees_among
from eyespot.methods.channels.background_paste import BackgroundPaste
from eyespot.methods.channels.box_examples import BAD, GOOD, BoxExamples, in_picture, near_objects
from eyespot.methods.channels.box_refiner import OUTPUTS, BoxRefiner
from eyespot.methods.channels.class_head_trainer import ClassHeadTrainer
from eyespot.methods.channels.perceptron import Perceptron
from eyespot.methods.channels.scan_trainer import ScanTrainer, lenient
from eyespot.methods.channels.schedule import Schedule
from eyespot.methods.channels.verifier_trainer import VerifierTrainer
from eyespot.scanning.box_grid import BoxGrid
from eyespot.scanning.refine import Refiner
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.object_augmenter import ObjectAugmenter
from eyespot.training.training_set import TrainingImage, TrainingSet
from eyespot.training.windows import choose_suppression

# Chosen by two-fold cross-validation on the user tasks' training splits.
_USUAL_CALIBRATION = Calibration(0.7, 3.5)
"""It stands until held-back pictures give a better one."""
_EXAMPLES_PER_COPY = 4
_GRID_OVER_WINDOW = 1.7
"""How much finer the box refiner's grid is than the scan's window."""
_SPAN = 1.4
"""The grid's sides over the box's."""
_LEARNING_RATE = 0.25
_TEAMS = 2
_CLASS_HEAD_SIZE = 12
"""An object's size as the class head sees it, in cells."""

log = logging.getLogger("eyespot")


class ChannelsTrainer:
    """`fit` keeps its examples, so a second call with more pictures has less to do."""

    def __init__(
        self,
        data: TrainingSet,
        scan: ScanTrainer,
        augmenter: ObjectAugmenter,
        rng: np.random.Generator,
        *,
        verify: bool,
    ) -> None:
        self.scan, self.augmenter, self.rng = scan, augmenter, rng
        self.schedule: Schedule = scan.schedule
        self.suppression = choose_suppression(data)
        self.within_classes = choose_suppression(data, across_classes=False)
        aspect = math.prod(w.width / w.height for w in scan.windows) ** (1 / len(scan.windows))
        self.grid = BoxGrid.fitting(aspect, _GRID_OVER_WINDOW * augmenter.size, _SPAN)
        # Rare classes are shown more often than their share, but not as often as common ones.
        shares = np.sqrt(np.bincount(data.objects.class_id))
        self.copies = self.schedule.copies / shares.sum() / shares
        self.verifier = (
            VerifierTrainer(scan, augmenter, aspect, rng.spawn(1)[0]) if verify else None
        )
        self.class_head = None
        if len(data.class_names) > 1:
            finer = replace(
                augmenter,
                size=_CLASS_HEAD_SIZE,
                augmentation=replace(augmenter.augmentation, aspect=0.1),
            )
            self.class_head = ClassHeadTrainer(
                data, scan.features, finer, aspect, self.schedule.class_copies
            )
        self.seen: set[TrainingImage] = set()
        self.box_examples: list[BoxExamples] = []
        self.paste: BackgroundPaste | None = None
        self.perceptron: Perceptron | None = None
        self.network: Network | None = None

    def fit(self, data: TrainingSet, earlier: WindowDetector | None) -> WindowDetector:
        fresh = data.where(lambda picture: picture not in self.seen and len(picture.objects))
        self.seen.update(fresh)
        self.paste = self.paste or self.scan.start(data, self.rng)
        self._add_objects(fresh, self.paste)
        detector = self.scan.fit(data, earlier, self.rng)
        log.info("Learning to fit and rank the boxes.")
        refiner = self._fit_refiner(data, detector, self.paste)
        detector = replace(detector, refiners=(refiner,), suppression=self.suppression)
        later: list[Refiner] = []
        plain = replace(self.suppression, vote=1.0)
        if self.verifier:
            log.info("Training the verifier.")
            later += [self.suppression, self.verifier.fit(data, detector)]
        if self.class_head:
            log.info("Learning to tell the classes apart.")
            paste = replace(self.paste, covered=0.5, depth=0.35)
            class_head = self.class_head.fit(
                fresh, paste, self.schedule.class_steps, _USUAL_CALIBRATION, self.rng
            )
            later += [plain if later else self.suppression, class_head]
            plain = replace(self.within_classes, vote=1.0)
        last = plain if later else self.suppression
        return replace(
            detector, refiners=(refiner, *later), suppression=last, calibration=_USUAL_CALIBRATION
        )

    def _add_objects(self, data: TrainingSet, paste: BackgroundPaste) -> None:
        def work(picture: TrainingImage, rng: np.random.Generator) -> list:
            copies, found = self.copies[picture.objects.class_id], []
            for augmented in self.augmenter.cut(picture, self.scan.features, copies, rng):
                box_examples = near_objects(augmented, self.grid, _EXAMPLES_PER_COPY, 1.3, rng)
                box_examples.paste(self.grid, paste, rng)
                found.append((box_examples, self.scan.describe(augmented, paste, rng)))
            return found

        for found in data.each(work, self.rng):
            for box_examples, windows in found:
                self.box_examples.append(box_examples)
                for pool, batch in zip(self.scan.positives, windows, strict=True):
                    pool.append(batch)

    def _fit_refiner(
        self, data: TrainingSet, detector: WindowDetector, paste: BackgroundPaste
    ) -> BoxRefiner:
        """The network's own moves make new mistakes, so it learns from those in a second pass."""
        schedule = self.schedule
        for _ in range(1 if self.network else 2):
            self.box_examples += self._candidates(data, lenient(detector), paste)
            box_examples = BoxExamples.join(self.box_examples)
            self.box_examples = [box_examples]
            self.perceptron = self.perceptron or Perceptron(
                box_examples.rows, schedule.hidden, OUTPUTS, self.rng
            )
            network = self.network = self.perceptron.learn(
                box_examples.rows, box_examples.gradient(), schedule.steps, self.rng
            )
        good, bad = (
            np.flatnonzero(box_examples.overlap > GOOD),
            np.flatnonzero(box_examples.overlap < BAD),
        )
        shape = {"depth": schedule.depth, "sample": schedule.sample, "teams": _TEAMS}
        trees = fit_trees_among(
            box_examples.rows, good, bad, schedule.trees, rng=self.rng, rate=_LEARNING_RATE, **shape
        )
        return BoxRefiner(self.grid, network, trees)

    def _candidates(
        self, data: TrainingSet, detector: WindowDetector, paste: BackgroundPaste
    ) -> list[BoxExamples]:
        def work(picture: TrainingImage, rng: np.random.Generator) -> BoxExamples:
            box_examples = in_picture(detector, picture, self.grid, self.network, count, rng)
            box_examples.paste(self.grid, paste, rng)
            return box_examples

        data = data.where(lambda p: p.background or len(p.objects)).shuffled(self.rng)
        count = min(max(self.schedule.box_examples // len(data), 6), 300)
        data = replace(data, pictures=data.pictures[: self.schedule.box_examples // 6])
        return list(self.scan.lighting.vary(data, self.rng).each(work, self.rng))
