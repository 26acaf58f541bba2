import numpy as np
import pytest
from support import RELEASED
from support.things import stripes, texture, write, write_stripes

import eyespot
from eyespot.features.dense_sift import dense_sift, mirrored
from eyespot.methods.bag_of_words.census import MIRRORED, count_patterns

pytestmark = pytest.mark.filterwarnings("ignore:Trained on visual words alone")

SAVED = RELEASED / "search" / "bag-of-words.safetensors"


@pytest.mark.kernels
@pytest.mark.parametrize("width", [34, 66, 82])
def test_census_agrees_with_plain_comparisons(width):
    grey = np.random.default_rng(0).integers(240, 256, (10, width), np.uint8)
    windows = np.lib.stride_tricks.sliding_window_view(grey, (3, 3)).reshape(8, -1, 9).astype(int)
    patterns = (np.delete(windows, 4, 2) > windows[..., 4:5] + 3) @ (1 << np.arange(8))
    counts = count_patterns(grey, 3)
    region = patterns[2:4, 3 * (width - 2) // 4 :]
    assert (counts[1, 3] == np.bincount(region.ravel(), minlength=256)).all()
    assert (count_patterns(grey[:, ::-1].copy(), 3)[:, ::-1, MIRRORED] == counts).all()


@pytest.mark.kernels
def test_mirroring_a_picture_permutes_its_descriptors():
    grey = texture(0, 80, 60)[..., 0].copy()
    flipped = dense_sift(grey[:, ::-1].copy(), 4)[:, ::-1].reshape(-1, 128)
    assert abs(mirrored(dense_sift(grey, 4)).astype(int) - flipped).mean() < 0.1
    assert not dense_sift(grey * 0, 4).any()


@pytest.mark.parametrize(
    ("angles", "mirror"),
    [({"flat": 0, "upright": 90}, True), ({"falling": 45, "rising": 135, "flat": 0}, False)],
)
def test_mirror_images_are_pooled_unless_they_are_another_class(tmp_path, angles, mirror):
    classifier = eyespot.train_classifier(write_stripes(tmp_path, angles), words=64)
    assert classifier.mirror == mirror
    for name, degrees in angles.items():
        assert classifier.classify(stripes(77, degrees)).class_name == name


def test_without_the_weights_it_says_so_and_counts_words(tmp_path):
    folder = write_stripes(tmp_path, {"flat": 0, "upright": 90})
    with pytest.warns(eyespot.EyespotWarning, match="visual words alone.*There is no"):
        classifier = eyespot.train_classifier(folder, words=64)
    assert not classifier.credit and classifier.classify(stripes(77, 0)).class_name == "flat"


def test_one_blank_picture_a_class_is_enough_to_finish(tmp_path):
    write(tmp_path / "blank" / "1.png", np.zeros((1, 1), np.uint8))
    with pytest.raises(eyespot.TrainingError, match="two classes"):
        eyespot.train_classifier(tmp_path)
    write(tmp_path / "busy" / "1.png", texture(1))
    assert eyespot.train_classifier(tmp_path).classify(texture(2)).class_name == "busy"


def test_the_saved_classifier_names_any_picture_and_shows_itself(cli, tmp_path):
    classifier = eyespot.load_classifier(SAVED)
    assert [classifier.classify(stripes(5, d)).class_name for d in (0, 90)] == ["flat", "upright"]
    for shape in [(1, 1), (2, 3000), (900, 5, 3)]:
        assert classifier.classify(np.zeros(shape, np.uint8)).probabilities.sum() == pytest.approx(
            1
        )
    picture = write(tmp_path / "picture.png", stripes(5, 0))
    assert cli("show", SAVED, picture, "--output", tmp_path / "figure.png")[0] == 0
    assert eyespot.read_image(tmp_path / "figure.png").std() > 10
