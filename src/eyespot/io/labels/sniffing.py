"""Which kind of label file this is, from its first and last bytes."""

import os
import re
from enum import Enum, auto
from pathlib import Path

from eyespot.io.labels import opencv_lists, table


class LabelFormat(Enum):
    COCO = auto()
    YOLO_CONFIG = auto()
    VOC = auto()
    LABELME = auto()
    CVAT = auto()
    IMGLAB = auto()
    TABLE = auto()
    OPENCV_INFO = auto()
    PICTURE_LIST = auto()
    YOLO_ROWS = auto()


LIST_SUFFIXES = frozenset({".txt", ".dat", ".lst", ".list", ".info", ".idx"})
SUFFIXES = LIST_SUFFIXES | {".json", ".xml", ".csv", ".tsv", ".yaml", ".yml", ".data"}
_SPAN = 2**15
_ROOT = re.compile(r"<(?:\w+:)?(annotations?|dataset)[\s>/]", re.IGNORECASE)
_ROOTS = {
    "annotation": LabelFormat.VOC,
    "annotations": LabelFormat.CVAT,
    "dataset": LabelFormat.IMGLAB,
}
_FIRST_LINE = re.compile(r"^(?!# )[^\S\n]*(\S[^\n]{0,2000})", re.MULTILINE)
_YOLO_ROW = re.compile(r"\d[\d.]*(?:\s+[-\d.][-\d.,eE+]*){4}")
_NAMES_KEY = re.compile(r"^\W{0,9}names\W{0,9}[:=]", re.MULTILINE | re.IGNORECASE)


def _ends(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        content = file.read(_SPAN)
        if len(content) == _SPAN:
            file.seek(max(_SPAN, file.seek(0, os.SEEK_END) - _SPAN))
            content += file.read(_SPAN)
    # Only ASCII matters here. A file in the wrong encoding is recognised, and its reader says so.
    return content.replace(b"\0", b"").decode("ascii", "ignore").replace("\r", "\n")


def sniff(path: Path) -> LabelFormat | None:
    """None for a file that holds no labels, or too little of them to tell."""
    suffix = path.suffix.lower()
    if not path.is_file():
        return None
    text = _ends(path)
    if suffix == ".json":
        if '"shapes"' in text and '"category_id"' not in text:
            return LabelFormat.LABELME
        coco = any(key in text for key in ('"categories"', '"category_id"', '"file_name"'))
        listed = text.lstrip().startswith("[") or '"caption"' in text
        return LabelFormat.COCO if coco and not listed else None
    if suffix == ".xml":
        return _ROOTS[root[1].lower()] if (root := _ROOT.search(text)) else None
    if suffix in (".yaml", ".yml", ".data"):
        return LabelFormat.YOLO_CONFIG if _NAMES_KEY.search(text) else None
    if suffix not in (".csv", ".tsv") and (first := _FIRST_LINE.search(text)):
        if _YOLO_ROW.match(first[1]):
            return LabelFormat.YOLO_ROWS
        if line := opencv_lists.LINE.fullmatch(first[1].strip()):
            return LabelFormat.OPENCV_INFO if line[2] else LabelFormat.PICTURE_LIST
    return LabelFormat.TABLE if table.find_header(text) else None
