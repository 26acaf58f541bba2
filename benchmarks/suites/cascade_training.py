"""Training cascades, beside opencv_traincascade and the figures of Viola and Jones."""

import os
import resource
import shutil
import subprocess
import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage import data as samples

import eyespot
from benchmarks.common import DATA, print_table, score
from benchmarks.user_tasks import tasks
from eyespot import Detections
from eyespot.detector import SearchOptions
from eyespot.io.images import read_pixels
from eyespot.methods.cascade.examples import Examples
from eyespot.methods.cascade.files import export_cascade
from eyespot.methods.cascade.haar_search import HaarSearch
from eyespot.methods.cascade.multiscale import plan_levels, program_of
from eyespot.methods.cascade.scan import scan
from eyespot.methods.cascade.scorer import objects_in
from eyespot.methods.cascade.settings import Settings
from eyespot.methods.cascade.stage_training import boosted_trees
from eyespot.ops.boxes import iou
from eyespot.ops.grey import to_grey
from recipes import cascades as recipes

BACKGROUNDS = sorted((DATA / "backgrounds" / "images").glob("*.jpg"))
_PEER = "-data out -vec faces.vec -bg bg.txt -numPos 2000 -numNeg 2000 -numStages 10 -w 24 -h 24"
_PEER_LIMITS = "-precalcValBufSize 4096 -precalcIdxBufSize 4096 -numThreads 1"


def cpu_timed(call):
    start = time.process_time()
    return call(), time.process_time() - start


def face_crops(count):
    faces = recipes.faces([recipes.FRONTAL], count)
    return np.array([p.resize((24, 24), Image.Resampling.BILINEAR, box) for p, box, *_ in faces])


