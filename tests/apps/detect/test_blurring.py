import numpy as np
import pytest
from support.spots import film, moving, save, scene

from eyespot import Detections, read_image, read_video
from eyespot.output.redaction import carried, redact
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
