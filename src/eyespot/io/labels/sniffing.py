"""Which kind of label file this is, from the keys of JSON or the first lines of any other."""

import re
from enum import Enum, auto
from pathlib import Path
from typing import Any

from eyespot.errors import LabelError
from eyespot.io.documents import read_json, remember_json
from eyespot.io.labels import createml, foreign, label_studio, opencv_lists, table, via
from eyespot.io.labels.foreign import Foreign


class LabelFormat(Enum):
    COCO = auto()
    YOLO_CONFIG = auto()
    VOC = auto()
    LABELME = auto()
    CVAT = auto()
    IMGLAB = auto()
    LABEL_STUDIO = auto()
    VIA = auto()
    CREATEML = auto()
    DAMAGED_JSON = auto()
    TABLE = auto()
    OPENCV_INFO = auto()
    PICTURE_LIST = auto()
    YOLO_ROWS = auto()


LIST_SUFFIXES = frozenset({".txt", ".dat", ".lst", ".list", ".info", ".idx"})
SUFFIXES = LIST_SUFFIXES | {".json", ".xml", ".csv", ".tsv", ".yaml", ".yml", ".data", ".labels"}
_SPAN = 2**18
_ROOT = re.compile(r"<(?:\w+:)?(annotations?|dataset)[\s>/]", re.IGNORECASE)
_ROOTS = {
    "annotation": LabelFormat.VOC,
    "annotations": LabelFormat.CVAT,
    "dataset": LabelFormat.IMGLAB,
}
_FIRST_LINE = re.compile(r"^(?!# )[^\S\n]*(\S[^\n]{0,2000})", re.MULTILINE)
_YOLO_ROW = re.compile(r"\d[\d.]*(?:\s+[-\d.][-\d.,eE+]*){4}")
_NAMES_KEY = re.compile(r"^\W{0,9}names\W{0,9}[:=]", re.MULTILINE | re.IGNORECASE)


def _start(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        content = file.read(_SPAN)
    # Only ASCII matters here. A file in the wrong encoding is recognised, and its reader says so.
    return content.replace(b"\0", b"").decode("ascii", "ignore").replace("\r", "\n")


def sniff(path: Path) -> LabelFormat | Foreign | None:
    """None for a file that holds no labels, or too little of them to tell."""
    suffix = path.suffix.lower()
    if not path.is_file():
        return None
    if suffix in (".json", ".labels"):
        return _sniff_json(path)
    text = _start(path)
    if suffix == ".xml":
        return _ROOTS[root[1].lower()] if (root := _ROOT.search(text)) else None
    if suffix in (".yaml", ".yml", ".data"):
        return LabelFormat.YOLO_CONFIG if _NAMES_KEY.search(text) else None
    first = found[1].strip() if (found := _FIRST_LINE.search(text)) else ""
    listed = suffix not in (".csv", ".tsv")
    if other := foreign.by_first_line(first):
        return other
    if listed and _YOLO_ROW.match(first):
        return LabelFormat.YOLO_ROWS
    if listed and (line := opencv_lists.LINE.fullmatch(first)):
        return LabelFormat.OPENCV_INFO if line[2] else LabelFormat.PICTURE_LIST
    return LabelFormat.TABLE if table.has_header(text) else None


def _sniff_json(path: Path) -> LabelFormat | Foreign | None:
    try:
        document = read_json(path)
    except LabelError:
        return LabelFormat.DAMAGED_JSON if _start(path).lstrip().startswith(("{", "[")) else None
    kind = _format_of(document)
    # LabelMe's files may hold their pictures, which would fill the memory.
    if isinstance(kind, LabelFormat) and not (
        kind is LabelFormat.LABELME and document.get("imageData")
    ):
        remember_json(path, document)
    return kind


def _format_of(document: Any) -> LabelFormat | Foreign | None:
    if isinstance(document, dict):
        if _is_coco(document):
            return LabelFormat.COCO
        if "shapes" in document:
            return LabelFormat.LABELME
        return LabelFormat.VIA if via.recognises(document) else foreign.by_keys(document)
    rows = [row for row in document if isinstance(row, dict)] if isinstance(document, list) else []
    if not rows:
        return None
    if label_studio.recognises(rows):
        return LabelFormat.LABEL_STUDIO
    if createml.recognises(rows):
        return LabelFormat.CREATEML
    return LabelFormat.VIA if via.recognises(rows) else foreign.by_keys(rows[0])


def _is_coco(document: dict) -> bool:
    """COCO's captions have `images` and `annotations` too, but no categories."""
    rows = document.get("annotations")
    first = rows[0] if rows and isinstance(rows, list) and isinstance(rows[0], dict) else {}
    classed = "categories" in document or "category_id" in first or "bbox" in first
    return "images" in document and classed and "caption" not in first
