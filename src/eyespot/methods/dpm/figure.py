"""Each view's root, parts and springs; given a picture, how their responses add up to a score."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from eyespot.methods.dpm.component import Component
from eyespot.methods.dpm.full_search import FullSearch
from eyespot.methods.dpm.star_search import REACH
from eyespot.output.plots import label, stacked
from eyespot.parts import plots
from eyespot.parts.cells import PADDING

_MOST_VIEWS = 8
_WIDTH = 14


def draw(model: Any, image: np.ndarray | None) -> Figure:
    if image is None:
        return _draw_views(model)
    found = model.detect(image, min_confidence=0)
    close = plots.close_up(model, image, found)
    name, view = _views(model)[0]
    heights = [3.6]
    if close is not None:
        assert close.hit.payload is not None
        name, view = found.class_name[0], close.scorer.components[close.hit.payload[0, 0]]
        columns = min(len(view.parts), plots.MOST_COLUMNS) + 2
        heights += [plots.row_height(close.image, columns, _WIDTH)] * 2
    figure, rows = stacked(_WIDTH, heights)
    *panels, last = rows[0].subplots(1, 4, width_ratios=(1, 1, 1, 2))
    _draw_view(panels, name, view)
    plots.draw_detections(last, model, image, found)
    if close is not None:
        _draw_responses(rows[1], rows[2], close, view)
    return figure


def _draw_views(model: Any) -> Figure:
    every = _views(model)
    views = every[:_MOST_VIEWS]
    figure = Figure(figsize=(7, 3 * len(views) + 1), layout="constrained")
    if len(views) < len(every):
        figure.suptitle(f"{len(views)} of {len(every)} views")
    for (name, view), row in zip(views, figure.subplots(len(views), 3, squeeze=False), strict=True):
        _draw_view(list(row), name, view)
    return figure


def _views(model: Any) -> list[tuple[str, Component]]:
    """One of each mirrored pair, with the classes taking turns."""
    views: list[tuple[str, Component]] = []
    for scorer in model.scorers:
        for class_id, view in zip(scorer.classes, scorer.components, strict=True):
            if not (views and np.array_equal(views[-1][1].mirrored().root, view.root)):
                views.append((model.class_names[class_id], view))
    names = [name for name, _ in views]
    turns = [names[:number].count(name) for number, name in enumerate(names)]
    return [views[number] for number in np.argsort(turns, kind="stable")]


def _draw_view(panels: list[Axes], name: str, view: Component) -> None:
    size = np.multiply(view.size, 2)
    plots.draw_filter(panels[0], view.root, f"{name}: root")
    plots.draw_filter(panels[1], plots.paste(view.parts, view.anchors, size), "parts")
    _draw_costs(panels[2], view)
    for axes in panels[1:]:
        axes.set(xlim=(0, size[0]), ylim=(size[1], 0))
        for part, anchor in enumerate(view.anchors):
            box = np.append(anchor, anchor + view.parts.shape[2:0:-1])
            plots.draw_box(axes, box, plots.colour(part))


def _draw_costs(axes: Axes, view: Component) -> None:
    """Each part's square shows the cost of moving its centre there; darker is cheaper."""
    height, width = view.parts.shape[1:3]
    dy, dx = np.ogrid[-height / 2 : height / 2 : 25j, -width / 2 : width / 2 : 25j]
    costs = [(xx * dx + x) * dx + (yy * dy + y) * dy for xx, x, yy, y in view.springs]
    for cost, (x, y) in zip(costs, view.anchors, strict=True):
        axes.imshow(cost, "gray", vmin=0, vmax=np.max(costs), extent=(x, x + width, y + height, y))
    label(axes, "deformation costs")


def _draw_responses(
    above: SubFigure, below: SubFigure, close: plots.CloseUp, view: Component
) -> None:
    """Every score is drawn at the centre of its filter."""
    assert close.hit.payload is not None
    pyramid, level, finer = close.pyramid, close.level, close.level - close.pyramid.per_octave
    search = FullSearch(view) if close.scorer.exhaustive else FullSearch(view, REACH)
    responses = search.responses(pyramid[level], pyramid[finer], pyramid.scale(level))
    corner = np.array([close.hit.column[0], close.hit.row[0]])
    count = min(len(view.parts), plots.MOST_COLUMNS)
    moves = close.hit.payload[0, 1:].reshape(-1, 2)[:count]
    places = 2 * corner - PADDING + view.anchors[:count] + moves
    half = np.divide(view.parts.shape[2:0:-1], 2)
    maps = [
        (f"part {n + 1}", close.on_level(scores, search.first_part + half, place + half, finer))
        for n, (scores, place) in enumerate(zip(responses.parts, places, strict=False))
    ]
    heading = "Each part's filter responds everywhere; a ring marks where the best candidate has it"
    if count < len(view.parts):
        heading += f" ({count} of {len(view.parts)} parts)"
    first = plots.draw_row(above, heading if count else "This view has no parts", close.image, maps)
    plots.draw_picture(first, close.image // 2, "the best candidate")
    root_box, *part_boxes = close.scorer.filter_boxes(pyramid, close.hit)[0, : 1 + count]
    plots.draw_box(first, root_box, "white")
    for part, box in enumerate(part_boxes):
        plots.draw_box(first, box, plots.colour(part))
    middle = np.divide(view.size, 2)
    root = close.on_level(responses.root, search.first_root + middle, corner + middle)
    plots.draw_sum(below, close.image, root, list(responses.transformed[:count]), responses.total)
