"""`eyespot detect`."""

import logging
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from eyespot.cli import options as shared
from eyespot.cli.options import fail_for, format_of, option, rows_path
from eyespot.errors import InputError


class _Look(StrEnum):
    BOX = "box"
    OVAL = "oval"


def command(
    model: Annotated[str, typer.Argument(help="A model file, or a built-in name: face or person.")],
    sources: shared.Sources,
    also: shared.Also = None,
    min_confidence: shared.MinConfidence = None,
    min_size: shared.MinSize = None,
    max_size: shared.MaxSize = None,
    angles: shared.Angles = None,
    region: shared.Region = None,
    classes: shared.Classes = None,
    track: Annotated[
        bool, option(None, "Do not link the objects of a video into tracks.", "Search")
    ] = True,
    format: shared.AnyFormat = None,
    output: Annotated[
        Path | None,
        option("FILE", "Write the rows here; for yolo, a folder.", "Output", "--output", "-o"),
    ] = None,
    annotate: Annotated[
        Path | None, option("FOLDER", "Write copies with the objects drawn.", "Output")
    ] = None,
    labels: Annotated[bool, option(None, "Draw outlines alone, without text.", "Output")] = True,
    crops: Annotated[
        Path | None, option("FOLDER", "Write each object as a picture.", "Output")
    ] = None,
    overwrite: shared.Overwrite = False,
    blur: Annotated[
        Path | None, option("FOLDER", "Write copies with the objects hidden.", "Hiding")
    ] = None,
    look: Annotated[
        _Look | None, option("SHAPE", "Hide them with a box, the default, or an oval.", "Hiding")
    ] = None,
    boxes: Annotated[
        Path | None, option("FILE", "Hide the boxes of this label file too.", "Hiding")
    ] = None,
    miss_cost: shared.MissCost = None,
    false_alarm_cost: shared.FalseAlarmCost = None,
    split: shared.Split = None,
    bit_depth: shared.BitDepth = None,
    threads: shared.Threads = None,
    scheduler: shared.Scheduler = None,
    resume: shared.Resume = False,
) -> None:
    """Find objects in pictures, folders, video or a camera.

    Examples:
        eyespot detect face photo.jpg
        eyespot detect cones.safetensors photos/ --annotate marked/ -o cones.csv
        eyespot detect face party.mp4 --blur anonymous.mp4 --look oval
    """
    from eyespot import cluster
    from eyespot._native.threads import set_threads
    from eyespot.apps.detect import blur_report, given_boxes
    from eyespot.apps.detect.job import DetectJob
    from eyespot.cli.any_model import load_detectors
    from eyespot.io.notes import counted
    from eyespot.runner.inputs import Inputs
    from eyespot.runner.outputs import Outputs
    from eyespot.runner.run import run

    if boxes and not blur:
        raise InputError("--boxes adds to what is blurred, so it needs --blur.")
    if look and not blur:
        raise InputError("--look sets the shape that hides an object, so it needs --blur.")
    if threads is not None:
        set_threads(threads)
    models = [model, *(also or ())]
    detector = load_detectors(models)
    options = shared.search_options(
        detector.class_names,
        min_confidence=_threshold(min_confidence, miss_cost, false_alarm_cost),
        min_size=min_size,
        max_size=max_size,
        angles=angles,
        region=region,
        classes=classes,
    )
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
    if seen := shared.pictures_and_frames(tally.pictures, tally.frames):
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
    return least_risk_threshold(miss=miss, false_alarm=false_alarm)
