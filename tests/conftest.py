import json
import os
from pathlib import Path

import pytest
from support.spots import Spots

from eyespot import set_threads
from eyespot.cli.main import run
from eyespot.features.backbone import kept_weights

DATA = Path(os.environ.get("EYESPOT_DATA") or Path(__file__).parents[2] / "shared" / "data")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets; tests that ask for it are skipped without it."""
    if not DATA.is_dir():
        pytest.skip("the public data sets are not here; set EYESPOT_DATA")
    return DATA


@pytest.fixture
def cli(capsys):
    """Run the command in this process, giving its exit status, output and error text."""

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            run([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return stop.value.code or 0, captured.out, captured.err

    return call


@pytest.fixture(autouse=True)
def _usual_threads():
    yield
    set_threads(None)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder with the model "spots" in it."""
    monkeypatch.chdir(tmp_path)
    Spots().save("spots")
    return tmp_path


@pytest.fixture
def detect(cli, here):
    """Run `eyespot detect spots ...`, which must succeed, and give its JSON lines."""

    def call(*arguments):
        status, out, err = cli("detect", "spots", *arguments)
        assert status == 0, err
        return [json.loads(line) for line in out.splitlines()]

    return call


@pytest.fixture(scope="session", autouse=True)
def _no_downloads(tmp_path_factory):
    """Default training finds no pretrained weights, and so trains `channels`, which is quick."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EYESPOT_BACKBONE", str(tmp_path_factory.mktemp("no-backbone")))
        yield


@pytest.fixture(scope="module")
def published_weights():
    """The real backbone's file, for the rest of the module. It is never downloaded by a test."""
    if not kept_weights().is_file():
        pytest.skip("the backbone is not here; run `eyespot models fetch backbone`")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EYESPOT_BACKBONE", str(kept_weights()))
        yield kept_weights()
