"""The page's mistakes: for each class, crops of the worst and a list of them all."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from eyespot.evaluation.mistakes import FALSE_ALARM, MISS, Mistake
from eyespot.io.notes import counted
from eyespot.report.cards import Subject, short_names
from eyespot.report.results import ClassifierResults, DetectorResults
from eyespot.report.tables import Table, cells

_CARDS_IN_ALL, _FEWEST_CARDS, _MOST_CARDS = 240, 6, 24


class Gallery(NamedTuple):
    """What to crop of the worst of `total` cases."""

    title: str
    total: int
    subjects: list[Subject]


class Section(NamedTuple):
    """A heading with a line of figures, galleries, and a table of every case."""

    title: str
    summary: str
    galleries: list[Gallery]
    table: Table


def _cards_each(galleries: int) -> int:
    """A multiple of the fewest, which fill a row of a wide page."""
    rows = _CARDS_IN_ALL // max(galleries, 1) // _FEWEST_CARDS
    return min(max(rows, 1) * _FEWEST_CARDS, _MOST_CARDS)


def _box_text(xyxy: Sequence[float]) -> str:
    return ", ".join(str(round(edge)) for edge in xyxy)


def _subject(mistake: Mistake) -> Subject:
    sure = f" {mistake.confidence:.2f}" if mistake.kind == FALSE_ALARM else ""
    return Subject(
        mistake.picture, mistake.class_name + sure, mistake.cause, np.array(mistake.xyxy)
    )


def of_detector(evaluation: DetectorResults) -> list[Section]:
    """One for each class with mistakes, the worst first."""
    files = short_names(evaluation.dataset)
    most = _cards_each(len({(each.class_name, each.kind) for each in evaluation.mistakes}))
    header = ("File", "Mistake", "Class", "Box", "Confidence", "Cause")
    sections = []
    for name, group in groupby(evaluation.mistakes, lambda mistake: mistake.class_name):
        mistakes, score = list(group), evaluation.classes[name]
        galleries = [
            Gallery(title, len(own), [_subject(mistake) for mistake in own[:most]])
            for title, kind in (("False alarms", FALSE_ALARM), ("Misses", MISS))
            if (own := [mistake for mistake in mistakes if mistake.kind == kind])
        ]
        rows = [
            cells(files[m.picture], m.kind, name, _box_text(m.xyxy), m.confidence or None, m.cause)
            for m in mistakes
        ]
        summary = "no labelled object"
        if score.objects:
            summary = f"AP50 {score.ap50:.3f}; {score.found:,} of {score.objects:,} found"
        table = Table(f"List {counted(len(rows), 'mistake')}", header, rows)
        sections.append(Section(name, summary, galleries, table))
    return sections


def of_comparison(evaluation: DetectorResults, names: Sequence[str]) -> list[Section]:
    """The objects that only one of two detectors finds."""
    if (comparison := evaluation.comparison) is None:
        return []
    files, sections = short_names(evaluation.dataset), []
    for name, cases in zip(names, (comparison.gained, comparison.lost), strict=True):
        subjects, rows = [], []
        for picture, row in cases:
            labels = evaluation.labels[picture]
            class_name, box = str(labels.class_name[row]), labels.xyxy[row]
            subjects.append(Subject(picture, class_name, "", box))
            rows.append(cells(files[picture], class_name, _box_text(box.tolist())))
        if cases:
            gallery = Gallery("Objects", len(cases), subjects[:_MOST_CARDS])
            table = Table(f"List {counted(len(rows), 'object')}", ("File", "Class", "Box"), rows)
            summary = f"the detections drawn are those of {names[0]}"
            sections.append(Section(f"Found by {name} alone", summary, [gallery], table))
    return sections


def of_classifier(evaluation: ClassifierResults) -> list[Section]:
    """One for each class with mistakes, the worst first."""
    files, names, wrong = short_names(evaluation.dataset), evaluation.class_names, evaluation.wrong
    most, sections = _cards_each(len(set(evaluation.truth[wrong].tolist()))), []
    for truth, group in groupby(wrong, lambda index: evaluation.truth[index]):
        subjects, rows = [], []
        for index in group:
            answer, sure = names[evaluation.answers[index]], float(evaluation.confidence[index])
            subjects.append(Subject(index, names[truth], f"taken for {answer}, {sure:.2f}"))
            rows.append(cells(files[index], names[truth], answer, sure))
        counts = evaluation.confusion[truth]
        header = ("File", "Class", "Taken for", "Confidence")
        sections.append(
            Section(
                names[truth],
                f"{counts[truth]:,} of {counts.sum():,} right",
                [Gallery("Wrong answers", len(rows), subjects[:most])],
                Table(f"List {counted(len(rows), 'mistake')}", header, rows),
            )
        )
    return sections
