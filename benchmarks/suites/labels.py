"""Reading labels and scoring results, beside supervision and pycocotools, on generated sets."""

import contextlib
import io
import json
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import eyespot
from benchmarks.common import print_table, race, xywh
from eyespot.evaluation.mistakes import find_mistakes
from eyespot.evaluation.scores import score
from eyespot.io.labels.coco_writer import coco_document, write_coco

NAMES = [f"class{index}" for index in range(10)]
SIZE = (640, 480)


def scenes(pictures, boxes):
    rng = np.random.default_rng(0)
    corners = rng.integers(0, 380, (pictures, boxes, 2))
    edges = np.dstack([corners, corners + rng.integers(20, 100, corners.shape)])
    classes = rng.integers(0, len(NAMES), (pictures, boxes))
    return [
        eyespot.Detections(xyxy, 1, ids, np.take(NAMES, ids))
        for xyxy, ids in zip(edges, classes, strict=True)
    ]


def write_set(root, labels):
    """The same labels in each format, beside one folder of pictures."""
    for folder in ("images", "labels", "xml", "json"):
        (root / folder).mkdir()
    Image.new("RGB", SIZE).save(picture := io.BytesIO(), "JPEG")
    samples, table = [], ["filename,class,xmin,ymin,xmax,ymax"]
    for index, own in enumerate(labels):
        name, rows = (
            f"{index}.jpg",
            list(zip(own.class_id, own.xyxy.astype(int).tolist(), strict=True)),
        )
        (root / "images" / name).write_bytes(picture.getvalue())
        samples.append(eyespot.Sample(root / "images" / name, own))
        table += [",".join(map(str, [name, NAMES[key], *box])) for key, box in rows]
        _write_yolo(root / "labels" / f"{index}.txt", own)
        _write_voc(root / "xml" / f"{index}.xml", name, rows)
        shapes = [{"label": NAMES[key], "points": [box[:2], box[2:]]} for key, box in rows]
        (root / "json" / f"{index}.json").write_text(json.dumps({"shapes": shapes}))
    document = coco_document(samples, NAMES, root / "images")
    (root / "coco.json").write_text(json.dumps(document))
    (root / "boxes.csv").write_text("\n".join(table))
    (root / "data.yaml").write_text(f"train: images\nnames: {NAMES}")


def _write_yolo(path, labels):
    boxes = xywh(labels.xyxy)
    boxes[:, :2] += boxes[:, 2:] / 2
    np.savetxt(path, np.c_[labels.class_id, boxes / (SIZE * 2)], "%d %.6f %.6f %.6f %.6f")


def _write_voc(path, name, rows):
    edges = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = "".join(
        f"<object><name>{NAMES[key]}</name><bndbox>{edges.format(*box)}</bndbox></object>"
        for key, box in rows
    )
    size = "<size><width>{}</width><height>{}</height></size>".format(*SIZE)
    path.write_text(f"<annotation><filename>{name}</filename>{size}{objects}</annotation>")


def readers(root):
    """For each format, the path that eyespot is given and supervision's call, if it has one."""
    from supervision import DetectionDataset as Peer

    images = str(root / "images")
    return {
        "COCO": ("coco.json", lambda: Peer.from_coco(images, str(root / "coco.json"))),
        "YOLO": (
            "data.yaml",
            lambda: Peer.from_yolo(images, str(root / "labels"), str(root / "data.yaml")),
        ),
        "Pascal VOC": ("xml", lambda: Peer.from_pascal_voc(images, str(root / "xml"))),
        "LabelMe": ("json", None),
        "CSV": ("boxes.csv", None),
    }


def reading(sizes=((50, 3), (500, 20), (5000, 20))):
    """Seconds from a path to every picture's boxes as arrays."""
    rows = []
    for pictures, boxes in sizes:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            root = Path(folder)
            write_set(root, scenes(pictures, boxes))
            for name, (path, peer) in readers(root).items():
                calls = [lambda path=root / path: eyespot.read_dataset(path), *filter(None, [peer])]
                ours, *theirs = race(*calls, repeats=1 if pictures > 500 else 3)
                beside = [theirs[0], f"{theirs[0] / ours:.1f}"] if theirs else ["-", "-"]
                rows.append([name, pictures, pictures * boxes, ours, *beside])
    header = ["Format", "Pictures", "Labels", "eyespot, s", "supervision, s", "Times as fast"]
    print_table("Reading labels", header, sorted(rows, key=lambda row: row[0]))


def guesses(labels, extra):
    """Each label shaken, and `extra` times as many false alarms."""
    rng = np.random.default_rng(1)
    found = []
    for own in labels:
        rows = own[np.tile(np.arange(len(own)), 1 + extra)]
        right = np.arange(len(rows)) < len(own)
        shift = rng.integers(-4, 5, (len(rows), 4)) + 200 * ~right[:, None] * rng.random(
            (len(rows), 1)
        )
        confidence = (rng.random(len(rows)) + right / 2) / 1.5
        found.append(
            rows.replace(xyxy=rows.xyxy + shift.round(), confidence=confidence).best_first()
        )
    return found


