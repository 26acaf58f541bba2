"""Tracking by detection on PETS 2009: trained on the first half, scored on the second.

The peer asks for an OpenCV wheel that would overwrite the tests' own, so it is installed apart:
pip install --no-deps trackers pydeprecate
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

import eyespot
from benchmarks.common import DATA, print_table, race
from eyespot.ops.boxes import around, iou
from eyespot.tracking.linker import Linker
from eyespot.tracking.tracks import by_frame


def clear_mot(labels, found):
    """MOTA, misses, false boxes and switches of identity (Bernardin and Stiefelhagen 2008)."""
    partner, misses, false, switches = {}, 0, 0, 0
    for truth, boxes in zip(labels, found, strict=True):
        overlap = iou(truth.xyxy, boxes.xyxy)
        last = np.array([partner.get(each, -1) for each in truth.track_id])
        gain = (overlap >= 0.5) * (overlap + 1000 * (last[:, None] == boxes.track_id))
        pairs = [
            p for p in zip(*linear_sum_assignment(gain, maximize=True), strict=True) if gain[p]
        ]
        misses, false = misses + len(truth) - len(pairs), false + len(boxes) - len(pairs)
        for row, column in pairs:
            switches += int(last[row] not in (-1, boxes.track_id[column]))
            partner[truth.track_id[row]] = boxes.track_id[column]
    return 1 - (misses + false + switches) / sum(map(len, labels)), misses, false, switches


def byte_track(detections):
    try:
        from trackers import ByteTrackTracker
    except ImportError:
        return None

    tracker = ByteTrackTracker(12, track_activation_threshold=0.5, high_conf_det_threshold=0.5)
    rows = [tracker.update(each.to_supervision()) for each in detections]
    linked = [eyespot.Detections(each.xyxy, track_id=each.tracker_id) for each in rows]
    return [each[each.track_id >= 0] for each in linked]


def link(detections):
    linker = Linker(carry=True)
    return [linker.update(each) for each in detections]


def pedestrians():
    samples = list(eyespot.read_dataset(DATA / "pedestrian-video" / "pets2009-s2l1.json"))
    first, second = samples[:398], samples[398:]
    stream = eyespot.train(first, method="channels").stream(history=True)
    searched = list(stream.search(sample.image for sample in second))
    live, found = [stream.link(*each) for each in searched], [each for each, _ in searched]
    whole = by_frame([track.smoothed() for track in stream.tracks(min_hits=3)], len(second))
    labels = [sample.labels for sample in second]
    rows = [
        ["`stream.run`, frame by frame", *clear_mot(labels, live)],
        ["`stream.tracks(min_hits=3)`, smoothed", *clear_mot(labels, whole)],
    ]
    if peer := byte_track(found):
        rows.append(["ByteTrack (`trackers`)", *clear_mot(labels, peer)])
    print_table("PETS 2009", ["Linking", "MOTA", "Misses", "False", "Switches"], rows)


def crowds():
    random, rows = np.random.default_rng(0), []
    for count in (1, 10, 100, 1000):
        places, speeds = (
            random.uniform(0, 100 * count**0.5, (count, 2)),
            random.normal(0, 2, (count, 2)),
        )
        found = [eyespot.Detections(around(places + t * speeds, 40), 0.9) for t in range(10)]
        seconds = race(lambda f=found: link(f), lambda f=found: byte_track(f), repeats=3)
        rows.append([count, 100 * seconds[0], 100 * seconds[1] if byte_track(found[:1]) else ""])
    print_table("Linking, ms a frame", ["Objects", "eyespot", "ByteTrack"], rows)


TABLES = [pedestrians, crowds]
