"""Default training, on the hard sets and the user tasks. Times are processor times."""

import os
import time
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

import eyespot
from benchmarks.common import (
    DATA,
    kept_models,
    on_threads,
    print_table,
    race,
    score,
    trained,
    with_mean,
)
from benchmarks.suites.face_detection import PEER_PIXELS, yunet_peer
from benchmarks.suites.training_size import measured
from benchmarks.untuned import Feature
from benchmarks.user_tasks import tasks
from eyespot.evaluation.curves import Curve
from eyespot.evaluation.matching import match
from eyespot.io.synthetic.scenes import make_scene
from eyespot.ops.grey import to_planes

HARD_SETS = "raccoons", "potholes", "hard-hats", "pcb-defects", "tools"
HEADER = "AP50", "AP", "F1", "Best F1", "Training, s", "Detection, ms", "Over YuNet"
VOC_FOLDER = Path(os.environ.get("EYESPOT_VOC", DATA / "voc2007-trainval"))
_VOC_NUMBERS = {"1": "car", "2": "horse", "3": "person", "5": "cat", "12": "bottle", "16": "sofa"}


@cache
def warm_up():
    scenes = [make_scene(seed, classes=2) for seed in range(8)]
    for method in ("channels", "network"):
        eyespot.train(scenes, method=method, effort=0.05)


@cache
def yunet():
    """One call of the ruler of speed, on 640x480."""
    model = next((DATA / "yunet").glob("*.onnx"))
    network = cv2.FaceDetectorYN.create(str(model), "", (640, 480))
    return partial(network.detect, make_scene(0, size=(640, 480)).image)


def measure(name, train, test):
    """The method that was trained, and a row for `HEADER`."""
    warm_up()
    start = time.process_time()
    model = train()
    seconds = time.process_time() - start
    model.save(kept_models() / f"{name}.safetensors")
    (kept_models() / f"{name}.txt").write_text(f"{seconds:.0f}")
    images, labels = [sample.image for sample in test], [sample.labels for sample in test]
    found = model.detect(images, min_confidence=0)
    if len(model.class_names) == 1:  # The user tasks call their one class "object".
        labels = [own.replace(class_name=model.class_names[0]) for own in labels]
    figures = [
        score(*([own[own.class_name == each] for own in side] for side in (labels, found)))
        for each in sorted({str(each) for own in labels for each in own.class_name})
    ]
    curve = Curve.of(
        np.concatenate([own.confidence for own in found]),
        np.concatenate(list(map(match, found, labels))),
        sum(int((~own.ignore).sum()) for own in labels),
    )
    true, false = curve.counts_at(model.threshold)
    ours, ruler = race(
        partial(model.detect, images[:20]), yunet(), repeats=3, clock=time.process_time
    )
    ours /= len(images[:20])
    return model.method, [
        *(np.mean([own[key] for own in figures]) for key in ("ap50", "ap")),
        2 * true / (true + false + curve.positives),
        curve.f1.max(initial=0),
        *(seconds, 1000 * ours, ours / ruler),
    ]


def report(title, results, averaged):
    names = [f"{name} ({method})" for name, (method, _) in results.items()]
    rows = [row for _, row in results.values()]
    others = [[name, *row] for name, row in zip(names, rows, strict=True)][averaged:]
    print_table(title, ("Set", *HEADER), with_mean(names[:averaged], rows[:averaged]) + others)


def on_hard_sets(**options):
    results = {}
    for name in (*HARD_SETS, "thermal-aerial"):
        folder = DATA / "hard-sets" / name
        train = partial(eyespot.train, folder / "train.json", **options)
        label = "-".join([name, *options.values()])
        results[name] = measure(label, train, eyespot.read_dataset(folder / "test.json"))
    return results


