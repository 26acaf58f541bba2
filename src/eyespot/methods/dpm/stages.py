"""The stages of training a deformable model, each over the whole training set."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice

import numpy as np

from eyespot._native.threads import parallel_map
from eyespot.evaluation.matching import IGNORED, TRUE
from eyespot.learn.calibration import Calibration
from eyespot.methods.dpm.component import Component
from eyespot.methods.dpm.initialise import aspect_groups, facing_one_way, root_size
from eyespot.methods.dpm.latent import ClassSchedule, ComponentState, Pair, Positive, as_examples
from eyespot.methods.dpm.mixture import visible
from eyespot.parts.cells import Fhog
from eyespot.scanning.pyramid import Pyramid
from eyespot.scanning.scorer import Window
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.augment import Augmentation
from eyespot.training.holdout import judge
from eyespot.training.mining import has_background, mine, random_negatives
from eyespot.training.training_set import TrainingImage, TrainingSet

SHARPNESS = 10.0
"""The odds of a detection grow about as `exp(SHARPNESS * score)`."""

MOST_OBJECTS = 2000
"""Of one class in one round, which bounds the time and memory of training."""

_FEATURES = Fhog()

# These were chosen on a third of INRIA's and VOC's training pictures.
_AUGMENTATION = Augmentation(shift=0, scale=0.07, aspect=0.14, degrees=10, light=0, mirror=False)
_PER_PICTURE = 30
"""The false alarms that one picture may give, unless there are too few pictures."""
_MINED_LEVELS = 3
"""Per octave."""
_LOT_SIZES = 4, 200
"""The fewest and most pictures in one step of mining."""


def first_views(
    data: TrainingSet, plan: ClassSchedule, count: int, rng: np.random.Generator
) -> list[ComponentState]:
    """A root for each group of aspects in one class, from stretched objects and random windows."""
    rows = np.flatnonzero(data.objects.class_id == plan.class_id)
    rows = rng.permutation(rows)[:MOST_OBJECTS]
    owners = [(picture, box) for picture in data for box in picture.objects.xyxy]

    def stretched(width: int, height: int, row: int) -> np.ndarray:
        picture, box = owners[row]
        return _FEATURES.source(picture.planes(_FEATURES)).windows(box[None], height, width)

    views = []
    for group in aspect_groups(data.objects.xyxy[rows], plan.views):
        width, height = root_size(data.objects.xyxy[rows[group]], _FEATURES.cell)
        cells = np.concatenate(parallel_map(partial(stretched, width, height), rows[group]))
        window = Window(height, width, width, height)
        others = random_negatives(data, _FEATURES, window, count, rng=rng, class_id=plan.class_id)
        views.append(ComponentState(Component(np.zeros(cells.shape[1:], np.float32)), plan))
        positives = as_examples(facing_one_way(cells) if plan.mirror else cells)
        views[-1].set_objects(positives, 1)
        views[-1].refit([as_examples(others)], rng)
    return views


def place_objects(
    views: Sequence[ComponentState],
    detector: WindowDetector,
    data: TrainingSet,
    rng: np.random.Generator,
) -> None:
    """Give each view the objects that it scores best. `detector` has the views' pairs."""
    placed: list[list[Positive]] = [[] for _ in views]
    work = partial(_place_copies, views, detector)
    for found in _some_objects(data, rng).each(work, rng):
        for number, positive in found:
            placed[number].append(positive)
    for view, positives in zip(views, placed, strict=True):
        if positives:
            view.set_objects(np.concatenate([each.example for each in positives]), view.plan.copies)
            view.fit_box(positives)


def background_lots(data: TrainingSet, count: int, rng: np.random.Generator) -> list[TrainingSet]:
    """The pictures with background, dealt into `count` lots. Small sets are dealt again."""
    pictures = data.where(has_background).shuffled(rng).pictures
    size = min(int(np.clip(math.ceil(len(pictures) / count), *_LOT_SIZES)), len(pictures))
    dealt = cycle(pictures)
    return [replace(data, pictures=tuple(islice(dealt, size))) for _ in range(count)]


