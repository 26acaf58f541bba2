"""The attentional cascade: each stage learns from what the stages before it got wrong.

In a soft cascade a stage goes on from the sum of the one before, so no evidence is lost, and the
last sum ranks the windows. OpenCV starts every stage at zero, so a stage repeats the earlier trees.
"""

import logging
import math

import numpy as np

from eyespot.errors import TrainingError
from eyespot.methods.cascade.cascade import MAX_NODES, Cascade, HaarTests
from eyespot.methods.cascade.checkpoint import Progress
from eyespot.methods.cascade.examples import Examples, contrasted
from eyespot.methods.cascade.negatives import Backgrounds, FalseAlarms
from eyespot.methods.cascade.positives import Positives, with_texture
from eyespot.methods.cascade.schedule import Schedule
from eyespot.methods.cascade.scorer import CascadeScorer, History
from eyespot.methods.cascade.settings import Settings
from eyespot.methods.cascade.stage_training import Search, train_stage
from eyespot.methods.cascade.thresholds import choose_threshold, with_threshold
from eyespot.ops.suppress import top_k
from eyespot.scanning.sizes import SizeRange
from eyespot.training.checkpoint import SavedRounds
from eyespot.training.training_set import TrainingSet

_WORTH_SCANNING = 0.05
"""While a larger share of windows pass, a scan has too many hits, and random windows serve."""
_ENOUGH_ALARMS = 100_000
_FEWEST_NEGATIVES = 40
_NO_PROGRESS = 0.9
"""A stage that passes more of the false alarms than this is the last."""
_PASS_ALL = -1e9
_TYPICAL_OBJECTS = 500

log = logging.getLogger("eyespot")


