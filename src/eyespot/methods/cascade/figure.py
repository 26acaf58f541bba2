"""A cascade's first features on an object that it found, and the windows that each stage leaves."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator

from eyespot.methods.cascade.cascade import Cascade, HaarTests
from eyespot.methods.cascade.model import CascadeDetector
from eyespot.methods.cascade.scorer import CascadeScorer
from eyespot.methods.cascade.survivors import Level, level_at, scan_level, window_count
from eyespot.ops.grey import to_grey
from eyespot.output.drawing import annotate
from eyespot.output.plots import label, stacked

_WIDTH = 11
_FEATURES = 7
_MAPS = 4
_FEW = 60
"""Fewer survivors get larger marks, or they could not be seen."""
_MOST_CLASSES = 6
_DARK, _LIGHT, _ACCENT = "#1f4e9c", "#ffd23f", "#e8402a"
_HAAR_RULE = "A Haar feature asks how much brighter the yellow part is than the blue."
_LBP_RULE = (
    "An LBP feature asks which cells are brighter (yellow) or darker (blue) than the middle."
)


def draw(model: CascadeDetector, image: np.ndarray | None) -> Figure:
    return _draw_models(model) if image is None else _draw_search(model, image)


def _draw_models(model: CascadeDetector) -> Figure:
    scorers = model.scorers[:_MOST_CLASSES]
    figure, parts = stacked(_WIDTH, [2.3, 2.2] * len(scorers))
    for scorer, (top, bottom) in zip(scorers, parts.reshape(-1, 2), strict=True):
        _draw_features(top, model, scorer, None)
        panels = bottom.subplots(1, 1 + bool(scorer.history), squeeze=False)[0]
        _draw_stage_sizes(panels[0], scorer.cascade)
        if scorer.history:
            _draw_bars(panels[1], scorer.history.rates[:, 2], "Share of background windows left")
    return figure


def _draw_search(model: CascadeDetector, image: np.ndarray) -> Figure:
    """All is drawn for the best candidate's class and size."""
    found = model.detect(image, min_confidence=0)
    best = found.class_id[0] if len(found) else model.scorers[0].class_id
    scorer = next(each for each in model.scorers if each.class_id == best)
    level = level_at(scorer, to_grey(image), found.xyxy[0] if len(found) else None)
    map_height = _WIDTH / _MAPS * min(level.grey.shape[0] / level.grey.shape[1], 1.3)
    figure, (top, middle, bottom) = stacked(_WIDTH, [2.3, map_height + 0.7, 2.6])
    _draw_features(top, model, scorer, level.window if len(found) else None)
    cascade = scorer.cascade
    passed = scan_level(cascade, level).passed[: len(cascade)]
    _draw_survivors(middle, cascade, level, passed)
    windows, sizes, picture = bottom.subplots(1, 3)
    _draw_bars(windows, passed, "Fewer and fewer windows are left...")
    _draw_stage_sizes(sizes, cascade, "...so the stages can afford more features")
    sure = found[found.confidence >= model.threshold]
    picture.imshow(annotate(image, sure))
    label(picture, f"The survivors of all sizes, merged: {len(sure)} found")
    return figure


def _draw_features(
    part: SubFigure, model: CascadeDetector, scorer: CascadeScorer, window: np.ndarray | None
) -> None:
    """The first test of each of the first trees, on a found window or else on the mean object."""
    cascade, subject = scorer.cascade, "best candidate"
    if window is None:
        plain = np.full(cascade.window[::-1], 160)
        window, subject = (
            (scorer.history.mean, "mean object") if scorer.history else (plain, "window")
        )
    part.suptitle(
        f"{model.class_names[scorer.class_id]}: {len(cascade)} stages in a window of "
        f"{cascade.width}x{cascade.height}. "
        + (_HAAR_RULE if isinstance(cascade.tests, HaarTests) else _LBP_RULE),
        size=11,
        parse_math=False,
    )
    panels, nodes = part.subplots(1, _FEATURES + 1), _first_roots(cascade)
    limits = {"vmin": 0, "vmax": 255} if window.min() == window.max() else {}
    for axes in panels[: len(nodes) + 1]:
        axes.imshow(window, "gray", extent=(0, cascade.width, cascade.height, 0), **limits)
    for axes in panels:
        axes.set_axis_off()
    label(panels[0], subject)
    for axes, node in zip(panels[1:], nodes, strict=False):
        label(axes, f"stage {cascade.stage_starts().searchsorted(node, 'right')}")
        for corners, colour in _patches(cascade, node, window):
            outline = corners[[0, 1, 3, 2]]
            axes.add_patch(Polygon(outline, facecolor=colour, edgecolor="white", alpha=0.6))


def _first_roots(cascade: Cascade) -> np.ndarray:
    """Each feature once, since a soft cascade's stages repeat them."""
    roots = np.unique(cascade.roots())
    _, first = np.unique(cascade.tests[roots].corners(), axis=0, return_index=True)
    return roots[np.sort(first)[:_FEATURES]]


def _patches(cascade: Cascade, node: int, window: np.ndarray) -> list[tuple[np.ndarray, str]]:
    """A feature's parts, as four corners in reading order and a colour."""
    test = cascade.tests[[node]]
    corners = test.corners()[0]
    if isinstance(test, HaarTests):
        parts = zip(corners.reshape(3, 4, 2), test.weights[0], strict=True)
        return [(own, _LIGHT if weight > 0 else _DARK) for own, weight in parts if weight]
    cells = [corners[np.add(first, (0, 1, 4, 5))] for first in (0, 1, 2, 4, 6, 8, 9, 10, 5)]
    *sums, centre = (
        window[top:bottom, left:right].sum() for (left, top), *_, (right, bottom) in cells
    )
    return [
        (cell, _LIGHT if own >= centre else _DARK) for cell, own in zip(cells, sums, strict=False)
    ]


def _draw_survivors(part: SubFigure, cascade: Cascade, level: Level, passed: np.ndarray) -> None:
    part.suptitle(
        f"Most windows fail early. Of {window_count(cascade, level):,} of this size, "
        "red marks the middles of those that are left.",
        size=11,
    )
    counts = np.unique(np.geomspace(1, len(cascade), _MAPS).round().astype(int)).tolist()
    for axes, count in zip(part.subplots(1, len(counts), squeeze=False)[0], counts, strict=True):
        height, width = level.grey.shape
        axes.imshow(level.grey, "gray", vmin=-60, vmax=255, extent=(0, width, height, 0))
        middles = scan_level(cascade.first_stages(count), level).origins + np.divide(
            cascade.window, 2
        )
        if len(middles) < _FEW:
            axes.scatter(*middles.T, s=10, c=_ACCENT, linewidths=0)
        else:
            marks = np.zeros((height, width, 4))
            marks[tuple(middles.astype(int).T[::-1])] = to_rgba(_ACCENT)
            axes.imshow(marks, extent=(0, width, height, 0))
        label(axes, f"after stage {count}: {passed[count - 1]:,}")


def _draw_stage_sizes(axes: Axes, cascade: Cascade, title: str = "Features in each stage") -> None:
    _draw_bars(axes, np.diff(cascade.stage_starts()), title, _DARK, "linear")


def _draw_bars(
    axes: Axes, heights: np.ndarray, title: str, colour: str = _ACCENT, scale: str = "log"
) -> None:
    axes.bar(np.arange(len(heights)) + 1, heights, color=colour)
    axes.set_yscale(scale if heights.any() else "linear")
    axes.set_title(title, size=10)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("stage", size=9)
    axes.tick_params(labelsize=8)
