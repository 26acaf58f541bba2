"""Ranking an index's pictures against a query."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from eyespot.apps.search.entries import Entries
from eyespot.apps.search.signatures import (
    colour_signature,
    content_signature,
    cosines,
    shape_signature,
    unit_rows,
)
from eyespot.features.embedding import Embedder
from eyespot.methods.instances.catalogue import view_corners
from eyespot.methods.instances.hough import cast_votes
from eyespot.methods.instances.index import Cells, CodeIndex
from eyespot.methods.instances.recognise import find_matches
from eyespot.methods.instances.scene import study
from eyespot.methods.instances.transforms import project
from eyespot.ops.grey import to_grey
from eyespot.ops.products import dot_rows
from eyespot.ops.suppress import top_k

QUERY_AREA = 600_000
"""The pixels to which a query is brought."""

_BLOBS = 1000
_NEIGHBOURS = 12
_LEAST_VISIBLE = 0.03
_UNCONFIRMED = 0.499
"""The highest score that content alone can give."""
# Parsing ten paths takes longer than a small query does.
_as_path = lru_cache(4096)(Path)


@dataclass(frozen=True, eq=False)
class Result:
    """One picture of the index.

    Attributes:
        score: in 0..1. By default and by pattern, 0.5 or more means that geometry confirms it.
        corners: (4, 2) where the query's corners fall in that picture, if so confirmed.
    """

    path: Path
    score: float
    corners: np.ndarray | None = None


class Ranker:
    def __init__(self, entries: Entries, cells: Cells, embedder: Embedder | None) -> None:
        self.entries = entries
        self.embedder = embedder
        self._cells = cells

    @cached_property
    def _index(self) -> CodeIndex:
        return CodeIndex(self.entries.catalogue.codes, self._cells)

    @cached_property
    def _colours(self) -> np.ndarray:
        return unit_rows(self.entries.colours)

    @cached_property
    def _shapes(self) -> np.ndarray:
        return unit_rows(self.entries.shapes)

    @cached_property
    def _contents(self) -> np.ndarray:
        return unit_rows(self.entries.content_rows, centred=True)

    def by_colour(self, pixels: np.ndarray, count: int) -> list[Result]:
        return self._best(cosines(self._colours, colour_signature(pixels)), count, {})

    def by_shape(self, pixels: np.ndarray, count: int) -> list[Result]:
        return self._best(cosines(self._shapes, shape_signature(to_grey(pixels))), count, {})

    def by_content(self, pixels: np.ndarray, count: int) -> list[Result]:
        return self._best(self._correlations(pixels), count, {})

    def by_pattern(self, pixels: np.ndarray, count: int) -> list[Result]:
        """By the votes of matching features, after the pictures that geometry confirms."""
        scores, places = self._match(pixels, count)
        return self._best(scores, count, places)

    def by_likeness(self, pixels: np.ndarray, count: int) -> list[Result]:
        """As `by_pattern`, but content may stand in for votes."""
        scores, places = self._match(pixels, count)
        alike = _UNCONFIRMED * self._correlations(pixels)
        return self._best(np.maximum(scores, alike), count, places)

    def _correlations(self, pixels: np.ndarray) -> np.ndarray:
        if self.embedder is None:
            return np.zeros(len(self.entries))
        signature = content_signature(pixels, self.embedder)
        return dot_rows(self._contents, unit_rows(signature[None], centred=True)[0])

    def _match(self, pixels: np.ndarray, count: int) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """Each picture's score, and where the query lies in those that geometry confirms."""
        grey, catalogue = to_grey(pixels), self.entries.catalogue
        scene = study(grey, min(math.sqrt(QUERY_AREA / grey.size), 2.0), _BLOBS)
        # Each copy of the query takes one of a feature's neighbours.
        neighbours = max(_NEIGHBOURS, min(count, len(catalogue)) * 6 // 5)
        votes = cast_votes(self._index.search(scene.codes, neighbours), catalogue)
        tallies = np.bincount(votes.views, votes.weights, len(catalogue))
        scores, places = 0.5 * tallies / (tallies.sum() + 1), {}
        frame = view_corners(np.array(grey.shape[::-1]))
        for match in find_matches(
            votes, scene, catalogue, most=count, least_visible=_LEAST_VISIBLE
        ):
            if match.evidence > 0 and match.view not in places:
                zoom = self.entries.sizes[match.view] / catalogue.sizes[match.view]
                places[match.view] = project(np.linalg.inv(match.matrix), frame) * zoom
                scores[match.view] = match.confidence
        return scores, places

    def _best(self, scores: np.ndarray, count: int, places: dict[int, np.ndarray]) -> list[Result]:
        rows = top_k(scores, count)
        return [
            Result(_as_path(self.entries.paths[row]), min(score, 1.0), places.get(row))
            for row, score in zip(rows.tolist(), scores[rows].tolist(), strict=True)
            if score > 0
        ]
