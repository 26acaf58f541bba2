"""A cascade as a part of the window machine, which mines its negatives."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from eyespot._native.jit import f64, i32
from eyespot.features.base import Features, ImageFeatures
from eyespot.methods.cascade.cascade import Cascade
from eyespot.methods.cascade.multiscale import program_of
from eyespot.methods.cascade.scan import scan
from eyespot.ops.grey import to_grey
from eyespot.ops.resize import resize
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Hits, Scorer, Window
from eyespot.storage import Stored, require, require_array


@dataclass(frozen=True)
class GreyLevels(Features, kind="grey-levels"):
    """The grey picture itself."""

    @property
    def cell(self) -> int:
        return 1

    @property
    def context(self) -> int:
        return 0

    @property
    def sees_colour(self) -> bool:
        return False

    def planes(self, pixels: np.ndarray, previous: np.ndarray | None = None) -> np.ndarray:
        return to_grey(pixels)[None]

    def compute(self, planes: np.ndarray) -> np.ndarray:
        return planes

    def source(self, planes: np.ndarray) -> ImageFeatures:
        return _FromOriginal(self, planes)


class _FromOriginal(ImageFeatures):
    """Each level comes straight from the picture, aliasing and all, as it does in detection."""

    def _size(self, scale: float) -> tuple[int, int]:
        return max(round(self.octaves.width * scale), 1), max(round(self.octaves.height * scale), 1)

    def scaled(self, scale: float) -> np.ndarray:
        return resize(self.octaves[0], *self._size(scale))

    def steps(self, scale: float) -> tuple[float, float]:
        width, height = self._size(scale)
        return self.octaves.width / width, self.octaves.height / height


@dataclass(frozen=True, eq=False)
class History(Stored, kind="cascade-history"):
    """How a cascade's training went.

    Attributes:
        mean: the mean positive window.
        rates: (stages, 3) the shares of held-back positives and negatives that each stage let
            through, and the share of all background windows that the cascade then accepted.
        ending: why no further stage was added.
    """

    mean: np.ndarray
    rates: np.ndarray
    ending: str = ""

    def __post_init__(self) -> None:
        require_array(self.mean, "the mean window", np.uint8, (None, None))
        require_array(self.rates, "the stages' rates", f64, (None, 3))


@dataclass(frozen=True, eq=False, kw_only=True)
class CascadeScorer(Scorer, kind="cascade-scorer"):
    """`scan` tests windows `step` pixels apart."""

    cascade: Cascade
    history: History | None = None
    step: int = 1

    @classmethod
    def of(cls, cascade: Cascade) -> Self:
        """For objects that fill the window."""
        return cls(window=Window(cascade.height, cascade.width, *cascade.window), cascade=cascade)

    def check(self, features: Features) -> None:
        require(isinstance(features, GreyLevels), "a cascade needs grey levels")
        require(isinstance(self.cascade, Cascade) and self.step in (1, 2), "a cascade is missing")
        fits = self.cascade.window == (self.window.columns, self.window.rows)
        require(fits, "a cascade does not fit its window")
        if self.history is not None:
            require(len(self.history.rates) == len(self.cascade), "the rates do not fit the stages")

    def scan(self, pyramid: Pyramid, index: int) -> Hits | None:
        """A cascade only says yes or no, and the next stage should see a fair sample of its false
        alarms. So hits get a score that has nothing to do with their looks.
        """
        grey = pyramid[index][0]
        rows, columns = np.subtract(grey.shape, (self.window.rows, self.window.columns)) + 1
        if min(rows, columns) < 1:
            return None
        level = np.array([[*grey.shape[::-1], rows, self.step]], i32)
        found = scan(program_of(self.cascade), grey, level, skip=False)
        pyramid.shared[index, "windows"] = -(-rows // self.step) * -(-columns // self.step)
        if not len(found.scores):
            return None
        x, y = found.origins.T.astype(int)
        lots = np.sin(x * 12.9898 + y * 78.233 + index * 37.719 + len(self.cascade)) * 43758.5 % 1
        return Hits(np.full(len(x), index), y, x, lots)
