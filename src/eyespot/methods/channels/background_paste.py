"""Other surroundings for an object, and things in front of it, pasted in cell by cell.

A few dozen photos show few backgrounds. Without this a model learns them along with the object.
"""

from dataclasses import dataclass

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In2, In3, Out2, f64, i16, kernel, u8
from eyespot._native.simd import convert, load, store
from eyespot.ops.boxes import centres, sides
from eyespot.ops.channel_map import CHANNELS

# Chosen by two-fold cross-validation on the user tasks' training splits.
_MARGIN = 1.15
"""Background is pasted beyond this many times the object's box."""
_ROUNDNESS = 0.9, 1.6
"""And beyond an ellipse, whose size over the box is drawn from this range."""
_TINT = np.zeros((3, CHANNELS))
_TINT[0, 0], _TINT[1, [1, 14]], _TINT[2, [2, 15]] = 30, (10, 10), (14, 14)
"""How far brightness and the two colours of a pasted background stray."""


@kernel
def _paste(
    rows: Out2[u8],
    height: int,
    width: int,
    donors: In3[u8],
    across: int,
    plans: In2[f64],
    tints: In2[i16],
) -> None:
    """A plan: donor (-1 for none), centre, 1 / half sides, radius, and the covering half-plane."""
    down, depth = donors.shape[1] // across, donors.shape[2]
    for n in range(len(rows)):
        plan, tint = plans[n], load(tints, n * CHANNELS, CHANNELS)
        for y in range(height if plan[0] >= 0 else 0):
            for x in range(width):
                u, v = (
                    ((x + 0.5) / width - plan[1]) * plan[3],
                    ((y + 0.5) / height - plan[2]) * plan[4],
                )
                outside = max(abs(u), abs(v)) > _MARGIN or u * u + v * v > plan[5] ** 2
                if (outside and plan[5] > 0) or u * plan[6] + v * plan[7] > plan[8]:
                    cell = (int(plan[0]) * down + y * down // height) * across + x * across // width
                    to = n * rows.shape[1] + (y * width + x) * depth
                    for k in range(0, depth, CHANNELS):
                        values = convert(load(donors, cell * depth + k, CHANNELS), i16)
                        values = simd.minimum(simd.maximum(values + tint * (k == 0), 0), 255)
                        store(rows, to + k, convert(values, u8))


@dataclass(frozen=True, eq=False)
class BackgroundPaste:
    """`donors` are (N, rows, columns, channels) windows of background.

    Attributes:
        surrounded, covered: the shares of examples that get new surroundings, and are covered.
        depth: the largest share of an object's width that is covered.
    """

    donors: np.ndarray
    surrounded: float = 0.25
    covered: float = 0.05
    depth: float = 0.3

    def add(
        self, rows: np.ndarray, grid: tuple[int, int], objects: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Change rows that start with such a grid; `objects` are boxes in shares of its sides."""
        count, draws = len(rows), rng.random((5, len(rows)))
        surrounded, covered = draws[0] < self.surrounded, draws[1] < self.covered
        plans = np.empty((count, 9))
        plans[:, 0] = np.where(surrounded | covered, rng.integers(len(self.donors), size=count), -1)
        plans[:, 1:3], plans[:, 3:5] = centres(objects), 2 / sides(objects)
        plans[:, 5] = surrounded * np.interp(draws[2], (0, 1), _ROUNDNESS)
        plans[:, 6], plans[:, 7] = np.cos(2 * np.pi * draws[3]), np.sin(2 * np.pi * draws[3])
        plans[:, 8] = np.where(covered, 1 - 2 * self.depth * draws[4], np.inf)
        tints = (rng.normal(size=(count, 3, 1)) * _TINT).sum(1).astype(i16)
        donors = self.donors.reshape(len(self.donors), -1, self.donors.shape[3])
        _paste(rows, *grid, donors, self.donors.shape[2], plans, tints)
