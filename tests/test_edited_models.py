"""Every method's saved model, edited at random and given a matching checksum.

Each must be refused or run. With bounds checks on, that shows that no index goes unchecked.
EYESPOT_FUZZ_ROUNDS makes the run longer.
"""

import json
import os
import warnings

import numpy as np
import pytest
from safetensors.numpy import save_file
from support import RELEASED

import eyespot
from eyespot import storage
from eyespot.io.synthetic.scenes import make_scene
from eyespot.parts.keypoints import KeypointModel

SAVED = sorted(RELEASED.glob("*/*.safetensors"))
ROUNDS = int(os.environ.get("EYESPOT_FUZZ_ROUNDS", "25"))
ODD = (0, -1, 1, 2, 3, 7, 1000, 2**31, -0.5, 0.001, 1e30, float("nan"), None, "x", [], True)


def places(value):
    """Every (container, key) of a description."""
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        if key not in ("kind", "tensor", "training"):
            yield value, key
            if isinstance(member, dict | list):
                yield from places(member)


def edit(model, tensors, rng):
    if tensors and rng.random() < 0.5:
        name = sorted(tensors)[rng.integers(len(tensors))]
        values = tensors[name].copy()
        if values.ndim and rng.random() < 0.5:
            axis = rng.integers(values.ndim)
            kept = rng.choice([0, max(values.shape[axis] - 1, 0), values.shape[axis] + 1])
            values = values.take(range(kept), axis, mode="wrap") if values.size else values
        elif values.size:
            values.flat[rng.integers(values.size, size=3)] = rng.choice(
                [-1, 0, 127, 2**15, 2**30], 3
            )
        tensors[name] = values
    else:
        options = list(places(model))
        owner, key = options[rng.integers(len(options))]
        near = isinstance(owner[key], int | float) and rng.random() < 0.5
        owner[key] = (
            owner[key] + int(rng.choice([-1, 1, 4])) if near else ODD[rng.integers(len(ODD))]
        )


def use(model, image):
    if isinstance(model, eyespot.Detector):
        model.detect(image, min_confidence=0)
    elif isinstance(model, KeypointModel):
        model.locate(image)
    else:
        (model.classify if isinstance(model, eyespot.Classifier) else model.segment)(image)


@pytest.mark.kernels
@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_an_edited_model_is_refused_or_runs(path, tmp_path):
    image, edited, failures = (
        make_scene(0, size=(96, 80)).image,
        tmp_path / "edited.safetensors",
        [],
    )
    kind = type(storage.load(path, storage.Stored))
    use(storage.load(path, kind), image)  # Unedited, it must not refuse.
    for seed in range(ROUNDS):
        header, tensors = storage._read(path)
        edit(header["model"], tensors, np.random.default_rng(seed))
        header["checksum"] = storage._checksum(header["model"], tensors)
        save_file(tensors, edited, {"eyespot": json.dumps(header)})
        try:
            with warnings.catch_warnings(action="ignore"):
                use(storage.load(edited, kind), image)
        except eyespot.EyespotError:
            pass
        except Exception as error:
            failures.append(f"{seed}: {error!r:.150}")
    assert not failures, "\n".join(failures)
