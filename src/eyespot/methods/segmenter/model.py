"""Colour segmentation: Bayes' rule over colour histograms, then a conditional random field.

The field's own term for a pixel is a logistic regression on its colour and its neighbourhood.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from eyespot import storage
from eyespot._native.threads import parallel_map
from eyespot.errors import ModelError
from eyespot.files import PathLike
from eyespot.io.images import ImageLike, as_rgb
from eyespot.io.pages import check_single
from eyespot.learn.linear import sigmoid
from eyespot.learn.risk import least_risk_threshold
from eyespot.methods.segmenter import neighbourhood
from eyespot.methods.segmenter.crf import MAX_SMOOTHNESS, smooth_labels
from eyespot.methods.segmenter.stretch import add_stretched
from eyespot.models import built_in
from eyespot.ops.colour_bins import BINS, look_up
from eyespot.ops.resize import shrink
from eyespot.storage import Model, require, require_array

# The field is solved on a copy of the picture with at most this many pixels.
_FIELD_PIXELS = 640 * 480
# A larger picture is then finished in strips that stay in the cache.
_STRIP_PIXELS = 1 << 18


def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


@dataclass(frozen=True, eq=False, kw_only=True)
class Segmenter(Model, kind="segmenter"):
    """Marks the pixels of one colour class. It never changes, so threads may share it.

    Attributes:
        log_ratio: log P(colour | class) / P(colour | rest), for each cell of the RGB cube.
        share: the class's share of the training pixels.
        prior: its expected share in use.
        threshold: the probability above which a pixel is marked.
        weights: the regression on the colour's log-odds, the neighbourhood and a constant.
        smoothness: the price of a boundary between two pixels of one colour, in log-odds.
    """

    method: str = "segmenter"
    space: str
    log_ratio: np.ndarray
    share: float
    prior: float
    threshold: float
    weights: np.ndarray
    smoothness: float

    def __post_init__(self) -> None:
        require_array(self.log_ratio, "log_ratio", np.float32, (BINS,))
        require_array(self.weights, "weights", np.float32, (neighbourhood.COUNT + 2,))
        require(all(0 < p < 1 for p in (self.share, self.prior, self.threshold)), "bad probability")
        require(0 <= self.smoothness <= MAX_SMOOTHNESS, "the smoothness is out of range")

    @cached_property
    def _posterior(self) -> np.ndarray:
        return sigmoid(self.log_ratio + logit(self.prior))

    @cached_property
    def _trained_posterior(self) -> np.ndarray:
        return sigmoid(self.log_ratio + logit(self.share))

    @cached_property
    def _colour_term(self) -> np.ndarray:
        shift = logit(self.prior) - logit(self.share)
        return np.asarray(self.weights[0] * self.log_ratio + (self.weights[-1] + shift))

    def probability(
        self, image: ImageLike, *, context: bool = False, bgr: bool = False
    ) -> np.ndarray:
        """(height, width) float32: each pixel's probability, from its colour alone.

        With `context`, its neighbourhood counts too, which is slower and more often right.
        """
        check_single(image)
        rgb = as_rgb(image, bgr=bgr)
        if not context:
            return look_up(rgb, self._posterior)
        small = reduced_for_field(rgb)
        return self._enlarged(self._log_odds(small), small, rgb, sigmoid)

    def segment(self, image: ImageLike, *, field: bool = True, bgr: bool = False) -> np.ndarray:
        """(height, width) bool. Without `field` it is `probability(image) > threshold`."""
        check_single(image)
        rgb = as_rgb(image, bgr=bgr)
        if not field:
            return look_up(rgb, self._posterior) > self.threshold
        small = reduced_for_field(rgb)
        margin = smooth_labels(self._log_odds(small, self.threshold), small, self.smoothness)
        return self._enlarged(margin, small, rgb, lambda strip: strip > 0)

    def with_costs(self, *, miss: float = 1.0, false_alarm: float = 1.0) -> Self:
        """A copy whose threshold gives the least expected loss for these costs of a pixel."""
        return replace(self, threshold=least_risk_threshold(miss=miss, false_alarm=false_alarm))

    def _log_odds(self, rgb: np.ndarray, threshold: float = 0.5) -> np.ndarray:
        """Each pixel's, from its colour and its neighbourhood, less those of the threshold."""
        maps = neighbourhood.describe_neighbourhood(rgb, look_up(rgb, self._trained_posterior))
        context = np.einsum("k,kyx->yx", self.weights[1:-1], maps) - logit(threshold)
        log_odds = look_up(rgb, self._colour_term)
        add_stretched(context, (1 / neighbourhood.CELL,) * 2, log_odds)
        return log_odds

    def _enlarged(
        self,
        log_odds: np.ndarray,
        small: np.ndarray,
        rgb: np.ndarray,
        finish: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """Only what colour does not explain is stretched, so edges keep the picture's detail."""
        if small is rgb:
            return finish(log_odds)
        rest, (height, width) = log_odds - look_up(small, self._colour_term), rgb.shape[:2]
        steps, rows = (small.shape[1] / width, len(small) / height), _STRIP_PIXELS // width + 1
        result = np.empty((height, width), finish(rest[:0]).dtype)

        def fill(top: int) -> None:
            strip = look_up(rgb[top : top + rows], self._colour_term)
            add_stretched(rest, steps, strip, top)
            result[top : top + rows] = finish(strip)

        parallel_map(fill, range(0, height, rows))
        return result


def reduced_for_field(pixels: np.ndarray) -> np.ndarray:
    height, width = pixels.shape[:2]
    scale = math.sqrt(_FIELD_PIXELS / (height * width))
    if scale >= 1:
        return pixels
    return shrink(pixels, math.ceil(width * scale), math.ceil(height * scale))


def load_segmenter(model: PathLike) -> Segmenter:
    """Open a saved segmenter, or the built-in "skin"."""
    if not Path(model).is_file():
        if str(model) != "skin":
            raise ModelError(f"There is no model file {str(model)!r}. The built-in one is skin.")
        model = built_in("skin")
    return storage.load(model, Segmenter)
