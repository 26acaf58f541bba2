"""`eyespot evaluate`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from eyespot.cli import options as shared
from eyespot.cli.any_model import load_any
from eyespot.cli.options import names, numbers, option, report_unread
from eyespot.files import check_output
from eyespot.report import tables
from eyespot.report.evaluate import Evaluation, evaluate


def command(
    model: Annotated[
        str, typer.Argument(help="A detector or classifier: a file or a built-in name.")
    ],
    data: Annotated[
        list[Path],
        typer.Argument(help="Labelled pictures; for a classifier, a folder of class folders."),
    ],
    against: Annotated[
        str | None, option("MODEL", "Compare with this model on the same pictures.", "Scoring")
    ] = None,
    split: Annotated[
        str | None, option("NAME", "train, val or test. By default test, or else val.", "Scoring")
    ] = None,
    classes: Annotated[
        str | None, option("A,B,...", "Score only these classes.", "Scoring")
    ] = None,
    single_class: Annotated[
        bool, option(None, "Count all classes as one.", "Scoring", "--single-class")
    ] = False,
    min_confidence: Annotated[
        float | None, option("P", "The threshold for precision and recall.", "Scoring")
    ] = None,
    min_size: shared.MinSize = None,
    max_size: shared.MaxSize = None,
    angles: shared.Angles = None,
    report: Annotated[
        Path | None, option("FILE", "Write an HTML page with curves and every mistake.", "Output")
    ] = None,
    as_json: Annotated[
        bool, option(None, "Print the figures and mistakes as JSON.", "Output", "--json")
    ] = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Score a model on labelled pictures.

    Examples:
        eyespot evaluate cones.safetensors cones/ --report report.html
        eyespot evaluate new.safetensors cones/ --against old.safetensors
    """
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
