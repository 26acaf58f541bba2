"""A cascade with the place of the object in its window, and the record of its training."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from eyespot._native.jit import f64
from eyespot.features.base import Features
from eyespot.methods.cascade.cascade import Cascade
from eyespot.ops.boxes import around
from eyespot.ops.grey import to_grey
from eyespot.scanning.scorer import Scorer, Window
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


def objects_in(found: np.ndarray, window: Window) -> np.ndarray:
    """The object's box within each found window of x, y, width and height."""
    shares = window.width / window.columns, window.height / window.rows
    return around(found[:, :2] + found[:, 2:] / 2, found[:, 2:] * shares)


@dataclass(frozen=True, eq=False)
class History(Stored, kind="cascade-history"):
    """How a cascade's training went.

    Attributes:
        mean: the mean positive window.
        rates: (stages, 3) the shares of positives and of false alarms that each stage let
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
    """`CascadeDetector` scans all its levels in one call, so it has no `scan` for one.

    Attributes:
        usual_margin: how far a typical object's last sum lies above the threshold.
        step: unused, but a part of the file format.
    """

    cascade: Cascade
    history: History | None = None
    step: int = 1
    usual_margin: float = 1.0

    @classmethod
    def of(cls, cascade: Cascade) -> Self:
        """For objects that fill the window."""
        return cls(window=Window(cascade.height, cascade.width, *cascade.window), cascade=cascade)

    def check(self, features: Features) -> None:
        require(isinstance(features, GreyLevels), "a cascade needs grey levels")
        require(isinstance(self.cascade, Cascade) and self.step in (1, 2), "a cascade is missing")
        require(0 < self.usual_margin < math.inf, "the usual margin is impossible")
        fits = self.cascade.window == (self.window.columns, self.window.rows)
        require(fits, "a cascade does not fit its window")
        if self.history is not None:
            require(len(self.history.rates) == len(self.cascade), "the rates do not fit the stages")
