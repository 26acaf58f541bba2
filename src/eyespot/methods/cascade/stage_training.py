"""One stage: AdaBoost picks features until the stage meets its targets on held-back windows."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eyespot._native.jit import f32, i32
from eyespot.learn.boosting import boost
from eyespot.methods.cascade.cascade import Cascade
from eyespot.methods.cascade.examples import Examples
from eyespot.methods.cascade.haar_search import HaarSearch
from eyespot.methods.cascade.lbp_search import LbpSearch
from eyespot.methods.cascade.settings import Settings

Search = HaarSearch | LbpSearch
_ONE = np.ones(1, i32)
_BY_HEART = 0.1
"""Of its false rate: a stage that could pass so few with all fitted objects has learned enough."""
_PATIENCE, _TIE = 40, 1e-4


def _leaves(masses: np.ndarray, boosting: str, count: int) -> np.ndarray:
    """Votes for leaves with these (leaves, 2) weights of negatives and positives."""
    no, yes = masses.T
    if boosting == "gentle":
        return (yes - no) / (yes + no + 1 / count)
    if boosting == "real":
        return np.log((yes + 1 / count) / (no + 1 / count)) / 2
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
    positives: np.ndarray,
    negatives: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
) -> Iterator[tuple[Cascade, np.ndarray]]:
    """Tree after tree, each with the scores so far of the positives and then the negatives."""
    examples = Examples(np.concatenate([positives, negatives]))
    positive = np.arange(len(examples)) < len(positives)
    options = {"tried": settings.tried, "shortlist": settings.shortlist}
    search = kind(examples, len(positives), discrete=settings.boosting == "discrete", **options)
    return boost(lambda w: _grow_tree(search, examples, positive, w, settings, rng), positive)


def _lowest_kept(scores: np.ndarray, share: float) -> float:
    lost = min(int(len(scores) * (1 - share) + 1e-9), len(scores) - 1)
    return float(np.partition(scores, lost)[lost])


def train_stage(
    kind: type[Search],
    fitted: tuple[np.ndarray, np.ndarray],
    held: tuple[np.ndarray, np.ndarray],
    settings: Settings,
    rng: np.random.Generator,
) -> tuple[Cascade, float, float]:
    """A one-stage cascade, and the shares of the `held` positives and negatives that it passes.

    Both pairs are positive and negative windows. The threshold starts at 0, which is half the sum
    of the paper's alphas, and is lowered until enough positives of either pair pass. With few
    objects, some held-back ones may be like none that were fitted. A stage that knows the fitted
    ones by heart and is still far from its false rate gives those others up.
    """
    validation, count = Examples(np.concatenate(held)), len(held[0])
    trees, scores = [], np.zeros(len(validation))
    objects, others = np.split(scores, [count])
    for tree, own in boosted_trees(kind, *fitted, settings, rng):
        trees.append(tree)
        scores += validation.votes(tree)
        learned = _lowest_kept(own[: len(fitted[0])], settings.hit_rate)
        threshold = min(0.0, learned, _lowest_kept(objects, settings.hit_rate))
        by_heart = (others >= learned).mean() <= _BY_HEART * settings.stage_false_rate
        stuck = (others >= threshold).mean() > (1 + settings.stage_false_rate) / 2
        if by_heart and stuck and len(trees) >= _PATIENCE:
            passable = _lowest_kept(others, settings.stage_false_rate)
            threshold = max(threshold, min(learned, passable + _TIE))
        hit_rate, false_rate = (objects >= threshold).mean(), (others >= threshold).mean()
        if false_rate <= settings.stage_false_rate or len(trees) == settings.max_trees:
            break
    rounded = np.nextafter(np.full(1, threshold, f32), f32(-np.inf))
    stage = replace(Cascade.chain(trees), stage_sizes=_ONE * len(trees), thresholds=rounded)
    return stage, float(hit_rate), float(false_rate)
