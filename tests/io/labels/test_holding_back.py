"""Pictures that would flatter the figures are held back together."""

import numpy as np
import pytest

from eyespot import Sample
from eyespot.io.synthetic.scenes import make_scene
from eyespot.training.split import validation_split
from eyespot.training.training_set import build_training_set


@pytest.mark.parametrize("bond", ["pixels", "group"])
def test_near_duplicates_and_shots_stay_on_one_side(bond):
    samples = []
    for number in range(36):
        family, member = divmod(number, 3)
        scene = make_scene(family if bond == "pixels" else number, size=(160, 120))
        pixels = (scene.image * (1 - member / 20)).astype(np.uint8)
        group = str(family) if bond == "group" else None
        samples.append(Sample(pixels, scene.labels, image_id=family, group=group))
    fitted, held, _ = validation_split(build_training_set(samples, []))
    families = [{picture.sample.image_id for picture in part} for part in (fitted, held)]
    assert families[1] and not families[0] & families[1]
