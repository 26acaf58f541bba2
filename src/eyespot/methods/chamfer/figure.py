"""The outlines; and in a picture, where they lie and how far each pixel is from an edge."""

import numpy as np
from matplotlib.figure import Figure, SubFigure

from eyespot.detector import SearchOptions
from eyespot.methods.chamfer.edges import find_edges
from eyespot.methods.chamfer.model import CALIBRATION, ChamferDetector
from eyespot.ops.distance_transform import distance_to
from eyespot.ops.grey import to_grey
from eyespot.ops.octaves import Octaves

_MOST_OUTLINES = 8
_MAP_SIDE = 800
_FARTHEST = 16


def draw(model: ChamferDetector, image: np.ndarray | None) -> Figure:
    figure = Figure((10, 2.4 if image is None else 6), layout="constrained")
    if image is None:
        _draw_outlines(figure, model)
    else:
        grid = figure.add_gridspec(2, height_ratios=(1, 2))
        _draw_outlines(figure.add_subfigure(grid[0]), model)
        _draw_found(figure.add_subfigure(grid[1]), model, image)
    return figure


def _draw_outlines(figure: Figure | SubFigure, model: ChamferDetector) -> None:
    templates = model.templates
    counts = [len(np.unique(level)) for level in templates.prototypes]
    figure.suptitle(f"{len(templates):,} templates, under {counts[0]:,} prototypes", fontsize=10)
    outlines = templates.outlines.points[:_MOST_OUTLINES, -1]
    for view, points in enumerate(outlines):
        axes = figure.add_subplot(1, len(outlines), view + 1, aspect="equal")
        axes.scatter(points[:, 0], -points[:, 1], 2, f"C{model.objects[view]}")
        axes.set_title(model.class_names[model.objects[view]], fontsize=9, parse_math=False)
        axes.set_axis_off()


def _draw_found(figure: SubFigure, model: ChamferDetector, image: np.ndarray) -> None:
    found = model.poses(image, SearchOptions())
    found = found.pick(CALIBRATION.confidence(found.scores) >= model.threshold)
    octave = (max(image.shape[:2]) // (_MAP_SIDE + 1)).bit_length()
    grey = Octaves(to_grey(image)[None])[octave][0]
    edges = np.zeros(grey.shape, bool)
    x, y = find_edges(grey)[:, :2].T.astype(int)
    edges[y, x] = True
    extent = (0, image.shape[1], image.shape[0], 0)
    picture, distances = figure.subplots(1, 2)
    picture.imshow(image, extent=extent)
    distances.imshow(distance_to(edges, limit=_FARTHEST), "gray_r", extent=extent)
    outlines = found.place(model.templates.outlines.points[found.views, -1])
    for axes, title in ((picture, f"{len(outlines)} found"), (distances, "Distance to an edge")):
        axes.set(title=title, autoscale_on=False)
        axes.set_axis_off()
        for view, points in zip(found.views, outlines, strict=True):
            axes.scatter(*points.T, 2, f"C{model.objects[view]}")
