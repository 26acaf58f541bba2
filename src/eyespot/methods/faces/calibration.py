"""The score under which a face is nobody's, set by enrolled people who play strangers."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated

import numpy as np

from eyespot._fields import Range
from eyespot.errors import TrainingError
from eyespot.learn.folds import stratified_folds
from eyespot.learn.linear import softmax
from eyespot.storage import Stored

FalseAccepts = Annotated[float, Range(1e-6, 1)]
"""The share of strangers who may be given a name."""

Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Given the rows to learn from and the rows to try, a score for each try and each person."""

_FOLDS = 6
_MOST_DEALS = 5
# Further folds are left out once this many people have played strangers, in this many photos.
_AMPLE_PEOPLE = 60
_AMPLE_PHOTOS = 1000
# With fewer enrolled people than this, what is known of strangers in general fills the gap.
# Both were chosen on the enrolled halves of ORL and lfw-people.
_ENOUGH_PEOPLE = 30
_LEAST_SPREAD = 0.03


@dataclass(frozen=True, eq=False)
class OpenSetCalibration(Stored, kind="face-calibration"):
    """A softmax over the people's scores and `threshold`, which stands for all strangers."""

    threshold: Annotated[float, Range(-1e6, 1e6)]
    sharpness: Annotated[float, Range(0, 1e6, open=True)]

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """One per person, along the last axis; the rest of one is the stranger's."""
        stranger = np.full((*scores.shape[:-1], 1), self.threshold)
        return softmax(self.sharpness * np.concatenate([scores, stranger], -1))[..., :-1]


def calibrate(
    score: Scorer,
    labels: np.ndarray,
    false_accepts: float,
    seed: int,
    usual: NormalDist | None = None,
) -> OpenSetCalibration:
    """Set the threshold that this share of strangers pass; at 1, everyone gets a name.

    Each fold holds back some people altogether, and some photos of the others. `usual` is a
    stranger's score against one person in general, which steadies the result for a few people.
    """
    # Look-alikes who share a fold never meet, so a small set is dealt out several times.
    random, deals = np.random.default_rng(seed), min(_AMPLE_PHOTOS // len(labels) + 1, _MOST_DEALS)
    trials = [_held_back(score, labels, random) for _ in range(deals)]
    scores, owners, people = map(np.concatenate, zip(*trials, strict=True))
    strange = owners < 0
    best = scores[strange].max(1)
    weights = 1 / np.bincount(labels)[people[strange]]
    estimates = []
    if len(best) > deals:
        passed = np.quantile(best, 1 - false_accepts, weights=weights, method="inverted_cdf")
        estimates.append((passed, best.std(), scores.shape[1] - 1))
    if usual and false_accepts < 1:
        passed = usual.inv_cdf((1 - false_accepts) ** (1 / scores.shape[1]))
        estimates.append((passed, usual.stdev, max(_ENOUGH_PEOPLE - scores.shape[1], 1e-6)))
    if not estimates and false_accepts < 1:
        raise TrainingError("There are too few photos to tell strangers by. Use method='faces'.")
    figures = np.array(estimates or [(0, _LEAST_SPREAD, 1)])
    threshold, spread = np.average(figures[:, :2], 0, figures[:, 2]).tolist()
    if false_accepts == 1:
        threshold = -2.0
        scores, owners = scores[~strange], owners[~strange]
    # Bounded, because a few photos that are all told apart would ask for total certainty.
    choices = np.geomspace(0.5, 4, 12) / max(spread, _LEAST_SPREAD)

    def surprise(sharpness: float) -> float:
        chances = OpenSetCalibration(threshold, sharpness).probabilities(scores)
        chances = np.c_[chances, 1 - chances.sum(1)]
        return float(-np.log(chances[np.arange(len(owners)), owners] + 1e-4).sum())

    sharpness = min(choices, key=surprise) if (owners >= 0).any() else np.median(choices)
    return OpenSetCalibration(threshold, float(sharpness))


def _held_back(
    score: Scorer, labels: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scores of photos not learned from, whose they are (-1 for a stranger), and who they show."""
    sizes = np.bincount(labels)
    person_fold = (random.permutation(len(sizes)) % _FOLDS)[labels]
    photo_fold = stratified_folds(labels, _FOLDS)
    scores, owners, people = [np.empty((0, len(sizes)))], [labels[:0]], [labels[:0]]
    for fold in range(_FOLDS):
        strange = (person_fold == fold) & (len(sizes) > 1)
        held = strange | (photo_fold == fold)
        if held.any() and not held.all():
            found = score(np.flatnonzero(~held), np.flatnonzero(held))
            scores.append(np.where(np.isin(range(len(sizes)), labels[~held]), found, -np.inf))
            owners.append(np.where(strange, -1, labels)[held])
            people.append(labels[held])
        played = labels[person_fold <= fold]
        if len(played) >= _AMPLE_PHOTOS and len(np.unique(played)) >= _AMPLE_PEOPLE:
            break
    return np.concatenate(scores), np.concatenate(owners), np.concatenate(people)
