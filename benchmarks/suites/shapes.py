"""Chamfer matching, beside OpenCV's distance transform and correlation."""

import json
from functools import partial
from itertools import islice

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.metrics import roc_auc_score

import eyespot
from benchmarks.common import DATA, kept_models, print_table, race, timed, trained
from benchmarks.suites.instances import grey, opencv_grey, peak_megabytes
from benchmarks.untuned import Feature
from eyespot.detector import SearchOptions
from eyespot.methods.chamfer.locate import maps_of
from eyespot.methods.chamfer.scan import scan, search_hierarchy
from eyespot.methods.instances.transforms import project, ransac

SHAPES = DATA / "shapes"
BOTTLE = SHAPES / "ethz" / "template_bottle.png"


def turned(picture, point, degrees, scale, target, size):
    """The picture turned clockwise and scaled about `point`, which lands on `target`."""
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    linear = np.array([[cos, -sin], [sin, cos]])
    matrix = np.c_[linear, np.subtract(target, 0.5) - linear @ np.subtract(point, 0.5)]
    if scale < 1:
        picture = cv2.GaussianBlur(picture, (0, 0), 0.5 * np.sqrt(1 / scale**2 - 1))
    return cv2.warpAffine(
        picture, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )


def errors(detector, found, centre, degrees, scale):
    """The best detection's error in pixels, degrees and per cent of scale."""
    if not len(found):
        return np.full(3, np.inf)
    corners = found.corners[0]
    seen = np.linalg.norm(corners[1] - corners[0]) / detector.templates.outlines.sides[0, 0]
    turn = (found.angle[0] - degrees + 180) % 360 - 180
    return np.array(
        [np.linalg.norm(corners.mean(0) - centre), abs(turn), 100 * abs(seen / scale - 1)]
    )


