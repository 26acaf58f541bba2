"""A whole detector as an ONNX file: from a picture's bytes to its boxes and confidences."""

import json
import math
from typing import NamedTuple

import numpy as np

from eyespot.convnet.onnx_graph import IR_VERSION, OPSET, Graph, add_network
from eyespot.files import FileKind, PathLike, write_file
from eyespot.learn.calibration import KNEE
from eyespot.methods.network import outlines, refiner
from eyespot.methods.network.cells import EDGES, LARGEST_LOG, OUTWARD
from eyespot.methods.network.model import NetworkDetector

ONNX_FILE = FileKind("an ONNX model", (".onnx",), rb"\A\x08.\x12\x07eyespot")
_MOST_LEVELS = 4
_MOST_BOXES = 100_000


class _Rows(NamedTuple):
    """The names of (N, 4) boxes, (N, 1) log odds, (N,) classes and perhaps (N, 4, 2) corners."""

    boxes: str
    logits: str
    classes: str
    corners: str | None = None

    def taken(self, graph: Graph, rows: str) -> "_Rows":
        return _Rows(*(own and graph.Gather(own, rows) for own in self))  # type: ignore[arg-type]

    def where(self, graph: Graph, mask: str) -> "_Rows":
        return self.taken(graph, graph.Reshape(graph.NonZero(graph.Reshape(mask, [-1])), [-1]))


def _joined(graph: Graph, groups: list[_Rows]) -> _Rows:
    columns = zip(*groups, strict=True)
    return _Rows(*(own[0] and graph.Concat(*own, axis=0) for own in columns))


def _size_of(graph: Graph, maps: str) -> str:
    """Width and height."""
    return graph.floats(graph.Gather(graph.Shape(maps), [3, 2]))


def _sides(graph: Graph, boxes: str) -> str:
    return graph.Max(graph.Sub(graph.columns(boxes, 2), graph.columns(boxes, 0, 2)), 0.0)


def _areas(graph: Graph, boxes: str) -> str:
    return graph.ReduceProd(_sides(graph, boxes), [-1])


def _twice(graph: Graph, pairs: str) -> str:
    return graph.Concat(pairs, pairs, axis=-1)


def _read_cells(graph: Graph, model: NetworkDetector, level: str, stride: int) -> _Rows:
    cells = graph.Transpose(graph.Squeeze(level, [0]), perm=[1, 2, 0])
    logits = graph.columns(cells, EDGES, EDGES + len(model.class_names))
    places = graph.Transpose(graph.NonZero(graph.Greater(logits, float(model.floor))))
    reach = graph.GatherND(graph.columns(cells, 0, EDGES), graph.columns(places, 0, 2))
    if model.log_distances:
        reach = graph.Exp(graph.Min(reach, LARGEST_LOG))
    middles = graph.Add(graph.floats(graph.Gather(places, [1, 0, 1, 0], axis=1)), 0.5)
    boxes = graph.Mul(graph.Add(middles, graph.Mul(reach, OUTWARD)), float(stride))
    scores = graph.Unsqueeze(graph.GatherND(logits, places), [1])
    return _Rows(boxes, scores, graph.Gather(places, 2, axis=1))


def _shared_areas(graph: Graph, a: _Rows, b: _Rows) -> str:
    """(N, M), and 0 between classes."""
    ours = graph.Unsqueeze(a.boxes, [1])
    near = graph.columns(graph.Max(ours, b.boxes), 0, 2)
    far = graph.columns(graph.Min(ours, b.boxes), 2)
    shared = graph.ReduceProd(graph.Relu(graph.Sub(far, near)), [-1], keepdims=0)
    return graph.Mul(shared, graph.floats(graph.Equal(graph.Unsqueeze(a.classes, [1]), b.classes)))


