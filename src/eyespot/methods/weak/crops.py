"""What the pretrained backbone sees in parts of a picture."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from eyespot.convnet.network import Convnet
from eyespot.features.backbone import load_backbone
from eyespot.io.sample import Sample
from eyespot.ops.boxes import centres, sides
from eyespot.ops.grey import to_planes
from eyespot.ops.octaves import Octaves
from eyespot.ops.warp import placing

_PIXELS = 800 * 600
"""A larger picture may be decoded at this size."""
_SIDE = 96
_SPAN = 1.4
"""The side of the square that is described, over the longer side of its box."""
_GRID = 3


class Backbones(NamedTuple):
    """`deep` gives maps of strides 16 and 32, which tell kinds apart, and `fine` one of 8."""

    deep: Convnet
    fine: Convnet

    @classmethod
    def from_weights(cls, weights: Path) -> Self:
        return cls(load_backbone(weights, (3, 4)), load_backbone(weights, (1,)))


def cut_crops(sample: Sample, middles: np.ndarray, extents: np.ndarray, side: int) -> np.ndarray:
    """(N, planes, side, side) bytes, each stretched over a width and height of the picture."""
    planes = to_planes(sample.reduced(min((_PIXELS / np.prod(sample.size)) ** 0.5, 1)))
    gain = np.divide(planes.shape[:0:-1], sample.size)
    matrices = placing(middles * gain, extents * gain / side, 0, side, side)
    return Octaves(planes).warp(matrices, side, side).swapaxes(0, 1)


def describe_boxes(backbone: Convnet, sample: Sample, boxes: np.ndarray) -> np.ndarray:
    """A row of bytes for each box: the means of the backbone's maps over a coarse grid."""
    crops = cut_crops(sample, centres(boxes), _SPAN * sides(boxes).max(1, keepdims=True), _SIDE)
    rows = []
    for maps in map(np.stack, zip(*map(backbone.run_picture, crops), strict=True)):
        cells = maps.shape[1] // _GRID
        blocks = maps.reshape(len(boxes), _GRID, cells, _GRID, cells, -1)
        rows.append(blocks.sum((2, 4), np.uint16).reshape(len(boxes), -1) // cells**2)
    return np.hstack(rows).astype(np.uint8)
