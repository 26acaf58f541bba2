"""Where a cascade's negatives come from: its false alarms, in pictures turned as it needs more."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from eyespot.methods.cascade.scorer import CascadeScorer, GreyLevels
from eyespot.ops.boxes import areas, intersections
from eyespot.ops.grey import to_grey
from eyespot.scanning.scorer import Window
from eyespot.scanning.sizes import SizeRange
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.mining import are_negative, has_background, mine, random_negatives
from eyespot.training.training_set import TrainingImage, TrainingSet

_BATCH = 32
"""Pictures that are mined at a time."""
_TURNS = 8
_FEW_PIXELS = 2e7
_DENSITIES = ((1e-2, (1, 2)), (1e-3, (2, 2)), (1e-4, (4, 2)))


@dataclass(frozen=True, eq=False)
class _Turned(TrainingImage):
    """In grey. The bits of `turn` mirror the picture, turn it upside down, and transpose it."""

    turn: int = 0

    @classmethod
    def of(cls, picture: TrainingImage, turn: int) -> TrainingImage:
        if not turn:
            return picture
        boxes = picture.labels.xyxy.reshape(-1, 2, 2).copy()
        for axis, side in enumerate(picture.sample.size):
            if turn >> axis & 1:
                boxes[..., axis] = -(-side // picture.factor) - boxes[:, ::-1, axis]
        labels = picture.labels.replace(xyxy=boxes[..., :: -1 if turn & 4 else 1].reshape(-1, 4))
        return cls(picture.sample, labels, picture.background, picture.factor, picture.cache, turn)

    @property
    def pixels(self) -> np.ndarray:
        pixels = to_grey(super().pixels)[
            :: -1 if self.turn & 2 else 1, :: -1 if self.turn & 1 else 1
        ]
        return np.ascontiguousarray(pixels.swapaxes(0, 1) if self.turn & 4 else pixels)


def _worth_scanning(picture: TrainingImage) -> bool:
    whole = np.array([[0, 0, *picture.sample.size]]) / picture.factor
    ignored = intersections(whole, picture.labels.xyxy[picture.labels.ignore]).max(initial=0)
    return has_background(picture) and ignored < 0.9 * areas(whole)[0]


class Backgrounds:
    """The pictures with background, each in eight orientations, in batches.

    A cascade only ever gets stricter. So a batch that has given up all its false alarms is never
    scanned again, and `pending` lists the others in the order in which they will be.
    """

    def __init__(self, data: TrainingSet, sizes: SizeRange, rng: np.random.Generator) -> None:
        self._all, self._sizes = data, sizes
        # Copies of a picture would be scanned at every stage, for false alarms already known.
        distinct = {p.sample.fingerprint: p for p in data.where(_worth_scanning)}
        self._data = replace(data, pictures=tuple(distinct.values())).shuffled(rng)
        self._batches = -(-len(self._data) // _BATCH)
        pixels = sum(np.prod(p.sample.size) / p.factor**2 for p in self._data)
        self._finest = 8, 1 if pixels < _FEW_PIXELS else 2
        self.pending = list(range(_TURNS * self._batches))

    def __len__(self) -> int:
        return len(self._data)

    def _batch(self, number: int) -> TrainingSet:
        turn, first = number // self._batches, number % self._batches * _BATCH
        own = self._data.pictures[first : first + _BATCH]
        return replace(self._data, pictures=tuple(_Turned.of(picture, turn) for picture in own))

    def _density(self, rate: float) -> tuple[int, int]:
        """Levels per octave and step: few windows will do while many of them are false alarms."""
        return next((density for least, density in _DENSITIES if rate > least), self._finest)

    def _detector(self, scorer: CascadeScorer, density: tuple[int, int]) -> WindowDetector:
        levels, step = density
        return WindowDetector(
            method="haar",
            class_names=self._data.class_names,
            features=GreyLevels(),
            scorers=(replace(scorer, step=step),),
            sizes=(self._sizes,),
            levels_per_octave=levels,
            overhang=0.0,
        )

    def random(
        self, window: Window, class_id: int, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """(N, height, width) windows, before there is any cascade."""
        own = set(self._data)
        pictures = tuple(p if p in own else replace(p, background=False) for p in self._all)
        data = replace(self._all, pictures=pictures)
        return random_negatives(data, GreyLevels(), window, count, rng=rng, class_id=class_id)[:, 0]

    def false_alarms(
        self, scorer: CascadeScorer, rate: float, wanted: int, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """Windows, batch by batch, spread so that `wanted` of them come from many pictures."""
        most = max(-(-2 * wanted // len(self)), 10)
        for density in dict.fromkeys((self._density(rate), self._finest)):
            detector = self._detector(scorer, density)
            # The pictures as they stand and mirrored are the likeliest scenes, so they go first.
            for number in sorted(self.pending, key=lambda number: number >= 2 * self._batches):
                (found,) = mine(detector, self._batch(number), 2**31, rng=rng, per_picture=most)
                self.pending.remove(number)
                if density != self._finest or any(len(own) == most for own in found):
                    self.pending.append(number)
                if found:
                    yield np.concatenate(found)[:, 0]

    def false_rate(
        self, scorer: CascadeScorer, expected: float, target: float, rng: np.random.Generator
    ) -> float:
        """The share of windows that are false alarms. One is added, so that none is no proof."""
        detector = self._detector(scorer, self._density(expected))

        def count(picture: TrainingImage, _: np.random.Generator) -> tuple[int, int]:
            pyramid = detector.pyramid(picture.planes(detector.features))
            (hits,) = detector.scan(pyramid, picture.limits(detector.sizes), keep=True)
            false = are_negative(scorer.boxes(pyramid, hits), picture, scorer.class_id)
            return int(false.sum()), sum(pyramid.shared.values())

        alarms, windows = 1, 1
        for number in range(_TURNS * self._batches):
            if alarms > 20_000 or (
                number >= self._batches and (alarms > 100 or windows * target > 100)
            ):
                break
            counts = np.sum(list(self._batch(number).each(count, rng)), 0)
            alarms, windows = alarms + int(counts[0]), windows + int(counts[1])
        return alarms / windows
