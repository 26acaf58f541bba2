"""MobileNetV2 (Sandler et al. 2018), from the weights that timm publishes."""

from collections.abc import Mapping

import numpy as np

from eyespot.convnet.floats import LINEAR, RELU6, FloatLayer

MEAN, DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
_STAGES = ((2, 2), (3, 2), (4, 2), (3, 1), (3, 2), (1, 1))
"""How many inverted residual blocks each has, and the stride of its first."""
_EPSILON = 1e-5


def read_layers(tensors: Mapping[str, np.ndarray]) -> tuple[list[FloatLayer], list[int]]:
    """The layers with their batch norms folded in, and the number of each stage's last map.

    The final convolution, of 1,280 channels, counts as a seventh stage.
    """
    layers: list[FloatLayer] = []

    def add(
        name: str,
        norm: str,
        stride: int = 1,
        limits: tuple[float, float] = RELU6,
        added: int | None = None,
    ) -> None:
        gain = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + _EPSILON)
        weights = tensors[f"{name}.weight"].transpose(0, 2, 3, 1) * gain[:, None, None, None]
        bias = tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * gain
        padding = weights.shape[1] // 2
        layers.append(FloatLayer(weights, bias, len(layers), stride, padding, limits, added))

    add("conv_stem", "bn1", stride=2)
    add("blocks.0.0.conv_dw", "blocks.0.0.bn1")
    add("blocks.0.0.conv_pw", "blocks.0.0.bn2", limits=LINEAR)
    ends = []
    for stage, (count, stride) in enumerate(_STAGES, 1):
        for number in range(count):
            block, shortcut = f"blocks.{stage}.{number}", len(layers) if number else None
            add(f"{block}.conv_pw", f"{block}.bn1")
            add(f"{block}.conv_dw", f"{block}.bn2", stride=1 if number else stride)
            add(f"{block}.conv_pwl", f"{block}.bn3", limits=LINEAR, added=shortcut)
        ends.append(len(layers))
    add("conv_head", "bn2")
    return layers, [*ends, len(layers)]
