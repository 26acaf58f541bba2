"""CSV: a row per box under a header that names the columns, as spreadsheets save it."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from itertools import dropwhile
from pathlib import Path

from eyespot.errors import LabelError
from eyespot.io.documents import read_text
from eyespot.io.labels.listing import (
    FRACTIONS,
    Box,
    Edges,
    Entry,
    Listing,
    are_confidences,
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
from eyespot.io.tables import Row, find_separator, heading, read_rows

NAME = "CSV"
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
    "confidence": "confidence conf score probability prob",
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
# The mark that keeps a spreadsheet from running a name as a formula, as `detect` writes it.
_TEXT_MARK = re.compile(r"^'(?=\s*[=+\-@])")


def _columns(header: list[str]) -> dict[str, int]:
    cells = [heading(cell) for cell in header]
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


def _is_header(cells: list[str]) -> bool:
    columns = _columns(cells)
    return "picture" in columns and not columns.keys().isdisjoint({"left", "right", "centre x"})


def has_header(text: str) -> bool:
    """Whether the text starts as a table of boxes does."""
    return find_separator(text, _is_header) is not None


def read(path: Path) -> Listing:
    """A row with a picture's name and nothing else is a picture without objects."""
    text = read_text(path)
    if (separator := find_separator(text, _is_header)) is None:
        raise LabelError(
            f"{path} has no header that names a picture and a box, "
            "such as: filename,class,xmin,ymin,xmax,ymax"
        )
    (_, header), *rows = dropwhile(
        lambda row: not _is_header(row[1]), read_rows(text, separator, path)
    )
    table = _Table(path, separator, header, rows)
    entries = table.entries()
    values = (value for entry in entries for box in entry.boxes for value in box.edges)
    if all(abs(value) < 1.5 for value in values):
        for entry in entries:
            entry.size = FRACTIONS
    return Listing(NAME, path, [path], entries, scored=are_confidences(table.confidences()))


class _Table:
    def __init__(self, path: Path, separator: str, header: list[str], rows: list[Row]) -> None:
        columns = _columns(header)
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
        # A program that writes commas between cells writes no points between thousands.
        self.decimal_marks = _decimal_marks(cells) or ({"."} if separator == "," else set())

    def confidences(self) -> list[str]:
        """The cells under a heading such as `confidence`, of the rows that have a box."""
        if (column := self.columns.get("confidence")) is None:
            return []
        return [row[column] for _, row in self.rows if re.search(r"\d", row[self.box_columns[0]])]

    def entries(self) -> list[Entry]:
        entries: dict[tuple[str, int | None], Entry] = {}
        for line, row in self.rows:
            place = f"{self.file}, line {line}"
            if "".join(row[len(self.header) :]).strip():
                raise LabelError(f"{place}: the row has more cells than the header has names.")
            row += [""] * (len(self.header) - len(row))
            cells = {meaning: row[at].strip() for meaning, at in self.columns.items()}
            for meaning in cells.keys() & {"picture", "class"}:
                cells[meaning] = _TEXT_MARK.sub("", cells[meaning])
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
        written = [cells.get(key, "") for key in _SIZE if self.states_size]
        stated = [_digits(cell, (), place) for cell in written]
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
        return number(_digits(cell, self.decimal_marks, place), self.header[column].strip(), place)


def _digits(cell: str, decimal_marks: Collection[str], place: str) -> str:
    """A number without its unit. A mark before three digits must be known as the decimal one."""
    if cell.replace(".", "", 1).isdecimal():
        digits = cell
    else:
        digits = _NOT_DIGITS.sub("", unicodedata.normalize("NFKC", cell))
    if _GROUPED.fullmatch(digits) and list(decimal_marks) != [digits[-4]]:
        raise LabelError(
            f"{place}: {cell!r} may be a decimal or a number in thousands. "
            "Save the table without thousands separators."
        )
    return digits


def _decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell proves to be the decimal one."""
    sure = (cell for cell in cells if not cell.isdecimal() and not _GROUPED.fullmatch(cell))
    return {cell[max(cell.rfind("."), cell.rfind(","))] for cell in sure if cell} & {".", ","}
