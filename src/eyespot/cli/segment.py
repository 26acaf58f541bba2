"""`eyespot segment`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from eyespot.cli.options import Overwrite, fail_for


def command(
    model: Annotated[str, typer.Argument(help="A segmenter's file, or skin.")],
    sources: Annotated[list[str], typer.Argument(help="Pictures, folders or globs.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A folder for the masks, or a PNG file for one."),
    ] = None,
    probability: Annotated[
        bool, typer.Option("--probability", help="Write probabilities, 0 to 255, and no masks.")
    ] = False,
    field: Annotated[bool, typer.Option(help="Use the neighbourhood, not colour alone.")] = True,
    miss_cost: Annotated[float | None, typer.Option(help="Set the threshold by costs.")] = None,
    false_alarm_cost: Annotated[float | None, typer.Option(help="1 by default.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Mark the pixels of a colour class, such as skin, and print its share of each picture."""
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
