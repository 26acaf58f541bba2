import functools
import hashlib
import http.server
import re
import threading

import numpy as np
import pytest
from support.cascade_cases import random_cascade, texture, vec_bytes

import eyespot
from eyespot import LabelError, ModelError
from eyespot.methods.cascade import loading, stock
from eyespot.methods.cascade.multiscale import accepted_boxes, plan_levels
from eyespot.methods.cascade.xml_reader import read_cascade_xml
from eyespot.methods.cascade.xml_writer import write_cascade_xml

OLD = """<?xml version="1.0"?>
<!-- ---- a notice ---- -->
<opencv_storage><any_name type_id="opencv-haar-classifier"><size>8 6</size><stages><_><trees><_>
  <_><feature><rects><_>0 0 8 6 -1.</_><_>4 0 4 6 2.</_></rects><tilted>0</tilted></feature>
     <threshold>1.5e-002</threshold><left_node>1</left_node><right_val>0.75</right_val></_>
  <_><feature><rects><_>4 0 2 2 -1.</_><_>4 0 1 2 2.</_></rects><tilted>1</tilted></feature>
     <threshold>0.</threshold><left_val>-1.</left_val><right_val>0.25</right_val></_>
</_></trees><stage_threshold>0.1</stage_threshold><parent>-1</parent><next>-1</next></_></stages>
</any_name></opencv_storage>
"""


def written(path, text):
    path.write_bytes(text.encode())
    return path


def new_format(kind, folder):
    write_cascade_xml(random_cascade(kind, (9, 9), nodes=2, stages=2), folder / "new.xml")
    return (folder / "new.xml").read_text()


@pytest.mark.parametrize("text", [OLD, "\ufeff" + OLD.replace("\n", "\r\n")])
def test_the_old_format_is_read_and_converted(text, tmp_path):
    old, new = written(tmp_path / "old.xml", text), tmp_path / "new.xml"
    assert eyespot.opencv.CascadeClassifier.convert(old, new)
    for cascade in map(read_cascade_xml, (old, new)):
        assert cascade.window == (8, 6) and cascade.tests.tilted.tolist() == [False, True]
        assert cascade.children.tolist() == [[1, 0], [0, 0]]
        assert cascade.leaves.tolist() == [[0, 0.75], [-1, 0.25]]
        assert cascade.tests.thresholds.tolist() == [np.float32(0.015), 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("4 0 2 2 -1.", "1 0 2 2 -1."), "node 1 leaves its 8x6 window"),
        (("4 0 4 6 2.", "5 0 4 6 2."), "node 0 leaves its 8x6 window"),
        (("<left_val>-1.</left_val>", "<left_node>1</left_node>"), "loops"),
        (("<size>8 6", "<size>9000 6"), "3 to 512 pixels"),
        (("0.75", "1e99"), "not finite"),
        (("0.75", "0,75"), "Line 5 should hold only numbers"),
        (("<threshold>0.</threshold>", ""), "line 6 has no <threshold>"),
        (("opencv_storage", "annotation"), "not an OpenCV cascade"),
        (("</any_name>", ""), "not valid XML"),
        (("<!-- ---- a notice ---- -->", '<!DOCTYPE a [<!ENTITY b "c">]>'), "entities"),
    ],
)
def test_a_faulty_file_is_refused_by_name(change, message, tmp_path):
    with pytest.raises(ModelError, match=f"faulty.xml.*{message}"):
        eyespot.load(written(tmp_path / "faulty.xml", OLD.replace(*change)))


def test_a_hog_cascade_is_refused_by_name(tmp_path):
    with pytest.raises(ModelError, match="cascade of HOG features"):
        eyespot.load(
            written(tmp_path / "a.xml", new_format("haar", tmp_path).replace("HAAR", "HOG"))
        )