def precision_trials(paths, seed):
    """The middle of each photo is the template; the whole photo is turned, scaled and noised."""
    random = np.random.default_rng(seed)
    for path in paths:
        photo = grey(path)
        top, left = (side // 2 - 80 for side in photo.shape)
        detector = eyespot.train(
            {"part": photo[top : top + 160, left : left + 160]}, method="chamfer"
        )
        centre = detector.templates.outlines.boxes[0].reshape(2, 2).mean(0) + np.array([left, top])
        degrees, scale = random.uniform(-180, 180), 2 ** random.uniform(-0.9, 0.9)
        target = random.uniform([260, 210], [380, 270])
        scene = turned(photo, centre, degrees, scale, target, (640, 480))
        scene = (scene + random.normal(0, 3, scene.shape)).clip(0, 255).astype(np.uint8)
        yield errors(detector, detector.detect(scene), target, degrees, scale)


def photos_of_clutter(count, skip=0):
    paths = sorted((DATA / "voc2007").rglob("*.jpg"))
    return list(islice((p for p in paths if min(Image.open(p).size) > 200), skip, skip + count))


def piece(name):
    """A chess piece's photo, and the mask that tells it from its pale ground."""
    photo = grey(SHAPES / "chess" / "templates" / f"{name}.jpg")
    return photo, ndimage.binary_fill_holes(photo < 165).astype(np.uint8) * 255


def with_piece(scene, name, centre, degrees, scale, target):
    photo, mask = (
        turned(np.pad(p, 4, "edge"), centre + 4, degrees, scale, target, scene.shape[::-1])
        for p in piece(name)
    )
    share = mask.astype(np.float32) / 255
    return (scene * (1 - share) + photo * share + 0.5).astype(np.uint8)


def precision():
    found = np.array(list(precision_trials(photos_of_clutter(100, skip=400), seed=3)))
    within = (found < [1, 1, 2]).all(1)
    print_table(
        f"Photos turned and scaled: {within.sum()} of {len(found)} within 1 pixel, 1 degree and 2%",
        ["", "Pixels", "Degrees", "Scale, %"],
        [["Median", *np.median(found, 0)], ["Worst of those", *found[within].max(0)]],
    )


def thousand_scenes(count, skip):
    """1,000 templates of two pieces, and cluttered photos in which one of them lies."""
    names, random = ("horse70", "rook45"), np.random.default_rng(skip)
    detector = eyespot.train({name: piece(name)[0] for name in names}, method="chamfer")
    templates = detector.templates
    leaves = np.sort(random.choice(len(templates), 1000, replace=False))
    scenes = []
    for n, path in enumerate(photos_of_clutter(count, skip)):
        centre = templates.outlines.boxes[n % 2].reshape(2, 2).mean(0)
        scale = random.uniform(34, 60) / templates.outlines.spans[n % 2]
        pose = random.uniform(-180, 180), scale, random.uniform(80, [560, 400])
        scenes.append(with_piece(cv2.resize(grey(path), (640, 480)), names[n % 2], centre, *pose))
    return detector, leaves, scenes


def best_hit(hits):
    return hits[hits[:, 3].argmax()]


def agrees(scene, templates, leaves):
    """Whether the hierarchy's best sum is that of the exhaustive search."""
    coarse, fine = maps_of(scene, templates)
    ours = best_hit(search_hierarchy(coarse, fine, templates, leaves))
    return ours[3] == best_hit(scan(fine, templates.points[leaves], 1))[3]


def drawn(points):
    drawings = []
    for x, y, _ in points:
        drawings.append(np.zeros((np.ptp(y) + 1, np.ptp(x) + 1), np.float32))
        drawings[-1][y - y.min(), x - x.min()] = 1
    return drawings


def correlate_each(scene, drawings):
    distances = cv2.distanceTransform(~cv2.Canny(scene, 50, 150), cv2.DIST_L2, 3)
    return min(cv2.minMaxLoc(cv2.matchTemplate(distances, d, cv2.TM_CCORR))[0] for d in drawings)


def thousand_templates():
    detector, leaves, scenes = thousand_scenes(60, skip=200)
    templates, drawings = detector.templates, drawn(detector.templates.points[leaves])
    scene = scenes[0]
    seconds = race(
        lambda: search_hierarchy(*maps_of(scene, templates), templates, leaves),
        lambda: detector.detect(scene, min_size=32, max_size=64),
        lambda: scan(maps_of(scene, templates)[1], templates.points[leaves], 1),
        lambda: correlate_each(scene, drawings),
        repeats=2,
    )
    names = "Hierarchy", f"`detect`, with all {len(templates)}", "Exhaustive", "OpenCV"
    same = sum(agrees(scene, templates, leaves) for scene in scenes)
    print_table(
        f"1,000 templates on 640x480: the exhaustive best in {same} of {len(scenes)} scenes",
        ["Search", "ms", "Times as fast as OpenCV"],
        [[name, 1e3 * s, seconds[-1] / s] for name, s in zip(names, seconds, strict=True)],
    )


def large_frame():
    random, rows = np.random.default_rng(0), []
    paths = photos_of_clutter(64, skip=300)
    tiles = np.array([cv2.resize(grey(path), (500, 375)) for path in paths])
    clutter = tiles.reshape(8, 8, 375, 500).transpose(0, 2, 1, 3).reshape(3000, 4000)
    for zoom, options in ((4, {}), (2, {}), (1, {}), (0.6, {}), (0.6, {"min_scale": 0.85})):
        template = cv2.resize(
            piece("horse70")[0], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC
        )
        detector = eyespot.train({"horse": template}, method="chamfer", **options)
        outlines, results = detector.templates.outlines, []
        for _ in range(3):
            degrees, scale = random.uniform(-180, 180), random.uniform(0.85, 1.2)
            target = random.uniform(600, [3400, 2400])
            centre = outlines.boxes[0].reshape(2, 2).mean(0) / zoom
            frame = with_piece(clutter, "horse70", centre, degrees, scale * zoom, target)
            found, seconds = timed(partial(detector.detect, frame))
            results.append([*errors(detector, found, target, degrees, scale), 1e3 * seconds])
        size = "x".join(f"{side:.0f}" for side in outlines.sides[0])
        worst, milliseconds = np.max(results, 0)[:3], np.median(results, 0)[3]
        rows.append([size, "from 0.85" if options else "default", *worst, milliseconds])
    print_table(
        "One part in a cluttered 12-megapixel frame",
        ["Part", "Scales", "Worst pixels", "Degrees", "Scale, %", "ms"],
        rows,
    )
    print(f"\nPeak of the whole process: {peak_megabytes()} MB")


def bottles():
    rows, labels = [], []
    pictures = []
    for label, folder in enumerate(("applelogos", "bottles")):
        pictures += [grey(path) for path in sorted((SHAPES / "ethz" / folder).iterdir())]
        labels += [label] * (len(pictures) - len(labels))
    for options in ({"max_angle": 10}, {"max_angle": 10, "oriented": False}, {}):
        detector = eyespot.train(BOTTLE, method="chamfer", **options)
        scores = [detector.detect(p, min_confidence=0).confidence.max(initial=0) for p in pictures]
        rows.append([options or "defaults", roc_auc_score(labels, scores)])
    print_table("Bottles against apple logos", ["Settings", "Area under the ROC curve"], rows)


def name_square(board, to_photo, row, column, detectors):
    """The best piece whose foot lies in a square, among templates seen from about that angle."""
    square = project(to_photo, np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) + np.array([column, row]))
    across, along = (
        square[1] + square[2] - square[0] - square[3],
        square[2] + square[3] - square[0] - square[1],
    )
    width, depth = np.linalg.svd(np.c_[across, along] / 2)[1]
    tilt = np.degrees(np.arccos(depth / width))
    crop = turned(board, square.mean(0), 0, 160 / width, (140, 400), (280, 520))
    found = detectors[min(detectors, key=lambda angle: abs(angle - tilt))].detect(
        crop, min_confidence=0
    )
    feet = found.corners[:, 2:].mean(1) - [0, 40 * depth / width] - [140, 400]
    return found[(abs(feet) < [50, 60 * depth / width]).all(1)][:1]


