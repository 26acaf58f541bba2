"""Bag of words beside OpenCV with scikit-learn, and visual search."""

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
from benchmarks.common import DATA, print_table, race, timed
from benchmarks.suites.instances import (
    COVERS,
    REFERENCES,
    grey,
    peak_megabytes,
    run_command,
    untuned_pictures,
    write_fillers,
)
from eyespot.search.index import WAYS

CATEGORIES = DATA / "categories"


def labelled(split):
    paths = sorted((CATEGORIES / split).glob("*/*.jpg"))
    return paths, np.array([path.parent.name for path in paths])


def opencv_bag_of_words():
    """Dense RootSIFT at step 6, 400 words, a three-level pyramid and a linear SVM."""
    sift = cv2.SIFT_create()

    def describe(path):
        picture = grey(path)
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

    paths, names = labelled("train")
    described = [describe(path) for path in paths]
    words = MiniBatchKMeans(400, n_init=1, random_state=0)
    words.fit(np.concatenate([descriptors[::15] for descriptors, _ in described]))
    svm = LinearSVC().fit([pyramid(*each) for each in described], names)
    paths, names = labelled("test")
    return (svm.predict([pyramid(*describe(path)) for path in paths]) == names).mean()


def our_bag_of_words(seed=0):
    classifier = eyespot.train_classifier(CATEGORIES / "train", method="bag-of-words", seed=seed)
    paths, names = labelled("test")
    return (np.array([classifier.classify(path).class_name for path in paths]) == names).mean()


def categories():
    runs = {f"eyespot, seed {seed}": partial(our_bag_of_words, seed) for seed in range(3)}
    runs["OpenCV with scikit-learn"] = opencv_bag_of_words
    print_table(
        "Fifteen kinds of scene: 450 pictures learned, 450 named",
        ["", "Right", "Seconds in all"],
        [[name, *timed(run)] for name, run in runs.items()],
    )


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
            eyespot.train_classifier(name)
            rows.append([count, time.process_time() - start, peak_megabytes()])
    print_table("Training the bag of words", ["Pictures", "CPU s", "Peak MB so far"], rows[1:])


def cover_search():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "fillers").mkdir()
        write_fillers(folder / "fillers", 9900)
        start = time.process_time()
        eyespot.SearchIndex(folder / "index").update(COVERS / "reference", folder / "fillers")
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
        command = run_command("search", "query", folder, paths[0], "--by", by)
        rows.append(
            [by, right, crops, 1e3 * np.mean(seconds), 1e3 * np.percentile(seconds, 95), command]
        )
    return rows


def inputs():
    classifier, rows = eyespot.train_classifier(CATEGORIES / "train"), []
    with tempfile.TemporaryDirectory() as name:
        index = eyespot.SearchIndex(Path(name) / "index")
        index.update(COVERS / "reference")
        calls = [classifier.classify, *(partial(index.query, by=by) for by in WAYS)]
        for title, picture in untuned_pictures():
            rows.append(
                [title, *1e3 * race(*(partial(call, picture) for call in calls), repeats=2)]
            )
    print_table(
        "Untuned inputs, ms", ["Picture", "Bag of words", *(f"Search by {by}" for by in WAYS)], rows
    )


TABLES = [categories, training_sizes, cover_search, inputs]
