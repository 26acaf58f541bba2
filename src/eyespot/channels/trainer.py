"""Training all stages in turn, in a way that can go on when more pictures come."""

import logging
import math
from dataclasses import replace

import numpy as np

from eyespot.channels.budget import Budget
from eyespot.channels.clutter import Clutter
from eyespot.channels.lessons import BAD, GOOD, Lessons, in_picture, near_objects
from eyespot.channels.namer import NamerTrainer
from eyespot.channels.poses import Poses
from eyespot.channels.scan_trainer import ScanTrainer, lenient
from eyespot.channels.second_look import OUTPUTS, Grid, SecondLook
from eyespot.channels.shapes import choose_suppression
from eyespot.channels.verifier_trainer import VerifierTrainer
from eyespot.learn.calibration import Calibration
from eyespot.learn.network import Network
from eyespot.learn.perceptron import Perceptron
from eyespot.learn.trees import fit_trees_among
from eyespot.scanning.refine import Refiner
from eyespot.scanning.training_set import Picture, TrainingSet
from eyespot.scanning.window_detector import WindowDetector

_USUAL = Calibration(0.7, 3.5)
_LESSONS_PER_POSE = 4
_GRID_OVER_WINDOW, _SPAN = 1.7, 1.4
_RATE, _TEAMS = 0.25, 2
_NAMING_SIZE = 12

log = logging.getLogger("eyespot")


class Trainer:
    """`fit` keeps its examples, so a second call with more pictures has less to do."""

    def __init__(
        self,
        data: TrainingSet,
        scan: ScanTrainer,
        poses: Poses,
        rng: np.random.Generator,
        *,
        verify: bool,
    ) -> None:
        self.scan, self.poses, self.rng = scan, poses, rng
        self.budget: Budget = scan.budget
        self.suppression = choose_suppression(data)
        self.within_classes = choose_suppression(data, across_classes=False)
        aspect = math.prod(w.width / w.height for w in scan.windows) ** (1 / len(scan.windows))
        self.grid = Grid.fitting(aspect, _GRID_OVER_WINDOW * poses.size, _SPAN)
        # Rare classes are shown more often than their share, but not as often as common ones.
        shares = np.sqrt(np.bincount(data.objects.class_id))
        self.copies = self.budget.poses / shares.sum() / shares
        self.verifier = VerifierTrainer(scan, poses, aspect, rng.spawn(1)[0]) if verify else None
        self.namer = None
        if len(data.class_names) > 1:
            finer = replace(poses, size=_NAMING_SIZE, jitter=replace(poses.jitter, aspect=0.1))
            self.namer = NamerTrainer(data, scan.features, finer, aspect, self.budget.naming_poses)
        self.seen: set[Picture] = set()
        self.lessons: list[Lessons] = []
        self.clutter: Clutter | None = None
        self.perceptron: Perceptron | None = None
        self.network: Network | None = None

    def fit(self, data: TrainingSet, earlier: WindowDetector | None) -> WindowDetector:
        fresh = data.where(lambda picture: picture not in self.seen and len(picture.objects))
        self.seen.update(fresh)
        self.clutter = self.clutter or self.scan.start(data, self.rng)
        self._add_objects(fresh, self.clutter)
        detector = self.scan.fit(data, earlier, self.rng)
        log.info("Learning to fit and rank the boxes.")
        look = self._fit_second_look(data, detector, self.clutter)
        detector = replace(detector, refiners=(look,), suppression=self.suppression)
        later: list[Refiner] = []
        plain = replace(self.suppression, vote=1.0)
        if self.verifier:
            log.info("Training the verifier.")
            later += [self.suppression, self.verifier.fit(data, detector)]
        if self.namer:
            log.info("Learning to tell the classes apart.")
            clutter = replace(self.clutter, covered=0.5, depth=0.35)
            namer = self.namer.fit(fresh, clutter, self.budget.naming_steps, _USUAL, self.rng)
            later += [plain if later else self.suppression, namer]
            plain = replace(self.within_classes, vote=1.0)
        last = plain if later else self.suppression
        return replace(detector, refiners=(look, *later), suppression=last, calibration=_USUAL)

    def _add_objects(self, data: TrainingSet, clutter: Clutter) -> None:
        def work(picture: Picture, rng: np.random.Generator) -> list:
            copies, found = self.copies[picture.objects.class_id], []
            for posed in self.poses.cut(picture, self.scan.features, copies, rng):
                lessons = near_objects(posed, self.grid, _LESSONS_PER_POSE, 1.3, rng)
                lessons.clutter(self.grid, clutter, rng)
                found.append((lessons, self.scan.describe(posed, clutter, rng)))
            return found

        for found in data.each(work, self.rng):
            for lessons, windows in found:
                self.lessons.append(lessons)
                for pool, batch in zip(self.scan.positives, windows, strict=True):
                    pool.append(batch)

    def _fit_second_look(
        self, data: TrainingSet, detector: WindowDetector, clutter: Clutter
    ) -> SecondLook:
        """The network's own moves make new mistakes, so it learns from those in a second pass."""
        budget = self.budget
        for _ in range(1 if self.network else 2):
            self.lessons += self._candidates(data, lenient(detector), clutter)
            lessons = Lessons.join(self.lessons)
            self.lessons = [lessons]
            self.perceptron = self.perceptron or Perceptron(
                lessons.rows, budget.hidden, OUTPUTS, self.rng
            )
            network = self.network = self.perceptron.learn(
                lessons.rows, lessons.gradient(), budget.steps, self.rng
            )
        good, bad = np.flatnonzero(lessons.overlap > GOOD), np.flatnonzero(lessons.overlap < BAD)
        shape = {"depth": budget.depth, "sample": budget.sample, "teams": _TEAMS}
        trees = fit_trees_among(
            lessons.rows, good, bad, budget.trees, rng=self.rng, rate=_RATE, **shape
        )
        return SecondLook(self.grid, network, trees)

    def _candidates(
        self, data: TrainingSet, detector: WindowDetector, clutter: Clutter
    ) -> list[Lessons]:
        def work(picture: Picture, rng: np.random.Generator) -> Lessons:
            lessons = in_picture(detector, picture, self.grid, self.network, count, rng)
            lessons.clutter(self.grid, clutter, rng)
            return lessons

        data = data.where(lambda p: p.background or len(p.objects)).shuffled(self.rng)
        count = min(max(self.budget.lessons // len(data), 6), 300)
        data = replace(data, pictures=data.pictures[: self.budget.lessons // 6])
        return list(self.scan.lighting.vary(data, self.rng).each(work, self.rng))
