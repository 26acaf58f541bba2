"""Hard negatives in bounded memory, and the SVM that decides which of them stay."""

import zlib
from collections.abc import Sequence

import numpy as np

from eyespot.features.fhog import STEPS
from eyespot.learn.block_svm import Fit, Layout, fit_blocks

CACHE_BYTES = 400_000_000
"""For all the negatives of one training."""

_EASY = 1.1
_TYPICAL_CELL = np.array(
    [34, 34, 34, 36, 52, 42, 34, 34, 34] * 2
    + [66, 64, 64, 66, 88, 74, 66, 64, 64]
    + [40] * 4
    + [0],
    np.float32,
)


def typical_response(filters: np.ndarray) -> np.ndarray:
    """The share of (..., height, width, 32) fitted filters' scores that belongs to the bias."""
    return np.asarray((filters * _TYPICAL_CELL).sum((-1, -2, -3), float))


class NegativeCache:
    """Keeps the negatives near or inside the margin from one fit to the next.

    Args:
        lengths, block_weights, floors: as in `Layout`.
        room: the most bytes to keep.
    """

    def __init__(
        self, lengths: Sequence[int], block_weights: int, floors: np.ndarray, room: int
    ) -> None:
        shape = (
            np.array(lengths, np.int64),
            np.ones(len(lengths), np.float32),
            block_weights,
            floors.astype(np.float32),
        )
        self.layout, self.room = Layout(*shape, _TYPICAL_CELL, 1 / STEPS[0]), room
        self._kept: list[np.ndarray] = []
        self._duals = np.zeros(0)

    def fit(
        self,
        positives: np.ndarray,
        mined: Sequence[np.ndarray],
        costs: tuple[float, float],
        rng: np.random.Generator,
    ) -> Fit:
        """Add negatives and fit, with a cost for each positive and for each negative."""
        groups, count = [positives, *self._kept, *mined], len(positives)
        examples = _gather(groups, np.r_[:count, count + _first_of_each(groups[1:])])
        start = np.zeros(len(examples))
        start[count : count + len(self._duals)] = self._duals
        start[:count] = self._duals.sum() / count
        labels = np.where(np.arange(len(examples)) < count, 1.0, -1.0)
        fit = fit_blocks(examples, labels, np.where(labels > 0, *costs), self.layout, start, rng)
        hardest = count + np.argsort(fit.margins[count:], kind="stable")
        hard = (fit.margins[hardest] < _EASY) | (fit.duals[hardest] > 0)
        kept = np.sort(hardest[hard][: self.room // examples.itemsize])
        self._kept, self._duals = [_gather([examples], kept)], fit.duals[kept]
        return fit


def _first_of_each(groups: Sequence[np.ndarray]) -> np.ndarray:
    """Mining finds cached negatives again, and a copy would double their cost."""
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
