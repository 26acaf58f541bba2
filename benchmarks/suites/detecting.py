"""`eyespot detect`: reading, start-up, folders and memory."""

import itertools
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import psutil
from PIL import Image
from skimage import data as samples

import eyespot
from benchmarks.common import DATA, print_table, race
from benchmarks.untuned import Feature
from eyespot.apps.detect.job import DetectJob
from eyespot.io.images import as_pixels, read_pixels
from eyespot.io.sources import find_pictures
from eyespot.output.pictures import write_image
from eyespot.output.redaction import enlarged
from eyespot.runner.inputs import Inputs
from eyespot.runner.outputs import Outputs
from eyespot.runner.run import run

MODEL = os.environ.get("EYESPOT_BENCHMARK_MODEL", "face")
VIDEO = DATA / "pedestrian-video" / "pets2009-s2l1.mp4"
BOXES = 20


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def command(*arguments):
    return [sys.executable, "-m", "eyespot", "detect", MODEL, *map(str, arguments)]


def call(arguments):
    subprocess.run(arguments, check=True, capture_output=True)


def photo(size):
    return Image.fromarray(samples.astronaut()).resize(size, Image.Resampling.BILINEAR)


def per_picture(prepare):
    """`prepare(picture)`, worked out on the first call for each picture."""
    known = {}

    def prepared(picture):
        if id(picture) not in known:
            known[id(picture)] = prepare(picture)
        return known[id(picture)]

    return prepared


def read_feature(place, name, suffix, **options):
    @per_picture
    def file(picture):
        Image.fromarray(picture).save(path := f"{place.name}/{id(picture)}{suffix}", **options)
        return path

    return Feature(
        f"Read a {name} file",
        lambda picture: eyespot.read_image(file(picture)),
        "OpenCV",
        lambda picture: cv2.imread(file(picture), cv2.IMREAD_COLOR_RGB),
    )


@per_picture
def objects(picture):
    random = np.random.default_rng(0)
    corners = random.random((BOXES, 2)) * picture.shape[1::-1] * 0.8
    boxes = np.c_[corners, corners + len(picture) / 8]
    return eyespot.Detections(boxes, random.uniform(0.5, 1, BOXES), 0, "face")


def colour_copy(picture):
    return picture.copy() if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


def draw_with_opencv(picture):
    copy, found, green = colour_copy(picture), objects(picture), (0, 255, 0)
    width = max(2, round(max(picture.shape) / 500))
    for box, confidence in zip(found.xyxy.astype(int).tolist(), found.confidence, strict=True):
        cv2.rectangle(copy, box[:2], box[2:], green, width)
        text = f"face {confidence:.2f}"
        cv2.putText(copy, text, box[:2], 0, (1 + width) / 8, green, width // 2, cv2.LINE_AA)


def hide_with_opencv(picture):
    copy = colour_copy(picture)
    for left, top, right, bottom in fills(picture):
        colour = cv2.mean(copy[top:bottom, left:right])
        cv2.rectangle(copy, (left, top), (right, bottom), colour, cv2.FILLED)


fills = per_picture(lambda picture: enlarged(objects(picture)).clip(0).astype(int).tolist())


def features():
    place = tempfile.TemporaryDirectory()  # It lasts as long as the features that refer to it.
    yield read_feature(place, "JPEG", ".jpg", quality=90)
    yield read_feature(place, "PNG", ".png", compress_level=2)
    yield Feature(
        f"Draw {BOXES} labelled boxes",
        lambda picture: eyespot.annotate(picture, objects(picture)),
        "OpenCV",
        draw_with_opencv,
        ["detect", MODEL, "{picture}", "--annotate", "{folder}"],
    )
    yield Feature(
        f"Hide {BOXES} boxes",
        lambda picture: eyespot.redact(picture, objects(picture)),
        "OpenCV",
        hide_with_opencv,
        ["detect", MODEL, "{picture}", "--blur", "{folder}"],
    )

    def to_new_file(write, picture):
        write(path := f"{place.name}/new.jpg", picture)
        Path(path).unlink()

    yield Feature(
        "Save a new JPEG file",
        partial(to_new_file, write_image),
        "OpenCV",
        partial(to_new_file, partial(cv2.imwrite, params=[cv2.IMWRITE_JPEG_QUALITY, 92])),
    )


def reading():
    """The kinds of input that `features` leaves out, beside OpenCV giving the same upright RGB."""
    rows = []

    def row(name, ours, theirs, repeats):
        seconds = race(ours, theirs, repeats=repeats)
        rows.append([name, *(f"{1000 * each:.2f}" for each in seconds), seconds[1] / seconds[0]])

    def picture(name, path, scale=1.0, flags=cv2.IMREAD_COLOR_RGB):
        repeats = 3 if path.stat().st_size > 200_000 else 30
        row(name, lambda: read_pixels(path, scale), lambda: cv2.imread(str(path), flags), repeats)

    def capture():
        video = cv2.VideoCapture(str(VIDEO), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        for _ in range(200):
            cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2RGB)

    def frames():
        for _ in itertools.islice(eyespot.read_video(VIDEO), 200):
            pass

    with scratch() as folder:
        photo((8000, 6000)).save(folder / "a.jpg", quality=90)
        picture("JPEG, 48 MP, at a quarter", folder / "a.jpg", 0.25, cv2.IMREAD_REDUCED_COLOR_4)
        (exif := Image.Exif())[0x0112] = 6
        photo((4000, 3000)).save(folder / "a.jpg", quality=90, exif=exif)
        picture("JPEG, 12 MP, stored sideways", folder / "a.jpg")
    row("H.264, 768x576, 200 frames", frames, capture, 3)
    bgr = np.array(photo((640, 480)))
    row(
        "BGR array, 640x480",
        lambda: as_pixels(bgr, bgr=True),
        lambda: cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB),
        30,
    )
    print_table("Reading", ["Input", "eyespot, ms", "OpenCV, ms", "Times as fast"], rows)


