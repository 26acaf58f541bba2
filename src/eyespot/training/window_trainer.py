"""Training scorers of float vectors: one per class, each refitted on its own false alarms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from eyespot._fields import Range
from eyespot._native.threads import parallel_map
from eyespot.features.base import Features
from eyespot.features.channels import Channels
from eyespot.learn.svm import fit_svm
from eyespot.ops.boxes import around, centres, sides
from eyespot.scanning.linear_scorer import LinearScorer
from eyespot.scanning.refine import Refiner, Suppression
from eyespot.scanning.scorer import Scorer, Window
from eyespot.scanning.sizes import SizeRange
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.augment import Augmentation, augmented_windows
from eyespot.training.box_regression import UPRIGHT, fit_boxes
from eyespot.training.holdout import train_calibrated
from eyespot.training.mining import are_negative, bootstrap, random_negatives
from eyespot.training.settings import SizeSettings, WindowCount
from eyespot.training.symmetry import find_symmetry
from eyespot.training.training_set import TrainingImage, TrainingSet
from eyespot.training.windows import choose_suppression, class_shapes

Learn = Callable[[int, np.ndarray, np.ndarray, bool], Scorer]
"""A class's scorer, from its number, positives and negatives; the flag marks a last round."""

_MOST_VALUES = 100_000_000
"""In all the negatives that are kept."""
_SHIFT_PIXELS = 2.4
"""How far a positive may lie off centre. Tuned on held-out training pictures of INRIA."""
_MINED_LEVELS = 5
"""Per octave. Nearer levels repeat each other's false alarms."""
_UPSCALE_PENALTY = 1.5
"""In margins of the SVM; see `LinearScorer`. Tuned on held-out training pictures of INRIA."""
USUAL_COST = 0.01
"""Dalal and Triggs's C."""


@dataclass(frozen=True)
class WindowSettings(SizeSettings):
    """How much to learn from. The counts are per class.

    Attributes:
        examples: windows cut from the objects, with jitter.
        hard_negatives: added in each round, after a first one on as many random windows.
        rounds: of mining.
        mirror: whether a mirrored object is still one of its class; None leaves it to the data.
        fit_boxes: False leaves each box in the shape of its window.
    """

    examples: WindowCount = 3000
    hard_negatives: WindowCount = 4000
    rounds: Annotated[int, Range(0)] = 3
    mirror: bool | None = None
    fit_boxes: bool = True


def _suppression(data: TrainingSet) -> Suppression:
    """Classes compete for a place only if their objects keep apart, unlike horses and riders."""
    across, within = (choose_suppression(data, across_classes=each) for each in (True, False))
    return across if replace(across, across_classes=False) == within else within


