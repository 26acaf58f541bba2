"""A network camera on loopback: an endless stream of JPEG frames."""

import io
import itertools
import json
import signal
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from support.spots import Spots, moving

from eyespot import read_video


class Camera(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
        self.end_headers()
        with suppress(OSError):
            for image in itertools.cycle(moving(60)):
                Image.fromarray(image).save(jpeg := io.BytesIO(), "jpeg", quality=95)
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n"
                self.wfile.write(head.encode() + b"\r\n" + jpeg.getvalue() + b"\r\n")
                time.sleep(0.004)

    def log_message(self, *_):
        pass


@pytest.fixture
def camera(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}/live"
        server.shutdown()


def test_a_camera_drops_frames_and_ctrl_c_leaves_whole_files(here, cli, camera, monkeypatch):
    Spots(delay=0.02).save("spots")
    find, calls = Spots.find, itertools.count()

    def find_until_ctrl_c(self, pixels, search):
        if next(calls) == 15:
            signal.raise_signal(signal.SIGINT)
        return find(self, pixels, search)

    monkeypatch.setattr(Spots, "find", find_until_ctrl_c)
    source = f"http://me:secret@{camera}"
    status, out, err = cli("detect", "spots", source, "--format", "coco", "--blur", "copy.mp4")
    frames = [row["frame"] for row in json.loads(out)]
    assert status == 0 and "secret" not in out + err
    assert len(frames) >= 15 and frames[-1] > len(frames) and frames == sorted(set(frames))
    copy = list(read_video("copy.mp4"))
    assert len(copy) == len(frames) and np.max(copy) < 110
