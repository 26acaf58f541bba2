"""What `--blur` hides of the faces, and of everything else, beside one pass of YuNet."""

from functools import partial
from time import process_time

import cv2
import numpy as np

import eyespot
from benchmarks.common import DATA, print_table
from benchmarks.face_data import wider_test
from benchmarks.suites.face_detection import yunet, yunet_faces
from eyespot import Detections
from eyespot.apps.detect.blurring import for_blurring
from eyespot.io.video import Video
from eyespot.ops.boxes import around, centres, sides
from eyespot.output.carrying import carried
from eyespot.output.pictures import pixel_slices
from eyespot.output.redaction import enlarged

HIDDEN_SHARE = 0.8
FILM = DATA / "named-video" / "tears-of-steel-opening.mp4"
OPENING, BRIDGE = 590, slice(605, 950)


def mask_of(boxes, shape):
    mask = np.zeros(shape[:2], bool)
    for box in boxes:
        mask[pixel_slices(box)] = True
    return mask


def judged(labels, found, shape):
    """Whether each face is hidden, and the hidden share of what lies outside the doubled faces."""
    filled = mask_of(enlarged(found), shape)
    faces = labels[~labels.ignore].clipped(*shape[1::-1]).xyxy
    rest = ~mask_of(around(centres(labels.xyxy), 2 * sides(labels.xyxy)), shape)
    hidden = [filled[pixel_slices(box)].mean() >= HIDDEN_SHARE for box in faces]
    return hidden, filled[rest].sum() / max(rest.sum(), 1)


def shares(results):
    hidden, rest = zip(*results, strict=True)
    faces = np.concatenate(hidden)
    return [float(faces.mean()) if len(faces) else "", float(np.mean(rest))]


def upright(sample):
    return sample.image, sample.labels


def sideways(sample):
    """A quarter turn anticlockwise."""
    left, top, right, bottom = sample.labels.xyxy.T
    boxes = np.c_[top, sample.size[0] - right, bottom, sample.size[0] - left]
    return np.ascontiguousarray(np.rot90(sample.image)), sample.labels.replace(xyxy=boxes)


def photos():
    if not (samples := wider_test()):
        return
    face, rows = eyespot.load("face"), []
    thorough, options = for_blurring(face, {}, video=False)
    blurring = partial(thorough.detect, **options)
    for name, search, view, some in (
        ("`--blur`", blurring, upright, samples),
        ("`--blur`, every fourth photo laid on its side", blurring, sideways, samples[::4]),
        ("`redact(image, detect(image))`", face.detect, upright, samples),
        ("YuNet at a threshold of 0.3", partial(yunet_faces, yunet()), upright, samples),
    ):
        results, boxes, seconds = [], 0, 0.0
        for image, labels in map(view, some):
            start = process_time()
            found = search(image)
            seconds, boxes = seconds + process_time() - start, boxes + len(found)
            results.append(judged(labels, found, image.shape))
        rows.append([name, *shares(results), boxes / len(some), round(1000 * seconds / len(some))])
    header = "Search", "Faces hidden", "Of the rest", "Boxes a photo", "ms"
    print_table("Blurring WIDER FACE's test events", header, rows)


def tracked_face(name):
    """The clip's path, and its face in each frame."""
    boxes = np.loadtxt(DATA / "tracking" / f"{name}.txt", delimiter=",") - (1, 1, 0, 0)
    labels = [Detections([x, y, x + width, y + height]) for x, y, width, height in boxes]
    return DATA / "tracking" / f"{name}.mp4", labels


def film_faces():
    """Model-labelled: what YuNet is sure of at twice the size, in the shot on the bridge."""
    network, labels = yunet(), []
    for number, frame in enumerate(eyespot.read_video(FILM)):
        found = Detections()
        if BRIDGE.start <= number < BRIDGE.stop:
            found = yunet_faces(network, cv2.resize(frame, None, fx=2, fy=2)).moved(scale=0.5)
        labels.append(found[found.confidence >= 0.7])
    return labels


def hidden_in(path):
    detector, options = for_blurring(eyespot.load("face"), {}, video=True)
    with Video(path) as video:
        found = detector.stream(track=False, **options).search(eyespot.read_video(path))
        return list(carried(found, rate=float(video.rate)))


def videos():
    rows, network = [], yunet()
    clips = {name: tracked_face(name) for name in ("dragonbaby", "man")}
    clips["Tears of Steel"] = FILM, film_faces()
    clips["skiing, without faces"] = DATA / "tracking" / "skiing.mp4", [Detections()] * 81
    for name, (path, labels) in clips.items():
        ours, theirs = [], []
        for own, hidden, frame in zip(
            labels, hidden_in(path), eyespot.read_video(path), strict=True
        ):
            ours.append(judged(own, hidden, frame.shape))
            theirs.append(judged(own, yunet_faces(network, frame), frame.shape))
        parts = [(name, slice(None))]
        if path == FILM:
            parts = [
                (f"{name}, the bridge", BRIDGE),
                ("Its opening, without faces", slice(OPENING)),
            ]
        for title, part in parts:
            rows.append([title, len(ours[part]), *shares(ours[part]), *shares(theirs[part])])
    header = "Clip", "Frames", "Faces hidden", "Of the rest", "YuNet: faces", "YuNet: rest"
    print_table("Blurring video", header, rows)


TABLES = [photos, videos]
