"""The detector of poses for a fixed camera: one figure for each piece of the foreground."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.detections import Detections
from eyespot.detector import Detector, SearchOptions
from eyespot.features.background import Background, despeckled
from eyespot.io.images import ImageLike, as_pixels
from eyespot.methods.pose.limbs import Limbs
from eyespot.methods.pose.pose_tree import as_poses
from eyespot.methods.pose.silhouette import SIDE
from eyespot.methods.pose.skeleton import check_skeleton
from eyespot.ops.grey import to_grey
from eyespot.ops.octaves import Octaves
from eyespot.ops.suppress import top_k
from eyespot.ops.warp import placing
from eyespot.storage import require

MOST_FIGURES = 100
"""In one picture; the largest pieces of foreground are taken."""

_LEAST_AREA = 150
"""In pixels. Smaller pieces of foreground show no limbs."""
_GAP = 2
"""The rows of background that may cut across a figure, as a belt does."""
_ALL_OF_IT = 0.9
"""Foreground over this share of a picture is a change of light, and no figure."""


class Piece(NamedTuple):
    """A piece of foreground in a square mask; picture = mask position * `step` + `corner`."""

    mask: np.ndarray
    step: float
    corner: np.ndarray

    def figures_on(self, figures: np.ndarray) -> np.ndarray:
        """Those of the picture's (N, K, 2) figures that lie on this piece, in the mask's pixels."""
        own = (figures - self.corner) / self.step
        own = own[((own >= 0) & (own < SIDE)).all((1, 2))]
        x, y = own.astype(int).T
        return np.asarray(own[(self.mask[y, x] > 0).mean(0) > 0.5])


def foreground(image: ImageLike, background: Background | None) -> np.ndarray:
    return (
        background.foreground(image) if background else despeckled(to_grey(as_pixels(image)) > 127)
    )


def pieces(mask: np.ndarray, size: float, least: float = 0) -> Iterator[Piece]:
    """The connected pieces, bridging small gaps, largest first, at an area of `size` squared.

    Those whose box is far too small for a figure of size `least` are left out.
    """
    if not _LEAST_AREA <= np.count_nonzero(mask) <= _ALL_OF_IT * mask.size:
        return
    from scipy import ndimage

    grown = mask.copy()
    for shift in range(1, _GAP + 1):
        grown[shift:] |= mask[:-shift]
    numbers, _ = ndimage.label(grown, np.ones((3, 3)))
    areas = np.bincount(numbers[mask], minlength=1)
    chosen = [n for n in top_k(areas, MOST_FIGURES) if areas[n] >= _LEAST_AREA]
    boxes = ndimage.find_objects(numbers, max(chosen)) if chosen else []
    for number in chosen:
        box, step = boxes[number - 1], math.sqrt(areas[number]) / size
        if numbers[box].size < (least / 2) ** 2:
            continue
        margin = 2 * math.ceil(step) + 1
        own = np.pad(((numbers[box] == number) & mask[box]) * np.uint8(255), margin)
        matrix = placing(np.divide(own.shape[::-1], 2), step, 0, SIDE, SIDE)
        square = Octaves(own[None]).warp(matrix, SIDE, SIDE)[0, 0] / np.float32(255)
        yield Piece(square, step, matrix[0, :, 2] + (box[1].start - margin, box[0].start - margin))


@dataclass(frozen=True, eq=False, kw_only=True)
class MaskPoseDetector(Detector, kind="mask-pose-detector"):
    """The confidence is the IoU of the pose's silhouette with its piece of foreground.

    Attributes:
        size: the root of a figure's area in the square mask that `limbs` works on.
        background: without one, pictures are masks with bright figures.
    """

    limbs: Limbs
    size: float
    keypoint_names: tuple[str, ...]
    background: Background | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        kinds = isinstance(self.limbs, Limbs) and isinstance(self.background, Background | None)
        require(kinds and len(self.class_names) == 1, "a part is missing or of the wrong kind")
        require(len(self.keypoint_names) == len(self.limbs.edges) + 1, "a keypoint has no name")
        require(1 <= self.size <= SIDE, "the figures have an impossible size")
        check_skeleton(self.keypoint_names, self.skeleton)

    @property
    def skeleton(self) -> tuple[tuple[int, int], ...]:
        return tuple(map(tuple, self.limbs.edges.tolist()))

    @property
    def sees_colour(self) -> bool:
        return self.background is not None

    def with_background(self, frames: Iterable[ImageLike]) -> Self:
        """A copy for the camera that took these frames; see `Background.learn`."""
        return replace(self, background=Background.learn(frames))

    def _pieces(self, image: ImageLike, least: float = 0) -> Iterator[Piece]:
        return pieces(foreground(image, self.background), self.size, least)

    def find(self, pixels: np.ndarray, search: SearchOptions) -> Detections:
        def fit(piece: Piece) -> Detections:
            pose = self.limbs.best_match(piece.mask)
            return as_poses(pose * piece.step + piece.corner, self.limbs.match(piece.mask, pose))

        found = Detections.concatenate(
            parallel_map(fit, self._pieces(pixels, search.min_size or 0))
        )
        return found[search.allows(found.size)].replace(class_name=self.class_names[0])

    def _find_in_region(
        self, pixels: np.ndarray, region: object, search: SearchOptions
    ) -> Detections:
        # The background is of the whole picture, so it is subtracted before the region is cut.
        mask = foreground(pixels, self.background) * np.uint8(255)
        return Detector._find_in_region(replace(self, background=None), mask, region, search)

    def sample(self, image: ImageLike, count: int, *, seed: int = 0) -> np.ndarray:
        """(count, K, 2) poses from the posterior, for the largest figure; none if there is none."""
        for piece in self._pieces(image):
            poses = self.limbs.sample(piece.mask, count, np.random.default_rng(seed))
            return np.asarray(poses * piece.step + piece.corner)
        return np.empty((0, len(self.keypoint_names), 2))
