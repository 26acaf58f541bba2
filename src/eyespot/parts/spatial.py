"""Spatial models from the bag of parts to the constellation: the graph is an argument.

A graph says which earlier parts each part depends on. Given those, its position is Gaussian, and
the best joint choice among each part's candidates is found exactly, by eliminating parts in turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from eyespot.errors import InputError
from eyespot.learn.linear import ridge
from eyespot.parts.tree import spanning_tree
from eyespot.storage import Stored, require, require_array

Graph = tuple[tuple[int, tuple[int, ...]], ...]
"""Each part with the parts that it depends on, which come before it."""

GRAPHS = ("bag", "star", "tree", "fan", "neighbours", "constellation")
_LARGEST_TABLE = 1 << 18
"""The combinations of candidates in one step of the elimination, which bounds its time."""
_FEWEST_CANDIDATES = 3
_MOST_CANDIDATES = 24
_LEAST_VARIANCE = 0.05
"""In squared pixels: it keeps parts that never moved from being tied infinitely tightly."""


def make_graph(name: str, points: np.ndarray, k: int = 2) -> Graph:
    """A graph of `GRAPHS` for (N, parts, 2) examples; `k` is a fan's or a neighbourhood's size."""
    if name not in GRAPHS:
        raise InputError(f"There is no graph {name!r}. Choose from: {', '.join(GRAPHS)}.")
    looseness = (points[:, :, None] - points[:, None]).var(0).sum(-1)
    order = np.argsort(looseness.sum(1), kind="stable").tolist()
    if name in ("tree", "neighbours"):
        order = [order[0], *(child for _, child in spanning_tree(looseness, order[0]))]

    def parents(part: int, earlier: list[int]) -> list[int]:
        nearest = sorted(earlier, key=lambda other: looseness[part, other])
        choices = {
            "bag": [],
            "star": earlier[:1],
            "tree": nearest[:1],
            "fan": earlier[:k],
            "neighbours": nearest[:k],
            "constellation": earlier,
        }
        return choices[name]

    return tuple((part, tuple(parents(part, order[:rank]))) for rank, part in enumerate(order))


@dataclass(frozen=True, eq=False)
class SpatialModel(Stored, kind="spatial-model"):
    """A part's misfit is the squared length of `sum(gains[part, j] @ position[j]) + offset[part]`.

    Attributes:
        gains: (parts, parts, 2, 2), zero but for a part itself and those that it depends on.
        offsets: (parts, 2).
    """

    graph: Graph
    gains: np.ndarray
    offsets: np.ndarray

    def __post_init__(self) -> None:
        count, seen = len(self.graph), set[int]()
        for part, parents in self.graph:
            ordered = seen >= set(parents) and len(set(parents)) == len(parents)
            require(ordered and part in set(range(count)) - seen, "the graph is out of order")
            seen.add(part)
        require_array(self.gains, "gains", np.float64, (count, count, 2, 2))
        require_array(self.offsets, "offsets", np.float64, (count, 2))
        require(self.candidates >= _FEWEST_CANDIDATES, "the graph ties too many parts together")

    @classmethod
    def fit(cls, points: np.ndarray, graph: Graph) -> Self:
        """From (N, parts, 2) positions. Moving all parts together changes no misfit."""
        if _candidates(graph) < _FEWEST_CANDIDATES:
            raise InputError(
                f"This graph ties too many of the {len(graph)} parts together to be searched. "
                "Use a star, a tree, or a fan or neighbourhood of 2."
            )
        gains, offsets = np.zeros((len(graph), len(graph), 2, 2)), np.zeros((len(graph), 2))
        for part, parents in graph:
            if not parents:
                continue
            first, *others = parents
            target = points[:, part] - points[:, first]
            given = (points[:, others] - points[:, [first]]).reshape(len(points), -1)
            centred = given - given.mean(0)
            slopes = ridge(centred, target, _LEAST_VARIANCE * len(points))
            residual = target - given @ slopes
            covariance = np.cov(residual.T, bias=True) + _LEAST_VARIANCE * np.eye(2)
            whiten = np.linalg.inv(np.linalg.cholesky(2 * covariance))
            gains[part, part] = whiten
            gains[part, others] = -whiten @ slopes.reshape(-1, 2, 2).transpose(0, 2, 1)
            gains[part, first] = -gains[part].sum(0)
            offsets[part] = -whiten @ residual.mean(0)
        return cls(graph, gains, offsets)

    @property
    def candidates(self) -> int:
        """How many candidates for each part `best` can afford."""
        return _candidates(self.graph)

    def misfit(self, points: np.ndarray) -> np.ndarray:
        """The negative log density of (..., parts, 2) positions, less a constant."""
        residual = np.einsum("pqij,...qj->...pi", self.gains, points) + self.offsets
        return np.asarray(np.square(residual).sum((-1, -2)))

    def best(self, places: Sequence[np.ndarray], scores: Sequence[np.ndarray]) -> np.ndarray:
        """Which of its (M, 2) places each part takes for the greatest score less misfit."""
        tables = [self._table(part, parents, places, scores) for part, parents in self.graph]
        choices = []
        for part, _ in reversed(self.graph):
            joint = sum(table for table in tables if table.shape[part] > 1)
            tables = [table for table in tables if table.shape[part] == 1]
            if isinstance(joint, np.ndarray):
                tables.append(joint.max(part, keepdims=True))
                choices.append((part, joint))
        chosen = np.zeros(len(self.graph), int)
        for part, joint in reversed(choices):
            known = np.minimum(chosen, np.subtract(joint.shape, 1)).tolist()
            chosen[part] = joint[(*known[:part], slice(None), *known[part + 1 :])].argmax()
        return chosen

    def _table(
        self,
        part: int,
        parents: tuple[int, ...],
        places: Sequence[np.ndarray],
        scores: Sequence[np.ndarray],
    ) -> np.ndarray:
        """One part's score less its misfit, with an axis for each part of the model."""

        def along(axis: int, values: np.ndarray) -> np.ndarray:
            return values.reshape([-1 if each == axis else 1 for each in range(len(self.graph))])

        table = along(part, scores[part])
        for row, offset in enumerate(self.offsets[part]):
            terms = (along(j, places[j] @ self.gains[part, j, row]) for j in (*parents, part))
            table = table - np.square(sum(terms, offset))
        return table


def _candidates(graph: Graph) -> int:
    """As many as keep the largest table of the elimination small."""
    groups, widest = [{part, *parents} for part, parents in graph], 1
    for part, _ in reversed(graph):
        joint = set[int]().union(*(group for group in groups if part in group))
        groups = [group for group in groups if part not in group] + [joint - {part}]
        widest = max(widest, len(joint))
    # NumPy's arrays have at most 64 axes.
    return min(int(_LARGEST_TABLE ** (1 / widest)), _MOST_CANDIDATES) if len(graph) <= 64 else 0
