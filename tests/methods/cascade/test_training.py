import json
import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from support import RELEASED
from support.cascade_cases import badge, scene, texture, vec_bytes

import eyespot
from eyespot import Detections, EyespotWarning, Sample
from eyespot.detector import SearchOptions
from eyespot.methods.cascade import attentional
from eyespot.methods.cascade.cascade import Cascade, HaarTests
from eyespot.methods.cascade.examples import Examples, contrasted
from eyespot.methods.cascade.haar_search import HaarSearch, sorted_search
from eyespot.methods.cascade.model import votes_needed
from eyespot.methods.cascade.multiscale import program_of
from eyespot.methods.cascade.negatives import Backgrounds, FalseAlarms
from eyespot.methods.cascade.pool import brightness_tests, haar_pool
from eyespot.methods.cascade.scan import scan
from eyespot.methods.cascade.settings import Settings
from eyespot.methods.cascade.stage_training import boosted_trees
from eyespot.methods.cascade.thresholds import choose_threshold, with_threshold
from eyespot.ops.boxes import iou
from eyespot.scanning.scorer import Window
from eyespot.scanning.sizes import SizeRange
from eyespot.training import checkpoint
from eyespot.training.training_set import build_training_set

SAVED = RELEASED / "cascade"
QUICK = {"examples": 300, "hard_negatives": 300, "trees": 16, "window": (14, 14)}
PAPER = {"soft": False, "depth": 1}
EMPTY = [scene(seed, 0) for seed in range(200, 206)]

pytestmark = pytest.mark.filterwarnings("ignore:The cascade for")


def train(data=None, **options):
    data = data or [scene(seed) for seed in range(10)]
    return eyespot.train(data, **{"method": "haar", "false_rate": 2e-5, **QUICK, **options})


def recall(detector):
    """Of unseen badges, among each scene's two best detections."""
    tests = [scene(seed) for seed in range(100, 110)]
    found = [detector.detect(sample.image, min_confidence=0)[:2] for sample in tests]
    overlaps = [
        iou(s.labels.xyxy, f.xyxy).max(1, initial=0) for s, f in zip(tests, found, strict=True)
    ]
    return np.mean(np.array(overlaps) > 0.5)


def test_the_pool_is_the_papers():
    pool = haar_pool((24, 24))
    assert len(np.unique(pool.rectangles.reshape(-1, 12).view("V48"))) == len(pool) == 162_336
    assert pool.corners().max() == 24
    assert not (pool.rectangles[..., 2:].prod(-1) * pool.weights).sum(1).any()


def test_the_sorted_search_finds_the_least_error_and_splits_no_tie():
    values = np.float32([5, 1, 3, 3, 8, 2])
    merit, threshold = sorted_search(
        values, np.array([0.3, -0.2, 0.1, -0.15, 0.15, -0.1]), discrete=True
    )
    assert ((1 - merit) / 2, threshold) == (pytest.approx(0.1), 4)


def test_discrete_boosting_is_the_papers_algorithm():
    rng = np.random.default_rng(1)
    windows = rng.integers(0, 256, (30, 6, 6), np.uint8)
    positive, values = np.arange(30) < 12, Examples(windows).values(haar_pool((6, 6)))
    every_stump = (values[:, None] < values[:, :, None]).reshape(-1, 30)
    every_stump = np.r_[every_stump, ~every_stump]
    settings = Settings(boosting="discrete", depth=1, shortlist=10**6)
    weights, votes, alphas = np.where(positive, 1 / (2 * 12), 1 / (2 * 18)), 0, 0
    for tree, scores in islice(boosted_trees(HaarSearch, Examples(windows), 12, settings, rng), 5):
        weights /= weights.sum()
        says_yes = Examples(windows).votes(tree) > 0
        error = weights[says_yes != positive].sum()
        assert error == pytest.approx(((every_stump != positive) @ weights).min())
        beta = error / (1 - error)
        weights[says_yes == positive] *= beta
        votes, alphas = votes + math.log(1 / beta) * says_yes, alphas + math.log(1 / beta)
        assert scores == pytest.approx(votes - alphas / 2, abs=1e-5)


