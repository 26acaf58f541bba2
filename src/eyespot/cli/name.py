"""`eyespot name`."""

from pathlib import Path
from typing import Annotated

import typer

from eyespot.cli import options as shared
from eyespot.cli.options import fail_for, format_of, option, rows_path
from eyespot.errors import InputError


def command(
    source: Annotated[Path, typer.Argument(help="A video, or a folder of captioned photos.")],
    subtitles: Annotated[
        Path | None, option("FILE", "Its subtitles, as SRT or WebVTT.", "Video")
    ] = None,
    script: Annotated[
        Path | None, option("FILE", "A transcript or screenplay, as text.", "Video")
    ] = None,
    captions: Annotated[
        Path | None, option("FILE", "A CSV of file names and captions.", "Photos")
    ] = None,
    names: Annotated[
        Path | None, option("FILE", "The people to look for, one a line.", "Photos")
    ] = None,
    model: Annotated[str, option("MODEL", "The face detector.", "Search")] = "face",
    min_size: shared.MinSize = None,
    min_confidence: Annotated[
        float, option("P", "A less sure name is left unknown.", "Search")
    ] = 0.6,
    format: shared.Format = None,
    output: shared.Rows = None,
    annotate: Annotated[
        Path | None, option("PATH", "Write the video, or a folder of photos, with names.", "Output")
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Name the faces in a video or in captioned photos.

    Examples:
        eyespot name film.mp4 --subtitles film.srt --script script.txt
        eyespot name photos/ --captions captions.csv --annotate named/
    """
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
