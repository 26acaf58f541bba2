"""Every writer replaces an earlier output of its own kind, and nothing else unasked."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save
from support.limits import posix, room_for
from support.spots import Spots, film, moving, scene

import eyespot
from eyespot import OutputError
from eyespot.apps.search.sheet import write_sheet
from eyespot.opencv import HOGDescriptor
from eyespot.output.pictures import write_image

SAVED = Path(__file__).parent / "saved" / "v1"
HOG = SAVED / "windows" / "hog.safetensors"
CALIBRATION = b'<?xml version="1.0"?>\n<opencv_storage>\n<fx>500</fx>\n</opencv_storage>\n'
FOREIGN_MODEL = save({"weight": np.ones(3)}, {"format": "pt"})
NOISE = np.random.default_rng(0).integers(0, 256, (8, 64, 96, 3), np.uint8)


def write_video(path, **options):
    with eyespot.VideoWriter(path, **options) as writer:
        for image in NOISE:
            writer.write(image)


def write_report(path, **options):
    sample = eyespot.Sample(scene((8, 8, 30, 30)), eyespot.Detections([8, 8, 30, 30], 1, 0, "red"))
    eyespot.evaluate(Spots(), [sample]).write_report(path, **options)


CALLS = {
    "model.safetensors": Spots().save,
    "labels.json": lambda path, **options: eyespot.write_coco(path, [], ["cone"], **options),
    "hog.yml": HOGDescriptor().save,
    "report.html": write_report,
    **dict.fromkeys(["a.mp4", "a.mov", "a.mkv", "a.webm"], write_video),
    **dict.fromkeys(
        ["sheet.jpg", "sheet.png", "sheet.webp", "sheet.tif"],
        lambda path, **options: write_sheet(path, NOISE[0], **options),
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_replaces_only_its_own_kind(tmp_path, name):
    path, write = tmp_path / name, CALLS[name]
    path.write_bytes(FOREIGN_MODEL)
    with pytest.raises(OutputError, match="overwrite=True"):
        write(path)
    assert path.read_bytes() == FOREIGN_MODEL
    write(path, overwrite=True)
    first = path.stat().st_ino
    write(path)
    assert path.stat().st_ino != first and list(tmp_path.iterdir()) == [path]


@posix
@pytest.mark.parametrize("share", [0.1, 0.99])
@pytest.mark.parametrize("name", CALLS)
def test_a_full_disk_is_named_and_leaves_the_earlier_file_whole(tmp_path, name, share):
    CALLS[name](path := tmp_path / name)
    before = path.read_bytes()
    with pytest.raises(OSError, match=name), room_for(int(share * len(before))):
        CALLS[name](path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize(
    ("words", "name", "content"),
    [
        (["export", SAVED / "cascade/haar.safetensors"], "camera.xml", CALIBRATION),
        (["export", HOG], "camera.xml", CALIBRATION),
        (["show", HOG, "-o"], "thesis.pdf", b"%PDF-1.5 /Creator (Figure by eyespot)"),
        *((["show", HOG, "-o"], f"a.{end}", b"mine") for end in ("png", "jpg", "svg")),
    ],
    ids=["cascade", "hog", "pdf", "png", "jpg", "svg"],
)
def test_a_command_replaces_only_its_own_kind(here, cli, words, name, content):
    Path(name).write_bytes(content)
    status, _, err = cli(*words, name)
    assert (status, Path(name).read_bytes()) == (1, content) and "--overwrite" in err
    assert (cli(*words, name, "--overwrite")[0], cli(*words, name)[0]) == (0, 0)


def test_training_spares_another_programs_model_and_its_own_input(here, cli):
    Path("theirs.safetensors").write_bytes(FOREIGN_MODEL)
    assert "--overwrite" in cli("train", ".", "-o", "theirs.safetensors")[2]
    Spots().save("a.safetensors")
    rescoring = "--method", "context", "--set", "detector=a.safetensors"
    assert "is an input" in cli("train", ".", *rescoring, "-o", "a.safetensors", "--overwrite")[2]


def test_a_video_is_never_written_over_its_source(tmp_path):
    source = film(tmp_path / "a.mp4", moving(2))
    with pytest.raises(OutputError, match="is an input"):
        eyespot.VideoWriter(source, like=source, overwrite=True)


@pytest.mark.parametrize(
    ("name", "width", "cause"),
    [("a" * 300 + ".png", 9, "too long"), ("a.webp", 16384, "16,383"), ("a.jpg", 65501, "65,500")],
    ids=["name", "webp", "jpeg"],
)
def test_a_picture_that_cannot_be_written_says_why(tmp_path, name, width, cause):
    with pytest.raises(OutputError, match=cause):
        write_image(tmp_path / name, np.zeros((2, width, 3), np.uint8))
    assert not list(tmp_path.iterdir())


@posix
def test_a_private_file_stays_private(tmp_path):
    Spots().save(path := tmp_path / "a.safetensors")
    path.chmod(0o600)
    Spots().save(path)
    assert path.stat().st_mode & 0o777 == 0o600
