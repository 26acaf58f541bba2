"""The job of `eyespot track`."""

import json
import logging
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from eyespot.detector import Detector
from eyespot.errors import InputError
from eyespot.io.video import read_frames
from eyespot.output.drawing import annotate
from eyespot.output.formats import Origin
from eyespot.output.video import VideoWriter
from eyespot.runner.inputs import Item
from eyespot.runner.job import Emit, Job, Outcome
from eyespot.runner.stopping import stop_request
from eyespot.tracking.following import Step, follow


@dataclass(frozen=True, kw_only=True)
class TrackJob(Job):
    """Follow one object by its colours. Ctrl-C ends the video and keeps the outputs.

    Attributes:
        start: the object's box in the first frame, or a detector that finds it.
        controls: write where it is and how it leans, in place of its box.
    """

    formats = ("table", "jsonl", "csv", "mot")

    start: tuple[float, ...] | Detector
    controls: bool = False

    def process_video(self, item: Item, emit: Emit) -> None:
        start: Any = self.start.detect if isinstance(self.start, Detector) else self.start
        frames = seen = 0
        with ExitStack() as stack, stop_request() as stop:
            writer = None
            if self.outputs.annotated:
                path = self.outputs.copy_path(self.outputs.annotated, item)
                writer = stack.enter_context(VideoWriter(path, like=item.path, overwrite=True))
            for step in follow(
                takewhile(lambda _: not stop.is_set(), read_frames(item.path)), start
            ):
                frame, found, _ = step
                frames, seen = frames + 1, seen + len(found)
                origin = Origin(item.name, frame.index, frame.time)
                if self.controls:
                    emit(_controls(step))
                elif seen:  # Until then the run has read nothing that could replace earlier rows.
                    emit(self.outcome(found, origin, len(found)))
                if writer:
                    writer.write(annotate(frame.image, found, labels=False), frame.time)
            if not seen:
                raise InputError(f"The model found nothing in {item.name} to follow. Give a --box.")
        logging.getLogger("eyespot").info(f"The object was seen in {seen} of {frames} frames.")


def _controls(step: Step) -> Outcome:
    frame, _, controls = step
    values = {k: round(v, 4) for k, v in controls._asdict().items()} if controls else {}
    row = {"frame": frame.index, "time": frame.time, "lost": not controls, **values}
    return Outcome(json.dumps(row) + "\n", frames=1)