class Training:
    """One class's cascade. A second `fit`, with more pictures, learns the later trees anew."""

    def __init__(
        self,
        kind: type[Search],
        positives: Positives,
        sizes: SizeRange,
        schedule: Schedule,
        settings: Settings,
    ) -> None:
        self._kind, self._positives, self._sizes = kind, positives, sizes
        self._schedule, self._settings = schedule, settings
        self._window, self._class_id = positives.window, positives.class_id
        self._start: Progress | None = None

    def fit(self, data: TrainingSet) -> CascadeScorer:
        backgrounds = Backgrounds(data, self._window, self._sizes, self._class_id)
        rng = np.random.default_rng((data.seed, self._class_id))
        typical = self._objects(data, _TYPICAL_OBJECTS, rng)
        random = self._testable(backgrounds.random(self._schedule.negatives, rng))
        if len(random) < min(_FEWEST_NEGATIVES, self._schedule.negatives // 2):
            raise TrainingError("There is too little background with contrast. Give negatives.")
        choices = self._kind, self._positives, self._schedule, self._settings, data.seed
        saved, progress = SavedRounds(choices, data), self._start
        if arrays := saved.read():
            progress = Progress.of(arrays, self._kind.TESTS)
            log.info("Resuming after stage %d.", len(progress.cascade))
        while not (progress and (ending := self._ending(progress))):
            progress = self._add_stage(progress, data, random, backgrounds)
            saved.write(progress.arrays())
            _log_stage(data.class_names[self._class_id], progress)
        cascade = progress.cascade
        self._start = progress.first_half() if self._settings.soft else None
        sums = Examples(typical).votes(cascade.stage(len(cascade) - 1))
        return CascadeScorer(
            window=self._window,
            class_id=self._class_id,
            cascade=cascade,
            history=History(np.rint(typical.mean(0)).astype(np.uint8), progress.rates, ending),
            usual_margin=max(float(np.median(sums) - cascade.thresholds[-1]), 0.1),
        )

    def _testable(self, windows: np.ndarray) -> np.ndarray:
        return windows[contrasted(windows)] if self._kind.TESTS is HaarTests else windows

    def _objects(self, data: TrainingSet, count: int, rng: np.random.Generator) -> np.ndarray:
        objects = self._testable(self._positives.cut(data, count, rng))
        if not len(objects):
            raise TrainingError(
                f"The objects of {data.class_names[self._class_id]!r} are too flat: a Haar cascade "
                "rejects any window whose grey levels deviate by 10 or less. Try lbp or channels."
            )
        return objects

    def _add_stage(
        self,
        earlier: Progress | None,
        data: TrainingSet,
        random: np.ndarray,
        backgrounds: Backgrounds,
    ) -> Progress:
        settings, schedule = self._settings, self._schedule
        before, rates, negatives = earlier or (None, np.zeros((0, 3)), random)
        stages, rate = ([before], rates[-1, 2]) if before else ([], 1.0)
        rng = np.random.default_rng((data.seed, self._class_id, len(data), len(rates) + 1))
        objects = self._objects(data, schedule.examples, rng)
        objects = with_texture(objects, random, schedule.texture, rng)
        base = before if settings.soft else None
        least = schedule.new_trees(int(base.stage_sizes[-1]) if base else 0) if settings.soft else 1
        stage = train_stage(self._kind, objects, negatives, base, least, settings, rng)

        def mined(threshold: float, expected: float) -> FalseAlarms:
            cascade = Cascade.chain([*stages, with_threshold(stage.trees, threshold)])
            windows = min(schedule.scanned, _ENOUGH_ALARMS / expected)
            return backgrounds.false_alarms(cascade, windows, schedule.negatives // 2, rng)

        if rate > _WORTH_SCANNING:
            scores = stage.negatives[stage.reached]
            alarms = FalseAlarms(scores, round(len(scores) / rate), negatives[:0])
        else:
            alarms = mined(_PASS_ALL, rate)
        size = len(stage.trees.tree_sizes)
        left = schedule.stages_left(len(rates) + 1, size) if settings.soft else math.inf
        threshold = choose_threshold(stage.objects, alarms, left, settings)
        passed, new_rate = alarms.rates(threshold)
        if new_rate <= _WORTH_SCANNING < rate:
            # Too few of the random windows are left for the next stage to learn from.
            alarms = mined(threshold, max(new_rate, _WORTH_SCANNING / 5))
            any_pass, new_rate = alarms.rates(threshold)
            passed = min(new_rate / rate, any_pass)

        # A soft cascade's weights see to it that the negatives it has learned hardly count.
        kept = top_k(stage.negatives, schedule.negatives - len(alarms.hardest))
        kept = kept if settings.soft else kept[stage.negatives[kept] >= threshold]
        return Progress(
            Cascade.chain([*stages, with_threshold(stage.trees, threshold)]),
            np.r_[rates, [[(stage.objects >= threshold).mean(), passed, new_rate]]],
            np.concatenate([negatives[kept], alarms.hardest]),
        )

    def _ending(self, progress: Progress) -> str:
        """Why there is no further stage, if there is none."""
        settings, cascade, (_, passed, rate) = self._settings, progress.cascade, progress.rates[-1]
        grown = cascade.stage_sizes[-1] >= self._schedule.trees or not settings.soft
        next_nodes = (cascade.stage_sizes[-1] + settings.max_trees) * (2**settings.depth - 1)
        reasons = {
            "it reached false_rate": grown and rate <= settings.false_rate,
            "it reached max_stages": len(cascade) == settings.max_stages,
            "the negatives ran out": grown and not passed,
            "it could not tell the objects from the negatives that are left": (
                grown and passed > max(_NO_PROGRESS, settings.stage_false_rate)
            ),
            "another would make it too large": len(cascade.tests) + next_nodes > MAX_NODES,
        }
        return next((reason for reason, holds in reasons.items() if holds), "")


def _log_stage(name: str, progress: Progress) -> None:
    cascade, (hit_rate, passed, rate) = progress.cascade, progress.rates[-1]
    log.info(
        f"{name}, stage {len(cascade)}: {cascade.stage_sizes[-1]} trees pass {hit_rate:.1%} of "
        f"objects and {passed:.0%} of the false alarms so far, which leaves {rate:.2g} of windows."
    )
