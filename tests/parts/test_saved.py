"""Models of format version 1 keep loading, and keep giving the same results.

Running this file as a script writes them anew.
"""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from support import RELEASED

import eyespot
from eyespot import storage
from eyespot.io.synthetic.scenes import make_scene
from eyespot.parts.keypoints import KeypointModel
from eyespot.parts.puppets import make_puppets

SAVED = RELEASED / "parts"
PICTURES = {
    "dpm": "lawn",
    "voting": "lawn",
    "pose": "puppet",
    "rectangles": "puppet",
    "keypoints": "puppet",
}


def result(name):
    model, picture = SAVED / f"{name}.safetensors", SAVED / f"{PICTURES[name]}.png"
    if name == "keypoints":
        return storage.load(model, KeypointModel).locate(picture).ravel().tolist()
    best = eyespot.load(model).detect(picture, min_confidence=0)[0]
    extra = best.keypoints if best.parts is None else best.parts
    return [*best.xyxy[0].tolist(), 100 * best.confidence[0], *extra.ravel().tolist()]


@pytest.mark.parametrize("name", PICTURES)
def test_a_saved_model_gives_its_saved_result(name):
    expected = json.loads((SAVED / "found.json").read_text())[name]
    np.testing.assert_allclose(result(name), expected, atol=0.1)


def write():
    SAVED.mkdir(exist_ok=True)
    scenes, puppets = [make_scene(n, size=(200, 160)) for n in range(13)], make_puppets(21)
    Image.fromarray(scenes.pop().image).convert("L").save(SAVED / "lawn.png")
    Image.fromarray(puppets[20].image).convert("L").save(SAVED / "puppet.png")
    trunks = [
        s.with_labels(s.labels.replace(keypoints=s.labels.keypoints[:, :3])) for s in puppets[:20]
    ]
    trunks = replace(puppets, samples=tuple(trunks), keypoint_names=puppets.keypoint_names[:3])
    models = {
        "dpm": eyespot.train(scenes, method="dpm", parts=2, hard_negatives=200, part_rounds=1),
        "voting": eyespot.train(
            scenes, method="voting", words=12, examples=200, hard_negatives=200
        ),
        "pose": eyespot.train(trunks, method="pose", types=1, rounds=6),
        "rectangles": eyespot.train(puppets[:20], method="pose", appearance="rectangles"),
        "keypoints": KeypointModel.fit(
            [s.image for s in trunks], [s.labels.keypoints[0, :, :2] for s in trunks]
        ),
    }
    for name, model in models.items():
        model.save(SAVED / f"{name}.safetensors")
    found = {name: np.round(result(name), 2).tolist() for name in PICTURES}
    (SAVED / "found.json").write_text(json.dumps(found) + "\n")


if __name__ == "__main__":
    write()
