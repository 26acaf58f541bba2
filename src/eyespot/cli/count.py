"""`eyespot count`."""

import logging
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from eyespot.cli import options as shared
from eyespot.cli.options import fail_for, format_of, numbers, option, rows_path


def command(
    model: Annotated[str, typer.Argument(help="A model file, or a built-in name: face or person.")],
    sources: shared.Sources,
    line: Annotated[
        list[str] | None,
        option(
            "[NAME=]X1,Y1,X2,Y2", "Count crossings of this line. It may be repeated.", "Counting"
        ),
    ] = None,
    zone: Annotated[
        list[str] | None,
        option(
            "[NAME=]X,Y,X,Y,...", "Count in this polygon or box. It may be repeated.", "Counting"
        ),
    ] = None,
    every: Annotated[
        float | None, option("SECONDS", "Give rows for each period of a video.", "Counting")
    ] = None,
    confirm: Annotated[
        float | None,
        option("SECONDS", "How long an object must be seen to count; 0.7 by default.", "Counting"),
    ] = None,
    also: shared.Also = None,
    min_confidence: shared.MinConfidence = None,
    min_size: shared.MinSize = None,
    max_size: shared.MaxSize = None,
    angles: shared.Angles = None,
    region: shared.Region = None,
    classes: shared.Classes = None,
    format: shared.Format = None,
    output: shared.Rows = None,
    annotate: Annotated[
        Path | None, option("FOLDER", "Write copies with objects and totals drawn.", "Output")
    ] = None,
    overwrite: shared.Overwrite = False,
    split: shared.Split = None,
    bit_depth: shared.BitDepth = None,
    threads: shared.Threads = None,
) -> None:
    """Count objects in pictures or video, within zones and across lines.

    Examples:
        eyespot count cells.safetensors slides/ -o counts.csv
        eyespot count person street.mp4 --line door=384,0,384,576 --every 60
    """
    from eyespot._native.threads import set_threads
    from eyespot.apps.count.job import CountJob
    from eyespot.apps.count.places import make_places
    from eyespot.apps.count.rows import summary
    from eyespot.cli.any_model import load_detectors
    from eyespot.runner.inputs import Inputs
    from eyespot.runner.outputs import Outputs
    from eyespot.runner.run import run
    from eyespot.tracking.identities import CONFIRM_SECONDS

    if threads is not None:
        set_threads(threads)
    models, output = [model, *(also or ())], rows_path(output)
    detector = load_detectors(models)
    options = shared.search_options(
        detector.class_names,
        min_confidence=min_confidence,
        min_size=min_size,
        max_size=max_size,
        angles=angles,
        region=region,
        classes=classes,
    )
    job = CountJob(
        detector=detector,
        outputs=Outputs(format_of(format, output), output, annotate),
        options=options,
        places=make_places(_shapes(line, "line"), _shapes(zone, "zone")),
        every=every,
        confirm=CONFIRM_SECONDS if confirm is None else confirm,
        bit_depth=bit_depth,
    )
    inputs = Inputs(sources, split=split, outputs=job.outputs.from_root().picture_folders)
    start = time.perf_counter()
    tally = run(job, inputs, overwrite=overwrite, protected=list(map(Path, models)))
    log = logging.getLogger("eyespot")
    if seen := shared.pictures_and_frames(tally.pictures, tally.frames):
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
