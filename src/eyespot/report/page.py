"""The report: one HTML page that holds its own pictures, and runs no script."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2
import numpy as np

from eyespot import __version__
from eyespot.evaluation import mistakes
from eyespot.files import FileKind, PathLike, write_file
from eyespot.output.formats import printable
from eyespot.report import charts, figures, tables
from eyespot.report.cards import Card, Subject, data_address, make_cards
from eyespot.report.results import ClassifierResults, DetectorResults

REPORT_FILE = FileKind(
    "a report", (".html", ".htm"), rb'<link rel="icon" href="data:,">\s+<title>How well '
)
_MOST_CARDS = 24


class Gallery(NamedTuple):
    """Crops of the worst of `total` cases."""

    title: str
    advice: str
    total: int
    cards: list[Card]


def write_detector_page(
    evaluation: DetectorResults, path: PathLike, names: Sequence[str], overwrite: bool
) -> None:
    comparison = evaluation.comparison
    at = f"at {evaluation.threshold:.3g}"
    tiles = [
        ("AP50", evaluation.ap50, "at IoU 0.5"),
        ("COCO AP", evaluation.ap, "over IoU 0.5 to 0.95"),
        ("Recall", evaluation.recall, f"{evaluation.found:,} of {evaluation.objects:,} found {at}"),
        ("Precision", evaluation.precision, f"{evaluation.false_alarms:,} false {at}"),
        ("Miss rate", evaluation.miss_rate, "lower is better"),
    ]
    if evaluation.turned_ap50 is not None:
        tiles.append(("Turned AP50", evaluation.turned_ap50, "by the overlap of turned boxes"))
    _write(
        path,
        overwrite,
        name=names[0],
        other=names[1] if comparison and len(evaluation.present) > 1 else None,
        model=evaluation.detector,
        summary=tables.of_detector(evaluation, names),
        tiles=tiles,
        charts=charts.of_detector([evaluation, *([comparison.rival] if comparison else [])], names),
        galleries=_detector_galleries(evaluation, names),
    )


def _detector_galleries(evaluation: DetectorResults, names: Sequence[str]) -> list[Gallery]:
    def gallery(title: str, advice: str, cases: Sequence[Any], subject: Any) -> Gallery:
        subjects = [subject(case) for case in cases[:_MOST_CARDS]]
        return Gallery(
            title, advice, len(cases), make_cards(subjects, evaluation.dataset, evaluation)
        )

    def alarm(case: mistakes.Mistake) -> Subject:
        row = evaluation.detections[case.picture][case.row]
        heading = f"{row.class_name[0]} {case.confidence:.2f}"
        return Subject(case.picture, heading, mistakes.why_false(evaluation, case), row.xyxy[0])

    def label(case: Sequence[Any], detail: str) -> Subject:
        row = evaluation.labels[case[0]][case[1]]
        return Subject(case[0], str(row.class_name[0]), detail, row.xyxy[0])

    galleries = [
        gallery(
            "False alarms",
            "The most confident first. Where one shows a real object, check its label.",
            mistakes.false_alarms(evaluation),
            alarm,
        ),
        gallery(
            "Misses",
            "The furthest from being found first. Where one shows no such object, its label is "
            "wrong. Otherwise, label more pictures like these.",
            mistakes.misses(evaluation),
            lambda case: label(case, mistakes.why_missed(evaluation, case)),
        ),
    ]
    if comparison := evaluation.comparison:
        for title, cases, name in (
            ("Gained", comparison.gained, names[0]),
            ("Lost", comparison.lost, names[1]),
        ):
            advice = f"Objects that only {name} finds. The boxes drawn are those of {names[0]}."
            galleries.append(gallery(title, advice, cases, lambda case: label(case, "")))
    return galleries


def write_classifier_page(
    evaluation: ClassifierResults, path: PathLike, names: Sequence[str], overwrite: bool
) -> None:
    classes, wrong = evaluation.class_names, np.flatnonzero(~evaluation.right)
    worst = wrong[np.argsort(-evaluation.confidence[wrong], kind="stable")][:_MOST_CARDS]
    subjects = [
        Subject(
            index,
            classes[evaluation.truth[index]],
            f"taken for {classes[evaluation.answers[index]]}, {evaluation.confidence[index]:.2f}",
        )
        for index in worst.tolist()
    ]
    advice = (
        "The most confident first. Where the model is right, the picture is in the wrong folder."
    )
    right = f"{evaluation.right.sum():,} of {evaluation.pictures:,} right"
    _write(
        path,
        overwrite,
        name=names[0],
        other=None,
        model=evaluation.classifier,
        summary=tables.of_classifier(evaluation, names),
        tiles=[
            ("Accuracy", evaluation.accuracy, right),
            ("Mean recall", evaluation.mean_recall, "each class counts alike"),
        ],
        charts=[],
        galleries=[
            Gallery("Mistakes", advice, len(wrong), make_cards(subjects, evaluation.dataset))
        ],
    )


def _figure_of(model: Any) -> str | None:
    if not figures.has_figure(model):
        return None
    figures.show(model).savefig(content := io.BytesIO(), format="png", dpi=110, bbox_inches="tight")
    return data_address(content.getvalue(), "png")


def _write(path: PathLike, overwrite: bool, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("eyespot.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    page = environment.get_template("report.html").render(
        version=__version__, figure=_figure_of(values["model"]), **values
    )
    write_file(path, page.encode(errors="replace"), REPORT_FILE, overwrite=overwrite)
