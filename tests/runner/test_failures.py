"""What a run leaves behind when an input, an output or the whole of it fails."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from support.limits import posix, room_for
from support.spots import Spots, files, film, moving, save, save_pages, scene

ONE = scene((16, 8, 48, 40))
TWO = scene((16, 8, 48, 40), (60, 10, 80, 30))
CLASSIFIER = Path(__file__).parents[1] / "saved/v1/windows/classifier.safetensors"


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["detect", "spots"], "a.png"),
        (["detect", "spots"], "a.mp4"),
        (["classify", CLASSIFIER], "a.png"),
        (["track", "--box", "64,20,84,40"], "a.mp4"),
    ],
    ids=["picture", "video", "classify", "track"],
)
def test_a_run_that_read_nothing_leaves_earlier_rows_alone(here, cli, words, name):
    film(here / "a.mp4", moving(3)), save(here / "a.png", ONE)
    assert [cli(*words, name, "-o", "rows.csv")[0] for _ in range(2)] == [0, 0]
    before, listed = Path("rows.csv").read_bytes(), files(here)
    Path(name).write_bytes(b"torn")
    assert [cli(*words, name, "-o", rows)[0] for rows in ("rows.csv", "new.csv")] == [1, 1]
    assert Path("rows.csv").read_bytes() == before and files(here) == listed


def test_track_keeps_its_rows_on_a_late_fault(here, cli):
    path = film(here / "a.mkv", moving(100))
    path.write_bytes(path.read_bytes()[:-1500])
    status, _, err = cli(
        "track", "a.mkv", "--box", "64,20,84,40", "-o", "t.csv", "--annotate", "b.mp4"
    )
    assert status == 1 and "cut short" in err and not Path("b.mp4").exists()
    assert 30 < len(Path("t.csv").read_text().splitlines()) < 100


def test_overwrite_leaves_nothing_stale(here, cli, detect):
    for name in ("a.png", "b.png", "a-1.png"):
        save(here / "in" / name, TWO)
    film(here / "in/c.mp4", moving(3))
    save(here / "crops/other-model/a-2.png", ONE)
    options = "in", "--crops", "crops", "--blur", "out", "--overwrite"
    detect(*options)
    save(here / "in/a.png", ONE), Path("in/b.png").write_bytes(b"torn")
    film(here / "in/c.mp4", moving(1))
    assert cli("detect", "spots", *options)[0] == 1
    assert files("out") == ["a-1.png", "a.png", "c.mp4"]
    assert files("crops") == [
        "other-model/a-2.png",
        *(f"red/{name}" for name in ("a-1-1.png", "a-1-2.png", "a-1.png", "c.mp4/000000-1.jpg")),
    ]


@posix
def test_a_name_that_is_too_long_fails_that_output_alone(here, cli):
    picture, video = "a" * 251 + ".png", "b" * 251 + ".mp4"
    Spots(class_names=("red", "g" * 300)).save("spots")
    save(here / "in" / picture, ONE), save(here / "in/z.png", ONE)
    film(here / "in" / video, [scene((8, 8, 30, 30, 1, 255))] * 2)
    status, out, err = cli("detect", "spots", "in", "--crops", "crops", "--annotate", "out")
    assert (status, len(out.splitlines()), err.count("too long")) == (1, 4, 2)
    assert files("out") == [picture, video, "z.png"] and files("crops") == ["red/z-1.png"]


def test_a_picture_too_wide_for_webp_keeps_its_rows_and_other_copy(here, cli):
    save(here / "a.png", scene((16, 2, 48, 12), size=(16400, 14)))
    status, out, err = cli("detect", "spots", "a.png", "--blur", "b.webp", "--annotate", "c.png")
    assert (status, len(out.splitlines())) == (1, 1) and "16,383" in err
    assert files(here) == ["a.png", "c.png", "spots"]


@posix
@pytest.mark.parametrize(
    "words", ["a.png --blur z.jpg", "a.mp4 --blur z.mp4", "a.mp4 --output z.jsonl"]
)
def test_a_full_disk_is_one_line_and_the_earlier_file_stays(here, cli, detect, words):
    noise = np.random.default_rng(0).integers(0, 100, ONE.shape, np.uint8)
    save(here / "a.png", noise), film(here / "a.mp4", moving(20))
    detect(*words.split())
    before = (output := Path(words.split()[-1])).read_bytes()
    with room_for(len(before) - 50):
        status, _, err = cli("detect", "spots", *words.split(), "--overwrite")
    assert (status, err.count("\n")) == (1, 1) and output.name in err
    assert output.read_bytes() == before and not list(here.glob(".partial-*"))


@posix
def test_sigterm_leaves_no_partial_file(here, monkeypatch):
    Spots(delay=0.05).save("spots")
    film(here / "a.mp4", moving(400))
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    start = "import support.spots; from eyespot.cli.main import run; run()"
    command = [sys.executable, "-c", start, "detect", "spots", "a.mp4", "--annotate", "b.mp4"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(here.glob(".partial-*")):
            time.sleep(0.02)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM and files(here) == ["a.mp4", "spots"]


def test_classify_and_segment_take_every_page(here, cli):
    save_pages(here / "a.tif", moving(3))
    assert cli("classify", CLASSIFIER, "a.tif")[1].count('"frame"') == 3
    assert cli("segment", "skin", "a.tif", "-o", "masks")[1].count('"frame"') == 3
    assert files("masks") == [f"a.tif/00000{n}.png" for n in range(3)]
    assert "--overwrite" in cli("segment", "skin", "a.tif", "-o", "masks")[2]
