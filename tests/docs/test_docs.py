"""The manual's examples run, its links lead somewhere, and its reference is whole.

A page's blocks run in order, in a folder that `prepare` in the file with the page's name fills.
"""

import importlib
import re
import shlex
from pathlib import Path

import pytest

import eyespot
from eyespot.cli.main import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\s*)?^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def commands_in(block):
    for line in block.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["eyespot"]:
            yield words[1:]


def examples(page):
    return [(kind, code) for skip, kind, code in BLOCK.findall(page.read_text("utf-8")) if not skip]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if Path(__file__).with_name(f"{page.stem.lower()}.py").exists():
        importlib.import_module(f"docs.{page.stem.lower()}").prepare(tmp_path)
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
    pages = [*PAGES, *(ROOT / "docs").glob("*/*.md"), *(ROOT / "src").rglob("*.md")]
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
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    names = [*eyespot.__all__, *(f"eyespot {command}" for command in COMMANDS)]
    assert [name for name in names if f"`{name}" not in text] == []
    assert all(hasattr(eyespot, name) for name in eyespot.__all__)
