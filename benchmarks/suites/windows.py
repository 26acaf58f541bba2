"""The window methods side by side, motion and context on video, and whole pictures."""

import warnings
from functools import cache, partial

import cv2
import numpy as np

import eyespot
from benchmarks.common import DATA, chosen_methods, kept_models, print_table, score, timed, trained
from benchmarks.suites.hog import PEER_PIXELS, inria_test, miss_rate, opencv_people
from benchmarks.untuned import Feature
from benchmarks.user_tasks import tasks
from eyespot.io.class_folders import read_class_folders
from eyespot.learn.estimators import ESTIMATORS
from eyespot.methods.window.descriptors import DESCRIPTORS

METHODS = "channels,hog,wavelets,window,haar,lbp"
SMALLEST_WALKER = 28
_VIDEO_HEADER = "Model", "Miss rate", "With boxes as drawn", "AP50", "Detection, ms"


def _train(data, **options):
    """The model, and its seconds."""
    with warnings.catch_warnings(action="ignore"):
        return timed(partial(eyespot.train, data, **options))


def _run(detector, samples, **options):
    """The detections, and milliseconds for each picture without its decoding."""
    moving = detector.sees_motion
    find = detector.detect_moving if moving else detector.detect

    def run(sample):
        frames = (sample.image, sample.previous.image) if moving else (sample.image,)
        return timed(partial(find, *frames, min_confidence=0, **options))

    run(samples[0])
    found, seconds = zip(*map(run, samples), strict=True)
    return found, 1e3 * np.mean(seconds)


def _inria_cells(method):
    data = DATA / "inria-person" / "train.json"
    detector, seconds = _train(data, method=method, mine_from="empty")
    found, each = _run(detector, inria_test(), min_size=60)
    return miss_rate(found), f"{seconds:.0f}", f"{each:.1f}"


def _task_figures(method, task):
    test = task.samples("test")
    detector, seconds = _train(task.samples("train"), method=method)
    found, each = _run(detector, test)
    figures = score([sample.labels for sample in test], found)
    return figures["ap50"], figures["ap"], seconds, each


def side_by_side():
    def row(method):
        ap50, ap, seconds, each = np.mean([_task_figures(method, task) for task in tasks()], 0)
        return f"`{method}`", *_inria_cells(method), ap50, ap, f"{seconds:.1f}", f"{each:.1f}"

    times = "Training, s", "Detection, ms"
    header = "Method", "INRIA: miss rate", *times, "User tasks: AP50", "AP", *times
    print_table("Side by side", header, map(row, chosen_methods(METHODS)))


@cache
def _halves():
    frames = eyespot.read_dataset(DATA / "pedestrian-video" / "pets2009-s2l1.json")
    return frames[: len(frames) // 2], frames[len(frames) // 2 :]


def _video_row(name, detector, frames, **options):
    found, each = _run(detector, frames, **options)
    labels = [frame.labels for frame in frames]
    figures, standard = score(labels, found), score(labels, found, aspect=0.41)
    return name, standard["miss_rate"], figures["miss_rate"], figures["ap50"], f"{each:.1f}"


def motion():
    first, second = _halves()
    detector, seconds = _train(first, method="motion")
    models = {
        "single frames": detector.still,
        "`motion`": detector,
    }
    for name in ("single frames", "`motion`"):
        rescored, _ = _train(first[::2], method="context", detector=models[name])
        models[f"{name}, with context"] = rescored
    rows = (_video_row(name, model, second) for name, model in models.items())
    print_table(f"PETS 2009, second half; trained in {seconds:.0f} s", _VIDEO_HEADER, rows)


def context():
    (first, second), person = _halves(), eyespot.load("person")
    options = {"method": "context", "detector": person, "min_size": SMALLEST_WALKER}
    rescored, seconds = _train(first[::2], **options)
    rows = [
        _video_row(name, detector, second, min_size=SMALLEST_WALKER)
        for name, detector in (("`person`", person), ("with context", rescored))
    ]
    title = f"PETS 2009, second half; context learned in {seconds:.0f} s"
    print_table(title, _VIDEO_HEADER, rows)


def whole_pictures():
    test, rows = read_class_folders(DATA / "categories" / "test"), []
    pictures = [(name, sample.image) for name, own in test.items() for sample in own]
    pairs = [(name, "svm") for name in DESCRIPTORS] + [("hog", name) for name in ESTIMATORS]
    for descriptor, classifier in dict.fromkeys(pairs):
        options = {"method": "window", "descriptor": descriptor, "classifier": classifier}
        model, seconds = timed(lambda o=options: eyespot.train_classifier(DATA / "categories", **o))
        right, total = timed(
            lambda m=model: [m.classify(image).class_name == name for name, image in pictures]
        )
        each = f"{1e3 * total / len(pictures):.2f}"
        rows.append((descriptor, classifier, float(np.mean(right)), f"{seconds:.1f}", each))
    header = "Descriptor", "Classifier", "Accuracy", "Training, s", "A picture, ms"
    print_table("Categories", header, rows)


def _detecting(name, data, **options):
    """A quickly trained model of people, at the sizes that OpenCV's HOG searches."""
    model, _ = trained(f"people-{name}", data, method=name, **options)
    command = "detect", kept_models() / f"people-{name}.safetensors", "{picture}", "--min-size", 60
    ours = partial(_in_video if name == "motion" else type(model).detect, model, min_size=60)
    return Feature(f"`{name}`", ours, "OpenCV's HOG", opencv_people(), command, PEER_PIXELS)


def _in_video(model, picture, **options):
    """The time includes making a frame to go before."""
    return model.detect_moving(picture, np.roll(picture, 2, 0), **options)


def _opencv_classifier():
    """The same descriptor and kind of machine, learned from the same pictures."""
    descriptor = cv2.HOGDescriptor((54, 54), (12, 12), (6, 6), (6, 6), 9)

    def describe(picture):
        return descriptor.compute(cv2.resize(picture, (54, 54), interpolation=cv2.INTER_AREA))

    folders = read_class_folders(DATA / "categories" / "train").values()
    rows, classes = zip(
        *((describe(s.image), n) for n, own in enumerate(folders) for s in own), strict=True
    )
    machine = cv2.ml.SVM_create()
    machine.setGamma(1 / np.var(rows, 0).sum())
    machine.train(np.array(rows), cv2.ml.ROW_SAMPLE, np.int32(classes))
    return lambda picture: machine.predict(describe(picture)[None])


def features():
    photos = eyespot.read_dataset(DATA / "inria-person" / "train.json")[::5]
    for name in ("hog", "wavelets", "window"):
        yield _detecting(name, photos, mine_from="empty", mirror=True, min_size=60, rounds=2)
    frames = _halves()[0][::12]
    yield _detecting("motion", frames)
    yield _detecting("context", frames, detector=eyespot.load("person"), min_size=SMALLEST_WALKER)
    path = kept_models() / "window-classifier.safetensors"
    if not path.exists():
        eyespot.train_classifier(DATA / "categories", method="window").save(path)
    ours, command = eyespot.load_classifier(path).classify, ("classify", path, "{picture}")
    yield Feature("`window` classifier", ours, "OpenCV's HOG, SVM", _opencv_classifier(), command)


TABLES = [side_by_side, motion, context, whole_pictures]
