"""The options of training a cascade."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from eyespot._fields import Count, Range
from eyespot.errors import InputError
from eyespot.training.settings import SizeSettings, Tilt

_Side = Annotated[int, Range(6, 128)]
_StageCount = Annotated[int, Range(10, 100_000)]


@dataclass(frozen=True)
class Settings(SizeSettings):
    """What `train` takes for the methods haar and lbp. None leaves a choice to the data.

    Attributes:
        window: width and height in pixels, with the margin.
        margin: pixels of the window that lie around the object; 0 if `window` alone is given.
        examples, hard_negatives: the windows of each kind that a stage learns from.
        hit_rate: the share of positives that each stage must let through.
        stage_false_rate: a stage grows until it lets through at most this share of negatives.
        false_rate: stages are added until the cascade accepts at most this share of all windows,
        trees: and, if it is soft, until its last stage has this many.
        soft: each stage goes on from the sum of the one before. The paper's start afresh.
        max_stages, max_trees: limits on the cascade, and on the trees that one stage adds.
        depth: of each tree; 1 is a single test.
        boosting: "gentle", "real", or the paper's "discrete".
        tried: how many features are screened for each test.
        shortlist: how many of those get the exhaustive search for a threshold.
        mirror: also learn each object mirrored.
        tilt: how far the objects are turned, either way, to make more of them.
        mirrored: detect in the mirrored picture too, for objects learned facing one way.
        scale_factor: the step between sizes in detection.
        overhang: the share of an object that may lie beyond the picture.
        dense: test every window, and rank by the last stage's sum. Without it, and without
            overhang, the scan and the grouping are OpenCV's.
    """

    window: tuple[_Side, _Side] | None = None
    margin: Annotated[int, Range(0, 16)] | None = None
    examples: _StageCount | None = None
    hard_negatives: _StageCount | None = None
    hit_rate: Annotated[float, Range(0.5, 1)] = 0.99
    stage_false_rate: Annotated[float, Range(0, 0.99)] = 0.5
    false_rate: Annotated[float, Range(1e-12, 1)] = 2e-5
    trees: Annotated[int, Range(1, 4000)] | None = None
    soft: bool = True
    max_stages: Annotated[int, Range(1, 100)] = 40
    max_trees: Annotated[int, Range(1, 1000)] = 200
    depth: Annotated[int, Range(1, 4)] = 2
    boosting: Literal["gentle", "real", "discrete"] = "gentle"
    tried: Count = 512
    shortlist: Annotated[int, Range(0, math.inf)] = 0
    mirror: bool | None = None
    tilt: Tilt = 10.0
    mirrored: bool = False
    scale_factor: Annotated[float, Range(1.01, 4)] = 1.1
    overhang: Annotated[float, Range(0, 0.5)] = 0.15
    dense: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window and min(self.window) < 2 * (self.margin or 0) + 4:
            raise InputError("The margin leaves no room for the object in the window.")
