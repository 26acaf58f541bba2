"""`eyespot show`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from eyespot.cli.any_model import load_any
from eyespot.errors import InputError
from eyespot.files import replacing
from eyespot.output.guard import refuse_inputs
from eyespot.report.figures import show

_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")


def command(
    model: Annotated[str, typer.Argument(help="A model file or a built-in name.")],
    image: Annotated[
        Path | None, typer.Argument(help="A picture, to draw what the model sees in it too.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="A PNG, JPEG, SVG or PDF file; MODEL-figure.png if none."
        ),
    ] = None,
) -> None:
    """Draw what a model has learned."""
    output = output or Path(f"{Path(model).stem}-figure.png")
    if output.suffix.lower() not in _SUFFIXES:
        raise InputError(f"Cannot write {output}: a figure ends in one of {', '.join(_SUFFIXES)}.")
    refuse_inputs(output, [model, *([image] if image else [])])
    figure = show(load_any(model), image)
    with replacing(output) as scratch:
        figure.savefig(scratch, dpi=130, bbox_inches="tight")
    print(f"Wrote {output}.", file=sys.stderr)
