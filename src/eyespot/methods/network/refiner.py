"""The second stage: it moves and rescores each box, from the maps on a grid stretched over it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eyespot._native.jit import In, In2, Out3, f32, i64, inline, kernel, u8, u16
from eyespot._native.simd import Vector, convert, load, store
from eyespot.convnet.plan import MapSpec
from eyespot.detections import Detections
from eyespot.learn.network import CELL, Network
from eyespot.methods.network import outlines
from eyespot.methods.network.cells import EDGES
from eyespot.ops.boxes import offset_by, sides
from eyespot.scanning.refine import top_candidates
from eyespot.storage import Stored, require

# Chosen by cross-validation within the training splits of the hard sets.
GRID, SPAN = 6, 1.3
"""Cells along each side of the grid, and its sides over the box's."""
SHAPE_CHANNELS, SHAPE_UNITS = 16, 24
"""The channels that tell a box's sides, and their steps for each octave."""
_SHAPE_ITEM = np.dtype((np.void, SHAPE_CHANNELS))
MOVE_UNIT = 0.2
"""An output of 1 moves an edge by this share of the box's side."""
STEPS = 1.0, 0.8
"""The share of the move that each look makes. The score is that of the last."""
WEIGHT = 0.5
"""The refiner's share in the geometric mean of its score and the scan's."""
_SURE, _WEAK = -1.5, 16
"""Candidates above these log odds are refined, and so many others per 416x320 pixels."""


@inline
def _blended(
    maps: In[u8], at: int, steps: tuple[int, int], shares: tuple[int, int], lanes: int
) -> Vector:
    """Twice the bilinear mean of four places. `shares` are sixteenths, across and down."""
    (beside, below), (across, down) = steps, shares
    upper = convert(load(maps, at, lanes), u16) * (16 - across)
    upper += convert(load(maps, at + beside, lanes), u16) * across
    lower = convert(load(maps, at + below, lanes), u16) * (16 - across)
    lower += convert(load(maps, at + below + beside, lanes), u16) * across
    return convert((upper * (16 - down) + lower * down + 64) >> 7, u8)


@kernel
def _align(
    maps: In[u8],
    shape: In[i64],
    views: In[i64],
    boxes: In2[f32],
    cells: Out3[u8],
    first: int,
    grid: int,
    span: float,
) -> None:
    """RoIAlign (He et al. 2017) of boxes measured in cells, at twice the maps' values."""
    height, width, channels = shape[0], shape[1], shape[2]
    for n in range(len(boxes)):
        for row in range(grid):
            share = ((row + 0.5) / grid - 0.5) * span + 0.5
            y = min(max(boxes[n, 1] + share * (boxes[n, 3] - boxes[n, 1]) - 0.5, 0), height - 1)
            top, down = int(y), int((y - int(y)) * 16 + 0.5)
            below = width * channels * (top + 1 < height)
            for column in range(grid):
                share = ((column + 0.5) / grid - 0.5) * span + 0.5
                x = min(max(boxes[n, 0] + share * (boxes[n, 2] - boxes[n, 0]) - 0.5, 0), width - 1)
                left, across = int(x), int((x - int(x)) * 16 + 0.5)
                beside = channels * (left + 1 < width)
                start = ((views[n] * height + top) * width + left) * channels
                to = ((n * grid + row) * grid + column) * cells.shape[2] + first
                steps, shares = (beside, below), (across, down)
                for at in range(0, channels - 16, 32):
                    store(cells, to + at, _blended(maps, start + at, steps, shares, 32))
                if channels % 32:
                    at = channels - 16
                    store(cells, to + at, _blended(maps, start + at, steps, shares, 16))


def describe_boxes(
    maps: Sequence[np.ndarray], strides: Sequence[int], views: np.ndarray, boxes: np.ndarray
) -> np.ndarray:
    """(N, cells, channels) bytes, from (views, rows, columns, channels) maps.

    The last channels tell the box's width and height, which stretching hides.
    """
    widths = np.cumsum([0, *(own.shape[3] for own in maps)]).tolist()
    cells = np.empty((len(boxes), GRID * GRID, widths[-1] + SHAPE_CHANNELS), u8)
    for own, stride, first in zip(maps, strides, widths, strict=False):
        scaled = np.ascontiguousarray(boxes / stride, f32)
        _align(own.ravel(), np.array(own.shape[1:]), views, scaled, cells, first, GRID, SPAN)
    shapes = (np.log2(np.maximum(sides(boxes), 1)) * SHAPE_UNITS).clip(0, 255).astype(u8)
    # As one wide item a cell, which is copied several times as fast as its bytes.
    told = shapes[:, None].repeat(SHAPE_CHANNELS // 2, 1).reshape(-1, 1, SHAPE_CHANNELS)
    cells.view(_SHAPE_ITEM)[..., -1:] = told.view(_SHAPE_ITEM)
    return cells


def moved_boxes(boxes: np.ndarray, outputs: np.ndarray, share: float = 1.0) -> np.ndarray:
    return offset_by(boxes, share * MOVE_UNIT * outputs[:, :EDGES].clip(-2, 2))


@dataclass(frozen=True, eq=False)
class RoiRefiner(Stored, kind="network-refiner"):
    """The network gives four moves and a logit a class; if `oriented`, then an outline's code."""

    network: Network
    oriented: bool = False

    def check(self, maps: Sequence[MapSpec], classes: int) -> None:
        shape = GRID, GRID, sum(own.channels for own in maps) + SHAPE_CHANNELS
        fits = not any(own.floats or own.channels % CELL for own in maps)
        outputs = EDGES + classes + outlines.CODE * self.oriented
        fits &= self.network.shape == shape and self.network.outputs == outputs
        require(fits, "the refiner does not fit the backbone")

    def refine(
        self,
        maps: Sequence[np.ndarray],
        strides: Sequence[int],
        found: Detections,
        size: Sequence[int],
    ) -> Detections:
        """From the scan's boxes in a picture of that width and height."""
        weak = round(_WEAK * max(size[0] * size[1] / (416 * 320), 1))
        found = found[top_candidates(found.confidence, weak, _SURE)]
        boxes, views, stacked = found.xyxy, np.zeros(len(found), i64), [own[None] for own in maps]
        for share in STEPS:
            outputs = self.network.run(describe_boxes(stacked, strides, views, boxes))
            seen, boxes = boxes, moved_boxes(boxes, outputs, share)
        logits = outputs[np.arange(len(found)), EDGES + found.class_id].astype(float)
        surprise = (1 - WEIGHT) * np.logaddexp(0, -found.confidence)
        surprise += WEIGHT * np.logaddexp(0, -logits)
        found = found.replace(xyxy=boxes, confidence=-np.log(np.expm1(surprise + 1e-9)))
        if self.oriented:
            corners, angle = outlines.decode(outputs[:, -outlines.CODE :], seen)
            found = found.replace(corners=corners, angle=angle)
        return found.clipped(*size)
