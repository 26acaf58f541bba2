"""`eyespot detect`."""

import logging
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from eyespot.cli.options import names, numbers, usual_format
from eyespot.errors import InputError


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"
    coco = "coco"
    yolo = "yolo"
    mot = "mot"


def _option(panel: str, metavar: str | None, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


def _search(metavar: str | None, help: str, *names: str) -> Any:
    return _option("Search", metavar, help, *names)


def _output(metavar: str | None, help: str, *names: str) -> Any:
    return _option("Output", metavar, help, *names)


def _running(metavar: str | None, help: str, *names: str) -> Any:
    return _option("Running", metavar, help, *names)


def command(
    model: Annotated[str, typer.Argument(help="A model file, or a built-in name such as face.")],
    sources: Annotated[
        list[str],
        typer.Argument(help="Pictures, videos, folders, globs, label files, or a camera (0)."),
    ],
    min_confidence: Annotated[
        float | None, _search("P", "From 0 to 1; the model has its own.")
    ] = None,
    miss_cost: Annotated[
        float | None, _search("C", "Set the threshold by what a miss costs...")
    ] = None,
    false_alarm_cost: Annotated[float | None, _search("C", "...against a false alarm.")] = None,
    min_size: Annotated[float | None, _search("PX", "The smallest object to look for.")] = None,
    max_size: Annotated[float | None, _search("PX", "The largest object to look for.")] = None,
    angles: Annotated[str | None, _search("A,B,...", "Degrees clockwise to search at.")] = None,
    region: Annotated[str | None, _search("L,T,R,B", "Search only these pixels.")] = None,
    classes: Annotated[str | None, _search("A,B,...", "Keep only these classes.")] = None,
    track: Annotated[bool, _search(None, "Link the objects of a video into tracks.")] = True,
    split: Annotated[str | None, _search("NAME", "Take this split of a data set.")] = None,
    format: Annotated[
        Format | None, _output(None, "By default a table on a terminal, and else jsonl.")
    ] = None,
    output: Annotated[
        Path | None, _output("FILE", "Write the rows here; a folder for yolo.", "--output", "-o")
    ] = None,
    annotate: Annotated[Path | None, _output("FOLDER", "Write copies with objects drawn.")] = None,
    crops: Annotated[Path | None, _output("FOLDER", "Write each object as a picture.")] = None,
    blur: Annotated[Path | None, _output("FOLDER", "Write copies with objects hidden.")] = None,
    boxes: Annotated[Path | None, _output("FILE", "Labels with more boxes to blur.")] = None,
    overwrite: Annotated[bool, _output(None, "Replace earlier files.", "--overwrite")] = False,
    threads: Annotated[int | None, _running("N", "By default, all cores.")] = None,
    scheduler: Annotated[str | None, _running("ADDRESS", "Run on a Dask cluster.")] = None,
    resume: Annotated[bool, _running(None, "Continue a run that was killed.", "--resume")] = False,
) -> None:
    """Find objects in pictures, folders, video or a camera."""
    from eyespot import api, cluster
    from eyespot._native.threads import set_threads
    from eyespot.apps.detect import blurring
    from eyespot.apps.detect.inputs import Inputs
    from eyespot.apps.detect.job import Job
    from eyespot.apps.detect.outputs import Outputs
    from eyespot.apps.detect.run import run
    from eyespot.cli.any_model import checked_name
    from eyespot.io.notes import counted

    if boxes and not blur:
        raise InputError("--boxes adds to what is blurred, so it needs --blur.")
    if threads is not None:
        set_threads(threads)
    detector = api.load(checked_name(model))
    given = {
        "min_confidence": _threshold(min_confidence, miss_cost, false_alarm_cost),
        "min_size": min_size,
        "max_size": max_size,
        "angles": numbers(angles, "--angles"),
        "region": numbers(region, "--region"),
    }
    options = blurring.blur_options(detector) if blur else {}
    options |= {name: value for name, value in given.items() if value is not None}
    output = None if str(output) == "-" else output
    usual = "coco" if output and output.suffix.lower() == ".json" else usual_format(output)
    outputs = Outputs(format.value if format else usual, output, annotate, blur, crops)
    inputs = Inputs(sources, split=split, outputs=outputs.from_root().picture_folders)
    job = Job(
        detector,
        outputs,
        options,
        classes=(classes,) if classes and classes in detector.class_names else names(classes),
        track=track,
        boxes=blurring.read_boxes(boxes, inputs) if boxes else {},
    )
    protected, start = [Path(model), *([boxes] if boxes else [])], time.perf_counter()
    with cluster.connect(scheduler):
        tally = run(job, inputs, resume=resume, overwrite=overwrite, protected=protected)
    log, seconds = logging.getLogger("eyespot"), time.perf_counter() - start
    if tally.frames:
        found, seen = counted(tally.objects, "object"), counted(tally.frames, "picture")
        log.info(f"Found {found} in {seen} ({seconds:.2f} s).")
        if blur:
            log.info(blurring.ADVICE)
    if tally.failures:
        raise InputError(f"{counted(tally.failures, 'input')} could not be read.")


def _threshold(given: float | None, miss: float | None, false_alarm: float | None) -> float | None:
    from eyespot.learn.risk import least_risk_threshold

    if miss is None and false_alarm is None:
        return given
    if given is not None:
        raise InputError("--min-confidence and the costs both set the threshold. Give only one.")
    miss, false_alarm = (1.0 if cost is None else cost for cost in (miss, false_alarm))
    return least_risk_threshold(miss=miss, false_alarm=false_alarm)
