"""SIFT and instance recognition, beside OpenCV's SIFT, FLANN and MAGSAC."""

import csv
import resource
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import eyespot
from benchmarks.common import DATA, kept_models, print_table, race, timed, trained
from benchmarks.untuned import Feature
from eyespot.features.sift import sift
from eyespot.methods.instances.transforms import project

COVERS = DATA / "covers"
REFERENCES = sorted((COVERS / "reference").glob("*.jpg"))


def grey(path):
    return np.asarray(Image.open(path).convert("L"))


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6


def photos():
    """Each photo of a cover, with the name of that cover."""
    with (COVERS / "queries.csv").open() as file:
        return [
            (grey(COVERS / row["query"]), Path(row["reference"]).stem)
            for row in csv.DictReader(file)
        ]


def write_fillers(folder, count):
    """Cover-sized crops of the other shared pictures, half of them mirrored."""
    sets = ("voc2007", "fddb", "inria-person", "backgrounds", "user-sets", "categories")
    sources = sorted(path for name in sets for path in (DATA / name).rglob("*.jpg"))
    random = np.random.default_rng(0)
    random.shuffle(sources)
    for n in range(count):
        picture = Image.open(sources[n % len(sources)]).convert("RGB")
        if n >= len(sources):
            picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        height = min(picture.height, picture.width / 0.72) * random.uniform(0.7, 0.99)
        x, y = random.random(2) * (picture.width - 0.72 * height, picture.height - height)
        crop = picture.resize((288, 400), box=(x, y, x + 0.72 * height, y + height))
        crop.save(folder / f"filler{n:05}.jpg", quality=85)


def opencv_grey(picture):
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def opencv_rgb(picture):
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


def reduced(picture, area):
    """At most that many pixels, for a peer whose job eyespot does at that size."""
    scale = (area / picture.shape[0] / picture.shape[1]) ** 0.5
    if scale >= 1:
        return picture
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def root_sift(picture):
    keypoints, descriptors = cv2.SIFT_create().detectAndCompute(picture, None)
    if descriptors is None:
        return np.empty((0, 2), np.float32), np.empty((0, 128), np.float32)
    return cv2.KeyPoint_convert(keypoints), np.sqrt(descriptors / descriptors.sum(1)[:, None])


class OpenCvRecogniser:
    """RootSIFT, four k-d trees with 50 checks, a ratio of 0.8, and MAGSAC with 12 inliers."""

    def __init__(self, paths):
        points, descriptors = zip(*(root_sift(grey(path)) for path in paths), strict=True)
        self.names, self.points = [path.stem for path in paths], np.concatenate(points)
        self.owners = np.repeat(range(len(paths)), [len(each) for each in points])
        self.descriptors = np.concatenate(descriptors)
        self.index = cv2.flann_Index(self.descriptors, {"algorithm": 1, "trees": 4})

    def __call__(self, picture):
        points, descriptors = root_sift(picture)
        if len(points) < 12:
            return None
        rows, distances = self.index.knnSearch(descriptors, 2, params={"checks": 50})
        good = distances[:, 0] < 0.64 * distances[:, 1]
        rows, points, best = rows[good, 0], points[good], (11, None)
        for owner in np.argsort(-np.bincount(self.owners[rows]))[:3]:
            if (own := self.owners[rows] == owner).sum() >= 12:
                _, inliers = cv2.findHomography(
                    self.points[rows[own]], points[own], cv2.USAC_MAGSAC, 5
                )
                if inliers is not None and inliers.sum() > best[0]:
                    best = inliers.sum(), self.names[owner]
        return best[1]


def answerer(detector):
    return lambda picture: next(iter(detector.detect(picture).class_name), None)


def examine(recognisers, enrolled):
    """Each one's share right, false answers and mean milliseconds; they take turns."""
    queries = photos()
    for recognise in recognisers:
        recognise(queries[0][0])
    results = [[timed(lambda r=r, p=picture: r(p)) for r in recognisers] for picture, _ in queries]
    known = np.array([name in enrolled for _, name in queries])
    for column in zip(*results, strict=True):
        answers, seconds = zip(*column, strict=True)
        right = np.array([a == name for a, (_, name) in zip(answers, queries, strict=True)])
        given = np.array([answer is not None for answer in answers])
        yield (
            right[known].mean(),
            f"{given[~known].sum()} of {(~known).sum()}",
            1e3 * np.mean(seconds),
        )


