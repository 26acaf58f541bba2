"""The sizes at which a model looks when the caller names none."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eyespot.detector import SearchOptions
from eyespot.storage import Stored, require

_FLOOR = 10.0
_OPEN_ENDED = 1e6
_IN_VIDEO, _SHARE_IN_VIDEO = 2 / 3, 0.05
"""Of the usual smallest size, and of the frame's. Chosen on the first half of PETS 2009."""


@dataclass(frozen=True)
class SizeRange(Stored, kind="size-range"):
    """Sizes in pixels, widened to the given shares of the picture's size but not below `floor`."""

    smallest: float
    largest: float
    smallest_share: float = 1e9
    largest_share: float = 0.0
    floor: float = 1.0

    def __post_init__(self) -> None:
        values = self.smallest, self.largest, self.smallest_share, self.largest_share, self.floor
        require(all(0 <= value < math.inf for value in values), "a size is impossible")
        require(self.smallest <= self.largest and self.floor >= 1, "the sizes are out of order")

    @classmethod
    def around(cls, sizes: np.ndarray, shares: np.ndarray) -> Self:
        """From half the smallest to twice the largest training size."""
        low, high = float(sizes.min()), float(sizes.max())
        floor = max(min(_FLOOR, low), 1.0)
        return cls(low / 2, high * 2, float(shares.min()) / 2, float(shares.max()) * 2, floor)

    def within(self, given: SearchOptions) -> Self:
        """With either end replaced by a fixed one."""
        low, high = given.min_size, given.max_size
        ends = {"smallest": low, "floor": max(low, 1)} if low else {}
        ends |= {"largest": high, "largest_share": 0.0} if high else {}
        ends.setdefault("smallest", min(self.smallest, high or self.largest))
        ends.setdefault("largest", max(self.largest, low or 0))
        return replace(self, **ends)

    def for_video(self) -> Self:
        """A built-in model's sizes, with smaller ones in small frames; any other's as they are.

        A fixed smallest size spares photos some time and false alarms. Small frames take little
        time, and the people in them are often far from the camera.
        """
        if self.floor < self.smallest or self.largest < _OPEN_ENDED:
            return self
        return replace(self, smallest_share=_SHARE_IN_VIDEO, floor=max(_IN_VIDEO * self.floor, 1))

    def limits(self, width: int, height: int, search: SearchOptions) -> tuple[float, float]:
        """The smallest and largest size to look for. A limit that the caller gave always wins."""
        root = math.sqrt(width * height)
        low = max(min(self.smallest, self.smallest_share * root), self.floor)
        high = max(self.largest, self.largest_share * root)
        low, high = search.min_size or low, search.max_size or high
        if low <= high:
            return low, high
        return (low, math.inf) if search.min_size else (high / 2, high)
