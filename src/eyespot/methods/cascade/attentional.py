"""The attentional cascade: each stage learns from what the stages before it got wrong."""

import logging
import math
from dataclasses import replace

import numpy as np

from eyespot.errors import TrainingError
from eyespot.methods.cascade.cascade import Cascade
from eyespot.methods.cascade.checkpoint import CascadeProgress, Checkpoint
from eyespot.methods.cascade.examples import Examples
from eyespot.methods.cascade.haar_search import HaarSearch
from eyespot.methods.cascade.negatives import Backgrounds
from eyespot.methods.cascade.scorer import CascadeScorer, GreyLevels, History
from eyespot.methods.cascade.settings import Settings
from eyespot.methods.cascade.stage_training import Search, train_stage
from eyespot.scanning.scorer import Window
from eyespot.scanning.sizes import SizeRange
from eyespot.training.augment import Augmentation, augmented_windows
from eyespot.training.training_set import TrainingSet

_HELD_SHARE = 5
"""One negative in so many is held back from a stage's fit."""
_RANDOM_STAGES = 2
"""Stages whose negatives are quicker to draw at random than to scan for."""
_FEWEST_NEGATIVES = 40
_LEAST_HIT_RATE = 0.5

log = logging.getLogger("eyespot")


def choose_window(sides: np.ndarray, settings: Settings) -> Window:
    """For objects of these (N, 2) widths and heights: 24x24 or its like, less for small ones."""
    rim = 2 * settings.margin
    if settings.window:
        columns, rows = settings.window
    elif not np.ptp(sides, axis=0).any() and 36 <= sides[0].prod() <= 1600:
        columns, rows = np.rint(sides[0]).clip(6, 96).astype(int).tolist()
        columns, rows = columns + rim, rows + rim
    else:
        size = np.clip(np.quantile(np.sqrt(sides.prod(1)), 0.1), 14, 24)
        stretch = math.sqrt(np.median(sides[:, 0] / sides[:, 1]))
        columns, rows = (min(max(round(size * s), 6), 96) + rim for s in (stretch, 1 / stretch))
    return Window(rows, columns, columns - rim, rows - rim)


def _positives(
    data: TrainingSet, window: Window, class_id: int, count: int, settings: Settings, seed: int
) -> np.ndarray:
    """Moved about as far as a scan's windows can lie from an object."""
    augmentation = Augmentation(shift=0.6, degrees=settings.tilt, light=0.0, mirror=settings.mirror)
    rng = np.random.default_rng((data.seed, class_id, seed))
    windows = augmented_windows(
        data,
        GreyLevels(),
        window,
        count,
        rng=rng,
        augmentation=augmentation,
        choose=lambda o: o.class_id == class_id,
    )
    return windows[np.sort(rng.permutation(len(windows))[:count]), 0]