def _suppress(graph: Graph, model: NetworkDetector, rows: _Rows, *, vote: bool) -> _Rows:
    rule, apart = (
        model.suppression,
        graph.Mul(graph.floats(graph.Unsqueeze(rows.classes, [1])), 2.0**14),
    )
    chosen = graph.NonMaxSuppression(
        graph.Unsqueeze(graph.Add(rows.boxes, graph.Mul(apart, [1.0, 0.0, 1.0, 0.0])), [0]),
        graph.Unsqueeze(graph.Transpose(rows.logits), [0]),
        [_MOST_BOXES],
        [float(rule.overlap)],
    )
    kept = rows.taken(graph, graph.Gather(chosen, 2, axis=1))
    within = graph.Div(
        graph.Trilu(_shared_areas(graph, kept, kept), -1, upper=0), _areas(graph, kept.boxes)
    )
    covered = graph.ReduceSum(graph.floats(graph.Greater(within, float(rule.inside))), [1])
    kept = kept.where(graph, graph.Less(covered, 0.5))
    if not vote or rule.vote == 1:
        return kept
    shared = _shared_areas(graph, kept, rows)
    both = graph.Add(_areas(graph, kept.boxes), graph.Transpose(_areas(graph, rows.boxes)))
    voters = graph.GreaterOrEqual(graph.Div(shared, graph.Sub(both, shared)), float(rule.vote))
    weights = graph.Exp(graph.Mul(graph.Transpose(rows.logits), float(rule.sharpness)))
    weights = graph.Mul(graph.floats(voters), weights)
    sums = graph.ReduceSum(graph.Mul(graph.Unsqueeze(weights, [2]), rows.boxes), [1], keepdims=0)
    return kept._replace(boxes=graph.Div(sums, graph.ReduceSum(weights, [1])))


def _clipped(graph: Graph, rows: _Rows, size: str) -> _Rows:
    rows = rows._replace(boxes=graph.Min(graph.Relu(rows.boxes), _twice(graph, size)))
    return rows.where(
        graph, graph.GreaterOrEqual(graph.ReduceMin(_sides(graph, rows.boxes), [1]), 1.0)
    )


