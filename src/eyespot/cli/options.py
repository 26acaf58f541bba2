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
    coco = "coco"
    yolo = "yolo"
    mot = "mot"


def format_of(given: RowFormat | None, output: Path | None, *, for_json: str = "jsonl") -> str:
    """By default by the file's suffix; without a file, a table on a terminal and else jsonl."""
    if given:
        return given.value
    if output is None:
        return "table" if sys.stdout.isatty() else "jsonl"
    return {".csv": "csv", ".json": for_json}.get(output.suffix.lower(), "jsonl")


def rows_path(output: Path | None) -> Path | None:
    """None for standard output, which "-" names too."""
    return None if str(output) == "-" else output


def numbers(text: str | None, option: str) -> tuple[float, ...] | None:
    try:
        return None if text is None else tuple(map(float, text.replace(",", " ").split()))
    except ValueError:
        raise InputError(f"{option} takes numbers with commas between, not {text!r}.") from None


def names(text: str | None) -> tuple[str, ...] | None:
    """The classes in a list with commas; None if there are none."""
    return tuple(filter(None, map(str.strip, (text or "").split(",")))) or None


def report_unread(problems: Sequence[str]) -> None:
    """Name each input that failed, and then fail."""
    for problem in problems:
        print(f"Error: {problem}", file=sys.stderr)
    fail_for(len(problems))


def fail_for(failures: int) -> None:
    """End the command with an error if any input has failed."""
    from eyespot.io.notes import counted

    if failures:
        raise InputError(f"{counted(failures, 'input')} failed.")
