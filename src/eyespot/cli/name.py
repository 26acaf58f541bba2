"""`eyespot name`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from eyespot.cli.options import Overwrite, RowFormat, fail_for, format_of, rows_path
from eyespot.errors import InputError


def _file(panel: str, help: str) -> Any:
    return typer.Option(metavar="FILE", help=help, rich_help_panel=panel)


def command(
    source: Annotated[Path, typer.Argument(help="A video, or a folder of captioned photos.")],
    subtitles: Annotated[Path | None, _file("Video", "SRT or WebVTT.")] = None,
    script: Annotated[Path | None, _file("Video", "A transcript or screenplay, as text.")] = None,
    captions: Annotated[Path | None, _file("Photos", "CSV of file names and captions.")] = None,
    names: Annotated[Path | None, _file("Photos", "The people to look for, one a line.")] = None,
    model: Annotated[str, typer.Option(help="The face detector.")] = "face",
    min_size: Annotated[float | None, typer.Option(help="The smallest face, in pixels.")] = None,
    min_confidence: Annotated[float, typer.Option(help="Less sure faces stay unknown.")] = 0.6,
    format: Annotated[
        RowFormat | None, typer.Option(metavar="table|jsonl|csv", help="As in detect.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write rows here.")] = None,
    annotate: Annotated[
        Path | None, typer.Option(help="Write the video, or a folder of photos, with the names.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Name the faces in a video or in captioned photos."""
    from eyespot import api
    from eyespot.apps.naming.captions import read_captions
    from eyespot.apps.naming.jobs import NamePhotosJob, NameVideoJob
    from eyespot.apps.naming.mentions import read_names
    from eyespot.files import absolute
    from eyespot.runner.inputs import Inputs
    from eyespot.runner.job import Job
    from eyespot.runner.outputs import Outputs
    from eyespot.runner.run import run

    if not source.exists():
        raise InputError(f"There is no file or folder {source}.")
    if (subtitles or script) if source.is_dir() else (captions or names or not subtitles):
        raise InputError(
            "A video needs --subtitles and may have a --script; a folder of photos may have "
            "--captions and --names."
        )
    output = rows_path(output)
    outputs = Outputs(format_of(format, output), output, annotate)
    inputs = Inputs([str(source)], outputs=outputs.picture_folders, video=bool(subtitles))
    options = {"detector": api.load(model), "min_size": min_size, "min_confidence": min_confidence}
    job: Job
    if subtitles:
        job = NameVideoJob(subtitles=subtitles, script=script, options=options, outputs=outputs)
    else:
        texts = {absolute(path): text for path, text in read_captions(source, captions).items()}
        known = {"names": read_names(names) if names else ()}
        job = NamePhotosJob(captions=texts, options={**options, **known}, outputs=outputs)
    protected = [path for path in (subtitles, script, captions, names, Path(model)) if path]
    fail_for(run(job, inputs, overwrite=overwrite, protected=protected).failures)
