"""Training the refiner on the scan's boxes, and on the true ones moved a little."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import expit

from eyespot._native.jit import f32
from eyespot._native.threads import parallel_map
from eyespot.convnet.floats import LINEAR, FloatLayer
from eyespot.learn.network import Network
from eyespot.methods.network import outlines
from eyespot.methods.network.cells import EDGES
from eyespot.methods.network.losses import giou_slopes
from eyespot.methods.network.optimiser import Optimiser
from eyespot.methods.network.refiner import (
    GRID,
    MOVE_UNIT,
    SHAPE_CHANNELS,
    RoiRefiner,
    describe_boxes,
    moved_boxes,
)
from eyespot.methods.network.view_store import Standard, ViewStore
from eyespot.ops.boxes import areas, bounds_of, offset_by, paired_intersections, paired_iou, sides

# Chosen by cross-validation within the training splits of the hard sets.
_OBJECTS, _PROPOSALS = 64, 48
"""How many boxes of each kind one step learns from."""
_NEAR = 0.35
_BOX_WEIGHT = 3.0
_DROPOUT = 0.15
_SHAPE_STANDARD = 140, 90
_JITTER = 0.03, 0.2
_QUALITY = 0.3, 0.85
"""The overlaps between which a box's target score rises from 0 to 1."""
_WHOLE = 0.5
"""An outline is learned only if its bounds overlap the visible box by this much."""
_PIECE = 56
"""The first layer is most of the work, so threads share it, this many boxes at a time."""


