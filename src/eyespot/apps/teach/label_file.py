"""The COCO file that holds every label made here, rewritten whole after each change."""

import itertools
import json
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from eyespot.errors import InputError
from eyespot.files import replacing
from eyespot.io.documents import read_json
from eyespot.io.labels.coco_writer import coco_document, relative_path
from eyespot.io.labels.taught import ClassChange, Document, Edit, TaughtFile, changed_name
from eyespot.io.sample import Sample

_INFO = {"description": "Labels made with eyespot teach"}


class ConflictError(InputError):
    """A change rests on labels that have since been changed elsewhere."""


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


class _Row(NamedTuple):
    """A picture and its boxes as JSON, so that saving 10,000 costs little more than one."""

    image: str
    boxes: str


def _lists(rows: Iterable[_Row]) -> str:
    rows = list(rows)
    images = ",\n".join(row.image for row in rows)
    boxes = ",\n".join(row.boxes for row in rows if row.boxes)
    return f'"images": [\n{images}\n],\n"annotations": [\n{boxes}\n]'


class LabelFile:
    """Writes what `TaughtFile` reads.

    Args:
        source: what the labels are for, if the file's name does not say.

    Attributes:
        earlier: the file as it was when it was opened, if there was one.
    """

    def __init__(self, path: Path, source: Path | None = None) -> None:
        self.path, self._source, self._stamp = path, source, _stamp(path)
        self.earlier: TaughtFile | None = None
        if self._stamp:
            document = read_json(path)
            if not isinstance(document, dict) or document.get("info") != _INFO:
                raise InputError(
                    f"{path} was not written by `eyespot teach`, which never replaces other files. "
                    "Name a new file with --labels."
                )
            self.earlier = TaughtFile(path)
        self._class_changes = self.earlier.class_changes if self.earlier else []
        self._latest = self.earlier.saved if self.earlier else 0
        self._rows: dict[str, _Row] = {}
        self._dormant: list[_Row] = []
        self._videos: dict[str, int] = {}
        self._keypoint_names: Sequence[str] = ()
        self._image_ids, self._box_ids = itertools.count(1), itertools.count(1)

    def now(self, after: int = 0) -> int:
        """The time in Unix ms, but later than any given before, even if the clock was set back."""
        self._latest = max(time.time_ns() // 10**6, self._latest + 1, after + 1)
        return self._latest

    def hold(
        self,
        samples: Iterable[Sample],
        edits: Mapping[str, Edit],
        classes: Sequence[str],
        keypoint_names: Sequence[str],
    ) -> None:
        """Take on the labels that are there, without writing. Those without an edit are copies."""
        self._keypoint_names = keypoint_names
        for sample in samples:
            self._rows[sample.name] = self._row_of(sample, edits.get(sample.name), classes)

    def hold_dormant(
        self, image_ids: set[object], classes: Sequence[str], changes: Sequence[ClassChange]
    ) -> None:
        """Keep earlier rows whose pictures are not in the set: they may come back."""
        if self.earlier is None:
            return
        document, boxes = self.earlier.document, defaultdict(list)
        for box in document["annotations"]:
            boxes[box["image_id"]].append(box)
        names = {row["id"]: changed_name(row["name"], changes) for row in document["categories"]}
        for image in document["images"]:
            if (key := image["id"]) in image_ids:
                marked = {**image, **self._marks(self.earlier.edits.get(key))}
                self._dormant.append(self._row(marked, boxes[key], document, names, classes))

    def _marks(self, edit: Edit | None) -> Document:
        return {"edit": edit.as_json(self.path.parent)} if edit else {"copied": True}

    def _row_of(self, sample: Sample, edit: Edit | None, classes: Sequence[str]) -> _Row:
        document = coco_document([sample], (), self.path.parent)
        image = {**document["images"][0], **self._marks(edit)}
        names = {row["id"]: row["name"] for row in document["categories"]}
        return self._row(image, document["annotations"], document, names, classes)

    def _row(
        self,
        image: Document,
        boxes: list[Document],
        origin: Document,
        names: Mapping[int, str | None],
        classes: Sequence[str],
    ) -> _Row:
        """A picture and its boxes, taken from the ids of their own document to this file's."""
        image = {**image, "id": next(self._image_ids)}
        videos = {video["id"]: video["file_name"] for video in origin.get("videos", ())}
        if video := videos.get(image.get("video_id")):
            image["video_id"] = self._videos.setdefault(video, len(self._videos) + 1)
        boxes = [{**box, "image_id": image["id"], "id": next(self._box_ids)} for box in boxes]
        return _Row(json.dumps(image), _boxes_text(boxes, names, classes))

    def save(self, name: str, labelled: tuple[Sample, Edit] | None, classes: Sequence[str]) -> None:
        """Write, with new labels or none for one picture. A failure changes nothing."""
        rows = dict(self._rows)
        if labelled:
            rows[name] = self._row_of(*labelled, classes)
        else:
            rows.pop(name, None)
        self._write(rows, self._dormant, classes, self._class_changes)

    def save_classes(
        self, before: Sequence[str], classes: Sequence[str], changes: Sequence[ClassChange]
    ) -> None:
        """Write, with the boxes of the classes `before` taken through the changes."""
        names = {key: changed_name(name, changes) for key, name in enumerate(before, 1)}

        def changed(row: _Row) -> _Row:
            if not changes:
                return row
            return row._replace(boxes=_boxes_text(json.loads(f"[{row.boxes}]"), names, classes))

        rows = {name: changed(row) for name, row in self._rows.items()}
        self._write(rows, [*map(changed, self._dormant)], classes, [*self._class_changes, *changes])

    def _write(
        self,
        rows: dict[str, _Row],
        dormant: list[_Row],
        classes: Sequence[str],
        class_changes: list[ClassChange],
    ) -> None:
        folder = self.path.parent
        head = coco_document([], classes, folder, keypoint_names=self._keypoint_names)
        head = {"info": _INFO, "categories": head["categories"]}
        if self._videos:
            head["videos"] = [{"id": key, "file_name": name} for name, key in self._videos.items()]
        record: Document = {"saved": self.now(), "class_changes": class_changes}
        if self._source:
            record["source"] = relative_path(self._source, folder)
        kept = f',\n"dormant": {{{_lists(dormant)}}}' if dormant else ""
        teach = f'"teach": {{{json.dumps(record)[1:-1]}{kept}}}'
        text = f"{{{json.dumps(head)[1:-1]},\n{_lists(rows.values())},\n{teach}}}\n"
        with replacing(self.path) as scratch:
            scratch.write_text(text, encoding="ascii")
            if _stamp(self.path) not in (self._stamp, None):
                raise ConflictError(
                    f"Another program has changed {self.path.name}. Start `eyespot teach` again "
                    "to go on from those labels."
                )
        self._stamp = _stamp(self.path)
        self._rows, self._dormant, self._class_changes = rows, dormant, class_changes


def _boxes_text(
    boxes: list[Document], names: Mapping[int, str | None], classes: Sequence[str]
) -> str:
    """`names` gives the class of each category id, or None to drop its boxes."""
    named = ((box, names[box["category_id"]]) for box in boxes)
    rows = [{**box, "category_id": classes.index(name) + 1} for box, name in named if name]
    return json.dumps(rows)[1:-1]
