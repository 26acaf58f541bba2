from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from skimage.data import astronaut
from support import RELEASED
from support.spots import Spots, film, moving, save, save_pages, scene

import eyespot
from eyespot import Detections, InputError, read_image, read_video
from eyespot.apps.detect.blurring import for_blurring
from eyespot.io.synthetic.scenes import make_scene
from eyespot.ops.boxes import iou
from eyespot.output.carrying import carried
from eyespot.output.redaction import redact
from eyespot.scanning.sizes import SizeRange
from eyespot.tracking.linker import Linker
from eyespot.tracking.tracks import by_frame


def test_nothing_under_a_fill_affects_the_result():
    random = np.random.default_rng(0)
    found = Detections([[0, 0, 20, 20], [18.5, 20.2, 50.5, 40], [80, 50, 110, 80]])
    first = random.integers(0, 256, (64, 96, 3), np.uint8)
    second = first.copy()
    second[:24, :24] = second[11:46, 13:56] = second[50:, 80:] = 7
    assert np.array_equal(redact(first, found), redact(second, found))
    assert np.array_equal(redact(first, found)[:5, 40:], first[:5, 40:])


@pytest.mark.parametrize("box", [(50, 40, 30, 20), (50, 20, 30, 40), (30, 40, 50, 20)])
def test_a_box_with_swapped_corners_is_hidden(box):
    assert np.array_equal(redact(scene((30, 20, 50, 40)), Detections(box)), scene())


def test_doubtful_objects_are_hidden_too_and_advice_is_given(here, cli, detect):
    save(here / "a.png", scene((30, 20, 50, 40, 0, 140)))
    assert detect("a.png") == []
    status, _, err = cli("detect", "spots", "a.png", "--blur", "b.png", "--annotate", "c.png")
    assert status == 0 and "Look over" in err
    assert np.array_equal(read_image("b.png"), scene())
    assert (read_image("c.png")[30, 40] == 40).all()


def test_tracks_cover_the_frames_in_which_the_detector_fails(here, detect):
    images = moving(60)
    for index in [*range(8), *range(35, 45), *range(52, 60)]:
        images[index] = images[index].clip(0, 95)  # Too dim for it to see.
    film(here / "a.mp4", images)
    assert len(detect("a.mp4", "--blur", "out")) == 34
    frames = list(read_video("out/a.mp4"))
    assert len(frames) == 60 and np.max(frames) < 70


def test_windows_of_frames_cover_what_whole_tracks_do():
    seen = {*range(3, 9), *range(14, 40), 47, *range(90, 95)}
    box, nothing = Detections([10, 10, 30, 30]), Detections()
    frames = [(box if n in seen else nothing, n == 92) for n in range(103)]
    linker = Linker(max_gap=8, history=True)
    for found, cut in frames:
        linker.update(found, cut=cut)
    whole = by_frame([track.extended(4) for track in linker.tracks()], len(frames))
    assert [*map(len, carried(frames, threshold=0.5, rate=8))] == [*map(len, whole)]


def test_boxes_are_carried_through_a_flash_but_not_past_a_cut():
    frames = [(Detections([9, 9, 30, 30] if n < 5 else ()), n in (5, 6, 20)) for n in range(30)]
    frames[19] = frames[0]
    hidden = [len(boxes) > 0 for boxes in carried(frames, threshold=0.5, rate=20)]
    assert hidden == [True] * 20 + [False] * 10


def test_boxes_from_a_file_are_hidden(here, detect):
    blue = scene((30, 20, 50, 40, 2, 255))
    save(here / "in/a.png", blue), film(here / "in/b.mp4", [blue] * 30)
    (here / "missed.csv").write_text(
        "source;frame;x1;y1;x2;y2\nin/a.png;;30;20;50;40\n"
        "in/b.mp4;5;30;20;50;40\nin/b.mp4;25;30;20;50;40\n"
    )
    detect("in", "--blur", "out", "--boxes", "missed.csv")
    assert np.array_equal(read_image("out/a.png"), scene())
    assert np.max(list(read_video("out/b.mp4"))) < 70


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["other.png", "mistyped.png"])
def test_a_box_that_would_hide_nothing_is_an_error(here, cli, name):
    save(here / "a.png", scene()), save(here / "other.png", scene())
    (here / "missed.csv").write_text(f"source,x1,y1,x2,y2\na.png,2,2,9,9\n{name},2,2,9,9\n")
    status, _, err = cli("detect", "spots", "a.png", "--blur", "out", "--boxes", "missed.csv")
    assert status == 1 and name in err and not (here / "out").exists()


def test_a_video_that_fails_leaves_no_copy(here, cli):
    path = film(here / "a.mkv", moving(100))
    path.write_bytes(path.read_bytes()[:-1500])
    status, out, err = cli("detect", "spots", "a.mkv", "--blur", "out")
    assert status == 1 and "cut short" in err and out and not list(here.glob("out/*"))


