import contextlib
import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from scipy.io import loadmat, savemat

import eyespot
from eyespot.features.fhog import STEPS, mirrored
from eyespot.methods.dpm import matlab
from eyespot.methods.dpm.matlab import read_mat
from eyespot.methods.dpm.model import exhaustive, load_mat
from eyespot.ops.boxes import iou

FILTERS = np.random.default_rng(0).integers(-9, 9, (2, 3, 3, 32)).astype(np.int8)
PICTURE = np.random.default_rng(0).integers(256, size=(40, 48), dtype=np.uint8)


def cells(*members):
    array = np.empty(len(members), object)
    for n, member in enumerate(members):
        array[n] = member
    return array


def structs(*rows):
    return np.array([tuple(row.values()) for row in rows], [(name, object) for name in rows[0]])


def small_model(**changes):
    """One mirrored component with one part, laid out as release 5 does it."""
    weights = *FILTERS, [[0.1]], [[0, -0.2, 0.2]], [[0]], [[0, 0, 0]], [[0.02, 0.01, 0.03, 0.04]]
    blocks = ({"w": np.ravel(w, "F"), "shape": np.shape(w)} for w in weights)
    moving = {
        "offset": {"blocklabel": 5},
        "loc": {"blocklabel": 6},
        "def": {"blocklabel": 7, "flip": 1},
    }
    star = {
        "rhs": [2, 3],
        "anchor": cells([0, 0, 0], [2, 1, 1]),
        "shiftwindow": [0, 0],
        "offset": {"blocklabel": 3},
        "loc": {"blocklabel": 4},
    }
    model = {
        "class": "kite",
        "type": "M",
        "sbin": 8,
        "start": 1,
        "features": {"bias": 10, "extra_octave": 0},
        "blocks": structs(*blocks),
        "filters": structs({"blocklabel": 1, "flip": 0}, {"blocklabel": 2, "flip": 1}),
        "symbols": structs(*({"filter": n} for n in ([], [], [], 1, 2))),
        "rules": cells(star, {"rhs": 4, **moving}, {"rhs": 5, **moving}, [], []),
    }
    return {"model": model | changes}


def content(variables, **options):
    file = io.BytesIO()
    savemat(file, variables, **options)
    return file.getvalue()


@pytest.fixture
def write(tmp_path):
    def call(data):
        (tmp_path / "model.MAT").write_bytes(data)
        return tmp_path / "model.MAT"

    return call


@pytest.mark.parametrize("compressed", [False, True])
def test_a_model_is_read_and_survives_saving(write, tmp_path, compressed):
    detector = eyespot.load(write(content(small_model(), do_compression=compressed)))
    (view,) = detector.scorers[0].components
    assert detector.class_names == ("kite",)
    assert (view.bias, view.small_bias, view.small_scale) == pytest.approx((1.2, -0.4, 0.5))
    np.testing.assert_allclose(view.root * STEPS, FILTERS[0], atol=1e-5)
    np.testing.assert_allclose(view.parts[0] * STEPS, mirrored(FILTERS[1]), atol=1e-5)
    np.testing.assert_allclose(view.springs, [[0.02, 0.01, 0.03, -0.04]])
    assert view.anchors.tolist() == [[2, 1]]
    detector.save(tmp_path / "kite.safetensors")
    found = detector.detect(PICTURE, min_confidence=0)
    assert found.parts.shape[1:] == (1, 4)
    assert eyespot.load(tmp_path / "kite.safetensors").detect(PICTURE, min_confidence=0) == found


def test_values_are_those_that_scipy_reads(write):
    variables = {"a": np.arange(6.0).reshape(2, 3), "b": np.int16([[-3]]), "name": "Zoë"}
    path = write(content(variables))
    ours, theirs = read_mat(path), loadmat(path)
    assert ours["name"] == theirs["name"][0]
    for name in "ab":
        np.testing.assert_array_equal(ours[name], theirs[name])


def test_a_file_that_ends_scipys_process_is_refused(write):
    """This is why models do not go through `loadmat`."""
    tag_of_one_double, unknown_type = struct.pack("<II", 9, 8), struct.pack("<II", 0, 8)
    path = write(content({"x": 1.0}).replace(tag_of_one_double, unknown_type))
    with pytest.raises(eyespot.ModelError, match="damaged"):
        eyespot.load(path)
    script = "import sys, scipy.io; scipy.io.loadmat(sys.argv[1])"
    peer = subprocess.run(
        [sys.executable, "-c", script, path], capture_output=True, cwd=path.parent
    )
    if peer.returncode in (0, 1):
        pytest.skip("this SciPy survives the file")
    assert b"Traceback" not in peer.stderr


def nested(depth):
    return cells(nested(depth - 1)) if depth else 1


def bomb():
    packed = zlib.compress(bytes(matlab.MAX_BYTES + 8), 1)
    return content({})[:128] + struct.pack("<II", 15, len(packed)) + packed


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "save it with -v7"),
        (lambda: b"MATLAB 7.3".ljust(124) + b"\0\2IM", "save it with -v7"),
        (lambda: content(small_model())[:-9], "cut short"),
        (lambda: content({"x": 1}), "not a deformable part model"),
        (lambda: content(small_model(type="G")), "grammar"),
        (lambda: content(small_model(sbin=6)), "8 pixels"),
        (lambda: content(small_model(start=0)), "index"),
        (lambda: content({"x": nested(20)}), "nests more than"),
        (lambda: content({}) + struct.pack("<II", 14, 0) * 200_001, "200,000 values"),
        (bomb, "more than 64 MB"),
    ],
)
def test_a_bad_file_is_refused_by_its_cause(write, make, cause):
    with pytest.raises(eyespot.ModelError, match=cause):
        eyespot.load(write(make()))


def damaged(data, rng):
    data = np.frombuffer(data, np.uint8).copy()
    for _ in range(rng.integers(1, 4)):
        at = rng.integers(128, len(data))
        data[at] = rng.choice([0, 1, 2, 14, 127, 255, data[at] ^ 1, rng.integers(256)])
    return data.tobytes()


@pytest.mark.kernels
@pytest.mark.filterwarnings("error")
def test_a_damaged_file_is_refused_or_runs(write, count=300):
    clean, rng, ran = content(small_model()), np.random.default_rng(0), 0
    for _ in range(count):
        with contextlib.suppress(eyespot.ModelError):
            found = eyespot.load(write(damaged(clean, rng))).detect(PICTURE, min_confidence=0)
            assert np.isfinite(found.xyxy).all()
            ran += 1
    assert 0.1 * count < ran < 0.9 * count


def test_the_authors_models_find_what_the_exhaustive_search_finds(data):
    detector = load_mat(*(data / "dpm-models" / f"{name}_final.mat" for name in ("car", "horse")))
    samples = eyespot.read_dataset(data / "voc2007" / "train.json")
    for name in detector.class_names:
        sample = next(s for s in samples if s.labels.class_name.tolist() == [name])
        pruned, full = (each.detect(sample.image)[:1] for each in (detector, exhaustive(detector)))
        assert pruned.class_name.tolist() == [name]
        assert iou(pruned.xyxy, sample.labels.xyxy) > 0.5
        assert iou(pruned.xyxy, full.xyxy) > 0.8
        assert pruned.confidence == pytest.approx(full.confidence, abs=0.02)