def _coco(groups):
    from pycocotools.coco import COCO

    rows = [
        {"image_id": image, "category_id": key, "bbox": box, "area": 1, "iscrowd": 0, "score": sure}
        for image, own in enumerate(groups)
        for key, box, sure in zip(
            own.class_id.tolist(), xywh(own.xyxy).tolist(), own.confidence.tolist(), strict=True
        )
    ]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": key} for key in range(len(groups))],
        "categories": [{"id": key} for key in range(len(NAMES))],
        "annotations": [{"id": key, **row} for key, row in enumerate(rows, 1)],
    }
    coco.createIndex()
    return coco


def _scoring_row(pictures, boxes):
    from pycocotools.cocoeval import COCOeval

    labels = scenes(pictures, boxes)
    found, results = guesses(labels, 1), {}
    peer = COCOeval(_coco(labels), _coco(found), "bbox")
    # Only what the AP needs: one range of areas, and one cap on detections.
    peer.params.areaRng, peer.params.maxDets = peer.params.areaRng[:1], [100]
    score(found[:1], labels[:1], NAMES)
    ours, theirs = race(
        lambda: results.update(ap=score(found, labels, NAMES).ap),
        lambda: (peer.evaluate(), peer.accumulate()),
        repeats=1 if pictures * boxes > 10_000 else 3,
    )
    difference = abs(results["ap"] - peer.eval["precision"][peer.eval["precision"] >= 0].mean())
    return [pictures, pictures * boxes, ours, theirs, f"{theirs / ours:.0f}", f"{difference:.0e}"]


def scoring():
    """Seconds from detections and labels in memory to COCO's AP."""
    with contextlib.redirect_stdout(io.StringIO()):
        rows = [_scoring_row(*size) for size in ((50, 3), (500, 20), (5000, 20))]
    header = [
        "Pictures",
        "Labels",
        "eyespot, s",
        "pycocotools, s",
        "Times as fast",
        "AP differs by",
    ]
    print_table("Scoring", header, rows)


def _crowded_row(count):
    corners = np.column_stack(np.divmod(np.arange(count), round(count**0.5))) * 30
    labels = [eyespot.Detections(np.c_[corners, corners + 34], class_name=NAMES[0])]
    found = guesses(labels, 1)
    (seconds,) = race(lambda: find_mistakes(score(found, labels, NAMES[:1])), repeats=5)
    tracemalloc.start()
    find_mistakes(score(found, labels, NAMES[:1]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak / 1e6])


def crowded(counts=(100, 1000, 10_000)):
    """How the cost of scoring one picture and listing its mistakes grows with its boxes."""
    rows, before = [], None
    for count in counts:
        cost = _crowded_row(count)
        growth = ["-", "-"] if before is None else [f"{each:.1f}" for each in cost / before]
        rows.append([count, cost[0], growth[0], f"{cost[1]:.1f}", growth[1]])
        before = cost
    print_table(
        "One crowded picture", ["Labels", "Time, s", "Growth", "Memory, MB", "Growth"], rows
    )


def _scene(rng, size, count, side):
    """Blurred noise with `count` ringed discs of that side."""
    coarse = rng.integers(0, 256, (size[1] // 16, size[0] // 16, 3), np.uint8)
    image = Image.fromarray(coarse).resize(size, Image.Resampling.BILINEAR)
    across = size[0] // (side + 4)
    places = rng.permutation(across * (size[1] // (side + 4)))[:count]
    corners = np.c_[places % across, places // across] * (side + 4) + 2
    boxes = np.c_[corners, corners + side]
    for box in boxes.tolist():
        ImageDraw.Draw(image).ellipse(box, "white", "red", side // 6)
    return image, eyespot.Detections(boxes, class_name="disc")


def _input_row(root, model, name, size, pictures, count, side):
    rng, samples = np.random.default_rng(1), []
    for index in range(pictures):
        image, labels = _scene(rng, size, count, side)
        image.save(root / f"{name} {index}.jpg")
        samples.append(eyespot.Sample(root / f"{name} {index}.jpg", labels))
    write_coco(file := root / "labels.json", samples)
    # At this threshold every object is a miss, so the report has its full share of crops.
    result = eyespot.evaluate(model, file, min_confidence=1)
    command = [sys.executable, "-m", "eyespot", "evaluate", root / "model.safetensors", file]
    seconds = race(
        lambda: [model.detect(sample.path, min_confidence=0) for sample in samples],
        lambda: eyespot.evaluate(model, file),
        lambda: subprocess.run(command, check=True, capture_output=True),
        lambda: result.write_report(root / "report.html"),
        repeats=2,
    )
    return [name, pictures, pictures * count, *seconds]


def inputs():
    """What `evaluate` adds to the detection that it cannot avoid, from a COCO file."""
    rng = np.random.default_rng(0)
    model = eyespot.train(
        [eyespot.Sample(*_scene(rng, SIZE, 3, 40 + 4 * n)) for n in range(12)], method="channels"
    )
    cases = [
        ("64x64", (64, 64), 200, 1, 40),
        ("640x480", SIZE, 100, 3, 60),
        ("640x480, crowded", SIZE, 20, 140, 40),
        ("4K", (3840, 2160), 4, 10, 300),
        ("48 megapixels", (8000, 6000), 1, 10, 700),
    ]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        model.save(Path(folder) / "model.safetensors")
        rows = [_input_row(Path(folder), model, *case) for case in cases]
    header = ["Pictures", "Count", "Labels", "detect, s", "evaluate, s", "Command, s", "Report, s"]
    print_table("Evaluating, by input", header, rows)


TABLES = [reading, scoring, crowded, inputs]
