import numpy as np
import pytest

from eyespot import TrainingError
from eyespot.learn.svm import fit_svm

pytestmark = pytest.mark.kernels


def overlapping(size):
    random = np.random.default_rng(size)
    labels = np.where(random.random(400) < 0.3, 1, -1)
    return (random.normal(size=(400, size)) + 5 + labels[:, None] / size**0.5).astype("f"), labels


def objective(weights, bias, examples, labels, cost):
    return weights @ weights / 2 + cost * (1 - labels * (examples @ weights + bias)).clip(0).sum()


@pytest.mark.parametrize("size", [3, 32, 77])
def test_reaches_the_optimum_of_libsvm(size):
    reference = pytest.importorskip("sklearn.svm").SVC(kernel="linear", C=0.1)
    examples, labels = overlapping(size)
    reference.fit(examples, labels)
    best = objective(reference.coef_[0], reference.intercept_[0], examples, labels, 0.1)
    weights, bias, _ = fit_svm(examples, labels, 0.1)
    assert objective(weights, bias, examples, labels, 0.1) < 1.02 * best


def test_weights_keep_above_their_floor():
    examples, labels = overlapping(40)
    examples[:, :2] *= -1
    floor = np.r_[0.01, np.full(39, -np.inf)]
    weights = fit_svm(examples, labels, 0.1, floor=floor, squared=True).weights
    assert weights[0] == np.float32(0.01)
    assert weights[1] < 0


def test_one_class_is_refused():
    with pytest.raises(TrainingError, match="both classes"):
        fit_svm(np.ones((3, 2)), [1, 1, 1])
