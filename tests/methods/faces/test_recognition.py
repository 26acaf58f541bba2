import pickle

import numpy as np
import pytest
from PIL import Image
from skimage import data as photos
from support import RELEASED

import eyespot
from benchmarks.cast import NAMES, Figure, made_up_cast, made_up_face, write_cast
from eyespot.methods.faces import train_eigenfaces as eigenfaces
from eyespot.methods.faces import train_recogniser as faces
from eyespot.methods.faces.alignment import align_all, subjects
from eyespot.methods.faces.calibration import calibrate
from eyespot.methods.faces.enrolment import enrol
from eyespot.methods.faces.landmarks import built_in_landmarks
from eyespot.report.figures import show
from recipes.data import packed

SAVED = RELEASED / "faces"


def photo(*people, shot=20):
    scene = Image.new("RGB", (420, 260), (120, 140, 160))
    for place, person in enumerate(people):
        Figure(made_up_face(person, shot), (40, 60, 90)).draw(scene, 100 + 200 * place, 90, 1.1)
    return scene


def saved(method):
    return pickle.loads(pickle.dumps(eyespot.load_classifier(SAVED / f"{method}.safetensors")))


@pytest.mark.parametrize("method", ["faces", "eigenfaces"])
def test_trained_and_saved_models_name_new_shots(tmp_path, method):
    trained = eyespot.train_classifier(write_cast(made_up_cast(), tmp_path), method=method)
    for model in (trained, saved(method)):
        assert [model.classify(made_up_face(n, 30)).class_name for n in range(4)] == [*NAMES[:4]]
        for nobody in (photos.brick(), np.zeros((1, 1), np.uint8), np.zeros((64, 64), np.uint8)):
            assert model.classify(nobody).class_name == "unknown"


@pytest.mark.parametrize(
    ("method", "wanted"),
    [
        ("faces", [-6.43, -6.28, -6.26, -0.01]),
        ("eigenfaces", [-40.57, -45.27, -48.12, -0.0]),
        ("attributes", [-8.92, 0]),
    ],
)
def test_saved_models_keep_their_answers_when_the_built_in_ones_change(method, wanted):
    # These were saved with another landmark model and face space than the built-in ones.
    model = saved(method)
    assert len(model.landmarks.steps) != len(built_in_landmarks().steps)
    # The box is given, so that the figures do not follow the installed detector.
    box = eyespot.Detections([0, 0, 64, 58.467])
    chances = model.judge(align_all(made_up_face(1, 30), box, model.landmarks)[0])
    np.testing.assert_allclose(np.log(chances), wanted, rtol=0.02, atol=0.05)


def test_crops_name_the_faces_of_a_photo_and_strangers_stay_unknown():
    found = saved("faces").name_faces(photo(2, 9))
    assert found[np.argsort(found.xyxy[:, 0])].class_name.tolist() == [NAMES[2], "unknown"]
    assert len(saved("faces").name_faces(np.zeros((80, 80), np.uint8))) == 0


def test_detect_names_cuts_out_and_hides_faces(tmp_path, cli):
    photo(2, 9).save(path := tmp_path / "a.png")
    model, named = SAVED / "faces.safetensors", saved("faces").name_faces(path)
    found = saved("faces").as_detector().detect(path)
    assert found.replace(class_id=named.class_id) == named
    assert cli("detect", model, path, "--crops", tmp_path / "crops")[0] == 0
    assert {each.name for each in (tmp_path / "crops").iterdir()} == {NAMES[2], "unknown"}
    assert cli("detect", model, path, "--classes", "unknown", "--blur", tmp_path / "b.png")[0] == 0
    left = saved("faces").name_faces(tmp_path / "b.png")
    assert left.class_name.tolist() == [NAMES[2]]


def test_one_photo_of_one_person_is_enough(tmp_path):
    (tmp_path / "Anna").mkdir()
    photo(0).save(tmp_path / "Anna" / "1.jpg")
    model = eyespot.train_classifier(tmp_path, method="faces")
    assert model.classify(photo(0, shot=21)).class_name == "Anna"
    assert model.classify(photos.camera()).class_name == "unknown"
    with pytest.raises(eyespot.TrainingError, match="three people"):
        eyespot.train_classifier(tmp_path, method="eigenfaces")


