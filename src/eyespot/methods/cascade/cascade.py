"""A cascade: stages of small trees, whose nodes test rectangles of a grey window."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from eyespot.storage import Stored, require, require_array

MAX_WINDOW = 512
MAX_NODES = 200_000
MAX_STAGES = 1000


@dataclass(frozen=True, eq=False)
class Tests(Stored):
    """One yes-or-no question about the window for each node. Every field has a row per node."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, groups: Sequence[Any]) -> Self:
        return cls(*(np.concatenate([getattr(g, f.name) for g in groups]) for f in fields(cls)))

    def corners(self) -> np.ndarray:
        """(nodes, points, 2): the x and y at which each test reads an integral image."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class HaarTests(Tests, kind="haar-tests"):
    """Go left if a weighted sum of rectangles, over the window's contrast, is under a threshold.

    Attributes:
        rectangles: (nodes, 3, 4) x, y, width and height. A tilted one hangs from its top corner.
        weights: (nodes, 3); 0 for an unused rectangle.
        tilted: whether the node's rectangles are turned by 45 degrees.
    """

    rectangles: np.ndarray
    weights: np.ndarray
    tilted: np.ndarray
    thresholds: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.rectangles, "a rectangle", np.int32, (None, 3, 4), below=MAX_WINDOW + 1)
        require_array(self.weights, "a rectangle's weight", np.float32, (len(self), 3))
        require_array(self.tilted, "tilted", np.bool_, (len(self),))
        require_array(self.thresholds, "a node's threshold", np.float32, (len(self),))

    def corners(self) -> np.ndarray:
        """Four to a rectangle, whose sum is the first and last minus the middle two."""
        x, y, width, height = np.moveaxis(self.rectangles, -1, 0)
        slant = self.tilted[:, None]
        left, down = height * slant, width * slant
        xs = np.stack([x, x + width, x - left, x + width - left], -1)
        ys = np.stack([y, y + down, y + height, y + height + down], -1)
        return np.stack([xs, ys], -1).reshape(-1, 12, 2)


@dataclass(frozen=True, eq=False)
class LbpTests(Tests, kind="lbp-tests"):
    """Go left if the pattern of a 3x3 grid of cells, compared with its centre, is in a set.

    Attributes:
        cells: (nodes, 4) x, y, width and height of the grid's top left cell.
        subsets: (nodes, 8) words, with a bit for each of the 256 patterns.
    """

    cells: np.ndarray
    subsets: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.cells, "a rectangle", np.int32, (None, 4), below=MAX_WINDOW + 1)
        require_array(self.subsets, "a set of patterns", np.int32, (len(self), 8))

    def corners(self) -> np.ndarray:
        """The grid's 16 points, row by row."""
        steps = np.array([(x, y) for y in range(4) for x in range(4)], np.int32)
        return self.cells[:, None, :2] + steps * self.cells[:, None, 2:]


@dataclass(frozen=True, eq=False)
class Cascade(Stored, kind="cascade"):
    """A window is accepted if, in every stage, its trees' leaves add up to the threshold.

    Attributes:
        children: (nodes, 2) left and right child, counted from the tree's root; 0 for a leaf.
        leaves: (nodes, 2) the value of each child that is a leaf.
        tree_sizes: nodes in each tree.
        stage_sizes: trees in each stage.
    """

    width: int
    height: int
    tests: HaarTests | LbpTests
    children: np.ndarray
    leaves: np.ndarray
    tree_sizes: np.ndarray
    stage_sizes: np.ndarray
    thresholds: np.ndarray

    def __post_init__(self) -> None:
        fits = min(self.window) >= 3 and max(self.window) <= MAX_WINDOW
        require(fits, f"its window must have sides of 3 to {MAX_WINDOW} pixels")
        require(isinstance(self.tests, HaarTests | LbpTests), "it has no tests")
        nodes = len(self.tests)
        require(nodes <= MAX_NODES, f"it has more than {MAX_NODES:,} nodes")
        require_array(self.children, "a child", np.int32, (nodes, 2), below=nodes)
        require_array(self.leaves, "a leaf", np.float32, (nodes, 2))
        for name, sizes in (("tree", self.tree_sizes), ("stage", self.stage_sizes)):
            require_array(sizes, f"a {name}'s size", np.int32, (None,), below=nodes + 1)
            require(sizes.size and sizes.all(), f"a {name} is missing or empty")
        require(len(self) <= MAX_STAGES, f"it has more than {MAX_STAGES:,} stages")
        require_array(self.thresholds, "a stage's threshold", np.float32, (len(self),))
        counted = self.tree_sizes.sum() == nodes and self.stage_sizes.sum() == len(self.tree_sizes)
        require(counted, "its stages, trees and nodes do not add up")
        later = self.children > (np.arange(nodes) - self.roots())[:, None]
        inside = self.children < self.tree_sizes.repeat(self.tree_sizes)[:, None]
        require(((self.children == 0) | later & inside).all(), "a tree loops or leaves its nodes")
        corners = self.tests.corners()
        outside = ((corners < 0) | (corners > self.window)).any((1, 2))
        window = f"{self.width}x{self.height}"
        require(
            not outside.any(), f"the feature of node {outside.argmax()} leaves its {window} window"
        )

    def __len__(self) -> int:
        return len(self.stage_sizes)

    @property
    def window(self) -> tuple[int, int]:
        return self.width, self.height

    def roots(self) -> np.ndarray:
        """For each node, the first node of its tree."""
        return (self.tree_sizes.cumsum() - self.tree_sizes).repeat(self.tree_sizes)

    def stage_starts(self) -> np.ndarray:
        """Each stage's first node, and then the number of nodes."""
        return np.r_[0, self.tree_sizes.cumsum()[self.stage_sizes.cumsum() - 1]]

    def passing_scores(self) -> np.ndarray:
        """The least sum that passes each stage: OpenCV allows a little below the threshold."""
        return (self.thresholds - np.float32(1e-5)).astype(np.float64)

    def stage(self, number: int) -> Self:
        """That stage alone."""
        nodes = slice(*self.stage_starts()[number : number + 2])
        first = self.stage_sizes[:number].sum()
        return replace(
            self,
            tests=self.tests[nodes],
            children=self.children[nodes],
            leaves=self.leaves[nodes],
            tree_sizes=self.tree_sizes[first : first + self.stage_sizes[number]],
            stage_sizes=self.stage_sizes[[number]],
            thresholds=self.thresholds[[number]],
        )

    def first_stages(self, count: int) -> Self:
        return self.chain([self.stage(number) for number in range(count)])

    @classmethod
    def chain(cls, cascades: Sequence[Self]) -> Self:
        """The stages of all, in order."""
        names = "children", "leaves", "tree_sizes", "stage_sizes", "thresholds"
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(c, name) for c in cascades]) for name in names
        }
        tests = type(cascades[0].tests).join([cascade.tests for cascade in cascades])
        return replace(cascades[0], tests=tests, **joined)
