"""An evaluation in words and tables, for a terminal or the page."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eyespot.evaluation.scores import ClassScore, Scores
from eyespot.io.dataset import Dataset
from eyespot.io.labels.splits import SPLIT_NAMES
from eyespot.io.notes import counted
from eyespot.output.formats import printable
from eyespot.report import verdicts
from eyespot.report.results import ClassifierResults, DetectorResults

NAMES = ("this model", "the other model")
RATES = (0.01, 0.1, 1.0)
_CONFUSIONS = 5


class Table(NamedTuple):
    """Rows of text. With `total`, the last row sums up the others."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    total: bool = False


class Summary(NamedTuple):
    """What was scored, the tables, what they say, and what to bear in mind."""

    subject: str
    tables: list[Table]
    verdict: str | None
    notes: Sequence[str]


def cells(*values: Any) -> list[str]:
    """Figures, counts and names as a row shows them."""

    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.3f}"
        return (
            "-" if value is None else printable(value) if isinstance(value, str) else f"{value:,}"
        )

    return [cell(value) for value in values]


def _subject(dataset: Dataset, rest: str) -> str:
    split = f" of the {SPLIT_NAMES[dataset.split]} split" if dataset.split else ""
    return f"{counted(len(dataset), 'picture')}{split}, {rest}"


def _notes(evaluation: DetectorResults | ClassifierResults) -> list[str]:
    lost = len(evaluation.dataset.unread)
    unread = [f"Left out {counted(lost, 'labelled picture')} that could not be used."] * bool(lost)
    return [printable(note) for note in (*evaluation.notes, *unread)]


def _row(name: str, score: ClassScore | Scores) -> list[str]:
    averages = (score.ap50, score.ap, score.miss_rate) if score.objects else (None,) * 3
    recall = score.recall if score.objects else None
    precision = score.precision if score.found + score.false_alarms else None
    return cells(name, score.objects, *averages, precision, recall, score.false_alarms)


_HEADER = ("Objects", "AP50", "COCO AP", "Miss rate", "Precision", "Recall", "False")


def of_detector(evaluation: DetectorResults, names: Sequence[str] = NAMES) -> Summary:
    """Classes with neither objects nor false alarms get no row."""
    shown = [each for each in evaluation.classes.values() if each.objects or each.false_alarms]
    rows = [_row(each.name, each) for each in shown]
    total = len(rows) != 1
    limits = [rate * evaluation.pictures for rate in RATES]
    recalls = [cells(s.name, *map(s.curve.recall_at, limits)) for s in evaluation.present]
    overall = [cells("all", *map(evaluation.recall_at, limits))] * (len(recalls) > 1)
    tables = [
        Table(
            f"By class; the last three at confidence {evaluation.threshold:.3g}",
            ("Class", *_HEADER),
            rows + [_row("all", evaluation)] * total,
            total,
        ),
        Table(
            "Recall by false alarms a picture",
            ("Class", *(f"{rate:g}" for rate in RATES)),
            recalls + overall,
            bool(overall),
        ),
    ]
    if evaluation.turned_ap50 is not None:
        tables.append(_turned_table(evaluation))
    verdict = None
    if comparison := evaluation.comparison:
        tables += _side_by_side(evaluation, comparison.rival, names)
        verdict = verdicts.of_detectors(comparison, cells(*names))
    subject = _subject(evaluation.dataset, counted(evaluation.objects, "object"))
    return Summary(subject, [each for each in tables if each.rows], verdict, _notes(evaluation))


def _turned_table(scores: Scores) -> Table:
    def row(name: str, score: ClassScore | Scores) -> list[str]:
        error = None if score.axis_error is None else f"{score.axis_error:.1f}"
        return cells(name, score.turned_ap50, error)

    rows = [row(each.name, each) for each in scores.present]
    total = len(rows) > 1
    header = ("Class", "Turned AP50", "Axis error, degrees")
    return Table("Turned boxes", header, rows + [row("all", scores)] * total, total)


def _side_by_side(ours: Scores, rival: Scores, names: Sequence[str]) -> list[Table]:
    both = [_row(name, scores) for name, scores in zip(names, (ours, rival), strict=True)]
    by_class = [
        cells(a.name, a.ap50, b.ap50, f"{(a.ap50 or 0) - (b.ap50 or 0):+.3f}")
        for a, b in zip(ours.present, rival.present, strict=True)
    ]
    return [
        Table("The two models, each at its own threshold", ("Model", *_HEADER), both),
        Table(
            "AP50 by class",
            ("Class", *cells(*names), "First minus second"),
            by_class * (len(by_class) > 1),
        ),
    ]


def class_rows(evaluation: ClassifierResults) -> list[tuple[str, int, Any, Any]]:
    """Name, pictures, recall and precision, for each class that has pictures or answers."""
    matrix = evaluation.confusion
    counts = matrix.diagonal().tolist(), matrix.sum(1).tolist(), matrix.sum(0).tolist()
    return [
        (name, pictures, right / pictures if pictures else None, right / given if given else None)
        for name, right, pictures, given in zip(evaluation.class_names, *counts, strict=True)
        if pictures or given
    ]


def of_classifier(evaluation: ClassifierResults, names: Sequence[str] = NAMES) -> Summary:
    classes, rival = evaluation.class_names, evaluation.rival
    wrong = evaluation.confusion * ~np.eye(len(classes), dtype=bool)
    pairs = sorted(np.argwhere(wrong).tolist(), key=lambda pair: -wrong[tuple(pair)])
    models = zip(names, (evaluation, rival), strict=False)
    tables = [
        Table(
            "By class",
            ("Class", "Pictures", "Recall", "Precision"),
            [cells(*row) for row in class_rows(evaluation)],
        ),
        Table(
            "The commonest confusions",
            ("Class", "Taken for", "Pictures"),
            [cells(classes[a], classes[b], wrong[a, b]) for a, b in pairs[:_CONFUSIONS]],
        ),
        Table(
            "In all",
            ("Model", "Accuracy", "Mean recall"),
            [cells(name, each.accuracy, each.mean_recall) for name, each in models if each],
        ),
    ]
    verdict = verdicts.of_classifiers(evaluation, rival, cells(*names)) if rival else None
    subject = _subject(evaluation.dataset, counted(len(evaluation.dataset.class_names), "class"))
    return Summary(subject, [each for each in tables if each.rows], verdict, _notes(evaluation))


def as_text(summary: Summary) -> str:
    """Plain aligned text. No cell is cut, whatever the width of the terminal."""
    from rich.cells import cell_len

    blocks = [f"{summary.subject}."]
    for table in summary.tables:
        rows = [table.header, *table.rows]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        lines = [f"{table.title}:"]
        for row in rows:
            gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
            padded = [gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True)]
            lines.append("  ".join(["", row[0] + gaps[0], *padded]))
        blocks.append("\n".join(lines))
    return "\n\n".join([*blocks, *filter(None, [summary.verdict]), *summary.notes])
