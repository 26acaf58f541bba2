"""What every detector offers, whatever its method."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.detections import Detections, check_min_confidence
from eyespot.errors import InputError
from eyespot.io.images import ImageLike, as_pixels, image_size, read_pixels
from eyespot.io.pages import check_single
from eyespot.io.sketches import SKETCH_LENGTH
from eyespot.learn.risk import least_risk_threshold
from eyespot.ops.grey import is_grey, to_grey
from eyespot.storage import Model, Stored, require, require_array

if TYPE_CHECKING:
    from eyespot.io.sample import Sample
    from eyespot.tracking.stream import Stream


@dataclass(frozen=True)
class SearchOptions:
    """What to look for. Sizes are the root of a box's area; None leaves it to the model."""

    min_size: float | None = None
    max_size: float | None = None
    angles: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        for name, size in (("min_size", self.min_size), ("max_size", self.max_size)):
            if size is not None and not size > 0:
                raise InputError(f"{name} must be a positive number of pixels, not {size}.")
        if self.min_size and self.max_size and self.min_size > self.max_size:
            raise InputError(f"min_size ({self.min_size}) is above max_size ({self.max_size}).")
        if self.angles is not None and not (self.angles and all(map(math.isfinite, self.angles))):
            raise InputError("angles must hold one or more numbers of degrees.")

    def shrunk(self, factor: float) -> Self:
        """The same search, in a picture that is smaller by this factor."""
        low, high = (size and size / factor for size in (self.min_size, self.max_size))
        return replace(self, min_size=low, max_size=high)

    def allows(self, sizes: np.ndarray) -> np.ndarray:
        """A mask of the sizes that lie within the limits given."""
        return (sizes >= (self.min_size or 0)) & (sizes <= (self.max_size or math.inf))


@dataclass(frozen=True, eq=False)
class ClassMetrics(Stored, kind="class-figures"):
    """How one class fared on the held-back pictures; None where they held none of it."""

    name: str
    trained_on: int
    held_back: int
    ap50: float | None = None
    precision: float | None = None
    recall: float | None = None


@dataclass(frozen=True, eq=False)
class TrainingRecord(Stored, kind="training-record"):
    """What a model learned from, and how far to trust it."""

    fingerprints: np.ndarray
    held_back_pictures: int = 0
    figures: tuple[ClassMetrics, ...] = ()
    notes: tuple[str, ...] = ()
    sketches: np.ndarray | None = None

    def __post_init__(self) -> None:
        require_array(self.fingerprints, "fingerprints", np.uint64, (None,))
        if self.sketches is not None:
            require_array(self.sketches, "sketches", np.float32, (None, SKETCH_LENGTH))


