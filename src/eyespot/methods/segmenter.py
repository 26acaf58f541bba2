"""Colour segmentation: Bayes' rule over colour histograms, then a conditional random field.

The field's own term for a pixel is a logistic regression on its colour and its neighbourhood.
"""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from eyespot import storage
from eyespot._native.threads import parallel_map, parallel_stream, serial_libraries
from eyespot.errors import InputError, LabelError, ModelError, TrainingError
from eyespot.features import neighbourhood
from eyespot.files import PathLike
from eyespot.io.images import ImageLike, as_rgb, read_image
from eyespot.io.masks import pair_masks, read_mask
from eyespot.learn.colour_histograms import SPACES, log_likelihood_ratio
from eyespot.learn.risk import least_risk_threshold
from eyespot.ops.colour_bins import BINS, colour_bins, look_up
from eyespot.ops.field import MAX_SMOOTHNESS, smooth_labels
from eyespot.ops.resize import shrink
from eyespot.ops.stretch import add_stretched
from eyespot.storage import Stored, require, require_array

_SKIN = Path(__file__).parents[1] / "models" / "skin.safetensors"
# The field is solved on a copy of the picture with at most this many pixels.
_FIELD_PIXELS = 640 * 480
# A larger picture is then finished in strips that stay in the cache.
_STRIP_PIXELS = 1 << 18
_FOLDS = 10
_CONTEXT_PICTURES, _CONTEXT_PIXELS = 200, 100_000
# A picture counts as this many independent pixels, and this many pictures earn full trust.
_EVIDENCE, _TRUSTED = 2000, 20


def _logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


def _logistic(log_odds: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-60, 60))))


@dataclass(frozen=True, eq=False, kw_only=True)
class Segmenter(Stored, kind="segmenter"):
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
        return _logistic(self.log_ratio + _logit(self.prior))

    @cached_property
    def _trained_posterior(self) -> np.ndarray:
        return _logistic(self.log_ratio + _logit(self.share))

    @cached_property
    def _colour_term(self) -> np.ndarray:
        shift = _logit(self.prior) - _logit(self.share)
        return np.asarray(self.weights[0] * self.log_ratio + (self.weights[-1] + shift))

    def probability(
        self, image: ImageLike, *, context: bool = False, bgr: bool = False
    ) -> np.ndarray:
        """(height, width) float32: each pixel's probability, from its colour alone.

        With `context`, its neighbourhood counts too, which is slower and more often right.
        """
        rgb = as_rgb(image, bgr=bgr)
        if not context:
            return look_up(rgb, self._posterior)
        small = _reduced(rgb)
        return self._enlarged(self._log_odds(small), small, rgb, _logistic)

    def segment(self, image: ImageLike, *, field: bool = True, bgr: bool = False) -> np.ndarray:
        """(height, width) bool. Without `field` it is `probability(image) > threshold`."""
        rgb = as_rgb(image, bgr=bgr)
        if not field:
            return look_up(rgb, self._posterior) > self.threshold
        small = _reduced(rgb)
        margin = smooth_labels(self._log_odds(small, self.threshold), small, self.smoothness)
        return self._enlarged(margin, small, rgb, lambda strip: strip > 0)

    def with_costs(self, *, miss: float = 1.0, false_alarm: float = 1.0) -> Self:
        """A copy whose threshold gives the least expected loss for these costs of a pixel."""
        return replace(self, threshold=least_risk_threshold(miss=miss, false_alarm=false_alarm))

    def _log_odds(self, rgb: np.ndarray, threshold: float = 0.5) -> np.ndarray:
        """Each pixel's, from its colour and its neighbourhood, less those of the threshold."""
        maps = neighbourhood.describe_neighbourhood(rgb, look_up(rgb, self._trained_posterior))
        context = np.einsum("k,kyx->yx", self.weights[1:-1], maps) - _logit(threshold)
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


def _reduced(pixels: np.ndarray) -> np.ndarray:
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
        model = _SKIN
    return storage.load(model, Segmenter)


