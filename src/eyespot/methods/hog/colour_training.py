"""Training the colour rescorer: the objects, against the template's own best false alarms.

The cost, the spread and the overlap were tuned on held-out parts of the user tasks' training
splits; the other constants are first choices.
"""

from dataclasses import replace

import numpy as np

from eyespot._native.threads import serial_libraries
from eyespot.learn.svm import fit_svm
from eyespot.methods.hog.colour import (
    CELL,
    ColourDescriptor,
    ColourRescorer,
    cell_colours,
    crop_size,
    crop_steps,
)
from eyespot.ops.boxes import centres
from eyespot.ops.octaves import Octaves
from eyespot.scanning.box_regressor import BoxRegressor
from eyespot.scanning.scorer import Window
from eyespot.scanning.window_detector import WindowDetector
from eyespot.training.augment import Augmentation, copies_of
from eyespot.training.box_regression import surrounded
from eyespot.training.holdout import search_picture
from eyespot.training.mining import are_negative, has_background
from eyespot.training.training_set import TrainingImage, TrainingSet
from eyespot.training.window_trainer import labelled

_OBJECT_CELLS = 6
_MARGIN_CELLS = 2
_POSITIVES = 1000
_MOST_PICTURES = 120
"""That are searched for false alarms."""
_FALSE_ALARMS = 60
"""For each class, from each picture."""
_FEWEST = 5
"""Objects, and false alarms. A class with fewer gets no rescorer."""
_LENIENCE = 0.5
"""Added to the template's scores, since it has learned to reject the training pictures."""
_AUGMENTATION = Augmentation(shift=0.35, scale=0.08, aspect=0.12, degrees=6, light=0.2, tint=0.03)
_BINS = 24
_PALETTE_SAMPLE = 1000
"""Cells of the objects, and as many of the false alarms."""
_HISTOGRAM_SPREAD = 0.5
"""The histograms' spread in the SVM's eyes, where the layout's is 1."""
_COST = 0.3
_LOOSE_OVERLAP = 0.55
"""Suppression before the rescorers leaves them rival boxes, of any class, to choose among."""


def _cut(
    octaves: Octaves,
    window: Window,
    boxes: np.ndarray,
    copy: np.ndarray,
    mirror: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """The `cell_colours` of the boxes, changed as their copy numbers say."""
    changes = replace(_AUGMENTATION, mirror=mirror).draw(copy, rng)
    steps = crop_steps(window, boxes)
    middles = centres(boxes) + changes.shift * steps * CELL
    return cell_colours(changes.cut(octaves.warp, middles, steps, crop_size(window)))


def _positives(
    data: TrainingSet,
    detector: WindowDetector,
    window: Window,
    class_id: int,
    mirror: bool,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """Tight crops are left out: their own edges would give the answer away."""
    count = sum(len(surrounded(picture, class_id)) for picture in data)
    if count < _FEWEST:
        return []

    def work(picture: TrainingImage, rng: np.random.Generator) -> list[np.ndarray]:
        boxes = surrounded(picture, class_id)
        rows, copy = copies_of(len(boxes), _POSITIVES / count, rng)
        if not len(rows):
            return []
        octaves = Octaves(picture.planes(detector.features))
        return [_cut(octaves, window, boxes[rows], copy, mirror, rng)]

    return [batch for found in data.each(work, rng) for batch in found]


def _negatives(
    data: TrainingSet, detector: WindowDetector, windows: list[Window], rng: np.random.Generator
) -> list[list[np.ndarray]]:
    """For each class, its best false alarms: once as they are, and once changed."""
    scorers: tuple = detector.scorers
    lenient = replace(
        detector, scorers=tuple(replace(own, bias=own.bias + _LENIENCE) for own in scorers)
    )

    def work(picture: TrainingImage, rng: np.random.Generator) -> dict[int, np.ndarray]:
        found = search_picture(lenient, picture)
        octaves, batches = Octaves(picture.planes(detector.features)), {}
        for n, window in enumerate(windows):
            boxes = found.xyxy[found.class_id == n][:_FALSE_ALARMS].astype(float)
            boxes = boxes[are_negative(boxes, picture, n)]
            if len(boxes):
                copy = np.tile([0, 1], len(boxes))
                batches[n] = _cut(octaves, window, boxes.repeat(2, 0), copy, False, rng)
        return batches

    data = data.where(has_background).shuffled(rng)
    found = list(replace(data, pictures=data.pictures[:_MOST_PICTURES]).each(work, rng))
    return [[own[n] for own in found if n in own] for n in range(len(windows))]


def _fit_descriptor(
    window: Window, positives: np.ndarray, negatives: np.ndarray, rng: np.random.Generator
) -> ColourDescriptor:
    """The bins come from k-means, so they are finest among the colours that must be told apart."""
    from sklearn.cluster import KMeans

    insides = positives[:, _MARGIN_CELLS:-_MARGIN_CELLS, _MARGIN_CELLS:-_MARGIN_CELLS]
    sample = np.concatenate(
        [rng.choice(each.reshape(-1, 3), _PALETTE_SAMPLE) for each in (insides, negatives)]
    )
    bins = min(_BINS, len(np.unique(sample, axis=0)))
    with serial_libraries():
        fit = KMeans(bins, init="random", n_init=1, max_iter=10, random_state=0).fit(sample)
    variance = max(float(fit.inertia_) / len(sample), 1e-5)
    return ColourDescriptor(window, fit.cluster_centers_.astype(np.float32), variance)


def _fit_rescorer(
    class_id: int, descriptor: ColourDescriptor, positives: np.ndarray, negatives: np.ndarray
) -> ColourRescorer:
    examples, labels = labelled(descriptor.describe(positives), descriptor.describe(negatives))
    layout, histograms = np.split(examples.var(0), [descriptor.layout_length])
    gains = np.r_[
        np.full(len(layout), 1 / np.sqrt(layout.sum() or 1)),
        np.full(len(histograms), _HISTOGRAM_SPREAD / np.sqrt(histograms.sum() or 1)),
    ].astype(np.float32)
    svm = fit_svm(examples * gains, labels, _COST, squared=True, tolerance=0.1)
    return ColourRescorer(class_id, descriptor, svm.weights * gains, svm.bias)


def with_colours(
    detector: WindowDetector, data: TrainingSet, mirrored: np.ndarray, rng: np.random.Generator
) -> WindowDetector:
    """The detector, with a rescorer for each class that has enough to learn from."""
    shapes = (scorer.window.width / scorer.window.height for scorer in detector.scorers)
    windows = [Window.fitting(aspect, _OBJECT_CELLS, _MARGIN_CELLS) for aspect in shapes]
    rescorers = []
    for n, false_alarms in enumerate(_negatives(data, detector, windows, rng)):
        objects = _positives(data, detector, windows[n], n, bool(mirrored[n]), rng)
        if objects and sum(map(len, false_alarms)) >= 2 * _FEWEST:
            positives, negatives = np.concatenate(objects), np.concatenate(false_alarms)
            descriptor = _fit_descriptor(windows[n], positives, negatives, rng)
            rescorers.append(_fit_rescorer(n, descriptor, positives, negatives))
    if not rescorers:
        return detector
    overlap = max(detector.suppression.overlap, _LOOSE_OVERLAP)
    loose = replace(detector.suppression, overlap=overlap, inside=1.0, across_classes=False)
    regressors = [own for own in detector.refiners if isinstance(own, BoxRegressor)]
    return replace(detector, refiners=(loose, *regressors, *rescorers))
