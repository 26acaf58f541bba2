"""Counts as rows, in each format, and as a few lines of text."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from eyespot.apps.count.places import Line, Place
from eyespot.apps.count.tally import Counts, Key
from eyespot.output.formats import Format, Origin, csv_lines, csv_text, printable, rows_file

Row = dict[str, Any]

COUNTS_FILE = rows_file(
    "a file of counts",
    r'\{"source": [^\n]*"class_name": [^\n]*"count": \d+[,}]',
    r"source,(frame,)?(start,end,)?(place,)?class_name,count(,in,out)?\r",
    r"(frame +)?(start +end +)?(place +)?class_name +count +(in +out +)?source\n",
)
_WIDTHS = {"place": 14, "class_name": 14, "source": 0}


def rows_of(
    counts: Counts, names: Sequence[str], places: Sequence[Place], where: Row, *, moving: bool
) -> list[Row]:
    """A row for each place and class, zeros included. Each begins with `where`."""
    rows = []
    for place in places or (None,):
        at = place.name if place else None
        columns = ("count", "in", "out") if moving and isinstance(place, Line) else ("count",)
        for name in names:
            numbers = {column: counts[Key(at, name, column)] for column in columns}
            rows.append(where | ({"place": at} if place else {}) | {"class_name": name} | numbers)
    return rows


def summary(counts: Counts, places: Sequence[Place]) -> list[str]:
    """A line for the whole picture and one for each place, of the classes that were seen."""
    names = sorted({key.class_name for key, count in counts.items() if count})

    def numbers(place: Place | None, name: str) -> str:
        if not isinstance(place, Line):
            return f"{counts[Key(place.name if place else None, name)]:,} {name}"
        entered, left = (counts[Key(place.name, name, way)] for way in ("in", "out"))
        return f"{name} {entered:,} in and {left:,} out"

    return [
        printable(
            f"{place.name if place else 'In all'}: "
            + (", ".join(numbers(place, name) for name in names) or "0")
        )
        for place in (None, *places)
    ]


def format_for(name: str, columns: Sequence[str]) -> Format:
    if name == "csv":
        return Format(partial(_csv, columns), csv_lines([columns]))
    if name == "jsonl":
        return Format(_jsonl)
    order = [*columns[1:], "source"]
    table = partial(_table, order)
    return Format(table, table([{column: column for column in order}], Origin("")))


def _jsonl(rows: list[Row], _: Origin) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def _csv(columns: Sequence[str], rows: list[Row], _: Origin) -> str:
    return csv_lines(
        [csv_text(cell) if isinstance(cell, str) else cell for cell in map(row.get, columns)]
        for row in rows
    )


def _table(columns: Sequence[str], rows: list[Row], _: Origin) -> str:
    def cell(row: Row, column: str) -> str:
        return printable(str(row.get(column, ""))).ljust(_WIDTHS.get(column, 7))

    return "".join(" ".join(cell(row, column) for column in columns) + "\n" for row in rows)