def pass_rates(cascade, pictures):
    """The share of OpenCV's windows, none skipped, that pass each stage."""
    passed = windows = 0
    for grey in pictures:
        levels = plan_levels(cascade.window, grey.shape[::-1], 1.25).levels
        passed += scan(program_of(cascade), grey, levels, skip=False).passed
        width, _, rows, step = levels.T
        windows += (-(-(width - cascade.width + 1) // step) * -(-rows // step)).sum()
    return passed / windows


def figures(detector, dataset, **options):
    found = [detector.detect(sample.path, min_confidence=0, **options) for sample in dataset]
    return score([sample.labels for sample in dataset], found, reshape=True)


def run_peer(folder):
    """Its CPU seconds; None if it is not installed. A finished run in the folder is reused."""
    record = folder / "cpu-seconds.txt"
    if not record.exists() and shutil.which("opencv_traincascade"):
        (folder / "out").mkdir(exist_ok=True)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = ["opencv_traincascade", *_PEER.split(), *_PEER_LIMITS.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        record.write_text(str(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before))
    return float(record.read_text()) if record.exists() else None


def traincascade():
    """EYESPOT_TRAINCASCADE may name a folder in which to keep the peer's twelve-minute run."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(os.environ.get("EYESPOT_TRAINCASCADE") or temporary)
        records = np.zeros(2200, [("gap", "u1"), ("pixels", "<i2", (24, 24))])
        records["pixels"] = face_crops(len(records))
        (folder / "faces.vec").write_bytes(
            np.int32([len(records), 576, 0]).tobytes() + records.tobytes()
        )
        (folder / "bg.txt").write_text("".join(f"{path}\n" for path in BACKGROUNDS))
        runs = {}
        if (seconds := run_peer(folder)) is not None:
            runs["opencv_traincascade"] = eyespot.load(folder / "out" / "cascade.xml"), seconds
        options = {"examples": 2000, "hard_negatives": 2000, "false_rate": 1e-3}
        options |= {"hit_rate": 0.995, "depth": 1, "trees": 100}  # Like the peer's.
        for method in ("haar", "lbp"):
            detector, seconds = cpu_timed(
                lambda m=method: eyespot.train(
                    folder / "faces.vec", negatives=folder / "bg.txt", method=m, **options
                )
            )
            export_cascade(detector, Path(temporary, f"{method}.xml"))
            runs[f"eyespot {method}"] = eyespot.load(Path(temporary, f"{method}.xml")), seconds
    test, rows = eyespot.read_dataset(DATA / "cmu-mit" / "test.json"), []
    for name, (detector, seconds) in runs.items():
        cascade, result = detector.scorers[0].cascade, figures(detector, test)
        rate = pass_rates(cascade, map(read_pixels, BACKGROUNDS[::4]))[-1]
        accuracy = (result[key] for key in ("ap50", "recall_at_31", "recall_at_95"))
        rows.append(
            (name, f"{seconds:.1f}", len(cascade), len(cascade.tests), f"{rate:.4f}", *accuracy)
        )
    header = (
        "Trainer",
        "CPU s",
        "Stages",
        "Features",
        "False rate",
        "cmu-mit AP50",
        "Recall at 31",
        "at 95",
    )
    print_table("2,000 faces and 2,000 negatives a stage", header, rows)


def paper():
    trained, seconds = cpu_timed(recipes.train_face)
    test, rows = eyespot.read_dataset(DATA / "cmu-mit" / "test.json"), []
    stock = (eyespot.load(f"haarcascade_frontalface_{name}") for name in ("default", "alt2"))
    runs = {"trained": trained, "trained, OpenCV's scan": replace(trained, dense=False, overhang=0)}
    for name, detector in (runs | {each.class_names[0]: each for each in stock}).items():
        cascade = detector.scorers[0].cascade
        result = figures(detector, test, min_size=18)
        rates = pass_rates(cascade, (to_grey(read_pixels(sample.path)) for sample in test))
        tested = np.r_[1, rates[:-1]] @ np.diff(cascade.stage_starts())
        recalls = (result[f"recall_at_{count}"] for count in (10, 31, 50))
        rows.append((name, len(cascade), len(cascade.tests), f"{tested:.1f}", *recalls))
    header = "Cascade", "Stages", "Features", "Tested a window", "Recall at 10", "at 31", "at 50"
    rate = trained.scorers[0].history.rates[-1, 2]
    print_table(f"The paper's job: {seconds:.0f} s of CPU to a rate of {rate:.2g}", header, rows)


def random_windows(paths, count, rng):
    """Of any size from 24 pixels, with the contrast that a scan needs."""
    windows = []
    for path in paths:
        picture = Image.open(path).convert("L")
        for scale in 2.0 ** -np.arange(3):
            level = np.asarray(
                picture.resize([max(round(side * scale), 24) for side in picture.size])
            )
            places = rng.integers(
                0, np.subtract(level.shape, 23), (count // len(paths) // 3 + 1, 2)
            )
            windows += [level[y : y + 24, x : x + 24] for y, x in places]
    windows = np.array(windows)
    return rng.permutation(windows[windows[:, 1:-1, 1:-1].std((1, 2)) > 10])


def single_stage():
    rng, faces = np.random.default_rng(0), face_crops(5600)
    negatives = random_windows(BACKGROUNDS[:600], 13_000, rng)[:10_000]
    settings = Settings(boosting="discrete", depth=1, tried=10**6, shortlist=16)
    rounds = boosted_trees(
        HaarSearch, Examples(np.r_[faces[:5000], negatives]), 5000, settings, rng
    )
    trees, seconds = cpu_timed(lambda: [tree for tree, _ in islice(rounds, 200)])
    others = random_windows(BACKGROUNDS[600:], 350_000, rng)
    votes = []
    for windows in (faces[5000:], *np.array_split(others, 20)):
        examples = Examples(windows)
        votes.append(np.cumsum([examples.votes(tree) for tree in trees], 0)[[1, 199]])
    rows, papers = [], ((2, 1 / 2), (200, 1 / 14_084))
    for (count, rate), yes, no in zip(papers, votes[0], np.hstack(votes[1:]), strict=True):
        highest_dropped = np.sort(no)[::-1][int(rate * len(no))]
        passed = f"{(no > highest_dropped).sum():,} of {len(no):,}"
        rows.append((count, f"{(yes > highest_dropped).mean():.1%}", passed))
    header = "Features", "Faces found within the paper's false rate", "False alarms"
    print_table(f"Discrete AdaBoost alone: {seconds:.0f} s of CPU", header, rows)


def cars():
    folder = DATA / "user-sets" / "uiuc-cars"
    detector, seconds = cpu_timed(lambda: eyespot.train(folder / "train.json", method="haar"))
    with tempfile.TemporaryDirectory() as temporary:
        export_cascade(detector, Path(temporary, "cars.xml"))
        peer = cv2.CascadeClassifier(str(Path(temporary, "cars.xml")))
    rows = []
    for name in ("test.json", "test-scale.json"):
        test, found = eyespot.read_dataset(folder / name), []
        for sample in test:
            grey = np.pad(cv2.imread(str(sample.path), 0), 16, "edge")
            boxes, votes = peer.detectMultiScale2(grey, 1.05, 1)
            boxes = objects_in(np.reshape(boxes, (-1, 4)), detector.scorers[0].window)
            found.append(Detections(boxes - 16, np.ravel(votes)))
        exported = score([sample.labels for sample in test], found, reshape=True)["ap50"]
        rows.append((name, exported, figures(detector, test)["ap50"]))
    header = "uiuc-cars", "AP50, exported and run by OpenCV", "AP50, detect"
    print_table(f"Cars: {seconds:.0f} s of CPU", header, rows)


def in_opencv(detector, samples):
    """The exported file's detections with OpenCV's usual scan, ranked by their neighbours."""
    with tempfile.TemporaryDirectory() as temporary:
        export_cascade(detector, Path(temporary, "cascade.xml"))
        peer = cv2.CascadeClassifier(str(Path(temporary, "cascade.xml")))
    window = detector.scorers[0].window
    for sample in samples:
        ((low, high),) = detector.limits(*sample.size, SearchOptions())
        smallest, largest = (
            tuple(round(side * size / window.size) for side in (window.columns, window.rows))
            for size in (low, high)
        )
        boxes, votes = peer.detectMultiScale2(to_grey(sample.image), 1.1, 1, 0, smallest, largest)
        yield Detections(objects_in(np.reshape(boxes, (-1, 4)), window), np.ravel(votes))


def exported_precision(detector, task):
    test = task.samples("test")
    return score([sample.labels for sample in test], list(in_opencv(detector, test)))["ap50"]


def exported():
    def row(method):
        own = (
            exported_precision(eyespot.train(t.samples("train"), method=method), t) for t in tasks()
        )
        return f"`{method}`", float(np.mean(list(own)))

    print_table("User tasks, run by OpenCV", ("Method", "AP50"), map(row, ("haar", "lbp")))


def profile():
    trained, seconds = cpu_timed(recipes.train_profile)
    stock = replace(eyespot.load("haarcascade_profileface"), mirrored=True, dense=True)
    frontal = eyespot.load("haarcascade_frontalface_alt2")
    test, rows = eyespot.read_dataset(DATA / "fddb" / "test.json"), []
    pictures, labels = [to_grey(sample.image) for sample in test], []
    for sample, grey in zip(test, pictures, strict=True):
        easy = iou(sample.labels.xyxy, frontal.detect(grey).xyxy).max(1, initial=0) > 0.3
        labels.append(sample.labels.replace(ignore=easy))
    for detector in (trained, stock):
        found = [detector.detect(grey, min_confidence=0, min_size=30) for grey in pictures]
        every, hard = (
            score(truth, found, reshape=True) for truth in ([s.labels for s in test], labels)
        )
        rows.append(
            (detector.class_names[0], *(r["recall_at_0.1_per_image"] for r in (every, hard)))
        )
    missed = sum((~each.ignore).sum() for each in labels)
    header = (
        "Cascade",
        "fddb recall at 0.1 an image",
        f"Of the {missed} that frontalface_alt2 misses",
    )
    print_table(f"Profiles: {seconds:.0f} s of CPU", header, rows)


def eyes():
    trained, seconds = cpu_timed(recipes.train_eye)
    faces, rows = eyespot.load("haarcascade_frontalface_alt2"), []
    test = eyespot.read_dataset(DATA / "bioid" / "test.json")
    boxes = [faces.detect(sample.path).xyxy[:1] for sample in test]
    stock = eyespot.load("haarcascade_eye")
    for name, detector, sizes in (
        ("trained", trained, (0.22, 0.4)),
        ("haarcascade_eye", stock, (0.12, 0.4)),
    ):
        errors = []
        for sample, box in zip(test, boxes, strict=True):
            truth = sample.labels.keypoints[0, :, :2]
            found = recipes.find_eyes(detector, sample.image, box[0], sizes) if len(box) else [None]
            missed = any(eye is None for eye in found)
            worst = np.inf if missed else np.linalg.norm(found - truth, axis=1).max()
            errors.append(worst / np.linalg.norm(truth[0] - truth[1]))
        rows.append((name, *(np.mean(np.array(errors) <= limit) for limit in (0.25, 0.1, 0.05))))
    print_table(
        f"Eyes on bioid: {seconds:.0f} s of CPU", ("Cascade", "Within 0.25", "0.10", "0.05"), rows
    )


def one_picture():
    rng, rows = np.random.default_rng(0), []
    logo = np.asarray(Image.fromarray(samples.astronaut()).crop((130, 20, 330, 250)))
    scenes = [cv2.imread(str(path)) for path in BACKGROUNDS[600::6]]
    test = []
    for scene in (scene for scene in scenes if min(scene.shape[:2]) > 200):
        side = rng.uniform(45, 110)
        corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]])
        placed = (corners + rng.uniform(-0.1, 0.1, (4, 2))) * (0.87 * side, side) + rng.uniform(
            15, 75, 2
        )
        matrix = cv2.getPerspectiveTransform(
            corners * np.float32(logo.shape[1::-1]), np.float32(placed)
        )
        blurred = cv2.GaussianBlur(logo, (0, 0), 100 / side) * rng.uniform(0.7, 1)
        cv2.warpPerspective(
            np.uint8(blurred), matrix, scene.shape[1::-1], scene, borderMode=cv2.BORDER_TRANSPARENT
        )
        test.append((scene, Detections([*placed.min(0), *placed.max(0)])))
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(logo).save(picture := Path(folder, "poster.png"))
        for method in ("channels", "hog", "haar", "lbp"):
            detector, seconds = cpu_timed(
                lambda m=method: eyespot.train(picture, negatives=BACKGROUNDS[:600:6], method=m)
            )
            found = [detector.detect(scene, min_confidence=0) for scene, _ in test]
            rows.append(
                (method, f"{seconds:.0f}", score([truth for _, truth in test], found)["ap50"])
            )
    print_table(f"One picture, {len(test)} made scenes", ("Method", "CPU s", "AP50"), rows)


TABLES = [traincascade, paper, single_stage, cars, exported, profile, eyes, one_picture]
