"""Turn a saved model back into the trainable network, so that training can go on from it."""

from pathlib import Path

import numpy as np
import torch

import eyespot
from eyespot.convnet.layers import Convolution

from .network import INPUT, INPUT_MEAN, INPUT_SCALE, LAYERS, FaceNetwork

# What one byte of a map stands for, and the weights' root mean square, are free under batch
# normalisation. These are about what training from nothing settles at.
_STEP = 1 / 24
_WEIGHT_RMS = 0.07


def restore(network: FaceNetwork, model: Path, images: torch.Tensor) -> None:
    """Give `network` the model's weights. `images` set the statistics of batch normalisation."""
    steps = {INPUT: np.full(3, 2 / INPUT_SCALE)}
    for layer, saved in zip(LAYERS, eyespot.load(model).backbone.layers, strict=True):
        step = np.full(layer.width, _STEP if layer.hidden else 1.0)
        if layer.added:
            step = steps[layer.added] / saved.gain[: layer.width]
        steps[layer.name] = step
        source_zero = (INPUT_MEAN - 0.5) / 2 if layer.source == INPUT else 0
        weights, bias = _in_floats(saved, steps[layer.source], source_zero, step)
        convolution = network.convolutions[layer.name]
        convolution.weight.data.copy_(weights.permute(0, 3, 1, 2))
        (network.norms[layer.name] if layer.hidden else convolution).bias.data.copy_(bias)

    hooks = [
        network.convolutions[name].register_forward_hook(_unfolding(norm))
        for name, norm in network.norms.items()
    ]
    with torch.no_grad():
        network(images)
    for hook in hooks:
        hook.remove()


def _in_floats(
    saved: Convolution, source_step: np.ndarray, source_zero: float, step: np.ndarray
) -> tuple[torch.Tensor, torch.Tensor]:
    count = len(step)
    whole = saved.weights[:count, :, :, : len(source_step)] * saved.scale[:count, None, None, None]
    rounding = 0 if saved.zero is None else 0.5
    bias = (saved.bias[:count] - rounding + source_zero * whole.sum((1, 2, 3))) * step
    return torch.from_numpy(whole * step[:, None, None, None] / source_step), torch.from_numpy(bias)


def _unfolding(norm: torch.nn.BatchNorm2d):
    """A hook that sets `norm` so that it leaves the convolution's results as they were."""

    def hook(convolution: torch.nn.Conv2d, _: tuple, result: torch.Tensor) -> torch.Tensor:
        norm.bias += result.mean((0, 2, 3))
        norm.weight.copy_(result.std((0, 2, 3)))
        gain = _WEIGHT_RMS / convolution.weight.square().mean((1, 2, 3)).sqrt().clamp(min=1e-9)
        convolution.weight *= gain[:, None, None, None]
        return result * gain[:, None, None]

    return hook
