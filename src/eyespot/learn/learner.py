"""Any classifier of vectors, with the scaling before it and the calibration after it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eyespot._native.jit import f32
from eyespot._native.threads import serial_libraries
from eyespot.errors import InputError
from eyespot.learn.estimators import ESTIMATORS, Estimator
from eyespot.learn.folds import stratified_folds
from eyespot.learn.linear import principal_axes, softmax
from eyespot.ops.dense import Dense
from eyespot.storage import Stored, require, require_array

_FOLDS = 3


@dataclass(frozen=True, eq=False)
class Learner(Stored, kind="learner"):
    """Centres and scales vectors, perhaps projects them, and classifies them.

    Attributes:
        scale: a factor per feature, or a (features, components) projection.
        estimator: one of ours, or a scikit-learn classifier, which cannot be saved.
        sharpness: turns the estimator's evidence into log probabilities.
    """

    mean: np.ndarray
    scale: np.ndarray
    estimator: Any
    classes: int
    sharpness: float = 1.0

    def __post_init__(self) -> None:
        require_array(self.mean, "the mean", f32, (None,))
        shape = (len(self.mean), None) if np.ndim(self.scale) > 1 else self.mean.shape
        require_array(self.scale, "the scale", f32, shape)
        require(self.scale.size and 0 < self.sharpness < 1e6, "the scaling is impossible")
        if not hasattr(self.estimator, "predict"):
            require(isinstance(self.estimator, Estimator), "the classifier is missing")
            fits = self.estimator.shape == (self.scale.shape[-1], self.classes)
            require(fits, "the classifier does not suit the descriptor")

    @cached_property
    def _projection(self) -> Dense:
        return Dense(self.scale)

    def evidence(self, examples: np.ndarray) -> np.ndarray:
        """(N, classes) log probabilities, up to a shift in each row."""
        if self.scale.ndim == 1:
            scaled = (examples - self.mean) * self.scale
        else:
            scaled = self._projection(examples - self.mean)
        return self.judge(scaled)

    def judge(self, scaled: np.ndarray) -> np.ndarray:
        """`evidence` for examples that are already centred, and scaled or projected."""
        ours = isinstance(self.estimator, Estimator)
        found = self.estimator.evidence(scaled) if ours else _foreign(self.estimator, scaled)
        return found * self.sharpness

    def probabilities(self, examples: np.ndarray) -> np.ndarray:
        return softmax(self.evidence(examples).astype(float))

    def log_odds(self, examples: np.ndarray) -> np.ndarray:
        """(N,) for the second of two classes. The examples may have any shape."""
        evidence = self.evidence(examples.reshape(len(examples), -1))
        return evidence[:, 1] - evidence[:, 0]


def _foreign(estimator: Any, examples: np.ndarray) -> np.ndarray:
    with serial_libraries():
        if hasattr(estimator, "decision_function"):
            scores = estimator.decision_function(examples)
            return np.c_[0 * scores, scores] if scores.ndim == 1 else scores
        if hasattr(estimator, "predict_proba"):
            return np.log(estimator.predict_proba(examples) + 1e-3)
        return (estimator.predict(examples)[:, None] == estimator.classes_).astype(float)


def check_classifier(classifier: Any) -> None:
    """Refuse what is neither one of the names nor a scikit-learn classifier."""
    named = isinstance(classifier, str) and classifier in ESTIMATORS
    if not named and (isinstance(classifier, type) or not hasattr(classifier, "predict")):
        raise InputError(
            f"There is no classifier {classifier!r}. Pass a scikit-learn classifier, such as "
            f"SVC(), or one of: {', '.join(ESTIMATORS)}."
        )


def _scaling(centred: np.ndarray, components: int | None, named: bool, seed: int) -> np.ndarray:
    """Our estimators get vectors of about unit length; others get the values' own scale."""
    if components:
        axes, deviations = principal_axes(centred, components, seed)
        length = np.linalg.norm(deviations) if named else 1
        return np.ascontiguousarray(axes.T / (length or 1), f32)
    variances = np.einsum("ij,ij->j", centred, centred) / len(centred)
    if not named or not variances.any():
        return np.ones(len(variances), f32)
    # Halfway to standardising: no feature rules, and none that hardly varies is blown up.
    weights = 1 / (variances + variances.mean())
    return np.sqrt(weights / (variances * weights).sum()).astype(f32)


def fit_learner(
    examples: np.ndarray,
    classes: np.ndarray,
    classifier: Any,
    *,
    components: int | None = None,
    parts: Sequence[int] = (),
    seed: int = 0,
) -> Learner:
    """Fit a classifier, on that many principal components if given.

    `classifier` is a name, a subclass of `Estimator`, or one of scikit-learn's.
    `parts` are the lengths of several descriptors that stand side by side in each example. Each
    is then scaled by itself, so that all count alike.
    """
    from sklearn.base import clone

    named = isinstance(classifier, str | type)
    mean = examples.mean(0, f32) if named or components else np.zeros(examples.shape[1], f32)
    with serial_libraries():
        centred = examples.astype(f32, copy=False) - mean
        pieces = np.split(centred, np.cumsum(parts[:-1], dtype=int), 1)
        scale = np.concatenate([_scaling(piece, components, named, seed) for piece in pieces])
        scaled = centred @ scale if components else np.multiply(centred, scale, out=centred)
        if named:
            estimator = ESTIMATORS.get(classifier, classifier).fit(scaled, classes, seed)
        else:
            estimator = clone(classifier)
            unseeded = (
                key
                for key, value in estimator.get_params().items()
                if key.endswith("random_state") and value is None
            )
            estimator.set_params(**dict.fromkeys(unseeded, seed)).fit(scaled, classes)
    return Learner(mean, scale, estimator, int(classes.max()) + 1)


def fit_calibrated(
    examples: np.ndarray, classes: np.ndarray, classifier: Any, **options: Any
) -> Learner:
    """`fit_learner`, with the sharpness that best predicts examples left out in turn."""
    from scipy.optimize import minimize_scalar

    learner, counts = fit_learner(examples, classes, classifier, **options), np.bincount(classes)
    folds = stratified_folds(classes, _FOLDS)
    tested, evidence = folds >= 0, np.zeros((len(classes), len(counts)))
    if not tested.any():
        return learner
    for fold in np.unique(folds[tested]):
        rest = fit_learner(examples[folds != fold], classes[folds != fold], classifier, **options)
        evidence[folds == fold] = rest.evidence(examples[folds == fold])
    # Platt's soft targets keep a flawless result from meaning certainty.
    smoothing = 1 / (tested.sum() + 2)
    targets = np.eye(len(counts))[classes[tested]] * (1 - smoothing) + smoothing / len(counts)

    def surprise(log_sharpness: float) -> float:
        chances = softmax(evidence[tested] * np.exp(log_sharpness))
        return float(-(targets * np.log(chances + 1e-300)).sum())

    best = minimize_scalar(surprise, bounds=(-10, 6), method="bounded").x
    return replace(learner, sharpness=float(np.exp(best)))
