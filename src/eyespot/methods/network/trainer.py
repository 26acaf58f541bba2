"""Training both stages in rounds, in a way that can go on when more pictures come."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from eyespot._native.threads import parallel_map, serial_libraries
from eyespot.methods.network.model import NetworkDetector
from eyespot.methods.network.refiner_trainer import RefinerTrainer
from eyespot.methods.network.scales import Scales
from eyespot.methods.network.scan_trainer import ScanTrainer
from eyespot.methods.network.view_store import ViewStore
from eyespot.training.checkpoint import SavedRounds
from eyespot.training.training_set import TrainingSet

_USUAL_PICTURES = 100
_MOST_PIXELS = 4.5e8
"""In all views. Their maps take 3.3 bytes a pixel."""
_WARM_UP = 20
_STEPS_PER_ROUND = 220
_FIRST_FIT = 0.35
"""The share of the steps that come before the held-back pictures join."""

log = logging.getLogger("eyespot")


@dataclass(frozen=True)
class Schedule:
    """How much to learn. The values were chosen on held-out parts of five sets' training splits.

    Attributes:
        pixels: in all views together.
        decay: a weight loses this times the rate of itself in each step.
    """

    pixels: float = 36e6
    scan_steps: int = 800
    refiner_steps: int = 1300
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


class _Phase(NamedTuple):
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
        scan: ScanTrainer,
        refiner: RefinerTrainer,
        schedule: Schedule,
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
                self._learn(data, _Phase(1 - _FIRST_FIT, 0.8, 0))
            else:
                self._learn(data, _Phase(1, 1, 0) if last else _Phase(_FIRST_FIT, 1, 0.1))
            self._reseed(len(data))
            scan, refiner = self.scan.rounded(), self.refiner.rounded(self.scan.proposals)
        return self.blank(scan=scan, refiner=refiner)

    def _add_views(self, data: TrainingSet) -> None:
        views: ViewStore = self.views
        count = views.capacity * len(data) // len(self.everything) - len(views)
        fresh = data.where(lambda picture: picture not in self._seen)
        self._seen.update(fresh)
        usual = self.scales.usual
        images = [(own, usual(np.prod(own.sample.size) ** 0.5) * own.factor) for own in fresh]
        log.info("Describing %d views of the pictures.", count)
        rng = np.random.default_rng((data.seed, len(views)))
        views.add(images, picture_shares(fresh), count, rng)
        self.scan.admit_views()
        self.refiner.admit_views()

    def _reseed(self, *keys: int) -> None:
        """A round's draws depend on no earlier one's, so that training can resume at any."""
        self.scan.rng, self.refiner.rng = np.random.default_rng(
            (self.everything.seed, *keys)
        ).spawn(2)

    def _learn(self, data: TrainingSet, whole: _Phase) -> None:
        schedule, optimisers = self.schedule, (self.scan.optimiser, self.refiner.optimiser)
        steps = [
            max(round(n * whole.share), 2) for n in (schedule.scan_steps, schedule.refiner_steps)
        ]
        # Each round scans every view, so many views call for longer rounds.
        rounds = max(round(steps[0] / max(_STEPS_PER_ROUND, len(self.views) / 2.5)), 2)
        # Nothing can be mined before the first round, which is therefore short.
        ends = (
            np.linspace(0, 1, rounds + 1)[1:-1]
            if self.scan.optimiser.steps
            else np.linspace(0.15, 1, rounds + 1)[:-1]
        )
        paces = [np.split(_paces(count, whole), (ends * count).astype(int)) for count in steps]
        rounds = len(ends) + 1
        saved, done = (
            SavedRounds((self.scales, self.views.changes, schedule, whole, data.seed), data),
            0,
        )
        if state := saved.read():
            done = int(state[0])
            log.info("Resuming after round %d of %d.", done, rounds)
            for optimiser, values, count in zip(optimisers, state[1:3], state[3], strict=True):
                optimiser.state[:], optimiser.steps = values, int(count)
            self.scan.proposals = state[4]
        for number in range(done, rounds):
            log.info("Learning, round %d of %d.", number + 1, rounds)
            self._reseed(len(data), number + 1)
            if self.scan.optimiser.steps:
                self.scan.mine()
            stages: tuple[tuple[Callable[[float, float], None], np.ndarray], ...] = (
                (self.scan.step, paces[0][number] * schedule.scan_rate),
                (
                    partial(self.refiner.step, self.scan.proposals),
                    paces[1][number] * schedule.refiner_rate,
                ),
            )
            parallel_map(lambda own: [own[0](rate, schedule.decay) for rate in own[1]], stages)
            states, counts = zip(*((own.state, own.steps) for own in optimisers), strict=True)
            saved.write([number + 1, *states, counts, self.scan.proposals])


def _paces(count: int, whole: _Phase) -> np.ndarray:
    warming = np.minimum(np.arange(1, count + 1) / min(_WARM_UP, count / 4), 1)
    return np.asarray(np.linspace(whole.start, whole.end, count, endpoint=False) * warming)
