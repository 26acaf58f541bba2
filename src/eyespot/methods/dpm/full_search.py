"""One component's score at every root, by distance transforms: the search as its authors do it."""

from typing import NamedTuple

import numpy as np

from eyespot.methods.dpm.component import Component
from eyespot.methods.dpm.star_search import overhang
from eyespot.ops.correlate_bytes import correlate, make_bank
from eyespot.ops.distance_transform import best_sources, spread
from eyespot.parts.cells import PADDING, cut


class Responses(NamedTuple):
    """The steps from the filters' responses on one level to the component's score.

    Attributes:
        root: (rows, columns) with the bias.
        parts: (P, ...) at twice the resolution.
        transformed: (P, rows, columns) each part's distance transform, read where it rests.
        total: the sum of `root` and `transformed`.
    """

    root: np.ndarray
    parts: np.ndarray
    transformed: np.ndarray
    total: np.ndarray


class FullSearch:
    """`reach` is how many of its own cells a part may move along each axis.

    Attributes:
        first_root: x and y in a level's map of the root's first place,
        first_part: and of the parts' first place in the map an octave finer.
    """

    def __init__(self, component: Component, reach: int = 4) -> None:
        self.component, self.reach = component, reach
        self.first_root = np.array([PADDING - overhang(size) for size in component.size])
        self.first_part = 2 * self.first_root - PADDING - reach
        self._bank = make_bank([component.root, *component.parts])
        self._rests = component.anchors + reach
        self._springs = np.pad(component.springs, ((0, 0), (0, 2)))

    def responses(self, cells: np.ndarray, finer: np.ndarray, scale: float) -> Responses:
        component, extent = self.component, cells.shape[1::-1] - 2 * self.first_root
        bias = component.bias + component.small_bias * (scale > component.small_scale)
        (root,) = correlate(cut(cells, self.first_root, *extent), self._bank, 0, 1)
        root += np.float32(bias)
        if not root.size or not len(component.parts):
            nothing = np.empty((0, *root.shape), np.float32)
            return Responses(root, nothing, nothing, root)
        rows, columns = root.shape
        last_rest = 2 * np.array([columns - 1, rows - 1]) + self._rests.max(0)
        span = last_rest + self.reach + component.parts.shape[2:0:-1]
        parts = correlate(cut(finer, self.first_part, *span), self._bank, 1)
        moved = spread(parts, self._springs, reach=self.reach)
        transformed = np.stack(
            [
                own[y::2, x::2][:rows, :columns]
                for own, (x, y) in zip(moved, self._rests, strict=True)
            ]
        )
        return Responses(root, parts, transformed, root + transformed.sum(0))

    def above(
        self, cells: np.ndarray, finer: np.ndarray, scale: float, floor: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(N, 2) x and y of the roots above `floor`, their scores and (N, 2 P) the parts' moves."""
        responses = self.responses(cells, finer, scale)
        passed = responses.total > floor
        roots = np.argwhere(passed)[:, ::-1]
        rests = 2 * roots[:, None] + self._rests
        moves = np.zeros_like(rests)
        if moves.size:
            asked = np.insert(rests, 0, np.arange(len(self._rests)), axis=2)
            places = best_sources(responses.parts, self._springs, asked, reach=self.reach)
            moves = places.reshape(rests.shape) - rests
        flat = moves.reshape(len(roots), self._rests.size)
        return roots + self.first_root, responses.total[passed], flat