@pytest.mark.parametrize("groups", [[(5, 0), (0, 6), (7, 0), (0, 8)], [(0,), (5, 0), (0, 6)]])
def test_group_photos_give_the_face_that_recurs(tmp_path, groups):
    (tmp_path / "broken.jpg").write_bytes(b"not a picture")
    pictures = [photo(*people, shot=shot) for shot, people in enumerate(groups)]
    samples = [eyespot.Sample(each) for each in (*pictures, tmp_path / "broken.jpg")]
    with pytest.warns(eyespot.EyespotWarning, match="broken.jpg"):
        places, _ = enrol({"Anna": samples}, lambda face: face.view.middle.real // 200, limit=9)
    assert places.tolist() == [people.index(0) for people in groups]


def test_a_lone_group_photo_is_not_guessed_at(tmp_path):
    (tmp_path / "Anna").mkdir()
    photo(0, 1).save(tmp_path / "Anna" / "party.png")
    with pytest.raises(eyespot.TrainingError, match=r"party\.png shows several faces"):
        eyespot.train_classifier(tmp_path, method="faces")


def test_the_threshold_lets_the_asked_share_of_strangers_pass():
    random, labels = np.random.default_rng(0), np.repeat(np.arange(60), 20)

    def score(known, tried):
        return random.normal(0, 0.05, (len(tried), 60)) + 0.3 * (labels[tried, None] == range(60))

    strangers = random.normal(0, 0.05, (5000, 60))
    for share in (0.02, 0.2, 1):
        tries = [
            calibrate(score, labels, share, seed).probabilities(strangers) for seed in range(4)
        ]
        chances = np.concatenate(tries)
        assert (chances.max(1) > 1 - chances.sum(1)).mean() == pytest.approx(share, rel=0.5)


def test_eigenfaces_rebuild_a_face_better_with_each_component():
    model, crop = saved("eigenfaces"), made_up_face(1, 0)
    flat = model.basis.reshape(len(model.basis), -1)
    np.testing.assert_allclose(flat @ flat.T, np.eye(len(flat)), atol=1e-4)
    weights, truth = model.project(crop), eigenfaces.portrait(model.subject(crop))
    errors = [np.std(model.reconstruct(weights[:n]).ravel() - truth) for n in (0, 3, len(weights))]
    assert errors[0] > errors[1] > errors[2]
    assert len(show(model, crop).axes) > 16


@pytest.mark.parametrize(
    ("method", "option"),
    [("faces", "false_accepts"), ("eigenfaces", "components"), ("attributes", "trees")],
)
def test_an_option_out_of_range_is_refused_before_the_data_is_read(method, option):
    with pytest.raises(eyespot.InputError, match=f"{option} must be .*, not 0"):
        eyespot.train_classifier("absent", method=method, **{option: 0})


def with_bar(crop):
    crop = crop.copy()
    crop[38:42, 18:46] //= 3
    return crop


def test_an_attribute_is_learned_across_people(tmp_path):
    crops = [made_up_face(person, 0) for person in range(40)]
    write_cast({"plain": crops[:20], "marked": map(with_bar, crops[20:])}, tmp_path)
    trained = eyespot.train_classifier(tmp_path, method="attributes", trees=32)
    for model in (trained, saved("attributes")):
        for crop in (made_up_face(person, 1) for person in range(50, 54)):
            assert [model.classify(c).class_name for c in (crop, with_bar(crop))] == [
                "plain",
                "marked",
            ]


def test_the_figures_show_where_a_model_looks():
    looked = show(saved("attributes")).axes[0].images[0].get_array()
    assert 56 < looked.sum(1).argmax() < 70  # The bar lies between the nose and the mouth.
    titles = [axes.get_title() for axes in show(saved("faces"), made_up_face(1, 30)).axes]
    assert titles[4].startswith(NAMES[1]) and titles[5].startswith("score")


@pytest.mark.parametrize(("method", "target"), [(eigenfaces, 0.88), (faces, 0.96)])
def test_the_orl_targets(data, method, target):
    images = np.load(data / "orl" / "orl.npz")["images"].reshape(40, 10, 112, 92)
    pictures = {str(n): list(map(eyespot.Sample, each[:5])) for n, each in enumerate(images)}
    model = method.train_classifier(pictures, method.ClassifierSettings(), 0)
    right = [model.classify(i).class_id == n for n, each in enumerate(images) for i in each[5:]]
    assert np.mean(right) >= target


def test_eigenfaces_name_no_more_strangers_than_asked(data):
    images = np.load(data / "orl" / "orl.npz")["images"].reshape(40, 10, 112, 92)[:, :4]
    named = []
    for strangers in np.arange(40).reshape(4, 10):
        enrolled = enumerate(np.delete(images, strangers, 0))
        pictures = {str(n): list(map(eyespot.Sample, each)) for n, each in enrolled}
        model = eigenfaces.train_classifier(pictures, eigenfaces.ClassifierSettings(), 0)
        named += [model.classify(i).class_id >= 0 for each in images[strangers] for i in each]
    assert np.mean(named) <= 0.1


def test_five_people_in_varied_photos_are_named_and_few_strangers_are(data):
    images, labels, rates = packed("lfw-people")["images"], packed("lfw-people")["subject"], []
    tried = np.arange(len(labels)) % 2 == 1
    rows = np.concatenate([np.flatnonzero(tried & (labels == n))[:10] for n in range(30)])
    seen = [next(subjects(image, built_in_landmarks()), None) for image in images[rows]]
    for people in np.arange(30).reshape(6, 5):
        pictures = {str(n): images[~tried & (labels == n)][:5] for n in people}
        samples = {name: list(map(eyespot.Sample, own)) for name, own in pictures.items()}
        model = faces.train_classifier(samples, faces.ClassifierSettings(), 0)
        ids = [model.decide(model.judge(face)).class_id if face else -1 for face in seen]
        said, own = np.append(people, -1)[ids], np.isin(labels[rows], people)
        rates.append([(said == labels[rows])[own].mean(), (said[~own] >= 0).mean()])
    right, strangers = np.mean(rates, 0)
    assert right >= 0.8 and strangers <= 0.05
