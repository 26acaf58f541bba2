"""Damaged and oversized label files end in a result or in a LabelError, and in nothing else."""

import json
import os
import random
import re

import numpy as np
import pytest
from support import label_files as making
from support.label_files import write

from eyespot import LabelError, read_dataset

pytestmark = pytest.mark.filterwarnings("ignore::eyespot.EyespotWarning", "error::RuntimeWarning")
ROUNDS = int(os.environ.get("EYESPOT_FUZZ_ROUNDS", "60"))
TOKENS = [
    *(
        b"",
        b"null",
        b"[]",
        b"{}",
        b"[[]]",
        b'""',
        b"true",
        b"-1",
        b"0",
        b"1e999",
        b"NaN",
        b"1e-320",
    ),
    *(
        b"9" * 400,
        b"\0",
        b"\xff",
        b'"',
        b"<",
        b"&x;",
        b"..",
        b"/",
        b"\\",
        b"\n",
        b"[1]",
        b"x" * 300,
    ),
    *(b"\\ud800", b"\\u0000", "\N{SUPERSCRIPT TWO}".encode(), b"*a", b"? []", b"1,5", b"a.jpg"),
]
VALUES = [
    None,
    True,
    -1,
    0,
    2.5,
    10**30,
    "",
    "x",
    "\0",
    "\ud800",
    [],
    {},
    [[]],
    [1],
    [[1, 2]],
    {"a": 1},
]
KEYS = [
    *("keypoints", "skeleton", "segmentation", "rejected", "group", "frame_index", "video_id"),
    *("videos", "info", "track_id", "iscrowd", "group_id", "difficult", "shape_type", "imageData"),
]


def mangled_bytes(content, rng):
    pieces = re.findall(rb"[\w.]+|\W", content)
    for _ in range(rng.randint(1, 3)):
        at, choice = rng.randrange(len(pieces)), rng.random()
        pieces[at] = rng.choice(TOKENS) if choice < 0.7 else rng.choice(pieces)
    return b"".join(pieces if rng.random() < 0.9 else pieces[:at])


def mangled_json(content, rng):
    document = json.loads(content)
    for _ in range(rng.randint(1, 4)):
        holders = [document]
        for holder in holders:
            members = holder.values() if isinstance(holder, dict) else holder
            holders += [each for each in members if isinstance(each, dict | list) and each]
        holder = rng.choice(holders)
        keys = [*holder, *KEYS] if isinstance(holder, dict) else range(len(holder))
        holder[rng.choice(keys)] = json.loads(json.dumps(rng.choice(VALUES)))
    return json.dumps(document).encode()


@pytest.mark.parametrize("writer", making.WRITERS)
def test_mangled_files(folder, writer, monkeypatch):
    monkeypatch.chdir(folder)
    file, rng = writer(folder), random.Random(0)
    content, refused = file.read_bytes(), 0
    for turn in range(ROUNDS):
        mangle = mangled_json if file.suffix == ".json" and turn % 3 else mangled_bytes
        write(file, mangle(content, rng))
        try:
            dataset = read_dataset(file if turn % 2 and writer is not making.yolo else folder)
        except LabelError:
            refused += 1
            continue
        for sample in dataset:
            boxes = sample.labels.xyxy
            assert np.isfinite(boxes).all() and (boxes[:, 2:] >= boxes[:, :2]).all()
    assert 0 < refused < ROUNDS


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
ALIASES = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><annotation x="&e9;"/>', "entit"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY e SYSTEM "b.jpg">]><annotation>&e;</annotation>', "entit"),
        ("a.xml", "<annotation>" + "<a>" * 10**5, "depth"),
        ("a.xml", "<annotation>" + "<!--" * 10**5, "not valid XML"),
        ("x.json", '{"images": ' + "[" * 10**6, "nested too deeply"),
        ("x.json", '{"images": ' + "9" * 10**6 + "}", "digits"),
        ("data.yaml", "names: " + "[" * 10**4, "nested too deeply"),
        ("data.yaml", f"a0: &a0 x\n{ALIASES}names: *a30", "plain value"),
        ("x.csv", 'file,xmin,ymin,xmax,ymax\n"' + "x" * 10**6, "quote left open"),
        ("info.dat", "a.jpg " * 10**5 + "?", "expected a picture"),
    ],
    ids=lambda value: value[:12],
)
def test_input_beyond_the_limits_is_refused(folder, name, text, message):
    with pytest.raises(LabelError, match=message):
        read_dataset(write(folder / name, text))
