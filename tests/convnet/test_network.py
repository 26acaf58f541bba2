from dataclasses import replace

import numpy as np
import pytest
from support.networks import DEVIATION, MEAN, every_kind_of_layer, random_layer, rounded

import eyespot
from eyespot.convnet import network as engine
from eyespot.convnet.floats import convolve, enlarged_like, run_floats
from eyespot.convnet.layers import WEIGHT_SUM, Convolution, Input, largest_sums
from eyespot.convnet.network import Convnet
from eyespot.io.synthetic.scenes import make_scene
from eyespot.ops.grey import to_planes

SCENES = [make_scene(seed, size=(160, 120), classes=2).image for seed in range(6)]
LAYERS = every_kind_of_layer(np.random.default_rng(0))
NETWORK, CODINGS = rounded(LAYERS, SCENES, range(1, 9), floats=[8])


def naive(layer, source, zero, added):
    zeros = zero.reshape(-1, 1, 1, 1) if layer.depthwise else zero
    weights = layer.weights.astype(float)
    sums = convolve(source - zero.astype(float), weights, layer.stride, layer.padding)
    sums += (weights * zeros).sum((1, 2, 3))
    if layer.depthwise:
        sums = (sums + np.rint(layer.bias / layer.scale)).clip(-32768, 32767)
        return (sums * np.rint(layer.scale * 65536) / 65536).clip(0, 127)
    values = sums * layer.scale + layer.bias
    if added is not None:
        values += enlarged_like(added, values) * layer.gain
    return values if layer.zero is None else values.clip(0, 127)


def check_each_layer(network, size):
    picture = np.random.default_rng(1).integers(256, size=(*size, 3), dtype="u1")
    maps = [
        np.pad(picture >> 1, ((0, 0), (0, 0), (0, 1))),
        *network.run_picture(to_planes(picture)),
    ]
    zeros = [each.zero for each in (*network.inputs, *network.layers)]
    for layer, result in zip(network.layers, maps[1:], strict=True):
        added = None if layer.added is None else maps[layer.added]
        wanted = naive(layer, maps[layer.source], zeros[layer.source], added)
        cut = layer.zero is not None
        assert result.shape == wanted.shape
        assert (wanted - result > -1e-3).all() and (wanted - result < cut + 1e-3).all()


@pytest.mark.kernels
@pytest.mark.parametrize("size", [(1, 1), (7, 33), (32, 32), (61, 47), (120, 9)])
def test_each_layer_is_its_plain_arithmetic(size):
    check_each_layer(NETWORK, size)


@pytest.mark.kernels
@pytest.mark.parametrize("channels", [16, 48, 64, 112, 144])
@pytest.mark.parametrize("stride", [1, 2])
def test_short_and_depthwise_filters_at_every_width(channels, stride):
    rng = np.random.default_rng(channels)
    layers = [
        random_layer(rng, (16, 3, 3, 3), 0, stride),
        random_layer(rng, (channels, 1, 1, 16), 1),
        random_layer(rng, (channels, 3, 3, 1), 2, stride),
        random_layer(rng, (32, 1, 1, channels), 3),
    ]
    check_each_layer(rounded(layers, SCENES[:1], range(1, 5))[0], (13, 27))


@pytest.mark.kernels
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_weights_allowed_do_not_overflow(sign):
    weights = np.zeros((16, 1, 1, 32), "i1")
    weights[:] = sign * (WEIGHT_SUM // 8)
    layer = Convolution(weights, np.ones(16, "f4"), np.zeros(16, "f4"), 0)
    network = Convnet((Input(np.zeros(32, "u1")),), (layer,), (1,))
    (result,) = network.run([np.full((3, 3, 32), 127, "u1")])
    assert (result == 127 * weights[0].sum()).all()
    assert largest_sums(weights + sign).max() > WEIGHT_SUM
    with pytest.raises(eyespot.ModelError, match="too large"):
        replace(layer, weights=weights + sign)


def test_bytes_stay_close_to_floats():
    picture = make_scene(9, size=(150, 110), classes=2).image
    wanted = run_floats(LAYERS, [(picture - MEAN) / DEVIATION])[-1]
    result = NETWORK.run_picture(to_planes(picture))[-1][..., :5]
    assert np.sqrt(np.square(result - wanted).mean()) < 0.04 * wanted.std()


@pytest.mark.kernels
def test_threads_shared_memory_and_grey_change_nothing(monkeypatch):
    monkeypatch.setattr(engine, "_WORTH_THREADS", 0)
    grey = SCENES[0][..., 0]
    eyespot.set_threads(1)
    wanted = NETWORK.run_picture(np.stack([grey] * 3))[-1]
    for threads in (1, 2, 5):
        eyespot.set_threads(threads)
        (result,) = replace(NETWORK, outputs=(8,)).run_picture(grey[None])
        assert np.array_equal(result, wanted)


@pytest.mark.parametrize("change", [{"source": 5}, {"source": 0}, {"added": 8}, {"stride": 4}])
def test_layers_that_do_not_fit_are_refused(change):
    layers = list(NETWORK.layers)
    with pytest.raises(eyespot.ModelError):
        layers[3] = replace(layers[3], **change)
        replace(NETWORK, layers=tuple(layers))
