"""The jobs of `eyespot name`."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from eyespot.apps.naming.photos import name_photos
from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.io.images import ImageLike
from eyespot.output.drawing import annotate
from eyespot.output.formats import Origin
from eyespot.output.pictures import write_image
from eyespot.runner.inputs import Inputs, Item
from eyespot.runner.job import Emit, Job, Outcome, fault_of

_log = logging.getLogger("eyespot")


def _drawn(image: ImageLike, found: Detections) -> np.ndarray:
    return annotate(image, found, labels=found.class_name.tolist())


@dataclass(frozen=True, kw_only=True)
class NameVideoJob(Job):
    """`options` are those of `name_video`."""

    subtitles: Path
    script: Path | None
    options: Mapping[str, Any]

    def process_video(self, item: Item, emit: Emit) -> None:
        from eyespot.apps.naming.video import name_video
        from eyespot.io.video import read_frames
        from eyespot.output.video import VideoWriter

        result = name_video(item.path, self.subtitles, self.script, **self.options)
        faces = result.by_frame()
        for index, (found, time) in enumerate(zip(faces, result.times, strict=True)):
            emit(self.outcome(found, Origin(item.name, index, time), len(found)))
        if self.outputs.annotated:
            path = self.outputs.copy_path(self.outputs.annotated, item)
            with VideoWriter(path, like=item.path, overwrite=True) as writer:
                for frame, found in zip(read_frames(item.path), faces, strict=True):
                    writer.write(_drawn(frame.image, found), frame.time)
        named = sum(track.boxes.class_id[0] >= 0 for track in result.tracks)
        _log.info(f"Named {named} of {len(result.tracks)} tracks.")


@dataclass(frozen=True, kw_only=True)
class NamePhotosJob(Job):
    """`captions` go by absolute path, and `options` are those of `name_photos`."""

    captions: Mapping[Path, str]
    options: Mapping[str, Any]

    def items(self, inputs: Inputs) -> Iterator[Item]:
        return (item for item in super().items(inputs) if Path(item.path) in self.captions)

    def pictures(self, items: Iterator[Item]) -> Iterator[tuple[Item, list[Outcome]]]:
        """All photos at once, since each tells who is in the others."""
        photos = {Path(item.path): item for item in items}
        result = name_photos({path: self.captions[path] for path in photos}, **self.options)
        unread = iter(result.unread)
        for path, item in photos.items():
            if (found := result.faces.get(path)) is None:
                yield item, [Outcome(fault=InputError(next(unread)))]
            else:
                outcome = self.outcome(found, Origin(item.name), len(found))
                yield item, [outcome._replace(fault=fault_of(self._copy, item, found))]
        ids = [each for found in result.faces.values() for each in found.class_id]
        _log.info(f"Named {sum(n >= 0 for n in ids)} of {len(ids)} faces.")

    def _copy(self, item: Item, found: Detections) -> None:
        if self.outputs.annotated:
            path = self.outputs.copy_path(self.outputs.annotated, item)
            write_image(path, _drawn(item.path, found), overwrite=True)
