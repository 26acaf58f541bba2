"""The one file of measured figures, from which every table of the manual is written."""

import json
from pathlib import Path

RESULTS = Path(__file__).with_name("results.json")
WITH_AVX2 = ", with AVX2"
"""Ends the title of a main table that was measured without AVX-512."""

printed = []
"""The tables since `record` was last called."""


def read():
    """For each "suite.table", a list of tables with a `title`, a `header` and `rows`."""
    return json.loads(RESULTS.read_text("utf-8"))


def cell_text(value):
    """Shares get three places, and larger numbers about three figures."""
    if not isinstance(value, float):
        return str(value)
    places = 3 if value <= 1 else 2 if value < 10 else 1 if value < 100 else 0
    return f"{value:,.{places}f}"


def markdown(header, rows):
    yield f"| {' | '.join(header)} |"
    yield "|" + "---|" * len(header)
    for row in rows:
        yield f"| {' | '.join(row)} |"


def row_name(row):
    """The first cell, less any remark in brackets after it."""
    return row[0].split(" (")[0]


def record(name, *, some_rows):
    """Store the printed tables. With `some_rows`, the earlier rows of other names stay."""
    results, tables = read(), printed.copy()
    printed.clear()
    for new, old in zip(tables, results.get(name, []) if some_rows else [], strict=False):
        if new["header"] == old["header"]:
            new["rows"] = list({row_name(row): row for row in old["rows"] + new["rows"]}.values())
    if tables:
        write(results | {name: tables})


def write(results):
    """A line for each row, so that a change is easy to read."""

    def dumped(value):
        return json.dumps(value, ensure_ascii=False)

    def table_text(table):
        rows = ",\n".join(f"    {dumped(row)}" for row in table["rows"])
        head = f'"title": {dumped(table["title"])}, "header": {dumped(table["header"])}'
        return f'  {{{head}, "rows": [\n{rows}\n  ]}}'

    entries = (
        f"{dumped(name)}: [\n" + ",\n".join(map(table_text, tables)) + "\n]"
        for name, tables in sorted(results.items())
    )
    RESULTS.write_text("{\n" + ",\n".join(entries) + "\n}\n", "utf-8")
