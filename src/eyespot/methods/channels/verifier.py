"""The end of the cascade: a small convolutional network looks at the survivors' own pixels."""

from dataclasses import dataclass

import numpy as np

from eyespot._native import simd
from eyespot._native.jit import Out2, f32, i32, kernel, u8
from eyespot._native.simd import convert, load, store
from eyespot._native.threads import in_strips
from eyespot.detections import Detections
from eyespot.features.base import Features, ImageFeatures
from eyespot.learn.network import Network
from eyespot.methods.channels.box_refiner import OUTPUTS, QUALITY, fitted
from eyespot.ops.boxes import centres, sides
from eyespot.ops.warp import placing
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.refine import Refiner, top_distinct_candidates
from eyespot.storage import Stored, require, stored_as

_RUN = 16
_PIXELS_A_BOX = 20_000
"""About how many pixels could be made grey in the time that verifying a box takes."""


@kernel
def _normalise(crops: Out2[u8]) -> None:
    """Give each row a mean of 128 and a deviation of about 48. Rows are whole runs."""
    size = crops.shape[1]
    for start in range(0, crops.size, size):
        sums = squares = simd.splat(i32(0), _RUN)
        for at in range(start, start + size, _RUN):
            values = convert(load(crops, at, _RUN), i32)
            sums, squares = sums + values, squares + values * values
        mean = simd.total(sums) / size
        variance = simd.total(convert(squares, np.int64)) / size - mean * mean
        gain = f32(48 / np.sqrt(variance + 36))
        for at in range(start, start + size, _RUN):
            scaled = (convert(convert(load(crops, at, _RUN), i32), f32) - f32(mean)) * gain + 128.5
            store(crops, at, convert(convert(simd.minimum(simd.maximum(scaled, 0), 255), i32), u8))


@dataclass(frozen=True)
class Crop(Stored, kind="crop"):
    """Pixels stretched over a box and its surroundings, which are `span` times its sides."""

    height: int
    width: int
    planes: int
    span: float

    def __post_init__(self) -> None:
        sizes = self.height, self.width
        require(all(0 < side <= 256 and side % 4 == 0 for side in sizes), "the crop is impossible")
        require(self.planes in (1, 3) and 1 <= self.span <= 4, "the crop is impossible")

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.planes

    def describe(self, source: ImageFeatures, boxes: np.ndarray) -> np.ndarray:
        """A row of bytes per box, with the light evened out."""
        steps = sides(boxes) * self.span / (self.width, self.height)
        matrices = placing(centres(boxes), steps, 0, self.width, self.height)
        tiles = source.octaves.warp(matrices, self.width, self.height)
        crops = np.empty((len(boxes), self.height * self.width * self.planes), u8)
        for plane in range(self.planes):
            crops[:, plane :: self.planes] = tiles[plane % len(tiles)].reshape(
                -1, self.height * self.width
            )
        _normalise(crops)
        return crops


@dataclass(frozen=True, eq=False)
class Verifier(Refiner, kind="verifier"):
    """Adds the network's log odds to each score, and moves each box part of the way it says.

    Attributes:
        max_weak_candidates: how many with a negative score are verified, per 640x480 pixels.
        weights: of the earlier score and of the network's.
        offset_gain: the share of the move that is made.
    """

    crop: Crop
    network: Network
    max_weak_candidates: int = stored_as("doubtful", 12)
    weights: tuple[float, float] = (0.5, 1.0)
    offset_gain: float = stored_as("trust", 0.5)

    def __post_init__(self) -> None:
        require(self.network.shape == self.crop.shape, "the network does not fit")
        require(self.network.outputs == OUTPUTS, "the network does not fit")
        require(
            self.max_weak_candidates >= 0 and 0 <= self.offset_gain <= 1, "a setting is impossible"
        )
        require(
            np.isfinite(self.weights).all() and len(self.weights) == 2, "a weight is impossible"
        )

    def check(self, features: Features, classes: int) -> None:
        """Any planes will do."""

    def refine(self, pyramid: Pyramid, found: Detections) -> Detections:
        found = found[top_distinct_candidates(found, pyramid.allowance(self.max_weak_candidates))]
        boxes = found.xyxy.astype(float)

        def verify_some(start: int, end: int) -> np.ndarray:
            return self.network.run(self.crop.describe(pyramid.source, boxes[start:end]))

        outputs = np.concatenate(in_strips(verify_some, len(boxes), len(boxes) * _PIXELS_A_BOX))
        scores = self.weights[0] * found.confidence + self.weights[1] * outputs[:, QUALITY]
        return found.replace(
            xyxy=fitted(boxes, outputs * self.offset_gain, pyramid), confidence=scores
        )
