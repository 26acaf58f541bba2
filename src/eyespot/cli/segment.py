"""`eyespot segment`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from eyespot.cli.options import report_unread
from eyespot.errors import InputError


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
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace earlier files.")] = False,
) -> None:
    """Mark the pixels of a colour class, such as skin, and print its share of each picture."""
    import numpy as np

    from eyespot._native.threads import parallel_stream
    from eyespot.apps.detect.inputs import InputKind, Inputs, Item
    from eyespot.apps.detect.names import with_stems
    from eyespot.files import refuse_inputs
    from eyespot.io.images import read_image
    from eyespot.io.sources import is_picture
    from eyespot.methods.segmenter.model import load_segmenter
    from eyespot.output.pictures import write_image

    segmenter = load_segmenter(model)
    if miss_cost is not None or false_alarm_cost is not None:
        miss, false_alarm = (1.0 if c is None else c for c in (miss_cost, false_alarm_cost))
        segmenter = segmenter.with_costs(miss=miss, false_alarm=false_alarm)
    single = output is not None and is_picture(output) and not output.is_dir()
    inputs = Inputs(sources, outputs=[output] if output and not single else [])
    if output and single and not (inputs.sole() and output.suffix.lower() == ".png"):
        raise InputError("--output must be a folder, or a PNG file if there is one picture.")

    def target(item: Item) -> Path:
        assert output
        return output if single else output / f"{item.stem}.png"

    existing = [p for p in map(target, with_stems(inputs)) if p.exists()] if output else []
    refuse_inputs(existing, (item.path for item in inputs))
    if existing and not overwrite:
        raise InputError(f"{existing[0]} is there already. Choose another place, or --overwrite.")

    def work(item: Item) -> dict[str, Any] | str:
        if item.kind is not InputKind.PICTURE or item.sample:
            return f"{item.name} is a video, and this command takes pictures."
        try:
            rgb = read_image(item.path)
        except InputError as error:
            return str(error)
        if probability:
            result = segmenter.probability(rgb, context=field)
        else:
            result = segmenter.segment(rgb, field=field)
        row = {"source": item.name, "share": round(float(result.mean()), 5)}
        if output:
            levels = np.rint(result * 255) if probability else result.view(np.uint8) * 255
            write_image(target(item), levels.astype(np.uint8), overwrite=True)
            row["output"] = str(target(item))
        return row

    problems = list(inputs.problems)
    for row in parallel_stream(work, with_stems(inputs)):
        if isinstance(row, str):
            problems.append(row)
        else:
            print(json.dumps(row))
    report_unread(problems)
