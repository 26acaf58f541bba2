"""A model with any array edited is refused, or else runs; with bounds checks on, within bounds."""

import dataclasses
import warnings

import numpy as np
import pytest
from support import RELEASED
from support.things import pasted, pose, texture, with_part

import eyespot
from eyespot.storage import Stored

pytest.importorskip("faiss")
pytestmark = pytest.mark.kernels

BOOK = texture(1)[..., 1].copy()
SCENE = with_part(
    pasted(np.zeros((200, 260), np.uint8), BOOK, pose(BOOK, 80, 100, 0, 0.6)),
    "arrow",
    200,
    100,
    0,
    0.6,
)


def damaged(part, random):
    if isinstance(part, np.ndarray):
        if random.random() < 0.2:
            return part[: random.integers(len(part) + 1)]
        values = np.array([0, 1, 2, 63, 255, -1, 1e-30, 1e4, 1e30])
        spots = random.random(part.shape) < random.choice([0.02, 0.5, 1])
        return np.where(spots, random.choice(values, 1).astype(part.dtype), part)
    fields = [f.name for f in dataclasses.fields(part)]
    names = [n for n in fields if isinstance(getattr(part, n), np.ndarray | Stored)]
    if not names:
        return part
    name = random.choice(names)
    return dataclasses.replace(part, **{name: damaged(getattr(part, name), random)})


@pytest.mark.parametrize("name", ["instances/instances", "chamfer/chamfer"])
def test_edited_arrays_never_crash(name):
    model, random, ran = eyespot.load(RELEASED / f"{name}.safetensors"), np.random.default_rng(0), 0
    assert len(model.detect(SCENE)) == 1
    for _ in range(150):
        with warnings.catch_warnings(action="ignore"):
            try:
                found = damaged(model, random).detect(SCENE, min_confidence=0)
            except eyespot.ModelError:
                continue
        assert np.isfinite(found.xyxy).all()
        ran += 1
    assert 20 < ran < 140
