"""`eyespot export`: write a model for OpenCV."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from eyespot import api
from eyespot.errors import InputError
from eyespot.methods.cascade.files import export_cascade
from eyespot.methods.cascade.model import CascadeDetector
from eyespot.output.guard import refuse_inputs


def command(
    model: Annotated[str, typer.Argument(help="A model trained with haar, lbp or hog.")],
    output: Annotated[Path, typer.Argument(help="The XML file to write.")],
    class_name: Annotated[
        str | None, typer.Option("--class", help="Which class, if a cascade model has several.")
    ] = None,
) -> None:
    """Write a file that OpenCV's CascadeClassifier or HOGDescriptor loads."""
    refuse_inputs(output, [model])
    detector = api.load(model)
    if output.is_file() and not _may_replace(output):
        raise InputError(f"{output} exists and is not an OpenCV file. Choose another name.")
    if isinstance(detector, CascadeDetector):
        if output.suffix.lower() != ".xml":
            raise InputError(f"A cascade is written as XML, so {output} should end in .xml.")
        advice = export_cascade(detector, output, class_name)
    elif detector.method == "hog":
        from eyespot.opencv.hog_export import export_hog

        advice = export_hog(detector, output)
    else:
        raise InputError(
            f"OpenCV cannot run a {detector.method!r} model. Train with --method haar, lbp or hog."
        )
    print(f"Wrote {output}. {advice}", file=sys.stderr)


def _may_replace(path: Path) -> bool:
    """Label files end in .xml too."""
    with path.open("rb") as file:
        start = file.read(16384)
    return not start or b"opencv_storage" in start or b"opencv-object-detector" in start
