"""The options that several methods have. One idea has one name and one type in all of them."""

from dataclasses import dataclass
from typing import Annotated, Literal

from eyespot._fields import Range
from eyespot.detector import SearchOptions

Effort = Annotated[float, Range(0.05, 20)]
Tilt = Annotated[float, Range(0, 180)]
Turns = Literal[1, 2, 4]
WindowCount = Annotated[int, Range(1, 100_000)]
"""Of `examples` and `hard_negatives`."""


@dataclass(frozen=True)
class SizeSettings:
    """What every method that searches over sizes has.

    Attributes:
        min_size, max_size: the sizes to look for by default, in pixels; otherwise from the data.
    """

    min_size: float | None = None
    max_size: float | None = None

    def __post_init__(self) -> None:
        SearchOptions(self.min_size, self.max_size)

    @property
    def sizes(self) -> SearchOptions:
        return SearchOptions(self.min_size, self.max_size)
