"""The manual's examples run, its links lead somewhere, and its reference is whole.

A page's blocks run in order, in a folder that the `prepare` of a module here has filled.
"""

import importlib
import re
import runpy
import shlex
from pathlib import Path

import pytest

import eyespot
from benchmarks import manual, results
from eyespot.cli.main import COMMANDS
from eyespot.methods import BY_NAME

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PREPARED_BY = {
    "README": "readme",
    "guides/train": "training",
    "guides/count": "counting",
    "guides/hide": "detecting",
    "guides/one-example": "instances",
    "guides/photos": "search",
    "guides/faces": "faces",
    "guides/moving": "cascades",
    "methods/cascades": "cascades",
    "methods/hog": "hog",
    "methods/window": "windows",
    "methods/context": "hog",
    "methods/dpm": "parts",
    "methods/voting": "parts",
    "methods/pose": "parts",
    "methods/template": "instances",
    "methods/sift": "instances",
    "methods/chamfer": "instances",
    "methods/weak": "teach",
    "methods/faces": "faces",
    "methods/naming": "naming",
    "methods/colour": "colour",
    "methods/tracking": "tracking",
    "methods/camshift": "tracking",
    "reference/detect": "detecting",
    "reference/labels": "data",
    "reference/evaluate": "evaluating",
    "reference/cluster": "cluster",
}
BLOCK = re.compile(r"(<!-- not run -->\s*)?^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def commands_in(block):
    for line in block.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["eyespot"]:
            yield words[1:]


def examples(page):
    return [(kind, code) for skip, kind, code in BLOCK.findall(page.read_text("utf-8")) if not skip]


def name_of(page):
    return page.relative_to(ROOT).with_suffix("").as_posix().removeprefix("docs/")


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=name_of)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if module := PREPARED_BY.get(name_of(page)):
        importlib.import_module(f"docs.{module}").prepare(tmp_path)
    names = {}
    for kind, code in examples(page):
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
        for words in commands_in(code) if kind == "sh" else ():
            status, _, errors = cli(*words)
            assert status == 0, (words, errors)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    pages = [*PAGES, ROOT / "CHANGELOG.md", *(ROOT / "src").rglob("*.md")]
    broken = []
    for page in pages:
        for path, anchor in re.findall(
            r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_reference_names_every_call_and_command():
    text = (ROOT / "docs" / "reference" / "api.md").read_text("utf-8")
    names = [*eyespot.__all__, *(f"eyespot {command}" for command in COMMANDS)]
    assert [name for name in names if f"`{name}" not in text] == []
    assert all(hasattr(eyespot, name) for name in eyespot.__all__)


def test_the_tables_are_those_of_the_results():
    measured = results.read()
    texts = {name_of(page): page.read_text("utf-8") for page in manual.pages()}
    assert "| Job |" in manual.filled("<!-- results: headlines -->\n", measured)
    assert [name for name, text in texts.items() if manual.filled(text, measured) != text] == []


def test_every_method_is_in_the_table_that_chooses():
    text = (ROOT / "docs" / "choosing.md").read_text("utf-8")
    assert [name for name in BY_NAME if name not in text] == []


def test_the_example_of_least_risk_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "least_risk.py"))
    assert (tmp_path / "risk.png").stat().st_size > 10_000
