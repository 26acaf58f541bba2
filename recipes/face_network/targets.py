"""Label assignment: which cells must find which face, and which must stay quiet."""

from typing import NamedTuple

import numpy as np

from . import boxes
from .network import STRIDES

LARGEST_TOLERATED = 200

# By level: the face sizes that it must find, and those that it may find without penalty.
_REQUIRED = np.array([(12, 36), (30, 80), (66, 150)])
_TOLERATED = np.array([(0, 46), (23, 100), (52, LARGEST_TOLERATED)])

# Distances from a face's centre, in units of its padded width and height.
_POSITIVE_RADIUS = 0.32
_TOLERATED_RADIUS = 0.55
_PADDING = 4


class Targets(NamedTuple):
    """Per cell. One that is neither positive nor negative has no classification loss."""

    positive: np.ndarray
    negative: np.ndarray
    regressed: np.ndarray  # Cells that may fire learn the box too, so that suppression joins them.
    boxes: np.ndarray


def assign(cells: np.ndarray, faces: np.ndarray, ignored: np.ndarray) -> Targets:
    """Give each cell to the nearest face of a size that suits its level."""
    x, y, strides = cells.T
    left, top, right, bottom = ignored.T[..., None]
    counted = ~((x >= left) & (x <= right) & (y >= top) & (y <= bottom)).any(0)
    if not len(faces):
        nothing = np.zeros(len(cells), bool)
        return Targets(nothing, counted, nothing, np.zeros((len(cells), 4), np.float32))

    faces = faces.astype(np.float32)
    centre_x, centre_y = boxes.centres(faces).T[..., None]
    width, height = boxes.extents(faces).T[..., None] + _PADDING
    distances = np.sqrt(((x - centre_x) / width) ** 2 + ((y - centre_y) / height) ** 2)
    sizes = boxes.sizes(faces)
    levels = np.searchsorted(STRIDES, strides)
    distances[~_suits(sizes, _TOLERATED)[:, levels]] = np.inf
    required = _suits(sizes, _REQUIRED)[:, levels]

    owners = distances.argmin(0)
    owned = owners, np.arange(len(cells))
    near = distances[owned] < _TOLERATED_RADIUS
    positive = required[owned] & (distances[owned] < _POSITIVE_RADIUS)
    # A face that falls between cells still gets the nearest one.
    findable = np.flatnonzero(required.any(1))
    nearest = np.where(required, distances, np.inf)[findable].argmin(1)
    owners[nearest] = findable
    positive[nearest] = near[nearest] = True
    regressed = near & (sizes[owners] >= _REQUIRED[0, 0])
    return Targets(positive, counted & ~near, regressed, faces[owners])


def _suits(sizes: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    return (sizes[:, None] >= ranges[:, 0]) & (sizes[:, None] <= ranges[:, 1])
