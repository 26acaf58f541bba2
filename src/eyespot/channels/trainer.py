"""Training the scan and the second look, in a way that can go on when more pictures come."""

import logging
import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.channels.lessons import BAD, GOOD, Lessons, in_picture, near_objects
from eyespot.channels.poses import Posed, Poses
from eyespot.channels.second_look import CLASSES, Grid, SecondLook
from eyespot.channels.shapes import choose_suppression, suits
from eyespot.detector import Search
from eyespot.features.channels import Channels
from eyespot.learn.calibration import Calibration
from eyespot.learn.network import Network
from eyespot.learn.perceptron import Perceptron
from eyespot.learn.trees import UNIT, Trees, fit_trees
from eyespot.ops.boxes import around, centres
from eyespot.scanning.mining import bootstrap, random_negatives
from eyespot.scanning.scorer import ANY_CLASS, Window
from eyespot.scanning.sizes import SizeRange
from eyespot.scanning.training_set import Picture, TrainingSet
from eyespot.scanning.tree_scorer import TreeScorer, sloping_floors
from eyespot.scanning.window_detector import WindowDetector

LEVELS_PER_OCTAVE = 5
_USUAL = Calibration(0.7, 3.5)
_WINDOWS_PER_POSE, _LESSONS_PER_POSE = 3, 4

log = logging.getLogger("eyespot")


@dataclass(frozen=True)
class Budget:
    """How much of everything to learn from, and how large a model to make."""

    poses: int
    negatives: int
    scan_trees: tuple[int, ...]
    scan_depth: int
    lessons: int
    hidden: int
    steps: int
    trees: int
    depth: int
    sample: int
    verifier_steps: int

    @classmethod
    def for_objects(cls, count: int, classes: int, effort: float) -> "Budget":
        """More objects bear a larger model, up to a limit that bounds time and memory."""
        scale = min(max(count / 120, 1), 30) * effort

        def grown(base: float, power: float, multiple: int = 4) -> int:
            return max(round(base * scale**power / multiple), 1) * multiple

        return cls(
            poses=grown(1400, 0.7),
            negatives=grown(2500, 0.5),
            scan_trees=(16, 32, grown(64, 0.2), grown(128, 0.2)),
            scan_depth=2 if scale < 4 else 3,
            lessons=grown(3000, 0.6),
            hidden=grown(32 if classes < 4 else 48, 0.2, 16),
            steps=grown(250 if classes == 1 else 400, 0.6),
            trees=grown(384, 0.3),
            depth=2 if scale < 3 else 3 if scale < 10 else 4,
            sample=grown(1024, 0.3),
            verifier_steps=grown(400, 0.7),
        )


def lenient(detector: WindowDetector) -> WindowDetector:
    """On pictures that the scan has learned, only lower floors let enough mistakes through."""
    scorers = cast(tuple[TreeScorer, ...], detector.scorers)
    lowered = (replace(each, floors=each.floors - np.int16(1.5 * UNIT)) for each in scorers)
    return replace(detector, scorers=tuple(lowered))


