"""The backbone never changes, so each view is described once and its maps are kept."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eyespot._native.jit import In, In2, Out2, f32, i32, i64, kernel, u8
from eyespot._native.simd import convert, load, store
from eyespot._native.threads import parallel_map
from eyespot.convnet.network import Convnet
from eyespot.detections import Detections
from eyespot.methods.network.views import ViewAugmentation, make_view
from eyespot.training.training_set import TrainingImage

_SAMPLED_VIEWS = 64
_LEAST_DEVIATION = 2

ScaledImage = tuple[TrainingImage, float]


@kernel
def _standardise(
    cells: In2[u8], rows: In[i64], groups: In[i64], mean: In[f32], gains: In2[f32], out: Out2[f32]
) -> None:
    """Each group of rows has its own gains."""
    width = cells.shape[1]
    for n in range(len(rows)):
        for x in range(0, width, 16):
            values = convert(convert(load(cells, rows[n] * width + x, 16), i32), f32)
            gain = load(gains, groups[n] * width + x, 16)
            store(out, n * width + x, (values - load(mean, x, 16)) * gain)


class Standard(NamedTuple):
    """The mean and the deviation of each channel of a map, in bytes."""

    mean: np.ndarray
    deviation: np.ndarray

    def gains(self, groups: int, dropout: float, rng: np.random.Generator) -> np.ndarray:
        """For `read`. Dropout takes the same channels from all rows of a group."""
        kept = rng.random((groups, len(self.mean)), f32) >= dropout
        return np.asarray(kept / (self.deviation * f32(1 - dropout)))

    def read(
        self, cells: np.ndarray, rows: np.ndarray, groups: np.ndarray, gains: np.ndarray
    ) -> np.ndarray:
        """Some rows of the cells in standard units, and a row of zeros after them."""
        values = np.empty((len(rows) + 1, len(self.mean)), f32)
        _standardise(cells, rows, groups, self.mean, gains, values)
        values[-1] = 0
        return values


class ViewStore:
    """Room for `capacity` views.

    Attributes:
        maps: for each output of the backbone, (capacity, rows, columns, channels) bytes.
        labels: those of each view so far.
    """

    def __init__(self, backbone: Convnet, changes: ViewAugmentation, capacity: int) -> None:
        self.backbone, self.changes, self.capacity = backbone, changes, capacity
        specs = backbone.output_specs
        self.strides = backbone.output_strides
        shapes = ((changes.side // spec.stride,) * 2 + (spec.channels,) for spec in specs)
        self.maps = [np.empty((capacity, *shape), np.uint8) for shape in shapes]
        self.labels: list[Detections] = []

    @cached_property
    def standards(self) -> list[Standard]:
        """Of each map, over some of the first views. The learners' weights are in these units."""
        some = (own[: len(self) : max(len(self) // _SAMPLED_VIEWS, 1)] for own in self.maps)
        cells = (own.reshape(-1, own.shape[3])[::3].astype(f32) for own in some)
        return [Standard(own.mean(0), own.std(0) + f32(_LEAST_DEVIATION)) for own in cells]

    def __len__(self) -> int:
        return len(self.labels)

    def keep(self, rows: list[int]) -> None:
        """Drop all other views. The rows are in rising order."""
        for maps in self.maps:
            for new, old in enumerate(rows):
                maps[new] = maps[old]
        self.labels = [self.labels[row] for row in rows]

    def add(
        self,
        images: Sequence[ScaledImage],
        shares: np.ndarray,
        count: int,
        rng: np.random.Generator,
    ) -> list[list[int]]:
        """Make `count` views, in which each picture has its share, and give their pictures."""
        ends = shares.cumsum() / shares.sum()
        draws = [ends.searchsorted((np.arange(count) + rng.random()) / count) for _ in range(4)]
        # The first pictures stay in order, in which video is quickest to read.
        chosen = np.column_stack([draws[0], *map(rng.permutation, draws[1:])])
        first, generators = len(self), rng.spawn(count)

        def describe(number: int) -> tuple[Detections, list[int]]:
            own = [images[n] for n in chosen[number]]
            view = make_view(own, self.changes, generators[number])
            for kept, made in zip(self.maps, self.backbone.run_picture(view.planes), strict=True):
                kept[first + number] = made
            return view.labels, chosen[number, : view.pictures].tolist()

        described = parallel_map(describe, range(count))
        self.labels += [labels for labels, _ in described]
        return [pictures for _, pictures in described]
