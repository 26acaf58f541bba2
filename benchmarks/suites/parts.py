"""Deformable part models, voting, poses and spatial models."""

import time
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np

import eyespot
from benchmarks.common import DATA, kept_models, print_table, race, score, trained
from benchmarks.suites.hog import both, inria_test, miss_rate, scan
from benchmarks.untuned import Feature
from eyespot.methods.dpm.model import exhaustive, load_mat
from eyespot.methods.pose.mask_pose import foreground, pieces
from eyespot.ops.boxes import around, centres, iou, sides
from eyespot.parts.keypoints import KeypointModel
from eyespot.parts.puppets import make_puppets
from eyespot.parts.spatial import GRAPHS, SpatialModel, make_graph
from recipes.data import packed

CLASSES = "person", "car", "horse", "sofa", "bottle", "cat"
CARS = DATA / "user-sets" / "uiuc-cars"


def mat(name):
    return DATA / "dpm-models" / f"{name}_final.mat"


@cache
def read(folder, split):
    return eyespot.read_dataset(DATA / folder / f"{split}.json")


def run(detector, samples):
    return [detector.detect(sample.image, min_confidence=0) for sample in samples]


def milliseconds(images, *calls, repeats=3, clock=time.perf_counter):
    each = (lambda call=call: [call(image) for image in images] for call in calls)
    return race(*each, repeats=repeats, clock=clock) * 1e3 / len(images)


def by_class(detector):
    test = read("voc2007", "test")
    found = run(detector, test)
    scores = [
        score(
            *(
                [each[each.class_name == name] for each in side]
                for side in ([s.labels for s in test], found)
            )
        )["ap50"]
        for name in CLASSES
    ]
    return *scores, float(np.mean(scores))


def people():
    model, seconds = trained(
        "inria", read("inria-person", "train"), method="dpm", mine_from="empty"
    )
    rows = [
        (
            "The authors' model, imported",
            miss_rate(run(load_mat(mat("inriaperson")), inria_test())),
            "",
        ),
        ("Trained here", miss_rate(run(model, inria_test())), seconds),
    ]
    print_table("INRIA", ("Model", "Miss rate", "Training, CPU s"), rows)


def imported():
    six = load_mat(*map(mat, CLASSES))
    rows = [("Pruned", *by_class(six)), ("Exhaustive", *by_class(exhaustive(six)))]
    print_table("The authors' models on VOC, AP50", ("Search", *CLASSES, "Mean"), rows)


def speed():
    images, peer = [sample.image for sample in inria_test()[::16]], both()[0]
    times = milliseconds(
        images, lambda i: scan(peer, i), load_mat(mat("inriaperson")).detect, repeats=2
    )
    row = *(f"{each:.1f}" for each in times), f"{times[0] / times[1]:.1f}"
    print_table(
        "The imported INRIA model", ("OpenCV's HOG, ms", "eyespot, ms", "Times as fast"), [row]
    )
    images = [sample.image for sample in read("voc2007", "test")[::16]]
    models = load_mat(*map(mat, CLASSES)), *(load_mat(mat(name)) for name in CLASSES)
    six, *ones = milliseconds(images, *(model.detect for model in models))
    row = f"{np.mean(ones):.1f}", f"{six:.1f}", f"{six / np.mean(ones):.2f}"
    print_table("The imported VOC models", ("One class (mean), ms", "All six, ms", "Ratio"), [row])


def classes():
    rows = []
    for method in ("dpm", "hog", "channels"):
        model, seconds = trained(f"voc-{method}", read("voc2007", "train"), method=method)
        rows.append((f"`{method}`", *by_class(model), seconds))
    alone = [trained(f"voc-{name}", read("voc2007", "train"), classes=[name]) for name in CLASSES]
    figures = [by_class(model)[n] for n, (model, _) in enumerate(alone)]
    seconds = sum(int(seconds) for _, seconds in alone)
    rows.append(("`channels`, a model a class", *figures, np.mean(figures), seconds))
    print_table("Trained on VOC, AP50", ("Method", *CLASSES, "Mean", "Training, CPU s"), rows)


