"""Training the scan on each object's own cells and on hard negatives, as in FCOS (Tian 2019)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from eyespot._native.jit import f32
from eyespot._native.threads import parallel_map
from eyespot.convnet.floats import FloatLayer
from eyespot.convnet.network import Convnet
from eyespot.convnet.quantise import Coding, quantise
from eyespot.detections import Detections
from eyespot.methods.network.cells import EDGES, cell_centres, reaches
from eyespot.methods.network.losses import giou_slopes, quality_focal_slopes
from eyespot.methods.network.optimiser import Optimiser
from eyespot.methods.network.sparse import SparseNetwork
from eyespot.methods.network.view_store import ViewStore
from eyespot.ops.boxes import areas, centres, sides
from eyespot.ops.suppress import top_k

STRIDES = (8, 16)
BACKGROUND, IGNORED = -1, -2
# Chosen by cross-validation within the training splits of the hard sets.
_LEVEL_SPLIT = 64
"""Objects under this size belong to the finer level."""
_CELLS_PER_OBJECT = 9
"""At most so many cells must find an object: those nearest to its centre."""
_CENTRAL = 0.3
"""How far from that centre they may lie, as a share of the object's sides."""
_VIEWS = 8
_POSITIVES, _NEGATIVES = 28, 20
"""About how many cells of a view are learned from in one step."""
_BOX_WEIGHT = 2.0
_DROPOUT = 0.2
_PROPOSALS = 32


def assign_cells(labels: Detections, cells: np.ndarray) -> np.ndarray:
    """For each cell, the row of the object that it must find, `BACKGROUND` or `IGNORED`."""
    owner, boxes = np.full(len(cells), BACKGROUND, np.int16), labels.xyxy
    for box in boxes[labels.ignore]:
        owner[((cells[:, :2] >= box[:2]) & (cells[:, :2] <= box[2:])).all(1)] = IGNORED
    rows = np.flatnonzero(~labels.ignore)
    for row in rows[np.argsort(-areas(boxes[rows]), kind="stable")]:
        level = np.flatnonzero(cells[:, 2] == STRIDES[int(labels.size[row] >= _LEVEL_SPLIT)])
        far = np.hypot(*((cells[level, :2] - centres(boxes[row])) / (sides(boxes[row]) + 8)).T)
        near = top_k(-far, _CELLS_PER_OBJECT)
        owner[level[near[far[near] <= max(_CENTRAL, far.min())]]] = row
    return owner


