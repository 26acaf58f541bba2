"""`eyespot evaluate`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from eyespot.cli.any_model import load_any
from eyespot.cli.options import Overwrite, names, numbers, report_unread
from eyespot.files import check_output
from eyespot.report import tables
from eyespot.report.evaluate import Evaluation, evaluate


def command(
    model: Annotated[
        str, typer.Argument(help="A detector or classifier: a file or a built-in name.")
    ],
    data: Annotated[list[Path], typer.Argument(help="Label files or folders; class folders.")],
    report: Annotated[
        Path | None, typer.Option(help="Write an HTML page with curves and the worst mistakes.")
    ] = None,
    against: Annotated[
        str | None, typer.Option(help="A second model to compare on the same pictures.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="train, val or test; by default test, or else val.")
    ] = None,
    classes: Annotated[str | None, typer.Option(help="Score only these, as a,b.")] = None,
    single_class: Annotated[
        bool, typer.Option("--single-class", help="Count all classes as one.")
    ] = False,
    min_confidence: Annotated[
        float | None, typer.Option(help="The threshold for precision and recall.")
    ] = None,
    min_size: Annotated[float | None, typer.Option(help="The smallest object, in pixels.")] = None,
    max_size: Annotated[float | None, typer.Option(help="The largest object, in pixels.")] = None,
    angles: Annotated[str | None, typer.Option(help="Degrees to search, as -30,0,30.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Score a model on labelled pictures."""
    models = [model] if against is None else [model, against]
    if report:
        from eyespot.report.page import REPORT_FILE

        check_output(report, REPORT_FILE, overwrite=overwrite, inputs=[*models, *data])
    options: dict[str, Any] = {
        "against": against and load_any(against),
        "classes": names(classes),
        "single_class": single_class or None,
        "min_confidence": min_confidence,
        "min_size": min_size,
        "max_size": max_size,
        "angles": numbers(angles, "--angles"),
    }
    given = {name: value for name, value in options.items() if value is not None}
    result = evaluate(load_any(model), data, split=split, **given)
    short = [Path(each).name for each in models]
    titles = short if len(set(short)) == len(short) else models
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
    elif isinstance(result, Evaluation):
        print(tables.as_text(tables.of_detector(result, titles)))
    else:
        print(tables.as_text(tables.of_classifier(result, titles)))
    if report:
        result.write_report(report, names=titles, overwrite=overwrite)
        print(f"Wrote {report}.", file=sys.stderr)
    report_unread(result.dataset.unread)
