"""`eyespot track`."""

import json
import logging
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from eyespot.cli.options import RowFormat, checked_copy, numbers, usual_format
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
    format: Annotated[RowFormat | None, typer.Option(help="As in detect.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write rows here.")] = None,
    annotate: Annotated[Path | None, typer.Option(help="Write a video with the box drawn.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace earlier files.")] = False,
) -> None:
    """Follow an object through video by its colours. Ctrl-C ends it and keeps the output."""
    from eyespot import api
    from eyespot.io.sources import public_name
    from eyespot.io.video import read_frames
    from eyespot.output import drawing
    from eyespot.output.formats import Origin, open_rows
    from eyespot.output.video import VideoWriter
    from eyespot.tracking.following import follow

    if controls and (format or output):
        raise InputError(
            "--controls prints to standard output, so it takes no --format or --output."
        )
    start, name = numbers(box, "--box") or api.load(model).detect, public_name(source)
    copy = checked_copy(source, output, annotate, [Path(model)], overwrite=overwrite)
    frames = seen = 0
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        rows = (
            None
            if controls
            else stack.enter_context(open_rows(output, format or usual_format(output)))
        )
        writer = (
            stack.enter_context(VideoWriter(copy, like=source, overwrite=True)) if copy else None
        )
        for frame, found, pose in follow(read_frames(source), start):
            frames, seen = frames + 1, seen + len(found)
            if rows:
                rows.write(found, Origin(name, frame.index, frame.time))
            else:
                values = {k: round(v, 4) for k, v in pose._asdict().items()} if pose else {}
                row = {"frame": frame.index, "time": frame.time, "lost": not pose, **values}
                print(json.dumps(row), flush=True)
            if writer:
                writer.write(drawing.annotate(frame.image, found, labels=[""]), frame.time)
        if not seen:
            raise InputError(f"The model {model} found nothing in {name} to follow. Give a --box.")
    logging.getLogger("eyespot").info(f"The object was seen in {seen} of {frames} frames.")