def hard_sets():
    report("The hard sets", on_hard_sets(), len(HARD_SETS))
    rows = []
    for name in ("tools", "thermal-aerial"):
        model = eyespot.load(kept_models() / f"{name}.safetensors")
        scores = eyespot.evaluate(model, DATA / "hard-sets" / name / "test.json")
        rows.append([name, scores.turned_ap50, scores.axis_error])
    print_table("Turned boxes", ("Set", "AP50 by turned overlap", "Median error, degrees"), rows)


def hard_sets_with_channels():
    report("`channels` on the hard sets", on_hard_sets(method="channels"), len(HARD_SETS))


def user_tasks():
    results = {task.name: measure(task.name, task.train, task.samples("test")) for task in tasks()}
    report("The user tasks", results, len(results))


def engine():
    """The network alone, beside the same layers in ONNX Runtime."""
    import onnxruntime

    from eyespot.methods.network.export import export_onnx

    scenes = [make_scene(seed, size=(416, 320)) for seed in range(12)]
    model = eyespot.train(scenes, method="network", effort=0.1, picture_size=(416 * 320) ** 0.5)
    export_onnx(model, path := kept_models() / "scenes.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, image = onnxruntime.InferenceSession(path, options), scenes[0].image
    planes = to_planes(image)
    calls = {
        "The backbone and the scan, 416x320": lambda: model.scan.run(
            model.backbone.run_picture(planes)
        ),
        "`detect`, 416x320": partial(model.detect, image),
        "The exported file in ONNX Runtime": partial(session.run, None, {"image": image}),
        "YuNet, 640x480": yunet(),
    }
    times = race(*calls.values(), repeats=15)
    rows = [[name, 1000 * own, own / times[-1]] for name, own in zip(calls, times, strict=True)]
    print_table("The network's speed", ("Call", "ms", "Over YuNet"), rows)


def threads():
    warm_up()
    rows = []
    for name, data in (
        ("raccoons", DATA / "hard-sets" / "raccoons" / "train.json"),
        ("cones-and-cubes", DATA / "user-sets" / "cones-and-cubes" / "train.json"),
    ):
        calls = (partial(on_threads, count, partial(eyespot.train, data)) for count in (1, 2))
        one, two = race(*calls, repeats=1)
        rows.append([name, one, two, one / two])
    print_table("Training on two threads", ("Set", "One thread, s", "Two", "Ratio"), rows)


def many_pictures():
    """Six classes of PASCAL VOC, from its YOLO labels. Each run has a process of its own."""
    if not VOC_FOLDER.is_dir():
        return
    test = eyespot.read_dataset(DATA / "voc2007" / "test.json")
    unseen, samples = {sample.path.name for sample in test}, []
    for sample in eyespot.read_dataset(VOC_FOLDER):
        own = sample.labels[np.isin(sample.labels.class_name, list(_VOC_NUMBERS))]
        own = own.replace(class_name=[_VOC_NUMBERS[number] for number in own.class_name])
        if sample.path.name not in unseen:
            samples.append(sample.with_labels(own))
    rows = []
    for some in (samples[:500], samples):
        labels, model = (
            kept_models() / f"voc-{len(some)}.{end}" for end in ("json", "safetensors")
        )
        eyespot.write_coco(labels, some, list(_VOC_NUMBERS.values()))
        peak = measured(labels, "", model)[1]
        scores = eyespot.evaluate(eyespot.load(model), test)
        rows.append([f"{len(some):,}", scores.ap50, scores.ap, peak])
    print_table("More pictures", ("Pictures", "AP50", "AP", "Peak GB"), rows)


def features():
    """A model of hard hats, on pictures like its own but of any size."""
    data = DATA / "hard-sets" / "hard-hats" / "train.json"
    model, _ = trained("hats-network", data, method="network", effort=0.3)
    command = "detect", kept_models() / "hats-network.safetensors", "{picture}"
    yield Feature("`network`", model.detect, "YuNet", yunet_peer(), command, PEER_PIXELS)


TABLES = [hard_sets, user_tasks, hard_sets_with_channels, engine, threads, many_pictures]
