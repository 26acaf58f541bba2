"""Where a cascade's negatives come from: random windows at first, and then its false alarms."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from eyespot.errors import TrainingError
from eyespot.methods.cascade.cascade import Cascade
from eyespot.methods.cascade.multiscale import ScalePlan, accepted_boxes, plan_levels
from eyespot.methods.cascade.scorer import GreyLevels, objects_in
from eyespot.ops.boxes import areas, centres, intersections, sides
from eyespot.ops.suppress import suppress, top_k
from eyespot.ops.warp import placing, warp
from eyespot.scanning.scorer import Window
from eyespot.scanning.sizes import SizeRange
from eyespot.training.checkpoint import searched
from eyespot.training.mining import are_negative, has_background, random_boxes
from eyespot.training.training_set import TrainingImage, TrainingSet

_SCALE_FACTOR = 2**0.5
"""Coarse, since windows of other pictures teach more than neighbours of the same."""
_MOST_VIEWS = 1500
_MOST_REPEATS = 16
"""Of one picture, in one search."""
_MOST_RANDOM_PICTURES = 1000
_TURNED = 0.3
"""The share of views that may be turned any way. The others, at most mirrored, are likelier."""
_PAD = 0.06
"""Of a picture's shorter side."""


@dataclass(frozen=True, eq=False)
class _View(TrainingImage):
    """A picture as one scan sees it.

    Attributes:
        turn: its bits mirror the picture, turn it upside down, and transpose it.
        pad: the columns and rows of repeated edge around it, as in detection.
        phase: how many times the smallest size the scan starts at.
    """

    turn: int
    pad: int
    phase: float

    @property
    def size(self) -> tuple[int, int]:
        width, height = (-(-side // self.factor) + 2 * self.pad for side in self.sample.size)
        return (height, width) if self.turn & 4 else (width, height)

    def grey(self) -> np.ndarray:
        pixels = np.pad(self.planes(GreyLevels())[0], self.pad, "edge")
        pixels = pixels[:: -1 if self.turn & 2 else 1, :: -1 if self.turn & 1 else 1]
        return np.ascontiguousarray(pixels.T if self.turn & 4 else pixels)

    def unturned(self, boxes: np.ndarray) -> np.ndarray:
        """Boxes in `grey`, as they lie in the picture."""
        order = -1 if self.turn & 4 else 1
        corners = boxes.reshape(-1, 2, 2)[..., ::order].copy()
        for axis, side in enumerate(self.size[::order]):
            if self.turn >> axis & 1:
                corners[..., axis] = side - corners[:, ::-1, axis]
        return corners.reshape(-1, 4) - self.pad

    def plan(self, window: Window, sizes: SizeRange) -> ScalePlan:
        ((low, high),) = self.limits([sizes])
        shape, last = (window.columns, window.rows), high / window.size
        largest, first = (shape[0] * last, shape[1] * last), low * self.phase / window.size
        plan = plan_levels(shape, self.size, _SCALE_FACTOR, (0, 0), largest, first)
        return plan._replace(levels=np.c_[plan.levels[:, :3], np.full(len(plan.levels), 2, "i4")])


class FalseAlarms(NamedTuple):
    """The `scores` of all that were met among `scanned` windows, and the `hardest` as windows."""

    scores: np.ndarray
    scanned: int
    hardest: np.ndarray

    def rates(self, threshold: float) -> tuple[float, float]:
        """The shares of them, and of all windows, that pass. One is added, so none is no proof."""
        passing = int((self.scores >= threshold).sum())
        return passing / max(len(self.scores), 1), (passing + 1) / (self.scanned + 1)


def _cut(grey: np.ndarray, regions: np.ndarray, window: Window) -> np.ndarray:
    size = window.columns, window.rows
    return warp(grey[None], placing(centres(regions), sides(regions) / size, 0, *size), *size)[0]


def _window_count(plan: ScalePlan, window: Window) -> int:
    widths, _, rows, _ = plan.levels.T
    return int(((widths - window.columns + 2) // 2) @ ((rows.astype(int) + 1) // 2))


def _false_alarms(
    job: tuple[Cascade, Window, SizeRange, int, int], view: TrainingImage
) -> list[np.ndarray]:
    """The scores of all, and the `most` hardest with their scores: one from each tight cluster."""
    cascade, window, sizes, class_id, most = job
    assert isinstance(view, _View)
    grey = view.grey()
    found, scores = accepted_boxes(cascade, grey, view.plan(window, sizes), skip=False)
    boxes = view.unturned(objects_in(found, window))
    # Turned, an object of another class may well look like one of this.
    false = np.flatnonzero(are_negative(boxes, view, None if view.turn else class_id))
    best = false[top_k(scores[false], 4 * most)]
    best = best[suppress(boxes[best], scores[best], overlap=0.7)[:most]]
    regions = np.c_[found[best, :2], found[best, :2] + found[best, 2:]].astype(float)
    return [scores[false], _cut(grey, regions, window), scores[best]]


def _worth_scanning(picture: TrainingImage) -> bool:
    whole = np.array([[0, 0, *picture.sample.size]]) / picture.factor
    ignored = intersections(whole, picture.labels.xyxy[picture.labels.ignore]).max(initial=0)
    return has_background(picture) and ignored < 0.9 * areas(whole)[0]


class Backgrounds:
    """The pictures with background. Each search sees them at other scales, and some turned."""

    def __init__(self, data: TrainingSet, window: Window, sizes: SizeRange, class_id: int) -> None:
        self._window, self._sizes, self._class_id = window, sizes, class_id
        self._rejecting = data.where(lambda picture: len(picture.rejected))
        # Copies of a picture would only give the same false alarms.
        distinct = {p.sample.fingerprint: p for p in data.where(_worth_scanning)}
        self._data = replace(data, pictures=tuple(distinct.values()))
        if not distinct:
            raise TrainingError(
                "The objects fill their pictures. Give negatives: pictures without them."
            )

    def __len__(self) -> int:
        return len(self._data)

    def _windows(self, picture: TrainingImage, boxes: np.ndarray) -> np.ndarray:
        return _cut(picture.planes(GreyLevels())[0], self._window.regions(boxes), self._window)

    def random(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """About `count` windows, spread evenly over the scales, and every rejected box."""

        def work(picture: TrainingImage, rng: np.random.Generator) -> np.ndarray:
            each = -(-count // len(chosen))
            boxes = random_boxes(picture, self._window, self._sizes, 4 * each, rng)
            return self._windows(
                picture, boxes[are_negative(boxes, picture, self._class_id)][:each]
            )

        chosen = replace(self._data, pictures=self._data.shuffled(rng)[:_MOST_RANDOM_PICTURES])
        rejected = [self._windows(picture, picture.rejected) for picture in self._rejecting]
        return np.concatenate([*chosen.each(work, rng), *rejected])

    def _views(self, rng: np.random.Generator) -> Iterator[_View]:
        count = min(_MOST_REPEATS * len(self), _MOST_VIEWS)
        for picture in islice(cycle(self._data.shuffled(rng)), count):
            turn = int(rng.integers(8 if rng.random() < _TURNED else 2))
            # The finest octave is three quarters of a scan's work, so not every view gets it.
            phase = 2 ** rng.random()
            same = picture.labels, picture.background, picture.factor, picture.cache
            pad = round(_PAD * min(picture.sample.size) / picture.factor)
            yield _View(picture.sample, *same, turn, pad, phase)

    def false_alarms(
        self, cascade: Cascade, windows: float, wanted: int, rng: np.random.Generator
    ) -> FalseAlarms:
        """Scan about so many `windows`, and cut out up to `wanted`, from many pictures."""
        views, scanned = [], 0
        for view in self._views(rng):
            views.append(view)
            scanned += _window_count(view.plan(self._window, self._sizes), self._window)
            if scanned >= windows:
                break
        job = cascade, self._window, self._sizes, self._class_id, -(-3 * wanted // len(views))
        found = zip(*searched(_false_alarms, job, views), strict=True)
        scores, cut, own = map(np.concatenate, found)
        return FalseAlarms(scores, scanned, cut[top_k(own, wanted)])
