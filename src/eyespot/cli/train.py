"""`eyespot train`."""

import inspect
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import eyespot
from eyespot import api, cluster
from eyespot.cli import options as shared
from eyespot.cli.options import names, option
from eyespot.cli.settings import TrainCommand, parse_settings
from eyespot.errors import InputError
from eyespot.files import check_output
from eyespot.methods import CLASSIFIER_METHODS, DETECTOR_METHODS
from eyespot.report.training import training_text
from eyespot.storage import MODEL_FILE

COMMAND_CLASS = TrainCommand
_OUTPUT = MODEL_FILE._replace(suffixes=(".safetensors",))
_METHODS = (
    "By default channels or network, whichever does better on held-back pictures. "
    f"Detectors: {', '.join(DETECTOR_METHODS)}. Classifiers: {', '.join(CLASSIFIER_METHODS)}."
)
_SET = "A setting of the method. It may be repeated. --method NAME --help lists a method's keys."


def _refuse(what: str, **options: Any) -> None:
    if given := [name for name, value in options.items() if value]:
        raise InputError(f"--{given[0].replace('_', '-')} does not apply to {what}.")


def command(
    data: Annotated[
        list[Path], typer.Argument(help="Label files, or folders that hold them; or one picture.")
    ],
    output: Annotated[
        Path, option("MODEL", "The .safetensors file to write.", "Output", "--output", "-o")
    ],
    overwrite: shared.Overwrite = False,
    classes: Annotated[str | None, option("A,B,...", "Learn only these classes.", "Data")] = None,
    single_class: Annotated[
        bool, option(None, "Treat all classes as one.", "Data", "--single-class")
    ] = False,
    negatives: Annotated[
        list[Path] | None, option("PATH", "A folder or list of pictures without objects.", "Data")
    ] = None,
    mine_from: Annotated[
        str,
        option(
            "all|empty",
            "Which pictures show background. Give empty if some objects have no label.",
            "Data",
        ),
    ] = "all",
    weak: Annotated[
        bool,
        option(
            None, "DATA has no boxes: find what it has and the negatives lack.", "Data", "--weak"
        ),
    ] = False,
    classifier: Annotated[
        bool,
        option(None, "Learn whole pictures, from a folder for each class.", "Data", "--classifier"),
    ] = False,
    masks: Annotated[
        Path | None, option("FOLDER", "Learn a colour class from these masks.", "Data")
    ] = None,
    method: Annotated[str | None, option("NAME", _METHODS, "Method")] = None,
    settings: Annotated[list[str] | None, option("KEY=VALUE", _SET, "Method", "--set")] = None,
    verify: Annotated[
        bool,
        option(None, "End channels with a small network. It needs PyTorch.", "Method", "--verify"),
    ] = False,
    seed: Annotated[int, option("N", "The same seed gives the same model.", "Method")] = 0,
    miss_cost: shared.MissCost = None,
    false_alarm_cost: shared.FalseAlarmCost = None,
    threads: shared.Threads = None,
    scheduler: shared.Scheduler = None,
    resume: shared.Resume = False,
) -> None:
    """Train a detector, a classifier of whole pictures or a segmenter of colours.

    Examples:
        eyespot train cones/ -o cones.safetensors
        eyespot train logo.png -o logo.safetensors
        eyespot train sorted-photos/ --classifier -o scenes.safetensors
        eyespot train cones/ --method network --set effort=2 -o cones.safetensors
    """
    from eyespot.training.checkpoint import journal_in

    eyespot.set_threads(threads)
    options, started = {**parse_settings(settings or []), "seed": seed}, time.perf_counter()
    named_files = [value for value in options.values() if isinstance(value, str)]
    check_output(output, _OUTPUT, overwrite=overwrite, inputs=[*data, *named_files])
    costs: dict[str, Any] = {"miss_cost": miss_cost, "false_alarm_cost": false_alarm_cost}
    of_detectors: dict[str, Any] = {
        "classes": names(classes),
        "single_class": single_class,
        "negatives": negatives or None,
        "verify": verify,
        "weak": weak,
    }
    of_mining = {"scheduler": scheduler, "resume": resume}
    model: Any
    if masks:
        _refuse("a segmenter", method=method, second_folder=data[1:], **of_mining, **of_detectors)
        known = inspect.signature(eyespot.train_segmenter).parameters
        _refuse("a segmenter", **{f"set {key}": True for key in options if key not in known})
        model = eyespot.train_segmenter(data[0], masks, **{**options, **costs})
    elif classifier or (method in CLASSIFIER_METHODS and method not in DETECTOR_METHODS):
        _refuse("a classifier", second_folder=data[1:], **of_mining, **of_detectors, **costs)
        model = api.train_classifier(data[0], method=method or "bag-of-words", **options)
    else:
        progress = output.with_name(f"{output.name}.progress")
        with cluster.connect(scheduler), journal_in(progress, resume=resume):
            model = api.train(
                data if len(data) > 1 else data[0],
                method=method,
                mine_from=mine_from,
                **of_detectors,
                **costs,
                **options,
            )
    model.save(output, overwrite=overwrite)
    if record := getattr(model, "training", None):
        print(training_text(record))
    print(f"Saved {output} after {time.perf_counter() - started:.1f} s.", file=sys.stderr)
