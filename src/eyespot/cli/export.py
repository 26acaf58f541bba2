"""`eyespot export`: write a model for OpenCV."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from eyespot import api
from eyespot.cli.options import Overwrite
from eyespot.errors import InputError
from eyespot.files import refuse_inputs
from eyespot.methods.cascade.files import export_cascade
from eyespot.methods.cascade.model import CascadeDetector


def command(
    model: Annotated[str, typer.Argument(help="A model trained with haar, lbp or hog.")],
    output: Annotated[Path, typer.Argument(help="The XML file to write.")],
    class_name: Annotated[
        str | None, typer.Option("--class", help="Which class, if a cascade model has several.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a file that OpenCV's CascadeClassifier or HOGDescriptor loads."""
    refuse_inputs([output], [model])
    detector = api.load(model)
    if isinstance(detector, CascadeDetector):
        advice = export_cascade(detector, output, class_name, overwrite=overwrite)
    elif detector.method == "hog":
        from eyespot.opencv.hog_export import export_hog

        advice = export_hog(detector, output, overwrite=overwrite)
    else:
        raise InputError(
            f"OpenCV cannot run a {detector.method!r} model. Train with --method haar, lbp or hog."
        )
    print(f"Wrote {output}. {advice}", file=sys.stderr)