@pytest.mark.kernels
def test_screening_finds_a_feature_as_good_as_the_exhaustive_search():
    rng = np.random.default_rng(0)
    windows = rng.integers(0, 200, (203, 8, 9), np.uint8)
    windows[:90, 2:4, 3:8] += 50
    examples, weights = Examples(windows), rng.dirichlet([3] * 203)
    signed = np.where(np.arange(203) < 90, weights, -weights)
    merits = []
    for shortlist in (3, 10**6):
        search = HaarSearch(examples, 90, discrete=False, tried=10**6, shortlist=shortlist)
        (values,) = examples.values(search.best(weights, rng))
        merits.append(sorted_search(values, signed, discrete=False)[0])
    assert 0.95 * merits[1] <= merits[0] <= merits[1]


@pytest.mark.kernels
@pytest.mark.parametrize("count", [31, 130])
def test_features_and_their_bytes_are_the_sums_of_their_pixels(count):
    windows = np.random.default_rng(0).integers(0, 256, (count, 7, 9), np.uint8)
    pool = haar_pool((9, 7))[::40]
    tests, examples = HaarTests.join([pool, brightness_tests(pool)]), Examples(windows)
    sums = [
        [windows[:, y : y + height, x : x + width].sum((1, 2)) for x, y, width, height in own]
        for own in tests.rectangles
    ]
    wanted = (sums * tests.weights[..., None]).sum(1) / (35 * windows[:, 1:-1, 1:-1].std((1, 2)))
    assert examples.values(tests) == pytest.approx(wanted, rel=1e-4, abs=1e-5)
    assert (wanted[len(pool) :] >= 0).all()
    lowest, steps = np.full((2, len(tests)), [[-0.2], [0.004]], np.float32)
    examples.quantise(tests, lowest, steps, table := np.empty((count, len(tests)), np.uint8))
    assert abs(table.T - ((wanted + 0.2) / 0.004 - 0.5).clip(0, 255)).max() < 0.51


@pytest.mark.kernels
def test_a_scan_reads_plain_sums_as_training_does():
    grey = texture(60, 50)
    windows = sliding_window_view(grey, (20, 20)).reshape(-1, 20, 20)
    examples, tests = Examples(windows), brightness_tests(haar_pool((20, 20))[::9001])
    tests.thresholds[:] = np.median(examples.values(tests), 1)
    ones, leaves = np.ones(len(tests), np.int32), np.tile(np.float32([-1, 1]), (len(tests), 1))
    shape = np.zeros((len(tests), 2), np.int32), leaves, ones, ones.sum(keepdims=True, dtype="i4")
    cascade = Cascade(20, 20, tests, *shape, np.float32([-99]))
    found = scan(program_of(cascade), grey, np.int32([[60, 50, 31, 1]]), skip=False)
    assert np.ptp(found.scores) > 0
    assert found.scores.tolist() == examples.votes(cascade)[contrasted(windows)].tolist()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "lbp"},
        {"boosting": "discrete", "soft": False, "depth": 1},
        {"boosting": "real", "shortlist": 2},
    ],
)
def test_a_trained_cascade_finds_objects_and_opencv_finds_the_same(options, tmp_path, cli):
    cv2 = pytest.importorskip("cv2")
    detector = train(**options, overhang=0.0, dense=False)
    hits, passed, overall = detector.scorers[0].history.rates.T
    assert (hits >= 0.99).all() and np.median(passed) <= 0.5 and overall[-1] < 1e-3
    assert recall(detector) >= 0.8
    detector.save(tmp_path / "badge.safetensors")
    assert cli("export", tmp_path / "badge.safetensors", tmp_path / "badge.xml")[0] == 0
    picture = scene(50).image
    peer = cv2.CascadeClassifier(str(tmp_path / "badge.xml"))
    boxes = peer.detectMultiScale(np.ascontiguousarray(picture[..., ::-1]), 1.1, 3)
    found = replace(detector, calibration=votes_needed(4)).detect(
        picture, min_size=14, max_size=999
    )
    assert len(found) >= 2
    assert sorted(found.xyxy.tolist()) == sorted(
        np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]].tolist()
    )


@pytest.fixture
def crops(tmp_path):
    """The arguments for training as with opencv_traincascade."""
    samples = [scene(seed) for seed in range(25)]
    cut = [
        Image.fromarray(s.image).convert("L").resize((14, 14), box=box)
        for s in samples
        for box in s.labels.xyxy.tolist()
    ]
    (tmp_path / "badge.vec").write_bytes(vec_bytes([np.asarray(crop) for crop in cut]))
    for number, sample in enumerate(EMPTY):
        Image.fromarray(sample.image).save(tmp_path / f"{number}.png")
    (tmp_path / "bg.txt").write_text("".join(f"{number}.png\n" for number in range(len(EMPTY))))
    return {"data": tmp_path / "badge.vec", "negatives": tmp_path / "bg.txt"}


