"""An evaluation in words and tables, for a terminal or the page, and as plain values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eyespot.evaluation.comparison import MIN_PICTURES, Comparison
from eyespot.evaluation.scores import ClassScore, Scores
from eyespot.io.dataset import Dataset
from eyespot.io.labels.splits import SPLIT_NAMES
from eyespot.io.notes import counted
from eyespot.output.formats import printable
from eyespot.report.results import ClassifierResults, DetectorResults

NAMES = ("this model", "the other model")
_RATES = (0.01, 0.1, 1.0)
_FIGURES = (
    "ap50",
    "ap",
    "coco_ap50",
    "miss_rate",
    "precision",
    "recall",
    "turned_ap50",
    "axis_error",
)
_COUNTS = ("objects", "found", "false_alarms")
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
    limits = [rate * evaluation.pictures for rate in _RATES]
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
            ("Class", *(f"{rate:g}" for rate in _RATES)),
            recalls + overall,
            bool(overall),
        ),
    ]
    if evaluation.turned_ap50 is not None:
        tables.append(_turned_table(evaluation))
    verdict = None
    if comparison := evaluation.comparison:
        tables += _side_by_side(evaluation, comparison.rival, names)
        verdict = _verdict(comparison, names)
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
        Table("AP50 by class", ("Class", *cells(*names), "Gain"), by_class * (len(by_class) > 1)),
    ]


def _verdict(comparison: Comparison, names: Sequence[str]) -> str:
    ours, theirs = cells(*names)
    low, high = comparison.interval
    spread = f" (95% interval {low:+.3f} to {high:+.3f})"
    if comparison.rival.pictures < MIN_PICTURES:
        spread = ""
    lead = f"The better one is {ours if low > 0 else theirs}."
    return (
        f"{lead if comparison.is_clear else 'These pictures do not show which is better.'} "
        f"In AP50, {ours} gains {comparison.gain:+.3f}{spread}. It finds "
        f"{counted(len(comparison.gained), 'object')} that {theirs} misses, and misses "
        f"{len(comparison.lost):,} that it finds."
    )


def _class_rows(evaluation: ClassifierResults) -> list[tuple[str, int, Any, Any]]:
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
            [cells(*row) for row in _class_rows(evaluation)],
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
    verdict = _classifier_verdict(evaluation.right, rival.right, cells(*names)) if rival else None
    subject = _subject(evaluation.dataset, counted(len(evaluation.dataset.class_names), "class"))
    return Summary(subject, [each for each in tables if each.rows], verdict, _notes(evaluation))


def _classifier_verdict(ours: np.ndarray, theirs: np.ndarray, names: Sequence[str]) -> str:
    """McNemar's exact test, on the pictures that only one of the two gets right."""
    from scipy.special import bdtr

    gained, lost = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
    clear = gained != lost and 2 * bdtr(min(gained, lost), gained + lost, 0.5) < 0.05
    lead = f"The better one is {names[gained < lost]}."
    return (
        f"{lead if clear else 'These pictures do not show which is better.'} Only {names[0]} is "
        f"right on {counted(gained, 'picture')}, and only {names[1]} on {lost:,}."
    )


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


def _values(score: ClassScore | Scores, pictures: int) -> dict[str, Any]:
    recall_at = score.recall_at if isinstance(score, Scores) else score.curve.recall_at
    return {
        **{name: getattr(score, name) for name in (*_FIGURES, *_COUNTS)},
        "recall_by_false_alarms_a_picture": {f"{r:g}": recall_at(r * pictures) for r in _RATES},
    }


def _score_values(scores: Scores) -> dict[str, Any]:
    return {
        **_values(scores, scores.pictures),
        "f1": scores.f1,
        "threshold": scores.threshold,
        "classes": {name: _values(each, scores.pictures) for name, each in scores.classes.items()},
    }


def _context(evaluation: DetectorResults | ClassifierResults) -> dict[str, Any]:
    return {
        "pictures": evaluation.pictures,
        "split": evaluation.dataset.split,
        "trained_on": evaluation.trained_on,
        "notes": list(evaluation.notes),
        "unread": list(evaluation.dataset.unread),
    }


def detector_values(evaluation: DetectorResults) -> dict[str, Any]:
    values = {**_context(evaluation), **_score_values(evaluation)}
    if comparison := evaluation.comparison:
        values["against"] = {
            **_score_values(comparison.rival),
            "gain": comparison.gain,
            "interval": list(comparison.interval),
            "gained": len(comparison.gained),
            "lost": len(comparison.lost),
        }
    return values


def classifier_values(evaluation: ClassifierResults) -> dict[str, Any]:
    values = {
        **_context(evaluation),
        "accuracy": evaluation.accuracy,
        "mean_recall": evaluation.mean_recall,
        "classes": {
            name: {"pictures": pictures, "recall": recall, "precision": precision}
            for name, pictures, recall, precision in _class_rows(evaluation)
        },
    }
    return (
        {**values, "against": classifier_values(evaluation.rival)} if evaluation.rival else values
    )
