"""`channels`: the user tasks beside dlib, and many classes."""

from functools import cache, partial

import numpy as np

import eyespot
from benchmarks.common import DATA, kept_models, print_table, race, score, timed, trained, with_mean
from benchmarks.untuned import Feature
from benchmarks.user_tasks import Dlib, Task, tasks
from eyespot.evaluation.matching import TRUE, match
from eyespot.io.synthetic.scenes import make_scene


@cache
def warm_up():
    eyespot.train([make_scene(seed, classes=2) for seed in range(6)], method="channels", effort=0.1)


def each(detect, images, **options):
    return [detect(image, **options) for image in images]


def accuracy(detector, samples):
    """AP50, AP, and F1 at the default threshold."""
    labels = [sample.labels for sample in samples]
    found = [
        detector.detect(s.image, min_confidence=0).replace(class_name="object") for s in samples
    ]
    kept = [own[own.confidence >= detector.threshold] for own in found]
    true = sum((match(own, truth) == TRUE).sum() for own, truth in zip(kept, labels, strict=True))
    figures = score(labels, found)
    return figures["ap50"], figures["ap"], 2 * true / sum(map(len, kept + labels))


def user_tasks():
    warm_up()
    rows = []
    for task in tasks():
        test, (ours, seconds) = task.samples("test"), timed(partial(task.train, method="channels"))
        peer, images = Dlib(task.samples("train")), [sample.image for sample in test]
        prepared = each(peer.prepared, images)
        theirs = score([sample.labels for sample in test], each(peer.detect, prepared))
        times = race(
            partial(each, ours.detect, images), partial(each, peer.model, prepared), repeats=2
        )
        rows.append(
            [
                *accuracy(ours, test),
                theirs["ap50"],
                seconds,
                peer.seconds,
                *times * 1000 / len(test),
            ]
        )
    header = (
        "Task",
        "AP50",
        "AP",
        "F1",
        "dlib: AP50",
        "Training, s",
        "dlib",
        "Detection, ms",
        "dlib",
    )
    print_table("The user tasks", header, with_mean([task.name for task in tasks()], rows))


def seeds():
    """How much of the mean is chance."""
    rows = [
        [
            seed,
            *np.mean(
                [
                    accuracy(t.train(method="channels", seed=seed), t.samples("test"))
                    for t in tasks()
                ],
                0,
            ),
        ]
        for seed in range(3)
    ]
    print_table("The user tasks' means by seed", ("seed", "AP50", "AP", "F1"), rows)


def verifier():
    warm_up()
    rows = []
    for task in tasks():
        test, (model, seconds) = task.samples("test"), timed(partial(task.train, verify=True))
        (detecting,) = race(partial(each, model.detect, [s.image for s in test]), repeats=2)
        rows.append([*accuracy(model, test), seconds, detecting * 1000 / len(test)])
    header = "task", "AP50", "AP", "F1", "train s", "detect ms"
    print_table("With the verifier", header, with_mean([task.name for task in tasks()], rows))


def chess():
    warm_up()
    folder = DATA / "user-sets" / "chess-pieces"
    every, seconds = timed(partial(eyespot.train, folder / "train.json", method="channels"))
    one, test = (
        Task(folder.name, "white-pawn").train(method="channels"),
        eyespot.read_dataset(folder / "test.json"),
    )
    images = [sample.image for sample in test]
    found = each(every.detect, images, min_confidence=0)
    figures = [
        score(
            [s.labels[s.labels.class_name == name] for s in test],
            [f[f.class_name == name] for f in found],
        )
        for name in every.class_names
    ]
    times = race(partial(each, every.detect, images), partial(each, one.detect, images))
    means = [np.mean([own[key] for own in figures]) for key in ("ap50", "ap")]
    header = "classes", "mean AP50", "mean AP", "train s", "detect ms", "over one class"
    row = [len(figures), *means, seconds, times[0] * 1000 / len(test), times[0] / times[1]]
    print_table("All chess pieces in one model", header, [row])


def features():
    """A model of chess pawns beside dlib's, from the size at which that one starts."""
    task = Task("chess-pieces", "white-pawn")
    samples = task.samples("train")
    ours, theirs = trained("pawn-channels", samples)[0], Dlib(samples)
    smallest = round(theirs.smallest)
    model = kept_models() / "pawn-channels.safetensors"
    yield Feature(
        "`channels`",
        partial(ours.detect, min_size=smallest),
        "dlib",
        lambda picture: theirs.model(theirs.prepared(picture)),
        ("detect", model, "{picture}", "--min-size", smallest),
    )


TABLES = [user_tasks, seeds, verifier, chess]