def test_running_out_of_negatives_ends_with_a_model_and_the_reason(crops):
    with pytest.warns(EyespotWarning, match="because the negatives ran out"):
        detector = train(**crops, false_rate=1e-12, window=None)
    assert detector.scorers[0].cascade.window == (14, 14) and detector.class_names == ("badge",)
    assert "ran out" in detector.training.notes[-1] and recall(detector) >= 0.9


def test_an_interrupted_run_resumes_to_the_same_model_on_any_threads(monkeypatch, tmp_path):
    real, calls, fatal = attentional.train_stage, [], None

    def counting(*arguments):
        if len(calls) == fatal:
            raise KeyboardInterrupt
        calls.append(1)
        return real(*arguments)

    def trained(name, resume=False):
        calls.clear()
        with checkpoint.journal_in(tmp_path / "progress", resume=resume):
            train().save(tmp_path / name)
        return (tmp_path / name).read_bytes()

    monkeypatch.setattr(attentional, "train_stage", counting)
    monkeypatch.setattr(checkpoint, "_SAVE_SECONDS", -1)
    straight = trained("straight")
    total, fatal = len(calls), 2
    monkeypatch.setenv("EYESPOT_THREADS", "3")
    with pytest.raises(KeyboardInterrupt):
        trained("cut")
    fatal = None
    assert trained("resumed", resume=True) == straight and len(calls) == total - 2
    assert not (tmp_path / "progress").exists()


def test_one_picture_is_enough(tmp_path, monkeypatch):
    monkeypatch.setattr("eyespot.io.synthetic.unlabelled._SCENES", 100)
    badge().save(tmp_path / "badge.png")
    samples = eyespot.flat_object_samples(
        tmp_path / "badge.png", [Sample(np.zeros((90, 90), np.uint8))], count=5
    )
    for sample in samples:
        lit = np.argwhere(sample.image.max(2) > 60)[:, ::-1]
        assert iou(sample.labels.xyxy, np.r_[lit.min(0), lit.max(0) + 1][None]) > 0.7
    detector = train(tmp_path / "badge.png", negatives=EMPTY, false_rate=1e-4, max_stages=6)
    assert detector.class_names == ("badge",) and recall(detector) >= 0.8
    with pytest.warns(EyespotWarning, match="generated backgrounds"):
        assert len(eyespot.flat_object_samples(badge(), count=2)) == 2
    (tmp_path / "badge.txt").touch()
    with pytest.raises(eyespot.InputError, match="give their folder"):
        train(tmp_path / "badge.png")


def test_what_cannot_give_a_cascade_is_named():
    flat = [
        Sample(np.pad(np.zeros((40, 40), np.uint8), ((0, 0), (0, 60))), Detections([2, 2, 30, 30]))
    ]
    with pytest.raises(eyespot.TrainingError, match="too flat"):
        train(flat, negatives=[Sample(texture(90, 90))])
    for options in ({"hit_rate": 99.5}, {"depth": 1.5}, {"height": None}, {"boosting": "LB"}):
        with pytest.raises(eyespot.InputError, match=next(iter(options))):
            train(**options)


@pytest.mark.parametrize("method", ["haar", "lbp"])
def test_a_model_of_format_1_gives_the_same_results_and_is_drawn(method, cli, tmp_path):
    detector = eyespot.load(SAVED / f"{method}.safetensors")
    found = detector.detect(SAVED / "scene.png")
    expected = np.array(json.loads((SAVED / "found.json").read_text())[method])
    assert np.c_[found.xyxy, found.confidence] == pytest.approx(expected, abs=1e-4)
    figure = tmp_path / "figure.png"
    assert cli("show", SAVED / f"{method}.safetensors", SAVED / "scene.png", "-o", figure)[0] == 0
    assert np.asarray(Image.open(figure)).std() > 10