class RefinerTrainer:
    """Goes on learning as the store gains views."""

    def __init__(
        self,
        views: ViewStore,
        layers: Sequence[FloatLayer],
        classes: int,
    ) -> None:
        self.views, self.classes, self.optimiser = views, classes, Optimiser(layers)
        self.oriented, self.rng = len(layers[-1].bias) > EDGES + classes, np.random.default_rng(0)
        self.layers = layers = self.optimiser.layers
        self._weights = [own.weights.reshape(len(own.bias), -1) for own in layers]

    @cached_property
    def _standard(self) -> Standard:
        means, deviations = zip(*self.views.standards, strict=True)
        # The grid's bytes are twice the maps'.
        return Standard(
            np.r_[2 * np.concatenate(means), [_SHAPE_STANDARD[0]] * SHAPE_CHANNELS].astype(f32),
            np.r_[2 * np.concatenate(deviations), [_SHAPE_STANDARD[1]] * SHAPE_CHANNELS].astype(
                f32
            ),
        )

    def admit_views(self) -> None:
        """Lay the labels out with a row for each view."""
        labels = self.views.labels
        shape = len(labels), max(max(map(len, labels)), 1)
        self._boxes, self._classes = np.zeros((*shape, 4), f32), np.zeros(shape, int)
        self._real, self._corners = np.zeros(shape, bool), np.zeros((*shape, 4, 2), f32)
        for view, own in enumerate(labels):
            self._boxes[view, : len(own)], self._classes[view, : len(own)] = own.xyxy, own.class_id
            self._real[view, : len(own)] = ~own.ignore
            if own.corners is not None:
                self._corners[view, : len(own)] = own.corners
        self._objects = np.argwhere(self._real)

    def _sample(self, proposals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some views and a box in each."""
        views, rows = self._objects[self.rng.integers(len(self._objects), size=_OBJECTS)].T.copy()
        boxes = self._boxes[views, rows]
        if len(proposals):
            others, rows = (self.rng.integers(n, size=_PROPOSALS) for n in proposals.shape[:2])
            views, boxes = np.r_[views, others], np.r_[boxes, proposals[others, rows]]
        spread = self.rng.uniform(*_JITTER, (len(boxes), 1))
        return views, offset_by(boxes, self.rng.normal(size=boxes.shape).clip(-2, 2) * spread)

    def _forward(
        self, views: np.ndarray, boxes: np.ndarray, dropout: float
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The first layer's input in pieces, and each layer's outputs."""
        gains = self._standard.gains(len(boxes), dropout, self.rng)

        def first_layer(some: slice) -> tuple[np.ndarray, np.ndarray]:
            cells = describe_boxes(self.views.maps, self.views.strides, views[some], boxes[some])
            rows = np.arange(len(cells) * GRID**2)
            flat = cells.reshape(len(rows), -1)
            given = self._standard.read(flat, rows, rows // GRID**2, gains[some])[:-1]
            return given, given @ self._weights[0].T

        pieces = [slice(n, n + _PIECE) for n in range(0, len(boxes), _PIECE)]
        inputs, sums = zip(*parallel_map(first_layer, pieces), strict=True)
        values = list[np.ndarray]()
        for weights, layer in zip(self._weights, self.layers, strict=True):
            own = values[-1].reshape(len(boxes), -1) @ weights.T if values else np.concatenate(sums)
            own += layer.bias
            values.append(own if layer.limits == LINEAR else np.maximum(own, 0, out=own))
        return list(inputs), values

    def _slopes(self, views: np.ndarray, boxes: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        labels, real = self._boxes[views], self._real[views]
        overlaps = paired_iou(boxes[:, None], labels) * real
        nearest, overlap = overlaps.argmax(1), overlaps.max(1)
        near = np.flatnonzero(overlap > _NEAR)
        hidden = (paired_intersections(boxes[:, None], labels) * ~real).max(1) > areas(boxes) / 2
        slopes, scores = np.zeros_like(outputs), slice(EDGES, EDGES + self.classes)
        targets = np.zeros_like(outputs[:, scores])
        quality = np.interp(overlap, _QUALITY, (0, 1))
        targets[np.arange(len(boxes)), self._classes[views, nearest]] = quality
        slopes[:, scores] = (expit(outputs[:, scores]) - targets) / len(boxes)
        slopes[hidden & (overlap <= _NEAR)] = 0
        truth, weight = labels[near, nearest[near]], 1 / max(len(near), 1)
        _, at_edges = giou_slopes(moved_boxes(boxes[near], outputs[near]), truth)
        units = MOVE_UNIT * np.tile(sides(boxes[near]), 2)
        slopes[near, :EDGES] = at_edges * units * (_BOX_WEIGHT * weight)
        if self.oriented:
            corners = self._corners[views[near], nearest[near]]
            errors = outputs[near, scores.stop :] - outlines.encode(corners, boxes[near])
            whole = paired_iou(bounds_of(corners), truth) > _WHOLE
            slopes[near, scores.stop :] = (
                errors.clip(-0.1, 0.1) * outlines.WEIGHTS * weight * whole[:, None]
            )
        return slopes

    def step(self, proposals: np.ndarray, rate: float, decay: float) -> None:
        views, boxes = self._sample(proposals)
        inputs, values = self._forward(views, boxes, _DROPOUT)
        own, found = self._slopes(views, boxes, values[-1]), list[np.ndarray]()
        for weights, given in zip(self._weights[:0:-1], values[-2::-1], strict=True):
            found[:0] = own.T @ given.reshape(len(own), -1), own.sum(0)
            own = (own @ weights).reshape(given.shape)
            own *= given > 0
        rows = _PIECE * GRID**2
        shares = parallel_map(lambda n: own[n * rows :][:rows].T @ inputs[n], range(len(inputs)))
        found[:0] = np.add.reduce(shares), np.ones(len(own), f32) @ own
        self.optimiser.step(found, rate, decay)

    def rounded(self, proposals: np.ndarray) -> RoiRefiner:
        """The refiner in bytes."""
        _, values = self._forward(*self._sample(proposals), 0)
        peaks = [1.2 * np.maximum(own.max(0), 0.2 * own.max()) for own in values[:-1]]
        layers = [(own.weights, own.bias, 1) for own in self.layers]
        layers[0] = layers[0][0] / self._standard.deviation, layers[0][1], 1
        centre = np.tile(self._standard.mean, (GRID, GRID, 1))
        return RoiRefiner(Network.rounded(layers, peaks, centre), self.oriented)
