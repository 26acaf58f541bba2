"""How a motion model sees movement, and where its trees look; given a picture, what it finds."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure, SubFigure

from eyespot.detections import Detections
from eyespot.methods.channels.figure import preferences
from eyespot.methods.motion.model import MotionDetector
from eyespot.methods.motion.motion_map import CHANNELS, GROUPS
from eyespot.ops.boxes import around, centres, sides
from eyespot.output.drawing import annotate
from eyespot.output.plots import crop, heading, label, stacked

_SHIFTS = {"in place": (0, 0), "left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_SURROUNDINGS = 1.3
"""The sides of the piece that is shown, over those of the box."""
_TALLEST = 64
"""In pixels. A larger piece is thinned, as by the pyramid, so that a shift of one pixel shows."""


def draw(model: MotionDetector, image: np.ndarray | None) -> Figure:
    found = Detections() if image is None else model.detect(image, min_confidence=0)
    figure, rows = stacked(11, [3.0, 3.6] if len(found) else [3.6])
    if image is None:
        _draw_votes(rows[-1], model)
        return figure
    if len(found):
        _draw_differences(rows[0], image, found.xyxy[:1])
    left, right = rows[-1].subfigures(1, 2, squeeze=False, width_ratios=(3, 2)).ravel()
    _draw_votes(left, model)
    axes = right.subplots()
    axes.imshow(annotate(image, found[found.confidence >= model.threshold]))
    label(axes, "found in this picture alone, without motion")
    return figure


def _draw_differences(row: SubFigure, image: np.ndarray, box: np.ndarray) -> None:
    """One picture has no motion, so the frame before is made up."""
    heading(row, "If this had moved right, the frame before would match once shifted right")
    piece = crop(image, around(centres(box), sides(box) * _SURROUNDINGS)[0])
    step = -(-max(piece.shape[:2]) // _TALLEST)
    now = piece[::step, ::step]
    before = np.roll(now, -1, 1).astype(int)
    differences = [abs(now - np.roll(before, shift, (1, 0))).max(2) for shift in _SHIFTS.values()]
    first, *others = row.subplots(1, 1 + len(_SHIFTS))
    first.imshow(now)
    label(first, "the best candidate")
    for axes, name, difference in zip(others, _SHIFTS, differences, strict=True):
        axes.imshow(difference, cmap="gray", vmin=0, vmax=max(np.percentile(differences, 99), 1))
        label(axes, f"difference, {name}")


def _draw_votes(row: SubFigure, model: MotionDetector) -> None:
    heading(row, "Where in the window the trees look (bright is often)")
    scorer: Any = model.moving.scorers[0]
    _, total = preferences(scorer)
    ends = np.cumsum([len(total) - CHANNELS, *map(len, GROUPS.values())])
    groups = dict(zip(["appearance", *GROUPS], np.split(total, ends[:-1]), strict=True))
    for axes, (name, group) in zip(row.subplots(1, len(groups)), groups.items(), strict=True):
        axes.imshow(group.sum(0), cmap="magma", vmin=0)
        label(axes, f"{name}\n{group.sum() / max(total.sum(), 1):.0%} of the votes")
