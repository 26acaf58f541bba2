"""CSV: a row per box under a header that names the columns, as spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from eyespot.errors import LabelError
from eyespot.io.documents import read_text
from eyespot.io.labels.listing import (
    FRACTIONS,
    Box,
    Edges,
    Entry,
    Listing,
    class_name,
    flag,
    from_centre,
    from_corner,
    number,
    shown,
    stated_size,
    whole,
)
from eyespot.io.labels.splits import split_of
from eyespot.io.sources import is_video

NAME = "CSV"
_HEADER_WITHIN = 30
# Each column's names, best first, in lower case and without spaces or marks.
_COLUMNS = {
    "picture": "filename file imagepath filepath path imagename image imgname img picture photo "
    "source video imageid",
    "class": "classname labelname categoryname class label category name classid categoryid",
    "left": "xmin x1 left xtl x0 minx bboxx bboxleft x",
    "top": "ymin y1 top ytl y0 miny bboxy bboxtop y",
    "right": "xmax x2 right xbr maxx",
    "bottom": "ymax y2 bottom ybr maxy",
    "centre x": "xcenter centerx xcentre centrex cx xc",
    "centre y": "ycenter centery ycentre centrey cy yc",
    "box width": "bboxwidth boxwidth bboxw w width",
    "box height": "bboxheight boxheight bboxh h height",
    "width": "imagewidth imgwidth width",
    "height": "imageheight imgheight height",
    "ignore": "ignore iscrowd difficult isgroupof",
    "split": "split subset set",
    "frame": "frame frameindex framenumber frameid",
}
_LAYOUTS: tuple[tuple[tuple[str, ...], Callable[..., Edges]], ...] = (
    (("left", "top", "right", "bottom"), lambda *edges: edges),
    (("centre x", "centre y", "box width", "box height"), from_centre),
    (("left", "top", "box width", "box height"), from_corner),
)
# 1,234 is either a thousand and more, or one and a fraction.
_GROUPED = re.compile(r"-?[1-9]\d?[.,]\d{3}")
# A unit, and what parts the thousands in 1 234, 1'234, 1,234.5 and 1.234,5.
_NOT_DIGITS = re.compile(r" ?px$|(?<=\d)(?:[ '](?=\d{3}\b)|,(?=\d{3}\.)|\.(?=\d{3},))")
_SIZE = ("width", "height")


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader)


def _columns(header: list[str]) -> dict[str, int]:
    plain = (unicodedata.normalize("NFKC", cell).lower() for cell in header)
    cells = [re.sub(r"\(px\)|\[px\]|[\W_]", "", cell) for cell in plain]
    if "x0" in cells and "x2" not in cells:
        cells = [{"x1": "x2", "y1": "y2"}.get(cell, cell) for cell in cells]
    columns: dict[str, int] = {}
    for meaning, names in _COLUMNS.items():
        if found := [cells.index(name) for name in names.split() if name in cells]:
            columns[meaning] = found[0]
    if "picture" not in columns and "name" in cells:
        columns["picture"] = cells.index("name")
        if columns["class"] == columns["picture"]:
            del columns["class"]
    return columns


def find_header(text: str) -> tuple[str, int, dict[str, int]] | None:
    """The separator, the header's line and each meaning's column, if the text is a box table."""
    for separator in ",;\t|":
        try:
            for line, row in islice(_rows(text[: 2**16], separator), _HEADER_WITHIN):
                columns = _columns(row)
                if "picture" in columns and columns.keys() & {"left", "right", "centre x"}:
                    return separator, line, columns
        except csv.Error:
            continue
    return None


def read(path: Path) -> Listing:
    """A row with a picture's name and nothing else is a picture without objects."""
    text = read_text(path)
    if (header := find_header(text)) is None:
        raise LabelError(
            f"{path} has no header that names a picture and a box, "
            "such as: filename,class,xmin,ymin,xmax,ymax"
        )
    separator, start, columns = header
    try:
        rows = [pair for pair in _rows(text, separator) if pair[0] >= start and any(pair[1])]
    except csv.Error as fault:
        raise LabelError(f"{path} is not a valid table: {fault}. Is a quote left open?") from None
    entries = _Table(path, separator, columns, rows[0][1], rows[1:]).entries()
    values = (value for entry in entries for box in entry.boxes for value in box.edges)
    if all(abs(value) < 1.5 for value in values):
        for entry in entries:
            entry.size = FRACTIONS
    return Listing(NAME, path, [path], entries)