class DenseScanTrainer:
    """Goes on learning as the store gains views.

    Attributes:
        proposals: for each view, the scan's best boxes when negatives were last mined.
    """

    def __init__(
        self,
        views: ViewStore,
        layers: Sequence[FloatLayer],
    ) -> None:
        self.views, self.rng = views, np.random.default_rng(0)
        self.optimiser = Optimiser(layers)
        self.layers = layers = self.optimiser.layers
        self.cells = cell_centres(views.changes.side, STRIDES)
        self.proposals = np.zeros((0, _PROPOSALS, 4), f32)
        self._network = SparseNetwork(layers, [own.shape[1] for own in views.maps], _VIEWS)
        self._outputs = tuple(range(len(views.maps) + len(layers)))[-len(STRIDES) :]
        self._classes = len(layers[-1].bias) - EDGES
        self._owners = np.zeros((0, len(self.cells)), np.int16)
        self._hardness = np.ones((views.capacity, len(self.cells)), f32)

    def keep_views(self, rows: list[int]) -> None:
        self._owners = self._owners[rows]

    def admit_views(self) -> None:
        fresh = self.views.labels[len(self._owners) :]
        self._owners = np.vstack([self._owners, *(assign_cells(own, self.cells) for own in fresh)])
        self._truth = Detections.concatenate(self.views.labels)
        self._first_rows = np.cumsum([0, *map(len, self.views.labels)])

    def _forward(self, views: np.ndarray, chosen: np.ndarray, dropout: float) -> np.ndarray:
        """The outputs at a (views, cells) mask, level by level."""

        def read(number: int, cells: np.ndarray) -> np.ndarray:
            maps, standard = self.views.maps[number], self.views.standards[number]
            view, cell = np.divmod(cells, maps.shape[1] ** 2)
            rows = views[view] * maps.shape[1] ** 2 + cell
            gains = standard.gains(view.max(initial=0) + 1, dropout, self.rng)
            return standard.read(maps.reshape(-1, maps.shape[3]), rows, view, gains)

        levels = (np.flatnonzero(chosen[:, self.cells[:, 2] == stride]) for stride in STRIDES)
        outputs = self._network.forward(read, dict(zip(self._outputs, levels, strict=True)))
        return np.concatenate(list(outputs.values()))

    def _sample(self, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A mask of cells, and each cell's weight in the loss: 1 over its chance to be chosen."""
        owners = self._owners[views]
        positive = owners >= 0
        share = np.minimum(_POSITIVES / np.maximum(positive.sum(1, keepdims=True), 1), 1)
        draws = self.rng.random((len(views), max(owners.max(), 0) + 3))
        objects = positive & (np.take_along_axis(draws, owners, 1) < share)
        hardness = self._hardness[views] * (owners == BACKGROUND)
        chance = np.minimum(hardness * (_NEGATIVES / (hardness.sum(1, keepdims=True) + 1e-9)), 1)
        chosen = objects | (self.rng.random(owners.shape, f32) < chance)
        return chosen, np.where(positive, 1, share / np.maximum(chance, 0.01))

    def step(self, rate: float, decay: float) -> None:
        views = self.rng.integers(len(self._owners), size=_VIEWS)
        chosen, weights = self._sample(views)
        outputs = self._forward(views, chosen, _DROPOUT)
        view, cell = np.nonzero(chosen)
        order = self.cells[cell, 2].argsort(kind="stable")
        view, cell = view[order], cell[order]
        weights, view, places = weights[view, cell, None], views[view], self.cells[cell]
        own = np.flatnonzero(self._owners[view, cell] >= 0)
        rows = self._first_rows[view[own]] + self._owners[view[own], cell[own]]

        reach = reaches(outputs[own], places[own, 2:])
        overlap, at_edges = giou_slopes(np.tile(places[own, :2], 2) + reach, self._truth.xyxy[rows])
        slopes, targets = np.zeros_like(outputs), np.zeros_like(outputs[:, EDGES:])
        targets[own, self._truth.class_id[rows]] = np.maximum(overlap, 0.1)
        slopes[own, :EDGES] = _BOX_WEIGHT * at_edges * reach
        slopes[:, EDGES:] = quality_focal_slopes(outputs[:, EDGES:], targets) * weights
        slopes /= max(len(own), _VIEWS)
        self._hardness[view, cell] = _hardness(outputs[:, EDGES:].max(1))
        by_level = {
            n: slopes[places[:, 2] == s] for n, s in zip(self._outputs, STRIDES, strict=True)
        }
        self.optimiser.step(self._network.backward(by_level), rate, decay)

    def rounded(self) -> Convnet:
        """The scan in bytes, which takes the backbone's maps."""
        views = self.rng.integers(len(self._owners), size=_VIEWS)
        some = self.rng.random((_VIEWS, len(self.cells))) < 0.5
        self._forward(views, (self._owners[views] >= 0) | some, 0)
        codings: list[Coding | None] = [
            Coding(1 / own.deviation, own.mean, np.zeros_like(own.mean))
            for own in self.views.standards
        ]
        hidden = self.layers[: -len(STRIDES)]
        for layer, values in zip(hidden, self._network.values[len(codings) :], strict=False):
            codings.append(Coding.fit(values, layer.limits))
        codings += [None] * len(STRIDES)
        return quantise(self.layers, codings, self._outputs, self.views.strides)

    def mine(self) -> None:
        """Scan every view whole, for its hard negatives and for boxes to refine."""
        scan = self.rounded()

        def search(view: int) -> np.ndarray:
            levels = scan.run([maps[view] for maps in self.views.maps])
            outputs = np.concatenate([own.reshape(-1, own.shape[2]) for own in levels])
            logits = outputs[:, EDGES : EDGES + self._classes].T.copy().max(0)
            self._hardness[view] = _hardness(logits)
            best = top_k(logits, _PROPOSALS)
            return np.tile(self.cells[best, :2], 2) + reaches(outputs[best], self.cells[best, 2:])

        self.proposals = np.stack(parallel_map(search, range(len(self._owners))))


def _hardness(logits: np.ndarray) -> np.ndarray:
    return np.asarray(expit(logits) ** 2 + 1e-3)
