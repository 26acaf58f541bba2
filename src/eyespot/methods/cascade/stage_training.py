"""One stage: AdaBoost picks features until the stage tells its objects from its negatives."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eyespot._native.jit import f32, i32
from eyespot.learn.boosting import boost
from eyespot.methods.cascade.cascade import Cascade
from eyespot.methods.cascade.examples import Examples
from eyespot.methods.cascade.haar_search import HaarSearch
from eyespot.methods.cascade.lbp_search import LbpSearch
from eyespot.methods.cascade.settings import Settings
from eyespot.methods.cascade.thresholds import lowest_kept

Search = HaarSearch | LbpSearch
_ONE = np.ones(1, i32)
_LEARNED = 50.0
"""A sum at which an object has no weight to speak of."""
_LEARNING_RATE = 0.35
"""The share of its best value that a leaf takes; chosen on the user tasks' training splits."""


def _leaves(masses: np.ndarray, boosting: str, count: int) -> np.ndarray:
    """Votes for leaves with these (leaves, 2) weights of negatives and positives."""
    no, yes = masses.T
    if boosting == "gentle":
        return _LEARNING_RATE * (yes - no) / (yes + no + 1 / count)
    if boosting == "real":
        return _LEARNING_RATE * np.log((yes + 1 / count) / (no + 1 / count)) / 2
    # A stump says yes on one side and no on the other. Its vote is the paper's alpha / 2.
    purity = yes - no
    says_yes = purity == purity.max() if len(masses) == 2 else purity > 0
    error = max(no[says_yes].sum() + yes[~says_yes].sum(), 1e-10)
    return np.where(says_yes, 0.5, -0.5) * math.log((1 - error) / error)


def _grow_tree(
    search: Search,
    examples: Examples,
    positive: np.ndarray,
    weights: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
) -> tuple[Cascade, np.ndarray]:
    """A cascade of that one tree, and its votes. `branch` is twice a node plus its side."""
    tests, children, branch = [], [], np.zeros(len(examples), int)
    waiting = [(np.ones(len(examples), bool), 1)]
    for node, (members, depth) in enumerate(waiting):
        tests.append(search.best(weights * members, rng))
        left = examples.go_left(tests[-1])[0]
        branch = np.where(members, 2 * node + ~left, branch)
        for own in (members & left, members & ~left):
            deeper = depth < settings.depth and 0 < positive[own].sum() < own.sum()
            children.append(len(waiting) if deeper else 0)
            waiting += [(own, depth + 1)] if deeper else []
    masses = np.bincount(2 * branch + positive, weights, 2 * len(children)).reshape(-1, 2)
    leaves = np.where(children, 0, _leaves(masses, settings.boosting, len(examples))).astype(f32)
    shape = np.array(children, i32).reshape(-1, 2), leaves.reshape(-1, 2), _ONE * len(tests)
    tree = Cascade(*examples.window, type(tests[0]).join(tests), *shape, _ONE, np.zeros(1, f32))
    return tree, leaves[branch]


def boosted_trees(
    kind: type[Search],
    examples: Examples,
    positives: int,
    settings: Settings,
    rng: np.random.Generator,
    scores: np.ndarray | None = None,
) -> Iterator[tuple[Cascade, np.ndarray]]:
    """Tree after tree, each with the scores so far. The first `positives` examples are objects."""
    positive = np.arange(len(examples)) < positives
    options = {"tried": settings.tried, "shortlist": settings.shortlist}
    search = kind(examples, positives, discrete=settings.boosting == "discrete", **options)
    return boost(
        lambda weights: _grow_tree(search, examples, positive, weights, settings, rng),
        positive,
        scores,
    )


class Stage(NamedTuple):
    """The `trees` as one stage without a threshold yet, and its sums for the windows it learned.

    `objects` are those that pass the stages before it, and `reached` marks such negatives.
    """

    trees: Cascade
    objects: np.ndarray
    negatives: np.ndarray
    reached: np.ndarray


def _sums_so_far(examples: Examples, base: Cascade) -> tuple[np.ndarray, np.ndarray]:
    """A soft cascade's last sums, and which examples pass all its stages."""
    thresholds = dict(zip(base.stage_sizes.tolist(), base.passing_scores(), strict=True))
    alive = np.ones(len(examples), bool)
    for size, sums in enumerate(examples.running_sums(base.stage(len(base) - 1)), 1):
        if size in thresholds:
            alive &= sums >= thresholds[size]
    return sums, alive


def train_stage(
    kind: type[Search],
    objects: np.ndarray,
    negatives: np.ndarray,
    base: Cascade | None,
    least: int,
    settings: Settings,
    rng: np.random.Generator,
) -> Stage:
    """Add at `least` so many trees to the last stage of any `base`, and more until some threshold
    meets `hit_rate` and `stage_false_rate`.
    """
    examples, count = Examples(np.concatenate([objects, negatives])), len(objects)
    trees, scores, alive = [], np.zeros(len(examples)), np.ones(len(examples), bool)
    if base:
        trees, (scores, alive) = [base.stage(len(base) - 1)], _sums_so_far(examples, base)
    yes, no = np.split(np.flatnonzero(alive), [alive[:count].sum()])
    yes = yes if len(yes) else np.arange(count)
    # Objects that earlier stages rejected are lost, and should not sway this one.
    scores[np.setdiff1d(np.arange(count), yes)] = _LEARNED
    rounds = boosted_trees(kind, examples, count, settings, rng, scores)
    for added, (tree, scores) in enumerate(rounds, 1):
        trees.append(tree)
        if added == settings.max_trees:
            break
        if added >= least:
            passing = scores[no] >= lowest_kept(scores[yes], settings.hit_rate)
            if passing.sum() <= settings.stage_false_rate * len(passing):
                break
    joined = Cascade.chain(trees)
    stage = replace(joined, stage_sizes=_ONE * len(joined.tree_sizes), thresholds=np.zeros(1, f32))
    return Stage(stage, scores[yes], scores[count:], alive[count:])