class _Table:
    def __init__(
        self,
        path: Path,
        separator: str,
        columns: dict[str, int],
        header: list[str],
        rows: list[tuple[int, list[str]]],
    ) -> None:
        self.file, self.columns, self.header, self.rows = str(path), columns, header, rows
        complete = [layout for layout in _LAYOUTS if set(layout[0]) <= columns.keys()]
        # With a right or bottom edge named, `width` and `height` are the picture's.
        if columns.keys() & {"right", "bottom"} and _LAYOUTS[0] not in complete:
            complete = []
        if not complete:
            absent = " or ".join(name for name in _LAYOUTS[0][0] if name not in columns)
            raise LabelError(f"{path}: no column gives the {absent} edge of the boxes.")
        names, self.to_edges = complete[0]
        self.box_columns = [columns[name] for name in names]
        self.states_size = not {columns.get("width"), columns.get("height")} & {*self.box_columns}
        cells = (row[at].strip() for _, row in rows for at in self.box_columns if at < len(row))
        self.decimal_marks = _decimal_marks(cells) or self._marks_by_size()
        self.separator = separator

    def _marks_by_size(self) -> set[str]:
        """A picture's size is whole, so a mark within it is not the decimal one."""
        places = [self.columns[key] for key in _SIZE if self.states_size and key in self.columns]
        cells = {row[at].strip() for _, row in self.rows for at in places if at < len(row)}
        grouped = (cell for cell in cells if _GROUPED.fullmatch(cell) and cell[-3:] != "000")
        return {"," if cell[-4] == "." else "." for cell in grouped}

    def entries(self) -> list[Entry]:
        entries: dict[tuple[str, int | None], Entry] = {}
        for line, row in self.rows:
            place = f"{self.file}, line {line}"
            if "".join(row[len(self.header) :]).strip():
                raise LabelError(f"{place}: the row has more cells than the header has names.")
            row += [""] * (len(self.header) - len(row))
            cells = {meaning: row[at].strip() for meaning, at in self.columns.items()}
            if row == self.header or not "".join(row).strip():
                continue
            if not (entries or cells["picture"] or re.search(r"\d", "".join(row))):
                continue  # A row of units.
            if not cells["picture"]:
                raise LabelError(f"{place}: the row names no picture.")
            moving = bool(cells.get("frame")) and is_video(cells["picture"])
            key = cells["picture"], whole(cells["frame"], "frame", place) if moving else None
            if key not in entries:
                entries[key] = self._entry(*key, cells, place)
            if cells.get("class") or any(row[at].strip() for at in self.box_columns):
                edges = self.to_edges(*[self._number(row, at, place) for at in self.box_columns])
                if cells.get("class") == "":
                    raise LabelError(f"{place}: the row for {shown(key[0])} has no class.")
                name = class_name(cells.get("class", "object"), place)
                ignore = flag(cells.get("ignore"), "ignore", place)
                entries[key].boxes.append(Box(name, edges, ignore))
        return list(entries.values())

    def _entry(self, picture: str, frame: int | None, cells: dict[str, str], place: str) -> Entry:
        stated = (re.sub(r"^(\d)[., ](\d{3})$", r"\1\2", cells.get(key, "")) for key in _SIZE)
        return Entry(
            place,
            picture if frame is None else "",
            size=stated_size(*stated) if self.states_size else None,
            split=split_of(cells.get("split", "")),
            video=None if frame is None else picture,
            frame=frame,
        )

    def _number(self, row: list[str], column: int, place: str) -> float:
        if (cell := row[column].strip()).isdecimal() and len(cell) < 9:
            return float(cell)
        if _GROUPED.fullmatch(cell):
            # A program that writes commas between cells writes no points between thousands.
            marks = self.decimal_marks or ({"."} if self.separator + cell[-4] == ",." else set())
            if len(marks) != 1:
                raise LabelError(
                    f"{place}: {cell!r} may be a decimal or a number in thousands. "
                    "Save the table without thousands separators."
                )
            cell = cell if cell[-4] in marks else cell.replace(cell[-4], "")
        elif not cell.replace(".", "", 1).isdecimal():
            cell = _NOT_DIGITS.sub("", unicodedata.normalize("NFKC", cell))
        return number(cell, self.header[column].strip(), place)


def _decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell proves to be the decimal one."""
    sure = (cell for cell in cells if not cell.isdecimal() and not _GROUPED.fullmatch(cell))
    return {cell[max(cell.rfind("."), cell.rfind(","))] for cell in sure if cell} & {".", ","}