@dataclass(frozen=True, eq=False, kw_only=True)
class Detector(Model):
    """Finds objects in pictures. It never changes, so threads and processes may share it.

    Attributes:
        method: its name in the table of `eyespot.methods`.
        class_names: what `class_id` counts through.
        threshold: the default `min_confidence`.
        count_thresholds: for each class, the confidence at which held-back pictures were counted
            best.
        needs_colour: its held-back pictures showed that it fails in grey, so it refuses that.
        training: what it learned from, if it was trained here.
    """

    method: str
    class_names: tuple[str, ...]
    threshold: float = 0.5
    count_thresholds: tuple[float, ...] | None = None
    needs_colour: bool = False
    training: TrainingRecord | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        require(all(isinstance(name, str) for name in self.class_names), "a class has no name")
        require(0 <= self.threshold <= 1, "the threshold is outside 0..1")
        if (own := self.count_thresholds) is not None:
            sound = len(own) == len(self.class_names) and all(0 <= each <= 1 for each in own)
            require(sound, "the thresholds for counting do not suit the classes")

    @property
    def sees_colour(self) -> bool:
        """False if `find` gives the same for a picture as for its `to_grey`."""
        return True

    @property
    def thresholds(self) -> float | np.ndarray:
        """`threshold`, or one for each class where they differ."""
        return self.threshold

    @property
    def learns_corners(self) -> bool:
        """Whether `corners` are turned boxes that it learned from labels."""
        return False

    @property
    def sees_motion(self) -> bool:
        """Whether the frame before makes a difference; `for_pair` then says how."""
        return False

    def for_pair(self, now: np.ndarray, before: np.ndarray) -> "Detector":
        """A detector for the frame `now` alone, which knows the different frame before it."""
        return self

    def find(self, pixels: np.ndarray, search: SearchOptions) -> Detections:
        """The method itself: every candidate in contiguous grey or RGB bytes, in any order."""
        raise NotImplementedError

    def reduction(
        self, size: tuple[int, int], search: SearchOptions
    ) -> tuple[float, SearchOptions]:
        """The scale to which a picture of this width and height may shrink at no loss.

        With it comes the search spelt out, so that it can be scaled along with the picture.
        """
        return 1.0, search

    @overload
    def detect(self, image: ImageLike, **options: Any) -> Detections: ...

    @overload
    def detect(
        self, image: list[Any] | tuple[ImageLike, ...], **options: Any
    ) -> list[Detections]: ...

    def detect(  # type: ignore[misc]
        self,
        image: Any,
        *,
        min_size: float | None = None,
        max_size: float | None = None,
        min_confidence: float | None = None,
        angles: Sequence[float] | None = None,
        region: Sequence[float] | None = None,
        classes: Sequence[str] | None = None,
        bgr: bool = False,
        bit_depth: int | None = None,
    ) -> Detections | list[Detections]:
        """Find objects, best first.

        Args:
            image: an RGB or grey array, a Pillow image or a path. A list of them is searched on
                all cores, and gives a list.
            min_size, max_size: limits on the square root of a box's area, in pixels.
            min_confidence: filters the final list and nothing else; the default is `threshold`.
            angles: degrees clockwise at which objects may stand.
            region: left, top, right and bottom of the part to search.
            classes: the names of the classes to keep.
            bgr: the array is in OpenCV's channel order.
            bit_depth: how many bits the camera uses, of a picture with 16.
        """
        floor = self.thresholds if min_confidence is None else self.confidence_floor(min_confidence)
        if classes is not None:
            floor = np.where(self._among(classes), floor, np.inf)
        search = SearchOptions(
            min_size, max_size, None if angles is None else tuple(map(float, angles))
        )

        def detect_one(one: ImageLike) -> Detections:
            check_single(one)
            found, size = self._candidates(one, search, region, bgr, bit_depth)
            if not len(found):
                return found
            order = (-found.confidence).argsort(kind="stable")
            return found[order[found.reaches(floor)[order]]].clipped(*size)

        return parallel_map(detect_one, image) if _is_several(image) else detect_one(image)

    def _among(self, classes: Sequence[str]) -> list[bool]:
        wanted = {classes} if isinstance(classes, str) else set(classes)
        if unknown := wanted - set(self.class_names):
            known = ", ".join(self.class_names)
            raise InputError(f"The model has no class {min(unknown)!r}. It has: {known}.")
        return [name in wanted for name in self.class_names]

    def _candidates(
        self, image: ImageLike, search: SearchOptions, region: Any, bgr: bool, bit_depth: int | None
    ) -> tuple[Detections, tuple[int, int]]:
        """All that `find` gives, and the picture's width and height."""
        if region is None and bit_depth is None and isinstance(image, str | os.PathLike):
            size = image_size(image)
            return self._find_in_file(Path(image), *size, search), size
        pixels = self._pixels(image, bgr, bit_depth)
        self.check_colour(pixels, image)
        if region is None:
            return self.find(pixels, search), pixels.shape[1::-1]
        return self._find_in_region(pixels, region, search), pixels.shape[1::-1]

    def detect_moving(
        self, pixels: ImageLike, previous: ImageLike | None, *, bgr: bool = False, **options: Any
    ) -> Detections:
        """`detect`, given the frame before.

        That frame counts only if the detector `sees_motion`, and it has the same size and other
        pixels: a new size is a new shot, and a repeated frame says nothing of motion.
        """
        if previous is None or not self.sees_motion:
            return self.detect(pixels, bgr=bgr, **options)
        depth = options.get("bit_depth")
        now, before = (as_pixels(each, bgr=bgr, bit_depth=depth) for each in (pixels, previous))
        moved = now.shape[:2] == before.shape[:2] and not np.array_equal(now, before)
        return (self.for_pair(now, before) if moved else self).detect(now, **options)

    def detect_sample(self, sample: "Sample", **options: Any) -> Detections:
        """`detect_moving` on a sample. The frame before it is read only if it is needed."""
        previous = sample.previous.source if self.sees_motion and sample.previous else None
        return self.detect_moving(sample.source, previous, **options)

    def check_colour(self, pixels: np.ndarray, image: ImageLike) -> None:
        """Refuse a grey picture, by its name, if the model `needs_colour`."""
        if self.needs_colour and is_grey(pixels):
            name = image if isinstance(image, str | os.PathLike) else "The picture"
            raise InputError(
                f"{name} is grey, and this model finds its objects by their colour. Train on grey "
                "pictures, or with --set colour=false."
            )

    def _pixels(self, image: ImageLike, bgr: bool, bit_depth: int | None) -> np.ndarray:
        if bgr and not self.sees_colour and isinstance(image, np.ndarray):
            # This spares a copy in RGB order.
            return to_grey(as_pixels(image, bit_depth=bit_depth), bgr=True)
        return as_pixels(image, bgr=bgr, bit_depth=bit_depth)

    def confidence_floor(self, min_confidence: float | None) -> float:
        """What a caller's `min_confidence` stands for."""
        check_min_confidence(min_confidence)
        return self.threshold if min_confidence is None else min_confidence

    def _find_in_file(
        self, path: Path, width: int, height: int, search: SearchOptions
    ) -> Detections:
        scale, spelt_out = self.reduction((width, height), search)
        pixels = read_pixels(path, scale)
        self.check_colour(pixels, path)
        if pixels.shape[:2] == (height, width):
            return self.find(pixels, search)
        # Decoders shrink by powers of two, and round the size up.
        factor = 2.0 ** round(math.log2(max(width, height) / max(pixels.shape[:2])))
        return self.find(pixels, spelt_out.shrunk(factor)).moved(scale=factor)

    def _find_in_region(self, pixels: np.ndarray, region: Any, search: SearchOptions) -> Detections:
        edges = np.asarray(region, float).ravel()
        if edges.shape != (4,) or not (edges[2:] > edges[:2]).all():
            raise InputError(f"region must be left, top, right and bottom, not {region}.")
        height, width = pixels.shape[:2]
        left, top, right, bottom = np.rint(edges.clip(0, [width, height] * 2)).astype(int)
        if left == right or top == bottom:
            return Detections()
        _, spelt_out = self.reduction((width, height), search)
        return self.find_within(pixels, slice(top, bottom), slice(left, right), spelt_out)

    def find_within(
        self, pixels: np.ndarray, rows: slice, columns: slice, search: SearchOptions
    ) -> Detections:
        """`find` in a part of the picture, with the boxes measured in the whole."""
        part = np.ascontiguousarray(pixels[rows, columns])
        return self.find(part, search).moved(shift=(columns.start, rows.start))

    def with_costs(self, *, miss: float = 1.0, false_alarm: float = 1.0) -> Self:
        """A copy whose threshold gives the least expected loss for these costs."""
        return replace(self, threshold=least_risk_threshold(miss=miss, false_alarm=false_alarm))

    def with_note(self, note: str) -> Self:
        """A copy of a trained model, with one more note on its training."""
        assert self.training
        return replace(self, training=replace(self.training, notes=(*self.training.notes, note)))

    def for_video(self) -> Self:
        """The detector that a stream runs."""
        return self

    def stream(self, **options: Any) -> "Stream":
        """An object that takes a video's frames in order; `options` are those of `Stream`."""
        from eyespot.tracking.stream import Stream

        return Stream(self.for_video(), **options)


def _is_several(image: Any) -> bool:
    """Whether this is a list of pictures, and not a picture as nested lists."""
    return isinstance(image, list | tuple) and not (
        image and (isinstance(image[0], list | tuple | Real) or getattr(image[0], "ndim", 2) < 2)
    )
