"""The kind of region that recurs in the pictures with the object, and not in those without.

Each of many regions starts a template, which becomes the mean of its best matches. A picture is
always matched by a template made without it, so that no guess can confirm itself.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eyespot.learn.linear import principal_axes
from eyespot.methods.weak.bags import Bag
from eyespot.ops.suppress import top_k

# All these were chosen on the training pictures of the user sets.
_AXES = 64
_WHITENING = 0.7
"""The power of its deviation by which each principal axis is divided."""
_TRAIT_WEIGHTS = np.array([0.5, 1, 1, 0.5, 0.3, 0.5])
_TRAITS = 0.5
"""The usual length of the traits, beside a layout of length 1."""
_SEEDS = 600
_ROUNDS = (160, 40, 40, 20, 20, 20, 20, 20)
"""How many templates go on after each round."""
_PULLS = (0.02, 0.06, 0.12)
"""How strongly salience draws a match: little for faint objects, much for ones that turn."""
_WHOLE = 0.4
"""The weight of salience in the last choice among templates."""
_AGAINST = 0.6
"""The weight of a template's false matches, which are taken from it."""
_NOISE = 0.03
"""Scores count as spreading by at least this."""


class RegionKind(NamedTuple):
    """The (pictures, places) score of every region, and the best in each picture without."""

    scores: np.ndarray
    rivals: np.ndarray
    merit: float


class _Side(NamedTuple):
    """(pictures, places, axes) unit vectors; (pictures, places) salience, very low if absent."""

    vectors: np.ndarray
    salience: np.ndarray


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-6))


def _embed(bags: Sequence[Bag]) -> _Side:
    """Layouts on their partly whitened principal axes, beside the traits."""
    layouts = np.concatenate([bag.layout for bag in bags])
    some = layouts[:: max(len(layouts) // 2000, 1)].astype(np.float32)
    mean = some.mean(0)
    spread = some.std(0) + some.std(0).mean() + 1
    axes, deviations = principal_axes((some - mean) / spread, _AXES)
    axes = axes.T / np.hypot(deviations, 0.03) ** _WHITENING / spread[:, None]
    traits = np.concatenate([bag.traits for bag in bags])
    centre, scale = traits.mean(0), traits.std(0)
    scale[1:3] = np.hypot(*scale[1:3]) / np.sqrt(2) + 0.5  # One scale for both colour axes.
    weights = _TRAITS * _unit(_TRAIT_WEIGHTS) / (scale + 1e-3)
    most, usual = max(len(bag.boxes) for bag in bags), np.concatenate([b.salience for b in bags])
    vectors = np.zeros((len(bags), most, axes.shape[1] + len(weights)), np.float32)
    salience = np.full((len(bags), most), -1e3, np.float32)
    for n, bag in enumerate(bags):
        both = np.hstack([_unit((bag.layout - mean) @ axes), (bag.traits - centre) * weights])
        vectors[n, : len(both)], salience[n, : len(both)] = _unit(both), bag.salience - usual.mean()
    return _Side(vectors, salience)


def _fits(templates: np.ndarray, own: np.ndarray, side: _Side, pull: float) -> Iterator[np.ndarray]:
    """For each picture, (templates, places) scores; `own` is what it put into each template."""
    for n, (vectors, salience) in enumerate(zip(*side, strict=True)):
        yield _unit(templates - own[:, n]) @ vectors.T + pull * salience


def _match(templates: np.ndarray, own: np.ndarray, side: _Side, pull: float) -> list[np.ndarray]:
    """(templates, pictures) best places and scores."""
    places, scores = np.empty(own.shape[:2], int), np.empty(own.shape[:2], np.float32)
    for n, fits in enumerate(_fits(templates, own, side, pull)):
        places[:, n], scores[:, n] = fits.argmax(1), fits.max(1).clip(-1)
    return [places, scores]


def _leaders(side: _Side, places: np.ndarray, scores: np.ndarray, share: float) -> np.ndarray:
    """(templates, pictures, axes) the best share of the matches, adding up to their mean."""
    leading = (scores >= np.quantile(scores, 1 - share, axis=1, keepdims=True)).astype(np.float32)
    leading /= leading.sum(1, keepdims=True)
    return side.vectors[np.arange(places.shape[1]), places] * leading[..., None]


def _seeds(shown: _Side, unlike: np.ndarray, pull: float) -> np.ndarray:
    """From each picture, its most salient regions and those least like any without the object."""
    count, most, axes = shown.vectors.shape
    each = min(-(-_SEEDS // count), most)
    odd = np.argsort(-(unlike + pull * shown.salience), 1)[:, :each]
    places = np.hstack([odd, np.tile(np.arange(each), (count, 1))])
    pictures = np.repeat(np.arange(count), 2 * each)
    members = np.zeros((len(pictures), count, axes), np.float32)
    members[np.arange(len(pictures)), pictures] = shown.vectors[pictures, places.ravel()]
    return members


def _grow(members: np.ndarray, shown: _Side, without: _Side, pull: float) -> RegionKind:
    against = np.zeros((len(members), len(without.vectors), members.shape[2]), np.float32)
    for number, kept in enumerate(_ROUNDS):
        templates = members.sum(1) + against.sum(1)
        places, scores = _match(templates, members, shown, pull)
        alarms, rivals = _match(templates, against, without, pull)
        if not number:  # A seed's own picture has nothing to be matched by.
            scores = np.where(members.any(2), np.median(scores, 1, keepdims=True), scores)
        apart = (scores.mean(1) - rivals.mean(1)) / np.sqrt(
            scores.var(1) + rivals.var(1) + _NOISE**2
        )
        whole = np.median(shown.salience[np.arange(places.shape[1]), places], 1)
        merits = apart + _WHOLE * whole * (number == len(_ROUNDS) - 1)
        best = top_k(merits, kept)
        winner = templates[best[:1]], members[best[:1]]
        members = _leaders(shown, places[best], scores[best], 0.6 if number else 0.3)
        against = -_AGAINST * _leaders(without, alarms[best], rivals[best], 0.6)
    return RegionKind(
        np.vstack(list(_fits(*winner, shown, pull))), rivals[best[0]], float(merits[best[0]])
    )


def find_kind(shown: Sequence[Bag], without: Sequence[Bag]) -> RegionKind:
    """The kind that best tells the two sets apart, with a preference for whole objects."""
    vectors, salience = _embed([*shown, *without])
    ours = _Side(vectors[: len(shown)], salience[: len(shown)])
    theirs = _Side(vectors[len(shown) :], salience[len(shown) :])
    background = theirs.vectors.reshape(-1, vectors.shape[2])
    unlike = np.array([-(own @ background.T).max(1) for own in ours.vectors])
    kinds = (_grow(_seeds(ours, unlike, pull), ours, theirs, pull) for pull in _PULLS)
    return max(kinds, key=lambda kind: kind.merit)
