"""The pictures being taught, with their labels as they stand. Every change is saved first."""

import copy
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from eyespot.apps.teach.label_file import ConflictError, LabelFile
from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.io.sample import Sample
from eyespot.ops.boxes import iou, sides

MAX_CLASSES, MAX_NAME = 1000, 100
_SAME_OBJECT = 0.5


class LabelStore:
    """Pictures by number. Threads may share it: `labelled` and `classes` are replaced, not changed.

    Attributes:
        labelled: each picture that has boxes, or is known to have none. A sample is `partial`
            until the user has said that nothing more is in it.
        at_start: `labelled` as it was before any change.
        version: counts all changes.
        half_done: whether the last change left a picture unfinished.
        edited: the version at which each picture was last changed.
    """

    def __init__(
        self,
        source: Path,
        pictures: Sequence[Sample],
        labelled: dict[int, Sample],
        classes: Sequence[str],
        file: LabelFile,
    ) -> None:
        self.source, self.pictures, self.file = source, pictures, file
        self.labelled, self.classes = labelled, tuple(classes)
        self.at_start, self.version, self.half_done = labelled, 0, False
        self.edited: dict[int, int] = {}
        self.changed = threading.Condition()

    def finished(self) -> list[int]:
        """The pictures in which every object has its box."""
        return [index for index, sample in self.labelled.items() if not sample.partial]

    def label(
        self, index: int, boxes: Detections, rejected: np.ndarray, *, done: bool, revision: int
    ) -> int:
        """Replace a picture's labels, which were last seen at `revision`; gives the new revision.

        The boxes' `class_id` counts through `classes`, and their names are not read.
        """
        with self.changed:
            if revision != self.edited.get(index, 0):
                raise ConflictError("This picture was changed in another tab.")
            sample = self._relabelled(index, boxes, rejected, done)
            labelled = {**self.labelled, index: sample}
            # An emptied picture keeps its entry if the user's older labels would else come back.
            if not (done or len(boxes) or len(rejected) or index in self.at_start):
                del labelled[index]
            self.file.save({sample.name: labelled.get(index)}, self.classes)
            self.labelled, self.edited = labelled, {**self.edited, index: self.version + 1}
            self.half_done = not done
            self._announce()
            return self.version

    def _relabelled(
        self, index: int, boxes: Detections, rejected: np.ndarray, done: bool
    ) -> Sample:
        before = self.labelled.get(index, self.pictures[index])
        edges = np.concatenate([boxes.xyxy, rejected])
        if not (np.isfinite(edges).all() and (sides(edges) >= 0).all()):
            raise InputError("A box is left, top, right and bottom, in that order.")
        if not ((boxes.class_id >= 0) & (boxes.class_id < len(self.classes))).all():
            raise InputError("A box has a class that does not exist.")
        sample = copy.copy(before)
        sample.labels = _with_details(_named(boxes, self.classes), before.labels)
        # An object that was rejected and then boxed after all must not be taught both ways.
        sample.rejected = rejected[iou(rejected, boxes.xyxy).max(1, initial=0) < _SAME_OBJECT]
        sample.partial = not done
        return sample

    def name_class(self, name: str, instead_of: str | None = None) -> int:
        """Add a class, or rename one; gives its number."""
        name = checked_name(name)
        with self.changed:
            if name in self.classes:
                if instead_of in (None, name):
                    return self.classes.index(name)
                raise InputError(f"There is already a class {name!r}.")
            if instead_of is None and len(self.classes) >= MAX_CLASSES:
                raise InputError(f"There can be at most {MAX_CLASSES} classes.")
            if instead_of not in (None, *self.classes):
                raise ConflictError("This class was renamed in another tab.")
            kept = tuple(name if each == instead_of else each for each in self.classes)
            classes = kept if instead_of else (*kept, name)
            renamed = {
                index: sample.with_labels(_named(sample.labels, classes))
                for index, sample in self.labelled.items()
                if instead_of and instead_of in sample.labels.class_name
            }
            self.file.save({sample.name: sample for sample in renamed.values()}, classes)
            self.classes, self.labelled = classes, {**self.labelled, **renamed}
            if instead_of:
                self._announce()
            return classes.index(name)

    def wait(self, version: int, seconds: float) -> bool:
        """Wait for a later version; False if the time runs out first."""
        with self.changed:
            return self.changed.wait_for(lambda: self.version > version, seconds)

    def _announce(self) -> None:
        self.version += 1
        self.changed.notify_all()


def checked_name(name: str) -> str:
    """A class name without spaces around it."""
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise InputError(f"A class needs a name of 1 to {MAX_NAME} printable characters.")
    return name


def _named(boxes: Detections, classes: Sequence[str]) -> Detections:
    return boxes.replace(class_name=[classes[n] for n in boxes.class_id.tolist()])


def _with_details(boxes: Detections, before: Detections) -> Detections:
    """Keypoints and track ids, which the page does not show, stay with their objects."""
    if not (len(boxes) and len(before)):
        return boxes
    overlaps = iou(boxes.xyxy, before.xyxy)
    rows, same = overlaps.argmax(1), overlaps.max(1) >= _SAME_OBJECT
    if before.keypoints is not None:
        boxes = boxes.replace(keypoints=before.keypoints[rows] * same[:, None, None])
    if before.track_id is not None:
        boxes = boxes.replace(track_id=np.where(same, before.track_id[rows], -1))
    return boxes