def hidden_frames(confidences):
    """The frames in which something is hidden, given one box's confidence in some of them."""
    box = Detections([9, 9, 30, 30])
    found = (
        box.replace(confidence=confidences[n]) if n in confidences else box[:0] for n in range(90)
    )
    return [
        n for n, boxes in enumerate(carried(((f, False) for f in found), rate=24)) if len(boxes)
    ]


def test_the_reach_of_a_track_follows_its_evidence():
    assert hidden_frames({40: 0.2}) == hidden_frames({40: 0.55}) == [40]
    assert hidden_frames({40: 0.2, 43: 0.3, 60: 0.2}) == [40, 41, 42, 43, 60]
    assert hidden_frames({40: 0.55, 60: 0.55}) == [40, 60]
    assert hidden_frames(dict.fromkeys([40, 41, 42, 64], 0.8)) == list(range(28, 77))


def test_a_fast_track_that_ends_does_not_sweep_the_frame():
    frames = [(Detections([15 * n, 0, 15 * n + 30, 30] if n < 6 else ()), False) for n in range(30)]
    assert max(boxes.xyxy[:, 2].max(initial=0) for boxes in carried(frames, rate=24)) < 140


def test_nothing_in_a_box_affects_its_oval_which_fades_into_the_picture():
    found = Detections([[0, 0, 20, 20], [18.5, 20.2, 50.5, 40], [80, 50, 110, 80]])
    first = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    second = first.copy()
    second[:20, :20] = second[20:40, 18:51] = second[50:, 80:] = 7
    assert np.array_equal(redact(first, found, look="oval"), redact(second, found, look="oval"))
    assert np.array_equal(redact(first, found, look="oval")[:20, 70:], first[:20, 70:])
    assert np.ptp(redact(first, Detections([-9, -9, 200, 200]), look="oval")) == 0
    ramp = np.tile(np.arange(0, 192, 2, dtype=np.uint8), (64, 1))
    row = redact(ramp, Detections([38, 22, 58, 42]), look="oval")[32, :, 0].astype(int)
    assert np.abs(np.diff(row)).max() < 6 and row[60] - row[36] > 20
    with pytest.raises(InputError, match="box or oval"):
        redact(first, found, look="round")


def test_the_command_offers_the_oval(here, cli, detect):
    image = scene((40, 24, 56, 40))
    image[::2, :, 2] = 100
    detect(save(here / "a.png", image), "--blur", "b.png", "--look", "oval")
    assert np.array_equal(read_image("b.png"), eyespot.blur(image, "spots", look="oval"))
    assert not np.array_equal(read_image("b.png"), eyespot.blur(image, "spots"))
    assert read_image("b.png")[..., 0].max() == 40
    assert "needs --blur" in cli("detect", "spots", "a.png", "--look", "oval")[2]


def test_python_blurs_as_the_command_does(here, detect):
    doubtful = scene((30, 20, 50, 40, 0, 140))
    assert np.array_equal(eyespot.blur(doubtful[..., ::-1], Spots(), bgr=True), scene())
    images = moving(30)
    images[12] = images[12].clip(0, 95)
    detect(film(here / "a.mp4", images), "--blur", "b.mp4")
    eyespot.blur_video("a.mp4", "c.mp4", "spots")
    assert np.array_equal(list(read_video("b.mp4")), list(read_video("c.mp4")))
    with pytest.raises(eyespot.EyespotError):
        eyespot.blur_video("a.mp4", "a.mp4", "spots", overwrite=True)
    assert np.max(list(read_video("a.mp4"))) > 200


def test_the_run_ends_with_what_it_hid_and_where_it_hid_nothing(here, cli):
    save(here / "in/a.png", scene((10, 20, 30, 40), (60, 20, 80, 40)))
    save(here / "in/b.png", scene()), save(here / "in/c.png", scene((30, 20, 50, 40, 0, 140)))
    film(here / "in/d.mp4", [scene()] * 3)
    err = cli("detect", "spots", "in", "--blur", "out")[2].replace("\\", "/")
    assert "Hid 2 objects and 1 doubtful box" in err and "a.png" not in err
    assert "Nothing was hidden in 2 files:\n  in/b.png\n  in/d.mp4\n" in err
    assert "Only doubtful boxes were hidden in 1 file:\n  in/c.png\n" in err


