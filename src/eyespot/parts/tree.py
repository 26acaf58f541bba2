"""Messages over a tree of parts (Felzenszwalb and Huttenlocher 2005): up, then back down.

A part has one score map for each of its states: a mixture component, or an angle and a length.
Part 0 is the root, and every part comes after its parent. A placement is a state, x and y.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eyespot._native import simd
from eyespot._native.jit import In2, In3, Out2, Out3, f32, i64, inline, kernel
from eyespot.ops.distance_transform import best_sources, spread

_LANES = 32


@dataclass(frozen=True, eq=False)
class Link:
    """How a part hangs from its parent.

    Attributes:
        parent: the parent's index.
        springs: (states, 6) a `Spring` for each of the part's states.
        affinity: (parent states, states) added for each pair of states.
        reach: the longest stretch of a spring, in cells.
        joints: (parent states, 2) x and y from the parent's cell to where the springs attach.
        step: the part's cells to one of the parent's. Without `joints`, both maps agree.
    """

    parent: int
    springs: np.ndarray
    affinity: np.ndarray
    reach: int
    joints: np.ndarray | None = None
    step: int = 1

    def attachment(self, placements: np.ndarray) -> np.ndarray:
        """(M, 2) the cell of the part's map that pulls, for each placement of the parent."""
        cells = placements[:, 1:] * self.step
        return cells if self.joints is None else cells + self.joints[placements[:, 0]]


class Messages:
    """The best score of the whole tree for each placement of its root, and the way back.

    Args:
        scores: for each part, (states, height, width) float32. They are overwritten.
        links: for each part but the root.
    """

    def __init__(self, scores: Sequence[np.ndarray], links: Sequence[Link]) -> None:
        self.links = links
        self.beliefs = list(scores)
        self._spread: dict[int, np.ndarray] = {}
        for part in range(len(links), 0, -1):
            link = links[part - 1]
            message, belief = self._message(part, link), self.beliefs[link.parent]
            if link.joints is None:
                belief += message
            else:
                _deliver(message, link.joints, link.step, belief)

    @property
    def root(self) -> np.ndarray:
        return self.beliefs[0]

    def descend(self, roots: np.ndarray) -> np.ndarray:
        """(M, parts, 3) all placements, from (M, 3) placements of the root with finite scores."""
        placed = np.empty((len(roots), len(self.beliefs), 3), np.int64)
        placed[:, 0] = roots
        for part, link in enumerate(self.links, 1):
            above = placed[:, link.parent]
            placed[:, part] = self._choose(part, link, above[:, 0], link.attachment(above))
        return placed

    def _message(self, part: int, link: Link) -> np.ndarray:
        moved = self._spread[part] = spread(self.beliefs[part], link.springs, reach=link.reach)
        message = np.empty((len(link.affinity), moved[0].size), f32)
        _best_state(moved.reshape(len(moved), -1), link.affinity, message)
        return message.reshape(-1, *moved.shape[1:])

    def _choose(self, part: int, link: Link, above: np.ndarray, cells: np.ndarray) -> np.ndarray:
        options = self._spread[part][:, cells[:, 1], cells[:, 0]].T + link.affinity[above]
        chosen = np.column_stack([options.argmax(1), cells])
        chosen[:, 1:] = best_sources(self.beliefs[part], link.springs, chosen, reach=link.reach)
        return chosen


class Posterior(Messages):
    """Sums in place of maxima, for scores that are log probabilities: `descend` draws samples."""

    def __init__(
        self, scores: Sequence[np.ndarray], links: Sequence[Link], rng: np.random.Generator
    ) -> None:
        self.rng = rng
        super().__init__(scores, links)

    def sample(self, count: int) -> np.ndarray:
        """(count, parts, 3): the root from its marginal, then each part given its parent."""
        if not np.isfinite(self.root.max()):
            return np.empty((0, len(self.beliefs), 3), np.int64)
        odds = np.exp(self.root.ravel().astype(float) - self.root.max())
        drawn = self.rng.choice(len(odds), count, p=odds / odds.sum())
        return self.descend(np.column_stack(np.unravel_index(drawn, self.root.shape))[:, [0, 2, 1]])

    def _message(self, part: int, link: Link) -> np.ndarray:
        belief = self.beliefs[part]
        states, height, width = belief.shape
        top = max(float(belief.max()), -1e30)
        down, across = _band(link, 1, height), _band(link, 0, width).transpose(0, 2, 1)
        moved = self._spread[part] = down @ np.exp(belief - top, dtype=float) @ across
        with np.errstate(divide="ignore"):
            message = np.log(np.exp(link.affinity, dtype=float) @ moved.reshape(states, -1)) + top
        return message.astype(f32).reshape(-1, height, width)

    def _choose(self, part: int, link: Link, above: np.ndarray, cells: np.ndarray) -> np.ndarray:
        belief = self.beliefs[part]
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
def _deliver(message: In3[f32], joints: In2[i64], step: int, belief: Out3[f32]) -> None:
    """Add a message to the parent's scores; where it has no cell to offer, they become -inf."""
    states, height, width = belief.shape
    _, rows, columns = message.shape
    for state in range(states):
        shift = joints[state, 0]
        left = min(max(-(shift // step), 0), width)
        right = min(max((columns - shift + step - 1) // step, left), width)
        for y in range(height):
            row, at = y * step + joints[state, 1], (state * height + y) * width
            first, last = (left, right) if 0 <= row < rows else (0, 0)
            source = (state * rows + row) * columns + shift
            for x in range(first):
                simd.put(belief, at + x, -np.inf)
            for x in range(first, last):
                offered = simd.item(message, source + x * step)
                simd.put(belief, at + x, simd.item(belief, at + x) + offered)
            for x in range(last, width):
                simd.put(belief, at + x, -np.inf)


@inline
def _best_cell(scores: np.ndarray, affinity: np.ndarray, parent: int, cell: int) -> f32:
    best = f32(-np.inf)
    for state in range(len(scores)):
        best = max(best, scores[state, cell] + affinity[parent, state])
    return best


@kernel
def _best_state(scores: In2[f32], affinity: In2[f32], message: Out2[f32]) -> None:
    """`message[p] = (scores + affinity[p, :, None]).max(0)`."""
    states, cells = scores.shape
    for block in range(0, cells, _LANES):
        at = min(block, cells - _LANES)
        for parent in range(len(message)):
            if at < 0:
                for cell in range(cells):
                    message[parent, cell] = _best_cell(scores, affinity, parent, cell)
                continue
            best = simd.splat(f32(-np.inf), _LANES)
            for state in range(states):
                bonus = simd.item(affinity, parent * states + state)
                best = simd.maximum(simd.load(scores, state * cells + at, _LANES) + bonus, best)
            simd.store(message, parent * cells + at, best)
