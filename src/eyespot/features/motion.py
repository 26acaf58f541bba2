"""The channels of a frame, and as many again of its motion since the frame before."""

from dataclasses import dataclass

import numpy as np

from eyespot.features.base import Features, Source
from eyespot.features.channels import Channels, ChannelSource
from eyespot.ops.motion_map import CHANNELS, motion_map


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

    def source(self, planes: np.ndarray) -> ChannelSource:
        return _BothSource(self, planes)


class _MotionSource(ChannelSource):
    def _map(self, octave: int, strips: int = 1) -> tuple[np.ndarray, int]:
        if octave not in self._maps:
            planes = self.octaves[octave]
            self._maps[octave] = motion_map(planes), (planes.shape[2] + 1) // 2
        return self._maps[octave]


class _BothSource(_MotionSource):
    def __init__(self, features: Features, planes: np.ndarray) -> None:
        super().__init__(features, planes)
        self._looks = ChannelSource(features, planes[: len(planes) // 2])

    def prepare(self, scales: list[float]) -> None:
        self._looks.prepare(scales)
        super().prepare(scales)

    stack = Source.stack

    def level(self, scale: float, pad: tuple[int, int]) -> np.ndarray:
        return np.concatenate([self._looks.level(scale, pad), super().level(scale, pad)])

    def windows(self, regions: np.ndarray, rows: int, columns: int) -> np.ndarray:
        looks = self._looks.windows(regions, rows, columns)
        return np.concatenate([looks, super().windows(regions, rows, columns)], -1)
