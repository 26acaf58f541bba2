"""HOG beside OpenCV, scikit-image and dlib; the built-in weights and `person` on INRIA."""

import time
from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np
from skimage.feature import hog as skimage_hog

import eyespot
from benchmarks.common import DATA, print_table, race, score, timed, with_mean
from benchmarks.scoring import with_aspect
from benchmarks.untuned import Feature
from benchmarks.user_tasks import Dlib, tasks
from eyespot._native.threads import parallel_map
from eyespot.evaluation.matching import TRUE, match
from eyespot.opencv import HOGDescriptor
from eyespot.ops.boxes import around, centres, sides
from eyespot.ops.suppress import suppress

PEER_PIXELS = 10_000_000
NOTHING_PASSES = 1e9
"""A threshold that spares dlib all work on its candidates."""


@cache
def inria_test():
    return eyespot.read_dataset(DATA / "inria-person" / "test.json")


def bgr(sample):
    return np.ascontiguousarray(sample.image[..., ::-1])


def both():
    """OpenCV's class and ours, each with OpenCV's weights."""
    pair = cv2.HOGDescriptor(), HOGDescriptor()
    for each in pair:
        each.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    return pair


def scan(descriptor, image):
    """The setting in which OpenCV's weights reach their published miss rate."""
    return descriptor.detectMultiScale(image, -0.5, (8, 8), (16, 16), 1.05, 0)


def as_people(boxes, scores):
    """Windows as detections, cut to the person."""
    boxes = np.reshape(boxes, (-1, 4))
    xyxy = np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]].astype(float)
    return eyespot.Detections(around(centres(xyxy), sides(xyxy) * 0.75), np.ravel(scores))


def people(boxes, scores):
    """The same, suppressed."""
    found = as_people(boxes, scores)
    return found[suppress(found.xyxy, found.confidence, overlap=0.3, inside=0.65)]


def miss_rate(found):
    return score([sample.labels for sample in inria_test()], found, aspect=0.41)["miss_rate"]


def agreement():
    values, scores = [], []
    for image in map(bgr, inria_test()[::6]):
        values.append(abs(np.subtract(*(each.compute(image, (64, 64)) for each in both()))).max())
        scores.append(abs(np.subtract(*(each.detect(image, -99)[1] for each in both()))).max())
    row = len(values), f"{max(values):.0e}", f"{max(scores):.0e}"
    print_table("Largest difference from OpenCV", ("Pictures", "Value", "Window's score"), [row])


def tutorial_scan(descriptor, stride, image):
    """The call that tutorials make, with the default thresholds."""
    return descriptor.detectMultiScale(image, winStride=(stride,) * 2, padding=(8, 8), scale=1.05)


def speed():
    images, rows = [bgr(sample) for sample in inria_test()[::36]], []
    for stride in (8, 4):
        scans = [partial(tutorial_scan, descriptor, stride) for descriptor in both()]
        times = [
            race(*(partial(each, image) for each in scans), repeats=2, clock=time.process_time)
            for image in images
        ]
        peer, ours = np.mean(times, 0) * 1e3
        rows.append((stride, f"{peer:.1f}", f"{ours:.1f}", f"{peer / ours:.1f}"))
    print_table("detectMultiScale", ("Stride", "OpenCV, ms", "eyespot, ms", "Times as fast"), rows)


def crops():
    image, rng, peer = bgr(inria_test()[0]), np.random.default_rng(0), cv2.HOGDescriptor()
    corners = rng.integers(0, np.subtract(image.shape[:2], (128, 64)), (10_000, 2))
    colour, rows = np.stack([image[y : y + 128, x : x + 64] for y, x in corners]), []
    for name, batch in (("colour", colour), ("grey", colour[..., 1].copy())):
        options = {"cells_per_block": (2, 2), "channel_axis": -1 if batch.ndim == 4 else None}
        ours, opencv, skimage = race(
            lambda b=batch: eyespot.hog_descriptors(b, bgr=True),
            lambda b=batch: [peer.compute(crop) for crop in b],
            lambda b=batch, o=options: [
                skimage_hog(crop, transform_sqrt=True, **o) for crop in b[:200]
            ],
            repeats=2,
        ) * (1, 1, 50)
        rows.append((name, ours, opencv, skimage, f"{opencv / ours:.1f}", f"{skimage / ours:.0f}"))
    header = (
        "10,000 crops",
        "eyespot, s",
        "OpenCV",
        "scikit-image",
        "Over OpenCV",
        "Over scikit-image",
    )
    print_table("Descriptors", header, rows)


def weights():
    """Both sets run in our class, which `agreement` shows to give OpenCV's scores."""
    descriptor, rows = HOGDescriptor(), []
    for name, source in (("OpenCV's", cv2.HOGDescriptor), ("eyespot's", HOGDescriptor)):
        descriptor.setSVMDetector(source.getDefaultPeopleDetector())
        raw = [scan(descriptor, bgr(sample)) for sample in inria_test()]
        rows.append((name, miss_rate([people(*each) for each in raw])))
    print_table("getDefaultPeopleDetector", ("Weights", "Miss rate"), rows)


