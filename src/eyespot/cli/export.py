"""`eyespot export`: write a model for ONNX Runtime or OpenCV."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from eyespot import api
from eyespot.cli import options as shared
from eyespot.cli.options import option
from eyespot.errors import InputError
from eyespot.files import refuse_inputs
from eyespot.methods.cascade.files import export_cascade
from eyespot.methods.cascade.model import CascadeDetector
from eyespot.methods.network.export import export_onnx
from eyespot.methods.network.model import NetworkDetector


def command(
    model: Annotated[str, typer.Argument(help="face, or a model of network, haar, lbp or hog.")],
    output: Annotated[Path, typer.Argument(help="The .onnx or .xml file to write.")],
    class_name: Annotated[
        str | None,
        option("NAME", "Which class, if a cascade model has several.", "Output", "--class"),
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write a network as ONNX, or a cascade or HOG model for OpenCV.

    Examples:
        eyespot export face face.onnx
        eyespot export signs.safetensors cascade.xml
    """
    refuse_inputs([output], [model])
    detector = api.load(model)
    if isinstance(detector, CascadeDetector):
        advice = export_cascade(detector, output, class_name, overwrite=overwrite)
    elif isinstance(detector, NetworkDetector):
        export_onnx(detector, output, overwrite=overwrite)
        advice = "Its input `image` is RGB bytes of shape (height, width, 3)."
    elif detector.method == "hog":
        from eyespot.opencv.hog_export import export_hog

        advice = export_hog(detector, output, overwrite=overwrite)
    else:
        raise InputError(
            f"A {detector.method!r} model cannot be exported. Train with --method network for "
            "ONNX, or with haar, lbp or hog for OpenCV."
        )
    print(f"Wrote {output}. {advice}", file=sys.stderr)
