"""`eyespot name`."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from eyespot.cli.options import RowFormat, checked_copy, report_unread, usual_format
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
    format: Annotated[RowFormat | None, typer.Option(help="As in detect.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write rows here.")] = None,
    annotate: Annotated[
        Path | None, typer.Option(help="Write the video, or a folder of photos, with the names.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace earlier files.")] = False,
) -> None:
    """Name the faces in a video or in captioned photos."""
    from eyespot import api

    if not source.exists():
        raise InputError(f"There is no file or folder {source}.")
    if (subtitles or script) if source.is_dir() else (captions or names or not subtitles):
        raise InputError(
            "A video needs --subtitles and may have a --script; a folder of photos may have "
            "--captions and --names."
        )
    if format == "mot":
        raise InputError("The MOT format has no place for names.")
    others = [path for path in (subtitles, script, captions, names, Path(model)) if path]
    copy = checked_copy(str(source), output, annotate, others, overwrite=overwrite)
    options = {"detector": api.load(model), "min_size": min_size, "min_confidence": min_confidence}
    rows = output, format or usual_format(output)
    if subtitles:
        _video(source, subtitles, script, options, rows, copy)
    else:
        _photos(source, captions, names, options, rows, annotate)


def _video(
    video: Path,
    subtitles: Path,
    script: Path | None,
    options: dict[str, Any],
    destination: tuple[Path | None, str],
    copy: Path | None,
) -> None:
    from eyespot.apps.naming.video import name_video
    from eyespot.io.video import read_frames
    from eyespot.output.drawing import annotate
    from eyespot.output.formats import Origin, open_rows
    from eyespot.output.video import VideoWriter

    result = name_video(video, subtitles, script, **options)
    faces = result.by_frame()
    with open_rows(*destination) as rows:
        for index, (found, time) in enumerate(zip(faces, result.times, strict=True)):
            rows.write(found, Origin(str(video), index, time))
    if copy:
        with VideoWriter(copy, like=video, overwrite=True) as writer:
            for frame, found in zip(read_frames(video), faces, strict=True):
                labels = found.class_name.tolist()
                writer.write(annotate(frame.image, found, labels=labels), frame.time)
    named = sum(track.boxes.class_id[0] >= 0 for track in result.tracks)
    logging.getLogger("eyespot").info(f"Named {named} of {len(result.tracks)} tracks.")


def _photos(
    folder: Path,
    captions: Path | None,
    names: Path | None,
    options: dict[str, Any],
    destination: tuple[Path | None, str],
    copies: Path | None,
) -> None:
    from eyespot.apps.detect.inputs import Inputs
    from eyespot.apps.detect.names import with_stems
    from eyespot.apps.detect.outputs import Outputs
    from eyespot.apps.naming.captions import read_captions
    from eyespot.apps.naming.mentions import read_names
    from eyespot.apps.naming.photos import name_photos
    from eyespot.files import absolute
    from eyespot.output.drawing import annotate
    from eyespot.output.formats import Origin, open_rows
    from eyespot.output.pictures import write_image

    inputs = Inputs([str(folder)], outputs=[copies] if copies else [])
    items = {Path(item.path): item for item in with_stems(inputs)}
    texts = {p: text for p, text in read_captions(folder, captions).items() if absolute(p) in items}
    result = name_photos(texts, names=read_names(names) if names else (), **options)
    with open_rows(*destination) as rows:
        for path, found in result.faces.items():
            rows.write(found, Origin(str(path)))
    for path, found in result.faces.items() if copies else ():
        assert copies
        drawn = annotate(path, found, labels=found.class_name.tolist())
        write_image(Outputs().copy_path(copies, items[absolute(path)]), drawn, overwrite=True)
    ids = [each for found in result.faces.values() for each in found.class_id]
    logging.getLogger("eyespot").info(f"Named {sum(n >= 0 for n in ids)} of {len(ids)} faces.")
    report_unread(result.unread)
