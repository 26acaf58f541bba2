"""`eyespot track`."""

from pathlib import Path
from typing import Annotated

import typer

from eyespot.cli.options import Overwrite, RowFormat, fail_for, format_of, numbers, rows_path
from eyespot.errors import InputError


def command(
    source: Annotated[str, typer.Argument(help="A video, or a camera (0).")],
    box: Annotated[
        str | None, typer.Option(metavar="L,T,R,B", help="The object in the first frame.")
    ] = None,
    model: Annotated[
        str, typer.Option(help="Without --box, follow the first object that this model finds.")
    ] = "face",
    controls: Annotated[
        bool, typer.Option("--controls", help="Print x, y, nearness and roll, and no boxes.")
    ] = False,
    format: Annotated[
        RowFormat | None, typer.Option(metavar="table|jsonl|csv|mot", help="As in detect.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write rows here.")] = None,
    annotate: Annotated[Path | None, typer.Option(help="Write a video with the box drawn.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Follow an object through video by its colours. Ctrl-C ends it and keeps the output."""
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
