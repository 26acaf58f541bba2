"""The pictures that a model learns from: checked, reduced, and kept in bounded memory."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from eyespot._native.threads import parallel_map, parallel_stream
from eyespot.detections import Detections
from eyespot.detector import SearchOptions
from eyespot.errors import EyespotWarning, InputError, TrainingError
from eyespot.features.base import Features
from eyespot.io.sample import Sample
from eyespot.ops.grey import to_grey
from eyespot.ops.resize import shrink
from eyespot.scanning.sizes import SizeRange
from eyespot.training.picture_cache import PictureCache
from eyespot.training.usable_labels import choose_classes, usable_labels

_THUMBNAIL = 16

R = TypeVar("R")


@dataclass(frozen=True, eq=False)
class TrainingImage:
    """A sample, reduced by `factor`. All its measures are in the reduced pixels.

    Attributes:
        labels: the objects and the regions to ignore.
        background: whether all that is not labelled may serve as negatives.
    """

    sample: Sample
    labels: Detections
    background: bool
    factor: int
    cache: PictureCache = field(repr=False)

    @cached_property
    def objects(self) -> Detections:
        return self.labels[~self.labels.ignore]

    @property
    def rejected(self) -> np.ndarray:
        """(N, 4) boxes known to be no object."""
        return self.sample.rejected / self.factor

    @property
    def pixels(self) -> np.ndarray:
        return self.cache.read(self.sample, self.factor)

    @cached_property
    def thumbnail(self) -> np.ndarray:
        """A few grey values with mean 0 and length 1, for telling near-duplicates."""
        values = shrink(to_grey(self.pixels), _THUMBNAIL, _THUMBNAIL).ravel().astype(np.float32)
        values -= values.mean()
        return values / (np.sqrt(np.square(values).sum()) + 1e-3)

    def planes(self, features: Features) -> np.ndarray:
        before = self.sample.previous if features.moving else None
        previous = self.cache.read(before, self.factor) if before else None
        return features.planes(self.pixels, previous)

    def limits(self, sizes: Sequence[SizeRange]) -> list[tuple[float, float]]:
        """Each range's smallest and largest size in this picture."""
        ranges = (each.limits(*self.sample.size, SearchOptions()) for each in sizes)
        return [(low / self.factor, high / self.factor) for low, high in ranges]


@dataclass(frozen=True, eq=False)
class TrainingSet(Sequence[TrainingImage]):
    """A sequence of `TrainingImage`; `notes` say what was left out.

    It is `generated` if it holds scenes that were made from one picture of an object.
    """

    pictures: tuple[TrainingImage, ...]
    class_names: tuple[str, ...]
    seed: int = 0
    notes: tuple[str, ...] = ()
    keypoint_names: tuple[str, ...] = ()
    skeleton: tuple[tuple[int, int], ...] = ()
    generated: bool = False

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, index):  # type: ignore[no-untyped-def]
        return self.pictures[index]

    def where(self, wanted: Callable[[TrainingImage], object]) -> "TrainingSet":
        return replace(self, pictures=tuple(filter(wanted, self.pictures)))

    def among(self, class_names: Sequence[str]) -> "TrainingSet":
        """Numbered as in a longer list of classes, of which some then have no objects."""
        numbers = np.array([class_names.index(name) for name in self.class_names])
        pictures = (
            replace(own, labels=own.labels.replace(class_id=numbers[own.labels.class_id]))
            for own in self
        )
        return replace(self, pictures=tuple(pictures), class_names=tuple(class_names))

    def shuffled(self, rng: np.random.Generator) -> "TrainingSet":
        return replace(self, pictures=tuple(self.pictures[i] for i in rng.permutation(len(self))))

    @cached_property
    def objects(self) -> Detections:
        """The objects of all pictures, at full size."""
        own = [p.objects if p.factor == 1 else p.objects.moved(scale=p.factor) for p in self]
        return Detections.concatenate(own)

    def size_range(self, class_id: int | np.ndarray | None = None) -> SizeRange:
        """The default sizes for one or some classes, or for all."""
        roots = [math.sqrt(math.prod(picture.sample.size)) for picture in self]
        sizes = self.objects.size
        shares = sizes / np.repeat(roots, [len(picture.objects) for picture in self])
        own = slice(None) if class_id is None else np.isin(self.objects.class_id, class_id)
        return SizeRange.around(sizes[own], shares[own])

    def each(
        self, work: Callable[[TrainingImage, np.random.Generator], R], rng: np.random.Generator
    ) -> Iterator[R]:
        """`work` on every picture, on all threads and in order, each with its own generator."""
        seed = int(rng.integers(2**62))

        def task(index: int) -> R:
            return work(self.pictures[index], np.random.default_rng((seed, index)))

        return parallel_stream(task, range(len(self)))


def _factors(
    samples: Sequence[Sample], labels: list[Detections], detail: float, least_size: float
) -> list[int]:
    """Powers of two that leave the smallest objects, in pixels or relative, `detail` wide.

    No picture is reduced to less than `least_size`.
    """
    roots = np.array([math.sqrt(math.prod(sample.size)) for sample in samples])
    smallest = np.array([each.size[~each.ignore].min(initial=np.inf) for each in labels])
    # Background keeps its detail even where the objects come as tight crops.
    own = np.where(np.isfinite(smallest), smallest, smallest.min())
    expected = np.minimum((smallest / roots).min() * roots, own)
    room = np.minimum(expected / detail, roots / least_size)
    return [2 ** max(math.floor(math.log2(each)), 0) for each in room]


def _is_background(sample: Sample, labels: Detections, mine_labelled: bool) -> bool:
    ignored = labels.size[labels.ignore].max(initial=0) ** 2
    complete = not len(labels) or (mine_labelled and ignored < 0.95 * math.prod(sample.size))
    return complete and not sample.partial


def _problem(picture: TrainingImage) -> str | None:
    try:
        picture.thumbnail, picture.sample.fingerprint  # noqa: B018
    except (InputError, OSError) as error:
        return f"Left out a picture: {error}"
    return None


def build_training_set(
    data: Sequence[Sample],
    negatives: Sequence[Sample],
    *,
    classes: Sequence[str] | None = None,
    single_class: bool = False,
    mine_labelled: bool = True,
    detail: float = 64,
    least_size: float = 1,
    seed: int = 0,
) -> TrainingSet:
    samples = [*data, *negatives]
    labels, names, notes = usable_labels(samples, *choose_classes(samples, classes, single_class))
    cache, factors = PictureCache(), _factors(samples, labels, detail, least_size)
    pictures = [
        TrainingImage(
            sample,
            own.moved(scale=1 / factor),
            _is_background(sample, own, mine_labelled),
            factor,
            cache,
        )
        for sample, own, factor in zip(samples, labels, factors, strict=True)
    ]
    problems = parallel_map(_problem, pictures)
    for problem in filter(None, problems):
        warnings.warn(problem, EyespotWarning, stacklevel=2)
        notes.append(problem)
    pictures = [picture for picture, problem in zip(pictures, problems, strict=True) if not problem]
    if len({kind for p in pictures for kind in p.objects.class_id.tolist()}) < len(names):
        raise TrainingError("No picture of one of the classes can be read.")
    if not any(picture.background for picture in pictures):
        raise TrainingError("mine_from='empty' needs pictures without objects; give negatives.")
    joints = getattr(data, "keypoint_names", ()), getattr(data, "skeleton", ())
    return TrainingSet(tuple(pictures), tuple(names), seed, tuple(notes), *joints)
