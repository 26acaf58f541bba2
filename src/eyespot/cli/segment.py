"""`eyespot segment`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from eyespot.cli import options as shared
from eyespot.cli.options import fail_for, option


def command(
    model: Annotated[str, typer.Argument(help="A segmenter, from train --masks; or skin.")],
    sources: shared.Pictures,
    output: Annotated[
        Path | None,
        option(
            "PATH", "A folder for the masks, or a PNG file for one.", "Output", "--output", "-o"
        ),
    ] = None,
    probability: Annotated[
        bool,
        option(
            None, "Write probabilities, 0 to 255, in place of masks.", "Output", "--probability"
        ),
    ] = False,
    field: Annotated[
        bool, option(None, "Judge each pixel by its colour alone.", "Threshold")
    ] = True,
    miss_cost: shared.MissCost = None,
    false_alarm_cost: shared.FalseAlarmCost = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Mark the pixels of a colour class, such as skin, and print its share of each picture.

    Examples:
        eyespot segment skin photo.jpg -o mask.png
    """
    from eyespot.apps.segment import SegmentJob
    from eyespot.learn.risk import least_risk_threshold
    from eyespot.methods.segmenter.model import load_segmenter
    from eyespot.runner.inputs import Inputs
    from eyespot.runner.outputs import Outputs
    from eyespot.runner.run import run

    segmenter = load_segmenter(model)
    if miss_cost is not None or false_alarm_cost is not None:
        threshold = least_risk_threshold(miss=miss_cost, false_alarm=false_alarm_cost)
        segmenter = replace(segmenter, threshold=threshold)
    outputs = Outputs(masks=output)
    inputs = Inputs(sources, outputs=outputs.picture_folders)
    job = SegmentJob(segmenter=segmenter, probability=probability, field=field, outputs=outputs)
    fail_for(run(job, inputs, overwrite=overwrite, protected=[Path(model)]).failures)
