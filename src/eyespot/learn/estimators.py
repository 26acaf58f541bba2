"""Classifiers of vectors, as plain arrays: scikit-learn trains most, and none needs it to run.

Each takes (N, D) float32 examples of about unit length, and classes counted from 0.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from eyespot._native.jit import f32, i64
from eyespot.learn.svm import fit_svm
from eyespot.learn.trees import Trees, fit_trees
from eyespot.ops.dense import Dense
from eyespot.storage import Stored, require, require_array

NEIGHBOURS = 5


class Estimator(Stored):
    @property
    def shape(self) -> tuple[int, ...]:
        """The number of features and of classes."""
        raise NotImplementedError

    def evidence(self, examples: np.ndarray) -> np.ndarray:
        """(N, classes), higher for likelier classes: log probabilities, up to scale and shift."""
        raise NotImplementedError

    @classmethod
    def fit(cls, examples: np.ndarray, classes: np.ndarray, seed: int) -> Self:
        raise NotImplementedError


def _rivalries(classes: np.ndarray) -> list[np.ndarray]:
    """Each class against the rest. With two classes the first one's evidence is simply zero."""
    count = int(classes.max()) + 1
    first = 1 if count == 2 else 0
    return [classes == each for each in range(first, count)]


def _with_first(evidence: np.ndarray) -> np.ndarray:
    return np.hstack([0 * evidence, evidence]) if evidence.shape[1] == 1 else evidence


