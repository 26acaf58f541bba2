"""Bag of words beside OpenCV with scikit-learn, and visual search."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.svm import LinearSVC

import eyespot
from benchmarks.common import DATA, kept_models, print_table, race, timed
from benchmarks.suites.instances import (
    COVERS,
    REFERENCES,
    OpenCvRecogniser,
    grey,
    opencv_grey,
    opencv_rgb,
    peak_megabytes,
    reduced,
    write_fillers,
)
from benchmarks.untuned import Feature
from eyespot.apps.search.index import WAYS
from eyespot.apps.search.ranking import QUERY_AREA
from eyespot.methods.bag_of_words.words import AREA

CATEGORIES = DATA / "categories"
LAYOUT = cv2.HOGDescriptor((100, 100), (20, 20), (20, 20), (10, 10), 4)


def labelled(split):
    paths = sorted((CATEGORIES / split).glob("*/*.jpg"))
    return paths, np.array([path.parent.name for path in paths])


def train_opencv_words(paths, names):
    """Dense RootSIFT at step 6, 400 words, a three-level pyramid and a linear SVM."""
    sift = cv2.SIFT_create()

    def describe(picture):
        places = (
            np.mgrid[8 : picture.shape[0] - 8 : 6, 8 : picture.shape[1] - 8 : 6].reshape(2, -1).T
        )
        _, descriptors = sift.compute(
            picture, [cv2.KeyPoint(float(x), float(y), 4, 0) for y, x in places]
        )
        regions = (4 * places // picture.shape) @ [4, 1]
        return np.sqrt(descriptors / descriptors.sum(1)[:, None].clip(1)), regions

    def pyramid(descriptors, regions):
        counts = np.bincount(regions * 400 + words.predict(descriptors), minlength=6400)
        levels = (counts.reshape(n, 4 // n, n, 4 // n, 400).sum((1, 3)).ravel() for n in (1, 2, 4))
        return np.sqrt(np.concatenate(list(levels)) / len(regions))

    described = [describe(grey(path)) for path in paths]
    words = MiniBatchKMeans(400, n_init=1, random_state=0)
    words.fit(np.concatenate([descriptors[::15] for descriptors, _ in described]))
    svm = LinearSVC().fit([pyramid(*each) for each in described], names)
    return lambda picture: svm.predict([pyramid(*describe(picture))])[0]


def opencv_bag_of_words():
    classify, (paths, names) = train_opencv_words(*labelled("train")), labelled("test")
    return (np.array([classify(grey(path)) for path in paths]) == names).mean()


def our_bag_of_words(**options):
    classifier = eyespot.train_classifier(CATEGORIES / "train", **options)
    paths, names = labelled("test")
    return (np.array([classifier.classify(path).class_name for path in paths]) == names).mean()


def categories():
    runs = {f"eyespot, seed {seed}": partial(our_bag_of_words, seed=seed) for seed in range(2)}
    runs["eyespot, `pretrained=False`"] = partial(our_bag_of_words, pretrained=False)
    runs["OpenCV with scikit-learn"] = opencv_bag_of_words
    print_table(
        "Fifteen kinds of scene: 450 pictures learned, 450 named",
        ["", "Right", "CPU s in all"],
        ([name, *timed(run, time.process_time)] for name, run in runs.items()),
    )


def like_pictures():
    """A result is right if it shows the query's kind of scene."""
    (paths, names), rows = labelled("test"), []
    with tempfile.TemporaryDirectory() as folder:
        index = eyespot.SearchIndex(folder)
        _, indexing = timed(partial(index.update, CATEGORIES / "train"), time.process_time)
        for by in WAYS:
            index.query(paths[0], by=by)
            calls = (partial(index.query, path, by=by) for path in paths)
            results, seconds = zip(*(timed(call, time.process_time) for call in calls), strict=True)
            right = np.zeros((len(paths), 10), bool)
            for row, found, name in zip(right, results, names, strict=True):
                row[: len(found)] = [each.path.parent.name == name for each in found]
            rows.append([by, right[:, 0].mean(), right.mean(), 1e3 * np.mean(seconds)])
    title = f"450 scenes against 450 others, indexed in {indexing:.1f} CPU s"
    print_table(title, ["By", "First is right", "Right of the first ten", "CPU ms"], rows)


def training_sizes():
    """Larger sets are made of random crops of all 900 scenes."""
    paths, random, rows = sorted(CATEGORIES.glob("*/*/*.jpg")), np.random.default_rng(0), []
    random.shuffle(paths)
    for count in (10, 10, 500, 5000):
        with tempfile.TemporaryDirectory() as name:
            for n, path in enumerate(islice(cycle(paths), count)):
                file, (top, left) = (
                    Path(name, path.parent.name, f"{n}.jpg"),
                    random.integers(40, size=2),
                )
                file.parent.mkdir(exist_ok=True)
                cv2.imwrite(str(file), grey(path)[top : top - 40, left : left - 40])
            start = time.process_time()
            eyespot.train_classifier(name, pretrained=False)
            rows.append([count, time.process_time() - start, peak_megabytes()])
    print_table("Training the bag of words", ["Pictures", "CPU s", "Peak MB so far"], rows[1:])


