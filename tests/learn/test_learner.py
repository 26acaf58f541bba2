import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.svm import SVC

from eyespot import InputError, ModelError, storage
from eyespot.learn.estimators import ESTIMATORS, KernelSvm
from eyespot.learn.learner import Learner, check_classifier, fit_calibrated, fit_learner
from eyespot.ops.dense import Dense

PIXELS, DIGITS = load_digits(n_class=4, return_X_y=True)
PIXELS = PIXELS.astype(np.float32)


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(("count", "components"), [(2, None), (4, 12)])
def test_each_named_classifier_learns_and_is_saved(tmp_path, name, count, components):
    pixels, digits = PIXELS[count > DIGITS], DIGITS[count > DIGITS]
    learner = fit_calibrated(pixels[::2], digits[::2], name, components=components)
    chances = learner.probabilities(pixels[1::2])
    right = (chances.argmax(1) == digits[1::2]).mean()
    assert right > 0.92
    assert abs(chances.max(1).mean() - right) < 0.08
    learner.save(tmp_path / "learner")
    again = storage.load(tmp_path / "learner", Learner).probabilities(pixels[1::2])
    np.testing.assert_array_equal(again, chances)


def test_the_kernel_machine_is_that_of_scikit_learn():
    pixels, odd = PIXELS / 50, DIGITS % 2
    expected = SVC(C=5, gamma=1).fit(pixels[::2], odd[::2]).decision_function(pixels[1::2])
    found = KernelSvm.fit(pixels[::2], odd[::2], 0).evidence(pixels[1::2])[:, 1]
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize("classifier", [RandomForestClassifier(10), RidgeClassifier()])
def test_any_classifier_runs_but_is_never_pickled(tmp_path, classifier):
    first, second = (fit_learner(PIXELS[::2], DIGITS[::2], classifier) for _ in range(2))
    assert (first.evidence(PIXELS[1::2]).argmax(1) == DIGITS[1::2]).mean() > 0.92
    np.testing.assert_array_equal(first.evidence(PIXELS), second.evidence(PIXELS))
    with pytest.raises(ModelError, match=type(classifier).__name__):
        first.save(tmp_path / "learner")


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("rows", [[0, 1], [0, 1, 2, 4]])
def test_one_example_of_a_class_is_enough(name, rows):
    learner = fit_calibrated(PIXELS[rows], DIGITS[rows], name)
    assert learner.evidence(PIXELS[rows]).argmax(1).tolist() == DIGITS[rows].tolist()


@pytest.mark.parametrize("classifier", ["forest", SVC, 3])
def test_other_things_are_refused(classifier):
    with pytest.raises(InputError, match="naive-bayes"):
        check_classifier(classifier)


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(0, 3, 2), (1, 1, 1), (70, 9, 49), (5, 33, 100)])
def test_dense_products(shape):
    random = np.random.default_rng(0)
    rows, matrix = random.normal(size=shape[:2]), random.normal(size=shape[1:])
    np.testing.assert_allclose(Dense(matrix)(rows), rows @ matrix, atol=1e-4)
