"""The network: a residual backbone, a top-down feature pyramid and one dense output per level.

Every layer computes `relu?(conv(source) + added)`, which is all that the byte engine runs.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

INPUT = "image"
INPUT_MEAN = 128.0
INPUT_SCALE = 64.0
STRIDES = (8, 16, 32)
OUTPUTS = tuple(f"output{stride}" for stride in STRIDES)
OUTPUT_WIDTH = 5  # Distances to the left, top, right and bottom edges in strides, and a logit.


class Layer(NamedTuple):
    """One convolution. `added` is enlarged by nearest neighbour if it has twice the stride."""

    name: str
    source: str
    width: int
    kernel: int = 3
    stride: int = 1
    added: str | None = None

    @property
    def padding(self) -> int:
        return (self.kernel - self.stride + 1) // 2

    @property
    def hidden(self) -> bool:
        """Whether batch normalisation and a ReLU follow."""
        return self.name not in OUTPUTS


LAYERS = (
    Layer("stem", INPUT, 32, kernel=6, stride=4),
    Layer("down8", "stem", 48, stride=2),
    Layer("block8", "down8", 48, added="down8"),
    Layer("down16", "block8", 64, stride=2),
    Layer("inner16a", "down16", 64),
    Layer("block16a", "inner16a", 64, added="down16"),
    Layer("inner16b", "block16a", 64),
    Layer("block16b", "inner16b", 64, added="block16a"),
    Layer("down32", "block16b", 96, stride=2),
    Layer("inner32", "down32", 96),
    Layer("block32", "inner32", 96, added="down32"),
    Layer("lateral32", "block32", 64, kernel=1),
    Layer("merge16", "block16b", 64, kernel=1, added="lateral32"),
    Layer("head16", "merge16", 64),
    Layer("lateral16", "head16", 32, kernel=1),
    Layer("merge8", "block8", 32, kernel=1, added="lateral16"),
    Layer("head8", "merge8", 32),
    Layer("output8", "head8", OUTPUT_WIDTH, kernel=1),
    Layer("output16", "head16", OUTPUT_WIDTH, kernel=1),
    Layer("output32", "block32", OUTPUT_WIDTH),
)

_INITIAL_OUTPUT = (1.4, 1.7, 1.4, 1.7, -4.0)


class FaceNetwork(nn.Module):
    """`LAYERS` in their trainable form."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.ModuleDict()
        self.norms = nn.ModuleDict()
        widths = {INPUT: 3} | {layer.name: layer.width for layer in LAYERS}
        for layer in LAYERS:
            convolution = nn.Conv2d(
                widths[layer.source],
                layer.width,
                layer.kernel,
                layer.stride,
                layer.padding,
                bias=not layer.hidden,
            )
            self.convolutions[layer.name] = convolution
            if layer.hidden:
                self.norms[layer.name] = nn.BatchNorm2d(layer.width, momentum=0.03)
            else:
                nn.init.normal_(convolution.weight, std=0.005)
                convolution.bias = nn.Parameter(torch.tensor(_INITIAL_OUTPUT))
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        """Map RGB bytes (N, H, W, 3) to (N, cells, 5). H and W are multiples of 32."""
        tensors = {INPUT: images.float().sub_(INPUT_MEAN).div_(INPUT_SCALE).permute(0, 3, 1, 2)}
        for layer in LAYERS:
            result = self.convolutions[layer.name](tensors[layer.source])
            if layer.hidden:
                result = self.norms[layer.name](result)
                if layer.added is not None:
                    result += _enlarged(tensors[layer.added], result)
                result = result.relu_()
            tensors[layer.name] = result
        return torch.cat([tensors[name].permute(0, 2, 3, 1).flatten(1, 2) for name in OUTPUTS], 1)


def _enlarged(tensor: Tensor, like: Tensor) -> Tensor:
    if tensor.shape == like.shape:
        return tensor
    return functional.interpolate(tensor, scale_factor=2.0)


def cell_grid(height: int, width: int) -> np.ndarray:
    """Centre x, centre y and stride of each cell, in the order of the network's output."""
    levels = []
    for stride in STRIDES:
        y, x = np.mgrid[stride // 2 : height : stride, stride // 2 : width : stride]
        levels.append(np.column_stack([x.ravel(), y.ravel(), np.full(x.size, stride)]))
    return np.concatenate(levels).astype(np.float32)


def decode_boxes(outputs: Tensor, cells: Tensor) -> Tensor:
    """Left, top, right and bottom of the boxes that `outputs` (M, 5) give at `cells` (M, 3)."""
    centres = cells[:, :2]
    distances = outputs[:, :4] * cells[:, 2:]
    return torch.cat([centres - distances[:, :2], centres + distances[:, 2:]], 1)
