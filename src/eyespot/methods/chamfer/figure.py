"""The outlines; and in a picture, where they lie and the maps of nearness that found them."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from eyespot.detector import SearchOptions
from eyespot.methods.chamfer.locate import Poses, maps_of
from eyespot.methods.chamfer.maps import NEUTRAL
from eyespot.methods.chamfer.model import CALIBRATION, ChamferDetector
from eyespot.ops.grey import to_grey
from eyespot.ops.octaves import Octaves
from eyespot.output.plots import label, stacked

_WIDTH = 10
_MOST_OUTLINES = 8
_POINTS = "#00e5ff"


class SearchedMaps(NamedTuple):
    """The fine (orientations, rows, columns) maps of one octave, and a template tried there."""

    planes: np.ndarray
    octave: int
    template: int


def draw(model: ChamferDetector, image: np.ndarray | None) -> Figure:
    if image is None:
        figure, (outlines,) = stacked(_WIDTH, [2.4])
        _draw_outlines(outlines, model)
        return figure
    poses = model.poses(image, SearchOptions())
    maps = searched_maps(model, image, poses)
    height = _WIDTH / 2 * min(image.shape[0] / image.shape[1], 1.2) + 0.4
    close_up = [2.0] if maps and len(poses.views) else []
    figure, parts = stacked(_WIDTH, [1.8, height, *close_up])
    _draw_outlines(parts[0], model)
    _draw_found(parts[1], model, image, poses, maps)
    if maps and close_up:
        _draw_match(parts[2], model, poses, maps)
    return figure


def searched_maps(model: ChamferDetector, image: np.ndarray, poses: Poses) -> SearchedMaps | None:
    """Those of the template nearest to the best pose. A tiny picture is not searched at all."""
    templates, plan = model.templates, list(model.plan(image.shape, SearchOptions()))
    if not plan:
        return None
    octaves = np.concatenate([np.full(len(own), octave) for octave, own in plan])
    leaves, nearest = np.concatenate([own for _, own in plan]), 0
    if len(poses.views):
        turns = templates.spans[leaves] * 2.0**octaves * np.exp(1j * templates.angles[leaves])
        apart = abs(turns - complex(*poses.poses[0, 2:]))
        nearest = int(np.where(templates.views[leaves] == poses.views[0], apart, np.inf).argmin())
    octave = int(octaves[nearest])
    _, fine = maps_of(Octaves(to_grey(image)[None])[octave][0], templates)
    planes = fine.planes[:, fine.margin :, fine.margin :][:, : fine.height, : fine.width]
    return SearchedMaps(planes.copy(), octave, int(leaves[nearest]))


def _draw_outlines(figure: SubFigure, model: ChamferDetector) -> None:
    templates = model.templates
    counts = [len(np.unique(level)) for level in templates.prototypes]
    figure.suptitle(f"{len(templates):,} templates, under {counts[0]:,} prototypes", fontsize=10)
    outlines = templates.outlines.points[:_MOST_OUTLINES, -1]
    for view, points in enumerate(outlines):
        axes = figure.add_subplot(1, len(outlines), view + 1, aspect="equal")
        axes.scatter(points[:, 0], -points[:, 1], 2, f"C{model.objects[view]}")
        axes.set_title(model.class_names[model.objects[view]], fontsize=9, parse_math=False)
        axes.set_axis_off()


def _draw_map(axes: Axes, plane: np.ndarray) -> None:
    extent = 0, plane.shape[1], plane.shape[0], 0
    axes.imshow(plane, "magma", vmin=0.75 * NEUTRAL, vmax=2 * NEUTRAL, extent=extent)


def _draw_found(
    figure: SubFigure,
    model: ChamferDetector,
    image: np.ndarray,
    poses: Poses,
    maps: SearchedMaps | None,
) -> None:
    found = poses.pick(CALIBRATION.confidence(poses.scores) >= model.threshold)
    picture, nearness = figure.subplots(1, 2)
    picture.imshow(image, extent=(0, image.shape[1], image.shape[0], 0))
    picture.set_autoscale_on(False)
    outlines = found.place(model.templates.outlines.points[found.views, -1])
    for view, points in zip(found.views, outlines, strict=True):
        picture.scatter(*points.T, 2, f"C{model.objects[view]}")
    label(picture, f"{len(outlines)} found")
    label(nearness, "Bright: nearer to an edge than is usual around there" if maps else "")
    if maps:
        _draw_map(nearness, maps.planes.max(0))


def _draw_match(
    figure: SubFigure, model: ChamferDetector, poses: Poses, maps: SearchedMaps
) -> None:
    """Each orientation's map around the best pose, under the template's points that read it."""
    count, (x, y, orientations) = len(maps.planes), model.templates.points[maps.template]
    rule = "in the map of their own direction" if count > 1 else "in the map"
    figure.suptitle(f"The best match: a template scores what its points read {rule}", fontsize=10)
    middle_x, middle_y = np.floor(poses.poses[0, :2] / 2.0**maps.octave) + 0.5
    reach = 1.25 * max(abs(x).max(), abs(y).max())
    for number, axes in enumerate(figure.subplots(1, count, squeeze=False)[0]):
        own = orientations == number
        _draw_map(axes, maps.planes[number])
        axes.scatter(middle_x + x[own], middle_y + y[own], 5, _POINTS, linewidths=0)
        axes.set(
            xlim=(middle_x - reach, middle_x + reach), ylim=(middle_y + reach, middle_y - reach)
        )
        # A map's number counts the gradient's turn, clockwise, and its edges run across that.
        label(axes, f"edges at {(90 - 180 * number / count) % 180:g}°" if count > 1 else "")