class Trainer:
    """`fit` keeps its examples, so a second call with more pictures has less to do."""

    def __init__(
        self,
        data: TrainingSet,
        features: Channels,
        windows: list[Window],
        poses: Poses,
        budget: Budget,
        sizes: Search,
        rng: np.random.Generator,
    ) -> None:
        self.features, self.windows, self.poses = features, windows, poses
        self.budget, self.rng = budget, rng
        self.sizes = tuple(self._sizes(data, n).within(sizes) for n in range(len(windows)))
        self.suppression = choose_suppression(data)
        self.lighting = replace(poses.jitter, mirror=poses.jitter.mirror and not poses.one_handed)
        aspect = math.prod(window.width / window.height for window in windows) ** (1 / len(windows))
        side, stretch = 1.7 * poses.size, min(max(aspect, 0.1), 10) ** 0.35
        self.grid = Grid(round(side / stretch), round(side * stretch), 1.4)
        self.copies = budget.poses / len(data.objects)
        self.seen: set[Picture] = set()
        self.positives: list[list[np.ndarray]] = [[] for _ in windows]
        self.negatives: list[np.ndarray] = []
        self.lessons: list[Lessons] = []
        self.perceptron: Perceptron | None = None

    def _sizes(self, data: TrainingSet, window: int) -> SizeRange:
        """A window looks for all sizes of every class that has an object of its shape."""
        own = data.objects.class_id[suits(self.windows, data.objects.xyxy)[window]]
        return data.size_range(np.unique(own) if len(own) else None)

    def fit(self, data: TrainingSet, earlier: WindowDetector | None) -> WindowDetector:
        fresh = data.where(lambda picture: picture not in self.seen)
        self.seen.update(fresh)
        self._add_objects(fresh)
        detector = self._fit_scan(data, earlier)
        log.info("Learning to fit and rank the boxes.")
        if earlier is None:
            self._add_candidates(data, detector, None)
            network = self._fit_network(len(data.class_names))
        else:
            network = cast(SecondLook, earlier.refiners[0]).network
        self._add_candidates(data, detector, network)
        network, trees = self._fit_network(len(data.class_names)), self._fit_ranking()
        look = SecondLook(self.grid, network, trees)
        return replace(detector, refiners=(look,), suppression=self.suppression, calibration=_USUAL)

    def _add_objects(self, data: TrainingSet) -> None:
        def work(picture: Picture, rng: np.random.Generator) -> list:
            return [
                (
                    self._windows(posed, rng),
                    near_objects(posed, picture, self.grid, _LESSONS_PER_POSE, rng),
                )
                for posed in self.poses.cut(picture, self.features, self.copies, rng)
            ]

        for found in data.each(work, self.rng):
            for windows, lessons in found:
                self.lessons.append(lessons)
                for pool, batch in zip(self.positives, windows, strict=True):
                    pool.append(batch)

    def _windows(self, posed: Posed, rng: np.random.Generator) -> list[np.ndarray]:
        """Each window's positives: off by up to half a cell and half a level, as in a scan."""
        boxes, found = np.repeat(posed.boxes, _WINDOWS_PER_POSE, 0), []
        for window, own in zip(self.windows, suits(self.windows, boxes), strict=True):
            off = rng.uniform(-0.5, 0.5, (own.sum(), 3))
            steps = window.steps(boxes[own]) * 2 ** (off[:, 2:] / LEVELS_PER_OCTAVE)
            middles = centres(boxes[own]) + off[:, :2] * steps
            regions = around(middles, steps * (window.columns, window.rows))
            found.append(posed.source.windows(regions, window.rows, window.columns))
        return found

    def _fit_scan(self, data: TrainingSet, earlier: WindowDetector | None) -> WindowDetector:
        budget, rng = self.budget, self.rng
        positives = [np.concatenate(pool) for pool in self.positives]
        counts = budget.scan_trees[-2:] if earlier else budget.scan_trees

        def scorer(
            n: int, negatives: np.ndarray, count: int, rng: np.random.Generator
        ) -> TreeScorer:
            own = positives[n] if len(positives[n]) else negatives[:1]
            trees = fit_trees(
                own,
                negatives,
                count,
                rng=rng,
                depth=budget.scan_depth,
                rate=0.4,
                sample=budget.sample,
            )
            floors = sloping_floors(trees, start=-1.5, end=-3)
            return TreeScorer(
                window=self.windows[n],
                trees=trees,
                floors=floors,
                class_id=ANY_CLASS,
                channels=self.features.channels,
                interleaved=True,
            )

        def refit(number: int, negatives: list[np.ndarray]) -> WindowDetector:
            if earlier and not number:
                return earlier
            tasks = [(n, pool, counts[number], rng.spawn(1)[0]) for n, pool in enumerate(negatives)]
            return WindowDetector(
                method="channels",
                class_names=data.class_names,
                features=self.features,
                scorers=tuple(parallel_map(lambda task: scorer(*task), tasks)),
                sizes=self.sizes,
                levels_per_octave=LEVELS_PER_OCTAVE,
            )

        if not earlier:
            varied = self.lighting.vary(data, rng)
            self.negatives = [
                random_negatives(varied, self.features, window, budget.negatives, rng=rng)
                for window in self.windows
            ]
        detector, self.negatives = bootstrap(
            data,
            self.negatives,
            refit,
            rounds=len(counts) - 1,
            count=budget.negatives,
            keep=5 * budget.negatives,
            rng=rng,
            vary=self.lighting,
        )
        return detector

    def _add_candidates(
        self, data: TrainingSet, detector: WindowDetector, network: Network | None
    ) -> None:
        data, scan = data.where(lambda picture: picture.background), lenient(detector)
        count = min(max(self.budget.lessons // len(data), 6), 300)
        chosen = data.shuffled(self.rng)
        chosen = replace(chosen, pictures=chosen.pictures[: self.budget.lessons // 4])

        def work(picture: Picture, rng: np.random.Generator) -> Lessons:
            return in_picture(scan, picture, self.grid, network, count, rng)

        self.lessons += self.lighting.vary(chosen, self.rng).each(work, self.rng)
        self.lessons = [Lessons.join(self.lessons)]

    def _fit_network(self, classes: int) -> Network:
        (lessons,) = self.lessons
        sample = lessons.rows[:: max(len(lessons.rows) // 1000, 1)]
        if self.perceptron is None:
            self.perceptron = Perceptron(
                sample, self.budget.hidden, CLASSES.start + classes, self.rng
            )
        self.perceptron.learn(lessons.rows, lessons.gradient(), self.budget.steps, self.rng)
        return self.perceptron.network(sample)

    def _fit_ranking(self) -> Trees:
        (lessons,), budget = self.lessons, self.budget
        good, bad = lessons.rows[lessons.overlap > GOOD], lessons.rows[lessons.overlap < BAD]

        def fit(rng: np.random.Generator) -> Trees:
            return fit_trees(
                good,
                bad,
                budget.trees,
                rng=rng,
                depth=budget.depth,
                rate=0.25,
                sample=budget.sample,
            )

        return fit(self.rng)
