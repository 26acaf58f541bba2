import pytest

from eyespot.methods.cascade import checkpoint, stock


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """Keep downloads and checkpoints out of the user's cache, and stay offline."""
    for module in (checkpoint, stock):
        monkeypatch.setattr(module, "cache_folder", lambda: tmp_path / "cache" / "kernels")
    monkeypatch.setenv("EYESPOT_CASCADE_URL", "unset://mirror")
    return tmp_path / "cache"