def covered(sample, backgrounds, rng):
    """A third of each car's width, at a random place, replaced by a piece of background."""
    image = sample.image.copy()
    for left, top, right, bottom in sample.labels.xyxy.astype(int):
        x = left + rng.integers((right - left) * 2 // 3 + 1)
        place = image[max(top, 0) : bottom, max(x, 0) : max(x + (right - left) // 3, 0)]
        place[:] = backgrounds[rng.integers(len(backgrounds))].image[: len(place), : place.shape[1]]
    return eyespot.Sample(image, sample.labels)


def cars_model(method):
    return trained(f"cars-{method}", read(CARS, "train"), method=method)


def voting():
    others = [s for s in read("backgrounds", "train")[::10] if min(s.size) >= 40]
    rng, rows = np.random.default_rng(0), []
    tests = (
        read(CARS, "test"),
        [covered(s, others, rng) for s in read(CARS, "test")],
        read(CARS, "test-scale"),
    )
    for method in ("voting", "hog"):
        model, seconds = cars_model(method)
        scores = (score([s.labels for s in test], run(model, test))["ap50"] for test in tests)
        rows.append((f"`{method}`", *scores, seconds))
    header = "Method", "One scale", "A third covered", "Many scales", "Training, CPU s"
    print_table("UIUC cars, AP50", header, rows)


def pose_model(joint=True):
    empty = [sample for sample in read("inria-person", "train") if not len(sample.labels)]
    options = {"method": "pose", "negatives": empty, "mine_from": "empty", "joint": joint}
    return trained(f"pose-{'joint' if joint else 'apart'}", read("pose", "train"), **options)


def errors(points, labels):
    """Each keypoint's distance from its label, over the longer side of the labels' extent."""
    truth = labels.keypoints[0, :, :2]
    return np.linalg.norm(points[..., :2] - truth, axis=-1) / np.ptp(truth, axis=0).max()


def pose():
    test, rows = read("pose", "test"), []
    for name, joint in (("Apart", False), ("Jointly", True)):
        (model, seconds), right = pose_model(joint), np.zeros((2, len(test)))
        for n, (sample, found) in enumerate(zip(test, run(model, test), strict=True)):
            overlapping = found[iou(found.xyxy, sample.labels.xyxy)[:, 0] > 0.3]
            for row, poses in enumerate((overlapping, found)):
                right[row, n] = (
                    len(poses) and (errors(poses.keypoints[0], sample.labels) <= 0.1).mean()
                )
        rows.append((name, *right.mean(1), seconds))
    header = "Parts learned", "Best pose on the person", "Best pose anywhere", "Training, CPU s"
    print_table("PARSE, joints within 0.1 of the extent", header, rows)


def pose_speed():
    images = [sample.image for sample in read("pose", "test")]
    (each,) = milliseconds(images, pose_model()[0].detect, repeats=1, clock=time.process_time)
    print_table("PARSE", ("Pictures", "CPU ms each"), [(len(images), f"{each:.0f}")])


def rectangles_model(spread=1.0):
    options = {"method": "pose", "appearance": "rectangles"}
    return trained(f"rectangles-{spread}", make_puppets(100, spread=spread), **options)[0]


def rectangles():
    model, rows = rectangles_model(), []
    for noise in (0.0, 0.1, 0.2):
        misses = []
        for sample in make_puppets(50, seed=2, noise=noise):
            piece = next(pieces(foreground(sample.image, None), model.size))
            drawn = model.limbs.sample(piece.mask, 200, np.random.default_rng(0))
            poses = np.stack(
                [
                    drawn[model.limbs.match(piece.mask, drawn).argmax()],
                    model.limbs.best_match(piece.mask)[0],
                ]
            )
            misses.append(errors(poses * piece.step + piece.corner, sample.labels))
        rows.append((f"{noise:.0%}", *(np.array(misses) <= 0.05).mean((0, 2))))
    header = "Pixels flipped", "Best of 200 samples", "`detect`"
    print_table("Drawn figures, joints within 0.05 of the extent", header, rows)


def upright(boxes):
    return around(centres(boxes), sides(boxes)[:, 1:] * (0.41, 1))


def pedestrians():
    folder = DATA / "pedestrian-video"
    frames = list(islice(eyespot.read_video(folder / "pets2009-s2l1.mp4"), 0, None, 20))
    labels = [s.labels for s in eyespot.read_dataset(folder / "pets2009-s2l1.json")[::20]]
    model = rectangles_model(0.3).with_background(frames)
    found = [model.detect(frame) for frame in frames]
    # A pose's box spans its joints, so only its place and height can be compared with a person's.
    pairs = ((upright(f.xyxy), upright(g.xyxy)) for f, g in zip(found, labels, strict=True))
    on_person = sum((iou(*pair).max(1, initial=0) > 0.5).sum() for pair in pairs)
    row = len(frames), sum(map(len, labels)), sum(map(len, found)), on_person
    print_table(
        "Poses in the pedestrian video", ("Frames", "People", "Poses", "On a person"), [row]
    )


def graphs():
    faces = packed("faces-train")
    points, unseen = faces["landmarks"] + 0.5, faces["mtfl_test"]
    train, test = faces["images"][~unseen], faces["images"][unseen]
    model, truth, rows = KeypointModel.fit(train, points[~unseen]), points[unseen], []
    for name in GRAPHS:
        own = replace(
            model, spatial=SpatialModel.fit(points[~unseen], make_graph(name, points[~unseen]))
        )
        start = time.process_time()
        found = np.array([own.locate(crop) for crop in test])
        each = (time.process_time() - start) * 1e3 / len(test)
        misses = (
            np.linalg.norm(found - truth, axis=2)
            / np.linalg.norm(truth[:, 0] - truth[:, 1], axis=1)[:, None]
        )
        rows.append(
            (name, own.spatial.candidates, misses.mean(), (misses > 0.1).mean(), f"{each:.1f}")
        )
    header = "Graph", "Candidates a part", "Mean error", "Failures", "CPU ms"
    print_table("Five landmarks; errors are shares of the eye distance", header, rows)


def _on_large_objects(detector):
    """The default sizes, but from 400 pixels in the largest picture, which would take too long."""
    return lambda picture: detector.detect(picture, min_size=400 if picture.size > 1e8 else None)


def features():
    peer, person = both()[0], mat("inriaperson")

    def opencv_hog(picture):
        # OpenCV reads outside a picture that is lower than its window, unless it pads it.
        return peer.detectMultiScale(picture, padding=(0, 32 * (len(picture) < 128)))

    command = "detect", person, "{picture}"
    yield Feature("`dpm`, INRIA", load_mat(person).detect, "OpenCV's HOG", opencv_hog, command, 1e7)
    for name, file, model in (
        ("`voting`", "cars-voting", cars_model("voting")[0]),
        ("`pose`", "pose-joint", pose_model()[0]),
        ("`pose`, rectangles", "rectangles-1.0", rectangles_model()),
    ):
        command = "detect", kept_models() / f"{file}.safetensors", "{picture}"
        yield Feature(f"{name} (48 MP from 400 pixels)", _on_large_objects(model), command=command)


TABLES = [
    people,
    imported,
    speed,
    classes,
    voting,
    pose,
    pose_speed,
    rectangles,
    pedestrians,
    graphs,
]
