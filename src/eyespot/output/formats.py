"""Detections as text. Each format turns the objects of one picture or frame into rows."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.files import FileKind
from eyespot.ops.boxes import corners_of

_SHAPES = ("angle", "scale", "corners", "keypoints", "parts")
_EDGES = ("x1", "y1", "x2", "y2")
_TABLE = "{:<14} {:>10} {:>6} {:>6} {:>6} {:>6}  {}\n"


class Origin(NamedTuple):
    """Where detections were found. YOLO needs `size`, as width and height; COCO, `image_id`."""

    source: str
    frame: int | None = None
    time: float | None = None
    size: tuple[int, int] | None = None
    image_id: int | str | None = None

    def place(self) -> dict[str, Any]:
        """The fields that open a row."""
        moment = {} if self.frame is None else {"frame": self.frame, "time": self.time}
        return {"source": self.source, **moment}

    def text(self) -> str:
        """The place as a table shows it."""
        frame = "" if self.frame is None else f", frame {self.frame}"
        time = "" if self.time is None else f" at {self.time:.2f} s"
        return printable(self.source) + frame + time


class Format(NamedTuple):
    """A file is `head`, the rows of each picture with `separator` between them, and `tail`.

    Where the head depends on the results, `head_for` gives it from the first that has any rows.
    """

    rows: Callable[[Any, Origin], str]
    head: str = ""
    separator: str = ""
    tail: str = ""
    head_for: Callable[[Any], str] | None = None


class Rows:
    """Writes results to a stream of bytes as they come, in UTF-8."""

    def __init__(self, stream: IO[bytes], format: Format, *, written: int = 0) -> None:
        """`written` is the number of bytes that an earlier run left in the stream."""
        self._stream, self._format, self.written = stream, format, written

    def write(self, rows: str, head: str | None = None) -> None:
        """Add rows that the format made, with what its `head_for` gave."""
        if rows:
            lead = self._format.separator if self.written else head or self._format.head
            self._put(lead + rows)

    def finish(self) -> None:
        self._put(("" if self.written else self._format.head) + self._format.tail)

    def _put(self, text: str) -> None:
        self.written += self._stream.write(text.encode(errors="backslashreplace"))
        self._stream.flush()


def csv_text(text: str) -> str:
    """A cell that a spreadsheet shows as text and never runs as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def _rounded(values: np.ndarray) -> list[Any]:
    """Nested lists to a hundredth of a pixel, with None for what is absent."""
    rounded = values.astype(float).round(2)
    absent = np.isnan(rounded)
    listed: list[Any] = (
        np.where(absent, np.array(None), rounded) if absent.any() else rounded
    ).tolist()
    return listed


def _records(found: Detections, origin: Origin) -> Iterator[dict[str, Any]]:
    place = origin.place()
    columns = {
        "class_id": found.class_id.tolist(),
        "class_name": found.class_name.tolist(),
        "confidence": found.confidence.tolist(),  # Rounding would tie the best scores.
        "xyxy": _rounded(found.xyxy),
    }
    if found.track_id is not None:
        columns["track_id"] = found.track_id.tolist()
    for name in _SHAPES:
        if (column := getattr(found, name)) is not None:
            columns[name] = _rounded(column)
    for values in zip(*columns.values(), strict=True):
        yield place | dict(zip(columns, values, strict=True))


def _xywh(record: dict[str, Any]) -> list[float]:
    left, top, right, bottom = record["xyxy"]
    return [left, top, round(right - left, 2), round(bottom - top, 2)]


def _jsonl(found: Detections, origin: Origin) -> str:
    return "".join(json.dumps(record) + "\n" for record in _records(found, origin))


def csv_lines(rows: Iterable[Iterable[Any]]) -> str:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def csv_cells(record: dict[str, Any]) -> dict[str, Any]:
    """A row as a spreadsheet should show it: names as text, and the confidence to four places."""
    texts = {name: csv_text(record[name]) for name in ("source", "class_name")}
    return record | texts | {"confidence": f"{record['confidence']:.4f}"}


def _csv_columns(some_have: Collection[str], found: Detections) -> list[str]:
    place = [name for name in ("frame", "time") if name in some_have]
    optional = ("track_id", *_SHAPES)
    extra = [name for name in optional if name in some_have or getattr(found, name) is not None]
    return ["source", *place, "class_id", "class_name", "confidence", *_EDGES, *extra]


