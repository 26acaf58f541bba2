"""The built-in face model beside YuNet."""

import csv
import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from time import process_time
from timeit import timeit

import cv2
import numpy as np
from PIL import Image
from scipy.io import loadmat

import eyespot
from benchmarks.common import DATA, print_table, score, timed
from benchmarks.face_data import WIDER_FOLDER, wider_test
from benchmarks.untuned import Feature
from eyespot import Detections
from eyespot.ops.boxes import around, centres, iou, sides
from eyespot.output.pictures import pixel_slices

WIDER = "WIDER FACE"
PEER_PIXELS = 3840 * 2160
SKIN_TYPES = "I", "II", "III", "IV", "V", "VI"


def yunet(width=320, height=320):
    model = next((DATA / "yunet").glob("*.onnx"))
    return cv2.FaceDetectorYN.create(str(model), "", (width, height), 0.3)


def yunet_faces(network, image):
    network.setInputSize(image.shape[1::-1])
    rows = network.detect(np.ascontiguousarray(image[..., ::-1]))[1]
    rows = np.zeros((0, 15)) if rows is None else rows
    return Detections(np.c_[rows[:, :2], rows[:, :2] + rows[:, 2:4]], rows[:, -1])


@cache
def found_in(name):
    """A test set, and all that `face` and YuNet find in it."""
    samples = wider_test() if name == WIDER else eyespot.read_dataset(DATA / name / "test.json")
    searches = partial(eyespot.load("face").detect, min_confidence=0), partial(yunet_faces, yunet())
    each = [[search(image) for search in searches] for image in (s.image for s in samples or ())]
    least = 16 if name == WIDER else 0
    return samples, [[own[own.size >= least] for own in found] for found in zip(*each, strict=True)]


def accuracy():
    rows = []
    for name, measure, title in (
        (WIDER, "ap50", "AP50"),
        (WIDER, "recall_at_0.1_per_image", "Recall at 0.1 false alarms a picture"),
        ("fddb", "recall_at_0.1_per_image", "Recall at 0.1 false alarms a picture"),
        ("cmu-mit", "recall_at_31", "Recall at 31 false alarms"),
    ):
        samples, both = found_in(name)
        if samples:
            labels = [sample.labels for sample in samples]
            rows.append([name, title, *(score(labels, f, reshape=True)[measure] for f in both)])
    print_table("Faces", ("Set", "Measure", "`face`", "YuNet"), rows)


def lightness(image, box):
    """The median CIE L* of the middle of a face."""
    middle = image[pixel_slices(around(centres(box), sides(box) / 2))]
    return np.median(cv2.cvtColor(middle, cv2.COLOR_RGB2LAB)[..., 0]) / 2.55


def skin_types():
    """By picture and number of the face, the perceived Fitzpatrick type from 1 to 6, if sure."""
    with (WIDER_FOLDER / "demographics_val.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["perceived_skin"] in SKIN_TYPES]
    return {
        (Path(row["file"]).stem, int(row["face"])): 1 + SKIN_TYPES.index(row["perceived_skin"])
        for row in rows
    }


def wider_marks(samples):
    """The published marks of pose, occlusion, blur and skin, for each face that is not ignored."""
    table, skins, marks = loadmat(WIDER_FOLDER / "wider_face_val.mat"), skin_types(), []
    places = {
        str(file[0][0]): (event, number)
        for event, files in enumerate(table["file_list"][:, 0])
        for number, file in enumerate(files)
    }
    for sample in samples:
        event, number = places[sample.path.stem]
        boxes, *columns = (
            table[f"{name}_list"][event, 0][number, 0].astype(float)
            for name in ("face_bbx", "pose_label", "occlusion_label", "blur_label")
        )
        faces = sample.labels.xyxy[~sample.labels.ignore]
        rows = iou(faces, np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]).argmax(1)
        skin = [skins.get((sample.path.stem, row), 0) for row in rows.tolist()]
        marks.append(np.c_[np.hstack(columns)[rows], skin])
    return np.vstack(marks).T


