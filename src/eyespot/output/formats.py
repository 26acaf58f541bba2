"""Detections as text. Each format turns the objects of one picture or frame into rows."""

import csv
import io
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np

from eyespot.detections import Detections
from eyespot.files import PathLike, replacing

_SHAPES = ("angle", "scale", "corners", "keypoints", "parts")
_CSV_COLUMNS = (
    *("source", "frame", "time", "class_id", "class_name", "confidence"),
    *("x1", "y1", "x2", "y2", "track_id", *_SHAPES),
)
_TABLE = "{:<14} {:>10} {:>6} {:>6} {:>6} {:>6}  {}\n"


class Origin(NamedTuple):
    """Where detections were found. YOLO needs `size`, as width and height; COCO, `image_id`."""

    source: str
    frame: int | None = None
    time: float | None = None
    size: tuple[int, int] | None = None
    image_id: int | str | None = None


class Format(NamedTuple):
    """A file is `head`, the rows of each picture with `separator` between them, and `tail`.

    `signature` matches the start of such a file, and that of no file of labels.
    """

    rows: Callable[[Detections, Origin], str]
    signature: str = "(?!)"
    head: str = ""
    separator: str = ""
    tail: str = ""


class Rows:
    """Writes results to a stream of bytes as they come, in UTF-8."""

    def __init__(self, stream: IO[bytes], format: Format, *, written: int = 0) -> None:
        """`written` is the number of bytes that an earlier run left in the stream."""
        self._stream, self._format, self.written = stream, format, written
        if not written:
            self._put(format.head)

    def write(self, found: Detections, origin: Origin) -> None:
        self.write_text(self._format.rows(found, origin))

    def write_text(self, rows: str) -> None:
        """Add rows that the format made elsewhere."""
        if rows:
            first = self.written == len(self._format.head)
            self._put(rows if first else self._format.separator + rows)

    def finish(self) -> None:
        self._put(self._format.tail)

    def _put(self, text: str) -> None:
        self.written += self._stream.write(text.encode(errors="backslashreplace"))
        self._stream.flush()


@contextmanager
def open_rows(path: PathLike | None, format: str) -> Iterator[Rows]:
    """Write rows to standard output, or to a file that takes its place on success."""
    with _opened(path) as stream:
        rows = Rows(stream, FORMATS[format])
        yield rows
        rows.finish()


@contextmanager
def _opened(path: PathLike | None) -> Iterator[IO[bytes]]:
    if path is None:
        yield sys.stdout.buffer
    else:
        with replacing(path) as scratch, scratch.open("wb") as stream:
            yield stream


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
    place: dict[str, Any] = {"source": origin.source}
    if origin.frame is not None:
        place |= {"frame": origin.frame, "time": origin.time}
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


def _csv(found: Detections, origin: Origin) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _CSV_COLUMNS)
    for record in _records(found, origin):
        record |= zip(("x1", "y1", "x2", "y2"), record.pop("xyxy"), strict=True)
        record |= {name: csv_text(record[name]) for name in ("source", "class_name")}
        writer.writerow(record | {n: json.dumps(record[n]) for n in _SHAPES if n in record})
    return text.getvalue()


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
    place = printable(origin.source)
    if origin.frame is not None:
        place += f", frame {origin.frame}" + (
            "" if origin.time is None else f" at {origin.time:.2f} s"
        )
    lines = []
    for record in _records(found, origin):
        track = f" #{record['track_id']}" if "track_id" in record else ""
        name, confidence = printable(record["class_name"]) + track, f"{record['confidence']:.3f}"
        lines.append(_TABLE.format(name, confidence, *map(round, record["xyxy"]), place))
    return "".join(lines)


_TABLE_HEAD = _TABLE.format("class", "confidence", "left", "top", "right", "bottom", "source")
_CSV_HEAD = ",".join(_CSV_COLUMNS) + "\r\n"
FORMATS = {
    "table": Format(_table, _TABLE_HEAD, _TABLE_HEAD),
    "jsonl": Format(_jsonl, r'\{"source": .*"confidence": '),
    "csv": Format(_csv, _CSV_HEAD, _CSV_HEAD),
    "coco": Format(_coco, r'\[\n(\]|\{"image_id": .*"score": )', "[", ",", "\n]\n"),
    "yolo": Format(_yolo),
    "mot": Format(_mot, r"(-?[\d.]+,){6}[01]\.\d{6},-1,-1,-1\n"),
}
