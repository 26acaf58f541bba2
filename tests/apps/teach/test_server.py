"""The running server: who is answered, and with what."""

import io
import re
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from PIL import Image
from support.serving import serving, write_scenes

import eyespot

pytestmark = pytest.mark.filterwarnings("ignore:Left out")
BOX = {"xyxy": [10, 20, 50, 70], "class_id": 0}
EDIT = {"revision": 0, "boxes": [BOX], "rejected": [], "done": True}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lawn")
    write_scenes(folder, 2)
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "where I live"
    Image.new("RGB", (4400, 300)).save(folder / "phone.jpg", exif=exif)
    (folder / "torn.jpg").write_bytes(b"not a picture")
    (folder / "notes.md").write_text("private")
    return folder


@pytest.fixture(scope="module")
def client(folder):
    with serving(folder) as (_, address), httpx.Client(base_url=address, trust_env=False) as client:
        client.timeout = 120
        yield client


def test_the_address_is_on_loopback_and_has_a_token(client):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}/", str(client.base_url))
    page = client.get("")
    assert "eyespot teach" in page.text
    assert "default-src 'self'" in page.headers["content-security-policy"]


@pytest.mark.parametrize("path", ["", "app.js", "status", "pictures/0/image", "docs"])
def test_nothing_is_served_without_the_token(client, path):
    for prefix in ("", "x" * 32 + "/", client.base_url.path[1:-2] + "/"):
        assert client.get(client.base_url.copy_with(path=f"/{prefix}{path}")).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_other_pages_are_refused(client, headers):
    assert client.get("status", headers=headers).status_code == 403
    assert client.get(client.base_url.copy_with(path="/nonce"), headers=headers).status_code == 403
    assert client.put("pictures/1", json=EDIT, headers=headers).status_code == 403
    assert client.get("pictures/1").json()["boxes"] == []


@pytest.mark.parametrize(
    "path", ["notes.md", "..%2Froutes.py", "pictures/-1/image", "pictures/4", "pictures/notes.md"]
)
def test_only_pictures_are_served(client, path):
    assert client.get(path).status_code in (404, 422)


def test_a_photo_is_sent_upright_reduced_and_without_metadata(client):
    assert client.get("pictures/2").json()["size"] == [300, 4400]
    sent = client.get("pictures/2/image").content
    assert Image.open(io.BytesIO(sent)).size == (75, 1100) and b"where I live" not in sent
    zoomed = client.get("pictures/2/image?zoomed=true").content
    assert Image.open(io.BytesIO(zoomed)).size == (300, 4400)
    assert "torn.jpg is not a picture" in client.get("pictures/3").json()["detail"]


@pytest.mark.parametrize(
    "box",
    [{"xyxy": [50, 20, 10, 70]}, {"xyxy": [1, 2, 3]}, {"xyxy": [1, 2, 3, 1e99]}, {"class_id": 1}],
)
def test_a_bad_edit_is_refused_and_changes_nothing(client, box):
    assert client.put("pictures/1", json={**EDIT, "boxes": [{**BOX, **box}]}).status_code == 422
    assert client.get("pictures/1").json()["revision"] == 0


def test_limits_and_early_saving(client):
    assert client.post("classes", json={"name": "x" * 101}).status_code == 422
    assert "3 finished pictures" in client.post("model").json()["detail"]
    many = {**EDIT, "boxes": [BOX] * 5001}
    assert "over a limit" in client.put("pictures/1", json=many).json()["detail"]


def test_a_taken_port_is_named(folder, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, out, err = cli("teach", folder, "--no-browser", "--port", taken.getsockname()[1])
    assert (status, out) == (1, "") and "Leave out --port" in err


def test_killing_the_server_loses_nothing_and_leaves_no_worker(tmp_path):
    write_scenes(tmp_path, 2)
    with serving(tmp_path) as (process, address):
        httpx.put(f"{address}pictures/0", json=EDIT, trust_env=False, timeout=60).raise_for_status()
        process.kill()
        # The worker shares the server's standard output, so this returns only once it has ended.
        assert process.communicate(timeout=60)[0] == ""
    assert eyespot.read_dataset(tmp_path)[0].labels.xyxy.tolist() == [BOX["xyxy"]]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_it_quietly_while_the_model_is_being_saved(tmp_path, capfd):
    truth = write_scenes(tmp_path, 6)
    samples = [eyespot.Sample(tmp_path / name, labels) for name, labels in truth.items()]
    eyespot.write_coco(tmp_path / "own.json", samples)
    with serving(tmp_path) as (process, address), ThreadPoolExecutor() as pool:
        httpx.get(f"{address}status", trust_env=False, timeout=60).raise_for_status()
        saving = pool.submit(httpx.post, f"{address}model", trust_env=False, timeout=60)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        assert "Training was stopped" in saving.result().json()["detail"]
    assert "Traceback" not in capfd.readouterr().err
    assert not list(tmp_path.glob("*.safetensors"))
