"""Training the scan: trees for each window, refitted on their own false alarms."""

from dataclasses import replace
from typing import cast

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.detector import SearchOptions
from eyespot.features.channels import Channels
from eyespot.learn.trees import UNIT, fit_trees
from eyespot.methods.channels.background_paste import BackgroundPaste
from eyespot.methods.channels.schedule import Schedule
from eyespot.methods.channels.tree_scorer import TreeScorer, sloping_floors
from eyespot.ops.boxes import around, centres
from eyespot.scanning.scorer import ANY_CLASS, Window
from eyespot.scanning.sizes import SizeRange
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.augment import Augmentation
from eyespot.training.mining import bootstrap, random_negatives
from eyespot.training.object_augmenter import AugmentedObjects
from eyespot.training.training_set import TrainingSet
from eyespot.training.windows import suits

# Chosen by two-fold cross-validation on the user tasks' training splits.
LEVELS_PER_OCTAVE = 5
_WINDOWS_PER_POSE = 3
_RATE = 0.4
"""The shrinkage of each tree."""
_BLANKS = np.array([[14, y + 14, 18, y + 18] for y in range(0, 32 * 64, 32)])
_FLOORS = -1.25, -1.5
"""The soft cascade's rejection thresholds, at the first tree and the last."""


def lenient(detector: WindowDetector) -> WindowDetector:
    """On pictures that the scan has learned, only lower floors let enough mistakes through."""
    scorers = cast(tuple[TreeScorer, ...], detector.scorers)
    lowered = (replace(each, floors=each.floors - np.int16(UNIT)) for each in scorers)
    return replace(detector, scorers=tuple(lowered))


def _blank_bands(rng: np.random.Generator) -> np.ndarray:
    """Plain greys and colours, one in each of `_BLANKS`: photos may hold none, but screens do."""
    colours = rng.integers(256, size=(len(_BLANKS), 1, 3), dtype=np.uint8)
    colours[::2] = np.linspace(0, 255, len(colours[::2]))[:, None, None]
    return colours.repeat(32, 0).repeat(32, 1)


def _sizes(data: TrainingSet, suited: np.ndarray) -> SizeRange:
    """A window looks for all sizes of every class that has an object of its shape."""
    return data.size_range(np.unique(data.objects.class_id[suited]) if suited.any() else None)


class ScanTrainer:
    """Keeps its examples, so that a second `fit` needs only one more round."""

    def __init__(
        self,
        data: TrainingSet,
        features: Channels,
        windows: list[Window],
        lighting: Augmentation,
        schedule: Schedule,
        sizes: SearchOptions,
    ) -> None:
        self.features, self.windows, self.lighting, self.schedule = (
            features,
            windows,
            lighting,
            schedule,
        )
        suited = suits(windows, data.objects.xyxy)
        self.sizes = tuple(_sizes(data, own).within(sizes) for own in suited)
        self.positives: list[list[np.ndarray]] = [[] for _ in windows]
        self.negatives: list[np.ndarray] = []
        self.cluttered: list[np.ndarray] = []

    def bound_enlarging(self, smallest: float) -> None:
        """Look for nothing under this size by default."""
        self.sizes = tuple(replace(own, floor=max(own.floor, smallest)) for own in self.sizes)

    def start(self, data: TrainingSet, rng: np.random.Generator) -> BackgroundPaste:
        """Draw the first negatives, which also serve as clutter."""
        varied, count = self.lighting.vary(data, rng), self.schedule.negatives
        self.negatives = [
            random_negatives(varied, self.features, window, count, rng=rng)
            for window in self.windows
        ]
        paste = BackgroundPaste(self.negatives[0])
        blanks = self.features.source(self.features.planes(_blank_bands(rng)))
        # The same pasting on plain background, or any odd colour would count as a sign of objects.
        for window, pool in zip(self.windows, self.negatives, strict=True):
            rows, middle = pool.reshape(len(pool), -1).copy(), np.full((len(pool), 2), 0.5)
            shares = around(middle, (window.width / window.columns, window.height / window.rows))
            replace(paste, surrounded=0.7).add(rows, pool.shape[1:3], shares, rng)
            blank = blanks.windows(_BLANKS, window.rows, window.columns)
            self.cluttered.append(np.concatenate([rows.reshape(pool.shape), blank]))
        return paste

    def describe(
        self, augmented: AugmentedObjects, paste: BackgroundPaste, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """Each window's positives: off by up to half a cell and half a level, as in a scan."""
        boxes, found = np.repeat(augmented.boxes, _WINDOWS_PER_POSE, 0), []
        for window, own in zip(self.windows, suits(self.windows, boxes), strict=True):
            off, grid = rng.uniform(-0.5, 0.5, (own.sum(), 3)), (window.rows, window.columns)
            steps = window.steps(boxes[own]) * 2 ** (off[:, 2:] / LEVELS_PER_OCTAVE)
            regions = around(centres(boxes[own]) + off[:, :2] * steps, steps * grid[::-1])
            found.append(augmented.source.windows(regions, *grid))
            if own.any():
                shares = (boxes[own] - np.tile(regions[:, :2], 2)) / (steps * (2 * grid[::-1]))
                paste.add(found[-1].reshape(len(regions), -1), grid, shares, rng)
        return found

    def fit(
        self, data: TrainingSet, earlier: WindowDetector | None, rng: np.random.Generator
    ) -> WindowDetector:
        schedule = self.schedule
        self.positives = [[np.concatenate(pool)] for pool in self.positives]
        counts = schedule.scan_trees[-2:] if earlier else schedule.scan_trees

        def refit(number: int, negatives: list[np.ndarray]) -> WindowDetector:
            if earlier and not number:
                return replace(earlier, sizes=self.sizes)
            tasks = zip(range(len(negatives)), negatives, rng.spawn(len(negatives)), strict=True)
            return WindowDetector(
                method="channels",
                class_names=data.class_names,
                features=self.features,
                scorers=tuple(
                    parallel_map(lambda task: self._scorer(*task, counts[number]), tasks)
                ),
                sizes=self.sizes,
                levels_per_octave=LEVELS_PER_OCTAVE,
            )

        amounts = {
            "rounds": len(counts) - 1,
            "count": schedule.negatives,
            "keep": 4 * schedule.negatives,
        }
        detector, self.negatives = bootstrap(
            data, self.negatives, refit, rng=rng, vary=self.lighting, **amounts
        )
        return detector

    def _scorer(
        self, n: int, negatives: np.ndarray, rng: np.random.Generator, count: int
    ) -> TreeScorer:
        # If all objects of this shape are held back, the trees learn to find next to nothing.
        positives = self.positives[n][0] if len(self.positives[n][0]) else negatives[:1]
        negatives = np.concatenate([negatives, self.cluttered[n]])
        depth, sample = self.schedule.scan_depth, self.schedule.sample
        trees = fit_trees(
            positives, negatives, count, rng=rng, depth=depth, rate=_RATE, sample=sample
        )
        return TreeScorer(
            window=self.windows[n],
            class_id=ANY_CLASS,
            trees=trees,
            floors=sloping_floors(trees, start=_FLOORS[0], end=_FLOORS[1]),
            channels=self.features.channels,
            interleaved=True,
        )
