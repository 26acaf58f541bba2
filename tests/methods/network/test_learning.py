"""The slopes that training follows, against differences of the losses themselves."""

import numpy as np
import pytest

from eyespot import Detections
from eyespot.convnet.floats import run_floats
from eyespot.methods.network import outlines
from eyespot.methods.network.cells import cell_centres
from eyespot.methods.network.heads import new_scan
from eyespot.methods.network.losses import giou_slopes, quality_focal_slopes
from eyespot.methods.network.refiner import GRID, SHAPE_CHANNELS, SPAN, describe_boxes
from eyespot.methods.network.scan_trainer import BACKGROUND, IGNORED, assign_cells
from eyespot.methods.network.sparse import SparseNetwork
from eyespot.ops.boxes import areas, around, bounds_of, corners_of, paired_intersections
from eyespot.ops.turned import paired_turned_iou


def differences(loss, values, step=1e-5):
    return np.stack(
        [
            (loss(values + d) - loss(values - d)) / (2 * step)
            for d in step * np.eye(values.shape[1])
        ],
        1,
    )


def test_the_slopes_of_giou():
    rng = np.random.default_rng(0)
    boxes, truth = (around(rng.uniform(0, 30, (50, 2)), rng.uniform(5, 40, (50, 2))) for _ in "ab")

    def loss(own):
        shared = paired_intersections(own, truth)
        union = areas(own) + areas(truth) - shared
        hull = areas(np.c_[np.minimum(own, truth)[:, :2], np.maximum(own, truth)[:, 2:]])
        return 2 - shared / union - union / hull

    assert np.allclose(giou_slopes(boxes, truth)[1], differences(loss, boxes), atol=1e-6)


def test_the_slopes_of_the_quality_focal_loss():
    logits, targets = np.linspace(-6, 6, 40)[:, None], np.tile([0, 0.7], 20)[:, None]

    def loss(own):
        chance = 1 / (1 + np.exp(-own))
        entropy = -targets * np.log(chance) - (1 - targets) * np.log(1 - chance)
        return (entropy * (chance - targets) ** 2)[:, 0]

    assert np.allclose(quality_focal_slopes(logits, targets), differences(loss, logits), atol=1e-6)


@pytest.mark.kernels
def test_chosen_cells_give_the_values_and_slopes_of_whole_maps():
    rng, sides = np.random.default_rng(0), [16, 8, 4, 4, 2]
    layers = new_scan([16] * 5, 2, rng)
    inputs = [rng.normal(size=(2, side, side, 16)).astype("f4") for side in sides]
    last = len(sides) + len(layers) - 1
    wanted = {last - 1: np.array([0, 7, 30, 64, 127]), last: np.array([5, 31])}
    slopes = {n: rng.normal(size=(len(own), 6)).astype("f4") for n, own in wanted.items()}

    def whole(layers):
        views = [run_floats(layers, [own[n].astype(float) for own in inputs]) for n in (0, 1)]
        return {n: np.stack([v[n] for v in views]).reshape(-1, 6)[own] for n, own in wanted.items()}

    def read(number, cells):
        return np.r_[inputs[number].reshape(-1, 16)[cells], np.zeros((1, 16), "f4")]

    network = SparseNetwork(layers, sides, 2)
    values, found = network.forward(read, wanted), network.backward(slopes)
    assert all(np.allclose(values[n], own, atol=1e-5) for n, own in whole(layers).items())
    for number, layer in enumerate(layers):
        way, totals = rng.normal(size=layer.weights.shape), []
        for step in (1e-6, -1e-6):
            moved = layer._replace(
                weights=layer.weights + step * way, bias=layer.bias + np.float64(step)
            )
            results = whole([*layers[:number], moved, *layers[number + 1 :]])
            totals.append(sum((results[n] * slopes[n]).sum() for n in wanted))
        slope = found[2 * number].ravel() @ way.ravel() + found[2 * number + 1].sum()
        assert slope == pytest.approx((totals[0] - totals[1]) / 2e-6, rel=1e-3, abs=1e-4)


@pytest.mark.kernels
def test_a_box_is_described_by_bilinear_samples():
    from scipy.ndimage import map_coordinates

    rng = np.random.default_rng(0)
    maps = rng.integers(128, size=(2, 5, 7, 16), dtype="u1")
    boxes = np.array([[3, 5, 40, 30], [-20, -20, 90, 70], [50, 36, 56, 40]], float)
    cells = describe_boxes([maps], [8], np.array([1, 0, 1]), boxes)[..., :-SHAPE_CHANNELS]
    shares = ((np.arange(GRID) + 0.5) / GRID - 0.5) * SPAN + 0.5
    for box, view, own in zip(boxes / 8 - 0.5, (1, 0, 1), cells, strict=True):
        x, y = np.meshgrid(*(box[n] + shares * (box[n + 2] - box[n]) for n in (0, 1)))
        wanted = map_coordinates(maps[view, ..., 3] * 2.0, [y, x], order=1, mode="nearest")
        assert np.abs(own[:, 3] - wanted.ravel()).max() < 255 / 16


def test_each_object_owns_cells_on_the_level_of_its_size():
    boxes = [[10, 10, 14, 14], [100, 100, 220, 240], [200, 0, 256, 40]]
    cells = cell_centres(256, (8, 16))
    owner = assign_cells(Detections(boxes, ignore=[False, False, True]), cells)
    assert cells[owner == 0].tolist() == [[12, 12, 8]]
    assert cells[owner == 1, 2].tolist() == [16] * 9
    assert (cells[owner == IGNORED, 0] >= 200).all() and (owner == BACKGROUND).sum() > 1200


@pytest.mark.parametrize("sides", [(80, 20), (20, 80), (40, 40), (41, 39)])
def test_an_outline_survives_its_code_at_any_angle(sides):
    points = (corners_of(around(np.zeros((1, 2)), sides)) @ [1, 1j]) * np.exp(1j * np.arange(24))[
        :, None
    ]
    corners = np.stack([points.real, points.imag], 2) + 100
    boxes = bounds_of(corners) + np.array([2, -3, 5, 1])
    again, _ = outlines.decode(outlines.encode(corners, boxes), boxes)
    assert paired_turned_iou(again, corners).min() > 0.999
