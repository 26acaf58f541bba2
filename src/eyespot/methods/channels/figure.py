"""What the trees of a `channels` model ask for in each cell; given a picture, what they find."""

import numpy as np
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Rectangle

from eyespot.methods.channels.tree_scorer import TreeScorer
from eyespot.output.drawing import annotate
from eyespot.output.pictures import pixel_slices
from eyespot.output.plots import draw_strokes, heading, stacked
from eyespot.scanning.window_detector import WindowDetector

_MOST_SCORERS = 12
_PANEL_INCHES = 1.9
# Groups of the channels in `ops.channel_map`.
_BRIGHTNESS, _RED_GREEN, _BLUE_YELLOW = [0, 13], [1, 14], [2, 15]
_ORIENTATIONS = slice(4, 10)


def draw(model: WindowDetector, image: np.ndarray | None) -> Figure:
    scorers = [each for each in model.scorers if isinstance(each, TreeScorer)][:_MOST_SCORERS]
    columns = 1 if len(scorers) == 1 else 2
    rows = -(-len(scorers) // columns)
    width = 4 * _PANEL_INCHES if columns == 1 else 6 * _PANEL_INCHES
    aspect = np.clip(max(each.window.rows / each.window.columns for each in scorers), 0.4, 1.4)
    heights = [rows * (width / 3 / columns * aspect + 0.6)]
    if image is not None:
        heights.append(width / 2 * min(image.shape[0] / image.shape[1], 1.3) + 0.4)
    figure, parts = stacked(width, heights)
    places = parts[0].subfigures(rows, columns, squeeze=False, wspace=0.06).ravel()
    for place, scorer in zip(places, scorers, strict=False):
        heading(place, _title(model, scorer))
        _draw_scorer(place, scorer)
    if len(model.scorers) > len(scorers):
        figure.supxlabel(f"The first {len(scorers)} of {len(model.scorers)} windows", size=9)
    if image is not None:
        _draw_picture(parts[1], model, image)
    return figure


def _title(model: WindowDetector, scorer: TreeScorer) -> str:
    """A window scans for objects of one shape, whatever their class; they are named afterwards."""
    name = model.class_names[0] if len(model.class_names) == 1 else "any class"
    aspect = scorer.window.width / scorer.window.height
    shape = "wide" if aspect > 1.2 else "tall" if aspect < 1 / 1.2 else "square"
    return f"{name}, {shape}" if len(model.scorers) > 1 else name


def preferences(scorer: TreeScorer) -> tuple[np.ndarray, np.ndarray]:
    """Per channel and cell: how much a higher value raises the score, and how much it matters.

    A node's effect is the mean leaf to its right less that to its left, halved for each level.
    """
    leaves = scorer.trees.leaves.astype(float)
    effects = np.zeros_like(leaves)
    for level in range(scorer.trees.depth):
        sides = leaves.reshape(len(leaves), 2**level, 2, -1).mean(3)
        effects[:, 2**level : 2 ** (level + 1)] = (sides[..., 1] - sides[..., 0]) / 2**level
    effects[scorer.trees.thresholds == 255] = 0  # No byte is above it: the node does not split.
    signed, total = np.zeros((2, scorer.channels, scorer.window.rows, scorer.window.columns))
    np.add.at(signed, tuple(scorer.places), effects)
    np.add.at(total, tuple(scorer.places), np.abs(effects))
    return signed, total


def _draw_scorer(place: SubFigure, scorer: TreeScorer) -> None:
    signed, total = preferences(scorer)
    window, panels = scorer.window, place.subplots(1, 3)
    extent = (0, window.columns, window.rows, 0)
    panels[0].imshow(total.sum(0), cmap="magma", vmin=0, extent=extent)
    panels[1].imshow(_colours(signed), extent=extent, interpolation="bicubic")
    edges = signed[_ORIENTATIONS].clip(0)
    draw_strokes(panels[2], np.sqrt(edges), np.arange(len(edges)) * np.pi / len(edges))
    corner = (window.columns - window.width) / 2, (window.rows - window.height) / 2
    for axes, title in zip(
        panels, ("where it looks", "colours it likes", "edges it likes"), strict=True
    ):
        box = Rectangle(corner, window.width, window.height, fill=False, color="#19d47e", lw=1)
        axes.add_patch(box)
        axes.set_title(title, size=9)
        axes.set_axis_off()


def _colours(signed: np.ndarray) -> np.ndarray:
    """Grey where the trees have no preference."""
    light, red, blue = (signed[each].sum(0) for each in (_BRIGHTNESS, _RED_GREEN, _BLUE_YELLOW))
    rgb = np.dstack([light + red - blue / 2, light - red - blue / 2, light + blue])
    return 0.5 + 0.5 * np.tanh(rgb / max(2.5 * np.sqrt((rgb**2).mean()), 1e-9))


def _draw_picture(place: SubFigure, model: WindowDetector, image: np.ndarray) -> None:
    found = model.detect(image, min_confidence=0)
    best = np.zeros(image.shape[:2], np.float32)
    for box, confidence in zip(found.xyxy[::-1], found.confidence[::-1], strict=True):
        best[pixel_slices(box)] = confidence
    left, right = place.subplots(1, 2)
    left.imshow(annotate(image, found[found.confidence >= model.threshold]))
    right.imshow(image.mean(2, np.float32), cmap="gray")
    right.imshow(np.sqrt(best), cmap="magma", vmin=0, vmax=1, alpha=0.7)
    for axes, title in ((left, "detections"), (right, "every candidate; brighter is surer")):
        axes.set_title(title, size=9)
        axes.set_axis_off()
