"""Where a motion model looks at appearance and at motion; given a picture, what it finds."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from eyespot.methods.channels.figure import preferences
from eyespot.methods.motion.model import MotionDetector
from eyespot.methods.motion.motion_map import CHANNELS, GROUPS
from eyespot.output.drawing import annotate


def draw(model: MotionDetector, image: np.ndarray | None) -> Figure:
    scorer: Any = model.moving.scorers[0]
    _, total = preferences(scorer)
    ends = np.cumsum([len(total) - CHANNELS, *map(len, GROUPS.values())])
    groups = dict(zip(["appearance", *GROUPS], np.split(total, ends[:-1]), strict=True))
    widths = [1] * len(groups) + ([] if image is None else [3])
    figure = Figure(figsize=(1.8 * sum(widths), 3.8), layout="constrained")
    panels = figure.subplots(1, len(widths), width_ratios=widths)
    for axes, (name, group) in zip(panels, groups.items(), strict=False):
        axes.imshow(group.sum(0), cmap="magma", vmin=0)
        axes.set_title(f"{name}\n{group.sum() / max(total.sum(), 1):.0%} of the votes", size=9)
    if image is not None:
        panels[-1].imshow(annotate(image, model.detect(image)))
        panels[-1].set_title("found without motion", size=9)
    for axes in panels:
        axes.set_axis_off()
    return figure
