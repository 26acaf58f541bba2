"""Latent SVM for a mirrored pair of components: choose each object's placement, then refit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from eyespot.features.fhog import mirrored
from eyespot.learn.linear import ridge
from eyespot.methods.dpm.component import Component, layout
from eyespot.methods.dpm.mixture import Mixture, visible
from eyespot.methods.dpm.star_search import overhang
from eyespot.ops.boxes import centres, offsets_to, paired_iou
from eyespot.parts.block_svm import make_examples
from eyespot.parts.cache import Batch, HardExamples, typical_response
from eyespot.parts.cells import PADDING, cut
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Hits

_OVERLAP = 0.7
"""The IoU with its object that a root needs, as in the paper."""
_LEVELS = 6
"""Either way from the level that fits an object. None farther reaches that IoU."""
_SHIFTS = np.indices((7, 7)).reshape(2, -1).T - 3
"""Of the root from the object's middle, in cells."""

# These were chosen on a third of INRIA's and VOC's training pictures.
_STRETCH_UNIT = 0.2
"""The size of a stretch among the SVM's features, which sets how freely the springs change."""
_BIAS_UNIT = 4.0
"""Likewise for the bias."""
_SLACKEST_SPRING = 0.015
_OBJECT_WEIGHT = 8
"""The cost of an object inside the margin, with all its copies, over that of a negative."""
_SWEEPS = 10
_RIDGE = 0.05
"""Of the regression from the parts' places to the box."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Pair(Mixture):
    """A component and its mirror image. Hits of both are described as the first would see them."""

    share: ClassVar[float] = 0.002

    def describe(self, pyramid: Pyramid, hits: Hits) -> np.ndarray:
        assert hits.payload is not None
        first, which = self.components[0], hits.payload[:, 0]
        corners = np.column_stack([hits.column, hits.row])
        moves = hits.payload[:, 1:].reshape(len(hits), len(first.parts), 2).copy()
        anchors = np.stack([each.anchors for each in self.components])[which]
        places = 2 * corners[:, None] - PADDING + anchors + moves
        roots = np.empty((len(hits), *first.root.shape), np.uint8)
        parts = np.empty((len(hits), *first.parts.shape), np.uint8)
        for level in set(hits.level.tolist()):
            own = hits.level == level
            roots[own] = cut(pyramid[level], corners[own], *first.size)
            if parts.size:
                finer = pyramid[level - pyramid.per_octave]
                parts[own] = cut(finer, places[own], *first.parts.shape[2:0:-1])
        turned = which == 1
        roots[turned], parts[turned] = mirrored(roots[turned]), mirrored(parts[turned])
        moves[turned, :, 0] *= -1
        return as_examples(roots, parts, moves)

    def best_on(self, pyramid: Pyramid, box: np.ndarray, finest: int) -> Hits | None:
        """The best hit whose root covers the box well, on levels from `finest` up."""
        size, found = np.array(self.components[0].size), []
        cells = np.sqrt((box[2:] - box[:2]).prod() / size.prod()) / pyramid.source.features.cell
        middle = round(pyramid.per_octave * np.log2(cells))
        levels = np.arange(max(middle - _LEVELS, finest), middle + _LEVELS + 1)
        steps = pyramid.to_pixels(levels, np.ones((len(levels), 1, 2)) + PADDING)
        corners = np.rint(centres(box) / steps - size / 2) + _SHIFTS
        boxes = np.concatenate([corners * steps, (corners + size) * steps], -1).reshape(-1, 4)
        covers = paired_iou(visible(boxes, pyramid), box).reshape(corners.shape[:2]) >= _OVERLAP
        margin = np.array([overhang(side) for side in size])
        for row in np.flatnonzero(covers.any(1)):
            level, own = int(levels[row]), corners[row, covers[row]]
            room = np.array(pyramid[level].shape[1::-1]) - 2 * PADDING
            own = own[((own >= -margin) & (own + size <= room + margin)).all(1)]
            # Rows as `promising` gives them: component, x, y and a folded score that goes unused.
            roots = np.zeros((len(self.components), len(own), 4), np.float32)
            roots[..., 0] = np.arange(len(self.components))[:, None]
            roots[..., 1:3] = own + PADDING
            found.append(self.place(pyramid, level, roots.reshape(-1, 4), -np.inf, -np.inf))
        hits = Hits.join([each for each in found if each is not None])
        return hits[[hits.score.argmax()]] if len(hits) else None


def as_examples(
    roots: np.ndarray, parts: np.ndarray | None = None, moves: np.ndarray | None = None
) -> np.ndarray:
    count = len(roots)
    if parts is None or moves is None:
        parts = moves = np.zeros((count, 0), np.uint8)
    cells = np.hstack([roots.reshape(count, -1), parts.reshape(count, -1)])
    stretches = np.stack([moves * moves, moves], -1).reshape(count, -1) * -_STRETCH_UNIT
    values = np.column_stack([stretches, np.full(count, _BIAS_UNIT)])
    return make_examples(cells, [0], values, np.arange(values.shape[1]))


class Positive(NamedTuple):
    """An object as its best placement sees it, and that placement's row for the box predictor."""

    example: np.ndarray
    layout: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, pair: Pair, pyramid: Pyramid, hit: Hits, box: np.ndarray) -> "Positive":
        assert hit.payload is not None
        filters = pair.filter_boxes(pyramid, hit)[0]
        boxes = np.vstack([box, visible(filters[:1], pyramid), filters])
        if hit.payload[0, 0]:
            boxes = boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1)
        seen, offsets = layout(boxes[1:2], boxes[None, 2:]), offsets_to(boxes[1:2], boxes[:1])
        return cls(pair.describe(pyramid, hit), seen, offsets)


