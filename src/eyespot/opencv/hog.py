"""`HOGDescriptor`, with OpenCV's calls and results."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eyespot._native.threads import parallel_map, scratch
from eyespot.errors import InputError, ModelError
from eyespot.features.hog_blocks import Blocks, Pair
from eyespot.files import PathLike
from eyespot.methods.cascade.grouping import Groups, clip_rectangles, group_rectangles
from eyespot.models import built_in
from eyespot.opencv.hog_files import read_fields, write_fields
from eyespot.opencv.hog_settings import DEFAULT, MAX_SIDE, SIZES, HogSettings, as_pair, checked
from eyespot.opencv.hog_windows import Windows
from eyespot.ops.grey import to_planes
from eyespot.ops.resize import resize
from eyespot.ops.votes import Voting

MAX_LENGTH = 2**24
"""The most values in a descriptor."""
_NO_WEIGHTS = np.empty(0, np.float32)


def _planes(image: np.ndarray) -> np.ndarray:
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)):
        raise InputError(f"HOG takes 8-bit grey or BGR, not {image.dtype} of shape {image.shape}.")
    if not image.size:
        raise InputError(f"The picture is empty: its shape is {image.shape}.")
    return to_planes(image[..., 0] if image.shape[2:] == (1,) else image)


def _corners(locations: ArrayLike | None) -> np.ndarray:
    return np.asarray(() if locations is None else locations, np.int64).reshape(-1, 2)


def _result(boxes: np.ndarray, scores: np.ndarray) -> tuple[Any, Any]:
    return (boxes.astype(np.int32), scores.astype(np.float64)) if len(boxes) else ((), ())


class HOGDescriptor:
    """Takes no arguments, a file's name, or OpenCV's `winSize, blockSize, blockStride, cellSize,
    nbins` and its further options. The settings are readable as attributes of those names.
    """

    DEFAULT_NLEVELS, L2Hys = 64, 0
    DESCR_FORMAT_COL_BY_COL, DESCR_FORMAT_ROW_BY_ROW = 0, 1

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        path = keywords.pop("filename", None)
        if len(arguments) == 1 and isinstance(arguments[0], str | os.PathLike):
            path, arguments = arguments[0], ()
        options = {name.removeprefix("_"): value for name, value in keywords.items()}
        self._set(HogSettings(*arguments, **options) if arguments or options else DEFAULT)
        if path is not None and not self.load(path):
            raise ModelError(f"There is no file {path}.")

    def __getattr__(self, name: str) -> Any:
        if name not in HogSettings._fields:
            raise AttributeError(f"'HOGDescriptor' object has no attribute {name!r}")
        return getattr(self._settings, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in HogSettings._fields:
            raise AttributeError(f"{name} is read-only; pass it to the constructor")
        super().__setattr__(name, value)

    def _set(self, given: HogSettings, weights: ArrayLike = _NO_WEIGHTS) -> None:
        settings = checked(given)
        gamma = "sqrt" if settings.gammaCorrection else "none"
        voting = Voting(settings.nbins, settings.signedGradient, gamma=gamma)
        sigma = settings.winSigma if settings.winSigma > 0 else sum(settings.blockSize) / 8
        sigma = min(max(sigma, 1e-3), 1e9)
        clip = min(settings.L2HysThreshold, 1.0)
        blocks = Blocks(settings.blockSize, settings.cellSize, voting, sigma, clip)
        with np.errstate(over="ignore"):
            flat = np.array(weights, np.float32).ravel()
        windows = Windows(settings.winSize, settings.blockStride, blocks, flat)
        if windows.length > MAX_LENGTH:
            raise InputError(f"The descriptor has {windows.length:,} values; the limit is 2**24.")
        if len(flat) not in (0, windows.length, windows.length + 1) or not np.isfinite(flat).all():
            raise InputError(
                f"The detector must have {windows.length} finite weights, and may have a bias "
                f"after them. This one has {len(flat)} values."
            )
        self._settings, self._windows = settings, windows

    @property
    def svmDetector(self) -> Any:
        return self._windows.weights.copy() if len(self._windows.weights) else ()

    def setSVMDetector(self, svmdetector: ArrayLike) -> None:
        self._set(self._settings, svmdetector)

    def checkDetectorSize(self) -> bool:
        """Always true, since weights of the wrong size are refused."""
        return True

    def getDescriptorSize(self) -> int:
        return self._windows.length

    def getWinSigma(self) -> float:
        return self._windows.blocks.sigma

    @staticmethod
    def getDefaultPeopleDetector() -> np.ndarray:
        """Weights for upright people in the default 64x128 window, trained by eyespot on INRIA."""
        return _built_in("64x128")

    @staticmethod
    def getDaimlerPeopleDetector() -> np.ndarray:
        """The same for a 48x96 window. These too were trained on INRIA, not on Daimler's set."""
        return _built_in("48x96")

    def _steps(self, stride: Any, padding: Any, default: Pair) -> tuple[Pair, Pair]:
        given = stride is not None and any(stride)
        pad = (
            (0, 0)
            if padding is None or not len(padding)
            else as_pair(padding, "padding", -MAX_SIDE)
        )
        return as_pair(stride, "winStride") if given else default, pad

    def compute(
        self,
        img: np.ndarray,
        winStride: Sequence[int] | None = None,
        padding: Sequence[int] | None = None,
        locations: ArrayLike | None = None,
    ) -> np.ndarray:
        """The descriptors of all windows, or of those at `locations`, end to end."""
        planes, windows = _planes(img), self._windows
        placement = windows.place(planes, *self._steps(winStride, padding, self.cellSize))
        if not all(placement.counts):
            raise InputError(
                "The window, {}x{}, is larger than the picture, {}x{} with its padding.".format(
                    *windows.size, *placement.size
                )
            )
        if locations is not None and len(corners := _corners(locations)):
            return windows.describe_at(planes, placement, corners).ravel()
        return windows.describe(planes, placement).ravel()

    def detect(
        self,
        img: np.ndarray,
        hitThreshold: float = 0.0,
        winStride: Sequence[int] | None = None,
        padding: Sequence[int] | None = None,
        searchLocations: ArrayLike | None = None,
    ) -> tuple[Any, Any]:
        """The top left corners and the scores of the windows that reach `hitThreshold`."""
        planes, windows, corners = _planes(img), self._windows, _corners(searchLocations)
        steps = self._steps(winStride, padding, self.cellSize)
        if not len(windows.weights):
            return (), ()
        if not len(corners):
            return _result(*self._hits(planes, hitThreshold, *steps))
        placement = windows.place(planes, *steps)
        corners = corners[windows.fits(placement, corners)]
        scores = windows.score_at(planes, placement, corners)
        return _result(corners[scores >= hitThreshold], scores[scores >= hitThreshold])

    def _hits(
        self, planes: np.ndarray, threshold: float, stride: Pair, padding: Pair
    ) -> tuple[np.ndarray, np.ndarray]:
        placement = self._windows.place(planes, stride, padding)
        scores = self._windows.score(planes, placement)
        passed = np.flatnonzero(scores >= threshold)
        return placement.corners(passed), scores[passed]

    def _scales(self, width: int, height: int, factor: float) -> list[float]:
        scales, (least_width, least_height) = [1.0], self.winSize
        while len(scales) < self.nlevels and factor > 1:
            scale = scales[-1] * factor
            if round(width / scale) < least_width or round(height / scale) < least_height:
                break
            scales.append(scale)
        return scales

    def detectMultiScale(
        self,
        img: np.ndarray,
        hitThreshold: float = 0.0,
        winStride: Sequence[int] | None = None,
        padding: Sequence[int] | None = None,
        scale: float = 1.05,
        groupThreshold: float = 2.0,
        useMeanshiftGrouping: bool = False,
        *,
        finalThreshold: float | None = None,
    ) -> tuple[Any, Any]:
        """Boxes as x, y, width and height, and their scores.

        `finalThreshold` is what OpenCV called `groupThreshold` before 4.5.5.
        """
        planes, steps = _planes(img), self._steps(winStride, padding, self.blockStride)
        if not len(self._windows.weights):
            return (), ()
        depth, height, width = planes.shape

        def scan(factor: float) -> tuple[np.ndarray, np.ndarray]:
            level, shape = planes, (depth, round(height / factor), round(width / factor))
            if shape != planes.shape:
                room = scratch("hog level", math.prod(shape), np.uint8).reshape(shape)
                level = resize(planes, shape[2], shape[1], room)
            return self._hits(level, hitThreshold, *steps)

        factors = self._scales(width, height, scale)
        corners, parts = zip(*parallel_map(scan, factors), strict=True)
        if not any(map(len, parts)):
            return (), ()
        scales, scores = np.repeat(factors, list(map(len, parts))), np.concatenate(parts)
        boxes = np.c_[np.concatenate(corners), np.tile(self.winSize, (len(scores), 1))]
        boxes = np.rint(boxes * scales[:, None])
        floor = groupThreshold if finalThreshold is None else finalThreshold
        if useMeanshiftGrouping:
            from eyespot.opencv.mean_shift import group_by_mean_shift

            boxes, scores = group_by_mean_shift(boxes, scores, scales, self.winSize, floor)
            groups = Groups(boxes, np.ones(len(boxes)), scores)
        else:
            groups = group_rectangles(boxes, int(floor), 0.2, scores, precise=True)
        groups = clip_rectangles(groups, width, height)
        return _result(groups.boxes, groups.scores)

    def save(self, filename: PathLike, objname: str = "", *, overwrite: bool = False) -> None:
        """Write the settings and the weights as XML, JSON or YAML, by the file's suffix."""
        fields = {
            name: [each + 0 for each in (value if name in SIZES else [value])]
            for name, value in self._settings._replace(winSigma=self.getWinSigma())
            ._asdict()
            .items()
        }
        if len(self._windows.weights):
            fields["SVMDetector"] = self._windows.weights.tolist()
        write_fields(Path(filename), fields, objname, overwrite=overwrite)

    def load(self, filename: PathLike, objname: str = "") -> bool:
        """False if there is no such file; an error, and no change, if it cannot be used."""
        if not Path(filename).is_file():
            return False
        fields = read_fields(Path(filename), objname)
        try:
            values: dict[str, Any] = {
                name: fields[name] if name in SIZES else fields[name][0]
                for name in HogSettings._fields
                if name in fields
            }
            self._set(HogSettings(**values), fields.get("SVMDetector", _NO_WEIGHTS))
        except InputError as error:
            raise ModelError(f"{filename}: {error}") from None
        except (TypeError, ValueError, IndexError, OverflowError):
            raise ModelError(f"{filename} does not hold a HOG descriptor's settings.") from None
        return True


def _built_in(window: str) -> np.ndarray:
    from safetensors.numpy import load_file

    return load_file(built_in("hog-people"))[window]
