"""Writing networks as ONNX operators, in floats that are rounded as the bytes are."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eyespot.convnet.layers import LARGEST, Convolution
from eyespot.convnet.network import Convnet
from eyespot.errors import import_extra

OPSET, IR_VERSION = 18, 8
_END = 2**31


class Graph:
    """Collects nodes: `graph.Add(x, 1.0)` gives the name of the sum.

    An operand is a tensor's name, or any numbers, which become a constant of int64 or float32.
    """

    def __init__(self) -> None:
        self.onnx = import_extra("onnx", "onnx")
        self.nodes: list[Any] = []
        self.constants: dict[tuple[Any, ...], Any] = {}

    def _name(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        values = np.asarray(operand)
        if values.dtype != np.int8:
            values = values.astype(np.float32 if values.dtype.kind == "f" else np.int64)
        key = values.dtype, values.shape, values.tobytes()
        if key not in self.constants:
            name = f"constant{len(self.constants)}"
            self.constants[key] = self.onnx.numpy_helper.from_array(values, name)
        return str(self.constants[key].name)

    def __getattr__(self, operator: str) -> Callable[..., str]:
        def add(*operands: Any, output: str | None = None, **attributes: Any) -> str:
            output = output or f"{operator.lower()}{len(self.nodes)}"
            inputs = list(map(self._name, operands))
            self.nodes.append(self.onnx.helper.make_node(operator, inputs, [output], **attributes))
            return output

        return add

    def floats(self, values: Any) -> str:
        return self.Cast(values, to=self.onnx.TensorProto.FLOAT)

    def columns(self, rows: str, start: int, end: int = _END) -> str:
        return self.Slice(rows, [start], [end], [-1])

    def to_bytes(self, values: str) -> str:
        return self.Clip(self.Floor(values), 0.0, float(LARGEST))

    def convolve(
        self, source: str, weights: np.ndarray, scale: np.ndarray, bias: np.ndarray, **options: Any
    ) -> str:
        """The weights are stored as bytes, in (outputs, side, side, inputs)."""
        whole = self.floats(weights.transpose(0, 3, 1, 2))
        return self.Conv(source, self.Mul(whole, _by_channel(scale)[..., None]), bias, **options)


def _by_channel(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32).reshape(-1, 1, 1)


def _add_layer(graph: Graph, layer: Convolution, source: str, zero: np.ndarray) -> str:
    """ONNX pads with 0, so the source's zero is taken off first and put back in the bias."""
    offsets = zero.reshape(-1, 1, 1, 1) if layer.depthwise else zero
    bias = layer.bias + layer.scale * (layer.weights * offsets.astype(float)).sum((1, 2, 3))
    return graph.convolve(
        graph.Sub(source, _by_channel(zero)) if zero.any() else source,
        layer.weights,
        layer.scale,
        bias,
        strides=[layer.stride] * 2,
        pads=[layer.padding] * 2 + [layer.side - 1 - layer.padding] * 2,
        group=layer.channels if layer.depthwise else 1,
    )


def add_network(graph: Graph, network: Convnet, inputs: Sequence[str]) -> list[str]:
    """The outputs, for inputs of (1, channels, height, width)."""
    maps: list[str] = list(inputs)
    zeros: list[Any] = [each.zero for each in (*network.inputs, *network.layers)]  # type: ignore[attr-defined]
    for number, layer in enumerate(network.layers, len(inputs)):
        values = _add_layer(graph, layer, maps[layer.source], zeros[layer.source])
        if layer.added is not None and layer.gain is not None:
            added = graph.Mul(maps[layer.added], _by_channel(layer.gain))
            if network.specs[layer.added].stride > network.specs[number].stride:
                nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
                added = graph.Resize(added, "", [1.0, 1.0, 2.0, 2.0], **nearest)
                added = graph.Slice(added, [0] * 4, graph.Shape(values))
            values = graph.Add(values, added)
        maps.append(values if layer.zero is None else graph.to_bytes(values))
    return [maps[number] for number in network.outputs]
