"""Landmarks, recognition and attributes."""

import json
import subprocess
import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path
from time import process_time
from timeit import timeit

import cv2
import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import eyespot
from benchmarks.cast import made_up_cast, write_cast, write_film, write_photos
from benchmarks.common import DATA, kept_models, print_table, race, timed
from benchmarks.suites.face_detection import yunet
from benchmarks.suites.instances import opencv_rgb, reduced
from benchmarks.untuned import Feature
from eyespot.methods.faces import train_attributes as attribute_method
from eyespot.methods.faces import train_eigenfaces as eigenfaces
from eyespot.methods.faces import train_recogniser as faces
from eyespot.methods.faces.alignment import subjects
from eyespot.methods.faces.descent import MEAN
from eyespot.methods.faces.landmarks import built_in_landmarks, find_landmarks
from eyespot.ops.boxes import around, iou
from recipes.data import packed

HOG = cv2.HOGDescriptor((64, 64), (16, 16), (8, 8), (8, 8), 9)
NETWORK = cache(yunet)


def points_in(image, box):
    return find_landmarks(image, box).keypoints[0, :, :2] @ [1, 1j]


def landmarks():
    data, detector, random = packed("faces-train"), eyespot.load("face"), np.random.default_rng(0)
    images, truth = data["images"][data["mtfl_test"]], data["points"][data["mtfl_test"]]
    boxes = around(data["bbox"][data["mtfl_test"], :2] + 28.5, 56)
    shaken = around(
        boxes[:, :2] + 28 + random.normal(0, 2.8, (len(boxes), 2)),
        56 * np.exp(random.normal(0, 0.08, (len(boxes), 1))),
    )
    detected = []
    for image, box in zip(images, boxes, strict=True):
        found = detector.detect(image, min_confidence=0.1)
        found = found[iou(found.xyxy, box[None])[:, 0] > 0.3]
        detected.append(found.xyxy[0] if len(found) else None)
    rows = []
    for name, starts in ("labelled", boxes), ("shaken", shaken), ("detected", detected):
        used = [row for row, box in enumerate(starts) if box is not None]

        def run(used=used, starts=starts):
            return [points_in(images[row], starts[row]) for row in used]

        errors = abs(run() - truth[used]).mean(1) / abs(truth[used, 0] - truth[used, 1])
        cost = 1000 * race(run, repeats=3)[0] / len(used)
        rows.append([name, len(used), errors.mean(), (errors > 0.1).mean(), cost])
    print_table("Landmarks, AFLW", ["Box", "Faces", "Mean error", "Over 0.1", "ms a face"], rows)

    labels, errors = json.loads((DATA / "bioid" / "test.json").read_text()), []
    names = {image["id"]: image["file_name"].split("/")[-1] for image in labels["images"]}
    for label in labels["annotations"]:
        eyes = np.reshape(label["keypoints"], (2, 3))[:, :2] @ [1, 1j]
        found = find_landmarks(DATA / "bioid" / "images" / names[label["image_id"]])
        seen = found.keypoints[0, :2, :2] @ [1, 1j] if len(found) else np.inf
        errors.append(abs(seen - eyes).max() / abs(eyes[0] - eyes[1]))
    limits = (0.05, 0.1, 0.25)
    print_table(
        "BioID: both eyes within",
        list(map(str, limits)),
        [[np.mean(np.less_equal(errors, x)) for x in limits]],
    )


def splits():
    orl, lfw = packed("orl"), packed("lfw-people")
    yield "ORL", orl["images"], orl["subject"] - 1, orl["shot"] <= 5
    yield "lfw-people", lfw["images"], lfw["subject"], np.arange(len(lfw["subject"])) % 2 == 0


def train(method, images, labels, **options):
    pictures = {str(n): [eyespot.Sample(i) for i in images[labels == n]] for n in np.unique(labels)}
    with warnings.catch_warnings(action="ignore", category=eyespot.EyespotWarning):
        return method.train_classifier(pictures, method.ClassifierSettings(**options), 0)


def answers(model, images):
    """Each picture's label, or -1; and the likeliest label, had "unknown" been no answer."""
    names = np.array([*map(int, model.class_names), -1])
    results = [model.classify(image) for image in images]
    likeliest = [r.probabilities.argmax() if r.probabilities.any() else -1 for r in results]
    return names[[r.class_id for r in results]], names[likeliest]


def yunet_rows(picture):
    """Each face's box, five points and score, largest first."""
    NETWORK().setInputSize(picture.shape[1::-1])
    rows = NETWORK().detect(cv2.cvtColor(opencv_rgb(picture), cv2.COLOR_RGB2BGR))[1]
    return [] if rows is None else sorted(rows, key=lambda row: -row[2] * row[3])


def aligned_hog(picture, row):
    """HOG of the face that YuNet's points frame, or of the whole picture without a row."""
    if row is None:
        return HOG.compute(cv2.resize(picture, (64, 64), interpolation=cv2.INTER_AREA))
    wanted = np.c_[MEAN.real, MEAN.imag] - 24
    matrix, _ = cv2.estimateAffinePartial2D(row[4:14].reshape(5, 2), wanted, method=cv2.LMEDS)
    return HOG.compute(cv2.warpAffine(picture, matrix, (64, 64), borderMode=cv2.BORDER_REPLICATE))


def subject_hog(picture):
    return aligned_hog(picture, next(iter(yunet_rows(picture)), None))


def lda():
    return LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5)


