"""A cascade's first features on its mean positive, and each stage's size and rates."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator

from eyespot.methods.cascade.cascade import HaarTests
from eyespot.methods.cascade.model import CascadeDetector
from eyespot.methods.cascade.scorer import CascadeScorer
from eyespot.output.drawing import annotate
from eyespot.output.plots import stacked

_FEATURES = 8
_MOST_CLASSES = 6
_DARK, _LIGHT, _ACCENT = "#1f4e9c", "#ffd23f", "#c8442f"


def draw(model: CascadeDetector, image: np.ndarray | None) -> Figure:
    scorers = model.scorers[:_MOST_CLASSES]
    heights = [4.0] * len(scorers) + [4.0] * (image is not None)
    figure, parts = stacked(10, heights)
    for part, scorer in zip(parts, scorers, strict=False):
        cascade = scorer.cascade
        title = (
            f"{model.class_names[scorer.class_id]}: {len(cascade)} stages, "
            f"{len(cascade.tests):,} features, window {cascade.width}x{cascade.height}"
        )
        part.suptitle(title, weight="bold", parse_math=False)
        top, bottom = part.subfigures(2, height_ratios=(2, 3))
        _draw_features(top, scorer)
        _draw_stages(bottom, scorer)
    if image is not None:
        axes = parts[-1].subplots()
        axes.imshow(annotate(image, model.detect(image)))
        axes.set_axis_off()
    return figure


def _outline(axes: Axes, corners: np.ndarray, colour: str) -> None:
    """`corners` are in reading order."""
    axes.add_patch(Polygon(corners[[0, 1, 3, 2]], facecolor=colour, edgecolor="white", alpha=0.6))


def _draw_features(part: SubFigure, scorer: CascadeScorer) -> None:
    cascade, tests = scorer.cascade, scorer.cascade.tests[:_FEATURES]
    mean = scorer.history.mean if scorer.history else np.zeros((1, 1))
    stages = cascade.stage_starts().searchsorted(np.arange(len(tests)), "right")
    panels = part.subplots(1, _FEATURES)
    for axes in panels:
        axes.set_axis_off()
    for node, (axes, corners) in enumerate(zip(panels, tests.corners(), strict=False)):
        low = float(mean.min()) - (not scorer.history)
        extent = 0, cascade.width, cascade.height, 0
        axes.imshow(mean, "gray", vmin=low, vmax=max(mean.max(), low + 1.3), extent=extent)
        axes.set_title(f"stage {stages[node]}", size=8)
        if isinstance(tests, HaarTests):
            for own, weight in zip(corners.reshape(3, 4, 2), tests.weights[node], strict=True):
                if weight:
                    _outline(axes, own, _LIGHT if weight > 0 else _DARK)
        else:
            for cell in (0, 1, 2, 4, 5, 6, 8, 9, 10):
                _outline(axes, corners[np.add(cell, (0, 1, 4, 5))], _LIGHT if cell == 5 else _DARK)


def _draw_stages(part: SubFigure, scorer: CascadeScorer) -> None:
    """A cascade from a file has no rates."""
    panels = part.subplots(1, 3 if scorer.history else 1, squeeze=False)[0]
    stages = np.arange(len(scorer.cascade)) + 1
    panels[0].bar(stages, np.diff(scorer.cascade.stage_starts()), color=_DARK)
    panels[0].set_title("Features in each stage", size=9)
    if scorer.history:
        hits, passed, overall = scorer.history.rates.T
        panels[1].plot(stages, 100 * hits, ".-", color=_DARK, label="objects")
        panels[1].plot(stages, 100 * passed, ".-", color=_ACCENT, label="negatives")
        panels[1].set(ylim=(0, 104))
        panels[1].set_title("% that each stage passes, held back", size=9)
        panels[1].legend(frameon=False, fontsize=8, loc=(0.6, 0.62))
        panels[2].semilogy(stages, overall, ".-", color=_ACCENT)
        panels[2].set_title("Share of background windows left", size=9)
    for axes in panels:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_xlabel("stage", size=8)
        axes.tick_params(labelsize=8)
