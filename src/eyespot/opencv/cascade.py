"""OpenCV's `CascadeClassifier` and `groupRectangles`, with its names, arguments and results."""

import operator
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eyespot.errors import EyespotWarning, InputError, ModelError
from eyespot.files import PathLike
from eyespot.methods.cascade import stock
from eyespot.methods.cascade.cascade import Cascade, LbpTests
from eyespot.methods.cascade.grouping import Groups, clip_rectangles, group_rectangles
from eyespot.methods.cascade.loading import open_cascade
from eyespot.methods.cascade.multiscale import accepted_boxes, plan_levels
from eyespot.ops.grey import to_grey

Size = Sequence[int] | None


def _or_empty(values: np.ndarray) -> Any:
    return values if len(values) else ()


def _size(given: Size, name: str) -> tuple[int, int]:
    try:
        width, height = (0, 0) if given is None else map(operator.index, given)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be two whole numbers, not {given!r}.") from None
    return width, height


def _grey(image: Any) -> np.ndarray:
    if type(image).__name__ == "UMat":
        image = image.get()
    pixels = np.zeros((0, 0), np.uint8) if image is None else np.asarray(image)
    if (
        pixels.dtype != np.uint8
        or pixels.ndim < 2
        or pixels.shape[2:] not in ((), (1,), (3,), (4,))
    ):
        raise InputError(
            f"A cascade takes 8-bit grey, BGR or BGRA, not {pixels.dtype} of shape {pixels.shape}."
        )
    return to_grey(pixels, bgr=True)


class CascadeClassifier:
    """`flags` are accepted and, as in OpenCV, change nothing. Threads may share one classifier."""

    _cascade: Cascade | None = None

    def __init__(self, filename: PathLike | None = None) -> None:
        if filename is not None:
            CascadeClassifier.load(self, filename)

    def load(self, filename: PathLike) -> bool:
        """False if there is no such file. A file that is not a cascade raises `ModelError`.

        A stock cascade may be given by its bare name, or as `cv2.data.haarcascades + name`.
        """
        self._cascade, path = None, Path(filename)
        if not path.is_file():
            folders = Path(), stock.download_folder(), *stock.installed_folders()
            if (
                path.name.removesuffix(".xml") not in stock.checksums()
                or path.parent not in folders
            ):
                warnings.warn(
                    f"There is no file {os.fspath(filename)}.", EyespotWarning, stacklevel=2
                )
                return False
            try:
                path = stock.fetch(path.name)
            except ModelError as error:
                warnings.warn(str(error), EyespotWarning, stacklevel=2)
                return False
        self._cascade = open_cascade(path)
        return True

    def empty(self) -> bool:
        return self._cascade is None

    def _loaded(self) -> Cascade:
        if self._cascade is None:
            raise ModelError("No cascade is loaded. Check the file's path, and empty().")
        return self._cascade

    def getOriginalWindowSize(self) -> tuple[int, int]:
        return self._loaded().window

    def getFeatureType(self) -> int:
        """0 for Haar and 1 for LBP."""
        return int(isinstance(self._loaded().tests, LbpTests))

    def isOldFormatCascade(self) -> bool:
        """Never: old files are converted as they load."""
        self._loaded()
        return False

    @staticmethod
    def convert(oldcascade: PathLike, newcascade: PathLike) -> bool:
        """Write a cascade file again in the current format."""
        from eyespot.methods.cascade.xml_writer import write_cascade_xml

        cascade = CascadeClassifier(oldcascade)._cascade
        if cascade is not None:
            write_cascade_xml(cascade, newcascade)
        return cascade is not None

    def _detect(
        self, image: Any, factor: float | None, neighbours: int | None, least: Size, most: Size
    ) -> Groups:
        cascade, grey = self._loaded(), _grey(image)
        factor = 1.1 if factor is None else float(factor)
        if not factor > 1:
            raise InputError(f"scaleFactor must be above 1, not {factor}.")
        height, width = grey.shape
        limits = _size(least, "minSize"), _size(most, "maxSize")
        plan = plan_levels(cascade.window, (width, height), factor, *limits)
        boxes, sums = accepted_boxes(cascade, grey, plan)
        threshold = 3 if neighbours is None else operator.index(neighbours)
        groups = group_rectangles(boxes, threshold, scores=sums)
        return clip_rectangles(groups, width, height) if len(groups.boxes) else groups

    def detectMultiScale(
        self,
        image: Any,
        scaleFactor: float | None = 1.1,
        minNeighbors: int | None = 3,
        flags: int | None = 0,
        minSize: Size = None,
        maxSize: Size = None,
    ) -> Any:
        """(N, 4) int32 x, y, width and height; `()` if nothing is found."""
        return _or_empty(self._detect(image, scaleFactor, minNeighbors, minSize, maxSize).boxes)

    def detectMultiScale2(
        self,
        image: Any,
        scaleFactor: float | None = 1.1,
        minNeighbors: int | None = 3,
        flags: int | None = 0,
        minSize: Size = None,
        maxSize: Size = None,
    ) -> tuple[Any, Any]:
        """The boxes, and how many windows voted for each."""
        groups = self._detect(image, scaleFactor, minNeighbors, minSize, maxSize)
        return _or_empty(groups.boxes), _or_empty(groups.counts)

    def detectMultiScale3(
        self,
        image: Any,
        scaleFactor: float | None = 1.1,
        minNeighbors: int | None = 3,
        flags: int | None = 0,
        minSize: Size = None,
        maxSize: Size = None,
        outputRejectLevels: bool = False,
    ) -> tuple[Any, Any, Any]:
        """The boxes and, with `outputRejectLevels`, the stages passed and the last one's sum."""
        boxes, _, sums = self._detect(image, scaleFactor, minNeighbors, minSize, maxSize)
        if not (outputRejectLevels and len(boxes)):
            return _or_empty(boxes), (), ()
        return boxes, np.full(len(boxes), len(self._loaded()), np.int32), sums


def groupRectangles(rectList: ArrayLike, groupThreshold: int, eps: float = 0.2) -> tuple[Any, Any]:
    """The mean of each group of more than `groupThreshold` alike boxes, and the groups' sizes."""
    boxes = np.asarray(rectList)
    if boxes.size and (boxes.dtype.kind not in "iu" or boxes.shape[1:] != (4,)):
        raise TypeError("rectList must hold rows of four whole numbers: x, y, width and height.")
    groups = group_rectangles(boxes, operator.index(groupThreshold), eps)
    return _or_empty(groups.boxes.copy()), _or_empty(groups.counts)