def cover_search():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "fillers").mkdir()
        write_fillers(folder / "fillers", 9900)
        start = time.process_time()
        eyespot.SearchIndex(folder / "index").update(
            COVERS / "reference", folder / "fillers", pretrained=False
        )
        indexing = time.process_time() - start
        megabytes = sum(file.stat().st_size for file in (folder / "index").iterdir()) // 10**6
        rows = search_rows(folder / "index")
    print_table(
        "200 photos of covers against 10,000 pictures",
        [
            "By",
            "Photo finds cover",
            "Crop finds cover",
            "Mean ms",
            "95th percentile",
            "Whole command, s",
        ],
        rows,
    )
    print_table(
        "The index",
        ["Indexing, CPU s", "MB on disk", "Peak MB of this whole run"],
        [[indexing, megabytes, peak_megabytes()]],
    )


def middle(path):
    """A picture without a twentieth on every side."""
    picture = eyespot.read_image(path)
    y, x = (side // 20 for side in picture.shape[:2])
    return picture[y:-y, x:-x]


def search_rows(folder):
    index, rows = eyespot.SearchIndex(folder), []
    paths = sorted((COVERS / "queries").iterdir())
    for by in ("pattern", "colour", "shape"):
        index.query(paths[0], by=by)
        results, seconds = zip(*(timed(partial(index.query, p, by=by)) for p in paths), strict=True)
        right = np.mean(
            [r[0].path.stem == p.stem[-3:] for r, p in zip(results, paths, strict=True)]
        )
        crops = np.mean([index.query(middle(p), by=by)[0].path == p.resolve() for p in REFERENCES])
        line = [sys.executable, "-m", "eyespot", "search", "query", folder, paths[0], "--by", by]
        (command,) = race(partial(subprocess.run, line, check=True, capture_output=True), repeats=2)
        rows.append(
            [by, right, crops, 1e3 * np.mean(seconds), 1e3 * np.percentile(seconds, 95), command]
        )
    return rows


def at_area(picture):
    """The words were learned at one size of picture, so small ones are enlarged too."""
    scale = (AREA / picture.size) ** 0.5
    return cv2.resize(picture, None, None, scale, scale) if scale > 1 else reduced(picture, AREA)


def opencv_colours(picture):
    small = opencv_rgb(reduced(picture, 64 * 64))
    return np.sqrt(cv2.calcHist([small], [0, 1, 2], None, [8] * 3, [0, 256] * 3).ravel())


def opencv_layout(picture):
    return LAYOUT.compute(cv2.resize(opencv_grey(picture), (100, 100), None, 0, 0, cv2.INTER_AREA))


def nearest_by(describe, paths):
    """A search that gives the ten paths whose descriptions have the highest cosines."""
    known = np.array([describe(eyespot.read_image(path)) for path in paths])
    known /= np.linalg.norm(known, axis=1, keepdims=True)

    def query(picture):
        vector = describe(picture)
        scores = known @ vector / (np.linalg.norm(vector) or 1)
        return [(paths[n], float(scores[n])) for n in np.argsort(-scores)[:10]]

    return query


def features():
    """Each peer brings a picture to the size that eyespot does. None has pretrained features."""
    model, folder = kept_models() / "scenes.safetensors", kept_models() / "cover-index"
    if not model.exists():
        eyespot.train_classifier(CATEGORIES / "train", pretrained=False).save(model)
    classify = train_opencv_words(*(each[::10] for each in labelled("train")))
    yield Feature(
        "`bag-of-words`, words alone",
        eyespot.load_classifier(model).classify,
        "OpenCV's dense SIFT with scikit-learn",
        lambda picture: classify(at_area(opencv_grey(picture))),
        ("classify", model, "{picture}"),
    )
    index, paths = eyespot.SearchIndex(folder), REFERENCES[:20]
    index.update(*paths)
    recognise = OpenCvRecogniser(paths)
    peers = {
        "pattern": (
            "OpenCV's SIFT, FLANN and MAGSAC",
            lambda picture: recognise(reduced(opencv_grey(picture), QUERY_AREA)),
        ),
        "colour": ("OpenCV's histogram", nearest_by(opencv_colours, paths)),
        "shape": ("OpenCV's HOG", nearest_by(opencv_layout, paths)),
    }
    for by, peer in peers.items():
        command = "search", "query", folder, "{picture}", "--by", by
        yield Feature(f"Search by {by}, 20 pictures", partial(index.query, by=by), *peer, command)


TABLES = [categories, like_pictures, training_sizes, cover_search]