def _passing(windows: np.ndarray, cascade: Cascade | None) -> np.ndarray:
    """Those that the cascade accepts or, without one, that have the contrast to be tested."""
    kept = []
    for part in np.array_split(windows, -(-windows.size // 4_000_000) or 1):
        examples = Examples(part)
        kept.append(
            part[examples.accepted(cascade) if cascade else examples.gains[: len(part)] > 0]
        )
    return np.concatenate(kept)


def _split(negatives: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Some to fit and some held back, in runs, since neighbours come from one picture."""
    count = min(count, len(negatives))
    chosen = negatives[np.arange(count) * len(negatives) // count]
    held = np.arange(count) // max(count // 100, 1) % _HELD_SHARE == 0
    return chosen[~held], chosen[held]


class Training:
    """One class's cascade. `validation` holds other pictures, where there are enough."""

    def __init__(
        self,
        kind: type[Search],
        data: TrainingSet,
        validation: TrainingSet,
        window: Window,
        sizes: SizeRange,
        class_id: int,
        settings: Settings,
    ) -> None:
        self._kind, self._window, self._class_id, self._settings = kind, window, class_id, settings
        self._seed, self._name = data.seed, data.class_names[class_id]
        everything = replace(data, pictures=data.pictures + validation.pictures)
        self._checkpoint = Checkpoint(everything, kind.__name__, len(data), class_id, settings)
        rng = np.random.default_rng(self._seed)
        self._mined = Backgrounds(data, sizes, rng)
        self._measured = Backgrounds(validation, sizes, rng) or self._mined
        unseen = validation if len(validation) and class_id in validation.objects.class_id else data
        objects = int((data.objects.class_id == class_id).sum())
        count = settings.examples or min(max(3 * objects, 4000), 15_000)
        self._positives = [
            _positives(data, window, class_id, count, settings, 0),
            _positives(unseen, window, class_id, max(count // 2, 1000), settings, 1),
        ]
        self._mean = np.rint(self._positives[0].mean(0)).astype(np.uint8)
        negatives = settings.hard_negatives or max(count // 2, 4000)
        self._wanted = negatives * _HELD_SHARE // (_HELD_SHARE - 1)

    def _scorer(self, cascade: Cascade, history: History | None = None) -> CascadeScorer:
        return CascadeScorer(
            window=self._window, class_id=self._class_id, cascade=cascade, history=history
        )

    def _first_negatives(self) -> np.ndarray:
        rng = np.random.default_rng((self._seed, self._class_id))
        count = self._wanted << _RANDOM_STAGES
        negatives = self._mined.random(self._window, self._class_id, count, rng)
        if self._kind is HaarSearch:
            self._positives = [_passing(windows, None) for windows in self._positives]
            negatives = _passing(negatives, None)
        if not all(map(len, self._positives)):
            raise TrainingError(
                f"The objects of {self._name!r} are too flat: a Haar cascade rejects any window "
                "whose grey levels deviate by 10 or less. Try lbp or channels, or a margin."
            )
        if len(negatives) < min(_FEWEST_NEGATIVES, self._wanted):
            raise TrainingError("There is too little background with contrast. Give negatives.")
        return negatives

    def _topped_up(self, progress: CascadeProgress, rng: np.random.Generator) -> np.ndarray:
        known = {window.tobytes(): window for window in progress.negatives}
        scorer, missing = self._scorer(progress.cascade), self._wanted - len(known)
        if missing > 0:
            for batch in self._mined.false_alarms(scorer, progress.rates[-1, 2], missing, rng):
                known.update((window.tobytes(), window) for window in batch)
                if len(known) >= self._wanted:
                    break
        return np.array(list(known.values()))

    def _add_stage(
        self, earlier: CascadeProgress | None, negatives: np.ndarray, rng: np.random.Generator
    ) -> CascadeProgress:
        fitted, held = zip(self._positives, _split(negatives, self._wanted), strict=True)
        stage, hit_rate, passed = train_stage(self._kind, fitted, held, self._settings, rng)
        cascade = Cascade.chain([earlier.cascade, stage]) if earlier else stage
        rates = earlier.rates if earlier else np.zeros((0, 3))
        expected = passed * (rates[-1, 2] if earlier else 1.0)
        rate = self._measured.false_rate(
            self._scorer(cascade), expected, self._settings.false_rate, rng
        )
        log.info(
            "%s, stage %d: %d trees pass %.1f%% of objects and %.0f%% of %d negatives. "
            "False alarms: %.2g of windows.",
            *(self._name, len(cascade), len(stage.tree_sizes), 100 * hit_rate, 100 * passed),
            *(len(fitted[1]) + len(held[1]), rate),
        )
        self._positives = [_passing(windows, stage) for windows in self._positives]
        rates = np.r_[rates, [[hit_rate, passed, rate]]]
        return CascadeProgress(
            cascade, rates, _passing(negatives, stage), tuple(self._mined.pending)
        )

    def _ending(self, progress: CascadeProgress) -> str | None:
        if progress.rates[-1, 2] <= self._settings.false_rate:
            return "it met its target"
        if len(progress.cascade) == self._settings.max_stages:
            return "it reached max_stages"
        return None

    def run(self) -> CascadeScorer:
        negatives = self._first_negatives()
        if progress := self._checkpoint.read():
            log.info("Going on from stage %d of an interrupted run.", len(progress.cascade))
            self._positives = [_passing(windows, progress.cascade) for windows in self._positives]
            self._mined.pending = list(progress.pending)
        else:
            progress = self._add_stage(None, negatives, np.random.default_rng(self._seed))
        while not (ending := self._ending(progress)):
            self._checkpoint.write(progress)
            rng = np.random.default_rng((self._seed, self._class_id, 2, len(progress.cascade)))
            negatives = self._topped_up(progress, rng)
            if len(negatives) < min(_FEWEST_NEGATIVES, self._wanted):
                ending = "the negatives ran out"
                break
            longer = self._add_stage(progress, negatives, rng)
            hit_rate, passed, _ = longer.rates[-1]
            if passed > max(0.9, self._settings.stage_false_rate) or hit_rate < _LEAST_HIT_RATE:
                ending = "the next could not tell held-back objects from negatives"
                break
            progress = longer
        self._checkpoint.remove()
        return self._scorer(progress.cascade, History(self._mean, progress.rates, ending))
