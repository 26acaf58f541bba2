import numpy as np
import pytest
from sklearn.svm import LinearSVC

from eyespot.parts.block_svm import BlockLayout, fit_blocks, make_examples
from eyespot.parts.cache import Batch, HardExamples

pytestmark = pytest.mark.kernels


def problem(count=200):
    rng = np.random.default_rng(0)
    labels = np.where(np.arange(count) % 2, 1.0, -1.0)
    cells = rng.integers(60, size=(count, 96), dtype=np.uint8)
    cells[labels > 0, :8] += 15
    starts = np.c_[rng.choice([0, 32], count), rng.choice([64, 128], count)]
    return make_examples(cells, starts, rng.normal(labels[:, None] * [0.3, -0.3]), [0, 1]), labels


def layout(floors):
    signs, centre = np.float32([1, -1]), np.full(32, 30, np.float32)
    return BlockLayout(np.array([32, 64]), signs, 192, np.float32(floors), centre, np.float32(0.02))


def fit(floors):
    examples, labels = problem()
    given = np.full(200, 0.1), layout(floors), np.zeros(200), np.random.default_rng(0)
    return fit_blocks(examples, labels, *given, tolerance=1e-4, max_sweeps=3000)


def test_it_agrees_with_liblinear_on_the_same_examples_spelt_out():
    (examples, labels), dense = problem(), np.zeros((200, 194))
    for row, (cells, (first, second), values, _) in zip(dense, examples, strict=True):
        row[first : first + 32] = (cells[:32] - 30.0) * 0.02
        row[second : second + 64] = (cells[32:] - 30.0) * -0.02
        row[192:] = values
    peer = LinearSVC(C=0.1, loss="hinge", fit_intercept=False, tol=1e-6, max_iter=10**5)
    ours = fit([-np.inf] * 2)
    expected = peer.fit(dense, labels).coef_[0]
    np.testing.assert_allclose(np.r_[ours.filters / 0.02, ours.further], expected, atol=2e-3)


def test_a_weight_stays_on_its_floor():
    assert fit([-np.inf] * 2).further[1] < 0
    assert fit([-np.inf, 0.25]).further[1] == 0.25


def test_the_cache_drops_copies_and_stays_within_its_room():
    (examples, labels), rng = problem(), np.random.default_rng(0)
    cache = HardExamples([32, 64], [1, -1], 192, np.full(2, -np.inf), 30 * examples.itemsize)
    assert len(cache.fit([Batch(examples, labels, 0.1)] * 2, rng, sweeps=5).duals) == 200
    assert len(cache.fit([], rng, sweeps=5).duals) == 30
