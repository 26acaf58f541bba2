from dataclasses import dataclass

import numpy as np
import pytest
from skimage import data as photos

from eyespot import Detections, Detector, InputError, set_threads
from eyespot.ops.boxes import around, centres, iou, sides
from eyespot.tracking.cuts import CutFinder
from eyespot.tracking.linker import Linker
from eyespot.tracking.tracks import by_frame


def box(x, y=0, size=20):
    return [x, y, x + size, y + size]


def link(frames, cuts=(), **options):
    linker = Linker(history=True, **options)
    ids = [linker.update(f, cut=i in cuts).track_id.tolist() for i, f in enumerate(frames)]
    return linker, ids


def test_crossing_objects_keep_their_ids():
    frames = [Detections([box(6 * t), box(120 - 6 * t, 3)]) for t in range(21)]
    assert link(frames)[1] == [[1, 2]] * 21


def test_an_object_faster_than_its_own_width_is_one_track():
    assert link([Detections(box(22 * t)) for t in range(8)])[1] == [[1]] * 8


@pytest.mark.parametrize(("max_gap", "tracks"), [(4, 1), (3, 2)])
def test_gaps_are_bridged_up_to_the_limit(max_gap, tracks):
    frames = [Detections() if 5 <= t < 9 else Detections(box(5 * t)) for t in range(12)]
    assert len(link(frames, max_gap=max_gap)[0].tracks()) == tracks


def test_a_bridged_gap_has_boxes_and_points_on_the_way():
    frames = [Detections(box(5 * t), keypoints=[[[5 * t + 1, 2, 1]]]) for t in range(9)]
    frames[4] = frames[5] = Detections()
    (track,) = link(frames)[0].tracks()
    assert track.seen.tolist() == [t not in (4, 5) for t in range(9)]
    assert by_frame([track], 9)[5].xyxy.tolist() == [box(25)]
    assert track.boxes.keypoints[5].tolist() == [[26, 2, 1]]
    np.testing.assert_allclose(track.smoothed().boxes.xyxy, track.boxes.xyxy, atol=1e-4)


def test_classes_and_shots_are_never_linked():
    frames = [Detections(box(0), class_id=t // 2 % 2) for t in range(6)]
    assert link(frames, cuts={5})[1] == [[1], [1], [2], [2], [1], [3]]


def test_weak_detections_lengthen_a_track_but_make_none():
    frames = [Detections([box(t), box(99)], [0.9 if t == 3 else 0.3, 0.3]) for t in range(7)]
    linker, ids = link(frames)
    assert ids == [[], [], [], [1], [], [], []]
    assert [track.frames for track in linker.tracks()] == [range(7)]
    assert linker.tracks(min_hits=2) == []


def test_an_established_track_is_reported_through_weak_detections():
    frames = [Detections(box(t), sure) for t, sure in enumerate([0.9, 0.2, 0.9, 0.9, 0.2])]
    assert link(frames, carry=True)[1] == [[1], [], [1], [1], [1]]
    assert link(frames)[1][-1] == []


def test_an_extended_track_covers_stopping_and_going_on_and_ends_at_cuts():
    frames = [Detections(box(10 * t)) if 4 <= t < 8 else Detections() for t in range(20)]
    track = link(frames, cuts={2})[0].tracks()[0].extended(5)
    assert track.frames == range(2, 13)
    assert track.boxes.xyxy[[0, -1]].tolist() == [[20, 0, 60, 20], [70, 0, 140, 20]]


def test_whole_tracks_need_history():
    with pytest.raises(InputError, match="history"):
        Linker().tracks()


def test_cuts_are_told_from_pans_and_changes_of_light():
    first, second = photos.astronaut(), photos.coffee()
    frames = [first[:200, 8 * t : 8 * t + 300] for t in range(6)]
    frames += [(frames[-1] * 0.6).astype(np.uint8)] * 2
    frames += [second[:200, 8 * t : 8 * t + 300] for t in range(4)]
    frames += [second[200:, :300], second[:90, :90, 0], second[:1, :1, 0]]
    finder = CutFinder()
    assert [t for t, frame in enumerate(frames) if finder.update(frame)] == [8, 12, 13, 14]


def test_black_bars_do_not_hide_a_cut_within_one_scene():
    grass = photos.grass()[::8, ::8].repeat(8, 0).repeat(8, 1) // 2 + 110
    shots = [grass[:100, :240]] * 3 + [grass[300:400, 200:440]] * 2
    finder = CutFinder()
    assert [finder.update(np.pad(each, ((40, 40), (0, 0)))) for each in shots] == [0, 0, 0, 1, 0]


@dataclass(frozen=True, eq=False, kw_only=True)
class Bright(Detector):
    def find(self, pixels, search):
        rows, columns = np.nonzero(pixels == 255)
        return Detections([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], 0.9)


@dataclass(frozen=True, eq=False, kw_only=True)
class Newly(Bright):
    sees_motion = True

    def detect_moving(self, pixels, previous, **options):
        return self.detect(pixels if previous is None else pixels & ~previous, **options)


def moving_square():
    for step in range(6):
        frame = np.zeros((90, 200), np.uint8)
        frame[10:30, 4 * step : 4 * step + 20] = 255
        yield frame


@pytest.mark.parametrize("threads", [1, 2])
def test_a_stream_gives_what_detect_gives_with_ids(threads):
    detector = Bright(method="test", class_names=("object",))
    set_threads(threads)
    try:
        found = list(detector.stream().run(moving_square()))
    finally:
        set_threads(None)
    assert found == [detector.detect(frame).replace(track_id=1) for frame in moving_square()]
    assert detector.stream(track=False).detect(next(moving_square())).track_id is None


def test_a_motion_detector_gets_the_frame_before_even_from_a_reused_array():
    stream = Newly(method="test", class_names=("object",)).stream()
    buffer, widths = np.empty((90, 200), np.uint8), []
    for frame in moving_square():
        buffer[:] = frame
        widths.append(np.ptp(stream.detect(buffer).xyxy[0, ::2]))
    assert widths == [20, 4, 4, 4, 4, 4]


@pytest.mark.kernels
@pytest.mark.parametrize("count", [1, 15, 16, 17, 70])
def test_the_best_overlaps_pair_first(count):
    random = np.random.default_rng(count)
    first, second = (
        around(random.uniform(0, 30 * count**0.5, (count, 2)), random.uniform(30, 50, (count, 2)))
        for _ in range(2)
    )
    tight = iou(first, second)
    loose = iou(*(around(centres(boxes), 2 * sides(boxes)) for boxes in (first, second)))
    gain, wanted = np.where(tight > 0.2, tight + 1, loose * (loose > 0.15)), np.zeros(count, int)
    while gain.any():
        track, row = np.unravel_index(gain.argmax(), gain.shape)
        wanted[row], gain[track], gain[:, row] = track + 1, 0, 0
    wanted[wanted == 0] = count + 1 + np.arange((wanted == 0).sum())
    assert link([Detections(first), Detections(second)])[1][1] == wanted.tolist()