def _csv_head(some_have: Collection[str], found: Detections) -> str:
    return csv_lines([_csv_columns(some_have, found)])


def _csv(some_have: Collection[str], found: Detections, origin: Origin) -> str:
    columns, rows = _csv_columns(some_have, found), []
    for record in _records(found, origin):
        record |= zip(_EDGES, record.pop("xyxy"), strict=True)
        record = csv_cells(record)
        record |= {n: json.dumps(record[n]) for n in _SHAPES if record.get(n) is not None}
        rows.append([record.get(name) for name in columns])
    return csv_lines(rows)


def csv_format(some_have: tuple[str, ...] = ()) -> Format:
    """CSV with the columns of the results, and those of frame, time and track_id that are named."""
    head_for = partial(_csv_head, some_have)
    return Format(partial(_csv, some_have), head_for(Detections()), head_for=head_for)


def _coco(found: Detections, origin: Origin) -> str:
    rows = []
    for record in _records(found, origin):
        image_id = origin.frame if origin.image_id is None else origin.image_id
        row = {"image_id": image_id, "category_id": record.pop("class_id")}
        row |= {"bbox": _xywh(record), "score": record.pop("confidence")}
        del record["xyxy"]
        if "keypoints" in record:
            record["keypoints"] = [value for point in record["keypoints"] for value in point]
        rows.append("\n" + json.dumps(row | record))
    return ",".join(rows)


def _yolo(found: Detections, origin: Origin) -> str:
    assert origin.size
    corner, far = found.xyxy[:, :2].astype(float), found.xyxy[:, 2:]
    boxes = np.c_[(corner + far) / 2, far - corner] / np.tile(origin.size, 2)
    return "".join(
        "{} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(class_id, *box)
        for class_id, box in zip(found.class_id, boxes, strict=True)
    )


def _yolo_obb(found: Detections, origin: Origin) -> str:
    """YOLO's readers refuse a corner outside the picture."""
    assert origin.size
    corners = corners_of(found.xyxy) if found.corners is None else found.corners
    fractions = (corners.astype(float) / origin.size).clip(0, 1).reshape(-1, 8)
    return "".join(
        f"{class_id} {' '.join(f'{value:.6f}' for value in row)}\n"
        for class_id, row in zip(found.class_id, fractions, strict=True)
    )


def _mot(found: Detections, origin: Origin) -> str:
    """MOTChallenge counts frames and pixels from 1."""
    lines = []
    for record in _records(found, origin):
        left, top, width, height = _xywh(record)
        lines.append(
            f"{record.get('frame', 0) + 1},{record.get('track_id', -1)},{left + 1:.2f},"
            f"{top + 1:.2f},{width:.2f},{height:.2f},{record['confidence']:.6f},-1,-1,-1\n"
        )
    return "".join(lines)


def _table(found: Detections, origin: Origin) -> str:
    place, lines = origin.text(), []
    for record in _records(found, origin):
        track = f" #{record['track_id']}" if "track_id" in record else ""
        name, confidence = printable(record["class_name"]) + track, f"{record['confidence']:.3f}"
        lines.append(_TABLE.format(name, confidence, *map(round, record["xyxy"]), place))
    return "".join(lines)


_TABLE_HEAD = _TABLE.format("class", "confidence", "left", "top", "right", "bottom", "source")
FORMATS = {
    "table": Format(_table, _TABLE_HEAD),
    "jsonl": Format(_jsonl),
    "csv": csv_format(),
    "coco": Format(_coco, "[", ",", "\n]\n"),
    "yolo": Format(_yolo),
    "mot": Format(_mot),
}
YOLO_OBB = Format(_yolo_obb)


def rows_file(name: str, *starts: str) -> FileKind:
    """The kind of a text file that begins with one of these regular expressions."""
    suffixes = "", ".csv", ".json", ".jsonl", ".ndjson", ".txt", ".mot", ".log", ".out"
    return FileKind(name, suffixes, rf"\A({'|'.join(starts)})".encode())


DETECTIONS_FILE = rows_file(
    "a file of results",
    _TABLE_HEAD,
    r'\{"source": [^\n]*"confidence": [^\n]*"xyxy": ',
    r"source,(frame,)?(time,)?class_id,class_name,confidence,x1,y1,x2,y2[,\r]",
    r'\[\n(\]|\{"image_id": [^\n]*"score": )',
    r"(-?[\d.]+,){6}[01]\.\d{6},-1,-1,-1\n",
)
