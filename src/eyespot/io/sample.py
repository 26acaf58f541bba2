"""A picture with its labels."""

import hashlib
import os
from functools import cached_property
from pathlib import Path

import numpy as np

from eyespot.detections import Detections
from eyespot.io.images import ImageLike, as_rgb, image_size, read_reduced


class Sample:
    """One picture and what is in it. A file is read each time that `image` is asked for.

    Args:
        image: a path, an RGB array or a Pillow image.
        labels: the objects; none means a picture of background.
        image_id: the picture's id in its COCO file, or its frame number in a video.
        group: samples of one group, such as frames of one shot, are held back together.
        rejected: (N, 4) boxes known to be no object; training keeps them as negatives.
        previous: the frame before this one, if the picture is part of a video.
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
    ) -> None:
        self.path = Path(image) if isinstance(image, str | os.PathLike) else None
        self.source = image
        self.labels = Detections() if labels is None else labels
        self.image_id = image_id
        self.group = group
        self.previous = previous
        self.rejected = np.asarray([] if rejected is None else rejected, np.float32).reshape(-1, 4)

    def __repr__(self) -> str:
        return f"Sample({self.name}, {len(self.labels)} labels)"

    @property
    def name(self) -> str:
        return str(self.path or "an array")

    @property
    def image(self) -> np.ndarray:
        """The upright picture, (height, width, 3) uint8."""
        return as_rgb(self.source)

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height of the upright picture; a file's pixels are not decoded."""
        return image_size(self.path) if self.path else self.image.shape[1::-1]

    def reduced(self, scale: float) -> np.ndarray:
        """The picture at `scale` or larger: smaller than `image` where that is quicker to read."""
        return read_reduced(self.path, scale) if self.path else self.image

    @cached_property
    def fingerprint(self) -> int:
        """64 bits that tell whether a model has seen this picture."""
        content = self.path.read_bytes() if self.path else self.image.tobytes()
        return int.from_bytes(hashlib.sha256(content).digest()[:8], "little")

    def with_labels(self, labels: Detections) -> "Sample":
        """The same picture, labelled differently."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, labels=labels)
        return twin
