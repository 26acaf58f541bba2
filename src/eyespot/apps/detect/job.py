"""The work on one picture or frame. It is the same on a thread and on a cluster's worker."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from os.path import realpath
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eyespot.apps.detect.inputs import Item
from eyespot.apps.detect.outputs import Outputs
from eyespot.detections import Detections
from eyespot.detector import Detector
from eyespot.errors import InputError, MissingExtraError
from eyespot.files import replacing
from eyespot.io.images import image_size, read_header, read_image
from eyespot.output.formats import FORMATS, Origin
from eyespot.output.pictures import pixel_slices, write_image
from eyespot.output.redaction import redact

# What one bad input can raise. Anything else, such as a full disk, ends the run.
INPUT_FAULTS = (InputError, MissingExtraError)


class Outcome(NamedTuple):
    """An input's rows and how many they are, or why it has none."""

    rows: str = ""
    objects: int = 0
    problem: str | None = None


@dataclass(frozen=True)
class Job:
    """All that a worker needs to know.

    Attributes:
        options: those of `Detector.detect`.
        classes: the names to keep; None keeps all.
        category_ids: what to write for each `class_id` of the model; None writes it as it is.
        track: link a video's detections into tracks.
        boxes: more boxes to blur, by an input's real path and frame.
    """

    detector: Detector
    outputs: Outputs = field(default_factory=Outputs)
    options: Mapping[str, Any] = field(default_factory=dict)
    classes: tuple[str, ...] | None = None
    category_ids: tuple[int, ...] | None = None
    track: bool = True
    boxes: Mapping[tuple[str, int | None], Detections] = field(default_factory=dict)

    def process_picture(self, item: Item) -> Outcome:
        """Detect, write the picture's own files, and give its rows."""
        try:
            found = self.chosen(self._detect(item))
            frame = item.sample.frame if item.sample else None
            size = None
            if self.outputs.labels:
                size = item.sample.size if item.sample else image_size(item.path)
            if self.outputs.has_pictures:
                self._write_pictures(item, frame, found)
        except INPUT_FAULTS as error:
            return Outcome(problem=str(error))
        origin = Origin(item.name, frame, None, size, item.image_id)
        return Outcome(self.rows(item, found, origin), len(found))

    def chosen(self, found: Detections) -> Detections:
        return found if self.classes is None else found[np.isin(found.class_name, self.classes)]

    def rows(self, item: Item, found: Detections, origin: Origin) -> str:
        """The text for the file of results. YOLO's goes to a file of its own instead."""
        if self.category_ids is not None:
            found = found.replace(class_id=np.take(self.category_ids, found.class_id))
        text = FORMATS[self.outputs.format].rows(found, origin) if len(found) else ""
        if not self.outputs.labels:
            return text
        with replacing(self.outputs.label_path(item, origin.frame)) as scratch:
            scratch.write_text(text)
        return ""

    def write_crops(
        self,
        item: Item,
        frame: int | None,
        image: np.ndarray,
        found: Detections,
        profile: bytes | None = None,
    ) -> None:
        numbers = Counter[str]()
        for box, name in zip(found.xyxy, found.class_name.tolist(), strict=True):
            numbers[name.casefold()] += 1
            path = self.outputs.crop_path(item, frame, name, numbers[name.casefold()])
            self._write(path, image[pixel_slices(box)], profile)

    def with_boxes(self, item: Item, frame: int | None, found: Detections) -> Detections:
        """What was found and what the user added, as bare boxes to hide."""
        own = self.boxes.get((realpath(item.path), frame)) if self.boxes else None
        bare = Detections(found.xyxy, found.confidence, found.class_id)
        return bare if own is None else Detections.concatenate([bare, own])

    def annotated(self, image: np.ndarray, found: Detections) -> np.ndarray:
        from eyespot.output.drawing import annotate

        return annotate(image, found, skeleton=getattr(self.detector, "skeleton", ()))

    def _detect(self, item: Item) -> Detections:
        if item.sample is None:
            return self.detector.detect(item.path, **self.options)
        return self.detector.detect_sample(item.sample, **self.options)

    def _write_pictures(self, item: Item, frame: int | None, found: Detections) -> None:
        outputs = self.outputs
        if not (len(found) or outputs.annotated or outputs.blurred):
            return
        image = item.sample.image if item.sample else read_image(item.path)
        profile = None if item.sample else read_header(item.path).profile
        if outputs.crops:
            self.write_crops(item, frame, image, found, profile)
        if outputs.blurred:
            image = redact(image, self.with_boxes(item, frame, found))
            self._write(outputs.copy_path(outputs.blurred, item), image, profile)
        if outputs.annotated:
            path = outputs.copy_path(outputs.annotated, item)
            self._write(path, self.annotated(image, found), profile)

    def _write(self, path: Path, image: np.ndarray, profile: bytes | None) -> None:
        write_image(path, image, icc_profile=profile, overwrite=True, durable=self.outputs.durable)
