"""The enrolled views, and the features that match them in a picture."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionPatch, Polygon

from eyespot.methods.instances.catalogue import view_corners
from eyespot.methods.instances.model import InstanceDetector
from eyespot.methods.instances.transforms import project

_MOST_VIEWS = 24
_MOST_MATCHES = 4
_MOST_LINES = 30
_COLUMNS = 6


def draw(model: InstanceDetector, image: np.ndarray | None) -> Figure:
    return _views(model) if image is None else _matches(model, image)


def _views(model: InstanceDetector) -> Figure:
    catalogue, count = model.catalogue, min(len(model.catalogue), _MOST_VIEWS)
    columns, rows = min(max(count, 2), _COLUMNS), max(-(-count // _COLUMNS), 1)
    figure = Figure((2 * columns, 2.4 * rows + 0.4), layout="constrained")
    figure.suptitle(f"Features of {count} of {len(catalogue)} views")
    for view in range(count):
        axes = figure.add_subplot(rows, columns, view + 1)
        _draw_view(axes, model, view)
        x, y, _, _ = catalogue.keypoints[catalogue.starts[view] : catalogue.starts[view + 1]].T
        axes.scatter(x, y, 3, "C1", linewidths=0)
    return figure


def _matches(model: InstanceDetector, image: np.ndarray) -> Figure:
    matches, scene = model.matches(image)
    matches = [match for match in matches if match.confidence >= model.threshold]
    shown = matches[:_MOST_MATCHES]
    figure = Figure((9, 5.2), layout="constrained")
    grid = figure.add_gridspec(max(len(shown), 1), 2, width_ratios=(1, 3.5))
    picture = figure.add_subplot(grid[:, 1] if shown else grid[:])
    picture.imshow(image, extent=(0, scene.width, scene.height, 0))
    picture.set(title=f"{len(matches)} found", autoscale_on=False)
    picture.set_axis_off()
    for n, match in enumerate(matches):
        corners = project(match.matrix, view_corners(model.catalogue.sizes[match.view]))
        picture.add_patch(Polygon(corners, fill=False, color=f"C{n}", linewidth=2.5))
    for n, match in enumerate(shown):
        axes = figure.add_subplot(grid[n, 0])
        _draw_view(axes, model, match.view, f": {len(match.rows)} matches")
        step = -(-len(match.rows) // _MOST_LINES)
        known = model.catalogue.keypoints[match.rows[::step], :2]
        for a, b in zip(known, scene.keypoints[match.scene_rows[::step], :2], strict=True):
            ends = tuple(a), tuple(b), axes.transData, picture.transData
            figure.add_artist(ConnectionPatch(*ends, color=f"C{n}", linewidth=0.6))
    return figure


def _draw_view(axes: Axes, model: InstanceDetector, view: int, note: str = "") -> None:
    width, height = model.catalogue.sizes[view]
    thumbnail = np.ma.masked_equal(model.catalogue.thumbnails[view], 0)
    axes.imshow(thumbnail, "gray", extent=(0, width, height, 0), interpolation="bicubic")
    axes.set_title(model.class_names[model.objects[view]] + note, fontsize=9, parse_math=False)
    axes.set_axis_off()
