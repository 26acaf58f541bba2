"""`eyespot train`."""

import inspect
import json
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import eyespot
from eyespot import api, cluster
from eyespot.cli.options import Overwrite, names
from eyespot.errors import InputError
from eyespot.files import check_output
from eyespot.methods import CLASSIFIER_METHODS, DETECTOR_METHODS
from eyespot.report.training import training_text
from eyespot.storage import MODEL_FILE

_OUTPUT = MODEL_FILE._replace(suffixes=(".safetensors",))


def _settings(pairs: list[str]) -> dict[str, Any]:
    """`key=value` pairs; a value is read as JSON where it can be, and a list has commas."""

    def value_of(text: str) -> Any:
        try:
            return json.loads({"none": "null"}.get(text.lower(), text.lower()))
        except ValueError:
            return tuple(map(value_of, text.split(","))) if "," in text else text

    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--set takes key=value, not {wrong[0]!r}.")
    split = (pair.split("=", 1) for pair in pairs)
    settings = {key.strip().replace("-", "_"): value_of(text.strip()) for key, text in split}
    if own := settings.keys() & inspect.signature(api.train).parameters:
        raise InputError(f"{min(own)} has an option of its own; see eyespot train --help.")
    return settings


def _refuse(what: str, **options: Any) -> None:
    if given := [name for name, value in options.items() if value]:
        raise InputError(f"--{given[0].replace('_', '-')} does not apply to {what}.")


def command(
    data: Annotated[list[Path], typer.Argument(help="Label files or folders.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    method: Annotated[
        str | None,
        typer.Option(
            help=f"Detectors: {', '.join(DETECTOR_METHODS)}. "
            f"Classifiers: {', '.join(CLASSIFIER_METHODS)}.",
            show_default="channels or network, chosen on held-back pictures",
        ),
    ] = None,
    classes: Annotated[str | None, typer.Option(help="Learn only these, as a,b.")] = None,
    single_class: Annotated[
        bool, typer.Option("--single-class", help="Treat all classes as one.")
    ] = False,
    negatives: Annotated[
        list[Path] | None, typer.Option(help="A folder or list of pictures without objects.")
    ] = None,
    mine_from: Annotated[
        str, typer.Option(help="'empty' takes negatives only from pictures without objects.")
    ] = "all",
    verify: Annotated[
        bool, typer.Option("--verify", help="End with a small network; needs the neural extra.")
    ] = False,
    weak: Annotated[
        bool, typer.Option("--weak", help="Find the boxes, by what the --negatives lack.")
    ] = False,
    miss_cost: Annotated[float | None, typer.Option(help="The cost of a missed object.")] = None,
    false_alarm_cost: Annotated[float | None, typer.Option(help="That of a false alarm.")] = None,
    classifier: Annotated[
        bool, typer.Option("--classifier", help="Learn whole pictures, from a folder per class.")
    ] = False,
    masks: Annotated[
        Path | None, typer.Option(help="Learn a colour class from these masks.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", help="A setting of the method, as key=value.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = 0,
    threads: Annotated[int | None, typer.Option(help="By default, all cores.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="Mine on this Dask cluster.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue a killed run, without mining again.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Train a detector, classifier or segmenter from labelled pictures."""
    from eyespot.training.checkpoint import journal_in

    eyespot.set_threads(threads)
    options, started = {**_settings(settings or []), "seed": seed}, time.perf_counter()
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
