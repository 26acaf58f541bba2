"""Sampling from a tree of parts (Felzenszwalb and Huttenlocher 2005): sum-product, then draws.

A part has one score map for each of its states: a mixture component, or an angle and a length.
Part 0 is the root, and every part comes after its parent. A placement is a state, x and y.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eyespot._native import simd
from eyespot._native.jit import In2, In3, Out3, f32, i64, kernel


@dataclass(frozen=True, eq=False)
class Link:
    """How a part hangs from its parent.

    Attributes:
        parent: the parent's index.
        springs: (states, 6) a `Spring` for each of the part's states.
        affinity: (parent states, states) added for each pair of states.
        reach: the longest stretch of a spring, in cells.
        joints: (parent states, 2) x and y from the parent's cell to where the springs attach.
    """

    parent: int
    springs: np.ndarray
    affinity: np.ndarray
    reach: int
    joints: np.ndarray | None = None

    def attachment(self, placements: np.ndarray) -> np.ndarray:
        """(M, 2) the cell of the part's map that pulls, for each placement of the parent."""
        cells = placements[:, 1:]
        return cells if self.joints is None else cells + self.joints[placements[:, 0]]


class Posterior:
    """Passes messages up to the root, for scores that are log probabilities.

    Args:
        scores: for each part, (states, height, width) float32. They are overwritten.
        links: for each part but the root.

    Attributes:
        beliefs: for each part, its scores with the messages of its children.
    """

    def __init__(
        self, scores: Sequence[np.ndarray], links: Sequence[Link], rng: np.random.Generator
    ) -> None:
        self.links, self.rng = links, rng
        self.beliefs = list(scores)
        self._spread: dict[int, np.ndarray] = {}
        for part in range(len(links), 0, -1):
            self._send(part, self.beliefs[links[part - 1].parent])

    @property
    def root(self) -> np.ndarray:
        """The root's log marginal, less a constant."""
        return self.beliefs[0]

    def message(self, part: int) -> np.ndarray:
        """What a part has added to its parent's belief."""
        message = np.zeros_like(self.beliefs[self.links[part - 1].parent])
        self._send(part, message)
        return message

    def sample(self, count: int) -> np.ndarray:
        """(count, parts, 3): the root from its marginal, then each part given its parent."""
        if not np.isfinite(self.root.max()):
            return np.empty((0, len(self.beliefs), 3), np.int64)
        odds = np.exp(self.root.ravel().astype(float) - self.root.max())
        drawn = self.rng.choice(len(odds), count, p=odds / odds.sum())
        state, y, x = np.unravel_index(drawn, self.root.shape)
        placed = np.empty((count, len(self.beliefs), 3), np.int64)
        placed[:, 0] = np.column_stack([state, x, y])
        for part, link in enumerate(self.links, 1):
            above = placed[:, link.parent]
            placed[:, part] = self._draw_part(part, above[:, 0], link.attachment(above))
        return placed

    def _send(self, part: int, target: np.ndarray) -> None:
        """A spring is a Gaussian blur of the part's odds: a product with a matrix on each axis."""
        link, belief = self.links[part - 1], self.beliefs[part]
        states, height, width = belief.shape
        top = max(float(belief.max()), -1e30)
        down, across = _band(link, 1, height), _band(link, 0, width).transpose(0, 2, 1)
        moved = self._spread[part] = down @ np.exp(belief - top, dtype=float) @ across
        with np.errstate(divide="ignore"):
            logs = np.log(np.exp(link.affinity, dtype=float) @ moved.reshape(states, -1)) + top
        message = logs.astype(f32).reshape(-1, height, width)
        if link.joints is None:
            target += message
        else:
            _deliver(message, link.joints, target)

    def _draw_part(self, part: int, above: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """(M, 3) its state and then its place, given the parent's states and attachments."""
        link, belief = self.links[part - 1], self.beliefs[part]
        with np.errstate(divide="ignore"):
            options = np.log(self._spread[part][:, cells[:, 1], cells[:, 0]].T)
        state = self._draw(options + link.affinity[above])
        stretch, springs = np.arange(-link.reach, link.reach + 1), link.springs[state]
        places, costs = [], []
        for axis, size in enumerate(belief.shape[:0:-1]):
            place = (cells[:, axis] + springs[:, 4 + axis].astype(int))[:, None] + stretch
            cost = (springs[:, [2 * axis]] * stretch + springs[:, [2 * axis + 1]]) * stretch
            costs.append(np.where((place >= 0) & (place < size), cost, np.inf))
            places.append(place.clip(0, size - 1))
        (x, y), rows = places, np.arange(len(state))
        near = belief[state[:, None, None], y[:, :, None], x[:, None]]
        near = near - costs[0][:, None] - costs[1][:, :, None]
        down, across = np.divmod(self._draw(near.reshape(len(state), -1)), len(stretch))
        return np.column_stack([state, x[rows, across], y[rows, down]])

    def _draw(self, log_odds: np.ndarray) -> np.ndarray:
        running = np.exp(log_odds - log_odds.max(1, keepdims=True)).cumsum(1)
        return np.asarray(
            (running > running[:, -1:] * self.rng.random((len(running), 1))).argmax(1)
        )


def spanning_tree(costs: np.ndarray, root: int) -> list[tuple[int, int]]:
    """The cheapest tree over a square table of costs, as (parent, child) in order of growth."""
    joined, edges = [root], []
    while len(joined) < len(costs):
        pairs = ((a, b) for a in joined for b in range(len(costs)) if b not in joined)
        edges.append(min(pairs, key=lambda pair: costs[pair]))
        joined.append(edges[-1][1])
    return edges


def _band(link: Link, axis: int, size: int) -> np.ndarray:
    """(states, to, from) the weight of each spring along one axis; one state if all agree."""
    springs = link.springs[:1] if (link.springs == link.springs[0]).all() else link.springs
    square, linear, anchor = springs.T[[2 * axis, 2 * axis + 1, 4 + axis], :, None]
    stretch = np.arange(1 - size, size) - anchor
    cost = np.where(np.abs(stretch) <= link.reach, (square * stretch + linear) * stretch, np.inf)
    return sliding_window_view(np.exp(-cost), size, 1)[:, ::-1].astype(float, order="C")


@kernel
def _deliver(message: In3[f32], joints: In2[i64], belief: Out3[f32]) -> None:
    """Add a message to the parent's scores; where it has no cell to offer, they become -inf."""
    states, height, width = belief.shape
    _, rows, columns = message.shape
    for state in range(states):
        shift = joints[state, 0]
        left = min(max(-shift, 0), width)
        right = min(max(columns - shift, left), width)
        for y in range(height):
            row, at = y + joints[state, 1], (state * height + y) * width
            first, last = (left, right) if 0 <= row < rows else (0, 0)
            source = (state * rows + row) * columns + shift
            for x in range(first):
                simd.put(belief, at + x, -np.inf)
            for x in range(first, last):
                offered = simd.item(message, source + x)
                simd.put(belief, at + x, simd.item(belief, at + x) + offered)
            for x in range(last, width):
                simd.put(belief, at + x, -np.inf)
