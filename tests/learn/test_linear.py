import numpy as np
import pytest

from eyespot.learn import linear
from eyespot.learn.folds import stratified_folds


@pytest.mark.parametrize(("shape", "most_exact"), [((30, 8), 8), ((8, 30), 8), ((30, 12), 8)])
def test_principal_axes_are_the_singular_vectors(shape, most_exact, monkeypatch):
    monkeypatch.setattr(linear, "_MOST_EXACT", most_exact)
    rows = np.random.default_rng(0).normal(size=shape)
    rows -= rows.mean(0)
    axes, deviations = linear.principal_axes(rows, 3)
    np.testing.assert_allclose(abs(axes @ np.linalg.svd(rows)[2][:3].T), np.eye(3), atol=1e-6)
    np.testing.assert_allclose(deviations, (rows @ axes.T).std(0))


def test_rows_that_do_not_vary_have_no_deviation():
    axes, deviations = linear.principal_axes(np.zeros((3, 9)), 5)
    assert np.isfinite(axes).all() and deviations.tolist() == [0, 0, 0]


def test_folds_cut_each_class_into_runs_and_keep_a_lone_example():
    assert stratified_folds(np.array([0, 1, 0, 0, 2, 1, 0]), 2).tolist() == [0, 0, 0, 1, -1, 1, 1]
