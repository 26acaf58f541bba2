"""The COCO file that holds every label made here, rewritten whole after each change."""

import itertools
import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from eyespot.errors import InputError
from eyespot.files import replacing
from eyespot.io.dataset import Dataset
from eyespot.io.documents import read_json
from eyespot.io.labels.coco_writer import coco_document
from eyespot.io.sample import Sample

_INFO = {"description": "Labels made with eyespot teach"}

Document = dict[str, Any]


class ConflictError(InputError):
    """A change rests on labels that have since been changed elsewhere."""


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


class LabelFile:
    """Keeps each picture's rows as text, so that saving 10,000 costs little more than one.

    Attributes:
        earlier: what the file held when it was opened, if there was one.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._stamp = path, _stamp(path)
        self.earlier: Document = {}
        if self._stamp:
            self.earlier = read_json(path) if path.suffix.lower() == ".json" else {}
            if not isinstance(self.earlier, dict) or self.earlier.get("info") != _INFO:
                raise InputError(
                    f"{path} was not written by `eyespot teach`, which never replaces other files. "
                    "Name a new file with --labels."
                )
        self._rows: dict[object, tuple[str, str]] = {}
        self._videos: dict[str, int] = {}
        self._keypoint_names: Sequence[str] = ()
        self._image_ids, self._box_ids = itertools.count(1), itertools.count(1)

    def hold(self, known: Dataset, classes: Sequence[str], made_here: Collection[str]) -> None:
        """Take on the labels that are already there, without writing; others' are marked copies."""
        self._keypoint_names = known.keypoint_names
        for sample in known:
            marks = {} if sample.name in made_here else {"copied": True}
            self._rows[sample.name] = self._text_of(sample, classes, **marks)

    def hold_unread(self, read: Collection[object], classes: Sequence[str]) -> None:
        """Keep the earlier rows whose image ids were not `read`: their pictures may come back."""
        boxes = defaultdict(list)
        for row in self.earlier.get("annotations", ()):
            boxes[row["image_id"]].append(row)
        for image in self.earlier.get("images", ()):
            if (key := image["id"]) not in read:
                self._rows[key] = self._text(image, boxes[key], self.earlier, classes)

    def _text_of(self, sample: Sample, classes: Sequence[str], **marks: bool) -> tuple[str, str]:
        document = coco_document([sample], (), self.path.parent)
        image = {**document["images"][0], **marks}
        return self._text(image, document["annotations"], document, classes)

    def _text(
        self, image: Document, boxes: list[Document], origin: Document, classes: Sequence[str]
    ) -> tuple[str, str]:
        """A picture and its boxes, taken from the ids of their own document to this file's."""
        image = {**image, "id": next(self._image_ids)}
        for video in origin.get("videos", ()):
            if video["id"] == image.get("video_id"):
                image["video_id"] = self._videos.setdefault(
                    video["file_name"], len(self._videos) + 1
                )
                break
        ids = {row["id"]: classes.index(row["name"]) + 1 for row in origin["categories"]}
        own = {"image_id": image["id"]}
        rows = [
            {**row, **own, "id": next(self._box_ids), "category_id": ids[row["category_id"]]}
            for row in boxes
        ]
        return json.dumps(image), json.dumps(rows)[1:-1]

    def save(self, changes: Mapping[str, Sample | None], classes: Sequence[str]) -> None:
        """Write, with new labels or none for the named pictures. A failure changes nothing.

        A class may have a new name, but keeps its place in the list.
        """
        rows = dict(self._rows)
        for name, sample in changes.items():
            if sample is None:
                rows.pop(name, None)
            else:
                rows[name] = self._text_of(sample, classes)
        self._write(rows.values(), classes)
        self._rows = rows

    def _write(self, rows: Collection[tuple[str, str]], classes: Sequence[str]) -> None:
        head = coco_document([], classes, self.path.parent, keypoint_names=self._keypoint_names)
        parts = {
            "info": json.dumps(_INFO),
            "categories": json.dumps(head["categories"]),
            "images": "[\n" + ",\n".join([image for image, _ in rows]) + "\n]",
            "annotations": "[\n" + ",\n".join([boxes for _, boxes in rows if boxes]) + "\n]",
        }
        if self._videos:
            videos = [{"id": key, "file_name": name} for name, key in self._videos.items()]
            parts["videos"] = json.dumps(videos)
        text = "{" + ",\n".join(f'"{key}": {part}' for key, part in parts.items()) + "}\n"
        with replacing(self.path) as scratch:
            scratch.write_text(text, encoding="ascii")
            if _stamp(self.path) not in (self._stamp, None):
                raise ConflictError(
                    f"Another program has changed {self.path.name}. Start `eyespot teach` again "
                    "to go on from those labels."
                )
        self._stamp = _stamp(self.path)
