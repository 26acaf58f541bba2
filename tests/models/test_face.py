"""The built-in face model, and a tiny run of its recipe."""

import numpy as np
import pytest
from PIL import Image
from skimage import data as photos

import eyespot
from eyespot.models import built_in
from eyespot.ops.boxes import iou

# Model-labelled, on scikit-image's astronaut.
FACE = np.array([[177, 60, 273, 178]], float)
SIZE = 106


@pytest.fixture(scope="module")
def face():
    return eyespot.load("face")


def scaled(photo, scale):
    return Image.fromarray(photo).resize([round(side * scale) for side in photo.shape[1::-1]])


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("size", [16, 24, 45, 80, 130, 212, 400])
def test_it_finds_a_face_of_any_size_in_colour_and_in_grey(face, size, mode):
    found = face.detect(scaled(photos.astronaut()[:256, 96:352], size / SIZE).convert(mode))
    wanted = (FACE - (96, 0, 96, 0)) * size / SIZE
    assert len(found) == 1 and iou(found.xyxy, wanted) > 0.6


@pytest.mark.parametrize("scale", [0.4, 1, 3, 12])
def test_it_finds_a_face_that_fills_the_picture(face, scale):
    picture = scaled(photos.astronaut()[56:182, 172:278], scale)
    found = face.detect(picture)
    assert len(found) == 1 and iou(found.xyxy, np.array([[0, 0, *picture.size]])) > 0.6


def test_angles_find_a_face_that_lies_on_its_side(face):
    found = face.detect(np.rot90(photos.astronaut(), -1), angles=[0, 90, 180, 270])[0]
    assert found.angle == 90 and iou(found.xyxy, np.array([[334, 177, 452, 273]])) > 0.6


def test_it_finds_no_face_in_noise_or_in_textures(face):
    noise = np.random.default_rng(0).integers(256, size=(300, 400, 3), dtype=np.uint8)
    blanks = [np.full(shape, level, np.uint8) for shape in ((1, 1), (90, 70)) for level in (0, 255)]
    for picture in (noise, photos.brick(), photos.grass(), *blanks):
        assert not len(face.detect(picture))


def test_it_is_small():
    assert built_in("face").stat().st_size < 1.5e6


@pytest.mark.parametrize("scale", [0.3, 1, 3])
def test_its_onnx_file_finds_the_same(face, cli, tmp_path, scale):
    onnxruntime = pytest.importorskip("onnxruntime")
    assert cli("export", "face", tmp_path / "face.onnx")[0] == 0
    image = np.asarray(scaled(photos.astronaut()[:256, 96:352], scale))
    session = onnxruntime.InferenceSession(tmp_path / "face.onnx")
    xyxy, confidence, _ = session.run(None, {"image": image})
    found = face.detect(image)
    assert len(xyxy) == 1 and iou(xyxy, found.xyxy) > 0.8
    assert confidence == pytest.approx(found.confidence, abs=0.05)


def test_the_recipe_learns_and_its_bytes_follow_its_floats(tmp_path, monkeypatch, request):
    torch = pytest.importorskip("torch")
    pytest.importorskip("cv2")
    monkeypatch.syspath_prepend(request.config.rootpath)
    from recipes.face_network import checkpoint, export, pictures, sampler, train

    torch.manual_seed(0)
    photo, rng = photos.astronaut()[:256, 96:352], np.random.default_rng(0)
    Image.fromarray(photo).save(path := tmp_path / "a.png")
    box, animal = FACE - (96, 0, 96, 0), np.array([[0.0, 180, 80, 250]])
    views = sampler.Sampler([pictures.Picture(path, box * 1.05, box[:0], animal)], rng)
    state = checkpoint.TrainingState()
    losses = [sum(train.train_step(state, views, rng, 3e-3)) for _ in range(16)]
    assert np.mean(losses[-4:]) < 0.8 * np.mean(losses[:2])
    state.save(tmp_path / "face.pt")

    sample = eyespot.Sample(path, eyespot.Detections(box))
    export.make_detector([tmp_path / "face.pt"], [sample]).save(tmp_path / "face.safetensors")
    network = eyespot.load(tmp_path / "face.safetensors").backbone
    maps = network.run_picture(photo.transpose(2, 0, 1))
    in_bytes = np.concatenate([each[..., :5].reshape(-1, 5) for each in maps])
    with torch.no_grad():
        averaged = checkpoint.load_averaged([tmp_path / "face.pt"] * 2)
        in_floats = averaged(torch.from_numpy(photo[None].copy()))[0].numpy()
    assert (np.std(in_bytes - in_floats, 0) < 0.1 * np.std(in_floats, 0)).all()
