"""`eyespot classify`."""

import csv
from pathlib import Path
from typing import Annotated

import typer

from eyespot.cli.options import Overwrite, RowFormat, fail_for, format_of, rows_path
from eyespot.errors import InputError, ModelError


def command(
    model: Annotated[Path, typer.Argument(help="A classifier's file.")],
    sources: Annotated[list[str], typer.Argument(help="Pictures, folders or globs.")],
    faces: Annotated[
        bool, typer.Option("--faces", help="Give every face a row, with its box.")
    ] = False,
    loss: Annotated[
        list[str] | None,
        typer.Option(metavar="TRUE,ANSWER,LOSS", help="What that mistake costs; others cost 1."),
    ] = None,
    format: Annotated[
        RowFormat | None, typer.Option(metavar="table|jsonl|csv", help="As in detect.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the rows here.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Name whole pictures, or the faces in them."""
    from eyespot import api
    from eyespot.apps.classify import ClassifyJob
    from eyespot.runner.inputs import Inputs
    from eyespot.runner.outputs import Outputs
    from eyespot.runner.run import run

    classifier = api.load_classifier(model)
    if faces and not hasattr(classifier, "name_faces"):
        raise ModelError(f"--faces needs a classifier of faces, not one by {classifier.method!r}.")
    if loss:
        classifier = classifier.with_losses(dict(map(_loss, loss)))
    output = rows_path(output)
    outputs = Outputs(format_of(format, output), output)
    job = ClassifyJob(classifier=classifier, faces=faces, outputs=outputs)
    fail_for(run(job, Inputs(sources), overwrite=overwrite, protected=[model]).failures)


def _loss(text: str) -> tuple[tuple[str, str], float]:
    try:
        truth, answer, loss = next(csv.reader([text], skipinitialspace=True))
        return (truth, answer), float(loss)
    except (ValueError, csv.Error):
        raise InputError(f"--loss takes TRUE,ANSWER,LOSS, as in 4,9,5; not {text!r}.") from None