def mutated(text, rng):
    """With a few numbers or tags replaced, dropped or doubled."""
    pieces = re.split(r"(-?\d[\d.e+-]*|<_>.*?</_>|<\w+>[^<]*</\w+>\s*(?=<l))", text)
    odd = [
        "0",
        "1",
        "-1",
        "2",
        "7",
        "9",
        "512",
        "-2147483648",
        "4294967296",
        "1e38",
        "1e-44",
        "nan",
        "",
    ]
    for place in 1 + 2 * rng.integers(1, len(pieces) // 2, rng.integers(1, 3)):
        pieces[place] = rng.choice([*odd, f"{pieces[place]} {pieces[place]}"])
    return "".join(pieces)


@pytest.mark.kernels
@pytest.mark.parametrize("kind", ["old", "haar", "lbp"])
def test_a_damaged_cascade_is_refused_or_runs(kind, tmp_path, rounds=120):
    text = OLD if kind == "old" else new_format(kind, tmp_path)
    rng, grey, ran = np.random.default_rng(0), texture(45, 30), 0
    for _ in range(rounds):
        try:
            cascade = read_cascade_xml(written(tmp_path / "a.xml", mutated(text, rng)))
        except ModelError:
            continue
        boxes, _ = accepted_boxes(cascade, grey, plan_levels(cascade.window, (45, 30), 1.5))
        assert (boxes >= 0).all() and (boxes[:, :2] < (45, 30)).all()
        ran += 1
    assert 0 < ran < rounds


def test_a_file_is_parsed_once_and_again_when_it_changes(tmp_path, monkeypatch):
    path = written(tmp_path / "a.xml", OLD)
    first = loading.open_cascade(path)
    with monkeypatch.context() as patch:
        patch.setattr(loading, "read_cascade_xml", None)
        assert loading.open_cascade(path).leaves.tolist() == first.leaves.tolist()
    written(path, OLD.replace("0.75", "0.50"))
    assert loading.open_cascade(path).leaves[0, 1] == 0.5


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server with two stock cascades, of which one has been tampered with."""
    folder = tmp_path / "served"
    folder.mkdir()
    written(folder / "haarcascade_good.xml", OLD)
    written(folder / "haarcascade_bad.xml", OLD + " ")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    digests = dict.fromkeys(
        ("haarcascade_good", "haarcascade_bad"), hashlib.sha256(OLD.encode()).hexdigest()
    )
    monkeypatch.setattr(stock, "checksums", lambda: digests)
    monkeypatch.setenv("EYESPOT_CASCADE_URL", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()


def test_a_stock_cascade_is_downloaded_once_and_checked(mirror, cli, own_cache):
    assert re.search("haarcascade_good +not downloaded", cli("models", "list")[1])
    status, printed, _ = cli("models", "fetch", "haarcascade_good")
    assert (status, printed.strip()) == (0, str(own_cache / "cascades" / "haarcascade_good.xml"))
    with pytest.raises(ModelError, match="download of haarcascade_bad was refused"):
        eyespot.load("haarcascade_bad")
    assert [path.name for path in (own_cache / "cascades").iterdir()] == ["haarcascade_good.xml"]
    mirror.shutdown()
    mirror.server_close()
    assert eyespot.load("haarcascade_good.xml").class_names == ("good",)
    status, _, message = cli("models", "fetch")
    assert status == 1 and "haarcascade_bad is not on this machine" in message
    with pytest.raises(ModelError, match="The stock ones: haarcascade_good"):
        eyespot.load("haarcascade_typo")


def test_the_pinned_checksums_are_those_of_opencvs_files():
    pytest.importorskip("cv2")
    names = [name for name in stock.checksums() if name.startswith("haar")]
    assert len(names) == 17
    for name in names:
        assert hashlib.sha256(stock.find(name).read_bytes()).hexdigest() == stock.checksums()[name]


def test_export_spares_other_files(cli, tmp_path):
    model, labels = written(tmp_path / "a.xml", OLD), written(tmp_path / "b.xml", "<annotation/>")
    assert [cli("export", model, path)[0] for path in (model, labels, tmp_path / "c.png")] == [
        1
    ] * 3
    assert (model.read_text(), labels.read_text()) == (OLD, "<annotation/>")
    assert [cli("export", model, tmp_path / "c.xml")[0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("shape", [(24, 24), (12, 48), (48, 12), (20, 50), (31, 17)])
def test_a_vec_file_gives_its_crops_in_their_shape(shape, tmp_path):
    crops = [texture(200, 150, seed)[50 : 50 + shape[0], 40 : 40 + shape[1]] for seed in range(8)]
    (tmp_path / "cups.vec").write_bytes(vec_bytes(crops))
    samples = eyespot.read_vec(tmp_path / "cups.vec")
    assert [sample.image[..., 0].tolist() for sample in samples] == [c.tolist() for c in crops]
    assert samples[0].labels == eyespot.Detections([0, 0, *shape[::-1]], class_name="cups")


def test_a_faulty_vec_file_is_refused_by_name(tmp_path):
    path, flat = tmp_path / "a.vec", vec_bytes(np.zeros((3, 10, 20)))
    for content, message in [
        (b"", "not a .vec"),
        (flat[:-1], "2 of its 3"),
        (flat, "shape .* unclear"),
    ]:
        path.write_bytes(content)
        with pytest.raises(LabelError, match=message):
            eyespot.read_vec(path)
    assert eyespot.read_vec(path, width=20)[0].size == (20, 10)


def test_a_damaged_vec_file_is_refused_or_read(tmp_path, rounds=200):
    rng, path, read = np.random.default_rng(0), tmp_path / "a.vec", 0
    for _ in range(rounds):
        content = np.frombuffer(vec_bytes([texture(8, 8)] * 4), np.uint8).copy()
        content[rng.integers(rng.choice([12, len(content)]), size=2)] = rng.choice(
            [0, 1, 36, 127, 255], 2
        )
        path.write_bytes(
            content[: rng.choice([len(content), rng.integers(len(content))])].tobytes()
        )
        try:
            samples = eyespot.read_vec(path)
        except LabelError:
            continue
        assert 0 < len(samples) * np.prod(samples[0].size) * 2 < len(content)
        read += 1
    assert 0 < read < rounds
