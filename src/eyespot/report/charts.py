"""The report's curves, as points in the unit square that the page draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eyespot.evaluation.curves import Curve
from eyespot.evaluation.scores import Scores

_SIDE = 300
_TENTHS = [(step / 5, f"{step / 5:g}") for step in range(6)]
_LOWEST_RATE, _DECADES = 0.001, 4


class Series(NamedTuple):
    """`points` are SVG's, in a square of `_SIDE`; `dot` marks the threshold."""

    name: str
    colour: int
    points: str
    dot: tuple[int, int] | None = None
    dashed: bool = False


class Chart(NamedTuple):
    title: str
    x_label: str
    y_label: str
    x_ticks: Sequence[tuple[float, str]]
    lines: list[Series]
    y_ticks: Sequence[tuple[float, str]] = _TENTHS


def _placed(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.rint(np.column_stack([x, 1 - y]).clip(0, 1) * _SIDE).astype(int)


def _points(placed: np.ndarray) -> str:
    """Points that fall on one place are drawn once, which bounds the page's size."""
    moved = np.diff(placed, axis=0, prepend=-1).any(1)
    return " ".join(f"{x},{y}" for x, y in placed[moved].tolist())


def _precision(curve: Curve, pictures: int) -> tuple[np.ndarray, np.ndarray]:
    """The envelope, whose area is the AP, as steps; and the curve's own points."""
    envelope = np.maximum.accumulate(curve.precision[::-1])[::-1]
    x = np.append(0, curve.recall).repeat(2)[1:]
    steps = _placed(x, np.append(envelope.repeat(2), 0))
    return steps, _placed(curve.recall, curve.precision)


def _recall(curve: Curve, pictures: int) -> tuple[np.ndarray, np.ndarray]:
    rates = np.maximum(curve.false / pictures, _LOWEST_RATE)
    x = np.log10(rates / _LOWEST_RATE) / _DECADES
    shown = x <= 1
    across = np.concatenate([[0], x[shown].repeat(2), [1]])
    return _placed(across, np.append(0, curve.recall[shown]).repeat(2)), _placed(x, curve.recall)


def of_detector(models: Sequence[Scores], names: Sequence[str]) -> list[Chart]:
    """A colour per class, with a second model dashed; for one class, a colour per model."""
    decades = [(i / _DECADES, f"{_LOWEST_RATE * 10**i:g}") for i in range(_DECADES + 1)]
    charts = [
        Chart("Precision by recall", "Recall", "Precision", _TENTHS, []),
        Chart("Recall by false alarms", "False alarms a picture", "Recall", decades, []),
    ]
    by_model = len(models) > 1 and len(models[0].present) == 1
    for chart, trace in zip(charts, (_precision, _recall), strict=True):
        for order, scores in enumerate(models):
            for index, each in enumerate(scores.present):
                steps, own = trace(each.curve, scores.pictures)
                kept = own[each.curve.confidence >= scores.threshold].tolist()
                name, colour = (names[order], order) if by_model else (each.name, index)
                dot = (kept[-1][0], kept[-1][1]) if kept else None
                chart.lines.append(Series(name, colour, _points(steps), dot, order > by_model))
    return [*charts, _by_threshold(models[0])]


def _by_threshold(scores: Scores) -> Chart:
    """All classes together, since one threshold serves them all."""
    thresholds = np.append(np.linspace(0, 1, _SIDE + 1), scores.threshold)
    true, false = np.zeros((2, len(thresholds)))
    for each in scores.classes.values():
        reached = np.searchsorted(-each.curve.confidence, -thresholds, side="right")
        true += np.append(0, each.curve.true)[reached]
        false += np.append(0, each.curve.false)[reached]
    figures = {
        "precision": np.where(true + false, true / np.maximum(true + false, 1), 1),
        "recall": true / max(scores.objects, 1),
        "F1": 2 * true / np.maximum(true + false + scores.objects, 1),
    }
    lines = []
    for colour, (name, values) in enumerate(figures.items()):
        placed = _placed(thresholds, values)
        lines.append(Series(name, colour, _points(placed[:-1]), (placed[-1, 0], placed[-1, 1])))
    return Chart("Choosing the threshold", "Confidence", "All classes", _TENTHS, lines)
