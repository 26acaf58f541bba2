"""The job of `eyespot detect`. It is the same on a thread and on a cluster's worker."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from os.path import realpath
from typing import Any, Self

import numpy as np

from eyespot.apps.detect import blur_report, coco_ids
from eyespot.apps.detect.blurring import BlurSearch, for_blurring
from eyespot.apps.detect.given_boxes import FileBoxes, in_pixels
from eyespot.detections import Detections
from eyespot.detector import Detector
from eyespot.errors import InputError
from eyespot.io.images import as_pixels, as_rgb, image_size, read_header
from eyespot.io.levels import of_depth
from eyespot.output.formats import FORMATS, YOLO_OBB, Format, Origin, printable
from eyespot.output.redaction import Look, redact
from eyespot.runner.copies import Copies, write_labels
from eyespot.runner.inputs import InputKind, Inputs, Item
from eyespot.runner.job import Emit, Job, Outcome, Still
from eyespot.runner.names import CLASS_LIST
from eyespot.runner.progress import Progress


@dataclass(frozen=True, kw_only=True)
class DetectJob(Job):
    """Find objects, and write their rows, labels, crops and copies.

    Attributes:
        options: those of `Detector.detect`.
        category_ids: what to write for each `class_id` of the model; None writes it as it is.
        track: link a video's detections into tracks.
        labelled: drawn boxes get their class and confidence.
        boxes: more boxes to blur, by an input's real path.
        video_search: what takes the place of `detector` and `options` in video.
        usual_thresholds: the detector's, before they were lowered for blurring.
    """

    formats = tuple(FORMATS)
    resumable = True

    detector: Detector
    options: Mapping[str, Any] = field(default_factory=dict)
    category_ids: tuple[int, ...] | None = None
    track: bool = True
    labelled: bool = True
    boxes: Mapping[str, FileBoxes] = field(default_factory=dict)
    look: Look = "box"
    video_search: BlurSearch | None = None
    usual_thresholds: float | np.ndarray = 0.0

    @property
    def format(self) -> Format:
        return YOLO_OBB if self.outputs.labels and self.detector.learns_corners else super().format

    def prepared(self, inputs: Inputs) -> Self:
        names, format, sole = self.detector.class_names, self.outputs.format, inputs.sole()
        # A bad option is one error now, and not one for each picture.
        self.detector.detect(np.zeros((1, 1), np.uint8), **self.options)
        if self.bit_depth is not None:
            of_depth(self.bit_depth)
        if format == "mot" and not inputs.problems and (not sole or sole.kind is InputKind.PICTURE):
            raise InputError("MOT text holds the tracks of one video, so the source must be one.")
        job = replace(self, outputs=replace(self.outputs, crop_classes=names))
        job = job._for_blurring() if self.outputs.blurred else job
        if self.track and self.columns and any(i.kind is not InputKind.PICTURE for i in inputs):
            job = replace(job, columns=(*self.columns, "track_id"))
        if format == "coco":
            coco_ids.check_ids(inputs)
            job = replace(job, category_ids=coco_ids.category_ids(names, inputs))
        return job

    def _for_blurring(self) -> Self:
        detector, options = for_blurring(self.detector, self.options, video=False)
        return replace(
            self,
            detector=detector,
            options=options,
            video_search=for_blurring(self.detector, self.options, video=True),
            usual_thresholds=self.detector.thresholds,
        )

    def items(self, inputs: Inputs) -> Iterator[Item]:
        items = super().items(inputs)
        if self.outputs.format != "coco" or coco_ids.counts_pages(inputs):
            return items
        return coco_ids.numbered(items)

    def process_picture(self, item: Item, emit: Emit) -> None:
        """Detect, write the picture's own files, and give its rows."""
        if self.outputs.format == "coco":
            coco_ids.check_pages(item)
        plain = self.outputs.has_pictures and not item.sample
        copies = Copies(self.outputs, item, read_header(item.path).profile if plain else None)
        for still, found in self._searched(item):
            origin = still.origin
            if self.outputs.labels:
                size = as_pixels(still.image).shape[1::-1] if origin.frame is not None else None
                origin = origin._replace(size=size or image_size(item.path))
            if (
                self.outputs.annotated
                or self.outputs.blurred
                or (self.outputs.crops and len(found))
            ):
                self._copy(item, still, found, copies)
            emit(self.results(item, found, origin, copies))
        copies.finish()

    def videos(
        self, items: Iterable[Item], progress: Progress, emit: Emit
    ) -> Iterator[tuple[Item, Exception | None]]:
        from eyespot.apps.detect.videos import process_videos  # Pictures need no FFmpeg.

        return process_videos(self, items, progress, emit)

    def results(self, item: Item, found: Detections, origin: Origin, copies: Copies) -> Outcome:
        """The rows of a picture or frame. YOLO's go to a file of their own instead."""
        counts = None
        if self.outputs.blurred:
            given = len(in_pixels(self.given(item), origin.frame, (1, 1)))
            counts = blur_report.hidden_counts(found, self.usual_thresholds, given)
        if self.category_ids is not None:
            found = found.replace(class_id=np.take(self.category_ids, found.class_id))
        outcome = self.outcome(found, origin, len(found))._replace(counts=counts)
        if not self.outputs.labels:
            return outcome
        copies.write_labels(origin.frame, outcome.rows)
        return outcome._replace(rows="")

    def remark(self, counts: Mapping[str, int]) -> str | None:
        return blur_report.remark(counts) if self.outputs.blurred else None

    def finish(self) -> None:
        if self.outputs.labels:
            names = "".join(printable(name) + "\n" for name in self.detector.class_names)
            write_labels(self.outputs.labels / f"{CLASS_LIST}.txt", names)

    def given(self, item: Item) -> FileBoxes:
        """What the user added to an input."""
        return self.boxes.get(realpath(item.path), {}) if self.boxes else {}

    def hidden(
        self, image: np.ndarray, found: Detections, given: FileBoxes, frame: int | None
    ) -> np.ndarray:
        """The blurred copy of a picture or frame."""
        added = in_pixels(given, frame, image.shape[1::-1])
        return redact(image, Detections(np.r_[found.xyxy, added.xyxy]), look=self.look)

    def annotated(self, image: np.ndarray, found: Detections) -> np.ndarray:
        from eyespot.output.drawing import annotate

        skeleton = getattr(self.detector, "skeleton", ())
        return annotate(image, found, labels=self.labelled, skeleton=skeleton)

    def _searched(self, item: Item) -> Iterator[tuple[Still, Detections]]:
        options, previous = {**self.options, "bit_depth": self.bit_depth}, None
        for still in self.stills(item):
            if item.sample:
                yield still, self.detector.detect_sample(item.sample, **options)
            else:
                yield still, self.detector.detect_moving(still.image, previous, **options)
            previous = still.image if still.duration else None

    def _copy(self, item: Item, still: Still, found: Detections, copies: Copies) -> None:
        image, frame = as_rgb(as_pixels(still.image, bit_depth=self.bit_depth)), still.origin.frame
        copies.write_crops(frame, image, found)
        if self.outputs.blurred:
            image = self.hidden(image, found, self.given(item), frame)
            copies.add_page(self.outputs.blurred, image, still.duration)
        if self.outputs.annotated:
            copies.add_page(self.outputs.annotated, self.annotated(image, found), still.duration)
