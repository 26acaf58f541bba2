"""The files of one input. One that cannot be written does not keep the others from it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import OutputError
from eyespot.files import FileKind, write_file
from eyespot.io.arrays import MAX_PIXELS
from eyespot.output.pictures import pixel_slices, write_image
from eyespot.runner.inputs import Item
from eyespot.runner.outputs import Outputs, discard

_YOLO_FILE = FileKind("a file of YOLO labels")


def write_labels(path: Path, text: str) -> None:
    write_file(path, text.encode(errors="backslashreplace"), _YOLO_FILE, overwrite=True)


class Copies:
    """Writes crops and labels at once, and gathers a picture's pages until `finish`.

    The run has checked every path before, so whatever is in the way is replaced.
    """

    def __init__(self, outputs: Outputs, item: Item, profile: bytes | None = None) -> None:
        self._outputs, self._item, self._profile = outputs, item, profile
        self._pages = defaultdict[Path, list[tuple[np.ndarray, float | None]]](list)
        self._pixels = Counter[Path]()
        self._faults: list[OutputError] = []

    def write_labels(self, frame: int | None, text: str) -> None:
        with self._attempt(path := self._outputs.label_path(self._item, frame)):
            write_labels(path, text)

    def write_crops(self, frame: int | None, image: np.ndarray, found: Detections) -> None:
        if not self._outputs.crops:
            return
        numbers = Counter[str]()
        for box, name in zip(found.xyxy, found.class_name.tolist(), strict=True):
            numbers[name.casefold()] += 1
            path = self._outputs.crop_path(self._item, frame, name, numbers[name.casefold()])
            with self._attempt(path):
                self._write(path, [image[pixel_slices(box)]])

    def add_page(self, place: Path, image: np.ndarray, duration: float | None) -> None:
        self._pixels[place] += image.shape[0] * image.shape[1]
        if self._pixels[place] <= MAX_PIXELS:
            self._pages[place].append((image, duration))

    def finish(self) -> None:
        """Write the gathered pages, and raise the first fault of any file."""
        for place, pages in self._pages.items():
            with self._attempt(path := self._outputs.copy_path(place, self._item)):
                if self._pixels[place] > MAX_PIXELS:
                    limit = f"{MAX_PIXELS // 10**6} megapixels"
                    raise OutputError(f"{path} cannot be written: its pages exceed {limit}.")
                times = [round(1000 * duration) for _, duration in pages if duration]
                timing = {"duration": times} if times else {}
                self._write(path, [image for image, _ in pages], **timing)
        if self._faults:
            raise self._faults[0]

    def _write(self, path: Path, pages: list[np.ndarray], **details: Any) -> None:
        details |= {"icc_profile": self._profile}
        write_image(path, pages, overwrite=True, durable=self._outputs.durable, **details)

    @contextmanager
    def _attempt(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OutputError as fault:
            self._faults = self._faults or [fault]
            discard(path)
