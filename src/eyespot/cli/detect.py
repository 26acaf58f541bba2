"""`eyespot detect`."""

import logging
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from eyespot.cli.options import RowFormat, fail_for, format_of, names, numbers, rows_path
from eyespot.errors import InputError


class _Look(StrEnum):
    BOX = "box"
    OVAL = "oval"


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
    also: Annotated[
        list[str] | None, _search("MODEL", "Run this model too; it may be repeated.")
    ] = None,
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
    bit_depth: Annotated[
        int | None, _search("BITS", "How many bits of 16 the camera uses.")
    ] = None,
    format: Annotated[
        RowFormat | None, _output(None, "By default a table on a terminal, and else jsonl.")
    ] = None,
    output: Annotated[
        Path | None, _output("FILE", "Write the rows here; a folder for yolo.", "--output", "-o")
    ] = None,
    annotate: Annotated[Path | None, _output("FOLDER", "Write copies with objects drawn.")] = None,
    labels: Annotated[bool, _output(None, "Write each class and confidence on the copies.")] = True,
    crops: Annotated[Path | None, _output("FOLDER", "Write each object as a picture.")] = None,
    blur: Annotated[Path | None, _output("FOLDER", "Write copies with objects hidden.")] = None,
    boxes: Annotated[Path | None, _output("FILE", "Labels with more boxes to blur.")] = None,
    look: Annotated[_Look | None, _output(None, "The shape that hides; by default a box.")] = None,
    overwrite: Annotated[bool, _output(None, "Replace earlier files.", "--overwrite")] = False,
    threads: Annotated[int | None, _running("N", "By default, all cores.")] = None,
    scheduler: Annotated[str | None, _running("ADDRESS", "Run on a Dask cluster.")] = None,
    resume: Annotated[bool, _running(None, "Continue a run that was killed.", "--resume")] = False,
) -> None:
    """Find objects in pictures, folders, video or a camera."""
    from eyespot import cluster
    from eyespot._native.threads import set_threads
    from eyespot.apps.detect import blur_report, given_boxes
    from eyespot.apps.detect.job import DetectJob
    from eyespot.cli.any_model import load_detector
    from eyespot.combined import combine
    from eyespot.io.notes import counted
    from eyespot.runner.inputs import Inputs
    from eyespot.runner.outputs import Outputs
    from eyespot.runner.run import run

    if boxes and not blur:
        raise InputError("--boxes adds to what is blurred, so it needs --blur.")
    if look and not blur:
        raise InputError("--look is that of what is blurred, so it needs --blur.")
    if threads is not None:
        set_threads(threads)
    models = [model, *(also or ())]
    detector = combine(*map(load_detector, models)) if also else load_detector(model)
    given = {
        "min_confidence": _threshold(min_confidence, miss_cost, false_alarm_cost),
        "min_size": min_size,
        "max_size": max_size,
        "angles": numbers(angles, "--angles"),
        "region": numbers(region, "--region"),
        "classes": (classes,) if classes in detector.class_names else names(classes),
    }
    options = {name: value for name, value in given.items() if value is not None}
    output = rows_path(output)
    outputs = Outputs(format_of(format, output, for_json="coco"), output, annotate, blur, crops)
    inputs = Inputs(sources, split=split, outputs=outputs.from_root().picture_folders)
    job = DetectJob(
        detector=detector,
        outputs=outputs,
        options=options,
        bit_depth=bit_depth,
        track=track,
        labelled=labels,
        boxes=given_boxes.read_boxes(boxes, inputs) if boxes else {},
        look=(look or _Look.BOX).value,
    )
    protected, start = [*map(Path, models), *([boxes] if boxes else [])], time.perf_counter()
    with cluster.connect(scheduler):
        tally = run(job, inputs, resume=resume, overwrite=overwrite, protected=protected)
    log, seconds = logging.getLogger("eyespot"), time.perf_counter() - start
    read = {"picture": tally.pictures, "frame": tally.frames}
    if seen := " and ".join(counted(count, word) for word, count in read.items() if count):
        log.info(f"Found {counted(tally.objects, 'object')} in {seen} ({seconds:.2f} s).")
        if blur:
            faces = detector.class_names == ("face",) or detector.method == "named-faces"
            log.info("\n".join(blur_report.closing_lines(tally, "face" if faces else "object")))
    fail_for(tally.failures)


def _threshold(given: float | None, miss: float | None, false_alarm: float | None) -> float | None:
    from eyespot.learn.risk import least_risk_threshold

    if miss is None and false_alarm is None:
        return given
    if given is not None:
        raise InputError("--min-confidence and the costs both set the threshold. Give only one.")
    miss, false_alarm = (1.0 if cost is None else cost for cost in (miss, false_alarm))
    return least_risk_threshold(miss=miss, false_alarm=false_alarm)
