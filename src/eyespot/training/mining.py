"""Hard negative mining: random windows first, then the detector's own false alarms."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from eyespot.errors import TrainingError
from eyespot.features.base import Features
from eyespot.ops.boxes import areas, around, paired_intersections
from eyespot.ops.overlaps import best_overlaps, overlapping_pairs, row_maxima
from eyespot.ops.suppress import suppress, top_k
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import ANY_CLASS, Hits, Window
from eyespot.scanning.sizes import SizeRange
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.augment import Augmentation
from eyespot.training.checkpoint import searched
from eyespot.training.training_set import TrainingImage, TrainingSet

OVERLAP = 0.3
"""A window is a negative if its IoU with every object is below this."""
_MOST_PICTURES = 1000

D = TypeVar("D", bound=WindowDetector)
log = logging.getLogger("eyespot")


def are_negative(
    boxes: np.ndarray, picture: TrainingImage, class_id: int | None = None, overlap: float = OVERLAP
) -> np.ndarray:
    """Which boxes are clear of the objects of that class (or of all), and of ignored regions."""
    labels = picture.labels
    objects = (
        labels.xyxy if class_id in (None, ANY_CLASS) else labels.xyxy[labels.class_id == class_id]
    )
    clear = best_overlaps(boxes, objects)[0] < overlap
    ignored = labels.xyxy[labels.ignore]
    rows, columns = overlapping_pairs(boxes, ignored)
    covered = row_maxima(rows, paired_intersections(boxes[rows], ignored[columns]), len(boxes))
    return clear & (covered < 0.5 * areas(boxes))


def random_boxes(
    picture: TrainingImage, window: Window, sizes: SizeRange, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Boxes of the window's shape within the picture, spread evenly over the scales."""
    room, shape = np.array(picture.pixels.shape[1::-1]), np.array([window.width, window.height])
    ((low, high),) = picture.limits([sizes])
    high = min(high, (room / shape).min() * window.size)
    size = np.exp(rng.uniform(np.log(min(low, high)), np.log(high), (count, 1)))
    extents = size * shape / window.size
    return around(extents / 2 + rng.random((count, 2)) * (room - extents), extents)


def random_negatives(
    data: TrainingSet,
    features: Features,
    window: Window,
    count: int,
    *,
    rng: np.random.Generator,
    class_id: int | None = None,
) -> np.ndarray:
    """About `count` descriptions of background windows, and of every rejected box."""

    def work(picture: TrainingImage, rng: np.random.Generator) -> np.ndarray | None:
        wanted = -(-count // len(chosen)) if picture in chosen else 0
        boxes = random_boxes(picture, window, sizes, 4 * wanted, rng)
        boxes = np.concatenate([picture.rejected, boxes])
        boxes = boxes[are_negative(boxes, picture, class_id)][: wanted + len(picture.rejected)]
        if not len(boxes):
            return None
        source = features.source(picture.planes(features))
        return source.windows(window.regions(boxes), window.rows, window.columns)

    sizes = data.size_range(class_id)
    chosen = set(data.where(has_background).shuffled(rng)[:_MOST_PICTURES])
    data = data.where(lambda picture: picture in chosen or len(picture.rejected))
    found = [each for each in data.each(work, rng) if each is not None]
    if not found:
        raise TrainingError(
            "The objects fill their pictures. Give negatives: pictures without them."
        )
    return np.concatenate(found)


def has_background(picture: TrainingImage) -> bool:
    """A tight crop of an object holds nothing but parts of it."""
    filled = areas(picture.objects.xyxy).max(initial=0) * picture.factor**2
    return picture.background and filled < 0.9 * np.prod(picture.sample.size)


def false_alarms(
    detector: WindowDetector, picture: TrainingImage, most: int, overlap: float = OVERLAP
) -> tuple[Pyramid, list[Hits]]:
    """Each scorer's `most` best hits on background, one from each tight cluster."""
    pyramid, limits = (
        detector.pyramid(picture.planes(detector.features)),
        picture.limits(detector.sizes),
    )
    limits *= len(detector.scorers) // len(limits)
    found = []
    for scorer, hits in zip(
        detector.scorers, detector.scan(pyramid, limits, keep=True), strict=True
    ):
        if len(hits):
            hits = hits[top_k(hits.score, 10 * most + 1000)]
            boxes = scorer.boxes(pyramid, hits)
            clear = np.flatnonzero(are_negative(boxes, picture, scorer.class_id, overlap))[
                : 8 * most
            ]
            hits = hits[clear[suppress(boxes[clear], hits.score[clear], overlap=0.7)[:most]]]
        found.append(hits)
    return pyramid, found


def _described_false_alarms(job: tuple[WindowDetector, int, float], picture: TrainingImage) -> list:
    detector, most, overlap = job
    pyramid, found = false_alarms(detector, picture, most, overlap)
    pairs = zip(detector.scorers, found, strict=True)
    return [scorer.describe(pyramid, hits) if len(hits) else () for scorer, hits in pairs]


def mine(
    detector: WindowDetector,
    data: TrainingSet,
    count: int,
    *,
    rng: np.random.Generator,
    per_picture: int | None = None,
    overlap: float = OVERLAP,
) -> list[list]:
    """For each scorer, batches of `describe`d false alarms: about `count`, if there are so many."""

    data = data.where(has_background).shuffled(rng)
    most = per_picture or max(-(-count // max(len(data), 1)), 10)
    batches: list[list] = [[] for _ in detector.scorers]
    totals = np.zeros(len(batches), int)
    for found in searched(_described_false_alarms, (detector, most, overlap), data):
        for n, batch in enumerate(found):
            if len(batch) and totals[n] < count:
                batches[n].append(batch)
                totals[n] += len(batch)
        if totals.min() >= count:
            break
    return batches


def bootstrap(
    data: TrainingSet,
    negatives: Sequence[np.ndarray],
    refit: Callable[[int, list[np.ndarray]], D],
    *,
    rounds: int,
    count: int,
    keep: int,
    rng: np.random.Generator,
    overlap: float = OVERLAP,
    vary: Augmentation | None = None,
) -> tuple[D, list[np.ndarray]]:
    """Fit, then `rounds` times add up to `count` false alarms and fit again.

    `negatives` has an array for each scorer, and `refit(round, negatives)` gives a detector. At
    most `keep` negatives stay, the newest first. With `vary`, each round sees the pictures changed.
    The last detector and negatives are returned.
    """
    pools = list(negatives)
    detector = refit(0, pools)
    for number in range(1, rounds + 1):
        mined = mine(
            detector, vary.vary(data, rng) if vary else data, count, rng=rng, overlap=overlap
        )
        added = [sum(map(len, batches)) for batches in mined]
        log.info("Round %d of %d: %d false alarms to learn from.", number, rounds, sum(added))
        for n, (old, batches) in enumerate(zip(pools, mined, strict=True)):
            room = max(keep - added[n], 0)
            kept = old if len(old) <= room else old[np.sort(rng.permutation(len(old))[:room])]
            pools[n] = np.concatenate([kept, *batches])
        detector = refit(number, pools)
    return detector, pools