def sift_speed():
    pictures = [picture for picture, _ in photos() if picture.size == 640 * 480][::10]
    ours, theirs = np.mean(
        [
            race(
                lambda p=p: sift(p),
                lambda p=p: cv2.SIFT_create().detectAndCompute(p, None),
                repeats=3,
            )
            for p in pictures
        ],
        0,
    )
    print_table(
        "SIFT on 640x480",
        ["eyespot ms", "OpenCV ms", "Ratio"],
        [[ours * 1e3, theirs * 1e3, theirs / ours]],
    )


def sift_matches():
    def ours(picture):
        keypoints, descriptors = sift(picture)
        return keypoints[:, :2] - 0.5, descriptors.astype(np.float32)

    def count(first, second, homography):
        distances = (
            (first[1] ** 2).sum(1)[:, None] + (second[1] ** 2).sum(1) - 2 * first[1] @ second[1].T
        )
        rows, nearest = np.arange(len(distances)), distances.argmin(1)
        least = distances[rows, nearest]
        distances[rows, nearest] = np.inf
        good = least < 0.64 * distances.min(1)
        errors = np.linalg.norm(
            project(homography, first[0][good]) - second[0][nearest[good]], axis=1
        )
        return (errors < 3).sum(), good.sum()

    totals = {}
    for folder in sorted(path.parent for path in (DATA / "oxford-affine").glob("*/img1.jpg")):
        totals[folder.name] = np.zeros((2, 2), int)
        for total, features in zip(totals[folder.name], (ours, root_sift), strict=True):
            first = features(grey(folder / "img1.jpg"))
            for n in range(2, 7):
                second = features(grey(folder / f"img{n}.jpg"))
                total += count(first, second, np.loadtxt(folder / f"H1to{n}p.txt"))
    totals["all"] = sum(totals.values())
    print_table(
        "SIFT on oxford-affine",
        ["Sequence", "eyespot right", "Precision", "OpenCV RootSIFT right", "Precision"],
        [[name, a[0], a[0] / a[1], b[0], b[0] / b[1]] for name, (a, b) in totals.items()],
    )


def covers():
    detector = eyespot.train(REFERENCES[:80], method="instances")
    rows = examine([answerer(detector), OpenCvRecogniser(REFERENCES[:80])], detector.class_names)
    print_table(
        "Covers, 80 enrolled and 20 left out",
        ["", "Right", "False answers", "ms"],
        [[name, *row] for name, row in zip(("eyespot", "OpenCV"), rows, strict=True)],
    )


def many_objects():
    small = eyespot.train(REFERENCES[:80], method="instances")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_fillers(folder, 10_000)
        start = time.process_time()
        large = eyespot.train([*REFERENCES[:80], folder], method="instances")
        enrolling = time.process_time() - start
        large.save(folder / "model.safetensors")
        del large
        megabytes = (folder / "model.safetensors").stat().st_size // 10**6
        large = eyespot.load(folder / "model.safetensors")
    rows = examine([answerer(small), answerer(large)], small.class_names)
    print_table(
        "Covers among many objects",
        ["Objects", "Right", "False answers", "ms"],
        [[len(each.class_names), *row] for each, row in zip((small, large), rows, strict=True)],
    )
    _, adding = timed(lambda: large.with_objects(REFERENCES[80]))
    print_table(
        "The large model",
        ["Enrolling, CPU s", "Adding one, s", "File MB", "Peak MB of this whole run"],
        [[enrolling, adding, megabytes, peak_megabytes()]],
    )


def features():
    """Both sides reduce a picture to 4 megapixels."""
    detector, _ = trained("covers", REFERENCES[:20], method="instances")
    peer = OpenCvRecogniser(REFERENCES[:20])
    yield Feature(
        "`instances`, 20 objects",
        detector.detect,
        "OpenCV's SIFT, FLANN and MAGSAC",
        lambda picture: peer(reduced(opencv_grey(picture), 4e6)),
        ("detect", kept_models() / "covers.safetensors", "{picture}"),
    )


TABLES = [sift_speed, sift_matches, covers, many_objects]