class ClassSchedule(NamedTuple):
    """How one class is learned.

    Attributes:
        copies: of each object.
        room: the bytes of each view's cache.
    """

    class_id: int
    views: int
    copies: int
    cost: float
    mirror: bool
    room: int


class ComponentState:
    """One aspect of one class while it is being learned."""

    def __init__(self, component: Component, plan: ClassSchedule) -> None:
        self.component, self.plan = component, plan
        # Four weights for each spring, of which the squares' have a floor, and then the bias.
        floors = np.full(component.springs.size + 1, -np.inf)
        floors[:-1:2] = _SLACKEST_SPRING / _STRETCH_UNIT
        length = component.root.size + component.parts.size
        self.cache = HardExamples([length], [1], length, floors, plan.room)

    def pair(self) -> Pair:
        both = [self.component, self.component.mirrored()] if self.plan.mirror else [self.component]
        return Pair.of(both, [self.plan.class_id] * len(both))

    def set_objects(self, positives: np.ndarray, copies: int) -> None:
        """These examples take the place of the earlier objects."""
        self.cache.pin(Batch(positives, 1, self.plan.cost * _OBJECT_WEIGHT / copies))

    def refit(self, mined: Sequence[np.ndarray], rng: np.random.Generator) -> None:
        others = [Batch(each, -1, self.plan.cost) for each in mined]
        old, fit = self.component, self.cache.fit(others, rng, sweeps=_SWEEPS)
        root = fit.filters[: old.root.size].reshape(old.root.shape)
        parts = fit.filters[old.root.size :].reshape(old.parts.shape)
        bias = fit.further[-1] * _BIAS_UNIT - typical_response(root) - typical_response(parts).sum()
        springs = fit.further[:-1].reshape(-1, 4) * _STRETCH_UNIT
        self.component = replace(old, root=root, parts=parts, springs=springs, bias=float(bias))

    def fit_box(self, positives: Sequence[Positive]) -> None:
        """Ridge regression from the parts' places to the object's edges."""
        seen = np.concatenate([each.layout for each in positives])
        offsets = np.concatenate([each.offsets for each in positives])
        edges = ridge(seen, offsets, _RIDGE)
        self.component = replace(self.component, edges=edges.astype(np.float32))
