"""The options of training a cascade."""

from dataclasses import dataclass

from eyespot.errors import InputError


@dataclass(frozen=True)
class Settings:
    """What `train` takes for the methods haar and lbp.

    Attributes:
        width, height: the window, in pixels; by default about 24x24, in the objects' shape.
        margin: pixels of the window that lie around the object.
        positive_count, negative_count: the windows of each kind that a stage learns from.
            By default three for each object, within 4,000 to 15,000; and half that, from 4,000.
        hit_rate: the share of held-back positives that each stage must let through.
        stage_false_rate: a stage grows until it lets through at most this share of negatives.
        false_rate: stages are added until the cascade accepts at most this share of all windows.
        max_stages, max_trees: limits on the cascade and on one stage.
        depth: of each tree; 1 is a single test.
        boosting: "gentle", "real", or the paper's "discrete".
        tried: how many features are screened for each test.
        shortlist: how many of those get the exhaustive search for a threshold.
        mirror: also learn each object mirrored.
        degrees: how far the objects are turned, either way, to make more of them.
        mirrored: detect in the mirrored picture too, for objects learned facing one way.
        scale_factor: the step between sizes in detection.
        overhang: the share of an object that may lie beyond the picture.
        dense: test every window. Without it, and without overhang, the scan is OpenCV's.
    """

    width: int | None = None
    height: int | None = None
    margin: int = 0
    positive_count: int | None = None
    negative_count: int | None = None
    hit_rate: float = 0.997
    stage_false_rate: float = 0.5
    false_rate: float = 1e-6
    max_stages: int = 40
    max_trees: int = 200
    depth: int = 1
    boosting: str = "gentle"
    tried: int = 20_000
    shortlist: int = 3
    mirror: bool = False
    degrees: float = 4.0
    mirrored: bool = False
    scale_factor: float = 1.1
    overhang: float = 0.15
    dense: bool = True

    def __post_init__(self) -> None:
        for name, low, high in (
            *(("width", 6, 128), ("height", 6, 128), ("margin", 0, 16), ("depth", 1, 4)),
            *(("positive_count", 10, 100_000), ("negative_count", 10, 100_000)),
            *(("max_stages", 1, 100), ("max_trees", 1, 1000)),
            *(("tried", 1, 10**9), ("shortlist", 1, 10**9)),
            *(("hit_rate", 0.5, 1.0), ("stage_false_rate", 0.0, 0.99), ("false_rate", 1e-12, 1.0)),
            *(("degrees", 0.0, 180.0), ("scale_factor", 1.01, 4.0), ("overhang", 0.0, 0.5)),
        ):
            value, whole = getattr(self, name), isinstance(low, int)
            if value is None and name in ("width", "height", "positive_count", "negative_count"):
                continue
            if not isinstance(value, int if whole else int | float) or not low <= value <= high:
                kind = "a whole number" if whole else "a number"
                raise InputError(f"{name} must be {kind} from {low:g} to {high:g}, not {value!r}.")
        for name in ("mirror", "mirrored", "dense"):
            if getattr(self, name) not in (True, False):
                raise InputError(f"{name} must be true or false, not {getattr(self, name)!r}.")
        if self.boosting not in ("gentle", "real", "discrete"):
            raise InputError(f"boosting is gentle, real or discrete, not {self.boosting!r}.")
        if (self.width is None) != (self.height is None):
            raise InputError("Give both width and height, or neither.")
        if self.width and self.height and min(self.width, self.height) < 2 * self.margin + 4:
            raise InputError("The margin leaves no room for the object in the window.")
