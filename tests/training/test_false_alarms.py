import numpy as np
import pytest
from support.things import PARTS, part, pasted, pose, texture, with_part, write

import eyespot


def test_a_look_alike_among_the_negatives_is_no_longer_found(tmp_path):
    name, bench = next(iter(PARTS)), np.full((300, 400), 60, "u1")
    real = with_part(bench, name, 200, 150)
    broken = real.copy()
    broken[:, 215:] = 60
    write(tmp_path / "broken.png", broken)
    assert eyespot.train({name: part(name)}, method="chamfer").detect(broken)
    detector = eyespot.train({name: part(name)}, method="chamfer", negatives=tmp_path)
    assert not detector.detect(broken) and len(detector.detect(real)) == 1


def test_a_negative_that_shows_the_object_is_named(tmp_path):
    pytest.importorskip("faiss")
    cover = texture(3)
    write(tmp_path / "shelf.png", pasted(texture(40, 400, 400), cover, pose(cover, 200, 200)))
    with pytest.raises(eyespot.TrainingError, match=r"shelf\.png is among the negatives"):
        eyespot.train({"cover": cover}, method="instances", negatives=tmp_path)
