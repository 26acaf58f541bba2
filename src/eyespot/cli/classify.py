"""`eyespot classify`."""

import csv
import io
import json
import logging
import sys
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from eyespot.errors import InputError, ModelError

if TYPE_CHECKING:
    from eyespot.apps.detect.inputs import Item
    from eyespot.classifier import Classification, Classifier


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


_TABLE = "{:<14} {:>10}  {}\n"
_HEADS = {
    Format.table: _TABLE.format("class", "confidence", "source"),
    Format.jsonl: "",
    Format.csv: "source,class_id,class_name,confidence\r\n",
}


def command(
    model: Annotated[Path, typer.Argument(help="A classifier's file.")],
    sources: Annotated[list[str], typer.Argument(help="Pictures, folders or globs.")],
    faces: Annotated[
        bool, typer.Option("--faces", help="Give every face a row, with its box.")
    ] = False,
    loss: Annotated[
        list[str] | None,
        typer.Option(metavar="TRUE,ANSWER,LOSS", help="What that mistake costs; others cost 1."),
    ] = None,
    format: Annotated[
        Format | None, typer.Option(help="By default a table on a terminal, and else jsonl.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the rows here.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
) -> None:
    """Name whole pictures, or the faces in them."""
    from eyespot import api
    from eyespot._native.threads import parallel_stream
    from eyespot.apps.detect.inputs import Inputs
    from eyespot.files import refuse_inputs, replacing
    from eyespot.output.formats import FORMATS

    classifier = api.load_classifier(model)
    if faces and not hasattr(classifier, "name_faces"):
        raise ModelError(f"--faces needs a classifier of faces, not one by {classifier.method!r}.")
    if loss:
        classifier = classifier.with_losses(dict(map(_loss, loss)))
    inputs, chosen = Inputs(sources), format or _usual_format(output)
    if output is not None:
        refuse_inputs([output], [model, *(item.path for item in inputs)])
        if output.exists() and not overwrite:
            raise InputError(f"{output} exists. Add --overwrite to replace it.")
    log, failures = logging.getLogger("eyespot"), len(inputs.problems)
    for problem in inputs.problems:
        log.error(problem)
    with ExitStack() as stack:
        stream = sys.stdout.buffer
        if output is not None:
            stream = stack.enter_context(stack.enter_context(replacing(output)).open("wb"))
        stream.write((FORMATS[chosen].head if faces else _HEADS[chosen]).encode())
        for rows in parallel_stream(lambda item: _rows(classifier, item, chosen, faces), inputs):
            if isinstance(rows, InputError):
                log.error(rows)
                failures += 1
            else:
                stream.write(rows.encode(errors="backslashreplace"))
                stream.flush()
    if failures:
        raise InputError(f"{failures:,} of the inputs could not be read.")


def _usual_format(output: Path | None) -> Format:
    if output is not None:
        return Format.csv if output.suffix.lower() == ".csv" else Format.jsonl
    return Format.table if sys.stdout.isatty() else Format.jsonl


def _loss(text: str) -> tuple[tuple[str, str], float]:
    try:
        truth, answer, loss = next(csv.reader([text], skipinitialspace=True))
        return (truth, answer), float(loss)
    except (ValueError, csv.Error):
        raise InputError(f"--loss takes TRUE,ANSWER,LOSS, as in 4,9,5; not {text!r}.") from None


def _rows(classifier: "Classifier", item: "Item", format: Format, faces: bool) -> str | InputError:
    from eyespot.apps.detect.inputs import InputKind
    from eyespot.output.formats import FORMATS, Origin

    if item.kind is not InputKind.PICTURE:
        return InputError(f"{item.name} is video, and classify takes pictures.")
    image: Any = item.sample.source if item.sample else item.path
    try:
        if faces:
            found = classifier.name_faces(image)  # type: ignore[attr-defined]
            return FORMATS[format].rows(found, Origin(item.name))
        return _row(classifier.classify(image), item.name, format)
    except InputError as error:
        return error


def _row(answer: "Classification", source: str, format: Format) -> str:
    from eyespot.output.formats import csv_text, printable

    name, confidence = answer.class_name, answer.confidence
    if format is Format.table:
        return _TABLE.format(printable(name), f"{confidence:.3f}", printable(source))
    if format is Format.jsonl:
        record = {"source": source, "class_id": answer.class_id, "class_name": name}
        return json.dumps(record | {"confidence": confidence}) + "\n"
    text = io.StringIO()
    csv.writer(text).writerow([csv_text(source), answer.class_id, csv_text(name), confidence])
    return text.getvalue()
