"""One component's score at every root, by distance transforms: the search as its authors do it."""

import numpy as np

from eyespot.methods.dpm.component import Component
from eyespot.methods.dpm.star_search import overhang
from eyespot.ops.correlate_bytes import correlate, make_bank
from eyespot.parts.cells import PADDING, cut
from eyespot.parts.tree import Link, Messages


class FullSearch:
    """`reach` is how many of its own cells a part may move along each axis."""

    def __init__(self, component: Component, reach: int = 4) -> None:
        self.component, self.reach = component, reach
        self._bank = make_bank([component.root, *component.parts])
        self._corner = np.array([PADDING - overhang(size) for size in component.size])
        self._rests = component.anchors + reach
        self._links = [
            Link(0, np.r_[spring, 0, 0][None], np.zeros((1, 1), np.float32), reach, rest[None], 2)
            for spring, rest in zip(component.springs, self._rests, strict=True)
        ]

    def above(
        self, cells: np.ndarray, finer: np.ndarray, scale: float, floor: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(N, 2) x and y of the roots above `floor`, their scores and (N, 2 P) the parts' moves."""
        component, extent = self.component, cells.shape[1::-1] - 2 * self._corner
        bias = component.bias + component.small_bias * (scale > component.small_scale)
        scores = [correlate(cut(cells, self._corner, *extent), self._bank, 0, 1) + np.float32(bias)]
        if scores[0].size and self._links:
            first = 2 * self._corner - PADDING - self.reach
            seen = cut(finer, first, *(2 * (extent + self.reach)))
            messages = Messages([*scores, *correlate(seen, self._bank, 1)[:, None]], self._links)
        roots = np.argwhere(scores[0] > floor)[:, [0, 2, 1]]
        moves = np.empty((len(roots), self._rests.size), int)
        if moves.size:
            placed = messages.descend(roots)[..., 1:]
            moves[:] = (placed[:, 1:] - 2 * placed[:, :1] - self._rests).reshape(moves.shape)
        return roots[:, 1:] + self._corner, scores[0][scores[0] > floor], moves
