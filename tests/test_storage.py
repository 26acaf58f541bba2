import json
import pickle
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from eyespot import ModelError, storage
from eyespot.files import replacing


@dataclass(frozen=True)
class Toy(storage.Stored, kind="test-toy"):
    indices: np.ndarray
    name: str = "toy"

    def __post_init__(self):
        storage.require_array(self.indices, "indices", np.int32, (None,), below=10)


@pytest.fixture
def path(tmp_path):
    Toy(np.array([1, 9], np.int32), "<b>é").save(tmp_path / "toy.safetensors")
    return tmp_path / "toy.safetensors"


def test_a_model_comes_back_from_a_file_or_a_pickle(path):
    toy = pickle.loads(pickle.dumps(storage.load(path, Toy)))
    assert (toy.indices.tolist(), toy.name) == ([1, 9], "<b>é")


def test_others_may_read_it_like_any_new_file(path):
    path.with_name("plain").touch()
    assert path.stat().st_mode == path.with_name("plain").stat().st_mode


def test_every_cut_and_every_changed_byte_is_refused_or_harmless(path):
    whole = path.read_bytes()
    for at in range(len(whole)):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(content)
            try:
                toy = storage.load(path, Toy)
            except ModelError as error:
                assert path.name in str(error)
            else:
                assert (toy.indices.tolist(), toy.name) == ([1, 9], "<b>é")


@pytest.mark.parametrize(("version", "index", "words"), [(2, 9, "Upgrade"), (1, 10, "outside")])
def test_a_newer_format_or_a_wild_index_is_refused(path, version, index, words):
    with safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["eyespot"])
    tensors = {"model.indices": np.array([index], np.int32)}
    header |= {"format": version, "checksum": storage._checksum(header["model"], tensors)}
    save_file(tensors, path, {"eyespot": json.dumps(header)})
    with pytest.raises(ModelError, match=words):
        storage.load(path, Toy)


def test_an_interrupted_write_leaves_the_earlier_file_alone(path):
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_bytes(b"half")
        raise KeyboardInterrupt
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_only_a_file_is_replaced(tmp_path):
    with pytest.raises(OSError, match="folder or a device"), replacing(tmp_path):
        pass


_EVERY_KIND = """
import pathlib, re, eyespot._kinds
source = "".join(p.read_text("utf-8") for p in pathlib.Path(eyespot.__path__[0]).rglob("*.py"))
for kind in re.findall(r'^class [^:]*kind="([^"]+)"', source, re.M):
    if not re.search("search|journal|progress", kind):  # Those are in no model file.
        print(eyespot._kinds.class_of(kind).kind)
"""


def test_a_fresh_process_knows_every_kind():
    known = subprocess.check_output([sys.executable, "-c", _EVERY_KIND], text=True).split()
    assert {"trees", "keypoint-model", "second-opinion"} < set(known)