def recognition():
    rows = []
    peers = {
        "PCA and nearest neighbour (scikit-learn)": (
            np.ravel,
            lambda: make_pipeline(PCA(50, random_state=0), KNeighborsClassifier(1)),
        ),
        "HOG (OpenCV) and LDA": (partial(aligned_hog, row=None), lda),
        "The same, aligned by YuNet": (subject_hog, lda),
    }
    for name, images, labels, known in splits():
        tried, truth = images[~known], labels[~known]
        for peer, (describe, make) in peers.items():
            model, seconds = timed(
                lambda d=describe, m=make, i=images[known], y=labels[known]: m().fit(
                    [d(x) for x in i], y
                )
            )
            said, spent = timed(
                lambda m=model, d=describe, t=tried: [m.predict([d(x)])[0] for x in t]
            )
            rows.append(
                [name, peer, "", (said == truth).mean(), seconds, 1000 * spent / len(tried)]
            )
        for method in (eigenfaces, faces):
            model, seconds = timed(
                lambda m=method, i=images[known], y=labels[known]: train(m, i, y)
            )
            said, spent = timed(lambda m=model, t=tried: answers(m, t))
            right = [(each == truth).mean() for each in said]
            rows.append([name, f"`{model.method}`", *right, seconds, 1000 * spent / len(tried)])
    header = ["Data", "Method", "Right", "Right if all are named", "Enrol, s", "ms a picture"]
    print_table("Recognition", header, rows)


def strangers():
    """Ten times, some people are enrolled from five photos each, and the others are strangers."""
    rows = []
    for name, images, labels, known in splits():
        seen = [next(subjects(image, built_in_landmarks()), None) for image in images[~known]]
        for method, count in ((faces, 1), (faces, 3), (faces, 5), (faces, 20), (eigenfaces, 20)):
            rates = []
            for first in range(0, 40, 4):
                people = np.sort(np.arange(first, first + count) % 40)
                chosen = np.concatenate([np.flatnonzero(known & (labels == n))[:5] for n in people])
                model = train(method, images[chosen], labels[chosen])
                ids = [model.decide(model.judge(each)).class_id if each else -1 for each in seen]
                said, own = np.append(people, -1)[ids], np.isin(labels[~known], people)
                rates.append([(said == labels[~known])[own].mean(), (said[~own] >= 0).mean()])
            rows.append([name, f"`{model.method}`", count, *np.mean(rates, 0), np.max(rates, 0)[1]])
    header = ["Data", "Method", "People", "Named rightly", "Strangers named", "Worst of ten"]
    print_table("Strangers", header, rows)


def attributes():
    data, rows = packed("faces-train"), []
    test = data["mtfl_test"]
    for label in ("glasses", "smiling", "male"):
        truth = data[label].astype(int)
        model = train(attribute_method, data["images"][~test], truth[~test])
        said, _ = answers(model, data["images"][test])
        balanced = np.mean([(said[truth[test] == n] == n).mean() for n in (0, 1)])
        rows.append([label, balanced, (said < 0).mean()])
    print_table("Attributes, AFLW", ["Label", "Balanced accuracy", "Unknown"], rows)


def enrolment():
    """The first round only loads the libraries and the kernels."""
    data, rows = packed("faces-train"), []
    for count in (10, 10, 500, 5000):
        images, people = data["images"][:count], np.arange(count) // (2 if count < 100 else 25)
        jobs = (faces, people), (eigenfaces, people), (attribute_method, np.arange(count) % 2)
        calls = (partial(train, method, images, labels) for method, labels in jobs)
        rows.append([count, *(timeit(call, timer=process_time, number=1) for call in calls)])
    print_table(
        "Training, CPU seconds", ["Pictures", "`faces`", "`eigenfaces`", "`attributes`"], rows[1:]
    )


def features():
    """`classify` passes over faces under 3% of a large picture, so its peer reduces the picture."""
    _, images, labels, known = next(splits())
    images, labels = images[known], labels[known]
    peer = lda().fit([aligned_hog(image, None) for image in images], labels)
    peer_name, models = "YuNet, HOG and LDA", {}
    yield Feature("`find_landmarks`", find_landmarks, "YuNet", yunet_rows, peer_pixels=9e6)
    for method, classes in (faces, labels), (eigenfaces, labels), (attribute_method, labels % 2):
        model = train(method, images, classes)
        model.save(path := kept_models() / f"orl-{model.method}.safetensors")
        models[model.method] = model, path
        yield Feature(
            f"`{model.method}`, `classify`",
            model.classify,
            peer_name,
            lambda picture: peer.predict([subject_hog(reduced(picture, 640 * 480))]),
            ("classify", path, "{picture}"),
        )
    model, path = models["faces"]
    yield Feature(
        "`faces`, `name_faces`",
        model.name_faces,
        peer_name,
        lambda picture: [peer.predict([aligned_hog(picture, row)]) for row in yunet_rows(picture)],
        ("classify", path, "{picture}", "--faces"),
        peer_pixels=9e6,
    )


def commands():
    """Whole runs of the command, start-up included."""
    with tempfile.TemporaryDirectory() as name:
        folder, cast = Path(name), made_up_cast()
        write_film(folder, cast, shots=10)
        write_photos(folder, cast, count=100)
        write_cast(cast, folder / "people")
        lines = (
            "segment skin photos --output masks --overwrite",
            "track film.mp4",
            "train people --method faces --output people.safetensors",
            "classify people.safetensors photos --faces",
            "name photos --captions captions.csv",
            "name film.mp4 --subtitles film.srt --script script.txt",
        )
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        calls = (partial(run, [sys.executable, "-m", "eyespot", *line.split()]) for line in lines)
        rows = zip((f"`{line}`" for line in lines), race(*calls, repeats=2), strict=True)
    print_table("Commands, s", ["`eyespot`", "Seconds"], rows)


TABLES = [landmarks, recognition, strangers, attributes, enrolment, commands]