def learn_false_alarms(
    views: Sequence[ComponentState],
    detector: WindowDetector,
    data: TrainingSet,
    count: int,
    rng: np.random.Generator,
) -> None:
    """Mine up to `count` negatives a view, and refit. `detector` has the views' pairs.

    A cached negative keeps its parts where they were, and after a refit they find better places.
    So many small steps tame the false alarms where a few large ones swing.
    """
    # Enlarged levels supply the smooth, close-up background that small pictures lack.
    sizes = tuple(
        replace(own, smallest=min(own.smallest, pair.window.size * _FEATURES.cell / 2))
        for own, pair in zip(detector.sizes, detector.scorers, strict=True)
    )
    miner = replace(detector, sizes=sizes, levels_per_octave=_MINED_LEVELS)
    mined = mine(miner, data, count, rng=rng, per_picture=max(_PER_PICTURE, count // len(data)))
    tasks = zip(views, mined, rng.spawn(len(views)), strict=True)
    parallel_map(lambda task: ComponentState.refit(*task), tasks)


def common_scale(detector: WindowDetector, unseen: TrainingSet) -> np.ndarray | None:
    """`Mixture.rescoring`. The SVMs are separate, and a class of few objects scores all low."""
    if len(detector.class_names) < 2 or not len(unseen):
        return None
    found, outcome = judge(detector, unseen)
    groups = [
        (found.class_id == n) & (outcome != IGNORED) for n in range(len(detector.class_names))
    ]
    pooled = Calibration.fit(
        found.confidence[outcome != IGNORED], outcome[outcome != IGNORED] == TRUE
    )
    fits = (
        Calibration.fit(found.confidence[own], outcome[own] == TRUE)
        if TRUE in outcome[own]
        else pooled
        for own in groups
    )
    return np.array([(each.slope, -each.slope * each.midpoint) for each in fits]) / SHARPNESS


def _some_objects(data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
    """Pictures at random, until every class has `MOST_OBJECTS` or all of its own."""
    counts, pictures = np.zeros(len(data.class_names), int), []
    for picture in data.shuffled(rng):
        own = picture.objects[counts[picture.objects.class_id] < MOST_OBJECTS]
        if len(own):
            counts += np.bincount(own.class_id, minlength=len(counts))
            pictures.append(replace(picture, labels=own))
    return replace(data, pictures=tuple(pictures))


def _place_copies(
    views: Sequence[ComponentState],
    detector: WindowDetector,
    picture: TrainingImage,
    rng: np.random.Generator,
) -> list[tuple[int, Positive]]:
    """The picture's objects as they are, then slightly turned and stretched."""
    objects, planes, found = picture.objects, picture.planes(_FEATURES), []
    by_class = {view.plan.class_id: view.plan.copies for view in views}
    copies = np.array([by_class[each] for each in objects.class_id.tolist()])
    for copy in range(copies.max()):
        own = objects[copies > copy]
        pixels, boxes = planes, own.xyxy
        if copy:
            pixels, boxes = _AUGMENTATION.draw(np.array([copy]), rng).whole(pixels, boxes)
        pyramid = detector.pyramid(pixels)
        for box, class_id in zip(visible(boxes, pyramid), own.class_id.tolist(), strict=True):
            found += _place(detector, pyramid, box, class_id)
    return found


def _place(
    detector: WindowDetector, pyramid: Pyramid, box: np.ndarray, class_id: int
) -> list[tuple[int, Positive]]:
    """Give an object to the view, the facing and the placement that score it best, if any fits."""
    offers = []
    for number, (pair, sizes) in enumerate(zip(detector.scorers, detector.sizes, strict=True)):
        assert isinstance(pair, Pair)
        share = sizes.smallest / (pair.window.size * _FEATURES.cell)
        finest = round(pyramid.per_octave * math.log2(share))
        if pair.class_id == class_id and (hit := pair.best_on(pyramid, box, finest)):
            offers.append((number, pair, hit))
    if not offers:
        return []
    number, pair, hit = max(offers, key=lambda offer: offer[2].score[0])
    return [(number, Positive.of(pair, pyramid, hit, box))]
