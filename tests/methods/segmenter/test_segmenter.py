import json
import pickle

import numpy as np
import pytest
from PIL import Image
from skimage.data import astronaut
from support import RELEASED
from support.paint import blob, write_masks

import eyespot
from eyespot.io.masks import pair_masks, read_mask
from eyespot.methods.segmenter.colour_histograms import SPACES
from eyespot.report.figures import show


@pytest.fixture
def folders(tmp_path):
    return write_masks(tmp_path)


@pytest.fixture(scope="module")
def model():
    return eyespot.load_segmenter(RELEASED / "segmenter" / "segmenter.safetensors")


@pytest.mark.parametrize("space", SPACES)
def test_a_colour_is_learned_in_every_space(folders, space):
    segmenter, (rgb, mask) = eyespot.train_segmenter(*folders, space=space), blob(90, 50, seed=9)
    assert (segmenter.segment(rgb) != mask).mean() < 0.002
    assert (segmenter.segment(rgb, field=False) != mask).mean() < 0.002


def test_one_picture_is_enough(tmp_path):
    rgb, mask = blob(90, 50, size=8, seed=9)
    assert (eyespot.train_segmenter(*write_masks(tmp_path, 1)).segment(rgb) == mask).all()


def test_the_saved_model_gives_the_same_results(model):
    rgb, mask = blob(90, 50, seed=9)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).segment(rgb), mask)
    np.testing.assert_array_equal(model.segment(rgb[..., ::-1], bgr=True), mask)
    assert model.probability(np.uint8([[[0, 255, 0]]]))[0, 0] == pytest.approx(0.0132, abs=1e-3)


def test_prior_and_costs_follow_bayes_rule(folders):
    green = np.uint8([[[0, 255, 0]]])
    even = eyespot.train_segmenter(*folders, prior=0.5)
    assert even.probability(green)[0, 0] == pytest.approx(1 / 6)
    assert even.with_costs(miss=6).segment(green, field=False).all()
    assert not even.with_costs(miss=4).segment(green, field=False).any()


def test_a_large_picture_keeps_its_sharp_edges(model):
    rgb, mask = blob(700, 500, size=200, shape=(1000, 1500))
    assert (model.segment(rgb) != mask).sum() < 0.002 * mask.sum()


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (33, 2), (31, 65), (2, 200_000)])
def test_any_size(model, shape):
    rgb = np.broadcast_to(np.uint8([230, 120, 40]), (*shape, 3))
    assert model.segment(rgb).shape == model.probability(rgb, context=True).shape == shape
    assert model.segment(rgb).all()


def test_the_skin_model_marks_a_face_and_not_a_helmet():
    skin = eyespot.load_segmenter("skin")
    mask = skin.segment(astronaut())
    assert mask[110:135, 200:245].mean() > 0.8
    assert mask[400:, 330:480].mean() < 0.05
    assert len(show(skin, astronaut()).axes) == 6


def test_skin_reaches_its_target(data):
    skin, counts = eyespot.load_segmenter("skin"), np.zeros(2)
    for picture, path in pair_masks(data / "skin/test/images", data / "skin/test/masks"):
        found, mask = skin.segment(picture), read_mask(path)
        counts += 2 * (found & mask).sum(), found.sum() + mask.sum()
    assert counts[0] / counts[1] >= 0.70


@pytest.mark.parametrize("form", ["ones", "ones 16", "red", "jpeg", "alpha", "palette"])
def test_masks_as_tools_save_them(tmp_path, form):
    mask = blob(80, 60)[1]
    ones, path = mask.astype(np.uint8), tmp_path / ("m.jpg" if form == "jpeg" else "m.png")
    levels = {
        "ones 16": ones.astype(np.uint16),
        "red": ones[..., None] * np.uint8([128, 0, 0]),
        "jpeg": ones * 255,
        "alpha": ones[..., None] * np.uint8([0, 0, 0, 100]),
    }
    picture = Image.fromarray(levels.get(form, ones))
    if form == "palette":
        picture.putpalette([0, 0, 0, 128, 0, 0])
    picture.save(path)
    np.testing.assert_array_equal(read_mask(path), mask)


def test_masks_pair_by_name_and_pictures_without_are_counted(folders):
    masks = folders[1]
    (masks / "0.png").rename(masks / "0_Mask.PNG")
    (masks / "1.png").unlink()
    with pytest.warns(eyespot.EyespotWarning, match="1 of 4"):
        assert [pair[1].name for pair in pair_masks(*folders)] == ["0_Mask.PNG", "2.png", "3.png"]


@pytest.mark.parametrize(
    ("levels", "message"),
    [(np.zeros((9, 9)), "mask .* is 9x9"), (np.tile([0, 1, 255, 0], (120, 40)), "not clear")],
)
def test_bad_masks_are_named(folders, levels, message):
    Image.fromarray(levels.astype(np.uint8)).save(folders[1] / "2.png")
    with pytest.raises(eyespot.LabelError, match=message):
        eyespot.train_segmenter(*folders)


def test_the_command_writes_masks_and_destroys_nothing(cli, folders, tmp_path):
    (images, masks), model = folders, RELEASED / "segmenter" / "segmenter.safetensors"
    (images / "bad.jpg").write_bytes(b"no picture")
    status, out, err = cli("segment", model, images, "-o", tmp_path / "out")
    assert status == 1
    assert "bad.jpg" in err
    assert json.loads(out.splitlines()[0])["share"] == pytest.approx(0.063, abs=0.002)
    np.testing.assert_array_equal(read_mask(tmp_path / "out" / "3.png"), read_mask(masks / "3.png"))
    assert "there already" in cli("segment", model, images, "-o", masks)[2]
    assert "is an input" in cli("segment", model, images, "-o", images, "--overwrite")[2]