def start_up():
    """The whole process, with the kernel cache and the bytecode warm."""
    with scratch() as folder:
        photo((640, 480)).save(folder / "photo.jpg")
        commands = [sys.executable, "-c", "import numba"], command(folder / "photo.jpg")
        call(commands[1])
        numba, ours = race(*(lambda each=each: call(each) for each in commands), repeats=7)
    print_table(
        "Start-up", ["import numba, s", "detect, s", "Ratio"], [[numba, ours, ours / numba]]
    )


def folder():
    """Two threads on a folder, against half of decoding plus detecting on one."""
    detector, rows = eyespot.load(MODEL), []

    def measure(name, source):
        paths = find_pictures(source)
        detector.detect(paths[0])

        def alone():
            for path in paths:
                detector.detect(eyespot.read_image(path))

        def together():
            eyespot.set_threads(2)
            job = DetectJob(detector=detector, outputs=Outputs("jsonl", place / "found.jsonl"))
            run(job, Inputs([str(source)]))
            eyespot.set_threads(None)

        one, two = race(alone, together, repeats=2)
        rows.append([name, len(paths), one, two, two / (one / 2)])

    with scratch() as place:
        measure("fddb, about 400x400", DATA / "fddb" / "images")
        (large := place / "large").mkdir()
        photo((1920, 1080)).save(place / "a.jpg", quality=90)
        for number in range(60):
            os.link(place / "a.jpg", large / f"{number}.jpg")
        measure("1920x1080", large)
    header = ["JPEGs", "Count", "Decode and detect, s", "Two threads, s", "Over half the sum"]
    print_table("A folder on two cores", header, rows)


def memory(count=100_000):
    """Resident memory while one process takes many frames."""
    process, stream = psutil.Process(), eyespot.load(MODEL).stream()
    random = np.random.default_rng(0)
    frames = [np.array(photo(tuple(random.integers(40, 160, 2)))) for _ in range(500)]
    marks = {count // 10: 0.0, count // 2: 0.0, count: 0.0}
    for number in range(1, count + 1):
        stream.detect(frames[number // 20 % len(frames)])
        if number in marks:
            marks[number] = process.memory_info().rss / 2**20
    rows = [["`Stream.detect`, 500 sizes of frame", *(f"{mb:.0f}" for mb in marks.values())]]
    print_table("Memory, MB", ["Frames", *(f"{n:,}" for n in marks)], rows)


def video_memory(count=5_000):
    """The command's peak memory on a video, and on one ten times as long."""
    image, peaks = np.array(photo((200, 128))), []
    with scratch() as place:
        for frames in (count // 10, count):
            with eyespot.VideoWriter(place / "a.mp4") as writer:
                for number in range(frames):
                    writer.write(image[:, abs(number % 80 - 40) :][:, :160])
            options = ["--output", place / "a.csv", "--blur", place / "b.mp4", "--overwrite"]
            process = psutil.Popen(command(place / "a.mp4", *options), stderr=subprocess.DEVNULL)
            peaks.append(0)
            while process.status() != psutil.STATUS_ZOMBIE:
                peaks[-1] = max(peaks[-1], process.memory_info().rss >> 20)
                process.cpu_percent(0.1)
            assert process.wait() == 0
    header = ["Frames", f"{count // 10:,}", f"{count:,}"]
    print_table("Peak memory, MB", header, [["`detect --output --blur`", *peaks]])


TABLES = [reading, start_up, folder, memory, video_memory]