def test_given_boxes_are_joined_where_they_do_not_overlap(here, detect):
    def places(n):
        return (4 + 2 * n, 4, 16 + 2 * n, 16), (180 - 2 * n, 70, 192 - 2 * n, 82)

    images = [scene(*((*box, 2, 255) for box in places(n)), size=(208, 96)) for n in range(60)]
    film(here / "a.mp4", images)
    rows = [(n, *places(n)[0]) for n in (0, 25, 50)] + [(n, *places(n)[1]) for n in (10, 35, 59)]
    lines = "".join(f"a.mp4,{','.join(map(str, row))}\n" for row in rows)
    (here / "missed.csv").write_text(f"source,frame,x1,y1,x2,y2\n{lines}")
    detect("a.mp4", "--blur", "b.mp4", "--boxes", "missed.csv")
    assert np.max(list(read_video("b.mp4"))) < 70


@pytest.mark.parametrize(("frame", "box"), [(15, "100,70,160,110"), (5, "50,35,80,55")])
def test_given_boxes_hold_across_a_change_of_resolution(here, detect, frame, box):
    small, large = (
        scene((50, 35, 80, 55, 2, 255)),
        scene((100, 70, 160, 110, 2, 255), size=(192, 128)),
    )
    first = film(here / "first.ts", [small] * 10)
    second = film(here / "second.ts", [large] * 7, times=np.arange(12, 19) / 25)
    (here / "a.ts").write_bytes(first.read_bytes() + second.read_bytes())
    (here / "missed.csv").write_text(f"source,frame,x1,y1,x2,y2\na.ts,{frame},{box}\n")
    detect("a.ts", "--blur", "b.mp4", "--boxes", "missed.csv")
    frames = list(read_video("b.mp4"))[3:]
    assert len(frames) == 14 and np.max(frames) < 70


@pytest.mark.parametrize("rows", ["found.csv", "results/found.csv"])
@pytest.mark.parametrize("sources", [["in"], ["=a.png"], ["in/none.png"]])
def test_the_commands_own_csv_reads_back(here, detect, rows, sources):
    spotted = scene((30, 20, 50, 40))
    save(here / "=a.png", spotted), save(here / "in/a.png", spotted)
    save(here / "in/none.png", scene()), film(here / "in/b.mp4", moving(5))
    save_pages(here / "in/c.tif", [scene(), spotted])
    detect(*sources, "--output", rows, "--angles", "0")
    detect(*sources, "--classes", "green", "--blur", "out", "--boxes", rows)
    copies = [frame for path in (here / "out").iterdir() for frame in read_video(path)]
    assert copies and np.max(copies) < 70


def test_blurring_finds_objects_far_larger_than_those_of_training():
    model = eyespot.load(RELEASED / "channels" / "channels.safetensors")
    model = replace(model, sizes=(SizeRange(20, 80),))
    sample = make_scene(100, classes=1)
    nearest = Image.fromarray(sample.image).resize(tuple(4 * np.array(sample.size)))
    labels = sample.labels.moved(scale=4)
    search = for_blurring(model, {}, video=False)
    assert labels.size.min() > 100 and not len(model.detect(nearest))
    assert (
        iou(labels.xyxy, search.detector.detect(nearest, **search.options).xyxy).max(1).min() > 0.3
    )


@pytest.mark.parametrize("turns", range(4))
def test_a_face_is_hidden_whichever_way_its_photo_lies(turns):
    photo = np.ascontiguousarray(np.rot90(astronaut()[:400], turns))
    changed = np.rot90((eyespot.blur(photo) != photo).any(2), -turns)
    assert changed[70:170, 180:270].mean() > 0.99 and changed.mean() < 0.2


@pytest.mark.parametrize("degrees", [-105, -100])
def test_a_face_that_lies_on_its_side_is_searched_for_in_video(degrees):
    frame = Image.fromarray(astronaut()[:240, 104:344]).rotate(degrees)
    search = for_blurring(eyespot.load("face"), {}, video=True)
    found = search.detector.detect(frame, **search.options)
    assert iou(found[found.confidence > 0.9].xyxy, np.array([[60, 60, 180, 180]])).max() > 0.5


def test_the_second_look_finds_a_face_that_is_too_small_for_the_first():
    photo = Image.new("RGB", (640, 480), "grey")
    photo.paste(Image.fromarray(astronaut()[:256, 96:352]).reduce(9), (500, 100))
    face = eyespot.load("face")
    search = for_blurring(face, {}, video=True)
    first, both = (
        each.confidence[iou(each.xyxy, np.array([[509, 106, 520, 120]]))[:, 0] > 0.3].max(initial=0)
        for each in (face.detect(photo, min_confidence=0), search.detector.detect(photo))
    )
    assert both > first + 0.1


def test_a_turned_face_counts_only_if_the_second_look_agrees(monkeypatch):
    frame = Image.fromarray(astronaut()[:240, 104:344]).rotate(-105)
    search = for_blurring(eyespot.load("face"), {}, video=True)
    monkeypatch.setattr(type(search.detector), "_second_look", lambda *_: Detections())
    assert not len(search.detector.detect(frame, **search.options))
