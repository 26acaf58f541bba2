"""Training a segmenter from pictures and their masks."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from eyespot._native.threads import parallel_map, parallel_stream, serial_libraries
from eyespot.errors import InputError, LabelError, TrainingError
from eyespot.files import PathLike
from eyespot.io.images import read_image
from eyespot.io.masks import pair_masks, read_mask
from eyespot.learn.linear import sigmoid
from eyespot.learn.risk import least_risk_threshold
from eyespot.methods.segmenter import neighbourhood
from eyespot.methods.segmenter.colour_histograms import SPACES, log_likelihood_ratio
from eyespot.methods.segmenter.crf import MAX_SMOOTHNESS
from eyespot.methods.segmenter.model import Segmenter, logit, reduced_for_field
from eyespot.ops.colour_bins import BINS, colour_bins, look_up

_FOLDS = 10
_CONTEXT_PICTURES, _CONTEXT_PIXELS = 200, 100_000
# A picture counts as this many independent pixels, and this many pictures earn full trust.
_EVIDENCE = 2000
_TRUSTED = 20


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
    threshold = least_risk_threshold(miss=miss_cost, false_alarm=false_alarm_cost)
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
    small = reduced_for_field(rgb)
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
        chance = look_up(rgb, sigmoid(ratio + logit(share)))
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
        return np.array([1] + [0] * neighbourhood.COUNT + [logit(share)], np.float32)
    # A few pictures say little about neighbourhoods, so their weights are held near zero.
    scale = np.r_[1.0, np.full(neighbourhood.COUNT, min(len(chosen) / _TRUSTED, 1.0))]
    with serial_libraries():
        fit = LogisticRegression(solver="newton-cholesky")
        fit.fit(features * scale, labels, weights * _EVIDENCE * len(chosen) / weights.sum())
    return np.r_[fit.coef_[0] * scale, fit.intercept_].astype(np.float32)
