"""What other systems, processors and library versions do differently."""

import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from support.spots import Spots, moving

import eyespot
from eyespot import files
from eyespot.io import cameras, video


def run(*arguments, **variables):
    environment = {**os.environ, **variables}
    return subprocess.run([sys.executable, *arguments], capture_output=True, env=environment)


@pytest.fixture
def clip(tmp_path):
    with eyespot.VideoWriter(tmp_path / "clip.mp4") as writer:
        for image in moving(6):
            writer.write(image)
    return tmp_path / "clip.mp4"


def test_a_processor_without_avx_gives_the_same_sums():
    code = """
import numpy as np
from eyespot.learn.network import Layer, Network
rng = np.random.default_rng(0)
layer = Layer.rounded(rng.normal(size=(16, 1, 4, 16)), np.zeros(16))
print(Network((layer,), (1, 4, 16)).run(rng.integers(256, size=(3, 1, 4, 16), dtype="u1")))
"""
    usual, plain = run("-c", code), run("-c", code, NUMBA_ENABLE_AVX="0")
    assert plain.returncode == 0, plain.stderr
    assert plain.stdout == usual.stdout != b""


def test_a_video_whose_tags_are_not_utf8_is_read(clip):
    content = clip.read_bytes()
    assert b"VideoHandler" in content
    clip.write_bytes(content.replace(b"VideoHandler", "Vidéo caméra".encode("latin-1")))
    assert len(list(eyespot.read_video(clip))) == 6


class Hesitant:
    """A container that has nothing ready before each packet."""

    def __init__(self, container, *, for_ever=False):
        self.container, self.packets, self.for_ever = container, container.demux(), for_ever

    def __getattr__(self, name):
        return getattr(self.container, name)

    def demux(self):
        if not self.for_ever:
            if (packet := next(self.packets, None)) is None:
                return
            yield packet
        raise av.BlockingIOError(35, "Resource temporarily unavailable")


def test_a_camera_with_no_frame_ready_is_asked_again_but_not_for_ever(clip, monkeypatch):
    monkeypatch.setattr(video, "_open", lambda *_: Hesitant(av.open(str(clip))))
    assert len(list(eyespot.read_video(clip))) == 6
    monkeypatch.setattr(video, "_open", lambda *_: Hesitant(av.open(str(clip)), for_ever=True))
    monkeypatch.setattr(cameras, "_TIMEOUT_SECONDS", 0.01)
    with pytest.raises(eyespot.InputError):
        list(eyespot.read_video(clip))


@pytest.mark.parametrize("command", ["detect", "evaluate"])
def test_redirected_output_is_utf8_whatever_the_code_page(tmp_path, command):
    model, picture = tmp_path / "model", tmp_path / "a.png"
    Spots(class_names=("конус",)).save(model)
    Image.fromarray(next(iter(moving(1)))).save(picture)
    sample = eyespot.Sample(picture, eyespot.Detections([1, 1, 9, 9], class_name="конус"))
    eyespot.write_coco(tmp_path / "labels.json", [sample])
    arguments = [command, str(model), str(picture if command == "detect" else tmp_path)]
    arguments += ["--format", "csv"] * (command == "detect")
    code = f"import support.spots, eyespot.cli.main as main; main.run({arguments!r})"
    path = os.pathsep.join(sys.path)
    done = run("-c", code, PYTHONIOENCODING="cp1252", PYTHONPATH=path)
    assert done.returncode == 0, done.stderr
    assert "конус" in done.stdout.decode("utf-8")


def test_a_file_that_a_scanner_holds_is_replaced_once_it_lets_go(tmp_path, monkeypatch):
    refusals, replace = iter(np.ones(2)), Path.replace

    def held(scratch, target):
        if next(refusals, 0):
            error = PermissionError(13, "The file is being used by another process")
            error.winerror = 32
            raise error
        return replace(scratch, target)

    monkeypatch.setattr(Path, "replace", held)
    with files.replacing(tmp_path / "rows.csv") as scratch:
        scratch.write_text("rows")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("rows.csv", "rows")]