def train_segmenter(
    images: PathLike,
    masks: PathLike,
    *,
    space: str = "rgb",
    prior: float | None = None,
    miss_cost: float | None = None,
    false_alarm_cost: float | None = None,
    smoothness: float = 16.0,
    seed: int = 0,
) -> Segmenter:
    """Learn a colour class from a folder of pictures and a folder of masks with the same names.

    Args:
        space: rgb, hsv, hue, hue-saturation, rg or cbcr.
        prior: the class's expected share of the pixels; by default, its share in the masks.
        miss_cost, false_alarm_cost: the threshold is that of least expected loss. Both are 1.
        smoothness: the price of a boundary between two pixels of one colour, in log-odds.
    """
    if space not in SPACES:
        raise InputError(f"There is no colour space {space!r}. Choose from: {', '.join(SPACES)}.")
    if prior is not None and not 0 < prior < 1:
        raise InputError(f"prior must lie between 0 and 1, not {prior}.")
    if not 0 <= smoothness <= MAX_SMOOTHNESS:
        raise InputError(f"smoothness must lie in 0..{MAX_SMOOTHNESS:.0f}, not {smoothness}.")
    miss, false_alarm = (1.0 if cost is None else cost for cost in (miss_cost, false_alarm_cost))
    threshold = least_risk_threshold(miss=miss, false_alarm=false_alarm)
    pairs = pair_masks(images, masks)
    logging.getLogger("eyespot").info("Counting the colours of %d pictures.", len(pairs))
    folds, totals = np.zeros((min(_FOLDS, len(pairs)), 2, BINS)), np.zeros(2)
    for index, counts in enumerate(parallel_stream(_count, pairs)):
        # Under the root, a colour seen in many pictures outweighs one that fills a single picture.
        folds[index % _FOLDS] += np.sqrt(counts)
        totals += counts.sum(1)
    if not totals.all():
        raise TrainingError(f"The masks in {masks} mark {'every' if totals[1] else 'no'} pixel.")
    share = float(totals[1] / totals.sum())
    return Segmenter(
        space=space,
        log_ratio=log_likelihood_ratio(folds.sum(0), space),
        share=share,
        prior=share if prior is None else prior,
        threshold=threshold,
        weights=_fit_context(pairs, _held_out_ratios(folds, space), share, seed),
        smoothness=smoothness,
    )


def _read(pair: tuple[Path, Path]) -> tuple[np.ndarray, np.ndarray]:
    rgb, mask = read_image(pair[0]), read_mask(pair[1])
    if mask.shape != rgb.shape[:2]:
        sizes = ["{1}x{0}".format(*each.shape) for each in (rgb, mask)]
        raise LabelError(f"{pair[0]} is {sizes[0]}, but its mask {pair[1]} is {sizes[1]}.")
    small = _reduced(rgb)
    return small, np.asarray(
        Image.fromarray(mask).resize(small.shape[1::-1], Image.Resampling.NEAREST)
    )


def _count(pair: tuple[Path, Path]) -> np.ndarray:
    rgb, mask = _read(pair)
    return np.bincount((colour_bins(rgb) + BINS * mask).ravel(), minlength=2 * BINS).reshape(2, -1)


def _held_out_ratios(folds: np.ndarray, space: str) -> list[np.ndarray]:
    """For each fold a table that has not seen it, or colour would earn too much trust."""
    whole = folds.sum(0)
    if (folds.any(2).sum(0) < 3).any():
        return [log_likelihood_ratio(whole, space)] * len(folds)
    return [log_likelihood_ratio((whole - fold).clip(0), space) for fold in folds]


def _fit_context(
    pairs: Sequence[tuple[Path, Path]], ratios: list[np.ndarray], share: float, seed: int
) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    chosen = np.random.default_rng(seed).permutation(len(pairs))[:_CONTEXT_PICTURES]

    def examples(index: int) -> np.ndarray:
        """Rows of features, label and weight. A rare class is drawn as often as the rest."""
        (rgb, mask), ratio = _read(pairs[index]), ratios[index % _FOLDS]
        chance = look_up(rgb, _logistic(ratio + _logit(share)))
        maps = neighbourhood.describe_neighbourhood(rgb, chance).transpose(1, 2, 0)
        rows, random = [], np.random.default_rng([seed, index])
        for label in np.unique(mask):
            places = np.flatnonzero(mask == label)
            count = min(len(places), _CONTEXT_PIXELS // (2 * len(chosen)))
            y, x = np.divmod(random.choice(places, count), mask.shape[1])
            context = maps[y // neighbourhood.CELL, x // neighbourhood.CELL]
            ending = np.tile((label, len(places) / count), (count, 1))
            rows.append(np.c_[look_up(rgb[y, x], ratio), context, ending])
        return np.concatenate(rows)

    rows = np.concatenate(parallel_map(examples, chosen))
    features, labels, weights = rows[:, :-2], rows[:, -2], rows[:, -1]
    if not np.ptp(labels):
        return np.array([1] + [0] * neighbourhood.COUNT + [_logit(share)], np.float32)
    # A few pictures say little about neighbourhoods, so their weights are held near zero.
    scale = np.r_[1.0, np.full(neighbourhood.COUNT, min(len(chosen) / _TRUSTED, 1.0))]
    with serial_libraries():
        fit = LogisticRegression(solver="newton-cholesky")
        fit.fit(features * scale, labels, weights * _EVIDENCE * len(chosen) / weights.sum())
    return np.r_[fit.coef_[0] * scale, fit.intercept_].astype(np.float32)
