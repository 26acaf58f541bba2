from dataclasses import dataclass

import numpy as np
import pytest
from support.spots import Spots, film, save, scene

import eyespot
from eyespot import read_image


@dataclass(frozen=True, eq=False, kw_only=True)
class Blue(Spots, kind="test-blue-spots"):
    class_names: tuple[str, ...] = ("blue",)

    def find(self, pixels, search):
        return super().find(pixels[..., ::-1], search)


# A red spot at 0.76, and blue ones at 0.97 and 0.62.
SCENE = scene((8, 20, 24, 36, 0, 220), (40, 20, 56, 36, 2, 250), (72, 20, 88, 36, 2, 200))


@pytest.fixture
def both():
    return eyespot.combine(Spots(), Blue(threshold=0.9))


def test_each_model_keeps_its_own_threshold(both, tmp_path):
    found = both.detect(SCENE)
    assert (found.class_name.tolist(), found.class_id.tolist()) == (["blue", "red"], [2, 0])
    assert found[0].replace(class_id=0) == Blue(threshold=0.9).detect(SCENE)
    assert len(both.detect(SCENE, min_confidence=0.6)) == len(both.with_costs().detect(SCENE)) == 3
    assert both.detect(SCENE, region=(30, 0, 96, 64)) == found[0]
    assert both.detect(SCENE, classes=["red"]) == found[1]
    both.save(tmp_path / "both.safetensors")
    assert eyespot.load(tmp_path / "both.safetensors").detect(SCENE) == found


@pytest.mark.parametrize("track", [False, True])
def test_so_it_does_in_a_stream(both, track):
    for found in both.stream(track=track).run([SCENE] * 5):
        assert found.replace(track_id=None) == both.detect(SCENE)


def test_one_run_hides_what_either_model_finds(here, detect):
    Blue(threshold=0.9).save("blue")
    save(here / "in/a.png", SCENE), film(here / "in/b.mp4", [SCENE] * 3)
    assert [row["class_name"] for row in detect("in/a.png", "--also", "blue")] == ["blue", "red"]
    detect("in", "--also", "blue", "--blur", "out")
    assert np.array_equal(read_image("out/a.png"), scene())
    assert np.max(list(eyespot.read_video("out/b.mp4"))) < 70