def recall_by_kind():
    """At the default threshold, and an overlap of 0.5."""
    samples, both = found_in(WIDER)
    if not samples:
        return
    faces, sure = (
        [s.labels[~s.labels.ignore] for s in samples],
        [f[f.reaches(0.5)] for f in both[0]],
    )
    overlaps = [iou(own.xyxy, found.xyxy) for own, found in zip(faces, sure, strict=True)]
    hit = np.concatenate([each.max(1, initial=0) >= 0.5 for each in overlaps])
    size = np.concatenate([own.size for own in faces])
    pictures = zip((sample.image for sample in samples), faces, strict=True)
    light = np.array([lightness(image, box) for image, own in pictures for box in own.xyxy])
    pose, occlusion, blur, skin = wider_marks(samples)
    kinds = {"All": size > 0}
    for low, high in pairwise([24, 32, 64, 128]):
        kinds[f"{low} to {high} pixels"] = (size >= low) & (size < high)
    kinds["From 128 pixels"] = size >= 128
    kinds |= {"Typical pose": pose == 0, "Atypical pose": pose == 1}
    kinds |= {"Partly covered": occlusion == 1, "Heavily covered": occlusion == 2}
    kinds["Heavily blurred"] = blur == 2
    for pair in range(3):
        lighter, darker = SKIN_TYPES[2 * pair : 2 * pair + 2]
        kinds[f"Skin types {lighter} and {darker}"] = (skin - 1) // 2 == pair
    for low, high in pairwise([0, 30, 45, 60, 100]):
        kinds[f"L* {low} to {high}"] = (light >= low) & (light <= high)
    rows = [[name, own.sum(), float(hit[own].mean())] for name, own in kinds.items()]
    print_table("Recall of `face` on WIDER FACE", ("Faces", "Count", "Recall"), rows)


def rotated():
    detector = eyespot.load("face")
    samples, rows = eyespot.read_dataset(DATA / "cmu-mit" / "test-rotated.json"), []
    for step in (45, 90):
        search = partial(detector.detect, min_confidence=0, angles=range(0, 360, step))
        found, seconds = timed(lambda search=search: [search(sample.image) for sample in samples])
        upright = [
            own.replace(
                xyxy=around(
                    centres(own.xyxy), np.linalg.norm(np.diff(own.corners[:, :3], axis=1), axis=2)
                )
            )
            for own in found
        ]
        figures = score([sample.labels for sample in samples], upright, reshape=True)
        rows.append([step, figures["recall_at_50"], 1000 * seconds / len(samples)])
    print_table("Faces at any angle", ("Degrees apart", "Recall at 50 false alarms", "ms"), rows)


def speed():
    detector, network = eyespot.load("face"), yunet(640, 480)
    photos = [sample.image for sample in eyespot.read_dataset(DATA / "fddb" / "test.json")[:200:5]]
    images = [np.asarray(Image.fromarray(photo).resize((640, 480))) for photo in photos]
    calls = (
        lambda: list(map(network.detect, images)),
        lambda: list(map(detector.detect, images)),
        lambda: [detector.detect(image, min_size=40) for image in images],
    )
    rounds = [[timeit(call, timer=process_time, number=1) for call in calls] for _ in range(4)]
    theirs, *ours = np.min(rounds, 0) * (1000 / len(images))
    searches = zip(("Default sizes", "`min_size=40`"), ours, strict=True)
    rows = [[name, own, theirs, theirs / own] for name, own in searches]
    print_table("Faces in 640x480", ("Search", "ms", "YuNet", "Times as fast"), rows)


def yunet_peer():
    """A call of YuNet on a picture of any size."""
    network = yunet()

    def peer(picture):
        if picture.shape[1::-1] != network.getInputSize():
            network.setInputSize(picture.shape[1::-1])
        network.detect(picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR))

    return peer


def features():
    detector, command = eyespot.load("face"), ("detect", "face", "{picture}")
    yield Feature("`face`", detector.detect, "YuNet", yunet_peer(), command, PEER_PIXELS)
    blurring = (*command, "--blur", "{folder}/out")
    yield Feature("`blur`", partial(eyespot.blur, model=detector), command=blurring)


def first_run():
    photo = eyespot.read_dataset(DATA / "fddb" / "test.json")[0].path
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "eyespot", "detect", "face", photo]
        run = partial(
            subprocess.run,
            command,
            env={**os.environ, "EYESPOT_CACHE": folder},
            capture_output=True,
        )
        result, seconds = timed(run)
    print_table(
        "With an empty cache", ("seconds", "says so"), [[seconds, b"Compiling" in result.stderr]]
    )


TABLES = [accuracy, recall_by_kind, rotated, speed, first_run]
