"""Input beyond docs/reference/limits.md is refused by a process with little memory and time."""

import json
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from PIL import Image
from support import RELEASED

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's caps")
CASCADE = RELEASED / "cascade" / "haar.safetensors"
SHAPES = RELEASED / "chamfer" / "chamfer.safetensors"
SIDE = 16_000
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import eyespot, eyespot.opencv, numpy as np
from eyespot.apps.naming.script import read_script
for call in json.loads(sys.argv[1]):
    try:
        eval(call)
        print(json.dumps("accepted"))
    except Exception as error:
        ours = isinstance(error, eyespot.EyespotError)
        print(json.dumps(str(error) if ours else repr(type(error))))
"""
CASES = {
    **{f"eyespot.read_image('huge.{s}')": "250 megapixels" for s in ("png", "jpg", "bmp", "pgm")},
    "eyespot.read_image('bomb.png').shape == (1, 1, 3) or 1 / 0": "accepted",
    "next(eyespot.read_video('huge.y4m'))": "250 megapixels",
    f"eyespot.load('face').detect(np.broadcast_to(0.5, ({SIDE}, {SIDE})))": "250 megapixels",
    "eyespot.load('face').detect('large.png', min_size=1, angles=range(99))": "min_size",
    f"eyespot.load(r'{SHAPES}').detect(np.zeros((9000, 9000), 'u1'), min_size=16)": "min_size",
    "eyespot.opencv.CascadeClassifier('cascade.xml').detectMultiScale("
    "np.zeros((99, 99), 'u1'), 1.00000001)": "20,000 levels",
    "eyespot.opencv.HOGDescriptor().compute(np.zeros((2000, 2000), 'u1'), (1, 1))": "the limit",
    **{
        f"eyespot.read_dataset('{name}')": "the limit is"
        for name in ("huge.json", "huge.xml", "huge.csv", "huge.dat", "huge.yaml")
    },
    "eyespot.read_vec('huge.vec')": "the limit is",
    "read_script('huge.txt')": "the limit is",
    "eyespot.load('huge.xml')": "the limit is",
    "eyespot.opencv.HOGDescriptor('huge.yaml')": "the limit is",
    "eyespot.load('bomb.mat')": "64 MB",
    "eyespot.load('foreign.safetensors')": "not an eyespot model",
    **{f"eyespot.{read}('laughs.xml')": "entit" for read in ("load", "read_dataset")},
    **{f"eyespot.{read}('deep.xml')": "depth" for read in ("load", "read_dataset")},
}


def endless_zeros(start=b""):
    """A zlib stream that gives 2 GB."""
    packer = zlib.compressobj()
    head = packer.compress(start) + packer.flush(zlib.Z_FULL_FLUSH)
    return head + (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)) * 2048


def png(side, data):
    chunks = b"IHDR" + struct.pack(">IIB4x", side, side, 8), b"IDAT" + data, b"IEND"
    framed = (len(c[4:]).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def write_inputs():
    for name in ("a.jpg", "a.bmp"):
        Image.new("L", (123, 123)).save(name)
    Image.new("L", (2000, 2000)).save("large.png")
    matrix = endless_zeros(struct.pack("<II", 14, 2**31))
    tensor = json.dumps({"a": {"dtype": "U8", "shape": [2**31], "data_offsets": [0, 2**31]}})
    contents = {
        "huge.png": png(SIDE, endless_zeros()),
        "bomb.png": png(1, endless_zeros()),
        "huge.jpg": Path("a.jpg").read_bytes().replace(b"\0{\0{", SIDE.to_bytes(2) * 2),
        "huge.bmp": Path("a.bmp").read_bytes().replace(b"{\0", SIDE.to_bytes(2, "little"), 2),
        "huge.pgm": f"P5 {SIDE} {SIDE} 255 ".encode(),
        "huge.y4m": f"YUV4MPEG2 W{SIDE} H{SIDE} F25:1 Cmono\nFRAME\n".encode(),
        "bomb.mat": bytes(124) + b"\0\1IM" + struct.pack("<II", 15, len(matrix)) + matrix,
        "foreign.safetensors": struct.pack("<Q", len(tensor)) + tensor.encode(),
        "laughs.xml": f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><annotation x="&e9;"/>'.encode(),
        "deep.xml": b"<annotation>" + b"<a>" * 10**5,
    }
    for name, content in contents.items():
        Path(name).write_bytes(content)
    os.truncate("foreign.safetensors", len(contents["foreign.safetensors"]) + 2**31)
    for suffix in ("json", "xml", "csv", "dat", "yaml", "vec", "txt"):
        Path(f"huge.{suffix}").touch()
        os.truncate(f"huge.{suffix}", 2**31)


def test_input_beyond_each_limit_is_refused_under_caps(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    write_inputs()
    assert cli("export", CASCADE, "cascade.xml")[0] == 0
    variables = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "EYESPOT_THREADS": "1"}
    command = [sys.executable, "-c", CAPPED, json.dumps(list(CASES))]
    lines = subprocess.check_output(command, env=variables, text=True).splitlines()
    answers = dict(zip(CASES, map(json.loads, lines), strict=True))
    assert {call: text for call, text in answers.items() if CASES[call] not in text} == {}
