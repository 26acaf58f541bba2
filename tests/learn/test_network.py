import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from eyespot.errors import ModelError
from eyespot.learn.network import Layer, Network
from eyespot.methods.channels.perceptron import Perceptron

rng = np.random.default_rng(0)


def layer(shape, stride=1):
    weights = rng.normal(0, 1 / np.sqrt(np.prod(shape[1:])), shape)
    return Layer.rounded(weights, rng.normal(20, 5, shape[0]), stride)


def slow_run(network, inputs):
    values = inputs // 2
    for each in network.layers:
        patches = sliding_window_view(values, each.weights.shape[1:3], (1, 2))
        sums = np.einsum(
            "nyxcij,oijc->nyxo",
            patches[:, :: each.stride, :: each.stride].astype(int),
            each.weights,
        )
        exact = sums.astype(np.float32) * each.scale + each.bias
        values = (exact + 0.5).clip(0, 127).astype(int)
    return exact[:, 0, 0]


@pytest.mark.kernels
@pytest.mark.parametrize("count", [0, 1, 8, 9, 513])
@pytest.mark.parametrize("planes", [1, 3])
def test_a_network_agrees_with_the_slow_one(count, planes):
    layers = layer((16, 3, 3, planes), 2), layer((32, 2, 2, 16)), layer((5, 3, 2, 32))
    network, inputs = (
        Network(layers, (9, 7, planes)),
        rng.integers(256, size=(count, 9, 7, planes), dtype=np.uint8),
    )
    assert network.run(inputs) == pytest.approx(slow_run(network, inputs), abs=1e-4)


def test_layers_that_do_not_fit_are_refused():
    with pytest.raises(ModelError):
        Network((layer((16, 3, 3, 1)), layer((5, 1, 1, 32))), (3, 3, 1))


@pytest.mark.kernels
def test_a_perceptron_learns_what_no_line_can():
    rows = rng.integers(256, size=(6000, 1, 16), dtype=np.uint8).repeat(8, 1).reshape(6000, -1)
    wanted = (abs(rows[:, :1].astype(np.float32) - rows[:, 1:2]) / 100).astype(np.float32)
    seen = rows[:5000]
    network = Perceptron(seen, 16, 1, rng).learn(
        seen, lambda out, chosen: out - wanted[chosen], 600, rng
    )
    assert abs(network.run(rows[5000:]) - wanted[5000:]).mean() < 0.1
