"""What default training works out from the data, and what it refuses to claim."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw

import eyespot
from eyespot import Detections, Sample
from eyespot.choosing import method, unlabelled
from eyespot.detector import TrainingRecord
from eyespot.features import backbone
from eyespot.io.synthetic.scenes import make_scene
from eyespot.methods.network import symmetry
from eyespot.ops.grey import to_grey
from eyespot.training.request import TrainRequest

SCENES = [make_scene(seed, size=(256, 192)) for seed in range(36)]


@pytest.fixture
def race(monkeypatch):
    """Which trials are run and which wins, if they have the given AP50 and AP."""

    def run(probe, channels, network, pictures=20):
        tried, held = [], TrainRequest(SCENES).training_set()

        def trial(name, scores):
            tried.append(name)
            record = TrainingRecord(np.zeros(0, np.uint64))
            model = eyespot.Detector(method=name, class_names=("a",), training=record)
            return SimpleNamespace(
                ap50=scores[0], ap=scores[1], held=held, finish=lambda **_: model
            )

        monkeypatch.setattr(method, "weights_or_warning", lambda _: "weights")
        monkeypatch.setattr(method, "probe", lambda *_: trial("probe", probe))
        monkeypatch.setattr(method.channels, "try_out", lambda *_: trial("channels", channels))
        monkeypatch.setattr(method.network, "prepare", lambda *_: SimpleNamespace(fit=None))
        monkeypatch.setattr(method, "Trial", lambda *_: trial("network", network))
        detector = eyespot.train(SCENES[:pictures])
        assert f"Chose '{detector.method}'" in detector.training.notes[-1]
        return detector.method, " ".join(tried)

    return run


def test_the_better_wins_the_faster_wins_a_tie_and_a_sure_loser_is_dropped(race):
    assert race((0.3, 0.1), None, (0.7, 0.3)) == ("network", "probe network")
    assert race((0.9, 0.5), (1, 0.85), None) == ("channels", "probe channels")
    assert race((0.9, 0.5), (0.97, 0.7), (0.975, 0.7)) == ("channels", "probe channels network")
    assert race((0.9, 0.5), (0.97, 0.6), (0.97, 0.7)) == ("network", "probe channels network")
    assert race((0.7, 0.4), (0.8, 0.5), (0.4, 0.2)) == ("channels", "probe network channels")
    assert race(None, None, (1, 0.7), pictures=4) == ("network", "network")


def test_the_default_trains_a_good_model_and_says_which(published_weights):
    detector = eyespot.train(SCENES[:28], effort=0.5)
    assert f"Chose '{detector.method}'" in detector.training.notes[-1]
    assert eyespot.evaluate(detector, SCENES[28:]).ap50 > 0.95


def test_without_the_weights_it_says_so_and_trains_channels(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.delenv("EYESPOT_BACKBONE")
    monkeypatch.setattr(backbone, "kept_weights", lambda: tmp_path / "none")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.warns(eyespot.EyespotWarning, match="without trying 'network'.*no route"):
        detector = eyespot.train(SCENES[:8], effort=0.1)
    assert detector.method == "channels" and "models fetch" in detector.training.notes[-1]
    with pytest.raises(eyespot.ModelError, match="no route"):
        eyespot.train(SCENES[:8], method="network")


@pytest.mark.filterwarnings("error")
def test_an_option_of_channels_alone_selects_it():
    assert eyespot.train(SCENES[:8], size=24, effort=0.1).method == "channels"


def test_pictures_that_were_never_labelled_are_no_background():
    export = [*SCENES[:3], *(own.with_labels(Detections()) for own in SCENES[3:12])]
    with pytest.warns(eyespot.EyespotWarning, match="Left out 9 pictures without boxes"):
        detector = eyespot.train(export, method="channels")
    assert eyespot.evaluate(detector, SCENES[12:]).recall > 0.8


@pytest.mark.filterwarnings("error")
def test_pictures_that_are_really_empty_stay():
    daisies = [make_scene(seed, size=(256, 192), classes=2) for seed in range(100, 160)]
    empty = [Sample(own.image) for own in daisies if (own.labels.class_name == "daisy").all()][:6]
    detector = eyespot.train([*SCENES[:8], *empty], method="channels", effort=0.2)
    assert len(detector.training.fingerprints) == 14


@pytest.mark.filterwarnings("error")
def test_pictures_with_boxes_of_other_classes_were_labelled():
    def named(sample, name):
        return sample.with_labels(Detections(sample.labels.xyxy, class_name=name))

    data = [named(own, "ripe" if n < 3 else "unripe") for n, own in enumerate(SCENES[:12])]
    request = TrainRequest(data, classes="ripe", screen=unlabelled.without_unlabelled)
    assert len(request.training_set()) == 12


@pytest.mark.filterwarnings("error")
def test_a_stray_hit_of_a_weak_model_does_not_make_pictures_unlabelled(monkeypatch):
    monkeypatch.setattr(unlabelled, "parallel_map", lambda _, own: [1] + [0] * (len(own) - 1))
    export = [*SCENES[:12], *(own.with_labels(Detections()) for own in SCENES[12:])]
    assert len(TrainRequest(export, screen=unlabelled.without_unlabelled).training_set()) == 36


def drawn(seed, draw):
    """One object of 48 pixels, which `draw` paints in a box, among others that it may add."""
    rng = np.random.default_rng(seed)
    scene = Image.fromarray(
        rng.normal(170, 12, (120, 200, 1)).clip(0, 255).repeat(3, 2).astype("u1")
    )
    x, y = rng.integers(8, 44), rng.integers(8, 64)
    draw(ImageDraw.Draw(scene), x, y)
    return Sample(np.asarray(scene), Detections([x, y, x + 48, y + 48]))


def arrow(pen, x, y, up=False):
    points = np.array([(0, 24), (22, 0), (22, 16), (48, 16), (48, 32), (22, 32), (22, 48)])
    pen.polygon((points[:, :: -1 if up else 1] + np.array([x, y])).ravel().tolist(), (20, 20, 20))


def discs(pen, x, y):
    pen.ellipse((x, y, x + 48, y + 48), (200, 40, 40))
    pen.ellipse((x + 90, 72 - y, x + 138, 120 - y), (88, 88, 88))


@pytest.mark.parametrize("name", ["channels", "hog"])
def test_objects_that_all_face_one_way_are_not_mirrored(name):
    detector = eyespot.train([drawn(seed, arrow) for seed in range(20)], method=name)
    left = drawn(99, arrow).image
    assert len(detector.detect(left)) == 1 and not detector.detect(left[:, ::-1])


def test_the_backbone_tells_left_arrows_from_up_arrows(published_weights):
    def found(draw):
        data = TrainRequest([drawn(seed, draw) for seed in range(20)]).training_set()
        network = backbone.load_backbone(published_weights)
        return symmetry.find_symmetry(data, network, np.random.default_rng(0))

    assert not found(arrow).mirror and found(partial(arrow, up=True)).mirror


def test_a_model_that_needs_colour_refuses_a_grey_picture_by_name(tmp_path):
    detector = eyespot.train([drawn(seed, discs) for seed in range(20)], method="channels")
    grey = to_grey(drawn(99, discs).image)
    for name, pixels in (("one.png", grey), ("three.png", np.dstack([grey] * 3))):
        Image.fromarray(pixels).save(tmp_path / name)
        with pytest.raises(eyespot.InputError, match=f"{name} is grey"):
            detector.detect(tmp_path / name)
    assert not detector.detect(np.zeros((50, 50), "u1"))
    assert len(detector.detect(drawn(99, discs).image)) == 1


def test_generated_scenes_give_no_figures(tmp_path):
    Image.fromarray(SCENES[0].image[40:120, 40:140]).save(tmp_path / "logo.png")
    scenes = eyespot.flat_object_samples(tmp_path / "logo.png", None, count=12)
    record = eyespot.train(scenes, method="channels", effort=0.1).training
    assert [own.ap50 for own in record.figures] == [None] and "generated" in record.notes[-1]


def test_named_pictures_without_a_method_are_not_taken_for_paths():
    with pytest.raises(eyespot.InputError, match="need method='template'"):
        eyespot.train({"badge": SCENES[0].image})
