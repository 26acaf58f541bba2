import pytest

from eyespot.methods.cascade import stock


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """Keep downloads out of the user's cache, and stay offline."""
    monkeypatch.setattr(stock, "cache_folder", lambda: tmp_path / "cache" / "kernels")
    monkeypatch.setenv("EYESPOT_CASCADE_URL", "unset://mirror")
    return tmp_path / "cache"
