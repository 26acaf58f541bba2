"""The built-in face model beside YuNet."""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from PIL import Image

import eyespot
from benchmarks.common import DATA, print_table, race, score, timed
from benchmarks.untuned import Feature
from eyespot import Detections
from eyespot.ops.boxes import around, centres


def yunet(width=320, height=320):
    model = next((DATA / "yunet").glob("*.onnx"))
    return cv2.FaceDetectorYN.create(str(model), "", (width, height), 0.3)


def yunet_faces(network, image):
    network.setInputSize(image.shape[1::-1])
    rows = network.detect(np.ascontiguousarray(image[..., ::-1]))[1]
    rows = np.zeros((0, 15)) if rows is None else rows
    return Detections(np.c_[rows[:, :2], rows[:, :2] + rows[:, 2:4]], rows[:, -1])


def accuracy():
    detector, network, rows = eyespot.load("face"), yunet(), []
    for name, smallest, measure in (
        ("fddb", 24, "recall_at_0.1_per_image"),
        ("cmu-mit", 18, "recall_at_31"),
    ):
        samples = eyespot.read_dataset(DATA / name / "test.json")
        labels, images = [s.labels for s in samples], [s.image for s in samples]
        found = [detector.detect(image, min_size=smallest, min_confidence=0) for image in images]
        theirs = [yunet_faces(network, image) for image in images]
        usual = [own[own.confidence >= detector.threshold] for own in found]
        ours, peer, default = (score(labels, each, reshape=True) for each in (found, theirs, usual))
        count = sum(map(len, usual))
        rows.append(
            [name, smallest, measure, ours[measure], peer[measure], default["recall_at_95"], count]
        )
    header = "set", "min_size", "measure", "`face`", "YuNet", "recall at the default", "boxes there"
    print_table("Faces", header, rows)


def verifier():
    """The same model, stopped after its second look."""
    whole, samples = eyespot.load("face"), eyespot.read_dataset(DATA / "fddb" / "test.json")
    look, suppression = whole.refiners[:2]
    recalls = [
        score(
            [sample.labels for sample in samples],
            [model.detect(sample.image, min_size=24, min_confidence=0) for sample in samples],
            reshape=True,
        )["recall_at_0.1_per_image"]
        for model in (replace(whole, refiners=(look,), suppression=suppression), whole)
    ]
    print_table("Recall on fddb", ("Without the verifier", "With it"), [recalls])


def rotated():
    detector = eyespot.load("face")
    samples, rows = eyespot.read_dataset(DATA / "cmu-mit" / "test-rotated.json"), []
    for step in (30, 45):
        search = partial(detector.detect, min_size=18, min_confidence=0, angles=range(0, 360, step))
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
    print_table("Faces at any angle", ("degrees apart", "recall at 50 false", "ms"), rows)


def speed():
    detector, network = eyespot.load("face"), yunet(640, 480)
    photos = [sample.image for sample in eyespot.read_dataset(DATA / "fddb" / "test.json")[:200:5]]
    images = [np.asarray(Image.fromarray(photo).resize((640, 480))) for photo in photos]
    ours, theirs = race(
        lambda: [detector.detect(image, min_size=40) for image in images],
        lambda: list(map(network.detect, images)),
    ) * (1000 / len(images))
    header = "ms", "YuNet", "ratio"
    print_table("Faces from 40 pixels up, in 640x480", header, [[ours, theirs, theirs / ours]])


def features():
    detector, network = eyespot.load("face"), yunet()

    def peer(picture):
        if picture.shape[1::-1] != network.getInputSize():
            network.setInputSize(picture.shape[1::-1])
        network.detect(picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR))

    command = "detect", "face", "{picture}", "--min-size", 40
    yield Feature("`face`", partial(detector.detect, min_size=40), "YuNet", peer, command)


def first_run():
    photo = eyespot.read_dataset(DATA / "fddb" / "test.json")[0].path
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "eyespot", "detect", "face", photo]
        run = partial(
            subprocess.run, command, env={**os.environ, "EYESPOT_CACHE": cache}, capture_output=True
        )
        result, seconds = timed(run)
    print_table(
        "With an empty cache", ("seconds", "says so"), [[seconds, b"Compiling" in result.stderr]]
    )


TABLES = [accuracy, verifier, rotated, speed, first_run]
