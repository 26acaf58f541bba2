"""The first layer's filters; given a picture, the backbone's maps and the scan's scores."""

import numpy as np
from matplotlib.figure import Figure, SubFigure
from scipy.special import expit

from eyespot.detector import SearchOptions
from eyespot.methods.network.cells import EDGES
from eyespot.methods.network.model import NetworkDetector
from eyespot.ops.grey import to_planes
from eyespot.ops.octaves import Octaves
from eyespot.output.drawing import annotate

_LARGEST_SIDE = 1024


def _as_colours(values: np.ndarray) -> np.ndarray:
    """A map's three principal components as red, green and blue."""
    cells = values.reshape(-1, values.shape[2]).astype(float)
    cells -= cells.mean(0)
    colours = cells @ np.linalg.eigh(cells.T @ cells)[1][:, :-4:-1]
    return (0.5 + colours / (5 * colours.std(0) + 1e-6)).clip(0, 1).reshape(*values.shape[:2], 3)


def _draw_row(place: SubFigure, panels: list[tuple[str, np.ndarray]]) -> None:
    row = place.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, values) in zip(row, panels, strict=True):
        axes.imshow(values, cmap="magma", vmin=0, vmax=1, interpolation="nearest")
        axes.set_title(title, size=10)
        axes.set_axis_off()


def _filters(model: NetworkDetector) -> np.ndarray:
    weights = model.backbone.layers[0].weights[..., :3].astype(float)
    weights = 0.5 + weights / (2 * np.abs(weights).max((1, 2, 3), keepdims=True) + 1e-6)
    framed = np.pad(weights, ((0, 0), (1, 0), (1, 0), (0, 0)), constant_values=1)
    return np.vstack([np.hstack(row) for row in framed.reshape(-1, 16, *framed.shape[1:])])


def draw(model: NetworkDetector, image: np.ndarray | None) -> Figure:
    rows = [[("the filters of the first layer", _filters(model))]]
    heights = [1.8]
    if image is not None:
        scale = model.scales.levels(image.shape[1], image.shape[0], SearchOptions())[0].scale
        scale = min(scale, _LARGEST_SIDE / max(image.shape))
        maps = model.backbone.run_picture(Octaves(to_planes(image)).scaled(scale))
        outputs, classes = model.scan.run(maps) if model.scan else maps, len(model.class_names)
        if model.scan:
            by_stride = dict(zip(model.backbone.output_strides, maps, strict=True))
            rows.append([(f"features, stride {n}", _as_colours(m)) for n, m in by_stride.items()])
        levels = zip((model.scan or model.backbone).output_strides, outputs, strict=True)
        scores = [
            (f"scores, stride {stride}", expit(own[..., EDGES : EDGES + classes].max(2)))
            for stride, own in levels
        ]
        rows.append([*scores, ("detections", annotate(image, model.detect(image)))])
        aspect = min(image.shape[0] / image.shape[1], 1.4)
        heights += [12 / len(row) * aspect + 0.4 for row in rows[1:]]
    figure = Figure(figsize=(12, sum(heights)), layout="constrained")
    places = figure.subfigures(len(rows), squeeze=False, height_ratios=heights).ravel()
    for place, row in zip(places, rows, strict=True):
        _draw_row(place, row)
    return figure
