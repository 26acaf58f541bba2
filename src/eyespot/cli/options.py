"""Options and checks that several commands share."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from eyespot.errors import InputError


class RowFormat(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"
    coco = "coco"
    yolo = "yolo"
    mot = "mot"


def option(value: str | None, help: str, group: str | None = None, *names: str) -> Any:
    """`value` is the word that stands for its value in the help; a switch has None."""
    return typer.Option(*names, metavar=value, help=help, rich_help_panel=group)


Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE", help="Pictures, videos, folders, globs, label files, or a camera (0)."
    ),
]
Pictures = Annotated[
    list[str], typer.Argument(metavar="SOURCE", help="Pictures, folders or globs.")
]
Also = Annotated[
    list[str] | None, option("MODEL", "Run this model too. It may be repeated.", "Search")
]
MinConfidence = Annotated[
    float | None,
    option("P", "Drop what is less sure than this, from 0 to 1. Each model has its own.", "Search"),
]
MissCost = Annotated[
    float | None,
    option("COST", "Set the threshold by what a miss costs. It is 1 unless given.", "Threshold"),
]
FalseAlarmCost = Annotated[
    float | None, option("COST", "What a false alarm costs, in the same unit.", "Threshold")
]
MinSize = Annotated[
    float | None,
    option("PIXELS", "The smallest object, as the root of its area. Larger is faster.", "Search"),
]
MaxSize = Annotated[float | None, option("PIXELS", "The largest object.", "Search")]
Angles = Annotated[
    str | None, option("A,B,...", "Search at these degrees clockwise, as in -30,0,30.", "Search")
]
Region = Annotated[
    str | None,
    option("L,T,R,B", "Search only between these left, top, right and bottom edges.", "Search"),
]
Classes = Annotated[str | None, option("A,B,...", "Keep only these classes.", "Search")]
Split = Annotated[str | None, option("NAME", "Take this split of a data set.", "Input")]
BitDepth = Annotated[int | None, option("BITS", "How many of 16 bits the camera uses.", "Input")]
_FORMAT = "By default the output's suffix decides. A terminal gets a table, and a pipe jsonl."
AnyFormat = Annotated[
    RowFormat | None, option("NAME", f"table, jsonl, csv, coco, yolo or mot. {_FORMAT}", "Output")
]
Format = Annotated[RowFormat | None, option("NAME", f"table, jsonl or csv. {_FORMAT}", "Output")]
Rows = Annotated[Path | None, option("FILE", "Write the rows here.", "Output", "--output", "-o")]
Overwrite = Annotated[
    bool, option(None, "Replace whatever is in the way, except an input.", "Output", "--overwrite")
]
Threads = Annotated[int | None, option("N", "Use so many cores. By default, all.", "Running")]
Scheduler = Annotated[str | None, option("ADDRESS", "Work on this Dask cluster.", "Running")]
Resume = Annotated[bool, option(None, "Continue a run that was killed.", "Running", "--resume")]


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


def search_options(
    class_names: Sequence[str],
    *,
    angles: str | None,
    region: str | None,
    classes: str | None,
    **others: float | None,
) -> dict[str, Any]:
    """Those that were given, as `Detector.detect` takes them. A class's name may hold commas."""
    given = others | {
        "angles": numbers(angles, "--angles"),
        "region": numbers(region, "--region"),
        "classes": (classes,) if classes in class_names else names(classes),
    }
    return {name: value for name, value in given.items() if value is not None}


def pictures_and_frames(pictures: int, frames: int) -> str:
    """As in "3 pictures and 1 frame"; empty if there are none."""
    from eyespot.io.notes import counted

    read = {"picture": pictures, "frame": frames}
    return " and ".join(counted(count, word) for word, count in read.items() if count)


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