@dataclass
class WindowTrainer:
    """`build` makes a detector from `features`, `class_names`, `scorers` and further fields.

    `vectors` turns pieces of the map into what the scorers `describe`. `ranges` are each class's
    default sizes, if not the data's.
    """

    data: TrainingSet
    features: Features
    windows: Sequence[Window]
    plan: WindowSettings
    learn: Learn
    build: Callable[..., WindowDetector]
    vectors: Callable[[np.ndarray], np.ndarray] = np.asarray
    ranges: Sequence[SizeRange] | None = None

    def __post_init__(self) -> None:
        self.rng, self.classes = np.random.default_rng(self.data.seed), range(len(self.windows))
        self.negatives: list[np.ndarray] = []
        self.mirrored = np.full(len(self.windows), self.plan.mirror)
        if self.plan.mirror is None:
            one_handed = find_symmetry(self.data, Channels(), self.rng).one_handed
            self.mirrored = ~np.isin(self.classes, one_handed)
        self.suppression = replace(_suppression(self.data), vote=0.5, sharpness=2.0)
        self.sizes, self.usual_scales = [], []
        given = self.plan.sizes
        for n, shape in enumerate(class_shapes(self.data)):
            sizes = self.ranges[n] if self.ranges else self.data.size_range(n)
            native = self.windows[n].size * self.features.cell
            least = min(shape.small, native)
            self.usual_scales.append(native / min(least, given.min_size or least))
            floor = max(sizes.floor, least / 2)
            self.sizes.append(replace(sizes, floor=floor).within(given))

    def train(self) -> WindowDetector:
        return train_calibrated(self.data, self.fit)

    def fit(self, data: TrainingSet, earlier: WindowDetector | None) -> WindowDetector:
        """One fit for `train_calibrated`. The negatives of an earlier one are kept."""
        plan, rng = self.plan, self.rng
        positives = [self._positives(data, n) for n in self.classes]
        pieces = [self._pieces(data, n) for n in self.classes]
        rounds = plan.rounds if earlier is None else min(plan.rounds, 1)
        for n in () if self.negatives else self.classes:
            window = self.windows[n]
            found = random_negatives(
                data, self.features, window, plan.hard_negatives, rng=rng, class_id=n
            )
            self.negatives.append(self.vectors(found))

        def refit(number: int, negatives: list[np.ndarray]) -> WindowDetector:
            if earlier and number < rounds:
                return self._miner(earlier)

            def scorer(n: int) -> Scorer:
                own = np.concatenate([negatives[n], *pieces[n]]) if pieces[n] else negatives[n]
                found = self.learn(n, positives[n], own, number == rounds)
                return replace(found, class_id=n)

            built = self.build(
                features=self.features,
                class_names=data.class_names,
                scorers=tuple(parallel_map(scorer, self.classes)),
                sizes=tuple(self.sizes),
                suppression=self.suppression,
            )
            return built if number == rounds else self._miner(built)

        keep = min(3 * plan.hard_negatives, _MOST_VALUES // sum(each[0].size for each in positives))
        count = min(plan.hard_negatives, keep // 2 + 1)
        detector, self.negatives = bootstrap(
            data, self.negatives, refit, rounds=rounds, count=count, keep=keep, rng=rng
        )
        refiners: tuple[Refiner, ...] = ()
        if plan.fit_boxes:
            fits = (
                fit_boxes(data, self.features, self.windows[n], n, self.mirrored[n], rng)
                for n in self.classes
            )
            refiners = self.suppression, *filter(None, fits)
        return replace(self._penalised(detector, _UPSCALE_PENALTY), refiners=refiners)

    def _penalised(self, detector: WindowDetector, upscale_penalty: float) -> WindowDetector:
        scorers = (
            replace(own, usual_scale=scale, upscale_penalty=upscale_penalty)
            if isinstance(own, LinearScorer)
            else own
            for own, scale in zip(detector.scorers, self.usual_scales, strict=True)
        )
        return replace(detector, scorers=tuple(scorers))

    def _miner(self, detector: WindowDetector) -> WindowDetector:
        """Enlarged levels hold most of the false alarms, and those teach at every size."""
        levels = min(detector.levels_per_octave, _MINED_LEVELS)
        return replace(self._penalised(detector, 0.0), levels_per_octave=levels)

    def _positives(self, data: TrainingSet, n: int) -> np.ndarray:
        window, shift = self.windows[n], min(_SHIFT_PIXELS / self.features.cell, 1)
        windows = augmented_windows(
            data,
            self.features,
            window,
            self.plan.examples,
            rng=self.rng,
            augmentation=Augmentation(
                shift, scale=0.04, degrees=3, light=0, mirror=bool(self.mirrored[n])
            ),
            choose=lambda objects: objects.class_id == n,
            by_height=window.width < UPRIGHT * window.height,
        )
        return self.vectors(windows)

    def _pieces(self, data: TrainingSet, n: int) -> list[np.ndarray]:
        """A piece of an object, such as a person's legs, is a negative even where labels are
        incomplete, and mining never sees those pictures.
        """
        window = self.windows[n]

        def work(picture: TrainingImage, rng: np.random.Generator) -> list[np.ndarray]:
            boxes = picture.objects.xyxy[picture.objects.class_id == n].repeat(2, 0)
            boxes = boxes[rng.random(len(boxes)) * len(data.objects) < self.plan.hard_negatives / 4]
            extents = sides(boxes) * rng.uniform(0.35, 0.54, (len(boxes), 1))
            slack = (sides(boxes) - extents) / 2 * (0.7, 1)
            boxes = around(
                centres(boxes) + slack * np.sin(rng.uniform(-2, 2, slack.shape)), extents
            )
            regions = window.regions(boxes[are_negative(boxes, picture, n)])
            if not len(regions):
                return []
            source = self.features.source(picture.planes(self.features))
            return [self.vectors(source.windows(regions, window.rows, window.columns))]

        unmined = data.where(lambda picture: not picture.background)
        return [batch for found in unmined.each(work, self.rng) for batch in found]


def labelled(positives: np.ndarray, negatives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Flat examples, and 1 for each positive."""
    examples = np.concatenate([positives, negatives])
    return examples.reshape(len(examples), -1), np.repeat([1, 0], [len(positives), len(negatives)])


def fit_filter(
    window: Window, positives: np.ndarray, negatives: np.ndarray, cost: float = USUAL_COST
) -> LinearScorer:
    """A linear SVM. `cost` is Dalal and Triggs's C, which suits their 105 blocks of unit length."""
    examples, labels = labelled(positives, negatives)
    energy = float(np.square(examples[:: len(examples) // 200 + 1]).sum(1).mean())
    svm = fit_svm(examples, labels, cost * 105 / (energy or 1), squared=True, tolerance=0.1)
    weights = svm.weights.reshape(positives.shape[1:])
    return LinearScorer(window=window, weights=weights, bias=svm.bias)
