import shutil
from contextlib import ExitStack

import pytest


@pytest.fixture(autouse=True)
def _own_addresses(tmp_path, monkeypatch):
    """A server in this process keeps its port and key out of the user's cache."""
    monkeypatch.setattr("eyespot.apps.teach.address.cache_folder", lambda: tmp_path / ".cache/k")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        playwright.expect.set_options(timeout=30_000)
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def open_tab(browser):
    """Opens an address. No script of the page may fail."""
    from support.browsing import Tab

    tabs = []
    with browser.new_context(viewport={"width": 1100, "height": 700}) as context:
        yield lambda address: tabs.append(Tab(context.new_page(), address)) or tabs[-1]
    assert not [error for tab in tabs for error in tab.errors]


@pytest.fixture
def teach(open_tab):
    """Serves a source without real training, and gives a tab on it, with its `learner`."""
    from support.browsing import serving_here

    with ExitStack() as servers:

        def start(source, **options):
            learner, address = servers.enter_context(serving_here(source, **options))
            tab = open_tab(address)
            tab.learner = learner
            return tab

        yield start