def _look(graph: Graph, model: NetworkDetector, maps: list[str], boxes: str) -> str:
    """The refiner's outputs for each box."""
    assert model.refiner
    steps = ((np.arange(refiner.GRID) + 0.5) / refiner.GRID - 0.5) * refiner.SPAN + 0.5
    grid, sides = np.stack(np.meshgrid(steps, steps), 2).reshape(-1, 2), _sides(graph, boxes)
    corner = graph.Unsqueeze(graph.columns(boxes, 0, 2), [0, 2])
    points, parts = graph.Add(corner, graph.Mul(graph.Unsqueeze(sides, [0, 2]), grid)), []
    for own, stride in zip(maps, model.backbone.output_strides, strict=True):
        places = graph.Sub(graph.Div(points, graph.Mul(_size_of(graph, own), stride / 2)), 1.0)
        parts.append(graph.Add(graph.GridSample(own, places, padding_mode="border"), 0.25))
    shapes = graph.Mul(graph.Log(graph.Max(sides, 1.0)), refiner.SHAPE_UNITS / 2 / math.log(2))
    shapes = graph.Unsqueeze(graph.Transpose(shapes), [0, 3])
    parts.append(graph.Tile(shapes, [1, refiner.SHAPE_CHANNELS // 2, 1, len(grid)]))
    values = graph.Transpose(graph.to_bytes(graph.Concat(*parts, axis=1)), perm=[2, 1, 0, 3])
    values = graph.Reshape(values, [0, 0, refiner.GRID, refiner.GRID])
    *hidden, last = model.refiner.network.layers
    for layer in hidden:
        values = graph.to_bytes(
            graph.convolve(values, layer.weights, layer.scale, layer.bias + 0.5)
        )
    return graph.Squeeze(graph.convolve(values, last.weights, last.scale, last.bias), [2, 3])


def _outlines(graph: Graph, codes: str, boxes: str) -> str:
    """`outlines.decode`."""

    def polar(start: int) -> tuple[str, str]:
        """A pair's length, and half of its angle."""
        length = graph.ReduceL2(graph.columns(codes, start, start + 2), [1])
        x, y = (graph.columns(codes, n, n + 1) for n in (start, start + 1))
        return length, graph.Atan(graph.Div(y, graph.Add(graph.Add(length, x), 1e-9)))

    (half_log, radians), square = polar(1), graph.Mul(polar(3)[1], 0.5)
    quarters = graph.Round(graph.Div(graph.Sub(radians, square), math.pi / 2))
    square = graph.Add(square, graph.Mul(quarters, math.pi / 2))
    radians = graph.Where(graph.Less(half_log, outlines.SQUARE), square, radians)
    size = graph.Mul(graph.Sqrt(_areas(graph, boxes)), graph.Exp(graph.columns(codes, 0, 1)))
    along = graph.Mul(graph.Mul(size, graph.Exp(half_log)), outlines.CORNERS.real)
    across = graph.Mul(graph.Div(size, graph.Exp(half_log)), outlines.CORNERS.imag)
    cos, sin = graph.Cos(radians), graph.Sin(radians)
    x = graph.Sub(graph.Mul(along, cos), graph.Mul(across, sin))
    y = graph.Add(graph.Mul(along, sin), graph.Mul(across, cos))
    shares = graph.Add(graph.Mul(graph.columns(codes, 5), outlines.STEP), 0.5)
    middles = graph.Add(graph.columns(boxes, 0, 2), graph.Mul(shares, _sides(graph, boxes)))
    points = graph.Concat(graph.Unsqueeze(x, [2]), graph.Unsqueeze(y, [2]), axis=2)
    return graph.Add(points, graph.Unsqueeze(middles, [1]))


def _refine(graph: Graph, model: NetworkDetector, maps: list[str], rows: _Rows) -> _Rows:
    # Runtimes fail on no boxes at all, so a hopeless one is added.
    spare = (graph.Identity(own) for own in ([[0.0, 0.0, 8.0, 8.0]], [[-50.0]], [0]))
    rows = _joined(graph, [rows, _Rows(*spare)])
    boxes = rows.boxes
    for share in refiner.STEPS:
        seen, outputs = boxes, _look(graph, model, maps, boxes)
        moves = graph.Mul(
            graph.Clip(graph.columns(outputs, 0, EDGES), -2.0, 2.0), share * refiner.MOVE_UNIT
        )
        boxes = graph.Add(boxes, graph.Mul(moves, _twice(graph, _sides(graph, boxes))))
    own = graph.GatherElements(
        outputs, graph.Unsqueeze(graph.Add(rows.classes, EDGES), [1]), axis=1
    )
    surprise = graph.Add(
        graph.Mul(graph.Softplus(graph.Neg(rows.logits)), 1 - refiner.WEIGHT),
        graph.Mul(graph.Softplus(graph.Neg(own)), refiner.WEIGHT),
    )
    logits = graph.Neg(graph.Log(graph.Sub(graph.Exp(graph.Add(surprise, 1e-6)), 1.0)))
    corners = None
    if model.learns_corners:
        corners = _outlines(graph, graph.columns(outputs, -outlines.CODE), seen)
    return _Rows(boxes, logits, rows.classes, corners).where(
        graph, graph.Greater(rows.logits, -49.0)
    )


def _search_level(
    graph: Graph, model: NetworkDetector, picture: str, scale: str
) -> tuple[_Rows, str]:
    """The detections in the picture's pixels, and their sizes in the network's."""
    size = graph.Max(graph.Round(graph.Mul(_size_of(graph, picture), scale)), 1.0)
    shape = graph.Cast(graph.Gather(size, [1, 0]), to=graph.onnx.TensorProto.INT64)
    scaled = graph.Resize(picture, "", "", shape, axes=[2, 3], mode="linear", antialias=1)
    halved = graph.Pad(graph.Floor(graph.Mul(graph.Round(scaled), 0.5)), [0] * 5 + [1, 0, 0])
    maps = add_network(graph, model.backbone, [halved])
    outputs = add_network(graph, model.scan, maps) if model.scan else maps
    levels = zip(outputs, (model.scan or model.backbone).output_strides, strict=True)
    rows = _joined(graph, [_read_cells(graph, model, *level) for level in levels])
    rows = _suppress(graph, model, _clipped(graph, rows, size), vote=True)
    if model.refiner:
        rows = _clipped(graph, _refine(graph, model, maps, rows), size)
    steps, sizes = graph.Div(_size_of(graph, picture), size), graph.Sqrt(_areas(graph, rows.boxes))
    corners = rows.corners and graph.Mul(rows.corners, steps)
    return rows._replace(boxes=graph.Mul(rows.boxes, _twice(graph, steps)), corners=corners), sizes


def _search(graph: Graph, model: NetworkDetector, picture: str) -> _Rows:
    scales, groups = model.scales, []
    usual = graph.Identity([float(scales.zoom)])
    if scales.relative:
        usual = graph.Div(usual, graph.Sqrt(graph.ReduceProd(_size_of(graph, picture))))
    count = min(scales.count_levels(scales.span), _MOST_LEVELS)
    coarsest = min(scales.span, scales.step ** (count - 1))
    for number, reduction in enumerate(np.geomspace(1, coarsest, count).tolist()):
        rows, sizes = _search_level(graph, model, picture, graph.Div(usual, reduction))
        low, high = scales.reported(number, count)
        groups.append(
            rows.where(graph, graph.And(graph.Greater(sizes, low), graph.Less(sizes, high)))
        )
    return _suppress(graph, model, _joined(graph, groups), vote=False)


def export_onnx(model: NetworkDetector, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a file whose input `image` is (height, width, 3) RGB bytes.

    Its outputs are `xyxy`, `confidence` and `class_id`, and `corners` if the model learns those.
    The input `min_confidence` is optional.
    """
    graph = Graph()
    onnx, curve = graph.onnx, model.calibration
    picture = graph.floats(graph.Unsqueeze(graph.Transpose("image", perm=[2, 0, 1]), [0]))
    rows = _search(graph, model, picture)
    odds = graph.Asinh(graph.Mul(graph.Sub(rows.logits, float(curve.midpoint)), curve.slope / KNEE))
    rows = rows._replace(logits=graph.Squeeze(graph.Sigmoid(graph.Mul(odds, KNEE)), [1]))
    rows = rows.where(graph, graph.GreaterOrEqual(rows.logits, "min_confidence"))
    kinds, describe = onnx.TensorProto, onnx.helper.make_tensor_value_info
    columns = [
        ("xyxy", kinds.FLOAT, ["objects", 4]),
        ("confidence", kinds.FLOAT, ["objects"]),
        ("class_id", kinds.INT64, ["objects"]),
        ("corners", kinds.FLOAT, ["objects", 4, 2]),
    ]
    outputs = [
        describe(graph.Identity(own, output=name), kind, shape)
        for own, (name, kind, shape) in zip(rows, columns, strict=True)
        if own
    ]
    inputs = [
        describe("image", kinds.UINT8, ["height", "width", 3]),
        describe("min_confidence", kinds.FLOAT, []),
    ]
    threshold = onnx.numpy_helper.from_array(
        np.array(model.threshold, np.float32), "min_confidence"
    )
    whole = onnx.helper.make_model(
        onnx.helper.make_graph(
            graph.nodes, "detector", inputs, outputs, [threshold, *graph.constants.values()]
        ),
        producer_name="eyespot",
        doc_string=model.credit,
        ir_version=IR_VERSION,
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
    )
    onnx.helper.set_model_props(whole, {"class_names": json.dumps(model.class_names)})
    write_file(path, whole.SerializeToString(), ONNX_FILE, overwrite=overwrite)
