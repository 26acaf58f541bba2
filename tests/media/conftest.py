import json

import pytest
from media.spots import Spots

from eyespot import set_threads


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder with the model "spots" in it."""
    monkeypatch.chdir(tmp_path)
    Spots().save("spots")
    yield tmp_path
    set_threads(None)


@pytest.fixture
def detect(cli, here):
    """Run `eyespot detect spots ...`, which must succeed, and give its JSON lines."""

    def call(*arguments):
        status, out, err = cli("detect", "spots", *arguments)
        assert status == 0, err
        return [json.loads(line) for line in out.splitlines()]

    return call
