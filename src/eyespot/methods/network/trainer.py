"""Training both stages in rounds, in a way that can go on when more pictures come."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from eyespot._native.threads import serial_libraries, together
from eyespot.errors import TrainingError
from eyespot.methods.network.model import NetworkDetector
from eyespot.methods.network.refiner_trainer import RefinerTrainer
from eyespot.methods.network.scales import Scales
from eyespot.methods.network.scan_trainer import DenseScanTrainer
from eyespot.methods.network.view_store import ScaledImage, ViewStore
from eyespot.training.checkpoint import SavedRounds
from eyespot.training.training_set import TrainingSet

_USUAL_PICTURES = 100
_MOST_PIXELS = 4.5e8
"""In all views. Their maps take about 3.3 bytes a pixel."""
_WARM_UP = 20
_STEPS_PER_ROUND = 220
_UNMINED = 0.15
"""The share of the first steps that come before any hard negative is mined."""
_FIRST_FIT = 0.35
"""The share of the steps that come before the held-back pictures join."""

log = logging.getLogger("eyespot")


@dataclass(frozen=True)
class NetworkSchedule:
    """How much to learn. The values were chosen within the hard sets' training splits.

    Attributes:
        pixels: in all views together.
        decay: a weight loses this times the rate of itself in each step.
    """

    pixels: float = 72e6
    scan_steps: int = 1450
    refiner_steps: int = 2300
    scan_rate: float = 10e-3
    refiner_rate: float = 4e-3
    decay: float = 0.7

    @classmethod
    def for_pictures(cls, count: int, effort: float) -> Self:
        """More pictures bear more of everything, up to a limit that bounds the memory."""
        usual, more = cls(), np.clip(count / _USUAL_PICTURES, 0.5, 100) ** 0.6 * effort
        return replace(
            usual,
            pixels=min(usual.pixels * more, _MOST_PIXELS),
            scan_steps=round(usual.scan_steps * more),
            refiner_steps=round(usual.refiner_steps * more),
        )


class Phase(NamedTuple):
    """A share of the steps, over which the pace of learning falls from `start` to `end`."""

    share: float
    start: float
    end: float


def picture_shares(data: TrainingSet) -> np.ndarray:
    """Pictures of rare classes are shown more often, and empty ones in at most a quarter."""
    counts = np.bincount(data.objects.class_id)
    rarity = (counts.max() / np.maximum(counts, 1)) ** 0.3
    shares = np.array([rarity[picture.objects.class_id].max(initial=0) for picture in data])
    empty = shares == 0
    shares[empty] = min(shares.sum() / 3 / max(empty.sum(), 1), 1) or 1
    return shares


def scaled_images(data: TrainingSet, scales: Scales) -> list[ScaledImage]:
    return [(own, scales.usual(np.prod(own.sample.size) ** 0.5) * own.factor) for own in data]


class NetworkTrainer:
    """`fit` keeps its views and weights, so a second call with more pictures has less to do.

    Attributes:
        blank: makes the detector from its `scan` and `refiner`.
        everything: all the pictures that it will be given.
    """

    def __init__(
        self,
        everything: TrainingSet,
        blank: Callable[..., NetworkDetector],
        scales: Scales,
        scan: DenseScanTrainer,
        refiner: RefinerTrainer,
        schedule: NetworkSchedule,
    ) -> None:
        self.everything, self.blank, self.schedule = everything, blank, schedule
        self.scan, self.refiner, self.views = scan, refiner, scan.views
        self._seen: set[object] = set()
        self.scales = scales

    def fit(self, data: TrainingSet, earlier: NetworkDetector | None = None) -> NetworkDetector:
        last = len(data) == len(self.everything)
        with serial_libraries():
            self._add_views(data)
            if earlier:
                self.learn(data, Phase(1 - _FIRST_FIT, 0.8, 0))
            else:
                self.learn(data, Phase(1, 1, 0) if last else Phase(_FIRST_FIT, 1, 0.1))
            return self.detector(data)

    def detector(self, data: TrainingSet) -> NetworkDetector:
        """With the weights as they stand."""
        self._reseed(len(data))
        scan, refiner = self.scan.rounded(), self.refiner.rounded(self.scan.proposals)
        return self.blank(scan=scan, refiner=refiner)

    def _add_views(self, data: TrainingSet) -> None:
        views: ViewStore = self.views
        count = views.capacity * len(data) // len(self.everything) - len(views)
        fresh = data.where(lambda picture: picture not in self._seen)
        self._seen.update(fresh)
        log.info("Describing %d views of the pictures.", count)
        rng = np.random.default_rng((data.seed, len(views)))
        views.add(scaled_images(fresh, self.scales), picture_shares(fresh), count, rng)
        self.admit_views()

    def keep_views(self, rows: list[int]) -> None:
        self.views.keep(rows)
        self.scan.keep_views(rows)

    def admit_views(self) -> None:
        if all(own.ignore.all() for own in self.views.labels):
            raise TrainingError("No object has 2 pixels at this scale. Raise picture_size.")
        self.scan.admit_views()
        self.refiner.admit_views()

    def _reseed(self, *keys: int) -> None:
        """A round's draws depend on no earlier one's, so that training can resume at any."""
        rng = np.random.default_rng((self.everything.seed, *keys))
        self.scan.rng, self.refiner.rng = rng.spawn(2)

    def _plan_rounds(self, phase: Phase) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each round, the rate of each step of the scan and of the refiner."""
        schedule = self.schedule
        scan = schedule.scan_rate * _paces(schedule.scan_steps, phase)
        refiner = schedule.refiner_rate * _paces(schedule.refiner_steps, phase)
        # Each round scans every view, so many views call for longer rounds.
        count = max(round(len(scan) / max(_STEPS_PER_ROUND, len(self.views) / 2.5)), 2)
        starts = np.linspace(0, 1, count + 1)[1:-1]
        if not self.scan.optimiser.steps:  # A short round comes first, since nothing can be mined.
            starts = np.linspace(_UNMINED, 1, count + 1)[:-1]
        rounds = (np.split(own, (starts * len(own)).astype(int)) for own in (scan, refiner))
        return list(zip(*rounds, strict=True))

    def _learn_round(self, scan_rates: np.ndarray, refiner_rates: np.ndarray) -> None:
        """The two stages share no weights, so they learn side by side."""
        if self.scan.optimiser.steps:
            self.scan.mine()

        def learn_scan() -> None:
            for rate in scan_rates:
                self.scan.step(rate, self.schedule.decay)

        def learn_refiner() -> None:
            for rate in refiner_rates:
                self.refiner.step(self.scan.proposals, rate, self.schedule.decay)

        together(learn_refiner, learn_scan)

    def learn(self, data: TrainingSet, phase: Phase) -> None:
        rounds, done = self._plan_rounds(phase), 0
        scan, refiner = self.scan.optimiser, self.refiner.optimiser
        saved = SavedRounds(
            (self.scales, self.views.changes, self.schedule, phase, data.seed), data
        )
        if state := saved.read():
            counts, scan.state[:], refiner.state[:], self.scan.proposals = state
            done, scan.steps, refiner.steps = counts.tolist()
            log.info("Resuming after round %d of %d.", done, len(rounds))
        for number, rates in enumerate(rounds[done:], done + 1):
            log.info("Learning, round %d of %d.", number, len(rounds))
            self._reseed(len(data), number, scan.steps)
            self._learn_round(*rates)
            counts = np.array([number, scan.steps, refiner.steps])
            saved.write([counts, scan.state, refiner.state, self.scan.proposals])


def _paces(all_steps: int, phase: Phase) -> np.ndarray:
    count = max(round(all_steps * phase.share), 2)
    warming = np.minimum(np.arange(1, count + 1) / min(_WARM_UP, count / 4), 1)
    return np.asarray(np.linspace(phase.start, phase.end, count, endpoint=False) * warming)
