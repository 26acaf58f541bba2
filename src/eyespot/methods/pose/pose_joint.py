"""Joint learning of a `PoseTree` by a structured SVM: each true pose must outscore its rivals.

A rival is the best wrong pose on the same figure, the best pose on a figure of the wrong size, or a
false alarm. The margin asked for grows with the share of parts that are wrong.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.errors import TrainingError
from eyespot.methods.pose.bodies import Figure
from eyespot.methods.pose.max_product import MaxProduct
from eyespot.methods.pose.pose_tree import FLOOR, STRETCH_UNIT, PoseTree
from eyespot.parts.block_svm import make_examples
from eyespot.parts.cache import CACHE_BYTES, Batch, HardExamples, typical_response

# These were set by trial on PARSE.
_MARGIN = 2.0
"""By which a true pose must beat one that is wholly wrong."""
_LEAST_MARGIN = 0.03
_NEAR = 1.0
"""The cells from its label within which a true pose's part must lie."""
_RIGHT = 1.5
"""A rival's part counts as right up to so many cells from its label,"""
_WRONG = 4.0
"""and as wholly wrong from so many."""
_SLACKEST_SPRING = 0.01
_SWEEPS = 3
"""Of the SVM over its cache, in each round."""


def _best(tree: PoseTree, scores: np.ndarray, bonus: np.ndarray) -> tuple[float, np.ndarray]:
    """The best score and (1, parts, 3) placement, with (parts, rows, columns) added to each."""
    messages = MaxProduct(scores + bonus.astype(np.float32)[:, None], tree.links)
    root = messages.root
    return float(root.max()), messages.poses(*np.unravel_index([root.argmax()], root.shape))


def _look(tree: PoseTree, figure: Figure) -> tuple[np.ndarray, np.ndarray]:
    """The part scores, and how far each place lies from the part's label (NaN without one)."""
    scores = tree.part_scores(figure.cells)
    x, y = (figure.points - tree.side / 2).T.astype(np.float32)[..., None, None]
    rows, columns = (np.arange(size, dtype=np.float32) for size in scores.shape[2:])
    return scores, np.sqrt(np.square(columns - x) + np.square(rows[:, None] - y))


def _true_pose(
    tree: PoseTree, scores: np.ndarray, distances: np.ndarray
) -> tuple[float, np.ndarray]:
    return _best(tree, scores, np.where(distances > _NEAR, -np.inf, 0))


def centred(tree: PoseTree, figures: Sequence[Figure]) -> PoseTree:
    """With the bias at which these figures' true poses score about 1."""
    scores = np.array(parallel_map(lambda each: _true_pose(tree, *_look(tree, each))[0], figures))
    if not np.isfinite(scores).any():
        raise TrainingError("The keypoints follow no pattern that a tree of springs can learn.")
    return replace(tree, bias=1 - float(np.median(scores[np.isfinite(scores)])))


class JointLearner:
    """One SVM over all filters, springs and affinities."""

    def __init__(self, tree: PoseTree, cost: float) -> None:
        # The further weights are four for each spring, of which the squares' have a floor, and
        # the affinities. An example is the parts of a true pose less those of its rival.
        floors = np.full(tree.springs[..., :4].size + tree.affinity.size, -np.inf)
        floors[: -tree.affinity.size : 2] = _SLACKEST_SPRING / STRETCH_UNIT
        signs = [1] * len(tree.filters) + [-1] * len(tree.filters)
        lengths = [tree.filters[0, 0].size] * len(signs)
        self.cache = HardExamples(lengths, signs, tree.filters.size, floors, CACHE_BYTES)
        self.cost = cost

    def improve(
        self,
        tree: PoseTree,
        figures: Sequence[Figure],
        missized: Sequence[Figure],
        false_alarms: Sequence[np.ndarray],
        rng: np.random.Generator,
    ) -> PoseTree:
        """One round. `false_alarms` are batches from `tree.describe`."""

        def duel(figure: Figure) -> tuple[np.ndarray, np.ndarray, float] | None:
            scores, distances = _look(tree, figure)
            score, true = _true_pose(tree, scores, distances)
            if not np.isfinite(score):
                return None
            wrongness = np.nan_to_num((distances - _RIGHT) / (_WRONG - _RIGHT)).clip(0, 1)
            losses = wrongness * (_MARGIN / len(distances))
            _, rival = _best(tree, scores, losses)
            loss = losses[np.arange(len(losses)), rival[0, :, 2], rival[0, :, 1]].sum()
            return tree.examples(figure.cells, true), tree.examples(figure.cells, rival), loss

        def best_pose(figure: Figure) -> np.ndarray:
            _, placed = _best(tree, tree.part_scores(figure.cells), np.zeros((1, 1, 1)))
            return tree.examples(figure.cells, placed)

        duels = [each for each in parallel_map(duel, figures) if each]
        if not duels:
            return tree
        true, rivals, losses = zip(*duels, strict=True)
        worse = np.concatenate([*rivals, *parallel_map(best_pose, missized), *false_alarms])
        better = np.concatenate(true)[np.arange(len(worse)) % len(true)]
        margins = np.r_[losses, np.full(len(worse) - len(losses), _MARGIN)].clip(_LEAST_MARGIN)
        differences = make_examples(
            np.hstack([better["cells"], worse["cells"]]),
            np.hstack([better["starts"], worse["starts"]]),
            np.hstack([better["values"], -worse["values"]]),
            np.hstack([better["indices"], worse["indices"]]),
        )
        # With 1 / margin as its label, a difference meets the SVM's margin of 1 at its own.
        fit = self.cache.fit(
            [Batch(differences, 1 / margins, self.cost * margins)], rng, sweeps=_SWEEPS
        )
        return _with_weights(tree, fit.filters, fit.further)


def _with_weights(tree: PoseTree, filters: np.ndarray, further: np.ndarray) -> PoseTree:
    filters, springs = filters.reshape(tree.filters.shape), tree.springs.copy()
    stretches, pairs = np.split(further, [-tree.affinity.size])
    springs[..., :4] = stretches.reshape(*springs.shape[:2], 4) * STRETCH_UNIT
    typical = typical_response(filters)
    affinity = pairs.reshape(tree.affinity.shape) - typical[1:, None]
    affinity[0] -= typical[0][:, None]
    return replace(
        tree, filters=filters, springs=springs, affinity=affinity.astype(np.float32), floor=FLOOR
    )
