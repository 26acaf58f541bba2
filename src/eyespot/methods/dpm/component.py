"""One view of a deformable object: a root filter, with parts on springs at twice the resolution."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from eyespot.features.fhog import mirrored
from eyespot.ops.boxes import centres, offset_by, sides
from eyespot.ops.correlate_bytes import DEPTH
from eyespot.storage import Stored, require, require_array

LONGEST_ROOT = 40
LONGEST_PART = 6
MOST_PARTS = 32
_LONGEST_MOVE = 0.45
"""Of a predicted edge, in the box's sides. Under a half, opposite edges cannot cross."""
_LARGEST_VALUE = 1e4


@dataclass(frozen=True, eq=False)
class Component(Stored, kind="deformable-component"):
    """The score is the root's, plus each part's less its stretch, plus the bias.

    Attributes:
        root: (height, width, 32) weights on the bytes of `fhog`.
        parts: (P, height, width, 32), for cells of half the size.
        anchors: (P, 2) x and y of each part at rest, in its own cells from the root's corner.
        springs: (P, 4) the first four fields of a `Spring`.
        edges: (2 P + 3, 4) takes `layout` to the offsets of the object's edges, if given.
        small_bias: added on levels whose scale is above `small_scale`.
    """

    root: np.ndarray
    bias: float = 0.0
    parts: np.ndarray = field(default_factory=lambda: np.zeros((0, 1, 1, DEPTH), np.float32))
    anchors: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    springs: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    edges: np.ndarray | None = None
    small_bias: float = 0.0
    small_scale: float = 1.0

    def __post_init__(self) -> None:
        require_array(self.root, "a root", np.float32, (None, None, DEPTH))
        require_array(self.parts, "the parts", np.float32, (None, None, None, DEPTH))
        count, *shape = self.parts.shape[:3]
        require(
            all(0 < n <= LONGEST_ROOT for n in self.size), f"a root is over {LONGEST_ROOT} cells"
        )
        require(all(0 < n <= LONGEST_PART for n in shape), f"a part is over {LONGEST_PART} cells")
        require(count <= MOST_PARTS, f"a root has over {MOST_PARTS} parts")
        require_array(self.anchors, "the anchors", np.int64, (count, 2), below=2 * LONGEST_ROOT)
        require_array(self.springs, "the springs", np.float32, (count, 4))
        require((self.springs[:, ::2] >= 0).all(), "a spring pushes outward")
        numbers: list[Any] = [
            self.root,
            self.parts,
            self.springs,
            self.bias,
            self.small_bias,
            self.small_scale,
        ]
        if self.edges is not None:
            require_array(self.edges, "the box predictor", np.float32, (2 * count + 3, 4))
            numbers.append(self.edges)
        require(all((np.abs(each) < _LARGEST_VALUE).all() for each in numbers), "a weight is huge")

    @property
    def size(self) -> tuple[int, int]:
        """The root's width and height, in cells."""
        return self.root.shape[1], self.root.shape[0]

    def mirrored(self) -> Self:
        """The same view facing the other way."""
        anchors = self.anchors.copy()
        anchors[:, 0] = 2 * self.size[0] - self.parts.shape[2] - anchors[:, 0]
        springs = self.springs * np.array([1, -1, 1, 1], np.float32)
        edges = self.edges
        if edges is not None:
            edges = edges[:, [2, 1, 0, 3]] * np.array([-1, 1, -1, 1], np.float32)
            edges[:-1:2] *= -1
        root, parts = mirrored(self.root), mirrored(self.parts)
        return replace(self, root=root, parts=parts, anchors=anchors, springs=springs, edges=edges)

    def predict(self, visible: np.ndarray, filters: np.ndarray) -> np.ndarray:
        """The objects' boxes; the arguments are those of `layout`."""
        if self.edges is None:
            return visible
        offsets = layout(visible, filters) @ self.edges
        return offset_by(visible, offsets, _LONGEST_MOVE)


def layout(visible: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """(N, 2 P + 3) where root and parts lie in the root's visible box, and a constant.

    `visible` is (N, 4), the roots' boxes cut to the picture; `filters` is (N, 1 + P, 4).
    """
    places = (centres(filters) - centres(visible)[:, None]) / sides(visible)[:, None]
    return np.column_stack(
        [places.reshape(len(visible), 2 * filters.shape[1]), np.ones(len(visible))]
    )
