"""`eyespot show`."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from eyespot.cli import options as shared
from eyespot.cli.any_model import load_any
from eyespot.cli.options import option
from eyespot.files import FileKind, check_output, write_file
from eyespot.report.figures import show

_MARK = "Figure by eyespot"
_MARKING: dict[str, dict[str, Any]] = {
    ".png": {"metadata": {"Software": _MARK}},
    ".jpg": {"pil_kwargs": {"comment": _MARK}},
    ".jpeg": {"pil_kwargs": {"comment": _MARK}},
    ".svg": {"metadata": {"Creator": _MARK}},
    ".pdf": {"metadata": {"Creator": _MARK}},
}
# A document that includes a figure may hold its mark too, but does not start as Matplotlib's do.
_STARTS = rb"\A(\x89PNG|\xff\xd8|<\?xml[^>]*>\s+<!DOCTYPE svg|%PDF-1.4\n%\xac\xdc)"
_FIGURE_FILE = FileKind("a figure", tuple(_MARKING), _STARTS + b".*" + _MARK.encode())


def command(
    model: Annotated[str, typer.Argument(help="A model file or a built-in name.")],
    image: Annotated[
        Path | None, typer.Argument(metavar="PICTURE", help="Also draw what the model sees in it.")
    ] = None,
    output: Annotated[
        Path | None,
        option(
            "FILE",
            "PNG, JPEG, SVG or PDF. By default MODEL-figure.png.",
            "Output",
            "--output",
            "-o",
        ),
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Draw what a model has learned, and how it works on a picture.

    Examples:
        eyespot show cones.safetensors photo.jpg -o figure.png
    """
    output = output or Path(f"{Path(model).stem}-figure.png")
    inputs = [Path(model), *([image] if image else [])]
    check_output(output, _FIGURE_FILE, overwrite=overwrite, inputs=inputs)
    suffix, content = output.suffix.lower(), io.BytesIO()
    figure = show(load_any(model), image)
    figure.savefig(content, format=suffix[1:], dpi=130, bbox_inches="tight", **_MARKING[suffix])
    write_file(output, content.getvalue(), _FIGURE_FILE, overwrite=overwrite)
    print(f"Wrote {output}.", file=sys.stderr)
