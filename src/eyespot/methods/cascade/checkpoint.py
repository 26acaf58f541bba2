"""A cascade in the making, and the arrays as which a killed training finds it again."""

from dataclasses import fields
from typing import NamedTuple, Self

import numpy as np

from eyespot.methods.cascade.cascade import Cascade, HaarTests, LbpTests

_STRUCTURE = "children", "leaves", "tree_sizes", "stage_sizes", "thresholds"


class Progress(NamedTuple):
    """The stages so far, their `History.rates`, and the negatives that the next learns from."""

    cascade: Cascade
    rates: np.ndarray
    negatives: np.ndarray

    def first_half(self) -> Self | None:
        """The stages with little more than half of the last one's trees, if there are any."""
        count = int((self.cascade.stage_sizes <= 0.6 * self.cascade.stage_sizes[-1]).sum())
        if not count:
            return None
        return self._replace(cascade=self.cascade.first_stages(count), rates=self.rates[:count])

    def arrays(self) -> list[np.ndarray]:
        structure = [getattr(self.cascade, name) for name in _STRUCTURE]
        tests = [getattr(self.cascade.tests, each.name) for each in fields(self.cascade.tests)]
        return [self.rates, self.negatives, *structure, *tests]

    @classmethod
    def of(cls, arrays: list[np.ndarray], kind: type[HaarTests | LbpTests]) -> Self:
        rates, negatives, *rest = arrays
        structure, tests = rest[: len(_STRUCTURE)], rest[len(_STRUCTURE) :]
        height, width = negatives.shape[1:]
        return cls(Cascade(width, height, kind(*tests), *structure), rates, negatives)
