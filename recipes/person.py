"""Make the built-in person model, from the project's root: python -m recipes.person

INRIA leaves many people unlabelled, so its pictures of people are usually no source of negatives.
They hold the hardest ones, though: legs, torsos, and gaps in a crowd. Two first models therefore
mark the likeliest unlabelled people to be ignored, and the last one learns from all the rest.
The first of them, a HOG template, also rescores its candidates.
"""

import logging
from dataclasses import replace

import numpy as np

import eyespot
from eyespot import Detections, Sample
from eyespot.features.channels import Channels
from eyespot.methods.channels import train as channels
from eyespot.methods.channels.hog_rescorer import HogRescorer
from eyespot.ops.boxes import areas, intersections, iou
from eyespot.ops.grey import to_grey
from eyespot.scanning.sizes import SizeRange
from eyespot.training.holdout import train_calibrated
from eyespot.training.request import TrainRequest
from recipes import hog_people

MODEL = "src/eyespot/models/person.safetensors"
# The training pictures are reduced, so fine detail shows only where mining enlarges them.
UPRIGHT = {"size": 40, "mirror": True, "turns": 1, "tilt": 3, "min_size": 26}
QUICK = UPRIGHT | {"effort": 0.3, "min_size": 50}


def unlabelled(detector, samples):
    """The best detections apart from any label, by picture: one a picture on average."""
    found = []
    for sample in samples:
        own, labels = (
            detector.detect(sample.source, min_size=32, min_confidence=0),
            sample.labels.xyxy,
        )
        apart = iou(own.xyxy, labels).max(1) < 0.3
        found.append(own[apart & (intersections(own.xyxy, labels).max(1) < 0.7 * areas(own.xyxy))])
    floor = np.sort(Detections.concatenate(found).confidence)[-len(samples) :].min(initial=1)
    return [own[own.confidence >= floor] for own in found]


def with_unlabelled_ignored(samples, detectors):
    people = [sample for sample in samples if len(sample.labels)]
    marked = [sample for sample in samples if not len(sample.labels)]
    for sample, *found in zip(people, *(unlabelled(d, people) for d in detectors), strict=True):
        ignored = [own.replace(ignore=True, confidence=1.0) for own in found]
        marked.append(sample.with_labels(Detections.concatenate([sample.labels, *ignored])))
    return marked


def finish(detector, template):
    neutral = template.calibration.midpoint
    rescorer = HogRescorer(template.features, template.scorers[0], 4.0, neutral, floor=0.0)
    refiners, sizes = (*detector.refiners, rescorer), (SizeRange(56, 1e6, floor=56),)
    return replace(detector, refiners=refiners, sizes=sizes, levels_per_octave=8)


def train(samples):
    template = hog_people.train(samples)
    quick = eyespot.train(samples, method="channels", mine_from="empty", **QUICK)
    marked = with_unlabelled_ignored(samples, [template, quick])
    # Many cameras that watch people have no colour.
    grey = [Sample(to_grey(sample.image), sample.labels) for sample in marked[::6]]
    data = TrainRequest(marked + grey).training_set(detail=2.5 * UPRIGHT["size"])
    trainer = channels.prepare(data, Channels(), channels.Settings(**UPRIGHT), verify=True)
    unfinished = None

    def fit(part, _):
        """The confidence is calibrated on pictures that neither it nor its template has seen."""
        nonlocal unfinished
        unfinished = trainer.fit(part, unfinished)
        whole = len(part) == len(data)
        own = template if whole else hog_people.train([picture.sample for picture in part])
        return finish(unfinished, own)

    return train_calibrated(data, fit)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    train(eyespot.read_dataset(hog_people.INRIA)).save(MODEL)
