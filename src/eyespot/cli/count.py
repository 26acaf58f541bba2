"""`eyespot count`."""

import logging
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from eyespot.cli.options import Overwrite, RowFormat, fail_for, format_of, names, numbers, rows_path


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


def command(
    model: Annotated[str, typer.Argument(help="A model file, or a built-in name such as person.")],
    sources: Annotated[
        list[str],
        typer.Argument(help="Pictures, videos, folders, globs, label files, or a camera (0)."),
    ],
    line: Annotated[
        list[str] | None,
        _option("[NAME=]X1,Y1,X2,Y2", "Count crossings in and out; it may be repeated."),
    ] = None,
    zone: Annotated[
        list[str] | None,
        _option("[NAME=]X,Y,X,Y,...", "Count within a polygon or a box; it may be repeated."),
    ] = None,
    every: Annotated[float | None, _option("SECONDS", "Give rows for each period.")] = None,
    confirm: Annotated[
        float | None, _option("SECONDS", "How long an object must be seen; 0.7 by default.")
    ] = None,
    also: Annotated[list[str] | None, _option("MODEL", "Run this model too.")] = None,
    min_confidence: Annotated[
        float | None, _option("P", "From 0 to 1; the model has its own.")
    ] = None,
    min_size: Annotated[float | None, _option("PX", "The smallest object to look for.")] = None,
    max_size: Annotated[float | None, _option("PX", "The largest object to look for.")] = None,
    angles: Annotated[str | None, _option("A,B,...", "Degrees clockwise to search at.")] = None,
    region: Annotated[str | None, _option("L,T,R,B", "Search only these pixels.")] = None,
    classes: Annotated[str | None, _option("A,B,...", "Count only these classes.")] = None,
    split: Annotated[str | None, _option("NAME", "Take this split of a data set.")] = None,
    bit_depth: Annotated[
        int | None, _option("BITS", "How many bits of 16 the camera uses.")
    ] = None,
    format: Annotated[
        RowFormat | None,
        _option("table|jsonl|csv", "By default a table on a terminal, and else jsonl."),
    ] = None,
    output: Annotated[
        Path | None, _option("FILE", "Write the rows here.", "--output", "-o")
    ] = None,
    annotate: Annotated[
        Path | None, _option("FOLDER", "Write copies with objects, places and totals drawn.")
    ] = None,
    overwrite: Overwrite = False,
    threads: Annotated[int | None, _option("N", "By default, all cores.")] = None,
) -> None:
    """Count objects in pictures or video, within zones and across lines."""
    from eyespot._native.threads import set_threads
    from eyespot.apps.count.job import CountJob
    from eyespot.apps.count.places import make_places
    from eyespot.apps.count.rows import summary
    from eyespot.cli.any_model import load_detector
    from eyespot.combined import combine
    from eyespot.io.notes import counted
    from eyespot.runner.inputs import Inputs
    from eyespot.runner.outputs import Outputs
    from eyespot.runner.run import run
    from eyespot.tracking.identities import CONFIRM_SECONDS

    if threads is not None:
        set_threads(threads)
    models, output = [model, *(also or ())], rows_path(output)
    detector = combine(*map(load_detector, models)) if also else load_detector(model)
    options = {
        "min_confidence": min_confidence,
        "min_size": min_size,
        "max_size": max_size,
        "angles": numbers(angles, "--angles"),
        "region": numbers(region, "--region"),
        "classes": (classes,) if classes in detector.class_names else names(classes),
    }
    job = CountJob(
        detector=detector,
        outputs=Outputs(format_of(format, output), output, annotate),
        options={name: value for name, value in options.items() if value is not None},
        places=make_places(_shapes(line, "line"), _shapes(zone, "zone")),
        every=every,
        confirm=CONFIRM_SECONDS if confirm is None else confirm,
        bit_depth=bit_depth,
    )
    inputs = Inputs(sources, split=split, outputs=job.outputs.from_root().picture_folders)
    start = time.perf_counter()
    tally = run(job, inputs, overwrite=overwrite, protected=list(map(Path, models)))
    log, read = logging.getLogger("eyespot"), {"picture": tally.pictures, "frame": tally.frames}
    if seen := " and ".join(counted(count, word) for word, count in read.items() if count):
        log.info(f"Counted in {seen} ({time.perf_counter() - start:.2f} s).")
        log.info("\n".join(summary(job.totals, job.places)))
    fail_for(tally.failures)


def _shapes(texts: list[str] | None, word: str) -> dict[str, Any]:
    from eyespot.apps.count.places import check_names

    pairs = []
    for number, text in enumerate(texts or (), 1):
        name, _, points = text.rpartition("=")
        pairs.append((name.strip() or f"{word} {number}", numbers(points, f"--{word}")))
    check_names([name for name, _ in pairs])
    return dict(pairs)