def _found_and_false(boxes, scores, labels):
    """All that the call returns counts, with no further suppression."""
    found = with_aspect(as_people(boxes, scores), 0.41).best_first()
    true = int((match(found, with_aspect(eyespot.Detections(labels.xyxy), 0.41)) == TRUE).sum())
    return true, len(found) - true


def tutorial():
    """Both sets of weights run in our class, as in `weights`."""
    descriptor, rows = HOGDescriptor(), []
    for stride in (8, 4):
        for name, source in (("OpenCV's", cv2.HOGDescriptor), ("eyespot's", HOGDescriptor)):
            descriptor.setSVMDetector(source.getDefaultPeopleDetector())
            counts = [
                _found_and_false(*tutorial_scan(descriptor, stride, bgr(sample)), sample.labels)
                for sample in inria_test()
            ]
            rows.append((stride, name, *np.sum(counts, 0)))
    title = f"A tutorial's call, on {sum(len(sample.labels) for sample in inria_test())} people"
    print_table(title, ("Stride", "Weights", "Found", "False"), rows)


def _task_figures(task):
    """AP50 with and without the second stage, and processor milliseconds a picture."""
    import dlib

    train, test = task.samples("train"), task.samples("test")
    images, labels = [sample.image for sample in test], [sample.labels for sample in test]
    detector = eyespot.train(train, method="hog")
    ap50s = [
        score(labels, [model.detect(image, min_confidence=0) for image in images])["ap50"]
        for model in (detector, replace(detector, refiners=()))
    ]
    peer, run = Dlib(train, timing_only=True), dlib.simple_object_detector.run_multiple
    prepared = list(map(peer.prepared, images))
    times = race(
        lambda: list(map(detector.detect, images)),
        lambda: [run([peer.model], image, 0, NOTHING_PASSES) for image in prepared],
        repeats=2,
        clock=time.process_time,
    )
    return *ap50s, *times * 1e3 / len(test)


def user_tasks():
    rows = with_mean([task.name for task in tasks()], list(map(_task_figures, tasks())))
    header = "Task", "AP50", "Template alone", "Detection, ms", "dlib, ms"
    print_table("hog on the user tasks", header, rows)


def training():
    eyespot.set_threads(2)
    data, rows = DATA / "inria-person" / "train.json", []
    detector, seconds = timed(lambda: eyespot.train(data, method="hog", mine_from="empty"))
    for size in (None, 60):
        find = partial(detector.detect, min_size=size, min_confidence=0)
        found = parallel_map(find, [sample.path for sample in inria_test()])
        rows.append((size or "default", miss_rate(found)))
    eyespot.set_threads(None)
    print_table(f"hog, trained in {seconds:.0f} s on two threads", ("min_size", "Miss rate"), rows)


def person():
    detector, rows = eyespot.load("person"), []
    for size in (None, 60):
        found = [detector.detect(s.image, min_size=size, min_confidence=0) for s in inria_test()]
        rows.append((size or "default", miss_rate(found)))
    print_table("person on INRIA", ("min_size", "Miss rate"), rows)


def person_speed():
    detector, peer, samples = eyespot.load("person"), both()[0], inria_test()[::12]
    images, reversed_ = [sample.image for sample in samples], list(map(bgr, samples))
    detector.detect(images[0])
    theirs, ours = race(
        lambda: [scan(peer, image) for image in reversed_],
        lambda: [detector.detect(image, min_size=60) for image in images],
        repeats=2,
    ) * (1e3 / len(images))
    row = f"{theirs:.1f}", f"{ours:.2f}", f"{theirs / ours:.1f}"
    print_table("person, min_size=60", ("OpenCV's HOG, ms", "person, ms", "Times as fast"), [row])


def opencv_people(descriptor=None):
    """Padded, since OpenCV reads outside a picture that is smaller than its window."""
    return partial((descriptor or both()[0]).detectMultiScale, padding=(16, 32))


def _opencv_descriptor(picture):
    return cv2.HOGDescriptor(picture.shape[1::-1], (16, 16), (8, 8), (8, 8), 9).compute(picture)


def features():
    (peer, ours), detector = both(), eyespot.load("person")
    yield Feature("`hog_descriptor`", eyespot.hog_descriptor, "OpenCV", _opencv_descriptor)
    for name, stride in (("compute", (64, 64)), ("detect", (8, 8))):
        own, theirs = (
            partial(getattr(each, name), winStride=stride, padding=(16, 32))
            for each in (ours, peer)
        )
        yield Feature(f"`HOGDescriptor.{name}`", own, "OpenCV", theirs, peer_pixels=PEER_PIXELS)
    rival = {"peer_name": "OpenCV's HOG", "peer": opencv_people(), "peer_pixels": PEER_PIXELS}
    yield Feature("`HOGDescriptor.detectMultiScale`", opencv_people(ours), **rival)
    command = "detect", "person", "{picture}", "--min-size", 60
    yield Feature("`person`", partial(detector.detect, min_size=60), command=command, **rival)


TABLES = [agreement, speed, crops, weights, tutorial, user_tasks, training, person, person_speed]
