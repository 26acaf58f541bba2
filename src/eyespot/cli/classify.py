"""`eyespot classify`."""

import csv
from pathlib import Path
from typing import Annotated

import typer

from eyespot.cli import options as shared
from eyespot.cli.options import fail_for, format_of, option, rows_path
from eyespot.errors import InputError, ModelError


def command(
    model: Annotated[Path, typer.Argument(help="A classifier, from train --classifier.")],
    sources: shared.Pictures,
    faces: Annotated[
        bool, option(None, "Give every face a row, with its box.", None, "--faces")
    ] = False,
    loss: Annotated[
        list[str] | None,
        option("TRUE,ANSWER,LOSS", "What that mistake costs; others cost 1. It may be repeated."),
    ] = None,
    format: shared.Format = None,
    output: shared.Rows = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Name whole pictures, or the faces in them.

    Examples:
        eyespot classify scenes.safetensors photos/ -o scenes.csv
        eyespot classify people.safetensors party.jpg --faces
    """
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