@dataclass(frozen=True, eq=False)
class FloatNetwork(Estimator, kind="float-network"):
    """Dense layers with rectifiers between them."""

    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]

    def __post_init__(self) -> None:
        require(len(self.weights) == len(self.biases) > 0, "a layer has no bias")
        for weights, bias in zip(self.weights, self.biases, strict=True):
            require_array(weights, "a layer", f32, (None, len(bias)))
            require_array(bias, "a bias", f32, (None,))
            require(weights.size, "a layer is empty")
        fit = all(a.shape[1] == len(b) for a, b in pairwise(self.weights))
        require(fit, "the layers do not fit together")

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.weights[0]), max(len(self.biases[-1]), 2)

    @cached_property
    def _layers(self) -> list[Dense]:
        return list(map(Dense, self.weights))

    def evidence(self, examples: np.ndarray) -> np.ndarray:
        for depth, (layer, bias) in enumerate(zip(self._layers, self.biases, strict=True)):
            examples = layer(np.maximum(examples, 0) if depth else examples) + bias
        return _with_first(examples)

    @classmethod
    def fit(cls, examples: np.ndarray, classes: np.ndarray, seed: int) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        # The initial weights suit inputs of unit variance, not of unit length.
        gain = f32(np.sqrt(examples.shape[1]))
        batch, epochs = min(len(examples), 128), int(np.clip(100_000 // len(examples), 12, 200))
        network = MLPClassifier((48,), alpha=0.3, batch_size=batch, max_iter=epochs)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.set_params(random_state=seed, learning_rate_init=0.003)
            network.fit(examples * gain, classes)
        return cls((network.coefs_[0] * gain, network.coefs_[1]), tuple(network.intercepts_))


class LinearSvm(FloatNetwork, kind="linear-svm"):
    @classmethod
    def fit(cls, examples: np.ndarray, classes: np.ndarray, seed: int) -> Self:
        fits = [fit_svm(examples, own, squared=True, seed=seed) for own in _rivalries(classes)]
        weights = np.stack([each.weights for each in fits], 1)
        return cls((weights,), (np.array([each.bias for each in fits], f32),))


class _Distances:
    def __init__(self, points: np.ndarray) -> None:
        self._products, self._lengths = Dense(-2 * points.T), np.square(points).sum(1)

    def __call__(self, examples: np.ndarray) -> np.ndarray:
        """(examples, points) squared distances."""
        squares = self._products(examples) + self._lengths
        squares += np.einsum("ij,ij->i", examples, examples)[:, None]
        return np.maximum(squares, 0, out=squares)


@dataclass(frozen=True, eq=False)
class KernelSvm(Estimator, kind="kernel-svm"):
    """A support vector machine with the Gaussian kernel exp(-distance²)."""

    vectors: np.ndarray
    mixture: FloatNetwork

    def __post_init__(self) -> None:
        require(isinstance(self.mixture, FloatNetwork), "the support vectors have no weights")
        require_array(self.vectors, "the support vectors", f32, (self.mixture.shape[0], None))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.vectors.shape[1], self.mixture.shape[1]

    @cached_property
    def _distances(self) -> _Distances:
        return _Distances(self.vectors)

    def evidence(self, examples: np.ndarray) -> np.ndarray:
        return self.mixture.evidence(np.exp(-self._distances(examples)))

    @classmethod
    def fit(cls, examples: np.ndarray, classes: np.ndarray, seed: int) -> Self:
        from sklearn.svm import SVC

        # The whole kernel matrix is many times quicker than LIBSVM's own, while it fits.
        whole = len(examples) <= 12_000
        given = np.exp(-_Distances(examples)(examples)).astype(float) if whole else examples
        rivalries = _rivalries(classes)
        weights, bias = (
            np.zeros((len(examples), len(rivalries)), f32),
            np.zeros(len(rivalries), f32),
        )
        for column, own in enumerate(rivalries):
            machine = SVC(C=5, gamma=1, kernel="precomputed" if whole else "rbf").fit(given, own)
            weights[machine.support_, column] = machine.dual_coef_[0]
            bias[column] = machine.intercept_[0]
        used = weights.any(1)
        return cls(examples[used], FloatNetwork((weights[used],), (bias,)))


@dataclass(frozen=True, eq=False)
class Neighbours(Estimator, kind="nearest-neighbours"):
    """The nearest examples vote. Under one vote more goes by each class's nearest, to break ties.

    Attributes:
        examples: in order of class.
        counts: how many each class has.
    """

    examples: np.ndarray
    counts: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.counts, "the class sizes", i64, (None,), below=2**31)
        require(self.counts.size and self.counts.all(), "a class has no examples")
        require_array(self.examples, "the examples", f32, (int(self.counts.sum()), None))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.examples.shape[1], len(self.counts)

    @cached_property
    def _distances(self) -> _Distances:
        return _Distances(self.examples)

    def evidence(self, examples: np.ndarray) -> np.ndarray:
        distances, starts = self._distances(examples), self.counts.cumsum() - self.counts
        last = min(NEIGHBOURS, self.counts.min()) - 1
        near = distances <= np.partition(distances, last)[:, last, None]
        votes = np.add.reduceat(near, starts, 1, f32)
        nearest = np.minimum.reduceat(distances, starts, 1) + f32(1e-6)
        return np.log(votes + nearest.min(1, keepdims=True) / nearest)

    @classmethod
    def fit(cls, examples: np.ndarray, classes: np.ndarray, seed: int) -> Self:
        return cls(examples[classes.argsort(kind="stable")], np.bincount(classes).astype(i64))


@dataclass(frozen=True, eq=False)
class NaiveBayes(Estimator, kind="naive-bayes"):
    """Independent Gaussians: their log density is linear in the features and their squares."""

    linear: FloatNetwork

    def __post_init__(self) -> None:
        require(isinstance(self.linear, FloatNetwork), "the densities are missing")
        require(self.linear.shape[0] % 2 == 0, "a feature has no square")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.linear.shape[0] // 2, self.linear.shape[1]

    def evidence(self, examples: np.ndarray) -> np.ndarray:
        return self.linear.evidence(np.hstack([examples, examples**2])) / np.sqrt(
            f32(self.shape[0])
        )

    @classmethod
    def fit(cls, examples: np.ndarray, classes: np.ndarray, seed: int) -> Self:
        from sklearn.naive_bayes import GaussianNB

        fitted = GaussianNB().fit(examples, classes)
        means, variances = fitted.theta_, fitted.var_ + 0.1 / examples.shape[1]
        weights = np.hstack([means / variances, -0.5 / variances]).T
        bias = np.log(fitted.class_prior_) - (np.log(variances) + means**2 / variances).sum(1) / 2
        return cls(FloatNetwork((weights.astype(f32),), (bias.astype(f32),)))


def _quantised(examples: np.ndarray) -> np.ndarray:
    return (examples * f32(32 * np.sqrt(examples.shape[1])) + 128).clip(0, 255).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Boosted(Estimator, kind="boosted-estimator"):
    features: int
    ensembles: tuple[Trees, ...]

    def __post_init__(self) -> None:
        require(self.ensembles, "there are no trees")
        for trees in self.ensembles:
            require(isinstance(trees, Trees), "an ensemble holds no trees")
            require(trees.features.max(initial=0) < self.features, "a feature does not exist")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.features, max(len(self.ensembles), 2)

    def evidence(self, examples: np.ndarray) -> np.ndarray:
        values = _quantised(examples)
        return _with_first(np.stack([trees.score(values) for trees in self.ensembles], 1))

    @classmethod
    def fit(cls, examples: np.ndarray, classes: np.ndarray, seed: int) -> Self:
        values, rng = _quantised(examples), np.random.default_rng(seed)
        ensembles = (
            fit_trees(values[own], values[~own], 256, rng=rng, rate=0.25)
            for own in _rivalries(classes)
        )
        return cls(examples.shape[1], tuple(ensembles))


ESTIMATORS: dict[str, type[Estimator]] = {
    "svm": KernelSvm,
    "linear-svm": LinearSvm,
    "knn": Neighbours,
    "network": FloatNetwork,
    "boosting": Boosted,
    "naive-bayes": NaiveBayes,
}
