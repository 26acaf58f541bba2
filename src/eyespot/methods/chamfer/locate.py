"""Finding templates in a picture: search each octave, then refine and rank what is found."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.errors import InputError
from eyespot.methods.chamfer.edges import find_edges, thinned
from eyespot.methods.chamfer.maps import Maps, nearness_maps
from eyespot.methods.chamfer.refine import polish, settle, shake
from eyespot.methods.chamfer.scan import merits, search_hierarchy
from eyespot.methods.chamfer.templates import SMALLEST_SPAN, Templates
from eyespot.ops.boxes import around, corners_of
from eyespot.ops.octaves import Octaves
from eyespot.ops.suppress import nms_assign, suppress, suppress_turned

MOST_PIXELS = 64_000_000
"""The largest picture whose edges are searched, after its reduction for the smallest shape."""

# Chosen on scenes other than those of the benchmarks.
_SLACK = 1.05
"""How far outside the searched sizes a template may lie, as a ratio."""
_PLAIN_DENSITY = 0.08
"""The share of pixels that may be edges when their direction is not used."""
_PLACES = 24
"""How many places are refined, however low they score."""
_MOST_PLACES = 2000
_SURE = 0.45
"""A place with this rough score is always refined."""
_ALTERNATIVES = 6
"""The poses that are tried at one place."""
_SHAKEN = 3
"""So many of the best poses are always tried again from nearby starts, unless settled."""
_SETTLED = 0.75
"""A pose with this score needs no other start."""
_WORTH_POLISHING = 0.35


class Poses(NamedTuple):
    """Outlines placed in a picture; `poses` has rows of x, y, span cosine and span sine."""

    views: np.ndarray
    poses: np.ndarray
    scores: np.ndarray

    def pick(self, rows: np.ndarray) -> "Poses":
        return Poses(*(column[rows] for column in self))

    @property
    def spans(self) -> np.ndarray:
        return np.asarray(np.hypot(self.poses[:, 2], self.poses[:, 3]))

    @property
    def degrees(self) -> np.ndarray:
        return np.asarray(np.degrees(np.arctan2(self.poses[:, 3], self.poses[:, 2])))

    def scales(self, templates: Templates) -> np.ndarray:
        return np.asarray(self.spans / templates.outlines.spans[self.views])

    def place(self, points: np.ndarray) -> np.ndarray:
        """(N, K, 2) points in units of the span, moved into the picture."""
        shift, turn = np.ascontiguousarray(self.poses).view(complex).T[..., None]
        moved = (points[..., 0] + 1j * points[..., 1]) * turn + shift
        return np.stack([moved.real, moved.imag], -1)

    def corners(self, templates: Templates) -> np.ndarray:
        sides = (templates.outlines.sides / templates.outlines.spans[:, None])[self.views]
        return self.place(corners_of(around(np.zeros_like(sides), sides)))


def plan_octaves(
    side: int, templates: Templates, spans: np.ndarray, allowed: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """Each octave of a picture with this longest side, and the `allowed` templates to try in it.

    `spans` is each outline's least and most.
    """
    low, high = spans[templates.views].T
    for octave in range(-1, side.bit_length() - 4):
        met = templates.spans * 2.0**octave
        leaves = np.flatnonzero(allowed & (met * _SLACK >= low) & (met <= high * _SLACK))
        if len(leaves):
            yield octave, leaves


def candidates(
    octaves: Octaves, templates: Templates, plan: Iterable[tuple[int, np.ndarray]]
) -> Poses:
    """Settled poses of the templates that `plan_octaves` chose."""
    rough = [Poses(np.empty(0, int), np.empty((0, 4)), np.empty(0))]
    rough += parallel_map(lambda task: _search_octave(octaves, templates, *task), plan)
    # A thumbnail has room for only a few different guesses.
    places = min(octaves.width * octaves.height // SMALLEST_SPAN**2 + 2, _PLACES)
    found = _promising(Poses(*map(np.concatenate, zip(*rough, strict=True))), places)
    points = templates.outlines.points

    def settled(row: int) -> float:
        return settle(octaves, points[found.views[row]], found.poses[row], templates.oriented)

    return found._replace(scores=np.array(parallel_map(settled, range(len(found.views)))))


def winners(found: Poses, octaves: Octaves, templates: Templates) -> Poses:
    """The best pose at each place, polished, best first."""
    found, points = _unrivalled(found, templates), templates.outlines.points

    def finished(row: int) -> float:
        fit = octaves, points[found.views[row]], found.poses[row], templates.oriented
        score = found.scores[row]
        if score < _SETTLED and (row < _SHAKEN or score > _WORTH_POLISHING):
            score = shake(*fit)
        if score > _WORTH_POLISHING:
            polish(*fit)
        return float(score)

    scores = np.array(parallel_map(finished, range(len(found.views))))
    return _unrivalled(found._replace(scores=scores), templates)


def _unrivalled(found: Poses, templates: Templates) -> Poses:
    corners = found.corners(templates)
    return found.pick(suppress_turned(corners, found.scores, overlap=0.45, inside=0.9))


def maps_of(grey: np.ndarray, templates: Templates) -> list[Maps]:
    """The coarse and the fine maps of one octave."""
    edges, (height, width) = find_edges(grey), grey.shape
    if not templates.oriented:
        # Without directions to tell them apart, dense edges would leave every pixel near one.
        edges = thinned(edges, _PLAIN_DENSITY)
    return [
        nearness_maps(edges, width, height, step, templates.radius, templates.orientations)
        for step in (2, 1)
    ]


def _search_octave(
    octaves: Octaves, templates: Templates, octave: int, leaves: np.ndarray
) -> Poses:
    if octaves.width * octaves.height > MOST_PIXELS * 4.0**octave:
        needed = math.sqrt(octaves.width * octaves.height / MOST_PIXELS)
        least = 1.1 * SMALLEST_SPAN * 2 ** math.ceil(math.log2(needed))
        raise InputError(
            f"The picture is too large for shapes this small. Set min_size={least:.0f}."
        )
    coarse, fine = maps_of(octaves[octave][0], templates)
    hits = search_hierarchy(coarse, fine, templates, leaves)
    spans, angles = templates.spans[hits[:, 0]], templates.angles[hits[:, 0]]
    poses = np.c_[hits[:, 1:3] + 0.5, spans * np.cos(angles), spans * np.sin(angles)]
    return Poses(templates.views[hits[:, 0]], poses * 2.0**octave, merits(hits))


def _promising(found: Poses, count: int) -> Poses:
    """A few different guesses for each of the `count` best places, and for every sure one."""
    order = np.argsort(-found.scores, kind="stable")
    found = found.pick(order[: max(50 * count, (found.scores > _SURE).sum())])
    boxes = around(found.poses[:, :2], found.spans[:, None].repeat(2, 1))
    kinds = found.views * 32 + np.rint(found.degrees / 15).astype(int) % 24
    distinct = suppress(boxes, found.scores, overlap=0.7, classes=kinds)
    found = found.pick(distinct)
    places, _ = nms_assign(boxes[distinct], overlap=0.5)
    leaders = np.unique(places)[:_MOST_PLACES]
    leaders = leaders[: max(count, (found.scores[leaders] > _SURE).sum())]
    groups = [np.flatnonzero(places == leader)[:_ALTERNATIVES] for leader in leaders]
    rows = np.concatenate([np.empty(0, int), *groups])
    return found.pick(rows[found.scores[rows] > 0.75 * found.scores[places[rows]]])
