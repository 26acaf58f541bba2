"""Whether one detector is better than another on the same pictures, or only luckier."""

from dataclasses import dataclass

import numpy as np

from eyespot.evaluation.mistakes import claimed
from eyespot.evaluation.scores import Scores, weighted_ap50

_MOST_DRAWS, _FEWEST_DRAWS = 1000, 200
_WORK = 20_000_000
# With fewer pictures, redrawing them says nothing of other pictures.
MIN_PICTURES = 5


@dataclass(frozen=True, eq=False)
class Comparison:
    """A detector against its rival, on the pictures that neither was trained on.

    Attributes:
        rival: the other detector's figures.
        gain: AP50 minus the rival's.
        interval: the middle 95% of that gain when the pictures are redrawn with replacement.
        gained, lost: the picture and label row of each object that one finds and the other misses.
        ap50: this detector's and the rival's, on the pictures compared.
        pictures: how many were compared.
        is_fair: False if too few were new to both, so that training pictures were compared too.
    """

    rival: Scores
    gain: float
    interval: tuple[float, float]
    gained: list[tuple[int, int]]
    lost: list[tuple[int, int]]
    ap50: tuple[float, float]
    pictures: int
    is_fair: bool

    @property
    def is_clear(self) -> bool:
        """Whether neither the choice of pictures nor training on them explains the gain."""
        low, high = self.interval
        return self.is_fair and self.pictures >= MIN_PICTURES and (low > 0 or high < 0)


def fair_pictures(seen: np.ndarray) -> np.ndarray:
    """The pictures to compare on: those that neither model has seen, or all if they are too few."""
    return ~seen if (~seen).sum() >= MIN_PICTURES else np.ones(len(seen), bool)


def compare(ours: Scores, rival: Scores, seen: np.ndarray | None = None) -> Comparison:
    """A paired bootstrap over pictures, with a fixed seed. Either model trained on those `seen`."""
    seen = np.zeros(ours.pictures, bool) if seen is None else seen
    fair = fair_pictures(seen)
    count = int(fair.sum())
    size = ours.pictures + sum(len(found) for found in (*ours.detections, *rival.detections))
    draws = int(np.clip(_WORK // size, _FEWEST_DRAWS, _MOST_DRAWS))
    weights = np.zeros((1 + draws, ours.pictures), int)
    weights[0] = fair
    weights[1:, fair] = np.random.default_rng(0).multinomial(count, [1 / count] * count, draws)
    here, there = weighted_ap50(ours, weights), weighted_ap50(rival, weights)
    # Equal curves summed in different steps differ in their last bits, which is no gain.
    gains = (here - there).round(9) + 0.0
    low, high = np.percentile(gains[1:], [2.5, 97.5]).tolist()
    pictures = np.flatnonzero(fair).tolist()
    first, second = (
        {(picture, int(row)) for picture in pictures for row in claimed(each, picture)}
        for each in (ours, rival)
    )
    return Comparison(
        rival=rival,
        gain=float(gains[0]),
        interval=(low, high),
        gained=sorted(first - second),
        lost=sorted(second - first),
        ap50=(float(here[0]), float(there[0])),
        pictures=count,
        is_fair=not seen[fair].any(),
    )
