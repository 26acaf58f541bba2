"""Generated pictures and video for the window methods."""

import numpy as np
from PIL import Image

from eyespot import Detections, Sample
from eyespot.evaluation.curves import Curve
from eyespot.evaluation.matching import match
from eyespot.io.labels.coco_writer import write_coco
from eyespot.io.synthetic.scenes import make_scene

SIZE = (160, 120)


def scenes(seeds, classes=1):
    return [make_scene(seed, size=SIZE, classes=classes) for seed in seeds]


def with_twin(seed):
    """A frame and the one before it. Of two equal toadstools, only the labelled one has moved."""
    rng, model = np.random.default_rng(seed), make_scene(seed % 3, size=SIZE)
    left, top, right, bottom = model.labels.xyxy[0].astype(int)
    sprite, lawn = (
        model.image[top:bottom, left:right],
        rng.integers(40, 90, (120, 160, 3), np.uint8),
    )
    (height, width), (mover, statue) = sprite.shape[:2], rng.permutation([15, 95])
    y, frames = int(rng.integers(10, 70)), []
    for shift in (0, int(rng.choice([-3, 3]))):
        frames.append(lawn.copy())
        for x in (mover + shift, statue):
            frames[-1][y : y + height, x : x + width] = sprite
    labels = Detections([mover, y, mover + width, y + height])
    return Sample(frames[0], labels, previous=Sample(frames[1]))


def average_precision(samples, found):
    outcome = np.concatenate([match(own, s.labels) for own, s in zip(found, samples, strict=True)])
    confidence = np.concatenate([own.confidence for own in found])
    return Curve.of(confidence, outcome, sum(len(s.labels) for s in samples)).average_precision


def write_classes(folder, seeds):
    """A folder of crops for each kind of object."""
    for seed, sample in zip(seeds, scenes(seeds, classes=2), strict=True):
        for n, (box, name) in enumerate(
            zip(sample.labels.xyxy, sample.labels.class_name, strict=True)
        ):
            (folder / name).mkdir(parents=True, exist_ok=True)
            Image.fromarray(sample.image).crop(box.tolist()).save(folder / name / f"{seed}-{n}.png")
    return folder


def write_dataset(folder, seeds):
    folder.mkdir()
    samples = []
    for seed, scene in zip(seeds, scenes(seeds), strict=True):
        Image.fromarray(scene.image).save(folder / f"{seed}.png")
        samples.append(Sample(folder / f"{seed}.png", scene.labels))
    write_coco(folder / "labels.json", samples, ["toadstool"])
