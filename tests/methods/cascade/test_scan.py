import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support.cascade_cases import random_cascade, texture

import eyespot
from eyespot.methods.cascade import scan as scanning
from eyespot.methods.cascade.cascade import HaarTests
from eyespot.methods.cascade.examples import Examples
from eyespot.methods.cascade.multiscale import accepted_boxes, plan_levels, program_of
from eyespot.methods.cascade.scan import scan
from eyespot.ops.resize import resize

f32 = np.float32


def covered(window, x, y, width, height, tilted):
    """A rectangle's pixels, from its definition."""
    row, column = np.indices(window[::-1])
    if not tilted:
        return (column >= x) & (column < x + width) & (row >= y) & (row < y + height)
    along, across = column + 1 - x + row - y, row - y - (column + 1 - x)
    return (along >= 0) & (along < 2 * width) & (across >= 0) & (across < 2 * height)


def naive_answers(cascade, windows):
    """(nodes, N) which way each node goes, and which windows have the contrast to be tested."""
    tests, flat = cascade.tests, windows.reshape(len(windows), -1).astype(float)

    def total(*rectangle):
        return flat @ covered(cascade.window, *rectangle).ravel()

    if isinstance(tests, HaarTests):
        inner = windows[:, 1:-1, 1:-1].reshape(len(windows), -1).astype(float)
        with np.errstate(divide="ignore", invalid="ignore"):
            gain = f32(1 / np.sqrt(inner.shape[1] * (inner**2).sum(1) - inner.sum(1) ** 2))
            values = [
                sum(f32(total(*r, tilted)) * w for r, w in zip(own, weights, strict=True)) * gain
                for own, weights, tilted in zip(
                    tests.rectangles, tests.weights, tests.tilted, strict=True
                )
            ]
        return values < tests.thresholds[:, None], gain.astype(float) * inner.shape[1] < 0.1
    answers = []
    for (x, y, w, h), subset in zip(tests.cells, tests.subsets, strict=True):
        grid = [total(x + i % 3 * w, y + i // 3 * h, w, h, False) for i in range(9)]
        code = sum(
            (grid[cell] >= grid[4]) << bit for bit, cell in enumerate((3, 6, 7, 8, 5, 2, 1, 0))
        )
        answers.append(subset[code >> 5] >> (code & 31) & 1)
    return np.array(answers, bool), np.ones(len(windows), bool)


def naive_scan(cascade, level, step, skip):
    windows = sliding_window_view(level, cascade.window[::-1])[::step, ::step]
    shape, everyone = windows.shape[:2], np.arange(np.prod(windows.shape[:2]))
    left, tested = naive_answers(cascade, windows.reshape(-1, *windows.shape[2:]))
    votes = []
    for root, size in zip(np.unique(cascade.roots()), cascade.tree_sizes, strict=True):
        node = np.full(len(tested), root)
        for _ in range(size):
            side = 1 - left[node, everyone]
            child = cascade.children[node, side]
            leaf, node = cascade.leaves[node, side], np.where(child, root + child, node)
        votes.append(leaf.astype(float))
    sums = np.array(
        [sum(own) for own in np.split(np.array(votes), cascade.stage_sizes.cumsum()[:-1])]
    )
    passes = sums >= (cascade.thresholds - f32(1e-5))[:, None]
    rejected, alive = (tested & ~passes[0]).reshape(shape), (tested & passes.all(0)).reshape(shape)
    for x in range(1, shape[1] * skip):
        alive[:, x] &= ~rejected[:, x - 1]
        rejected[:, x] &= ~rejected[:, x - 1]
    return np.argwhere(alive)[:, ::-1] * step, sums[-1][alive.ravel()]


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("kind", "window", "nodes", "stages"),
    [
        ("haar", (12, 12), 1, 7),
        ("haar", (9, 14), 4, 5),
        ("haar", (47, 33), 2, 4),
        ("haar", (8, 8), 1, 1),
        ("lbp", (12, 15), 1, 8),
        ("lbp", (60, 45), 3, 3),
    ],
)
def test_the_scan_equals_the_definition(kind, window, nodes, stages):
    cascade = random_cascade(kind, window, nodes=nodes, stages=stages, seed=1)
    grey, hits = texture(150, 90), 0
    for seed, spare in enumerate(
        [(0, 0), (15, 3), (31, 8), (32, 9), (64, 21), (300, 14), (6, 200)]
    ):
        width, height = np.add(window, spare).tolist()
        for step, skip in ((1, seed % 2 == 0), (2, seed % 2 == 1)):
            level = np.array([[width, height, spare[1] + 1, step]], np.int32)
            found = scan(program_of(cascade), grey, level, skip=skip)
            origins, sums = naive_scan(cascade, resize(grey, width, height), step, skip)
            assert found.origins.tolist() == origins.tolist()
            assert found.scores.tolist() == sums.tolist()
            hits += len(sums)
    assert hits > 50


@pytest.mark.kernels
@pytest.mark.parametrize("kind", ["haar", "lbp"])
def test_training_windows_get_the_answers_of_the_scan(kind):
    cascade = random_cascade(kind, (15, 12), nodes=3, seed=2)
    if kind == "haar":
        cascade.tests.tilted[:] = False
    grey = texture(70, 45)
    windows = sliding_window_view(grey, (12, 15))
    accepted = Examples(windows.reshape(-1, 12, 15)).accepted(cascade).reshape(windows.shape[:2])
    found = scan(program_of(cascade), grey, np.array([[70, 45, 34, 1]], np.int32), skip=False)
    assert 0 < accepted.sum() < accepted.size
    assert found.origins.tolist() == np.argwhere(accepted)[:, ::-1].tolist()


@pytest.mark.kernels
def test_tiny_pictures_and_threads_change_nothing():
    cascade = random_cascade("haar", (10, 10), stages=9)
    for width, height in [(1, 1), (9, 40), (40, 9)]:
        plan = plan_levels((10, 10), (width, height), 1.1)
        assert accepted_boxes(cascade, np.ones((height, width), np.uint8), plan)[0].shape == (0, 4)
    grey, plan = texture(420, 400), plan_levels((10, 10), (420, 400), 1.3)
    results = []
    for threads in (1, 3):
        eyespot.set_threads(threads)
        try:
            results.append([each.tolist() for each in accepted_boxes(cascade, grey, plan)])
        finally:
            eyespot.set_threads(None)
    assert results[0] == results[1] and len(results[0][0]) > 100


def test_any_number_of_hits_is_kept_up_to_the_limit(monkeypatch):
    cascade = random_cascade("lbp", (6, 6), stages=1)
    cascade.thresholds[:] = -9
    grey, level = texture(405, 405), np.array([[405, 405, 400, 1]], np.int32)
    assert len(scan(program_of(cascade), grey, level, skip=True).scores) == 400 * 400
    monkeypatch.setattr(scanning, "MAX_HITS", 150_000)
    with pytest.raises(eyespot.InputError, match="more than 150,000 windows"):
        scan(program_of(cascade), grey, level, skip=True)
