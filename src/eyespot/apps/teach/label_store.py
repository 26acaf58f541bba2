"""The pictures being taught, with their labels as they stand. Every change is saved first."""

import copy
import threading
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eyespot.apps.teach.label_file import ConflictError, LabelFile
from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.io.labels.taught import ClassChange, Edit, changed_names, in_classes
from eyespot.io.sample import Sample
from eyespot.ops.boxes import sides
from eyespot.ops.overlaps import best_overlaps

MAX_CLASSES, MAX_NAME = 1000, 100
SAME_OBJECT = 0.5
"""The IoU from which two boxes are of one object."""


class ClassList(NamedTuple):
    """The names that `class_id` counts through, and the changes that have led to them."""

    names: tuple[str, ...]
    changes: tuple[ClassChange, ...] = ()


class LabelStore:
    """Pictures by number. Threads may share it: its attributes are replaced, never changed.

    Args:
        edits: the latest edit of each picture. One with the time 0 only says what an edit mends.

    Attributes:
        labelled: each picture that has boxes, or is known to have none. A sample is `partial`
            until the user has said that nothing more is in it.
        finished_at_start: the pictures that were finished before any change.
        version: counts all changes.
        half_done: whether the last change left a picture unfinished.
        renumbered: when a class was last deleted or merged, which gives the others new numbers.
    """

    def __init__(
        self,
        source: Path,
        pictures: Sequence[Sample],
        labelled: dict[int, Sample],
        classes: ClassList,
        file: LabelFile,
        edits: Mapping[int, Edit] | None = None,
    ) -> None:
        self.source, self.pictures, self.file = source, pictures, file
        self.labelled, self.classes, self.edits = labelled, classes, dict(edits or {})
        self.finished_at_start, self._labelled_at_start = set(self.finished()), set(labelled)
        self.version, self.half_done = 0, False
        self.renumbered = max((change.time for change in classes.changes), default=0)
        self.changed = threading.Condition()

    def sample(self, index: int) -> Sample:
        return self.labelled.get(index, self.pictures[index])

    def finished(self) -> list[int]:
        """The pictures in which every object has its box."""
        return [index for index, sample in self.labelled.items() if not sample.partial]

    def is_finished(self, index: int) -> bool:
        return index in self.labelled and not self.sample(index).partial

    def is_settled(self, index: int) -> bool:
        """Whether the user has checked a finished picture's labels, and kept them."""
        return bool(self._edit(index).settled)

    def edited_at(self, index: int) -> int:
        """When a picture was last changed in `teach`; 0 if never."""
        return self._edit(index).time

    def revision(self, index: int) -> int:
        """Grows with each change to a picture's labels, and outlasts a restart."""
        return max(self.edited_at(index), self.renumbered)

    def _edit(self, index: int) -> Edit:
        return self.edits.get(index) or Edit(0)

    def label(
        self,
        index: int,
        boxes: Detections,
        rejected: np.ndarray,
        *,
        done: bool,
        revision: int,
        settled: bool = False,
    ) -> int:
        """Replace a picture's labels, which were last seen at `revision`; gives the new revision.

        The boxes' `class_id` counts through the classes, and their names are not read.
        """
        with self.changed:
            if revision != self.revision(index):
                raise ConflictError("This picture was changed in another tab.")
            sample = self._relabelled(index, boxes, rejected, done)
            time = self.file.now(after=revision)
            edit = self._edit(index)._replace(time=time, settled=settled and done)
            labelled = {**self.labelled, index: sample}
            # An emptied picture keeps its entry if older labels would else come back.
            if not (done or len(boxes) or len(rejected) or index in self._labelled_at_start):
                del labelled[index]
            row = (sample, edit) if index in labelled else None
            self.file.save(sample.name, row, self.classes.names)
            self.labelled, self.edits = labelled, {**self.edits, index: edit}
            self.half_done = not done
            self._announce()
            return time

    def _relabelled(
        self, index: int, boxes: Detections, rejected: np.ndarray, done: bool
    ) -> Sample:
        names = self.classes.names
        edges = np.concatenate([boxes.xyxy, rejected])
        if not (np.isfinite(edges).all() and (sides(edges) >= 0).all()):
            raise InputError("A box is left, top, right and bottom, in that order.")
        if not ((boxes.class_id >= 0) & (boxes.class_id < len(names))).all():
            raise InputError("A box has a class that does not exist.")
        sample = copy.copy(self.sample(index))
        sample.labels = boxes.replace(class_name=[names[n] for n in boxes.class_id.tolist()])
        # An object that was rejected and then boxed after all must not be taught both ways.
        sample.rejected = rejected[best_overlaps(rejected, boxes.xyxy)[0] < SAME_OBJECT]
        sample.partial = not done
        return sample

    def add_class(self, name: str) -> int:
        """Gives its number, also if it was there already."""
        name = checked_name(name)
        with self.changed:
            names = self.classes.names
            if name not in names:
                if len(names) >= MAX_CLASSES:
                    raise InputError(f"There can be at most {MAX_CLASSES} classes.")
                self.file.save_classes(names, (*names, name), ())
                self.classes = self.classes._replace(names=(*names, name))
            return self.classes.names.index(name)

    def rename_class(self, old: str, new: str) -> None:
        new = checked_name(new)
        with self.changed:
            if new != old and new in self.classes.names:
                raise InputError(f"There is already a class {new!r}. Merge the two instead.")
            self._change_class(old, new)

    def remove_class(self, name: str, into: str | None = None) -> None:
        """Give its boxes to another class, or delete them."""
        with self.changed:
            if into not in (None, *self.classes.names):
                raise ConflictError("The classes were changed in another tab.")
            if self.classes.names == (name,):
                raise InputError("The only class cannot be deleted. Rename it, or add another.")
            self._change_class(name, into)

    def _change_class(self, old: str, new: str | None) -> None:
        before = self.classes.names
        if old not in before:
            raise ConflictError("The classes were changed in another tab.")
        if old == new:
            return
        latest = max(map(self.revision, self.edits), default=self.renumbered)
        change = ClassChange(self.file.now(after=latest), old, new)
        # A class that takes another's boxes keeps its own place.
        names = changed_names([n for n in before if n != old or new not in before], [change])
        self.file.save_classes(before, names, [change])
        self.labelled = {
            index: sample.with_labels(in_classes(sample.labels, names, [change]))
            for index, sample in self.labelled.items()
        }
        self.classes = ClassList(names, (*self.classes.changes, change))
        if len(names) < len(before):
            self.renumbered = change.time
        self._announce()

    def wait(self, version: int, seconds: float) -> bool:
        """Wait for a later version; False if the time runs out first."""
        with self.changed:
            return self.changed.wait_for(lambda: self.version > version, seconds)

    def _announce(self) -> None:
        self.version += 1
        self.changed.notify_all()


def checked_name(name: str) -> str:
    """A class name as the readers of labels spell it."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise InputError(f"A class needs a name of 1 to {MAX_NAME} printable characters.")
    return name
