"""A mixture of deformable components, as a scorer on the window machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from eyespot.detections import Detections
from eyespot.features.base import Features
from eyespot.methods.dpm.component import Component
from eyespot.methods.dpm.full_search import FullSearch
from eyespot.methods.dpm.star_search import Stars, place_parts, prepare, promising
from eyespot.parts.cells import require_part_cells
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Hits, Scorer, Window
from eyespot.storage import require, require_array

FLOOR = -1.05
"""The lowest score reported: just beyond the SVM's margin."""

_PRUNING_AIM = -1.04
"""A root is dropped if it is unlikely to reach this. Chosen on VOC, with the authors' models."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Mixture(Scorer, kind="deformable-mixture"):
    """One scorer may serve many classes, which spares calls on every level.

    A hit's payload is its component, then each part's displacement in x and y.

    Attributes:
        classes: each component's class; `class_id` is the highest.
        rescoring: (classes, 2) a gain and a shift that put each class's scores on one scale.
        exhaustive: score every root, with parts that reach as far as the authors' do.
    """

    components: tuple[Component, ...]
    classes: tuple[int, ...]
    exhaustive: bool = False
    rescoring: np.ndarray | None = None

    share: ClassVar[float] = 0.04
    """The most roots of a level whose parts get placed: this bounds the time on any picture."""

    def __post_init__(self) -> None:
        require(all(isinstance(c, Component) for c in self.components), "a component is missing")
        require(0 < len(self.components) == len(self.classes), "a component has no class")
        require(
            all(each in range(self.class_id + 1) for each in self.classes), "a class is unknown"
        )
        if self.rescoring is not None:
            require_array(self.rescoring, "the rescoring", np.float64, (self.class_id + 1, 2))

    @classmethod
    def of(cls, components: Sequence[Component], classes: Sequence[int]) -> Self:
        """The window is the smallest root, so that every size that is asked for gets searched."""
        width, height = min((each.size for each in components), key=np.prod)
        return cls(
            window=Window(height, width, width, height),
            class_id=max(classes),
            components=tuple(components),
            classes=tuple(classes),
        )

    @classmethod
    def joined(cls, mixtures: Sequence["Mixture"]) -> Self:
        components = [component for each in mixtures for component in each.components]
        return cls.of(components, [class_id for each in mixtures for class_id in each.classes])

    @cached_property
    def _stars(self) -> Stars:
        return prepare(self.components)

    @cached_property
    def _full_searches(self) -> list[FullSearch]:
        return [FullSearch(each) for each in self.components]

    @cached_property
    def _part_count(self) -> int:
        return max(len(each.parts) for each in self.components)

    @cached_property
    def _shapes(self) -> np.ndarray:
        """(components, 1 + P, 2, 2) the corners of root and parts at rest, in the root's cells."""
        shapes = np.full((len(self.components), 1 + self._part_count, 2, 2), np.nan)
        for shape, each in zip(shapes, self.components, strict=True):
            shape[0] = (0, 0), each.size
            extent = np.array([(0, 0), each.parts.shape[2:0:-1]])
            shape[1 : 1 + len(each.parts)] = (each.anchors[:, None] + extent) / 2
        return shapes

    @property
    def reads_other_levels(self) -> bool:
        return True

    def check(self, features: Features) -> None:
        require_part_cells(features)

    def scan(self, pyramid: Pyramid, index: int) -> Hits | None:
        if self.exhaustive:
            return self._scan_all(pyramid, index)
        roots = promising(
            self._stars, pyramid[index], pyramid.scale(index), _PRUNING_AIM, self.share
        )
        return self.place(pyramid, index, roots, _PRUNING_AIM, FLOOR) if len(roots) else None

    def place(
        self, pyramid: Pyramid, index: int, roots: np.ndarray, aim: float, floor: float
    ) -> Hits | None:
        """Hits above `floor` among these roots; the other arguments are those of `place_parts`."""
        finer = pyramid[index - pyramid.per_octave if self._part_count else index]
        scores, found = place_parts(
            self._stars, pyramid[index], finer, pyramid.scale(index), roots, aim, floor
        )
        if not len(scores):
            return None
        return Hits(np.full(len(scores), index), found[:, 1], found[:, 0], scores, found[:, 2:])

    def _scan_all(self, pyramid: Pyramid, index: int) -> Hits:
        maps, groups = (pyramid[index], pyramid[index - pyramid.per_octave]), []
        for number, search in enumerate(self._full_searches):
            roots, scores, moves = search.above(*maps, pyramid.scale(index), FLOOR)
            payload = np.zeros((len(scores), 1 + 2 * self._part_count), int)
            payload[:, 0], payload[:, 1 : 1 + moves.shape[1]] = number, moves
            groups.append(
                Hits(np.full(len(scores), index), roots[:, 1], roots[:, 0], scores, payload)
            )
        return Hits.join(groups)

    def filter_boxes(self, pyramid: Pyramid, hits: Hits) -> np.ndarray:
        """(N, 1 + P, 4) root and parts in the picture; NaN where a component has fewer parts."""
        assert hits.payload is not None
        points = self._shapes[hits.payload[:, 0]]
        points += np.column_stack([hits.column, hits.row])[:, None, None]
        points[:, 1:] += hits.payload[:, 1:].reshape(len(hits), self._part_count, 1, 2) / 2
        return pyramid.to_pixels(hits.level, points).reshape(len(hits), -1, 4)

    def boxes(self, pyramid: Pyramid, hits: Hits, *, whole: bool = False) -> np.ndarray:
        return visible(self.filter_boxes(pyramid, hits)[:, 0], pyramid)

    def locate(self, pyramid: Pyramid, hits: Hits) -> Detections:
        assert hits.payload is not None
        filters, which = self.filter_boxes(pyramid, hits), hits.payload[:, 0]
        boxes = visible(filters[:, 0], pyramid)
        for number in np.flatnonzero(np.bincount(which)).tolist():
            own, component = np.flatnonzero(which == number), self.components[number]
            boxes[own] = component.predict(boxes[own], filters[own, : 1 + len(component.parts)])
        parts = filters[:, 1:] if self._part_count else None
        classes = np.take(self.classes, which)
        gain, shift = (1, 0) if self.rescoring is None else self.rescoring[classes].T
        return Detections(boxes, hits.score * gain + shift, classes, parts=parts)


def visible(boxes: np.ndarray, pyramid: Pyramid) -> np.ndarray:
    """The boxes cut to the picture, but never to nothing."""
    low = np.maximum(boxes[:, :2], 0)
    high = np.minimum(boxes[:, 2:], (pyramid.width, pyramid.height))
    return np.concatenate([low, np.maximum(high, low + 1)], 1)
