"""Options and checks that several commands share."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from eyespot.errors import InputError

Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace whatever is in the way, except an input.")
]


class RowFormat(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"
    mot = "mot"


def usual_format(output: Path | None) -> str:
    """By the file's suffix; without a file, a table on a terminal and else JSON lines."""
    if output is not None:
        return "csv" if output.suffix.lower() == ".csv" else "jsonl"
    return "table" if sys.stdout.isatty() else "jsonl"


def numbers(text: str | None, option: str) -> tuple[float, ...] | None:
    try:
        return None if text is None else tuple(map(float, text.replace(",", " ").split()))
    except ValueError:
        raise InputError(f"{option} takes numbers with commas between, not {text!r}.") from None


def names(text: str | None) -> tuple[str, ...] | None:
    """The classes in a list with commas; None if there are none."""
    return tuple(filter(None, map(str.strip, (text or "").split(",")))) or None


def checked_copy(
    source: str,
    rows: Path | None,
    annotate: Path | None,
    others: Sequence[Path],
    *,
    overwrite: bool,
) -> Path | None:
    """Refuse outputs that would destroy something; give the annotated copy's path, for one file."""
    from eyespot.apps.detect.inputs import Inputs
    from eyespot.apps.detect.names import with_stems
    from eyespot.apps.detect.outputs import Outputs

    outputs = Outputs(rows=rows, annotated=annotate)
    inputs = Inputs([source], outputs=outputs.picture_folders)
    if inputs.problems:
        raise InputError(inputs.problems[0])
    outputs.check(inputs, others, overwrite=overwrite)
    return annotate and outputs.copy_path(annotate, next(with_stems(inputs)))


def report_unread(problems: Sequence[str]) -> None:
    """Name each input that failed, and then fail."""
    from eyespot.io.notes import counted

    for problem in problems:
        print(f"Error: {problem}", file=sys.stderr)
    if problems:
        raise InputError(f"{counted(len(problems), 'input')} could not be read.")
