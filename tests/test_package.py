"""The package as a whole: its table of methods, what it imports, and its types."""

import importlib
import json
import re
import subprocess
import sys

import pytest
from support import RELEASED, ROOT

import eyespot
from eyespot import methods, storage

SOURCE = ROOT / "src"


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_table_gives_the_module_of_every_stored_kind():
    defined = {
        kind: ".".join(path.relative_to(SOURCE).with_suffix("").parts)
        for path in SOURCE.rglob("*.py")
        for kind in re.findall(r'^class \w+\([^)]*kind="([^"]+)"', path.read_text("utf-8"), re.M)
    }
    assert methods.modules_by_kind() == defined


def test_every_folder_of_a_method_has_a_row():
    folders = {path.parent.name for path in (SOURCE / "eyespot/methods").glob("*/__init__.py")}
    assert folders - {"weak"} == {method.folder for method in methods.METHODS}


@pytest.mark.parametrize("method", methods.METHODS, ids=lambda method: method.name)
def test_a_method_has_what_its_row_declares(method):
    assert callable(method.figure_maker().draw)
    if method.detector:
        assert callable(method.detector_trainer().train) and method.detector_trainer().Settings
    if method.classifier:
        trainer = method.classifier_trainer()
        assert callable(trainer.train_classifier) and trainer.ClassifierSettings


@pytest.mark.parametrize("name", ["face", "person"])
def test_loading_a_built_in_model_imports_no_training_or_label_reading(name):
    loaded = python("-c", f"import sys, eyespot; eyespot.load({name!r}); print(*sys.modules)")
    ours = [module for module in loaded.split() if module.startswith("eyespot")]
    assert [module for module in ours if re.search("train|labels|dataset", module)] == []


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*/*.safetensors")), ids=lambda p: p.stem)
def test_a_released_model_is_saved_again_under_the_same_names(path, tmp_path):
    def names(file):
        return set(re.findall(r'"([\w-]+)":', json.dumps(storage._read(file)[0])))

    model = storage.load(path, storage.Stored)
    model.save(tmp_path / "again")
    assert names(path) <= names(tmp_path / "again")
    if isinstance(model, storage.Model):
        assert len(repr(model)) < 200 and "\n" not in str(model)


def test_the_documented_modules_stay_where_they_are():
    for name in (
        *("storage.load", "cluster.spread", "tracking.following.follow", "io.video.read_frames"),
        *("tracking.tracks.by_frame", "io.labels.coco_writer.write_coco", "report.figures.show"),
        *("methods.dpm.load_mat", "methods.dpm.exhaustive", "parts.keypoints.KeypointModel"),
        *("parts.puppets.make_puppets", "opencv.install"),
    ):
        module, _, attribute = f"eyespot.{name}".rpartition(".")
        assert callable(getattr(importlib.import_module(module), attribute))


def test_a_users_mypy_knows_the_type_of_every_public_name(tmp_path):
    pytest.importorskip("mypy")
    lines = [f"reveal_type(eyespot.{name})" for name in eyespot.__all__]
    lines += ['reveal_type(eyespot.evaluate(eyespot.train("cones"), "cones").ap50)']
    lines += ['reveal_type(eyespot.load("face").detect("a.jpg"))']
    (tmp_path / "script.py").write_text("\n".join(["import eyespot", *lines]))
    options = "--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"
    (tmp_path / "mypy.ini").write_text(f"[mypy]\nmypy_path = {SOURCE}\n")
    told = re.findall(r'type is "(.*)"', python("-m", "mypy", *options, "script.py", cwd=tmp_path))
    assert len(told) == len(lines) and "Any" not in told
    assert told[-2].endswith("float") and told[-1] == "eyespot.detections.Detections"


def test_importing_leaves_the_host_programs_limits_and_allocator_alone():
    """Freeing one large block would change how glibc allocates from then on."""
    code = """
import tracemalloc, numba, PIL.Image
limit = PIL.Image.MAX_IMAGE_PIXELS
tracemalloc.start()
import eyespot.detector
held, most = tracemalloc.get_traced_memory()
print(PIL.Image.MAX_IMAGE_PIXELS == limit, most - held < 2**23)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True"] * 2
