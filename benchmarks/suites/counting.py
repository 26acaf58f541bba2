"""Counting walkers in PETS 2009, and blood cells in BCCD. For the peer, see `tracking`."""

from collections import Counter

import numpy as np
from scipy.optimize import linear_sum_assignment

import eyespot
from benchmarks.common import DATA, chosen_methods, print_table, trained
from benchmarks.suites.tracking import byte_track, link
from eyespot.ops.boxes import centres, iou
from eyespot.tracking.identities import Identities

VIDEO = DATA / "pedestrian-video" / "pets2009-s2l1.mp4"
MIDDLE, HALF = 384, 398


def idf1(labels, found):
    """The F1 of boxes when each identity has one partner for good (Ristani et al. 2016)."""
    shape = [1 + max(each.track_id.max(initial=0) for each in side) for side in (labels, found)]
    together = np.zeros(shape)
    for truth, boxes in zip(labels, found, strict=True):
        rows, columns = np.nonzero(iou(truth.xyxy, boxes.xyxy) >= 0.5)
        together[truth.track_id[rows], boxes.track_id[columns]] += 1
    shared = together[linear_sum_assignment(together, maximize=True)].sum()
    return float(2 * shared / (sum(map(len, labels)) + sum(map(len, found))))


def people(found):
    return len({identity for each in found for identity in each.track_id})


def crossings(found):
    side, count = {}, 0
    for each in found:
        for identity, right in zip(each.track_id, centres(each.xyxy)[:, 0] > MIDDLE, strict=True):
            count += int(side.get(identity, right) != right)
            side[identity] = right
    return count


def walkers():
    labels = [sample.labels for sample in eyespot.read_dataset(VIDEO.with_suffix(".json"))]
    detector = eyespot.load("person")
    stream, identities = detector.stream(), Identities(detector.threshold)
    found, ours = [], []
    for frame in eyespot.read_frames(VIDEO):
        ((boxes, cut),) = stream.search([frame.image])
        found.append(boxes)
        ours.append(identities.update(boxes, frame.image, frame.time, cut=cut)[0])
    line = [(MIDDLE, 0, MIDDLE, 576)]
    halves = eyespot.count(detector, VIDEO, lines=line, every=HALF / 10)
    ways = {
        "Labels": labels,
        "`count`": ours,
        "`stream.run`": link(found),
        "ByteTrack": byte_track(found),
    }
    rows = []
    for name, tracks in ((name, tracks) for name, tracks in ways.items() if tracks):
        row = [name]
        for first, part in enumerate((slice(None), slice(HALF, None))):
            counted = sum(half["in"] + half["out"] for half in halves[first:])
            crossed = counted if tracks is ours else crossings(tracks[part])
            row += [people(tracks[part]), crossed, idf1(labels[part], tracks[part])]
        rows.append(row)
    header = ["", "People", "Crossings", "IDF1", "Second half: people", "Crossings", "IDF1"]
    print_table("PETS 2009", header, rows)


def cells():
    folder, rows = DATA / "user-sets" / "bccd", []
    samples = list(eyespot.read_dataset(folder / "test.json"))
    truth = [Counter(sample.labels.class_name.tolist()) for sample in samples]
    for method in chosen_methods("default"):
        given = None if method == "default" else method
        model, _ = trained(f"bccd-{method}", folder / "train.json", method=given)
        names, paths = model.class_names, [sample.path for sample in samples]
        wanted = np.array([[own[name] for name in names] for own in truth])
        errors = []
        for options in ({}, {"min_confidence": model.threshold}):
            counts = [row["count"] for row in eyespot.count(model, paths, **options)]
            errors.append(abs(np.reshape(counts, wanted.shape) - wanted).sum(0) / wanted.sum(0))
        for number, name in enumerate(names):
            shares = (f"{error[number]:.1%}" for error in errors)
            rows.append([model.method, name, f"{model.count_thresholds[number]:.2f}", *shares])
    print_table("BCCD", ["Method", "Class", "Threshold", "Error", "At `detect`'s threshold"], rows)


TABLES = [walkers, cells]
