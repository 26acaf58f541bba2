"""A picture's feature maps at evenly spaced scales. Only here do cells become pixels."""

from typing import Any

import numpy as np

from eyespot.features.base import ImageFeatures, Stack

_ORDINARY_PICTURE = 640 * 480


class Pyramid:
    """`pyramid[index]` is the map at scale 2 ** (-index / per_octave), made when first asked for.

    Level 0 has the picture's own size, and negative levels are enlarged.

    Attributes:
        pad: the columns and rows added on every side of each map.
        shared: a place for what several scorers compute alike, keyed by (index, anything).
    """

    def __init__(self, source: ImageFeatures, per_octave: int, pad: tuple[int, int]) -> None:
        self.source, self.per_octave, self.pad = source, per_octave, pad
        self.width, self.height = source.octaves.width, source.octaves.height
        self.shared: dict[tuple[int, Any], Any] = {}
        self._maps: dict[int, Any] = {}

    def scale(self, index: int) -> float:
        return float(2.0 ** (-index / self.per_octave))

    def allowance(self, count: int) -> int:
        """`count` for each 640x480 pixels of the picture, and no fewer in a smaller one."""
        return int(count * max(self.width * self.height / _ORDINARY_PICTURE, 1))

    def __getitem__(self, index: int) -> Any:
        # Two threads may make the same map; that costs less than locking every one.
        cells = self._maps.get(index)
        if cells is None:
            cells = self._maps[index] = self.source.level(self.scale(index), self.pad)
        return cells

    def stack(self, indices: list[int]) -> Stack:
        """Several levels in one array, kept until the first is released."""
        key = indices[0], len(indices)
        if key not in self.shared:
            self.shared[key] = self.source.stack([self.scale(index) for index in indices], self.pad)
        return self.shared[key]

    def groups(self, indices: list[int]) -> list[list[int]]:
        """Rising indices, in runs that are small enough to be scanned together."""
        groups: list[list[int]] = []
        room = 0.0
        for index in indices:
            pixels = self.width * self.height * self.scale(index) ** 2
            if pixels > room:
                groups.append([])
                room = self.source.GROUP_PIXELS
            groups[-1].append(index)
            room -= pixels
        return groups

    def release(self, index: int) -> None:
        """Free a level's memory."""
        self._maps.pop(index, None)
        for key in list(self.shared):
            if key[0] == index:
                self.shared.pop(key, None)

    def to_pixels(self, levels: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The picture's x and y for (N, ..., 2) columns and rows of the N given levels."""
        first, last = (int(levels.min()), int(levels.max())) if len(levels) else (0, 0)
        table = np.array([self.source.steps(self.scale(i)) for i in range(first, last + 1)])
        # Transposed, so that NumPy's inner loop runs over the N points and not over x and y.
        axes = 2, *[1] * (points.ndim - 2), -1
        pixels = np.subtract(points.T, np.reshape(self.pad, axes), order="C", dtype=float)
        pixels *= table.T.take(levels - first, 1).reshape(axes)
        return np.ascontiguousarray(pixels.T)
