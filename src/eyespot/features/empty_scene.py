"""What a fixed camera sees when no object is there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from eyespot.ops.grey import to_grey, to_planes
from eyespot.ops.octaves import Octaves
from eyespot.ops.resize import resize
from eyespot.storage import Stored, require, require_array

_SAMPLES = 48
"""Frames are compared at about so many points along their shorter side."""
_SAME_GREY, _SAME_SHARE = 12, 0.7
_SAME_ASPECT = 0.02


@dataclass(frozen=True, eq=False)
class EmptyScene(Stored, kind="empty-scene"):
    """`planes` are (1 or 3, height, width)."""

    planes: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.planes, "the scene", np.uint8, (None, None, None))
        require(len(self.planes) in (1, 3) and self.planes.size, "the scene is no picture")

    @classmethod
    def median(cls, frames: Sequence[np.ndarray], objects: Sequence[np.ndarray]) -> Self:
        """Of each pixel, over the frames' planes, leaving out each frame's (N, 4) boxes."""
        stack = np.stack(np.broadcast_arrays(*frames))
        # Black and white take turns in the boxes, and so cancel out.
        filler = np.zeros(stack.shape[2:], np.uint8)
        for planes, boxes in zip(stack, objects, strict=True):
            covered = np.zeros(filler.shape, bool)
            for left, top, right, bottom in np.rint(boxes).clip(0).astype(int):
                covered[top:bottom, left:right] = True
            planes[:, covered] = filler[covered]
            filler[covered] ^= 255
        return cls(np.sort(stack, 0, "stable")[len(stack) // 2].copy())

    @cached_property
    def _octaves(self) -> Octaves:
        return Octaves(self.planes)

    def sized(self, height: int, width: int) -> np.ndarray:
        if self.planes.shape[1:] == (height, width):
            return self.planes
        return resize(self._octaves.scaled(min(width / self.planes.shape[2], 1)), width, height)

    def matches(self, pixels: np.ndarray) -> bool:
        """Whether most of a grey or RGB frame, of any size, shows this scene in this light."""
        (height, width), (count, rows, columns) = pixels.shape[:2], self.planes.shape
        if abs(width * rows / (height * columns) - 1) > _SAME_ASPECT:
            return False
        step = min(width, height) // _SAMPLES + 1
        some = np.ascontiguousarray(pixels[::step, ::step])
        own = to_planes(to_grey(some) if count == 1 else some).astype(np.int16)
        apart = abs(own - self.sized(height, width)[:, ::step, ::step]).max(0)
        return np.count_nonzero(apart <= _SAME_GREY) >= _SAME_SHARE * apart.size
