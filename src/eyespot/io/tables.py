"""CSV as spreadsheets save it: which mark parts the cells, and what a heading says."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from eyespot.errors import LabelError

Row = tuple[int, list[str]]
"""A row's line number and cells."""

_SEPARATORS = ",;\t|"
_TRIED_ROWS, _TRIED_LETTERS = 30, 2**16


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader)


def find_separator(text: str, is_telling: Callable[[list[str]], bool]) -> str | None:
    """The separator that makes the most of the first rows telling, such as a header; or None."""
    counts = dict.fromkeys(_SEPARATORS, 0)
    for separator in counts:
        with suppress(csv.Error):
            for _, cells in islice(_rows(text[:_TRIED_LETTERS], separator), _TRIED_ROWS):
                counts[separator] += len(cells) > 1 and is_telling(cells)
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def read_rows(text: str, separator: str, path: Path) -> list[Row]:
    """The rows that are not empty."""
    try:
        return [(line, cells) for line, cells in _rows(text, separator) if any(cells)]
    except csv.Error as fault:
        raise LabelError(f"{path} is not a valid table: {fault}. Is a quote left open?") from None


def heading(cell: str) -> str:
    """A column's name in lower case, without spaces, marks or the unit of pixels."""
    return re.sub(r"\(px\)|\[px\]|[\W_]", "", unicodedata.normalize("NFKC", cell).lower())
