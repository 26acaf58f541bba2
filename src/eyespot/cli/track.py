"""`eyespot track`."""

from pathlib import Path
from typing import Annotated

import typer

from eyespot.cli import options as shared
from eyespot.cli.options import (
    RowFormat,
    fail_for,
    format_of,
    numbers,
    option,
    rows_path,
)
from eyespot.errors import InputError


def command(
    source: Annotated[str, typer.Argument(help="A video, or a camera (0).")],
    box: Annotated[
        str | None, option("L,T,R,B", "The object's edges in the first frame.", "Object")
    ] = None,
    model: Annotated[
        str, option("MODEL", "Without --box, follow the first that this model finds.", "Object")
    ] = "face",
    controls: Annotated[
        bool,
        option(None, "Print x, y, nearness and roll in place of boxes.", "Output", "--controls"),
    ] = False,
    format: Annotated[
        RowFormat | None, option("NAME", "table, jsonl, csv or mot, as in detect.", "Output")
    ] = None,
    output: shared.Rows = None,
    annotate: Annotated[
        Path | None, option("FILE", "Write a video with the box drawn.", "Output")
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Follow an object through video by its colours. Ctrl-C ends it and keeps the output.

    Examples:
        eyespot track ball.mp4 --box 24,36,56,84 --annotate drawn.mp4
        eyespot track 0 --controls
    """
    from eyespot import api
    from eyespot.apps.track import TrackJob
    from eyespot.runner.inputs import Inputs
    from eyespot.runner.outputs import Outputs
    from eyespot.runner.run import run

    if controls and (format or output):
        raise InputError(
            "--controls prints to standard output, so it takes no --format or --output."
        )
    output, start = rows_path(output), numbers(box, "--box") or api.load(model)
    outputs = Outputs("jsonl" if controls else format_of(format, output), output, annotate)
    inputs = Inputs([source], video=True)
    if not (inputs.sole() or inputs.problems):
        raise InputError(f"This command follows one video, and {source} is not one.")
    job = TrackJob(start=start, controls=controls, outputs=outputs)
    fail_for(run(job, inputs, overwrite=overwrite, protected=[Path(model)]).failures)
