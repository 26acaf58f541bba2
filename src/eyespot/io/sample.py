"""A picture with its labels."""

import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from eyespot.detections import Detections
from eyespot.errors import InputError
from eyespot.io.images import ImageLike, as_pixels, as_rgb, image_size, read_pixels, read_reduced
from eyespot.io.pages import has_pages
from eyespot.io.sketches import LEAST_SIDE, sketch_of

_NOTHING = Detections()


class Sample:
    """One picture and what is in it. A file is read each time that `image` is asked for.

    Args:
        image: a path, an RGB array or a Pillow image.
        labels: the objects; none means a picture of background.
        image_id: the picture's id in its COCO file, or its frame number in a video.
        group: samples of one group, such as frames of one shot, are held back together.
        rejected: (N, 4) boxes known to be no object; training keeps them as negatives.
        previous: the frame before this one, if the picture is part of a video.
        partial: the boxes are right, but more objects may be unboxed.
    """

    def __init__(
        self,
        image: ImageLike,
        labels: Detections | None = None,
        *,
        image_id: int | str | None = None,
        group: str | None = None,
        rejected: np.ndarray | None = None,
        previous: "Sample | None" = None,
        partial: bool = False,
    ) -> None:
        if labels is not None and not isinstance(labels, Detections):
            raise InputError(
                f"A sample's labels are a Detections, not a {type(labels).__name__}: "
                "eyespot.Detections(xyxy, class_name=...)."
            )
        self.path = image if isinstance(image, Path) else None
        if self.path is None and isinstance(image, str | os.PathLike):
            self.path = Path(image)
        self._source = image
        self.labels = _NOTHING if labels is None else labels
        self.image_id = image_id
        self.group = group
        self.previous = previous
        self.partial = partial
        self.rejected = np.asarray([] if rejected is None else rejected, np.float32).reshape(-1, 4)

    def __getstate__(self) -> dict:
        # Another process may have another working folder.
        return {**self.__dict__, "path": self.path and self.path.absolute()}

    def __repr__(self) -> str:
        return f"Sample({self.name}, {len(self.labels)} labels)"

    @property
    def file(self) -> Path | None:
        """The file that holds the picture: `path`, or else a video or label file."""
        return self.path

    @property
    def name(self) -> str:
        """What messages call the picture."""
        return str(self.file or "an array")

    @property
    def source(self) -> ImageLike:
        """What to pass to `detect`, which reads a file no larger than it needs.

        Labels are of a file's first page, which is the one that labelling tools show.
        """
        if self.path is None:
            return self._source
        return read_pixels(self.path) if has_pages(self.path) else self.path

    @property
    def image(self) -> np.ndarray:
        """The upright picture, (height, width, 3) uint8."""
        return as_rgb(self.source)

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height of the upright picture; a file's pixels are not decoded."""
        return image_size(self.path) if self.path else as_pixels(self.source).shape[1::-1]

    def reduced(self, scale: float) -> np.ndarray:
        """The picture at `scale` or larger: smaller than `image` where that is quicker to read."""
        return read_reduced(self.path, scale) if self.path else self.image

    @cached_property
    def fingerprint(self) -> int:
        """64 bits that tell whether a model has seen this picture, under whatever name."""
        return fingerprint_of(self.path.read_bytes() if self.path else self.image.tobytes())

    @cached_property
    def sketch(self) -> np.ndarray:
        """A few numbers that stay nearly the same when the picture is resized or saved again."""
        return sketch_of(self.reduced(min(LEAST_SIDE / min(self.size), 1)), self.size)

    def with_labels(self, labels: Detections) -> Self:
        """The same picture, labelled differently."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, labels=labels)
        return twin


def fingerprint_of(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], "little")