def chess():
    folder = SHAPES / "chess"
    labels = json.loads((folder / "labels.json").read_text())
    views = {}
    for path in sorted((folder / "templates").iterdir()):
        views.setdefault(int(path.stem[-2:]), {})[path.stem[:-2]] = path
    options = {"max_angle": 15, "min_scale": 0.8, "max_scale": 1.25}
    detectors = {
        tilt: eyespot.train(each, method="chamfer", **options) for tilt, each in views.items()
    }
    rows = []
    for name, corners in labels["corners"].items():
        board = grey(folder / name)
        to_photo, _ = ransac([[0, 0], [8, 0], [8, 8], [0, 8]], corners, "homography", 1.0)
        counts = np.zeros(4, int)
        for row, column in np.ndindex(8, 8):
            found, truth = (
                name_square(board, to_photo, row, column, detectors),
                labels["squares"][row][column],
            )
            right, sure = list(found.class_name) == [truth], (found.confidence >= 0.5).any()
            counts += truth is not None, right, right and sure, sure and truth is None
        rows.append([name, *counts])
    rows.append(["all", *np.sum([row[1:] for row in rows], 0)])
    header = ["Board", "Pieces", "Named rightly", "With confidence 0.5", "On empty squares"]
    print_table("Chess pieces", header, rows)


def features():
    """The peer tries the same templates in the same octaves, but refines nothing."""
    detector, _ = trained("horse", {"horse": piece("horse70")[0]}, method="chamfer")
    drawings = drawn(detector.templates.points)

    def peer(picture):
        shades = opencv_grey(picture)
        for octave, leaves in detector.plan(shades.shape, SearchOptions()):
            scene = cv2.resize(shades, None, None, *[0.5**octave] * 2, cv2.INTER_AREA)
            if own := [
                drawings[n] for n in leaves if np.less(drawings[n].shape, scene.shape).all()
            ]:
                correlate_each(scene, own)

    yield Feature(
        f"`chamfer`, {len(drawings)} templates an octave",
        detector.detect,
        "OpenCV's distance transform and correlation",
        peer,
        ("detect", kept_models() / "horse.safetensors", "{picture}"),
        peer_pixels=9e6,
    )


TABLES = [precision, thousand_templates, large_frame, bottles, chess]
