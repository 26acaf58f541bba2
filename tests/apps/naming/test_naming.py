import itertools
import json

import numpy as np
import pytest

import eyespot
from benchmarks.cast import made_up_cast, made_up_face, write_film, write_photos
from eyespot.apps.naming.appearance import Appearance
from eyespot.apps.naming.photos import _matched, name_photos
from eyespot.apps.naming.video import name_video, spread_names
from eyespot.methods.faces.alignment import Face, confirmed
from eyespot.ops.boxes import centres

EXTRAS = {f"extra {n}": [made_up_face(n, 0)] for n in range(20, 26)}


def right(found, names, places):
    for name, place in zip(names, places, strict=True):
        near = found[np.hypot(*(centres(found.xyxy) - place).T) < 25]
        yield near.class_name.tolist() == [name]


def test_a_film_is_named_from_its_script(cli, tmp_path):
    truth = write_film(tmp_path, made_up_cast(), EXTRAS, shots=14)
    video, subtitles, script = (tmp_path / name for name in ("film.mp4", "film.srt", "script.txt"))
    frames = name_video(video, subtitles, script, min_size=40).by_frame()
    assert np.mean([r for shot, *rest in truth for r in right(frames[shot[9]], *rest)]) >= 0.8
    texts, drawn = ("--subtitles", subtitles, "--script", script), tmp_path / "named.mp4"
    status, out, _ = cli("name", video, *texts, "--min-size", 40, "--annotate", drawn)
    rows = [json.loads(line) for line in out.splitlines()]
    assert status == 0
    assert [row["class_name"] for row in rows] == [n for f in frames for n in f.class_name]
    assert sum(1 for _ in eyespot.read_video(drawn)) == len(frames)
    assert "is an input" in cli("name", video, *texts, "-o", script, "--overwrite")[2]


def test_a_stranger_does_not_get_the_only_name_left():
    looks = [Appearance() for _ in range(3)]
    for look, direction in zip(looks, (0, 0, 1), strict=True):
        look.face[direction] = 1
    chances = spread_names(looks, np.array([[1.0, 0], [0, 0], [0, 0]]))
    assert (chances > 0.6).tolist() == [[True, False], [True, False], [False, False]]


def test_captioned_photos_are_named(cli, tmp_path):
    truth = write_photos(tmp_path, made_up_cast(shots=12), EXTRAS, count=24)
    photos, captions = tmp_path / "photos", tmp_path / "captions.csv"
    faces = name_photos(photos, captions).faces
    assert np.mean([r for path, rest in truth.items() for r in right(faces[path], *rest)]) >= 0.8
    (photos / "broken.jpg").write_bytes(b"not a picture")
    status, out, err = cli("name", photos, "--captions", captions, "--annotate", tmp_path / "out")
    assert (status, "broken.jpg" in err) == (1, True)
    assert len(out.splitlines()) == sum(map(len, faces.values()))
    assert len(list((tmp_path / "out").iterdir())) == 24


def test_a_lone_photo_is_named_only_where_the_caption_leaves_no_doubt(tmp_path):
    truth = write_photos(tmp_path, made_up_cast(), count=12)
    path = next(path for path, (names, _) in truth.items() if len(names) == 2)

    def said(caption):
        found = name_photos({path: caption}).faces[path]
        return found[np.argsort(found.xyxy[:, 0])].class_name.tolist()

    assert said("Ida Roy (right) and Bo Wu (left)") == ["Bo Wu", "Ida Roy"]
    assert said("Ida Roy and Bo Wu") == said("a sunny day") == ["unknown", "unknown"]


def test_a_sure_detection_outweighs_hesitant_landmarks_but_not_lost_ones():
    found = eyespot.Detections([[0, 0, 9, 9]] * 4, [0.98, 0.98, 0.6, 0.6])
    faces = [Face(None, None, confidence) for confidence in (0.3, 0.01, 0.3, 0.9)]
    assert confirmed(found, faces).tolist() == [True, False, False, True]
    assert len(found[:0][confirmed(found[:0], [])]) == 0


def test_matching_agrees_with_counting_every_assignment():
    odds, exact = np.random.default_rng(0).uniform(0.1, 6, (2, 3)), np.zeros((2, 4))
    for a, b in itertools.product(range(4), repeat=2):
        if a != b or a == 3:
            exact[(0, 1), (a, b)] += np.append(odds[0], 1)[a] * np.append(odds[1], 1)[b]
    found = _matched(odds.ravel(), *np.indices((2, 3)).reshape(2, -1)).reshape(2, 3)
    assert found == pytest.approx(exact[:, :3] / exact[0].sum(), abs=0.04)
