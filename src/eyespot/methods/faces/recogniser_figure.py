"""Where in the face each person's template lies; given a picture, its aligned face and scores."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from eyespot.methods.faces.alignment import Face
from eyespot.methods.faces.classifier import FaceClassifier
from eyespot.methods.faces.descent import MEAN
from eyespot.methods.faces.description import IDENTITY
from eyespot.methods.faces.recogniser import FaceRecogniser
from eyespot.output.plots import label, stacked

_COLUMNS = 6
_MOST_MAPS = 3 * _COLUMNS
_MOST_BARS = 8


def draw(model: FaceRecogniser, image: np.ndarray | None) -> Figure:
    pairs = zip(model.class_names, model.templates[:_MOST_MAPS], strict=False)
    maps = {name: IDENTITY.spread(row**2) for name, row in pairs}
    face = None if image is None else model.subject(image)
    figure, bars = draw_maps(model, maps, "the parts that count in each person's template", face)
    if face and bars:
        draw_bars(bars, model, model.templates @ model.space.embed(face), "score by each template")
        threshold = max(model.calibration.threshold, bars.get_xlim()[0])
        bars.axvline(threshold, color="black", linestyle=":", label="under this, a stranger")
        bars.legend(loc="lower right", fontsize=8)
    return figure


def draw_maps(
    model: FaceClassifier, maps: Mapping[str, np.ndarray], title: str, face: Face | None
) -> tuple[Figure, Axes | None]:
    """Maps of the aligned view. Below them are the face and its answer, and axes for the bars."""
    shown = list(maps.items())[:_MOST_MAPS]
    columns, rows = min(len(shown), _COLUMNS), -(-len(shown) // _COLUMNS)
    heights = [0.3 + 1.9 * rows] + ([2.4] if face else [])
    figure, parts = stacked(1.6 * max(columns, 4), heights)
    parts[0].suptitle(title, size=10)
    for place, (name, values) in enumerate(shown, 1):
        _draw_view(parts[0].add_subplot(rows, columns, place), name, values, MEAN, "magma")
    return figure, _draw_answer(parts[1], model, face) if face else None


def draw_bars(axes: Axes, model: FaceClassifier, values: np.ndarray, title: str) -> None:
    """The classes with the highest values."""
    order = np.argsort(values)[-_MOST_BARS:]
    axes.barh(range(len(order)), values[order])
    axes.set_yticks(range(len(order)), [model.class_names[n] for n in order], parse_math=False)
    axes.set_title(title, size=10)


def _draw_answer(place: SubFigure, model: FaceClassifier, face: Face) -> Axes:
    left, right = place.subplots(1, 2, width_ratios=(1, 2))
    answer = model.decide(model.judge(face))
    title = f"{answer.class_name} ({answer.confidence:.2f})"
    _draw_view(left, title, face.view.grey, face.points, "gray")
    return right


def _draw_view(
    axes: Axes, title: str, values: np.ndarray, points: np.ndarray, colours: str
) -> None:
    axes.imshow(values, cmap=colours)
    axes.scatter(points.real - 0.5, points.imag - 0.5, 6, "lime")
    axes.set(xlim=(26, 85), ylim=(87, 28))
    label(axes, title)
