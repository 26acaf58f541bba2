"""Hard examples in bounded memory, and the SVM that decides which of them stay."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eyespot.features.fhog import STEPS
from eyespot.ops.suppress import top_k
from eyespot.parts.block_svm import BlockFit, BlockLayout, fit_blocks

CACHE_BYTES = 400_000_000
"""For all the hard examples of one training."""

_EASY = 1.1
"""An example with a margin above this leaves the cache."""
_TYPICAL_CELL = np.array(
    [34, 34, 34, 36, 52, 42, 34, 34, 34] * 2
    + [66, 64, 64, 66, 88, 74, 66, 64, 64]
    + [40] * 4
    + [0],
    np.float32,
)
"""About the mean cell of a photograph."""


class Batch(NamedTuple):
    """Examples whose `label * score` should reach 1. Label and cost are for each or for all."""

    examples: np.ndarray
    label: float | np.ndarray
    cost: float | np.ndarray


def typical_response(filters: np.ndarray) -> np.ndarray:
    """The share of (..., height, width, 32) fitted filters' scores that belongs to the bias."""
    return np.asarray((filters * _TYPICAL_CELL).sum((-1, -2, -3), float))


class HardExamples:
    """Keeps the examples near or inside the margin from one fit to the next.

    Args:
        lengths, signs, block_weights, floors: as in `BlockLayout`.
        room: the most bytes to keep.
    """

    def __init__(
        self,
        lengths: Sequence[int],
        signs: Sequence[int],
        block_weights: int,
        floors: np.ndarray,
        room: int,
    ) -> None:
        blocks = np.array(lengths, np.int64), np.array(signs, np.float32), block_weights
        self.layout = BlockLayout(*blocks, floors.astype(np.float32), _TYPICAL_CELL, 1 / STEPS[0])
        self.room = room
        self._pinned: list[Batch] = []
        self._hard: list[Batch] = []
        self._duals = np.zeros(0)  # Of the pinned examples, then of the hard ones.

    @property
    def _pinned_count(self) -> int:
        return sum(len(batch.examples) for batch in self._pinned)

    def pin(self, batch: Batch) -> None:
        """These examples stay, however easy, until others are pinned."""
        count, others = len(batch.examples), self._duals[self._pinned_count :]
        self._pinned = [batch]
        # The next fit starts with the two classes in balance.
        self._duals = np.r_[np.full(count, others.sum() / count), others]

    def fit(self, mined: Sequence[Batch], rng: np.random.Generator, *, sweeps: int) -> BlockFit:
        """Add examples and fit, going on from the last fit."""
        others, pinned = [*self._hard, *mined], self._pinned_count
        batches = [*self._pinned, *others]
        rows = np.r_[:pinned, pinned + _first_of_each([each.examples for each in others])]
        labels = np.concatenate([np.full(len(b.examples), b.label, float) for b in batches])[rows]
        costs = np.concatenate([np.full(len(b.examples), b.cost, float) for b in batches])[rows]
        examples = _gather([each.examples for each in batches], rows)
        start = np.pad(self._duals, (0, len(rows) - len(self._duals)))
        fit = fit_blocks(examples, labels, costs, self.layout, start, rng, max_sweeps=sweeps)
        hard = pinned + np.flatnonzero(((fit.margins < _EASY) | (fit.duals > 0))[pinned:])
        kept = np.sort(hard[top_k(-fit.margins[hard], self.room // examples.itemsize)])
        self._hard = [Batch(_gather([examples], kept), labels[kept], costs[kept])]
        self._duals = np.r_[fit.duals[:pinned], fit.duals[kept]]
        return fit


def _first_of_each(groups: Sequence[np.ndarray]) -> np.ndarray:
    """Mining finds cached examples again, and a copy would double their cost."""
    checksums = [zlib.crc32(cells) for group in groups for cells in group["cells"]]
    return np.sort(np.unique(checksums, return_index=True)[1])


def _gather(groups: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """`np.concatenate(groups)[rows]` for rising rows, with one copy of plain bytes."""
    gathered, first = np.empty((len(rows), groups[0].itemsize), np.uint8), 0
    for group in groups:
        start, stop = np.searchsorted(rows, [first, first + len(group)])
        source = group.view(np.uint8).reshape(len(group), group.itemsize)
        source.take(rows[start:stop] - first, 0, gathered[start:stop], "clip")
        first += len(group)
    return gathered.view(groups[0].dtype)[:, 0]
