"""`eyespot count` and `eyespot.count`, on squares whose numbers and ways are known."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from support.spots import Spots, film, save, save_pages, scene

import eyespot
from eyespot.apps.count.places import make_places
from eyespot.detector import SearchOptions
from eyespot.training.holdout import count_threshold

THREE = scene((2, 4, 12, 14), (30, 4, 40, 14), (70, 40, 80, 50, 0, 200))
MIDDLE = (100, 0, 100, 64)


def walk(lefts, top=20):
    """A red square at each of these places; None hides it."""
    spots = ([] if left is None else [(left, top, left + 16, top + 16)] for left in lefts)
    return [scene(*own, size=(200, 64)) for own in spots]


def red(images, tmp_path, **options):
    return eyespot.count(Spots(), film(tmp_path / "a.mp4", images), classes=["red"], **options)


def test_pictures_get_a_row_for_each_class_and_totals(cli, here):
    save(here / "in" / "=a.png", THREE)
    save(here / "in" / "b.png", scene())
    (here / "in" / "c.png").write_bytes(b"broken")
    for _ in range(2):  # The second run replaces the first one's rows.
        status, _, errors = cli("count", "spots", "in", "-o", "counts.csv")
        assert status == 1
        assert "c.png" in errors
        assert "In all: 3 red" in errors
    with (here / "counts.csv").open() as file:
        head, *rows = csv.reader(file)
    assert head == ["source", "class_name", "count"]
    assert [row[1:] for row in rows] == [["red", "3"], ["green", "0"], ["red", "0"], ["green", "0"]]


def test_zones_pages_and_drawn_copies(cli, here):
    save_pages(here / "a.tif", [THREE, scene()])
    zones = "--zone", "=1+1=0,0,96,0,0,64", "--zone", "60,30,96,64"
    words = "a.tif", *zones, "--classes", "red", "--format", "csv", "--annotate", "drawn"
    status, out, _ = cli("count", "spots", *words)
    assert (status, out.splitlines()[0]) == (0, "source,frame,place,class_name,count")
    assert out.splitlines()[1:4] == [
        "a.tif,0,'=1+1,red,2",
        "a.tif,0,zone 2,red,1",
        "a.tif,1,'=1+1,red,0",
    ]
    assert len(list(eyespot.read_video(here / "drawn" / "a.tif"))) == 2


def test_a_point_on_a_shared_edge_is_in_one_zone():
    zones = make_places((), [(0, 0, 5, 10), (5, 0, 10, 5), (5, 5, 10, 10)])
    points = np.array([[5.0, 2], [5, 5], [7, 5], [11, 5]])
    assert sum(zone.holds(points) for zone in zones).tolist() == [1, 1, 1, 0]


def test_each_class_has_its_threshold_for_counting(tmp_path):
    replace(Spots(), count_thresholds=(0.8, 0.1)).save(tmp_path / "model")
    model = eyespot.load(tmp_path / "model")
    image = scene((2, 4, 12, 14), (30, 4, 40, 14, 0, 200), (70, 40, 80, 50, 1, 140))

    def counts(model, **options):
        return [row["count"] for row in eyespot.count(model, image, **options)]

    assert counts(model) == [1, 1]
    assert counts(model, min_confidence=0.5) == counts(Spots()) == [2, 0]
    assert counts(eyespot.combine(model, Spots(class_names=("other",)))) == [1, 1, 2]


def test_the_threshold_lies_between_the_objects_and_the_false_alarms():
    confidences = [np.array([0.9, 0.4, 0.1]), np.array([0.42, 0.12, 0.1])]
    assert 0.2 < count_threshold(confidences, np.array([2, 1])) < 0.35


def test_an_object_hidden_while_it_crosses_counts_once(tmp_path):
    lefts = [None if 70 < left < 120 else left for left in range(4, 180, 2)]
    (row,) = red(walk(lefts), tmp_path, lines={"door": MIDDLE})
    assert (row["place"], row["count"], row["in"], row["out"]) == ("door", 1, 1, 0)


@pytest.mark.parametrize(
    ("lefts", "line", "expected"),
    [
        (range(180, 4, -4), MIDDLE, (1, 0, 1)),
        (range(180, 4, -4), (100, 64, 100, 0), (1, 1, 0)),
        ([*range(40, 140, 4), *range(140, 40, -4)], MIDDLE, (1, 1, 1)),
        (range(4, 180, 4), (100, 45, 100, 64), (1, 0, 0)),
        ([*range(60, 92, 2), *[91, 93] * 20], MIDDLE, (1, 0, 0)),
        (range(84, 180, 4), MIDDLE, (1, 1, 0)),
        ([None] * 9 + [84, 92, 100, 108] + [None] * 9, MIDDLE, (0, 0, 0)),
        ([*range(4, 184, 4), *[None] * 5, *range(4, 184, 4)], MIDDLE, (2, 2, 0)),
    ],
    ids=["out", "reversed", "back", "past the end", "jitter", "early", "flicker", "conveyor"],
)
def test_crossings(tmp_path, lefts, line, expected):
    (row,) = red(walk(lefts), tmp_path, lines=[line])
    assert (row["count"], row["in"], row["out"]) == expected


def test_another_colour_on_the_same_course_is_another_object(tmp_path):
    images = walk([None if 80 < left < 100 else left for left in range(4, 180, 2)])
    for image in images[45:]:
        image[image[..., 0] > 110, 2] = 255
    assert red(images, tmp_path)[0]["count"] == 2


def test_periods_hold_what_was_confirmed_after_their_end(cli, here):
    film(here / "a.mp4", walk([None] * 15 + [*range(76, 176, 4)] + [None] * 20))
    places = "--line", "100,0,100,64", "--zone", "end=160,0,200,64"
    words = "a.mp4", *places, "--every", "1", "--classes", "red", "--annotate", "drawn.mp4"
    status, out, errors = cli("count", "spots", *words)
    rows = [tuple(json.loads(line).values())[1:] for line in out.splitlines()]
    assert (status, rows[1::2]) == (
        0,
        [(0, 1, "end", "red", 0), (1, 2, "end", "red", 1), (2, 2.4, "end", "red", 0)],
    )
    assert [row[4:] for row in rows[::2]] == [(1, 1, 0), (1, 0, 0), (0, 0, 0)]
    assert "60 frames" in errors
    assert "In all: 1 red\nline 1: red 1 in and 0 out\nend: 1 red" in errors
    frames = list(eyespot.read_video(here / "drawn.mp4"))
    assert len(frames) == 60
    assert frames[0][50:, 159:162, 1].max(1).min() > 120  # The zone's edge.


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--line", "1,2,3,4"], "need video"),
        (["--every", "5"], "need video"),
        (["--every", "0"], "seconds or more"),
        (["--line", "1,2,1,2"], "two different points"),
        (["--line", "1,2,3"], "an x and a y"),
        (["--zone", "0,0,1,1,nan,2"], "an x and a y"),
        (["--zone", "0,0,1,1,2,2"], "with an area"),
        (["--zone", "a=0,0,5,5", "--zone", "a=1,1,5,5"], "are named 'a'"),
        (["--confirm", "-1"], "from 0 up"),
        (["--format", "yolo"], "not yolo"),
        (["--annotate", "a.png"], "input"),
    ],
)
def test_refusals(cli, here, words, message):
    save(here / "a.png", THREE)
    status, out, errors = cli("count", "spots", "a.png", *words)
    assert (status, out) == (1, "")
    assert message in errors


def test_person_looks_for_smaller_people_in_small_frames():
    person = eyespot.load("person").stream().detector
    sizes = [person.reduction(size, SearchOptions())[1] for size in ((768, 576), (1920, 1080))]
    assert [round(each.min_size) for each in sizes] == [37, 56]
