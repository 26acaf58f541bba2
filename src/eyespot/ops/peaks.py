"""Local maxima of a map of scores."""

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import In2, Out, f32, i64, inline, kernel
from eyespot._native.simd import LANES32, item, load
from eyespot._native.threads import scratch
from eyespot.ops.suppress import top_k


def peaks(
    scores: np.ndarray, floor: float = -np.inf, most: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of up to `most` cells above `floor` that no neighbour beats, best first."""
    scores = np.ascontiguousarray(scores, f32)
    room = scratch("peaks", scores.size, i64)
    cells = room[: _list_peaks(scores, f32(floor), room)]
    best = top_k(scores.take(cells), len(cells) if most is None else most)
    rows, columns = np.divmod(cells[best], max(scores.shape[1], 1))
    return rows, columns


@inline
def _is_peak(scores: In2[f32], cell: int) -> bool:
    height, width = scores.shape
    y, x = divmod(cell, width)
    for row in range(max(y - 1, 0), min(y + 2, height)):
        for column in range(max(x - 1, 0), min(x + 2, width)):
            if item(scores, row * width + column) > item(scores, cell):
                return False
    return True


@kernel
def _list_peaks(scores: In2[f32], floor: f32, cells: Out[i64]) -> int:
    """Vectors rule out the cells under the floor, or under the cell above or below them."""
    count, width = 0, scores.shape[1]
    for start in range(0, scores.size, LANES32):
        lanes = (1 << min(LANES32, scores.size - start)) - 1
        if width <= start <= scores.size - width - LANES32:
            own = load(scores, start, LANES32)
            above, below = (
                load(scores, start - width, LANES32),
                load(scores, start + width, LANES32),
            )
            lanes = simd.bits((own > floor) & (own >= above) & (own >= below))
        while lanes:
            cell = start + simd.lowest_bit(lanes)
            lanes &= lanes - 1
            if item(scores, cell) > floor and _is_peak(scores, cell):
                cells[count] = cell
                count += 1
    return count
