"""The channels of a frame, and as many again of its motion since the frame before."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from eyespot._native.threads import together
from eyespot.features.base import Stack
from eyespot.features.channels import Channels, ChannelSource
from eyespot.methods.motion.motion_map import CHANNELS, motion_map


@dataclass(frozen=True)
class MotionChannels(Channels, kind="motion-channels"):
    """Its planes are those of the frame, then those of the frame before."""

    @property
    def channels(self) -> int:
        return super().channels + CHANNELS

    @property
    def moving(self) -> bool:
        return True

    def planes(self, pixels: np.ndarray, previous: np.ndarray | None = None) -> np.ndarray:
        now = super().planes(pixels)
        before = now if previous is None else super().planes(previous)
        return np.concatenate(np.broadcast_arrays(now, before))

    def source(self, planes: np.ndarray) -> "MotionSource":
        return MotionSource(self, planes)


class _Differences(ChannelSource):
    FINEST_OCTAVE = 0
    """Doubled frames would take three quarters of the time, and show no more."""
    REACH = 26

    def _map(self, octave: int) -> tuple[np.ndarray, int]:
        if octave not in self._maps:
            planes = self.octaves[octave]
            self._maps[octave] = motion_map(planes), (planes.shape[2] + 1) // 2
        return self._maps[octave]


class MotionSource(_Differences):
    """`looks` is the source of the frame alone, which a model of single frames can share."""

    def __init__(self, features: MotionChannels, planes: np.ndarray) -> None:
        super().__init__(features, planes)
        self.looks = Channels(features.colour).source(planes[: len(planes) // 2])

    def prepare(self, scales: list[float]) -> None:
        together(partial(super().prepare, scales), partial(self.looks.prepare, scales))

    def fill(self, stack: Stack, steps: list[float], pad: tuple[int, int]) -> None:
        self.looks.fill(stack, steps, pad)
        table = stack.table.copy()
        table[:, 0] += table[:, 1:].prod(1) // 2
        super().fill(Stack(stack.cells, table), steps, pad)

    def windows(self, regions: np.ndarray, rows: int, columns: int) -> np.ndarray:
        looks = self.looks.windows(regions, rows, columns)
        return np.concatenate([looks, super().windows(regions, rows, columns)], -1)