def test_a_mirrored_scan_finds_what_faces_the_other_way_and_what_the_border_cuts():
    detector, picture = (
        eyespot.load(SAVED / "haar.safetensors"),
        eyespot.read_image(SAVED / "scene.png"),
    )
    both = replace(detector, mirrored=True)
    found, flipped = both.detect(picture), both.detect(picture[:, ::-1])
    assert len(found) == 2 and np.allclose(
        160 - flipped.xyxy[:, [2, 0]], found.xyxy[:, [0, 2]], atol=2
    )
    left, top, right, bottom = found.xyxy[0]
    cut = int(left + 0.12 * (right - left))
    seen = detector.detect(picture[:, cut:]).xyxy
    assert iou(np.array([[0, top, right - cut, bottom]]), seen).max() > 0.7


@pytest.mark.parametrize("method", ["haar", "lbp"])
def test_a_soft_stage_repeats_the_one_before_and_the_last_sum_ranks(method):
    detector = train(method=method, window=None)
    scorer = detector.scorers[0]
    first, last = scorer.cascade.stage(0), scorer.cascade.stage(len(scorer.cascade) - 1)
    assert len(last.tree_sizes) >= QUICK["trees"] > len(first.tree_sizes)
    assert np.array_equal(last.leaves[: len(first.leaves)], first.leaves)
    assert scorer.window.width < scorer.window.columns
    assert detector.ranked and recall(detector) >= 0.9
    assert not len(detector.detect(np.zeros((80, 80), np.uint8)))


def test_a_threshold_is_as_low_as_the_false_rate_allows_but_keeps_the_hit_rate():
    alarms = FalseAlarms(np.arange(100.0), 1000, np.zeros(0))
    settings, objects = Settings(false_rate=0.005, hit_rate=0.9), np.arange(200.0, 300)
    assert alarms.rates(choose_threshold(objects, alarms, 1, settings))[0] == 0.04
    assert alarms.rates(choose_threshold(objects, alarms, 2, settings))[0] == 0.2
    assert alarms.rates(choose_threshold(objects, alarms, 50, settings))[0] == 0.5
    assert choose_threshold(objects - 200, alarms, 1, settings) == 10


def test_no_turned_or_padded_view_gives_an_object_as_a_negative():
    grey = texture(120, 70) // 3
    grey[8:32, 14:38] = 255
    data = build_training_set([Sample(grey, Detections([14, 8, 38, 32]))], [])
    scorer = first_stage(method="lbp")
    backgrounds = Backgrounds(data, scorer.window, SizeRange(20, 28), 0)
    lenient = with_threshold(scorer.cascade, -1e9)
    windows = backgrounds.false_alarms(lenient, 1e9, 10**5, np.random.default_rng(0)).hardest
    assert 0.2 < (windows > 200).mean((1, 2)).max() < 0.6


def test_copies_of_a_picture_are_mined_once():
    labelled = Sample(texture(90, 70), Detections([10, 10, 34, 34]))
    data = build_training_set([labelled], [Sample(texture(80, 60)) for _ in range(5)])
    assert len(Backgrounds(data, Window(14, 14, 14, 14), data.size_range(), 0)) == 2


def first_stage(**options):
    return train(max_stages=1, **options).scorers[0]


def test_a_margin_lies_within_the_window_and_around_the_object():
    scorer = first_stage(margin=2)
    assert scorer.cascade.window == (14, 14)
    assert (scorer.window.width, scorer.window.height) == (10, 10)


def test_a_stage_grows_until_its_false_rate_or_its_limit_of_trees():
    loose, strict = (first_stage(stage_false_rate=rate, **PAPER) for rate in (0.9, 0.01))
    assert strict.history.rates[0, 1] <= 0.01 < loose.history.rates[0, 1]
    assert loose.cascade.stage_sizes[0] < strict.cascade.stage_sizes[0] > 2
    assert first_stage(stage_false_rate=0.01, max_trees=2).cascade.stage_sizes[0] <= 2


def test_a_larger_scale_factor_tries_fewer_windows():
    def votes(scale_factor):
        detector = train(max_stages=3, scale_factor=scale_factor)
        return detector.detect(scene(100).image, min_confidence=0).confidence.sum()

    assert votes(2.0) < votes(1.1)


def test_the_sizes_given_in_training_are_searched_by_default():
    detector = train(max_stages=1, min_size=20, max_size=30)
    assert detector.sizes[0].limits(640, 480, SearchOptions()) == (20, 30)
