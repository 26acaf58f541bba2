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
    """A detector against its rival.

    Attributes:
        rival: the other detector's figures.
        gain: AP50 minus the rival's.
        interval: the middle 95% of that gain when the pictures are redrawn with replacement.
        gained, lost: the picture and label row of each object that one finds and the other misses.
    """

    rival: Scores
    gain: float
    interval: tuple[float, float]
    gained: list[tuple[int, int]]
    lost: list[tuple[int, int]]

    @property
    def is_clear(self) -> bool:
        """Whether the choice of pictures is unlikely to explain the gain."""
        low, high = self.interval
        return self.rival.pictures >= MIN_PICTURES and (low > 0 or high < 0)


def compare(ours: Scores, rival: Scores) -> Comparison:
    """A paired bootstrap over pictures, with a fixed seed."""
    count = ours.pictures
    size = count + sum(len(found) for found in (*ours.detections, *rival.detections))
    draws = int(np.clip(_WORK // size, _FEWEST_DRAWS, _MOST_DRAWS))
    weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), draws)
    # Equal curves summed in different steps differ in their last bits, which is no gain.
    gains = (weighted_ap50(ours, weights) - weighted_ap50(rival, weights)).round(9) + 0.0
    low, high = np.percentile(gains, [2.5, 97.5]).tolist()
    here, there = (
        {(picture, int(row)) for picture in range(count) for row in claimed(each, picture)}
        for each in (ours, rival)
    )
    gain = round(ours.ap50 - rival.ap50, 9) + 0.0
    return Comparison(rival, gain, (low, high), sorted(here - there), sorted(there - here))
