"""Dalal and Triggs's histograms of oriented gradients, as a map and as a descriptor."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal

import numpy as np

from eyespot._fields import Range, misfit
from eyespot._native.threads import parallel_map
from eyespot.errors import InputError
from eyespot.features.base import Features
from eyespot.features.hog_blocks import Blocks
from eyespot.io.images import ImageLike, as_pixels
from eyespot.ops.grey import to_grey, to_planes
from eyespot.ops.lab import to_lab
from eyespot.ops.votes import Voting

CellSize = Annotated[int, Range(2, 64)]
_Bins = Annotated[int, Range(2, 36)]
_Gamma = Literal["none", "sqrt", "log"]
_Norm = Literal["l2-hys", "l2"]
_PIXELS_AT_ONCE = 2**17


@dataclass(frozen=True)
class Hog(Features, kind="hog"):
    """Blocks of 2 by 2 cells. In the map, each cell holds the block that is centred on it.

    Attributes:
        cell_size: in pixels.
        bins: of orientation, over half a circle.
        colour: "grey", "rgb" or "lab". A pixel takes the gradient of its strongest channel.
        gamma: "none", "sqrt" or "log".
        norm: "l2", or "l2-hys", which clips a block's values at 0.2 and normalises again.
    """

    cell_size: CellSize = 8
    bins: _Bins = 9
    colour: Literal["grey", "rgb", "lab"] = "rgb"
    gamma: _Gamma = "sqrt"
    norm: _Norm = "l2-hys"

    @property
    def cell(self) -> int:
        return self.cell_size

    @cached_property
    def blocks(self) -> Blocks:
        cell, clip = self.cell_size, 0.2 if self.norm == "l2-hys" else 1.0
        voting = Voting(self.bins, gamma=self.gamma)
        return Blocks((2 * cell, 2 * cell), (cell, cell), voting, cell / 2, clip)

    @property
    def channels(self) -> int:
        return self.blocks.size

    def planes(self, pixels: np.ndarray, previous: np.ndarray | None = None) -> np.ndarray:
        if self.colour == "lab":
            planes = to_planes(pixels)
            return to_lab(np.broadcast_to(planes, (3, *planes.shape[1:])))
        return to_planes(to_grey(pixels) if self.colour == "grey" else pixels)

    def compute(self, planes: np.ndarray) -> np.ndarray:
        cell = self.cell_size
        rows, columns = planes.shape[1] // cell, planes.shape[2] // cell
        if not (rows and columns):
            return np.empty((self.channels, rows, columns), np.float32)
        origin = (-(cell // 2),) * 2
        blocks = self.blocks.compute(planes[:, None], origin, (columns, rows), (cell, cell))
        return blocks.values[0].transpose(1, 0, 2).copy()


@dataclass(frozen=True)
class HogOptions:
    """`Hog` as users ask for it.

    Attributes:
        cell_size: in pixels.
        bins: the number of orientations, over half a circle.
        colour: False takes the gradients of the grey picture.
        space: rgb or lab. A pixel takes the gradient of its strongest channel.
        gamma: none, sqrt or log, applied to the pixels first.
        norm: l2, or l2-hys, which clips a block's values at 0.2 and normalises again.
    """

    cell_size: CellSize = 8
    bins: _Bins = 9
    colour: bool = True
    space: Literal["rgb", "lab"] = "rgb"
    gamma: _Gamma = "sqrt"
    norm: _Norm = "l2-hys"

    @property
    def features(self) -> Hog:
        colour: Literal["grey", "rgb", "lab"] = self.space if self.colour else "grey"
        return Hog(self.cell_size, self.bins, colour, self.gamma, self.norm)


@lru_cache(maxsize=16, typed=True)
def _checked_hog(**options: Any) -> Hog:
    if problem := misfit(HogOptions, options):
        raise InputError(f"{problem}.")
    return HogOptions(**options).features


def hog_descriptors(
    images: Iterable[ImageLike],
    *,
    cell_size: int = 8,
    bins: int = 9,
    colour: bool = True,
    space: str = "rgb",
    gamma: str = "sqrt",
    norm: str = "l2-hys",
    bgr: bool = False,
) -> np.ndarray:
    """(N, values) float32 for pictures of one size; the options are those of `HogOptions`.

    The order is OpenCV's: blocks by columns, then cells by columns, then bins. A 64x128 picture
    gives 3,780 values. Pixels beyond the last whole cell are left out.
    """
    hog = _checked_hog(
        cell_size=cell_size, bins=bins, colour=colour, space=space, gamma=gamma, norm=norm
    )
    shape = images.shape if isinstance(images, np.ndarray) and images.dtype != object else None
    if isinstance(images, str) or (
        shape and (len(shape) < 3 or (shape[2] in (1, 3, 4) and len(shape) == 3))
    ):
        raise InputError("hog_descriptors takes many pictures; hog_descriptor takes one.")
    pictures = [as_pixels(image, bgr=bgr) for image in images]
    if not pictures:
        return np.empty((0, 0), np.float32)
    (height, width), stride = pictures[0].shape[:2], (cell_size, cell_size)
    grid = hog.blocks.grid((width, height), stride)
    if not all(grid):
        side = 2 * cell_size
        raise InputError(f"A picture of {width}x{height} is smaller than a block, {side}x{side}.")
    for index, picture in enumerate(pictures):
        if picture.shape[:2] != (height, width):
            size = f"{picture.shape[1]}x{picture.shape[0]}"
            raise InputError(f"Picture {index} is {size}, but the first is {width}x{height}.")
    found = np.empty((len(pictures), *grid, hog.channels), np.float32)
    count = -(-_PIXELS_AT_ONCE // (width * height))

    def describe(start: int) -> None:
        some = pictures[start : start + count]
        if len({picture.ndim for picture in some}) > 1:
            some = [each if each.ndim == 3 else np.dstack([each] * 3) for each in some]
        planes = hog.planes(np.concatenate(some)).reshape(-1, len(some), height, width)
        blocks = hog.blocks.compute(planes, (0, 0), grid, stride)
        found[start : start + count] = blocks.values.transpose(0, 3, 1, 2)

    parallel_map(describe, range(0, len(pictures), count))
    return found.reshape(len(pictures), -1)


def hog_descriptor(image: ImageLike, **options: object) -> np.ndarray:
    """The values of `hog_descriptors` for one RGB or grey array, Pillow image or path."""
    return hog_descriptors([image], **options)[0]  # type: ignore[arg-type,no-any-return]
