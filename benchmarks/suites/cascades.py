"""Running cascade files, beside OpenCV's CascadeClassifier."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage import data as samples

import eyespot
from benchmarks.common import DATA, print_table, race, timed
from benchmarks.untuned import Feature
from eyespot.methods.cascade import loading
from eyespot.methods.cascade.xml_writer import write_cascade_xml
from eyespot.opencv import CascadeClassifier

STOCK = sorted(Path(cv2.data.haarcascades).glob("*.xml"))
PUBLISHED = sorted(p for p in (DATA / "cascades").glob("*/*.xml") if "hogcascade" not in p.name)
GROUPS = {"17 stock": STOCK, "20 published": PUBLISHED}
FACE = Path(cv2.data.haarcascades) / "haarcascade_frontalface_default.xml"


def pictures(dataset, count):
    """Grey, spread evenly over a set."""
    paths = [sample.path for sample in eyespot.read_dataset(DATA / dataset)]
    return [cv2.imread(str(path), 0) for path in paths[:: len(paths) // count][:count]]


def both(path):
    return cv2.CascadeClassifier(str(path)), CascadeClassifier(path)


def summary(name, paths, ratios):
    low, high = np.argmin(ratios), np.argmax(ratios)
    ends = (f"{ratios[n]:.1f} ({paths[n].stem.split('cascade_')[-1]})" for n in (low, high))
    return name, f"{np.exp(np.log(ratios).mean()):.1f}", *ends


def speedups(paths, images, repeats):
    """OpenCV's time over ours for each cascade, with default arguments."""
    ratios = []
    for path in paths:
        pair = both(path)
        pair[1].detectMultiScale(images[0])
        calls = (lambda c=c: [c.detectMultiScale(image) for image in images] for c in pair)
        ratios.append(np.divide(*race(*calls, repeats=repeats)))
    return ratios


HEADER = "Cascades", "Times as fast, geometric mean", "Least", "Most"


def speed():
    images = [pictures(name, 2)[1] for name in ("fddb/test.json", "cmu-mit/test.json")]
    images.append(cv2.cvtColor(samples.coffee(), cv2.COLOR_RGB2GRAY))
    rows = [summary(name, paths, speedups(paths, images, 2)) for name, paths in GROUPS.items()]
    print_table(f"Whole pictures: {[image.shape[::-1] for image in images]}", HEADER, rows)


def regions():
    images = [image[60:160, 130:230] for image in pictures("bioid/test.json", 6)]
    rows = [summary(name, paths, speedups(paths, images, 3)) for name, paths in GROUPS.items()]
    print_table("Regions of 100x100", HEADER, rows)


def loading_time():
    def first_time(path):
        loading._cascade_with.cache_clear()
        CascadeClassifier(path)

    paths, rows = STOCK + PUBLISHED, []
    for name, load in (("first load", first_time), ("later loads", CascadeClassifier)):
        times = [
            race(lambda p=p: cv2.CascadeClassifier(str(p)), lambda p=p, f=load: f(p)) for p in paths
        ]
        rows.append(summary(f"All 37, {name}", paths, [a / b for a, b in times]))
    print_table("Loading a file", HEADER, rows)


def agreement():
    rng, rows = np.random.default_rng(0), []
    photos = [cv2.imread(str(p)) for p in sorted((DATA / "fddb" / "images").iterdir())[::97]]
    with tempfile.TemporaryDirectory() as folder:
        for name, paths in GROUPS.items():
            calls = same = windows = 0
            for path in paths:
                write_cascade_xml(
                    loading.open_cascade(path).first_stages(3), cut := Path(folder, "a.xml")
                )
                for pair, side in ((both(path), 520), (both(cut), 170)):
                    for _ in range(5):
                        size = rng.integers(side // 5, side, 2).tolist()
                        image = cv2.resize(photos[rng.integers(len(photos))], size)
                        limits = (
                            rng.integers(0, (60, 300), (2, 2)) * rng.integers(0, 2, 2)
                        ).T.tolist()
                        factor = rng.uniform(1.08, 1.6)
                        for votes in (0, int(rng.integers(1, 5))):
                            a, b = (
                                c.detectMultiScale3(image, factor, votes, 0, *limits, True)
                                for c in pair
                            )
                            calls, windows = calls + 1, windows + len(a[0]) * (votes == 0)
                            same += all(map(np.array_equal, a, b))
            rows.append((name, calls, same, f"{windows:,}"))
    print_table("Agreement with OpenCV", ("Cascades", "Calls", "Identical", "Raw windows"), rows)


_PEER_COMMAND = """
import sys, cv2
cv2.setNumThreads(1)
cascade = cv2.CascadeClassifier(sys.argv[1])
for path in sys.argv[2:]:
    print(cascade.detectMultiScale(cv2.imread(path)))
"""


def command():
    def seconds(*arguments):
        run = [sys.executable, *map(str, arguments)]
        return f"{timed(lambda: subprocess.run(run, check=True, capture_output=True))[1]:.2f}"

    paths, rows = sorted((DATA / "fddb" / "images").iterdir()), []
    seconds("-m", "eyespot", "detect", FACE, paths[0])
    for count in (1, 100):
        peer = seconds("-c", _PEER_COMMAND, FACE, *paths[:count])
        rows.append((count, peer, seconds("-m", "eyespot", "detect", FACE, *paths[:count])))
    print_table("Whole processes", ("JPEGs", "An OpenCV script, s", "eyespot detect, s"), rows)


def _features_of(kind, path):
    (peer, ours), detector = both(path), eyespot.load(path)

    def least(picture):
        return 200 if picture.size > 1e8 else 24

    def scan(classifier, picture):
        return classifier.detectMultiScale(picture, minSize=(least(picture),) * 2)

    def detect(picture):
        return detector.detect(picture, min_size=least(picture), bgr=True)

    name, rival = f"{kind} cascade (48 MP from 200 pixels)", ("OpenCV", partial(scan, peer))
    yield Feature(name, detect, *rival, ("detect", path, "{picture}"))
    yield Feature(f"{name}, `eyespot.opencv`", partial(scan, ours), *rival)


def features():
    yield from _features_of("Haar", FACE)
    yield from _features_of("LBP", next(p for p in PUBLISHED if p.stem == "lbpcascade_frontalface"))


TABLES = [agreement, speed, regions, loading_time, command]
