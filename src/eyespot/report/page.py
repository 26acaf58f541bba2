"""The report: one HTML page that holds its own pictures, and runs no script."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import jinja2

from eyespot import __version__
from eyespot.evaluation.scores import Scores
from eyespot.files import FileKind, PathLike, write_file
from eyespot.io.sample import Sample
from eyespot.output.formats import printable
from eyespot.report import charts, figures, sections, tables
from eyespot.report.cards import Card, data_address, make_cards
from eyespot.report.results import ClassifierResults, DetectorResults

REPORT_FILE = FileKind(
    "a report", (".html", ".htm"), rb'<link rel="icon" href="data:,">\s+<title>How well '
)
_DETECTOR_ADVICE = (
    "The weakest class comes first, and in it the most confident false alarms and the misses that "
    "are furthest from being found. Where a crop shows that the model is right, mend the label. "
    "Otherwise, label more pictures like it."
)
_CLASSIFIER_ADVICE = (
    "The weakest class comes first, and in it the most confident answers. Where the model is "
    "right, the picture is in the wrong folder."
)


def write_detector_page(
    evaluation: DetectorResults, path: PathLike, names: Sequence[str], overwrite: bool
) -> None:
    comparison = evaluation.comparison
    mistakes, differences = (
        sections.of_detector(evaluation),
        sections.of_comparison(evaluation, names),
    )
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
        advice=_DETECTOR_ADVICE,
        mistakes=mistakes,
        differences=differences,
        cards=_cards([*mistakes, *differences], evaluation.dataset, evaluation),
    )


def _cards(
    parts: Sequence[sections.Section], samples: Sequence[Sample], scores: Scores | None = None
) -> Iterator[Card]:
    """Those of all galleries in turn, made together so that no picture is decoded twice."""
    subjects = [each for part in parts for gallery in part.galleries for each in gallery.subjects]
    return iter(make_cards(subjects, samples, scores))


def write_classifier_page(
    evaluation: ClassifierResults, path: PathLike, names: Sequence[str], overwrite: bool
) -> None:
    mistakes = sections.of_classifier(evaluation)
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
        advice=_CLASSIFIER_ADVICE,
        mistakes=mistakes,
        differences=[],
        cards=_cards(mistakes, evaluation.dataset),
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
    environment.globals["next"] = next
    page = environment.get_template("report.html").render(
        version=__version__, figure=_figure_of(values["model"]), **values
    )
    write_file(path, page.encode(errors="replace"), REPORT_FILE, overwrite=overwrite)
