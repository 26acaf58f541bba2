"""The job of `eyespot classify`."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any

from eyespot.classifier import Classification, Classifier
from eyespot.files import FileKind
from eyespot.output.formats import Format, Origin, csv_cells, csv_lines, printable, rows_file
from eyespot.runner.inputs import Item
from eyespot.runner.job import Emit, Job

_TABLE = "{:<14} {:>10}  {}\n"
_TABLE_HEAD = _TABLE.format("class", "confidence", "source")
_ANSWER = ("class_id", "class_name", "confidence")
_ANSWERS_FILE = rows_file(
    "a file of classes",
    _TABLE_HEAD,
    r'\{"source": [^\n]*"class_name": [^\n]*"confidence": [\d.e-]+\}\n',
    r"source,(frame,)?(time,)?class_id,class_name,confidence\r",
)


@dataclass(frozen=True, kw_only=True)
class ClassifyJob(Job):
    """A row for each picture or, with `faces`, for each face as `detect` writes it."""

    classifier: Classifier
    faces: bool = False

    @property
    def format(self) -> Format:
        if self.faces:
            return super().format
        if self.outputs.format == "csv":
            columns = ("source", *self.columns, *_ANSWER)
            return Format(partial(_csv, columns), csv_lines([columns]))
        return Format(_table, _TABLE_HEAD) if self.outputs.format == "table" else Format(_jsonl)

    @property
    def rows_kind(self) -> FileKind:
        return super().rows_kind if self.faces else _ANSWERS_FILE

    def process_picture(self, item: Item, emit: Emit) -> None:
        for image, origin, _ in self.stills(item):
            if self.faces:
                found = self.classifier.name_faces(image)  # type: ignore[attr-defined]
                emit(self.outcome(found, origin, len(found)))
            else:
                emit(self.outcome(self.classifier.classify(image), origin))


def _record(answer: Classification, origin: Origin) -> dict[str, Any]:
    return origin.place() | {name: getattr(answer, name) for name in _ANSWER}


def _jsonl(answer: Classification, origin: Origin) -> str:
    return json.dumps(_record(answer, origin)) + "\n"


def _csv(columns: tuple[str, ...], answer: Classification, origin: Origin) -> str:
    record = csv_cells(_record(answer, origin))
    return csv_lines([[record.get(name) for name in columns]])


def _table(answer: Classification, origin: Origin) -> str:
    return _TABLE.format(printable(answer.class_name), f"{answer.confidence:.3f}", origin.text())
