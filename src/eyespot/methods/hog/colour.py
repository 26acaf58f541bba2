"""A second linear SVM, over the colours that HOG does not see, for the template's candidates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eyespot.detections import Detections
from eyespot.features.base import Features
from eyespot.learn.linear import softmax
from eyespot.ops.boxes import centres, sides
from eyespot.ops.octaves import Octaves, halve
from eyespot.ops.warp import placing
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Refiner, top_candidates
from eyespot.scanning.scorer import Window
from eyespot.storage import Stored, require, require_array

CELL = 2
"""Samples along each side of a cell."""
ZONES = "middle", "rim", "surroundings"

_MIDDLE = 0.6
"""The share of a box's sides that its middle takes: about a third of its area."""
_FLAT = 0.03
"""Added to a crop's contrast, on a scale of 0 to 1, so that noise is not magnified."""
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32) / 255
"""From RGB bytes to brightness, red minus green, and yellow minus blue."""
_WEAK = 24
"""How many candidates with a negative score get a look, per 640x480 pixels. On the user tasks'
training splits, 16 lost 0.01 of AP50 and 30 almost nothing."""


def crop_steps(window: Window, boxes: np.ndarray) -> np.ndarray:
    """(N, 2) the picture's pixels per sample, with the window stretched to fit each box."""
    return sides(boxes) / (window.width * CELL, window.height * CELL)


def crop_size(window: Window) -> tuple[int, int]:
    return window.columns * CELL, window.rows * CELL


def cell_colours(crops: np.ndarray) -> np.ndarray:
    """(N, rows, columns, 3) opponent colours, from (planes, N, height, width) RGB or grey."""
    planes, count, height, width = crops.shape
    means = halve(crops.reshape(planes, -1, width)).astype(np.float32)
    colours = np.einsum("op,pyx->yxo", _OPPONENTS, np.broadcast_to(means, (3, *means.shape[1:])))
    return colours.reshape(count, height // CELL, width // CELL, 3)


def to_rgb(colours: np.ndarray) -> np.ndarray:
    """(..., 3) opponent colours as RGB from 0 to 1."""
    return (colours @ np.linalg.inv(255 * _OPPONENTS).T).clip(0, 1)


@dataclass(frozen=True, eq=False)
class ColourDescriptor(Stored, kind="colour-descriptor"):
    """Where a box is lighter, redder or yellower than its mean; and which colours each zone has.

    Attributes:
        palette: (colours, 3) the centres of the histograms' bins, in opponent colours.
        variance: of the Gaussian by which a cell is shared among the bins.
    """

    window: Window
    palette: np.ndarray
    variance: float

    def __post_init__(self) -> None:
        require(isinstance(self.window, Window), "a part is missing")
        require_array(self.palette, "the palette", np.float32, (None, 3))
        require(len(self.palette) and 1e-6 <= self.variance < np.inf, "the palette is impossible")

    @property
    def layout_length(self) -> int:
        return self.window.rows * self.window.columns * 3

    @property
    def length(self) -> int:
        return self.layout_length + len(ZONES) * len(self.palette)

    @cached_property
    def _zones(self) -> np.ndarray:
        """(zones, cells) each cell's weight in each zone's mean."""
        window = self.window
        y, x = np.mgrid[: window.rows, : window.columns] + 0.5
        across = abs(2 * x - window.columns) / window.width
        down = abs(2 * y - window.rows) / window.height
        zone = np.digitize(np.maximum(across, down).ravel(), (_MIDDLE, 1))
        members = zone == np.arange(len(ZONES))[:, None]
        return (members / members.sum(1, keepdims=True).clip(1)).astype(np.float32)

    def describe(self, colours: np.ndarray) -> np.ndarray:
        """(N, `length`) from `cell_colours`: the layout, then the roots of the histograms."""
        cells = colours.reshape(len(colours), -1, 3)
        layout = (cells - cells.mean(1, keepdims=True)).reshape(len(cells), -1)
        layout /= np.sqrt(np.square(layout).sum(1, keepdims=True) / cells.shape[1]) + _FLAT
        nearness = np.einsum("nco,bo->ncb", cells, self.palette)
        nearness -= np.square(self.palette).sum(1) / 2
        histograms = np.einsum("zc,ncb->nzb", self._zones, softmax(nearness / self.variance))
        return np.hstack([layout, np.sqrt(histograms).reshape(len(cells), -1)])

    def describe_boxes(self, octaves: Octaves, boxes: np.ndarray) -> np.ndarray:
        size = crop_size(self.window)
        matrices = placing(centres(boxes), crop_steps(self.window, boxes), 0, *size)
        return self.describe(cell_colours(octaves.warp(matrices, *size)))


@dataclass(frozen=True, eq=False)
class ColourRescorer(Refiner, kind="colour-rescorer"):
    """Adds a linear SVM's score to the best candidates of one class, and drops its others."""

    class_id: int
    descriptor: ColourDescriptor
    weights: np.ndarray
    bias: float

    def __post_init__(self) -> None:
        require(isinstance(self.descriptor, ColourDescriptor), "a part is missing")
        require_array(self.weights, "the colours' weights", np.float32, (self.descriptor.length,))
        require(np.isfinite(self.bias), "the bias is not finite")

    def check(self, features: Features, classes: int) -> None:
        fits = 0 <= self.class_id < classes and not features.moving
        require(fits, "the colours do not suit the detector")

    def refine(self, pyramid: Pyramid, found: Detections) -> Detections:
        kept = found.class_id != self.class_id
        own = np.flatnonzero(~kept)
        if not len(own):
            return found
        own = own[top_candidates(found.confidence[own], pyramid.allowance(_WEAK))]
        rows = self.descriptor.describe_boxes(pyramid.source.octaves, found.xyxy[own].astype(float))
        scores = found.confidence.copy()
        scores[own] += np.einsum("nv,v", rows, self.weights) + self.bias
        kept[own] = True
        return found.replace(confidence=scores)[kept]
