"""Keypoints of one object in a crop: a template for each, and any spatial model over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from eyespot.errors import InputError
from eyespot.features.fhog import fhog
from eyespot.io.images import ImageLike, as_pixels
from eyespot.ops.correlate_bytes import DEPTH, Bank, correlate, make_bank
from eyespot.ops.grey import to_planes
from eyespot.ops.octaves import Octaves
from eyespot.ops.peaks import peaks
from eyespot.parts.cells import cut
from eyespot.parts.spatial import SpatialModel, make_graph
from eyespot.parts.templates import whitened_templates
from eyespot.storage import Stored, require, require_array

MAX_CROP_PIXELS = 1 << 24
"""After scaling to the parts' size."""

_CELL = 4
_SIDE = 6
"""Of a filter, in cells."""
_BACKGROUND_PATCHES = 6000
"""About five for each value of a filter, to estimate their covariance."""
_SMALLEST_PART = 6


@dataclass(frozen=True, eq=False)
class KeypointModel(Stored, kind="keypoint-model"):
    """Finds every keypoint once, in crops where the object has about the size that it learned.

    Attributes:
        filters: (K, 6, 6, 32).
        part_size: the pixels that a filter spans.
    """

    filters: np.ndarray
    spatial: SpatialModel
    part_size: float

    def __post_init__(self) -> None:
        require(isinstance(self.spatial, SpatialModel), "the spatial model is missing")
        require_array(
            self.filters, "the filters", np.float32, (len(self.spatial.graph), _SIDE, _SIDE, DEPTH)
        )
        require(
            len(self.filters) and _SMALLEST_PART <= self.part_size < np.inf,
            "the parts have no size",
        )

    @classmethod
    def fit(
        cls,
        images: Sequence[ImageLike],
        points: ArrayLike,
        *,
        graph: str = "tree",
        k: int = 2,
        part_size: float = 16,
    ) -> Self:
        """From crops and their (N, K, 2) keypoints; `graph` and `k` are those of `make_graph`."""
        places, rng = np.asarray(points, float), np.random.default_rng(0)
        if (
            places.shape[::2] != (len(images), 2)
            or not places.size
            or not np.isfinite(places).all()
        ):
            raise InputError(f"points must be ({len(images)}, K, 2) numbers, not {places.shape}.")
        if not _SMALLEST_PART <= part_size < np.inf:
            raise InputError(f"part_size must be at least {_SMALLEST_PART} pixels.")
        spatial = SpatialModel.fit(places, make_graph(graph, places, k))
        sums, background = np.zeros((places.shape[1], _SIDE, _SIDE, DEPTH)), []
        for image, own in zip(images, places, strict=True):
            cells, steps = _describe(image, part_size)
            sums += cut(cells, np.rint(own / steps).astype(int), _SIDE, _SIDE)
            count = rng.poisson(_BACKGROUND_PATCHES / len(images))
            others = rng.integers(np.subtract(cells.shape[1::-1], _SIDE - 1), size=(count, 2))
            background.append(cut(cells, others, _SIDE, _SIDE))
        filters, _ = whitened_templates(sums / len(images), np.concatenate(background))
        return cls(filters, spatial, float(part_size))

    @cached_property
    def _bank(self) -> Bank:
        return make_bank(list(self.filters))

    def locate(self, image: ImageLike) -> np.ndarray:
        """(K, 2) x and y: the best joint choice among the peaks of each keypoint's scores."""
        cells, steps = _describe(image, self.part_size)
        places, scores = [], []
        for own in correlate(cells, self._bank):
            y, x = peaks(own, most=self.spatial.candidates)
            places.append(
                np.column_stack([x + _summit(own, y, x), y + _summit(own.T, x, y)]) * steps
            )
            scores.append(own[y, x])
        chosen = self.spatial.best(places, scores)
        return np.array([own[row] for own, row in zip(places, chosen, strict=True)])


def _describe(image: ImageLike, part_size: float) -> tuple[np.ndarray, np.ndarray]:
    """Cells, padded so that a filter's corner counts as its centre, and their size in pixels."""
    octaves, scale = Octaves(to_planes(as_pixels(image))), _SIDE * _CELL / part_size
    if octaves.width * octaves.height * scale**2 > MAX_CROP_PIXELS:
        raise InputError(
            f"A crop of {octaves.width}x{octaves.height} is far larger than its parts."
        )
    cells = fhog(octaves.scaled(scale), _CELL, (_SIDE // 2, _SIDE // 2))
    return cells, np.multiply(octaves.steps(scale), _CELL)


def _summit(scores: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """How far along its row each peak's parabola is highest."""
    left, middle, right = scores[
        rows, (columns + np.array([[-1], [0], [1]])).clip(0, scores.shape[1] - 1)
    ]
    return np.asarray((right - left) / np.maximum(2 * (2 * middle - left - right), 1e-9))
