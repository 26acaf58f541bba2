"""Choose what each tile of a mosaic shows, with online mining of hard faces and hard negatives."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from . import boxes
from .pictures import Picture

NO_FACE = -1

_SMALLEST_FACE = 13
_LARGEST_FACE = 140
_LARGEST_ENLARGEMENT = 1.7
_SMALLEST_CLOSE_UP_SOURCE = 110
_TILTED_SHARE = 0.2
_POOL_SIZE = 12_000
_SMALLEST_USABLE_POOL = 200
# An unlabelled face never stops being a hard negative, so a place is replayed only so often.
_MAX_REPLAYS = 6


class View(NamedTuple):
    """A point of a picture, and how the picture is scaled, turned and mirrored around it."""

    picture: int
    centre: np.ndarray
    scale: float
    angle: float
    mirrored: bool
    size: float  # Of the thing at the centre, in the tile's pixels.
    face: int = NO_FACE  # Its index in the sampler's table.
    replays: int = 0


class Sampler:
    """Draws views of faces, past false alarms, animals, magnified faces and random places."""

    def __init__(self, pictures: Sequence[Picture], rng: np.random.Generator) -> None:
        self.pictures = pictures
        self._rng = rng
        counts = np.array([len(picture.faces) for picture in pictures])
        faces = np.vstack([picture.faces for picture in pictures])
        order = np.argsort(-boxes.sizes(faces))
        self._faces = faces[order]
        self._owners = np.repeat(np.arange(len(pictures)), counts)[order]
        self._negated_sizes = -boxes.sizes(self._faces)
        # A view of one face in a crowd shows its neighbours too.
        self._prior = counts[self._owners] ** -0.3
        self._difficulty = np.full(len(faces), 0.6)
        self._animals = [(i, box) for i, picture in enumerate(pictures) for box in picture.animals]
        self._pool: list[View] = []
        self.refresh()

    def refresh(self) -> None:
        """Bring the faces' sampling weights up to date with their difficulty."""
        # The cap keeps faces that nothing could find from taking over.
        self._cumulative = np.cumsum(self._prior * np.clip(self._difficulty, 0.15, 0.6))

    def report_face(self, view: View, score: float) -> None:
        """Record the best score that the face at the centre of `view` got."""
        self._difficulty[view.face] += 0.3 * (1 - score - self._difficulty[view.face])

    def report_false_alarm(self, view: View) -> None:
        """Keep `view` for replay, in place of a random older one if the pool is full."""
        if view.replays > _MAX_REPLAYS:
            return
        if len(self._pool) < _POOL_SIZE:
            self._pool.append(view)
        else:
            self._pool[self._rng.integers(_POOL_SIZE)] = view

    def draw(self, side: int) -> View:
        """A view for a tile whose shorter side is `side`."""
        size = min(max(side * self._log_uniform(0.26, 0.85), _SMALLEST_FACE), _LARGEST_FACE)
        choice = self._rng.random()
        if choice < 0.62:
            return self._face(size)
        if choice < 0.64:
            return self._close_up()
        if choice < 0.68:
            return self._animal(size)
        if choice < 0.86 and len(self._pool) >= _SMALLEST_USABLE_POOL:
            return self._hard_negative(side)
        return self._anywhere()

    def _face(self, size: float) -> View:
        face = self._face_of_at_least(max(size / _LARGEST_ENLARGEMENT, _SMALLEST_FACE))
        box = self._faces[face]
        scale = size / -self._negated_sizes[face]
        return self._view(self._owners[face], (box[:2] + box[2:]) / 2, scale, size, face)

    def _close_up(self) -> View:
        """Part of a face too large for the network, where an eye or an ear must not fire."""
        face = self._face_of_at_least(_SMALLEST_CLOSE_UP_SOURCE)
        box = self._faces[face]
        scale = self._log_uniform(210, 450) / -self._negated_sizes[face]
        return self._view(self._owners[face], self._point_in(box), scale)

    def _animal(self, size: float) -> View:
        picture, box = self._animals[self._rng.integers(len(self._animals))]
        head_size = 0.4 * np.sqrt(np.prod(box[2:] - box[:2]))
        upper_part = np.array([*box[:3], box[1] + 0.6 * (box[3] - box[1])])
        scale = min(size / head_size, _LARGEST_ENLARGEMENT)
        return self._view(picture, self._point_in(upper_part), scale)

    def _hard_negative(self, side: int) -> View:
        candidates = [self._pool[i] for i in self._rng.integers(len(self._pool), size=4)]
        view = min(candidates, key=lambda view: abs(math.log(2 * view.size / side)))
        zoom = self._log_uniform(0.85, 1.18)
        return view._replace(
            scale=view.scale * zoom,
            size=view.size * zoom,
            angle=view.angle + self._rng.normal(0, 0.08),
            replays=view.replays + 1,
        )

    def _anywhere(self) -> View:
        index = int(self._rng.integers(len(self.pictures)))
        picture = self.pictures[index]
        middle = np.array([0.1, 0.1, 0.9, 0.9]) * np.tile([picture.width, picture.height], 2)
        return self._view(index, self._point_in(middle), self._log_uniform(0.25, 1.6))

    def _view(
        self, picture: int, centre: np.ndarray, scale: float, size: float = 0, face: int = NO_FACE
    ) -> View:
        tilted = self._rng.random() < _TILTED_SHARE
        degrees = self._rng.uniform(-50, 50) if tilted else self._rng.normal(0, 7)
        mirrored = self._rng.random() < 0.5
        return View(picture, centre, scale, math.radians(degrees), mirrored, size, face)

    def _face_of_at_least(self, size: float) -> int:
        count = np.searchsorted(self._negated_sizes, -size)
        total = self._cumulative[max(count - 1, 0)]
        return int(np.searchsorted(self._cumulative, self._rng.random() * total))

    def _point_in(self, box: np.ndarray) -> np.ndarray:
        return box[:2] + self._rng.random(2) * (box[2:] - box[:2])

    def _log_uniform(self, low: float, high: float) -> float:
        return low * (high / low) ** self._rng.random()
