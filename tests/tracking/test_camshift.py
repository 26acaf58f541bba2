import json
import runpy

import numpy as np
import pytest
from support import ROOT
from support.paint import blob, write_blob_video

import eyespot
from eyespot import ColorTracker, InputError
from eyespot.io.video import Frame
from eyespot.ops.boxes import centres, paired_iou
from eyespot.tracking.following import follow

BOX = [24, 36, 56, 84]


def test_position_size_and_roll_are_followed():
    tracker = ColorTracker(blob(40, 60)[0], BOX)
    for step in range(1, 41):
        share = min(step / 25, 1)
        found = tracker.update(blob(40 + 60 * share, 60, size=16 + 8 * share, turn=30 * share)[0])
    np.testing.assert_allclose(centres(found.xyxy)[0], (100, 60), atol=1.5)
    x, y, nearness, roll = tracker.controls
    assert (x, y) == pytest.approx((60 / np.sqrt(32 * 48), 0), abs=0.05)
    assert nearness == pytest.approx(np.log2(1.5), abs=0.1)
    assert roll == pytest.approx(30, abs=3) == found.angle[0]
    top = found.corners[0, 1] - found.corners[0, 0]
    assert np.degrees(np.arctan2(top[1], top[0])) == pytest.approx(roll, abs=0.01)


def test_a_tiny_object_is_followed_as_it_grows():
    def frame(left, side):
        pixels = np.full((64, 64, 3), 90, np.uint8)
        pixels[20 : 20 + side, left : left + side] = 0, 200, 0
        return pixels

    tracker = ColorTracker(frame(5, 6), [5, 20, 11, 26])
    for step in range(1, 41):
        found = tracker.update(frame(5 + step, 6 + min(step // 4, 6)))
    assert centres(found.xyxy)[0] == pytest.approx([51, 26], abs=1)
    assert 9 < found.size[0] <= 12


def test_it_says_when_it_is_lost_and_finds_the_object_again():
    shape = (360, 480)
    tracker = ColorTracker(blob(40, 60, shape=shape)[0], BOX)
    for seed in range(5):
        assert len(tracker.update(blob(-99, 0, seed=seed, shape=shape)[0])) == 0
        assert tracker.lost
        assert tracker.controls is None
    found = tracker.update(blob(420, 300, shape=shape)[0])
    np.testing.assert_allclose(centres(found.xyxy)[0], (420, 300), atol=3)


def test_a_detector_takes_up_an_object_whose_colour_has_changed():
    def detect(image):
        places = np.argwhere(image.max(2) > 225)[:, ::-1]
        return eyespot.Detections([*places.min(0), *places.max(0) + 1])

    images = [blob(40, 60)[0], *(blob(x, 60, colour=(40, 250, 40))[0] for x in (80, 90))]
    steps = list(follow((Frame(n, n, image) for n, image in enumerate(images)), detect))
    assert [s.controls.x * np.sqrt(32 * 48) for s in steps] == pytest.approx([0, 40, 50], abs=2)


def test_a_twin_at_a_distance_does_not_take_the_track():
    twin, place = blob(125, 60)
    tracker = ColorTracker(blob(40, 60)[0], BOX)
    for step in range(8):
        frame = np.where(place[..., None], twin, blob(40 + 3 * step, 60, seed=step)[0])
        assert centres(tracker.update(frame).xyxy)[0, 0] == pytest.approx(40 + 3 * step, abs=2)


def test_fading_light_and_grey_frames():
    for convert in (lambda rgb: rgb, lambda rgb: rgb[..., 0]):
        tracker = ColorTracker(convert(blob(40, 60)[0]), BOX)
        for step in range(40):
            frame = (blob(40 + 2 * step, 60, seed=step)[0] * 0.985**step).astype(np.uint8)
            found = tracker.update(convert(frame))
        assert centres(found.xyxy)[0, 0] == pytest.approx(118, abs=4)


@pytest.mark.parametrize("box", [[1, 2, 3], [50, 50, 40, 60], [900, 0, 950, 9], [0, 0, np.nan, 9]])
def test_a_bad_box_is_refused(box):
    with pytest.raises(InputError, match="left, top, right and bottom"):
        ColorTracker(blob(40, 60)[0], box)


def test_a_box_like_its_surroundings_and_a_frame_of_another_size_are_refused():
    with pytest.raises(InputError, match="surroundings"):
        ColorTracker(np.full((200, 200, 3), 90, np.uint8), [80, 80, 120, 120])
    with pytest.raises(InputError, match="160x120"):
        ColorTracker(blob(40, 60)[0], BOX).update(np.zeros((9, 9, 3), np.uint8))


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(12))
def test_boxes_stay_inside_frames_of_noise(seed):
    random = np.random.default_rng(seed)
    height, width = np.exp(random.uniform(0.8, 6.5, 2)).astype(int)
    frames = random.integers(0, 256, (5, height, width, 3), np.uint8)
    right, bottom = random.integers(2, (width + 1, height + 1))
    frames[[0, 4], :bottom, :right] = 255
    tracker = ColorTracker(frames[0], [0, 0, right, bottom])
    boxes = np.concatenate([tracker.update(frame).xyxy for frame in frames[[0, 1, 2, 3, 4, 4]]])
    assert len(boxes)
    assert ((boxes >= 0) & (boxes <= [width, height] * 2)).all()
    assert (boxes[:, 2:] > boxes[:, :2]).all()


def test_the_command_and_the_cursor_example(cli, tmp_path):
    video, box = write_blob_video(tmp_path / "blob.mp4"), ("--box", "24,36,56,84")
    status, out, _ = cli("track", video, *box, "--annotate", tmp_path / "drawn.mp4")
    assert status == 0
    assert json.loads(out.splitlines()[-1])["xyxy"] == pytest.approx([68, 36, 100, 84], abs=2.5)
    assert len(list(eyespot.read_video(tmp_path / "drawn.mp4"))) == 12
    last = json.loads(cli("track", video, *box, "--controls")[1].splitlines()[-1])
    assert last["x"] == pytest.approx(1.12, abs=0.05)
    assert "is an input" in cli("track", video, *box, "--annotate", video, "--overwrite")[2]
    steer = runpy.run_path(ROOT / "examples" / "cursor.py")["steer"]
    *_, (place, click) = steer(video, BOX, mirrored=False)
    assert place == pytest.approx((0.97, 0.5), abs=0.04)
    assert not click


def test_the_target_overlap(data):
    overlaps = []
    for path in (data / "tracking").glob("*.mp4"):
        truth, frames = (
            np.loadtxt(path.with_suffix(".txt"), delimiter=","),
            eyespot.read_video(path),
        )
        truth = np.c_[truth[:, :2], truth[:, :2] + truth[:, 2:]] - 1
        tracker = ColorTracker(next(frames), truth[0])
        boxes = [f.xyxy[0] if len(f) else [0] * 4 for f in map(tracker.update, frames)]
        overlaps.append(paired_iou(np.array(boxes), truth[1:]).mean())
    assert np.mean(overlaps) >= 0.35
